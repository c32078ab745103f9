"""A quantity that a sensor estimates."""

import numpy as np
from msgspec import Struct

from softgauge.arrays import Array
from softgauge.graph import NEVER, Graph, Signal


class Correction(Struct):
    """The graph of the lab correction, and the state that it starts from.

    Its inputs are (lab, gap, seen, the state's parts), and its outputs (outcome, the new parts).
    """

    graph: Graph
    state: list[float]
    learned_until: int  # the sampling time of the newest result in `state`


class Target(Struct, omit_defaults=True):
    """Models work in standard units: `(value - level) / size`, after the logarithm if `log`."""

    name: str
    unit: str = ""
    classes: tuple[str, ...] = ()
    level: float = 0.0
    size: float = 1.0
    log: bool = False
    limits: tuple[float, float] = (-NEVER, NEVER)
    usual: tuple[float, float] = (-NEVER, NEVER)  # outside it, an estimate is uncertain
    correction: Correction | None = None

    def standard(self, values: Array) -> Array:
        return ((np.log(values) if self.log else values) - self.level) / self.size

    def standard_signal(self, value: Signal) -> tuple[Signal, Signal]:
        """In standard units, and whether the value is possible at all."""
        low, high = self.limits
        possible = (value.map("abs") < NEVER) > (value < max(low, 1 / NEVER if self.log else low)) + (
            value > high
        )
        value = possible.map("where", value, 1.0)
        return ((value.map("log") if self.log else value) - self.level) * (1 / self.size), possible

    def own_units(self, standard: Signal) -> Signal:
        value = standard * self.size + self.level
        value = value.at_most(60).map("exp") if self.log else value
        return value if self.limits == (-NEVER, NEVER) else value.clipped(*self.limits)
