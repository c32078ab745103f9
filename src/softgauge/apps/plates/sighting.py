"""The bundled reader: it slides along a line, and says what stands at each step and how the line lies."""

import string
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files

import msgspec
import numpy as np

from softgauge.apps.plates.finding import GAIN
from softgauge.apps.plates.lines import HIGH, ROWS, STEP, WIDE, Line, contrasted
from softgauge.apps.plates.spelling import runs
from softgauge.arrays import Array
from softgauge.models.convolutional import Convolutional, Packed
from softgauge.models.estimator import softmax

ALPHABET = string.digits + string.ascii_uppercase
SEARCH, MARGIN = 1.8, 1.2  # heights past the ends of a line: while looking for more of it, and at the last
APART = 1.5  # heights between the middles of two characters, which few plates exceed
MOST_IN_A_ROW = 7  # characters, of a plate in two rows


@cache
def bundled(name: str) -> Convolutional:
    return msgspec.json.decode(files(__package__).joinpath(f"{name}.json").read_bytes(), type=Packed).opened()


@dataclass(frozen=True)
class Sighting:
    """`line` runs from the first character to the last. `chances` are of none, then of each character."""

    line: Line
    chances: Array

    @cached_property
    def evidence(self) -> float:
        return evidence_of(float(self.chances[run, 1:].max()) for run in runs(self.chances))


def evidence_of(chances: Iterable[float]) -> float:
    """One for each character that is plainly seen, and less than none for each guess."""
    return sum(1.5 * chance**2 - 0.5 for chance in chances)


def sighted(grey: Array, line: Line) -> Sighting | None:
    """Read and straighten until the line stays where it is. Then cuts a little higher and lower vote."""
    for _ in range(4):
        seen = _look(grey, line.longer(SEARCH), [0])
        if seen is None or seen.evidence < 0:
            return None
        before, line = line, seen.line
        if abs(np.log(line.height / before.height)) < 0.1 and line.length < before.length + 0.7 * line.height:
            break
    return _look(grey, line.longer(MARGIN), [0, 0.05, -0.05])


def with_other_row(grey: Array, seen: Sighting) -> list[Sighting]:
    """Both rows, the upper first, if this one has another of its size just above or below it."""
    line = seen.line
    for side in (-1, 1) if 1.4 < seen.evidence <= MOST_IN_A_ROW else ():
        shift = 1.35 * side * line.down
        other = sighted(grey, replace(line, start=line.start + shift, end=line.end + shift))
        if other and 1.4 < other.evidence <= MOST_IN_A_ROW and 0.75 < other.line.height / line.height < 1.33:
            offset = (other.line.start + other.line.end - line.start - line.end) / 2 / line.height
            if abs(offset @ line.along) < 1.2 and 1.02 < side * offset @ line.down / line.height < 1.8:
                return [seen, other][::side]
    return [seen]


def _look(grey: Array, line: Line, shifts: list[float]) -> Sighting | None:
    cuts = (replace(line, start=line.start + by * line.down, end=line.end + by * line.down) for by in shifts)
    outputs = bundled("reader")(np.array([contrasted(each.cut(grey)) for each in cuts]))[:, 0]
    chances = without_strays(softmax(outputs[..., :-3], axis=-1).mean(axis=0))
    if len(steps := runs(chances)) < 2:
        return None
    return Sighting(_straightened(line, steps, outputs[0, :, -3:] / GAIN), chances)


def without_strays(chances: Array) -> Array:
    """A mere guess that stands apart from the characters is a bolt or a grille, and stretches the line."""
    chances, steps = chances.copy(), runs(chances)
    for end, inner in ((0, 1), (-1, -2)):
        while len(steps) > 2 and chances[steps[end], 1:].max() < 0.5:
            if abs(steps[end].mean() - steps[inner].mean()) * STEP < APART * WIDE:
                break
            chances[steps.pop(end)] = np.eye(1, chances.shape[1])
    return chances


def _straightened(line: Line, steps: list[Array], geometry: Array) -> Line:
    """The line through the characters, as the reader saw them."""
    columns = np.array([run.mean() for run in steps]) * STEP
    below, height, lean = np.array([geometry[run].mean(axis=0) for run in steps]).clip(-0.6, 0.6).T
    across = columns - columns.mean()
    slope = across @ below / (across @ across + 100)
    half = 0.45 * min(np.median(np.diff(columns)), HIGH)
    ends = np.array([columns[0] - half, columns[-1] + half])
    rows = (ROWS - 1) / 2 + HIGH * (below.mean() + slope * (ends - columns.mean()))
    start, end = np.column_stack([ends, rows, (1, 1)]) @ line.placing().T
    leaning = float(np.clip(line.lean + np.median(lean), -0.6, 0.6))
    return Line(start, end, line.height * float(np.exp(np.median(height))), leaning, line.light)
