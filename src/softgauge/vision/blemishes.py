"""Where a large surface differs from itself.

Filters matched to lines, spots, stains and roughness run over the evened image. Each response is
divided by its own usual size, so the surface's grain and rolling marks set the bar for a defect.
"""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from softgauge.arrays import Array
from softgauge.cores import side_by_side
from softgauge.errors import InputError
from softgauge.vision import images
from softgauge.vision.texture import evened

THRESHOLD = 6.5  # standard deviations
BAND, OVERLAP = 1024, 128  # rows that are worked on at a time
LEAST_SIDE = 64
FAINTEST = 0.002  # of contrast: the spread that is assumed for a surface with no grain at all
JOIN = 21  # pixels across which pieces are one defect
RIM = 14  # pixels
DIRECTIONS = 8
MARKS = 151  # pixels over which a rolling mark stays much the same
MOST_REGIONS = 1000


def regions(image: Array, threshold: float = THRESHOLD) -> list[dict[str, float]]:
    """Each one's box, area and strength, from the top down."""
    grey = images.grey(image)
    if min(grey.shape) < LEAST_SIDE or grey.min() == grey.max():
        raise InputError(f"the image is blank, or under {LEAST_SIDE} pixels on a side")
    top, bottom = _lit(grey.T)
    left, right = _lit(grey[top:bottom])
    strength = _strength(grey[top:bottom, left:right])
    marked = (strength > 0.75 * threshold).view(np.uint8)
    joined = cv2.dilate(marked, np.ones((JOIN, JOIN), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    found = []
    for label in np.unique(labels[strength > threshold]):
        x, y, width, height, _ = stats[label].tolist()
        own = strength[y : y + height, x : x + width] * (labels[y : y + height, x : x + width] == label)
        # A strong defect makes the filters ring well beyond it.
        share = 0.5 if max(width, height) < 3 * JOIN else 0.25
        body = (own > max(0.75 * threshold, share * own.max())).view(np.uint8)
        box = cv2.boundingRect(body)
        place = {"x": left + x + box[0], "y": top + y + box[1], "width": box[2], "height": box[3]}
        found.append(place | {"area": int(body.sum()), "strength": round(float(own.max()), 1)})
    if len(found) > MOST_REGIONS:
        raise InputError(f"over {MOST_REGIONS} regions stand out: raise --threshold, or check the camera")
    return sorted(found, key=lambda region: (region["y"], region["x"]))


def _lit(grey: Array) -> tuple[int, int]:
    """The columns that the strip fills, without the dark beyond its edges, which may wander."""
    levels = np.quantile(grey[:: len(grey) // 64 + 1], [0.1, 0.75], axis=0)
    usual = np.quantile(levels[1], 0.75)
    # Across the strip most of a row is lit, whatever lies beside it.
    lit = np.flatnonzero((levels[0] if np.mean(levels[0] > 0.4 * usual) > 0.3 else levels[1]) > 0.4 * usual)
    if len(lit) < LEAST_SIDE:
        return 0, grey.shape[1]
    return int(lit[0] + 8 * (lit[0] > 0)), int(lit[-1] + 1 - 8 * (lit[-1] + 1 < grey.shape[1]))


def _strength(grey: Array) -> Array:
    strength, height = np.empty(grey.shape, np.float32), len(grey)
    cuts = np.linspace(0, height, -(-height // BAND) + 1).astype(int)

    def band(number: int) -> None:
        start, end = cuts[number : number + 2]
        first = max(start - OVERLAP, 0)
        strongest = np.zeros(grey[first : end + OVERLAP].shape, np.float32)
        for response in _responses(_flattened(evened(grey[first : end + OVERLAP]))):
            size = cv2.resize(_standardised(response), strongest.shape[::-1])
            cv2.max(strongest, size, strongest)
        strength[start:end] = strongest[start - first : end - first]

    side_by_side(band, range(len(cuts) - 1))
    # Filters see a mirror beyond the border, where a regular pattern breaks step. So it sets its own bar.
    usual = np.quantile(strength[::8, ::8], 0.75)
    for side in (strength, strength[::-1], strength.T, strength.T[::-1]):
        side[:RIM] /= np.maximum(np.quantile(side[:RIM], 0.75, axis=1, keepdims=True) / (usual + 1e-6), 1)
    return strength


def _flattened(level: Array) -> Array:
    """Less its lighting: the median over some 250 pixels, which no defect of half that size moves."""
    coarse = images.shrunk(level, max(level.shape) // 12)
    # A median lags behind a slope at the edges, so it is taken of what a smooth bowl leaves.
    down, across = np.meshgrid(*(np.linspace(-1, 1, side) for side in coarse.shape), indexing="ij")
    terms = np.polynomial.polynomial.polyvander2d(down.ravel(), across.ravel(), (2, 2))
    bowl = (terms @ np.linalg.lstsq(terms, coarse.ravel())[0]).reshape(coarse.shape).astype(np.float32)
    padded = np.pad(cv2.GaussianBlur(coarse - bowl, (3, 3), 0), 10, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (21, 21))[:, :, ::2, ::2]
    light = bowl + cv2.blur(np.median(windows, axis=(2, 3)), (3, 3))
    return level - cv2.resize(light, level.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _responses(flat: Array) -> Iterator[Array]:
    """Smaller than the image, where the filter is broad."""
    for number, kernel in enumerate(_lines()):
        yield (lines := cv2.filter2D(flat, -1, kernel))
        if window := {0: (MARKS, 1), DIRECTIONS // 2: (1, MARKS)}.get(number):
            yield lines - cv2.blur(lines, window)  # a scratch may run along the rolling marks, but it ends
    level = flat
    for _ in range(3):
        smooth = cv2.GaussianBlur(level, (0, 0), 1.3)
        yield smooth - cv2.GaussianBlur(level, (0, 0), 4)
        level = cv2.pyrDown(level)
    yield cv2.GaussianBlur(level, (0, 0), 0.7)
    grain = cv2.pyrDown(cv2.pyrDown(np.abs(flat - cv2.blur(flat, (9, 9)))))
    yield np.log(cv2.GaussianBlur(grain, (0, 0), 1.5) + FAINTEST)


@cache
def _lines() -> list[Array]:
    y, x = np.mgrid[-10:11, -10:11]
    kernels = []
    for angle in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        line, sides = (np.exp(-0.5 * (across / width) ** 2 - 0.5 * (along / 5) ** 2) for width in (1.0, 3.0))
        kernels.append((line / line.sum() - sides / sides.sum()).astype(np.float32))
    return kernels


def _standardised(response: Array) -> Array:
    step = max(round((response.size / 20_000) ** 0.5), 1)
    sample = response[::step, ::step]
    middle = float(np.median(sample))
    spread = max(1.48 * float(np.median(np.abs(sample - middle))), FAINTEST)
    return np.abs(response - middle) * np.float32(1 / spread)
