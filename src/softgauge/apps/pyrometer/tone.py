"""A camera's tone curve: from the counts that it stores, back to the light that it saw."""

from collections.abc import Callable
from dataclasses import dataclass

from softgauge.arrays import Array
from softgauge.graph import Builder, Signal
from softgauge.graph.machine import Machine

LEAST = 0.3 / 255  # of full scale: stands in for no light, which has no logarithm


@dataclass(frozen=True)
class Tone:
    """`light = ((v + offset) / (1 + offset))^power * exp(bend v^2)`, with a straight toe below.

    `v` is the count above the `black` level, as a share of full scale. `bend` makes an S-curve.
    """

    name: str
    power: float = 1.0
    offset: float = 0.0
    rarity: float = 0.0  # the log of the odds against it, before any point is seen
    black: float = 0.0
    bend: float = 0.0

    def decode(self, shares: Signal) -> tuple[Signal, Signal, Signal]:
        """The logarithm of the light, its slope, and whether there is any light."""
        above = shares - self.black
        v = above.at_least(LEAST)
        light, slope = v.map("log"), 1 / v
        if self.power > 1:
            knee = self.offset / (self.power - 1)  # where the toe is tangent
            curve = ((v.at_least(knee) + self.offset) * (1 / (1 + self.offset))).map("log") * self.power
            light = curve + (v.at_most(knee) * (1 / knee)).map("log")
            slope = slope.at_least(self.power / (v + self.offset))
        if self.bend:
            light, slope = light + v * v * self.bend, slope + v * (2 * self.bend)
        return light.named("log of light"), slope, above > LEAST

    def __str__(self) -> str:
        black = f", black level {self.black:.1%}" if self.black else ""
        return self.name + black + (f", S-curve {self.bend:.2f}" if self.bend else "")


STANDARD = (
    Tone("linear"),
    Tone("sRGB", 2.4, 0.055),
    Tone("Rec. 709", 1 / 0.45, 0.099, 3),
    Tone("gamma 2.2", 2.2, 1e-4, 8),
)


def computed(formula: Callable[[Signal], Signal], rows: Array) -> Array:
    """Run a formula on each row, so that what is fitted is the very graph that is stored."""
    builder = Builder()
    return Machine(builder.graph({"y": formula(builder.input("x", rows.shape[1]))})).table(rows, ["y"])[0]
