"""What the controller needs to know of the plant, read off its model."""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.control import responses
from softgauge.control.identified import Identified
from softgauge.data.table import column_name
from softgauge.errors import InputError
from softgauge.graph import Signal
from softgauge.sensor import Tag

type Ends = tuple[float, float]
LEVELS = 25


@dataclass(frozen=True)
class Design:
    """The law works in shares: of the limits, and of the setpoints' range, signed so that gain is up."""

    model: Identified
    number: int  # of the input that is moved
    limits: Ends
    known: Ends  # the part of the limits that the record has shown
    setpoints: Ends
    rate: float
    direction: int
    dead_time: int
    hold: int  # scans in which the closed loop settles
    steady: tuple[Array, Array]  # outputs and the measurements that they hold, in shares

    @property
    def target(self) -> Tag:
        return self.model.target

    @property
    def reach(self) -> float:
        return self.limits[1] - self.limits[0]

    @property
    def span(self) -> float:
        return self.direction * (self.setpoints[1] - self.setpoints[0])

    @property
    def origin(self) -> float:
        return self.setpoints[self.direction < 0]

    @property
    def noise(self) -> float:
        return max(self.model.noise / abs(self.span), 2e-4)

    def share(self, measured: Signal) -> Signal:
        return (measured - self.origin) * (1 / self.span)


def design_for(
    model: Identified, limits: Ends, moved: str | None, setpoints: Ends | None, rate: float | None
) -> Design:
    number = _moved(model, moved)
    tag = model.inputs[number]
    for name, ends in (("--limits", limits), ("--setpoints", setpoints or (0, 1))):
        if not -1e30 < ends[0] < ends[1] < 1e30:
            raise InputError(f"{name} is {ends[0]:g} {ends[1]:g}. Give the low end, and then the high end.")
    if rate is not None and not rate > 0:
        raise InputError(f"--rate is {rate:g}, and must be above 0.")
    known = max(limits[0], tag.widened(0.02)[0]), min(limits[1], tag.widened(0.02)[1])
    if known[1] - known[0] < 0.02 * min(tag.high - tag.low, limits[1] - limits[0]):
        raise InputError(
            f'In the record, "{tag.name}" went from {tag.low:g} to {tag.high:g}, which is outside the '
            f"limits {limits[0]:g} to {limits[1]:g}. Give the limits in its own units."
        )
    levels = known[0] + (known[1] - known[0]) * (1 - np.cos(np.linspace(0, np.pi, LEVELS))) / 2
    held = responses.steady_states(model, number, levels).clip(model.target.low, model.target.high)
    if not (direction := responses.direction(held[2:-2])):
        raise InputError(
            f'Between {known[0]:g} and {known[1]:g}, more "{tag.name}" does not always move '
            f'"{model.target.name}" the same way, so no PID can hold it. Give narrower limits.'
        )
    lowest, highest = float(held.min()), float(held.max())
    if setpoints and min(setpoints[1], highest) - max(setpoints[0], lowest) < 0.5 * np.ptp(setpoints):
        raise InputError(
            f'Within the limits and the record, "{model.target.name}" can be held from {lowest:.4g} to '
            f"{highest:.4g}. Give --setpoints in that range."
        )
    setpoints = setpoints or (lowest + 0.04 * (highest - lowest), highest - 0.08 * (highest - lowest))
    steps = responses.step_responses(model, number, known)
    dead_time = max(int(np.median([step.dead_time for step in steps])), 1)
    rise = np.median([step.reaches(0.63) for step in steps])
    reach = limits[1] - limits[0]
    rate = min(rate or reach, reach)
    hold = int(np.clip(12 * dead_time + min(2 * rise, 30 * dead_time + 100) + 0.5 * reach / rate, 50, 4000))
    shares = np.maximum.accumulate((held - setpoints[direction < 0]) * direction / np.ptp(setpoints))
    steady = (levels - limits[0]) / reach, shares + np.linspace(0, 1e-3, LEVELS)
    return Design(model, number, limits, known, setpoints, rate, direction, dead_time, hold, steady)


def _moved(model: Identified, moved: str | None) -> int:
    names = [tag.name for tag in model.inputs]
    if model.lead is not None:
        raise InputError("This is an inverse model. Tune on one that was identified without --inverse.")
    if model.free_run_rmse > 0.9 * model.target.spread:
        raise InputError(
            "The model's free run is hardly better than a constant. Identify a better one first."
        )
    if moved is None and len(names) > 1:
        raise InputError(f"Say with --input which input the controller moves: {', '.join(names)}.")
    return names.index(column_name(moved or names[0], names, "The model"))


def interpolated(x: Signal, xs: Array, ys: Array) -> Signal:
    """As `np.interp`, with one row of `ys` for each output."""
    return ((x - xs[:-1]) * (1 / np.diff(xs))).clipped(0, 1).affine(np.diff(ys), np.atleast_2d(ys)[:, 0])
