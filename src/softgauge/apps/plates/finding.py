"""Where lines of characters may be. The finder looks at the picture at every halving of its size."""

from collections.abc import Iterator

import cv2
import numpy as np

from softgauge.apps.plates.lines import CELL, Line, contrasted
from softgauge.arrays import Array
from softgauge.models.convolutional import Convolutional
from softgauge.models.estimator import softmax

USUAL_HEIGHT, GAIN = 14, 4  # the finder gives GAIN * log(height / USUAL_HEIGHT)
MOST_PIXELS = 2_200_000  # of the finest level
BAND, OVERLAP = 160, 16  # rows at a time, so that the work stays in the cache
LEAST_ODDS = 0.35  # that a cell is on a line
LEAST_STRENGTH = 0.15  # the sure cells of a line, in squares of its height


def pyramid(grey: Array) -> list[Array]:
    """From coarse to fine. A very small picture is also looked at enlarged."""
    zoom = min(np.sqrt(MOST_PIXELS / grey.size), 2 if min(grey.shape) < 24 else 1)
    levels = [grey]
    while min(size := [round(side * zoom) for side in grey.shape[::-1]]) >= 10:
        how = cv2.INTER_AREA if zoom <= 1 else cv2.INTER_CUBIC
        levels.append(cv2.resize(levels[-1] if zoom < 1 else grey, size, interpolation=how))
        zoom /= 2
    return levels[:0:-1]


def candidates(finder: Convolutional, level: Array, shape: tuple[int, ...]) -> list[Line]:
    """The lines in one level, placed in a picture of `shape`. The likeliest come first."""
    outputs = _scan(finder, contrasted(np.pad(level, ((0, 4), (0, 8)), "edge")))
    odds = softmax(np.ascontiguousarray(outputs[..., :3].transpose(2, 0, 1)), axis=0)
    zoom = np.divide(shape, level.shape)[::-1]
    found = []
    for light in (False, True):
        for rows, columns in _patches(odds[1 + light] > LEAST_ODDS):
            weights = odds[1 + light, rows, columns]
            ends, height = _fitted(rows, columns, weights, outputs[rows, columns, 3:] / GAIN)
            start, end = (ends + 0.5) * zoom - 0.5
            line = Line(start, end, height * zoom[1], light=light)
            found.append((float(np.sum(weights**3) * np.prod(CELL) / height**2), line))
    return [line for strength, line in sorted(found, key=lambda pair: -pair[0]) if strength > LEAST_STRENGTH]


def _scan(finder: Convolutional, picture: Array) -> Array:
    bands = []
    for top in range(0, len(picture), BAND):
        start = max(top - OVERLAP, 0)
        outputs = finder(picture[None, start : top + BAND + OVERLAP])[0]
        bands.append(outputs[(top - start) // CELL[0] :][: BAND // CELL[0]])
    return np.concatenate(bands)


def _patches(mask: Array) -> Iterator[tuple[Array, Array]]:
    """The cells of each patch. Patches join across the gap that an emblem leaves."""
    joined = cv2.dilate(mask.view(np.uint8), np.ones((1, 3), np.uint8))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(joined)
    for label, (left, top, width, height, _) in enumerate(boxes[1:], 1):
        box = np.s_[top : top + height, left : left + width]
        rows, columns = np.nonzero((labels[box] == label) & mask[box])
        if len(rows) > 2:
            yield rows + top, columns + left


def _fitted(rows: Array, columns: Array, weights: Array, geometry: Array) -> tuple[Array, float]:
    heights = USUAL_HEIGHT * np.exp(geometry[:, 1].clip(-1, 1))
    x, y = columns * CELL[1] + 0.5, rows * CELL[0] + 0.5 + geometry[:, 0] * heights
    shares = weights**2 / np.sum(weights**2)
    across, down = x - shares @ x, y - shares @ y
    slope = shares @ (across * down) / (shares @ across**2 + 10)
    ends = np.array([x.min() - CELL[1] / 2, x.max() + CELL[1] / 2])
    return np.column_stack([ends, shares @ y + slope * (ends - shares @ x)]), float(shares @ heights)
