"""An image's texture as a few hundred numbers that lighting and exposure leave alone.

Light multiplies, so in the logarithm of an image it only adds a smooth field, which derivatives drop.
Twelve derivative filters (lines, spots, edges) run at five scales. Their means describe a texture that
fills the image, and their peaks a small defect on a plain surface.
"""

import cv2
import numpy as np

from softgauge.arrays import Array
from softgauge.vision.texture_kernel import BLOCK, FILTERS, PAIRED, pool

VERSION = 1  # a model holds features of this version, and is of no use with any other
SCALES, BLOCK_SCALES = 5, 3
LEAST_SIDE = 64
DENOISING = 0.8  # pixels
TINY = 1e-4  # of contrast, well below one count
PAIRS = np.tril_indices(PAIRED, -1)
FEATURES = SCALES * (3 * FILTERS + len(PAIRS[0])) + BLOCK_SCALES * 7 * FILTERS


def evened(image: Array) -> Array:
    """The logarithm of a grey image, in units of its mean. The offset keeps dark noise small."""
    return np.log(image.astype(np.float32) * np.float32(1 / (cv2.mean(image)[0] + 1e-3)) + np.float32(0.1))


def features(image: Array) -> Array:
    if min(image.shape) < LEAST_SIDE:
        image = np.pad(image, [(0, max(LEAST_SIDE - side, 0)) for side in image.shape], "symmetric")
    level, parts = cv2.GaussianBlur(evened(image), (7, 7), DENOISING), []
    for scale in range(SCALES):
        parts += _at_one_scale(level, scale < BLOCK_SCALES)
        level = cv2.pyrDown(level)
    return np.concatenate(parts, axis=None, dtype=np.float32)


def _at_one_scale(level: Array, with_blocks: bool) -> list[Array]:
    height, width = level.shape[0] - 2, level.shape[1] - 2
    sums, peaks = np.zeros((2, max(height // BLOCK, 2), FILTERS, width), np.float32)
    products = np.zeros((FILTERS, FILTERS))
    pool(level, np.empty((FILTERS, width), np.float32), sums, peaks, products)
    mean, products = sums.sum(axis=(0, 2)) / (height * width), products / (height * width)
    power = products.diagonal()
    spread = np.sqrt(np.abs(power - mean**2)) + TINY
    together = (products - np.outer(mean, mean))[PAIRS] / (spread[PAIRS[0]] * spread[PAIRS[1]])
    usual, strength, peak = np.log(np.array([mean, np.sqrt(power), peaks.max(axis=(0, 2))]) + TINY)
    parts = [usual, strength - usual, peak - strength, together]
    if with_blocks:
        parts.append(np.log(_patchiness(sums, height) + 0.05 * mean + TINY) - usual)
    return parts


def _patchiness(sums: Array, height: int) -> Array:
    """How the responses differ from block to block."""
    rows, _, width = sums.shape
    columns = max(width // BLOCK, 2)
    heights = np.bincount(np.arange(height) * rows // height).astype(np.float32)
    blocks = cv2.resize(sums.reshape(-1, width), (columns, rows * FILTERS), interpolation=cv2.INTER_AREA)
    blocks = np.ascontiguousarray((blocks.reshape(rows, FILTERS, -1) / heights[:, None, None]).swapaxes(0, 1))
    count = rows * columns
    quantiles = np.sort(blocks.reshape(FILTERS, -1))[:, [count // 10, count // 2, count * 9 // 10, -1]]
    steps = [np.abs(np.diff(blocks, axis=axis)).mean(axis=(1, 2)) for axis in (1, 2)]
    # The part's edge runs right across the image, and would hide a small defect's peak.
    lines = np.maximum(np.sort(blocks, 1)[:, [rows * 2 // 3]], np.sort(blocks, 2)[:, :, [columns * 2 // 3]])
    return np.vstack([quantiles.T, *steps, (blocks - lines).max(axis=(1, 2)).clip(0)])
