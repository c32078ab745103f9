"""Rolled steel as a camera sees it: grain, rolling marks, uneven light, and defects of known place."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.random import Generator

from softgauge.arrays import Array

type Box = tuple[int, int, int, int]  # x, y, width, height
SOUND = "sound"
PATCH = 96  # pixels: every defect fits in a square of this side
Y, X = np.mgrid[:PATCH, :PATCH] - PATCH / 2


def mottle(shape: tuple[int, ...], size: float | tuple[float, float], random: Generator) -> Array:
    """Noise of unit spread, smooth over `size` pixels."""
    down, across = np.broadcast_to(size, 2)
    rates = (down * np.fft.fftfreq(shape[0])[:, None]) ** 2 + (across * np.fft.rfftfreq(shape[1])) ** 2
    gains = np.exp(-2 * np.pi**2 * rates)
    field = np.fft.irfft2(np.fft.rfft2(random.standard_normal(shape, np.float32)) * gains, shape, (0, 1))
    return (field - field.mean()) / (field.std() + 1e-9)


def _turned(random: Generator) -> tuple[Array, Array]:
    angle = random.uniform(0, np.pi)
    return X * np.cos(angle) + Y * np.sin(angle), Y * np.cos(angle) - X * np.sin(angle)


def _scratch(random: Generator) -> Array:
    along, across = _turned(random)
    line = np.exp(-0.5 * (across / random.uniform(0.6, 1.3)) ** 2 - (along / random.uniform(20, 40)) ** 6)
    return random.uniform(0.15, 0.45) * line


def _crack(random: Generator) -> Array:
    along, across = _turned(random)
    across = across + np.interp(along, np.linspace(-48, 48, 17), random.normal(0, 2.2, 17))
    line = np.exp(-0.5 * (across / random.uniform(0.6, 1.1)) ** 2 - (along / random.uniform(16, 38)) ** 6)
    return -random.uniform(0.2, 0.5) * line


def _pit(random: Generator) -> Array:
    along, across = _turned(random)
    radius = random.uniform(2, 5)
    reach = (along**2 + (across * random.uniform(1, 1.4)) ** 2) / radius**2
    return -random.uniform(0.25, 0.6) * np.exp(-(reach**2))


def _outline(random: Generator) -> Array:
    along, across = _turned(random)
    reach = np.hypot(along, across * random.uniform(1, 1.6)) / random.uniform(18, 32)
    return np.exp(-((reach * (1 + 0.12 * mottle(X.shape, 6, random))) ** 6))


def _stain(random: Generator) -> Array:
    return -random.uniform(0.12, 0.3) * _outline(random)


def _scale(random: Generator) -> Array:
    """Rough, and on the whole no darker than the steel around it."""
    return random.uniform(0.08, 0.16) * _outline(random) * mottle(X.shape, 1.1, random)


DEFECTS: dict[str, Callable[[Generator], Array]] = {
    "crack": _crack,
    "pit": _pit,
    "scale": _scale,
    "scratch": _scratch,
    "stain": _stain,
}


def strip(height: int, width: int, defects: Sequence[str], random: Generator) -> tuple[Array, list[Box]]:
    """An 8-bit image, and the box of each defect. Each lies in its own stretch of the strip's length."""
    shape = (height, width)
    surface = 1 + random.uniform(0.02, 0.04) * mottle(shape, (1.2, 0.6), random)
    surface += random.uniform(0.005, 0.02) * mottle(shape, (60, 1.5), random)
    boxes = []
    for number, name in enumerate(defects):
        change, stretch = DEFECTS[name](random), height // len(defects)
        x, y = random.integers(width - PATCH + 1), number * stretch + random.integers(stretch - PATCH + 1)
        surface[y : y + PATCH, x : x + PATCH] *= 1 + change
        rows, columns = np.nonzero(np.abs(change) > 0.25 * np.abs(change).max())
        box = x + columns.min(), y + rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1
        boxes.append((int(box[0]), int(box[1]), int(box[2]), int(box[3])))
    down, across = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    tilts = random.uniform(-0.15, 0.15, 2)
    light = random.uniform(80, 170) * (1 + tilts[0] * down + tilts[1] * across - 0.12 * across**2)
    counts = random.normal(surface * light, random.uniform(1, 3))
    return counts.round().clip(0, 255).astype(np.uint8), boxes


def sample(name: str, random: Generator, side: int = 128) -> Array:
    """A small image of one defect, or of sound surface."""
    return strip(side, side, [] if name == SOUND else [name], random)[0]


def matches(boxes: Sequence[Box], regions: Sequence[Mapping[str, float]]) -> tuple[int, int]:
    """How many defects a region overlaps by a tenth or more (IoU), and how many regions touch no defect."""
    true = np.reshape(boxes, (-1, 1, 4))
    found = np.reshape([[each[key] for key in ("x", "y", "width", "height")] for each in regions], (1, -1, 4))
    ends = np.minimum(true[..., :2] + true[..., 2:], found[..., :2] + found[..., 2:])
    both = (ends - np.maximum(true[..., :2], found[..., :2])).clip(0).prod(axis=2)
    either = true[..., 2:].prod(axis=2) + found[..., 2:].prod(axis=2) - both
    return int((both >= 0.1 * either).any(axis=1).sum()), int((both == 0).all(axis=0).sum())
