"""An image's texture as a few hundred numbers that lighting and exposure leave alone.

Light multiplies, so in the logarithm of an image it only adds a smooth field, which derivatives drop.
Twelve derivative filters (lines, spots, edges) run at five scales. Their means describe a texture that
fills the image, and their peaks a small defect on a plain surface. The spot that stands out most is
described again by itself, so that the rest of the image cannot drown it.
"""

import cv2
import numpy as np

from softgauge.arrays import Array
from softgauge.vision.texture_kernel import BLOCK, FILTERS, PAIRED, pool

VERSION = 1  # a model holds features of this version, and is of no use with any other
SCALES, BLOCK_SCALES = 5, 3
LEAST_SIDE, SPOT = 64, 48
DENOISING = 0.8  # pixels
TINY = 1e-4  # of contrast, well below one count
PAIRS = np.tril_indices(PAIRED, -1)
FEATURES = SCALES * (3 * FILTERS + len(PAIRS[0])) + BLOCK_SCALES * (7 + 3) * FILTERS


def evened(image: Array) -> Array:
    """The logarithm of a grey image, in units of its mean. The offset keeps dark noise small."""
    return np.log(image.astype(np.float32) * np.float32(1 / (cv2.mean(image)[0] + 1e-3)) + np.float32(0.1))


def features(image: Array) -> Array:
    if min(image.shape) < LEAST_SIDE:
        image = np.pad(image, [(0, max(LEAST_SIDE - side, 0)) for side in image.shape], "symmetric")
    finest = cv2.GaussianBlur(evened(image), (7, 7), DENOISING)
    levels = _pyramid(finest, SCALES) + _pyramid(_salient(finest), BLOCK_SCALES)
    sums, *moments = zip(*map(_pooled, levels), strict=True)
    mean, peak, products = map(np.array, moments)  # levels x filters
    power = products.diagonal(axis1=1, axis2=2)
    spread, (one, other) = np.sqrt(np.abs(power - mean**2)) + TINY, PAIRS
    together = (products[:, one, other] - mean[:, one] * mean[:, other]) / (spread[:, one] * spread[:, other])
    usual, strength, peak = np.log(np.array([mean, np.sqrt(power), peak]) + TINY)
    patchiness = np.stack([_patchiness(sums[at], len(levels[at]) - 2) for at in range(BLOCK_SCALES)], axis=1)
    patchiness = np.log(patchiness + 0.05 * mean[:BLOCK_SCALES] + TINY) - usual[:BLOCK_SCALES]
    parts = [usual, strength - usual, peak - strength, together[:SCALES], patchiness]
    return np.concatenate(parts, axis=None, dtype=np.float32)


def _pyramid(level: Array, scales: int) -> list[Array]:
    return [level, *_pyramid(cv2.pyrDown(level), scales - 1)] if scales > 1 else [level]


def _salient(level: Array) -> Array:
    """The square with the most detail beyond what its rows and columns have elsewhere."""
    half = cv2.pyrDown(level)
    detail = cv2.pyrDown(cv2.blur(cv2.absdiff(half, cv2.blur(half, (7, 7))), (3, 3)))
    rows, columns = detail.shape
    elsewhere = np.maximum(np.sort(detail, 0)[[rows * 3 // 4]], np.sort(detail, 1)[:, [columns * 3 // 4]])
    x, y = cv2.minMaxLoc(cv2.GaussianBlur(detail - 1.2 * elsewhere, (7, 7), 1))[3]
    top, left = (
        min(max(4 * at - SPOT // 2, 0), side - SPOT) for at, side in zip((y, x), level.shape, strict=True)
    )
    return level[top : top + SPOT, left : left + SPOT].copy()


def _pooled(level: Array) -> tuple[Array, Array, Array, Array]:
    """The responses summed down each block; and their means, their peaks and the means of their products."""
    height, width = level.shape[0] - 2, level.shape[1] - 2
    sums = np.zeros((max(height // BLOCK, 2), FILTERS, width), np.float32)
    row, peaks = np.zeros((2, FILTERS, width), np.float32)
    products = np.zeros((FILTERS, FILTERS))
    pool(level, row, sums, peaks, products)
    return (
        sums,
        sums.sum(axis=0).sum(axis=1) / (height * width),
        peaks.max(axis=1),
        products / (height * width),
    )


def _patchiness(sums: Array, height: int) -> Array:
    """How the responses differ from block to block."""
    rows, _, width = sums.shape
    columns = max(width // BLOCK, 2)
    heights = np.bincount(np.arange(height) * rows // height).astype(np.float32)
    blocks = cv2.resize(sums.reshape(-1, width), (columns, rows * FILTERS), interpolation=cv2.INTER_AREA)
    blocks = np.ascontiguousarray((blocks.reshape(rows, FILTERS, -1) / heights[:, None, None]).swapaxes(0, 1))
    count = rows * columns
    quantiles = np.sort(blocks.reshape(FILTERS, -1))[:, [count // 10, count // 2, count * 9 // 10, -1]]
    steps = [np.abs(np.diff(blocks, axis=axis)).reshape(FILTERS, -1).mean(axis=1) for axis in (1, 2)]
    # The part's edge runs right across the image, and would hide a small defect's peak.
    lines = np.maximum(np.sort(blocks, 1)[:, [rows * 2 // 3]], np.sort(blocks, 2)[:, :, [columns * 2 // 3]])
    return np.vstack([quantiles.T, *steps, (blocks - lines).max(axis=(1, 2)).clip(0)])
