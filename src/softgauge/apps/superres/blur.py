"""The lens's blur, from the sharpest clean edges in the fused image, and from how its spectrum falls.

Edges are exact where a scene has crisp ones, but fur makes them too wide and print too narrow. The
spectrum is rougher, and seldom far out. A blur that is a tenth of a pixel too wide undoes the whole gain.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from softgauge.apps.superres.camera import Camera, smooth
from softgauge.apps.superres.motion import Frame
from softgauge.arrays import Array

USUAL, LEAST, MOST = 0.35, 0.25, 1.2  # in a frame's pixels
# Measured on pictures of known blur: the narrowest fits are a little too narrow, and never below a floor.
NARROWING, FLOOR = 0.88, 0.33
WIDENING = 0.08  # of edges that are seen at only one offset within a pixel
PROFILE = np.linspace(-1, 1, 17)
TILE, MOST_TILES = 16, 1000  # a tile's side is in a frame's pixels
RINGS = np.arange(6, 14)  # of its spectrum, in cycles to a tile
FALL, OWN_VARIANCE = 2.5, 0.03  # of sharp photographs: the power law, and the blur that they seem to have
LEEWAY = np.array([-0.02, 0.01])  # of the edges from the spectrum, if every ring is above the noise


def estimate(scene: Array, camera: Camera, frames: Sequence[Frame]) -> float:
    """`scene` was fused from `frames` with `camera`, whose own blur is put back to measure it."""
    blur = _by_edges(scene, camera) - WIDENING * _stillness(frames)
    count = sum(float(frame.trust.mean()) for frame in frames)
    if count > 3 and min(scene.shape) >= 2 * TILE * camera.scale:
        least, most = _by_spectrum(scene, camera, 3.2 * camera.noise**2 / count)
        # Compression and a camera that stands still empty the spectrum too, so it cannot prove a soft lens.
        blur = min(max(blur, min(least, 1.1 * USUAL)), most)
    return float(np.clip(blur, LEAST, MOST))


def _stillness(frames: Sequence[Frame]) -> float:
    """1 if all frames sample the scene at the same offsets within a pixel, and near 0 if they spread."""
    some = np.s_[..., ::4, ::4]
    phases = sum(frame.trust[some] * np.exp(2j * np.pi * frame.places[some]) for frame in frames)
    alike = np.abs(phases / sum(frame.trust[some] for frame in frames))
    return float(np.mean(alike.min(axis=0) ** 4))  # a pan along one axis is enough


def _by_spectrum(scene: Array, camera: Camera, floor: float) -> Array:
    """The least and the most blur that turn a power law into the spectrum, where that is above `floor`."""
    squares = (2 * np.pi * RINGS / TILE) ** 2
    power = _ring_powers(scene, camera.scale) * np.exp(-squares * camera.blur**2)
    if not (clear := int(np.count_nonzero(power > floor))):
        return np.array([LEAST, MOST])
    last = max(clear, 3) - 1
    slope = np.polyfit(squares[: last + 1], np.log(power * RINGS**FALL + 1e-9)[: last + 1], 1)[0]
    doubt = (np.ptp(squares) / (squares[last] - squares[0])) ** 2
    return math.sqrt(max(-slope - OWN_VARIANCE, 0)) + doubt * LEEWAY


def _ring_powers(scene: Array, scale: int) -> Array:
    """Welch's mean over tiles, scaled so that white noise in one frame would give its variance."""
    side = TILE * scale
    step = max(side // 2, round(math.sqrt(scene.size / MOST_TILES)))
    tiles = np.lib.stride_tricks.sliding_window_view(scene, (side, side))[::step, ::step]
    taper = np.hanning(side + 2)[1:-1].astype(np.float32)
    tiles = (tiles - tiles.mean(axis=(2, 3), keepdims=True)) * np.outer(taper, taper)
    power = np.mean(np.abs(np.fft.rfft2(tiles)) ** 2, axis=(0, 1)) / (scale * (taper @ taper)) ** 2
    rings = np.rint(np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)) * side)
    return np.array([power[rings == ring].mean() for ring in RINGS])


def _by_edges(scene: Array, camera: Camera) -> float:
    """No edge can be sharper than the lens."""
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
    return math.sqrt(max(width**2 - FLOOR**2 / camera.scale, 0)) / NARROWING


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
