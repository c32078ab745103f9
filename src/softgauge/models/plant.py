"""A network that stands for a plant. NARX, state-space and Elman models differ only in their wiring."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import Signal, join, short, where
from softgauge.models import plant_kernel as kernel

TRANSFERS = {"tanh": kernel.TANH, "ramp": kernel.RAMP, "cubic": kernel.CUBIC, "gaussian": kernel.GAUSSIAN}
type Tap = tuple[int, int]  # an input's number, and how many rows ago


@dataclass(frozen=True)
class Runs:
    """Rows in the order in which they are simulated. The last column of `drive` is 1."""

    drive: Array
    measured: Array
    modes: Array


@dataclass(frozen=True)
class PlantNetwork:
    """`plant_kernel` gives the equations. All is in standard units."""

    taps: tuple[Tap, ...]
    transfer: str
    hidden: Array
    readout: Array
    observer: Array
    wiring: Array
    bounds: Array

    @property
    def order(self) -> int:
        return len(self.observer)

    @cached_property
    def weights(self) -> Array:
        return np.concatenate([self.hidden.ravel(), self.readout.ravel(), self.observer.ravel()])

    def with_weights(self, weights: Array) -> PlantNetwork:
        first, second = self.hidden.size, self.hidden.size + self.readout.size
        return replace(
            self,
            hidden=weights[:first].reshape(self.hidden.shape),
            readout=weights[first:second].reshape(self.readout.shape),
            observer=weights[second:].reshape(self.observer.shape),
        )

    def trace(self, runs: Runs) -> tuple[Array, Array, Array]:
        """For each row: what the readout saw, the units' slopes, and the estimate."""
        rows = len(runs.drive)
        trace = np.empty((rows, self.readout.shape[1])), np.empty((rows, len(self.hidden))), np.empty(rows)
        kernel.run(*self._parts, self.wiring, runs.drive, runs.measured, runs.modes, *trace)
        return trace

    def simulate(self, runs: Runs) -> Array:
        return self.trace(runs)[2]

    def differentiate(self, runs: Runs, rows: Array, jacobian: Array) -> Array:
        """The estimates. Those of `rows`, which are in order, leave their derivatives in `jacobian`."""
        assert jacobian.shape == (len(rows), len(self.weights))
        trace = self.trace(runs)
        routes = np.vstack([self.wiring, np.eye(1, self.wiring.shape[1], self.order + len(self.hidden))])
        kernel.differentiate(*self._parts, routes, runs.measured, runs.modes, *trace, rows, jacobian)
        return trace[2]

    @property
    def _parts(self) -> tuple[int, Array, Array, Array, Array]:
        return TRANSFERS[self.transfer], self.hidden, self.readout, self.observer, self.bounds

    def step(self, state: Signal, drive: Signal) -> tuple[Signal, Signal]:
        """The estimate and the next state, in a graph. `drive` has the taps, and no 1."""
        z = join([state, drive])
        units = [self._units(z).named("units")] if len(self.hidden) else []
        one, count = len(z), len(self.hidden)
        # The wiring is folded into the readout, so that one product gives all.
        lines = np.vstack([self.readout[0], self.wiring[:, self.order + count :] @ self.readout])
        lines[1:, : self.order] += self.wiring[:, : self.order]
        lines[1:, one + 1 :] += self.wiring[:, self.order : self.order + count]
        lines = short(lines, 9)
        both = join([z, *units]).affine(np.delete(lines, one, axis=1), lines[:, one])
        return both[0].clipped(*self.bounds[0]), both[1:]

    def observed(self, drive: Signal, measured: Signal, listens: Signal, restarts: Signal) -> Signal:
        """The estimate of a network that keeps its own state, as `simulate` does."""
        gain, slope, level = short(self.observer.T, 9)
        kept = drive.builder.previous(level).named("state")
        estimate, state = self.step(where(restarts, measured * slope + level, kept), drive)
        state = state + listens * (measured - estimate) * gain
        kept.becomes(state.clipped(*self.bounds[1]))
        return estimate

    def _units(self, z: Signal) -> Signal:
        weights, last = short(self.hidden[:, :-1], 9), short(self.hidden[:, -1], 9)
        if self.transfer == "gaussian":
            return (z.distances(weights) * -np.exp(last)).map("exp")
        total = z.affine(weights, last)
        if self.transfer == "tanh":
            return total.map("tanh")
        return (total * total + 1).map("sqrt") if self.transfer == "ramp" else total * total * total
