"""The plates in one picture, and how far each reading can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, prod

import cv2
import numpy as np

from softgauge.apps.plates import finding
from softgauge.apps.plates.characters import SURE, Plates
from softgauge.apps.plates.lines import Line
from softgauge.apps.plates.sighting import ALPHABET, Sighting, bundled, evidence_of, sighted, with_other_row
from softgauge.apps.plates.spelling import Pattern, spell
from softgauge.apps.plates.splitting import split_and_read
from softgauge.arrays import Array
from softgauge.vision import images

CUT_OUT = 0.35  # of the picture's width: text as long as this is what the picture was taken of
LEAST_EVIDENCE, LEAST_MERIT = 1.8, 5
LEAST_TINT = 40  # levels between a channel and the grey
SMALL = 40_000  # pixels, which cost next to nothing to search


@dataclass(frozen=True)
class Reading:
    """`corners` are the (x, y) around the characters. `reason` says why it is not good, if it is not."""

    text: str
    confidence: float
    corners: Array
    reason: str = ""
    merit: float = 0.0  # how much it looks like the picture's main plate

    @property
    def status(self) -> str:
        return "uncertain" if self.reason else "good"

    @property
    def box(self) -> tuple[int, ...]:
        """Left, top, width and height."""
        return tuple(cv2.boundingRect(self.corners))


def read(
    image: Array, pattern: str | None = None, model: Plates | None = None, every: bool = False
) -> list[Reading]:
    """The most prominent plate in a grey or RGB picture, if it has one. With `every`, the others follow."""
    image, layouts = images.eight_bit(image), Pattern.of(pattern)
    found = _search(grey := images.grey(image), layouts, model, every)
    if image.ndim == 3 and not any(each.merit > LEAST_MERIT for each in found):
        # Red on green, or yellow on turquoise, is all one grey. Cameras keep colour at half the detail.
        for channel in (0, 2):
            if cv2.absdiff(plane := image[..., channel].copy(), grey).max() > LEAST_TINT:
                found += _search(plane, layouts, model, every, halved=True)
    kept: list[Reading] = []
    for each in sorted(found, key=lambda each: -each.merit):
        if not any(_overlap(each.corners, other.corners) for other in kept):
            kept.append(each)
    return kept if every else kept[:1]


def _search(
    grey: Array, layouts: Pattern, model: Plates | None, every: bool, halved: bool = False
) -> list[Reading]:
    settled: list[Line] = []
    found: list[Reading] = []
    for level in finding.pyramid(grey):
        if halved and level.size > max(grey.size / 3, SMALL):
            break
        for line in finding.candidates(bundled("finder"), level, grey.shape)[: 16 if every else 4]:
            if not any(_repeats(line, known) for known in settled) and (seen := sighted(grey, line)):
                settled += [seen.line] * (seen.evidence > 3)
                found += _readings(grey, with_other_row(grey, seen), layouts, model)
        # Finer levels cost the most, and hold only smaller text.
        if not every and any(_is_main(each, grey) for each in found):
            break
    return found


def _is_main(found: Reading, grey: Array) -> bool:
    return found.merit > LEAST_MERIT and (found.status == "good" or _fills(found.corners, grey))


def _readings(grey: Array, rows: Sequence[Sighting], pattern: Pattern, model: Plates | None) -> list[Reading]:
    """One, or none if too little is plainly seen."""
    evidence, lines = sum(row.evidence for row in rows), [row.line for row in rows]
    if model:
        parts = [
            split_and_read(grey, line, model, pattern if len(rows) == 1 else Pattern()) for line in lines
        ]
        marks, chances = [mark for part in parts for mark in part[0]], [c for part in parts for c in part[1]]
        confidence, evidence, lines = float(prod(chances)), evidence_of(chances), [part[2] for part in parts]
    else:
        opinions = np.vstack([row.chances for row in rows])
        free = spell(opinions, ALPHABET, Pattern())
        fitted = spell(opinions, ALPHABET, pattern) if pattern.layouts else free
        marks, confidence = list((fitted if fitted.chance > 1e-4 * free.chance else free).text), fitted.chance
    if evidence < LEAST_EVIDENCE:
        return []
    corners = np.vstack([line.corners() for line in lines])
    reason = _doubt(marks, confidence, corners, grey, pattern) or "It is in two rows." * (len(rows) > 1)
    merit = min(evidence, 6) + 2 * confidence + 2 * log(lines[0].height / 14) + _plausibility(marks, pattern)
    inside = corners.clip(0, np.subtract(grey.shape[::-1], 1)).astype(np.float32)
    return [Reading("".join(marks), min(confidence, 1.0), inside, reason, merit)]


def _plausibility(marks: list[str], pattern: Pattern) -> int:
    """Signs are all letters, and time stamps and telephone numbers are long and all digits."""
    if pattern.layouts:
        return 2 if pattern.fitting(marks) else -3
    digits, letters = (
        sum(test(mark) for mark in marks if mark not in "0O") for test in (str.isdigit, str.isalpha)
    )
    return (digits > 0) + (min(digits, letters) > 0) - 2 * max(len(marks) - 8, 0)


def _doubt(marks: list[str], confidence: float, corners: Array, grey: Array, pattern: Pattern) -> str:
    digits = sum(mark.isdigit() for mark in marks)
    if not pattern.fitting(marks):
        return "It does not fit the pattern."
    if confidence < SURE:
        return "A character could be another, or be missing."
    if corners[:, 0].min() < 0 or corners[:, 0].max() > grey.shape[1] - 1:
        return "It runs to the edge of the picture, and may go on."
    if pattern.layouts:
        return ""
    if not 4 <= len(marks) <= 10:
        return "It is an unusual length for a plate."
    if not (0 < digits < len(marks) or _fills(corners, grey)):
        return "It does not mix letters and digits, so it may be a sign. A pattern would settle that."
    return ""


def _fills(corners: Array, grey: Array) -> bool:
    return bool(np.ptp(corners[:, 0]) > CUT_OUT * grey.shape[1])


def _overlap(one: Array, other: Array) -> bool:
    hulls = [cv2.convexHull(corners.astype(np.float32)) for corners in (one, other)]
    return bool(cv2.intersectConvexConvex(*hulls)[0] > 0.4 * min(map(cv2.contourArea, hulls)))


def _repeats(line: Line, known: Line) -> bool:
    return (
        line.light == known.light
        and line.length < known.length + known.height
        and _overlap(line.corners(), known.corners())
    )
