"""Fit the cell's constants and the network, and find the points that cannot be right."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from softgauge.apps.oxygen.law import ARGON, Gas, speeds
from softgauge.apps.oxygen.points import LEAST_POINTS, Points
from softgauge.arrays import Array
from softgauge.errors import InputError, check_choice
from softgauge.graph import Signal
from softgauge.models.lawful import Law, Lawful, gross, robust_constants

# How far each constant may be from its first guess, as one standard deviation.
PATH, DELAY, THERMOMETER, SKEW = 0.2, 0.1, 0.7, 0.005  # shares of the path or the transit time; kelvin
LEAST_SPREADS = (5.0, 3.0)  # of oxygen and temperature, so that mere noise is not taken for a range
MOST_GROSS = 0.3
WORST = 0.3  # the usual error over the reference's spread, beyond which there is no meter


@dataclass(frozen=True)
class Cell:
    """Lengths are in metres times the unit of the transit times, so any unit will do."""

    gas: Gas
    usual_path: float
    usual_time: float

    def geometry(self, constants: Array) -> tuple[float, float]:
        """The path and the electronics' delay. A longer delay leaves less time for the path."""
        delay = DELAY * float(constants[1])
        return self.usual_path * (1 + PATH * float(constants[0]) - delay), self.usual_time * delay

    def oxygen[Value: (Array, Signal)](self, times: list[Value], celsius: Value, constants: Array) -> Value:
        sound, _ = speeds(times, *self.geometry(constants))
        return self.gas.percent(sound, celsius - THERMOMETER * float(constants[2]))

    def flow[Value: (Array, Signal)](
        self, times: list[Value], oxygen: Array, usual_gain: float, constants: Array
    ) -> Value:
        """The flow tells the delay better than the oxygen does, so it may differ from that."""
        geometry = self.geometry(oxygen + np.array([0, 0.2, 0]) * constants[2])
        _, wind = speeds(times, *geometry, SKEW * self.usual_time * float(constants[1]))
        return wind * (usual_gain * (1 + float(constants[0])))


@dataclass(frozen=True)
class Calibration:
    points: Points
    cell: Cell
    flow_gain: float
    fits: list[Lawful]  # for each reference
    centre: Array  # of the network's inputs: the law's oxygen, the temperature, and the law's flow
    spread: Array
    start: list[Array]  # the constants with which those inputs are worked out
    wrong: Array  # for each reference and point, whether its error is gross

    @property
    def kept(self) -> Array:
        return self.wrong.sum(axis=0) == 0

    def estimates(self, number: int) -> Array:
        """Each from a fit without its point."""
        return self.points[self.points.references[number]] - self.fits[number].errors

    def laws[Value: (Array, Signal)](
        self, times: list[Value], celsius: Value, constants: list[Array]
    ) -> list[Value]:
        laws = [self.cell.oxygen(times, celsius, constants[0])]
        for each in constants[1:]:
            laws.append(self.cell.flow(times, self.start[0], self.flow_gain, each))
        return laws


def calibration_of(points: Points, source: str = "auto") -> Calibration:
    """Of the gases that it may be, the one that makes the points likeliest."""
    check_choice("--gas", source, ["auto", *ARGON])
    gases = [Gas(each, vibrates) for each in ARGON if source in ("auto", each) for vibrates in (True, False)]
    first = _calibrated(points, gases[0], None)
    others = [_calibrated(points, gas, first.wrong) for gas in gases[1:]]
    best = min([first, *others], key=lambda each: each.fits[0].cost)
    best = first if best is first else _calibrated(points, best.cell.gas, None)
    for name, fit in zip(points.references, best.fits, strict=True):
        if np.median(np.abs(fit.errors)) > WORST * points[name][best.kept].std():
            raise InputError(
                f'{points.table.source}: the transit times do not follow "{name}". '
                "Check that the columns are "
                "the right ones, and that each row's values were read at the same time."
            )
    return best


def _calibrated(points: Points, gas: Gas, known_wrong: Array | None) -> Calibration:
    times, celsius = [points[name] for name in points.transit], points.celsius(points[points.temperature])
    truths, mean_time = [points[name] for name in points.references], np.mean(times, axis=0)
    sound = gas.sound_speed(truths[0].clip(0, 100), celsius.clip(-40, 100))
    cell = Cell(gas, float(np.median(mean_time * sound)), float(np.median(mean_time)))
    laws: list[Law] = [partial(cell.oxygen, times, celsius)]
    start, gain = [robust_constants(laws[0], 3, truths[0])], 0.0
    if len(truths) > 1:
        gain = _median_slope(cell.flow(times, start[0], 1.0, np.zeros(3)), truths[1])
        laws.append(partial(cell.flow, times, start[0], gain))
        start.append(robust_constants(laws[1], 3, truths[1]))
    values = [law(constants) for law, constants in zip(laws, start, strict=True)]
    inputs, everything = np.column_stack([values[0], celsius, *values[1:]]), np.ones(len(celsius), bool)
    first = [gross(truth - value, truth, everything) for truth, value in zip(truths, values, strict=True)]
    wrong = np.array(first) if known_wrong is None else known_wrong
    for rounds_left in range(5 if known_wrong is None else 0, -1, -1):
        kept = wrong.sum(axis=0) == 0
        _check_enough(points, kept)
        centre, spread = inputs[kept].mean(axis=0), inputs[kept].std(axis=0)
        spread[:2] = np.maximum(spread[:2], LEAST_SPREADS)
        scaled = ((inputs - centre) / np.maximum(spread, 1e-9)).clip(-50, 50)
        fits = [
            Lawful.fitted(law, at, scaled, y, kept) for law, at, y in zip(laws, start, truths, strict=True)
        ]
        # A wild reading lies far from the others, and must not be excused by the doubt out there.
        judged = [fit.errors / np.sqrt(np.minimum(fit.variances / fit.noise, 9)) for fit in fits]
        again = np.array([gross(errors, truth, kept) for errors, truth in zip(judged, truths, strict=True)])
        if not rounds_left or (again == wrong).all():
            break
        wrong = again
    return Calibration(points, cell, gain, fits, centre, np.maximum(spread, 1e-9), start, wrong)


def _median_slope(wind: Array, flow: Array) -> float:
    low, high = np.array_split(np.argsort(flow)[: len(flow) // 2 * 2], 2)
    rises, runs = flow[high] - flow[low], wind[high] - wind[low]
    apart = (rises > 0) & (runs != 0)
    return float(np.median(rises[apart] / runs[apart])) if apart.any() else 1.0


def _check_enough(points: Points, kept: Array) -> None:
    if kept.sum() < LEAST_POINTS - 2 or kept.mean() < 1 - MOST_GROSS:
        raise InputError(
            f"{points.table.source}: {(~kept).sum()} of {len(kept)} points disagree grossly with the others. "
            "Check that they are all from one cell, in the same units, and taken once the gas had settled."
        )
