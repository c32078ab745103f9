"""Read a line with a user's own characters: binarise, cut into pieces, and let the networks join them."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from softgauge.apps.plates import tiles
from softgauge.apps.plates.characters import Plates
from softgauge.apps.plates.lines import HIGH, ROWS, WIDE, Line, contrasted
from softgauge.apps.plates.spelling import Pattern, at_place
from softgauge.arrays import Array

ZOOM = 2
HEIGHT = HIGH * ZOOM
MARGIN = 1.2  # heights beyond the ends of a line, where a character of another script may stand
SKIPPING = 14  # the cost, in log chance, of leaving out ink that would fill a square of a character's height
type Span = tuple[int, int]  # the first piece, and the one after the last
# Its score; each character's span, label and chance.
type Path = tuple[float, tuple[tuple[int, int, float], ...]]


def binarised(grey: Array, line: Line) -> Array:
    """The band of the characters, in its true proportions, without the frame, bolts and specks."""
    strip = cv2.resize(line.cut(grey, ZOOM), None, fx=HIGH / WIDE, fy=1, interpolation=cv2.INTER_AREA)
    ink = cv2.GaussianBlur(contrasted(strip, (2 * HEIGHT + 1, HEIGHT + 1)), (3, 3), 0) < -0.25
    walls, outside = ink.mean(axis=0) > 0.88, int(MARGIN * HEIGHT)  # the plate ends at the first on each side
    for side in (np.s_[outside::-1], np.s_[-outside:]):
        ink[:, side] &= ~np.logical_or.accumulate(walls[side])
    spare = (ROWS - HIGH) * ZOOM // 2 - 2
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(ink[spare:-spare].view(np.uint8), connectivity=4)
    kept = boxes[:, 4] > 8
    for label in np.flatnonzero(boxes[:, 2] < HEIGHT / 3):  # a stem that runs on above and below is the frame
        columns = slice(boxes[label, 0], boxes[label, 0] + boxes[label, 2])
        kept[label] &= ink[:, columns].any(axis=1).mean() < 0.96
    for label in np.flatnonzero(boxes[:, 3] < HEIGHT / 8):
        kept[label] &= 0 < boxes[label, 1] < len(labels) - boxes[label, 3]
    return (kept[labels] & (labels > 0)).astype(np.float32)


def pieces(ink: Array) -> list[tuple[int, int]]:
    """Runs of inked columns. A run wide enough for two characters is cut at its thinnest places."""
    profile = ink.sum(axis=0)
    found: list[tuple[int, int]] = []
    for start, end in np.flatnonzero(np.diff(profile > 0, prepend=False, append=False)).reshape(-1, 2):
        inner = range(start + 5, end - 5) if end - start > 0.7 * HEIGHT else ()
        cuts = [x for x in inner if x - 5 + profile[x - 5 : x + 6].argmin() == x]
        found += pairwise([start, *cuts, end])
    return found


def split_and_read(
    grey: Array, line: Line, model: Plates, pattern: Pattern
) -> tuple[list[str], list[float], Line]:
    """The labels, their chances, and the part of the line that they stand on."""
    wide = line.longer(MARGIN)
    parts = pieces(ink := binarised(grey, wide))
    spans, inks = [], []
    for first, (left, _) in enumerate(parts):
        for last in range(first, len(parts)):
            cut = ink[:, left : parts[last][1]]
            if cut.shape[1] > 1.15 * HEIGHT:
                break
            if np.ptp(np.flatnonzero(cut.any(axis=1))) > 0.7 * HEIGHT:
                spans.append((first, last + 1))
                inks.append(tiles.centred(cut))
    if not spans:
        return [], [], line
    chances = model.chances(np.array(inks))
    within = np.abs(np.arange(ink.shape[1]) - ink.shape[1] / 2) < ink.shape[1] / 2 - MARGIN * HEIGHT
    costs = SKIPPING * ink.sum(axis=0) / HEIGHT**2 * np.where(within, 1, 0.2)
    skips = [float(costs[left:right].sum()) for left, right in parts]
    _, path = max(
        _best_path(spans, chances, skips, model.labels, layout) for layout in pattern.layouts or [""]
    )
    if not path:
        return [], [], line
    ends = np.array([parts[spans[path[0][0]][0]][0], parts[spans[path[-1][0]][1] - 1][1]]) / ink.shape[1]
    start, end = wide.start + np.outer(ends, wide.end - wide.start)
    found = Line(start, end, line.height, line.lean, line.light)
    return [model.labels[code] for _, code, _ in path], [chance for *_, chance in path], found


def _best_path(
    spans: list[Span], chances: Array, skips: list[float], labels: Sequence[str], layout: str
) -> Path:
    """Each piece joins a character or is left out. An empty layout admits any number of characters."""
    places = [at_place(chances, labels, place) for place in layout or "?"]
    reached: list[dict[int, Path]] = [{0: (0.0, ())}, *({} for _ in skips)]  # by piece, then places filled

    def offer(piece: int, filled: int, path: Path) -> None:
        reached[piece][filled] = max(path, reached[piece].get(filled, path))

    for piece, skip in enumerate(skips):
        starting = [number for number, span in enumerate(spans) if span[0] == piece]
        for filled, (score, path) in reached[piece].items():
            offer(piece + 1, filled, (score - skip, path))
            for number in starting if filled < len(places) else ():
                code = int(places[filled][number].argmax())
                chance = float(places[filled][number, code])
                longer = (score + np.log(chance + 1e-9), (*path, (number, code, chance)))
                offer(spans[number][1], filled + bool(layout), longer)
    return reached[-1].get(len(layout), (-np.inf, ()))
