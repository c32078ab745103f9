"""The lens's blur, from the sharpest clean edges in the fused image: no edge can be sharper than the lens."""

import math

import cv2
import numpy as np

from softgauge.apps.superres.camera import Camera, smooth
from softgauge.arrays import Array

USUAL, LEAST, MOST = 0.35, 0.25, 1.2  # in a frame's pixels
# Measured on pictures of known blur: the narrowest fits are a little too narrow, and never below a floor.
NARROWING, FLOOR = 0.88, 0.33
PROFILE = np.linspace(-1, 1, 17)


def estimate(scene: Array, camera: Camera) -> float:
    """`scene` was reconstructed with `camera`, whose own blur is put back before the edges are measured."""
    places, normals = _edges(scene, camera.scale)
    if places.shape[1] < 100:
        return USUAL
    image, reach = camera.image(scene), 1.5
    for _ in range(2):  # a wide edge needs a longer look
        profiles = image.at((places[..., None] + normals[..., None] * PROFILE * reach).astype(np.float32))
        width = reach * _narrowest(profiles)
        if width < 0.45 * reach:
            break
        reach = 3 * width
    return float(np.clip(math.sqrt(max(width**2 - FLOOR**2 / camera.scale, 0)) / NARROWING, LEAST, MOST))


def _edges(scene: Array, scale: int) -> tuple[Array, Array]:
    """The places of the strongest, in a frame's pixels, and the directions across them."""
    slopes = np.array([cv2.Sobel(smooth(scene, 0.6 * scale), -1, *order) for order in ((1, 0), (0, 1))])
    border = 4 * scale
    dx, dy = slopes.astype(np.int16)
    crests = cv2.Canny(dx, dy, 20, 20, L2gradient=True)[border:-border, border:-border]
    rows, columns = np.add(np.nonzero(crests), border)
    across = slopes[:, rows, columns]
    strength = np.hypot(*across)
    best = np.argsort(-strength)[:4000]
    return (np.array([columns[best], rows[best]]) + 0.5) / scale - 0.5, across[:, best] / strength[best]


def _narrowest(profiles: Array) -> float:
    """Fit a blurred step to each. Thin lines and texture fit badly, and are left out."""
    widths, shifts = np.arange(0.13, 0.87, 0.006), np.linspace(-0.27, 0.27, 33)
    reaches = np.linspace(-6, 6, 241)
    rise = [math.erf(each / math.sqrt(2)) for each in reaches]
    steps = np.interp((PROFILE - shifts[:, None]) / widths[:, None, None], reaches, rise)
    templates = _unit(steps.reshape(-1, len(PROFILE))).T.astype(np.float32)
    widths_found, fits = [], []
    for some in np.array_split(_unit(profiles), -(-len(profiles) // 64)):
        likeness = some @ templates
        best = likeness.argmax(axis=1)
        widths_found.append(widths[best // len(shifts)])
        fits.append(likeness[np.arange(len(some)), best])
    ranked = np.concatenate(widths_found)[np.argsort(-np.concatenate(fits))]
    strict, loose = (np.sort(ranked[: len(ranked) // part])[len(ranked) // part // 20] for part in (10, 3))
    return float(min(strict, loose + 0.035))  # one long, soft edge can fill the strict choice


def _unit(rows: Array) -> Array:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
