"""A Kalman filter behind the single fixes, for a thing that wanders at about a given speed."""

from softgauge.graph import NEVER, Builder, Graph, Signal, where
from softgauge.sensor.checks import BAD

RADIUS_SQUARED = 4.6  # variances along one axis, in a 90% circle
LASTING = 0.6  # the share of a fix's variance that belongs to the place, and does not average out
STRAIGHT_FOR = 2.0  # seconds for which a walker keeps a direction
HEED = 0.3  # the newest step's say in how fast the thing seems to move


def tracking_graph(fixes: Graph, speed: float) -> Graph:
    """The same inputs and outputs. With no time since the last scan, a fix stands alone."""
    builder = Builder()
    outputs = builder.include(fixes)
    elapsed = Signal(builder, fixes.inputs["elapsed"]).at_most(1e6)
    before, doubt = builder.previous([0.0, 0.0]).named("track"), builder.previous(NEVER).named("its variance")
    fix, radius, usable = outputs["estimate"], outputs["radius"], outputs["status"] < BAD
    noise = radius * radius * (1 / RADIUS_SQUARED)
    # Fixes that keep landing far from the track show a faster thing, which the track must not trail.
    gap, lately = fix - before, builder.previous(0.0).named("variance of the recent steps")
    step = where(usable * (doubt < NEVER / 2), gap.dot(gap) * 0.5 - (noise + doubt), 0.0)
    seen = lately.becomes(where(elapsed > 0, lately + (step - lately) * HEED, 0.0).at_least(0))
    assumed = elapsed * elapsed.at_least(STRAIGHT_FOR) * (speed**2 / 2)
    moved = where(elapsed > 0, doubt + assumed.at_least(seen), NEVER)
    gain = usable * moved / (moved + noise)
    at = before.becomes(where(usable, before + gap * gain, before))
    doubt.becomes(where(usable, gain * noise, moved.at_most(NEVER)))
    shrink = (gain * (1 - LASTING) + LASTING).map("sqrt")
    ends = {name: at + (outputs[name] - fix) * shrink for name in ("low", "high")}
    return builder.graph(outputs | ends | {"estimate": at, "radius": radius * shrink})
