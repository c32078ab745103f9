"""What an identified plant does when one input is held, or takes a step."""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.control.identified import PLAIN, Identified

STEP = 0.1  # of the input's range
POINTS = (0.1, 0.45, 0.8)  # where in that range the steps begin


@dataclass(frozen=True)
class Response:
    """`moved` is the output's change since the step, scan by scan."""

    start: float
    step: float
    level: float  # of the output, before the step
    moved: Array

    @property
    def gain(self) -> float:
        return float(self.moved[-1] / self.step)

    def reaches(self, share: float) -> int:
        """The scans until that share of the largest change."""
        return int(np.argmax(np.abs(self.moved) >= share * np.abs(self.moved).max()))

    @property
    def dead_time(self) -> int:
        """Scans until it has clearly begun to move: a tenth of its steepest slope."""
        slopes = np.abs(np.diff(self.moved, prepend=0))
        return int(np.argmax(slopes >= 0.1 * slopes.max()))

    @property
    def settling(self) -> int:
        left = np.abs(self.moved - self.moved[-1]) > 0.02 * np.abs(self.moved).max()
        return int(np.flatnonzero(left).max(initial=0)) + 1

    @property
    def wrong_way(self) -> float:
        """How far it first goes against its final change, as a share of that."""
        return float(max(-(self.moved * np.sign(self.moved[-1])).min(), 0) / (abs(self.moved[-1]) + 1e-300))


def driven(model: Identified, number: int, values: Array) -> Array:
    """A free run in which the other inputs stay at their usual values."""
    inputs = np.tile([tag.usual for tag in model.inputs], (len(values), 1))
    inputs[:, number] = values
    return model.run(inputs, np.full(len(values), np.nan), outputs=(PLAIN,))[:, 0]


def step_responses(model: Identified, number: int, ends: tuple[float, float] | None = None) -> list[Response]:
    low, high = ends or (model.inputs[number].low, model.inputs[number].high)
    step, scans, responses = STEP * (high - low), 2 * model.memory, []
    for start in low + (high - low) * np.array(POINTS):
        still, stepped = (
            driven(model, number, np.repeat([start, to], scans)) for to in (start, start + step)
        )
        responses.append(Response(float(start), step, float(still[scans]), (stepped - still)[scans:]))
    return responses


def steady_states(model: Identified, number: int, levels: Array) -> Array:
    scans = 2 * model.memory
    return driven(model, number, np.repeat(np.append(levels[0], levels), scans))[2 * scans - 1 :: scans]


def direction(outputs: Array) -> int:
    """1 if the steady states rise, -1 if they fall, and 0 if they turn back or stay flat."""
    rise = np.max(outputs - np.minimum.accumulate(outputs))
    fall = np.max(np.maximum.accumulate(outputs) - outputs)
    return 1 if fall < 0.1 * rise else -1 if rise < 0.1 * fall else 0
