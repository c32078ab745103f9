"""A record in standard units, and the ways in which a network is run over it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from softgauge.arrays import Array
from softgauge.models.plant import PlantNetwork, Runs, Tap
from softgauge.models.plant_kernel import FREE, LISTEN, RESTART
from softgauge.sensor.checks import FAR_SPANS

RUNS = 5
HORIZON = 1500  # rows of a full free run


@dataclass(frozen=True)
class Course:
    """Runs, the row of the record that each of their rows is, and whether its error counts."""

    runs: Runs
    rows: Array
    scored: Array


@dataclass(frozen=True)
class Experiment:
    """`y` is NaN where it was not measured. Each stretch is unbroken, and begins with a measurement."""

    u: Array
    y: Array
    stretches: Sequence[tuple[int, int]]
    held_out: Array | None = None  # rows that are run through, but not learned from

    @cached_property
    def used(self) -> Array:
        return np.concatenate([np.arange(*stretch) for stretch in self.stretches])

    @cached_property
    def _first(self) -> Array:
        first = np.arange(len(self.y))
        for start, stop in self.stretches:
            first[start:stop] = start
        return first

    @cached_property
    def learned(self) -> Array:
        return np.isfinite(self.y) if self.held_out is None else np.isfinite(self.y) & ~self.held_out

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Where the output comes to rest while the inputs move on, as a tank does when full or empty.

        On a side where it does not, the bound is far away.
        """
        known = np.isfinite(self.y)
        y, u, span = self.y[known], self.u[known], np.ptp(self.y[known])

        def bound(end: float, side: int) -> float:
            gaps = np.abs(y - end) / span
            there, near = gaps < 0.005, (gaps >= 0.005) & (gaps < 0.03)
            rests = there.sum() > max(0.01 * len(y), 10, near.sum() / 2) and u[there].std(axis=0).max() > 0.05
            return float(np.median(y[there]) if rests else end + side * FAR_SPANS * span)

        return bound(y.min(), -1), bound(y.max(), 1)

    @property
    def warm_up(self) -> int:
        return int(np.clip(len(self.used) // len(self.stretches) // 25, 3, 25))

    @property
    def horizon(self) -> int:
        """Long runs, but several, so that the observer is not fitted to one start."""
        return int(np.clip(len(self.used) / RUNS, 100, HORIZON))

    def earlier(self, rows: Array, lags: Sequence[int]) -> Array:
        """Before a stretch began, all is taken to have been as in its first row."""
        return np.maximum(rows[:, None] - np.array(lags, int), self._first[rows, None])

    def drive(self, rows: Array, taps: Sequence[Tap]) -> Array:
        inputs, lags = zip(*taps, strict=True)
        return np.column_stack([self.u[self.earlier(rows, lags), list(inputs)], np.ones(len(rows))])

    def course(self, taps: Sequence[Tap], horizon: int | None = None, warm_up: int | None = None) -> Course:
        """Free runs that cover the record, each after a warm-up. A horizon of 1 is series-parallel."""
        warm_up = self.warm_up if warm_up is None else warm_up
        horizon, pieces, ages = horizon or self.horizon, [], []
        for start, stop in self.stretches:
            count = 1 if horizon == 1 else max(round((stop - start) / horizon), 1)
            edges = np.linspace(start, max(stop - warm_up, start), count + 1).astype(int)
            for first, last in pairwise(edges):
                pieces.append(np.arange(first, min(last + warm_up, stop)))
                ages.append(np.arange(len(pieces[-1])))
        rows, age = np.concatenate(pieces), np.concatenate(ages)
        known = np.isfinite(self.y[rows])
        modes = np.where(
            age == 0, RESTART, np.where(known & ((age < warm_up) | (horizon == 1)), LISTEN, FREE)
        )
        runs = Runs(self.drive(rows, taps), self._last_measured[rows], modes.astype(np.int8))
        return Course(runs, rows, known & (age >= warm_up))

    @cached_property
    def _last_measured(self) -> Array:
        places = np.maximum.accumulate(np.where(np.isfinite(self.y), np.arange(len(self.y)), 0))
        return np.nan_to_num(self.y[places])

    def past(self, rows: Array, order: int) -> Array:
        return self._last_measured[self.earlier(rows, range(1, order + 1))]

    def fold(self, number: int, folds: int, blocks: int) -> Experiment:
        """Hold out `blocks` blocks from all along the record, since its end alone may be uneventful."""
        held = np.zeros(len(self.y), bool)
        held[self.used] = np.arange(len(self.used)) * folds * blocks // len(self.used) % folds == number
        return replace(self, held_out=held)

    def error(self, network: PlantNetwork, rows: Array) -> float:
        """The free-run RMSE over the rows that are true in `rows`."""
        errors = (self.free_run(network) - self.y)[rows]
        errors = errors[np.isfinite(errors)]
        return float(np.sqrt(np.mean(errors**2))) if len(errors) else np.inf

    def free_run(self, network: PlantNetwork) -> Array:
        """NaN where there is no estimate. The runs start elsewhere than those that train."""
        course, estimates = self.course(network.taps, self.horizon * 5 // 3), np.full(len(self.y), np.nan)
        estimates[course.rows[course.scored]] = network.simulate(course.runs)[course.scored]
        return estimates

    def thinned(self, most: int) -> Experiment:
        """About `most` rows, in pieces from all along the record."""
        if len(self.used) <= most:
            return self
        size = max(most // 3, 1)
        pieces = [
            (first, min(first + size, stop))
            for start, stop in self.stretches
            for first in range(start, stop, size)
            if stop - first > min(size // 4, stop - start - 1)
        ]
        count = min(max(round(most / np.mean(np.diff(pieces))), 1), len(pieces))
        return replace(
            self, stretches=[pieces[k] for k in np.linspace(0, len(pieces) - 1, count).astype(int)]
        )
