"""The closed loop on the model, and the loss that tunes it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control.assembly import first_scan
from softgauge.build.control.design import Design
from softgauge.cores import CORES, side_by_side
from softgauge.graph import NEVER, Builder, Signal, where
from softgauge.graph.machine import Machine

# The setpoint, the measurement, the gain, and whether it is first.
type Scan = tuple[Signal, Signal, Signal, Signal]
type Law = Callable[[Signal, Scan], Signal]  # from the weights and a scan to the output
COLUMNS = ("setpoint", "noise", "gain", "load", "lateness")
NUDGE = 1e-6


@dataclass(frozen=True)
class Tour:
    """One row of `COLUMNS` for each scan, in shares. The first `start` scans only settle the loop."""

    rows: Array
    start: int
    loaded: Array  # true where the last upset was a load


def tour(design: Design, scans: int, seed: int, varied: bool = True) -> Tour:
    """Setpoint steps up and down the range, and loads. If `varied`, gain and delay stray from the model's."""
    random, hold = np.random.default_rng(seed), design.hold
    count = max(scans // hold, 16)
    loaded = np.arange(count) % 4 == 3
    way = 0.5 + np.cumsum(random.choice([0.06, 0.1, 0.1, 0.15, 0.25, -0.08], count) * ~loaded)
    way = 0.5 + (way - way[0]) * max(1, 2 / np.ptp(way))
    setpoints = 1 - np.abs(way % 2 - 1)
    outputs, measurements = design.steady
    lower, upper = (np.interp(setpoints + step, measurements, outputs) for step in (-0.05, 0.05))
    sizes = np.maximum(upper - lower, 0.02 * np.ptp(outputs)) * random.choice([-0.5, 0.5], count)
    rows = np.zeros((count, len(COLUMNS)))
    rows[:, 0], rows[:, 3] = setpoints, sizes * loaded
    rows[:, 4] = varied * random.choice([0, 0, 0.5], count)
    rows = np.repeat(rows, hold, axis=0)
    rows[:, 1] = random.normal(0, design.noise, len(rows))
    rows[:, 2] = 1.2 ** (varied * np.sin(np.arange(len(rows)) / (2.1 * hold)))
    return Tour(rows, 2 * hold, np.repeat(loaded, hold))


class Rehearsal:
    """`plant` names the simulator's output. Running gives the true measurement and the output, in shares."""

    def __init__(self, design: Design, law: Law, size: int, plant: str, course: Tour) -> None:
        builder, self.tour = Builder(), course
        needed = np.interp(course.rows[:, 0], design.steady[1], design.steady[0])
        self.least_travel = 0.2 * float(np.abs(np.diff(needed)).mean()) + 1e-9
        given = builder.input("tour", len(COLUMNS))
        setpoint, noise, gain, load, lateness = (given[k] for k in range(len(COLUMNS)))
        first, truth = first_scan(builder), builder.previous(0.5)
        output = law(builder.input("weights", size), (setpoint, truth + noise, gain, first))
        late = output.delayed(max(design.dead_time // 5, 1), 1.0, where(first, NEVER, 1.0))
        acting = output + lateness * (late - output) + load
        acting = (acting * design.reach + design.limits[0]).clipped(*design.known)
        own = np.eye(len(design.model.inputs))[design.number]
        inputs = acting * own + [tag.usual for tag in design.model.inputs] * (1 - own)
        truth.becomes(design.share(builder.include(design.model.simulator, inputs=inputs)[plant]))
        self.graph = builder.graph({"truth": truth, "output": output})

    def runs(self, weights: Array) -> Array:
        """For each row of `weights`: the measurements and the outputs, after the start."""

        def some(part: Array) -> list[Array]:
            machine = Machine(self.graph)
            empty, shown, found = machine.memory.copy(), machine.addresses(["truth", "output"]), []
            for each in part:
                machine.memory[:] = empty
                machine["weights"][:] = each
                found.append(machine.rows(self.tour.rows, shown)[self.tour.start :].T)
            return found

        parts = np.array_split(weights, min(CORES, len(weights)))
        return np.array([run for part in side_by_side(some, parts) for run in part])

    def misses(self, weights: Array) -> Array:
        """For each row of `weights`: the errors, and the output's moves."""
        runs = self.runs(weights)
        runs[:, 0] -= self.tour.rows[self.tour.start :, 0]
        runs[:, 1] = np.diff(runs[:, 1], prepend=runs[:, 1, :1])
        return runs


@dataclass(frozen=True)
class LoopLoss:
    """`error * travel ** price`, more if the travel passes `most_travel`, and a little for large weights.

    Only the weights `free` move, counted from `start`. Absolute values are treated as reweighted squares.
    """

    rehearsal: Rehearsal
    start: Array
    free: Array
    price: float
    most_travel: float = np.inf
    decay: float = 0.0

    rows = size = 1
    OVERRUN = 5.0

    def whole(self, weights: Array) -> Array:
        """For one set of free weights, or for a row of each."""
        return self.start + weights @ np.eye(len(self.start))[self.free]

    def value(self, weights: Array) -> float:
        return self._value(weights, np.abs(self.rehearsal.misses(self.whole(weights[None]))[0]).mean(axis=1))

    @property
    def _floor(self) -> Array:
        """So that an output that is stuck at a limit gains nothing by its stillness."""
        return np.array([1e-9, self.rehearsal.least_travel])

    def _over(self, travel: float) -> float:
        return float(np.log(max(travel / (self.most_travel + self.rehearsal.least_travel), 1)))

    def _value(self, weights: Array, sizes: Array) -> float:
        error, travel = sizes + self._floor
        extra = self.OVERRUN * self._over(travel) ** 2 + self.decay * weights @ weights
        return float(error * travel**self.price * np.exp(np.minimum(extra, 100)))

    def gradient(self, weights: Array, rows: Array | None = None) -> tuple[float, Array]:
        return self.value(weights), self.curvature(weights)[0]

    def curvature(self, weights: Array) -> tuple[Array, Array]:
        runs = self.rehearsal.misses(self.whole(weights + NUDGE * np.eye(len(weights) + 1, len(weights), -1)))
        slopes, sizes = (runs[1:] - runs[0]) / NUDGE, np.abs(runs[0]).mean(axis=1) + self._floor
        over = self._over(sizes[1])
        gradient, curvature = 2 * self.decay * weights, 2 * self.decay * np.eye(len(weights))
        for part, worth in enumerate((1, self.price + 2 * self.OVERRUN * over)):
            miss, slope, total = runs[0, part], slopes[:, part], sizes[part] * runs.shape[2]
            pull = slope @ np.sign(miss) / total
            gradient = gradient + worth * pull
            curvature += worth * 0.5 * (slope / (np.abs(miss) + 0.3 * sizes[part])) @ slope.T / total
        curvature += 2 * self.OVERRUN * (over > 0) * np.outer(pull, pull)
        value = self._value(weights, sizes - self._floor)
        return value * gradient, value * curvature

    def noise(self, value: float, used_weights: float) -> float:
        return value
