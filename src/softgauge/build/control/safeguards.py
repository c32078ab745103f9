"""What watches over the loop: bad values, oscillation, and a plant that has changed."""

import numpy as np

from softgauge.build.control.design import Design
from softgauge.graph import Signal, where

SWINGS = 7.0  # half cycles in a short time, which make an oscillation
LEAST_DETUNING = 1 / 16
STRENGTHS = (0.33, 3.0)
STEPS_TO_LEARN = 3.0  # setpoint steps of a tenth of the range, over which most of a change is learned


def believed(values: Signal, last: Signal, design: Design) -> Signal:
    """False for NaN, and for a jump to far beyond both the record and all that the limits could bring.

    A value that got there step by step is real, and holding the output would let it run away.
    """
    spans = design.reach / (design.known[1] - design.known[0]) + 1
    low, high = design.target.widened(spans)
    near = (values - last).map("abs") < high - design.target.high
    return ((values > low) * (values < high)).at_least(near)


def _band(design: Design) -> float:
    return max(4 * design.noise, 0.015)


def setpoint_moves(change: Signal, design: Design) -> Signal:
    """True each time that the setpoint has gone clearly further, by a step or by a ramp."""
    gone = change.builder.previous(0.0).named("setpoint's way")
    way = gone * np.exp(-1 / design.hold) + change
    moves = way.map("abs") > _band(design)
    gone.becomes(where(moves, 0.0, way))
    return moves.named("setpoint moves")


def detuning(error: Signal, moves: Signal, watches: Signal, resumes: Signal, design: Design) -> Signal:
    """1 while all is well. Each time that the error is seen to swing to and fro, it halves."""
    builder = error.builder
    side, count = builder.previous(0.0).named("error's side"), builder.previous(0.0).named("swings")
    fading, middle = np.exp(-1 / (3 * design.hold)), builder.previous(0.0).named("error's middle")
    # Against a limit of the output, a cycle can lie wholly on one side of the setpoint.
    swing = error - middle.becomes(middle * fading + error * (1 - fading))
    now = side.becomes(where(swing > _band(design), 1.0, where(swing < -_band(design), -1.0, side)))
    swings = count * where(moves, 0.5, fading) + (now * side < 0) * watches
    oscillates = (swings > SWINGS).named("oscillates")
    count.becomes(where(oscillates + resumes, 0.0, swings))
    level = builder.previous(1.0).named("detuning")
    return level.becomes(
        where(resumes, 1.0, where(oscillates, (level * 0.5).at_least(LEAST_DETUNING), level))
    )


def plant_strength(changes: Signal, moves: Signal, learns: Signal, resumes: Signal, design: Design) -> Signal:
    """The factor on the identifier's output layer, by normalised gradient descent on its error.

    `changes` are those of its estimate and of the measurement. It learns only just after the setpoint
    has moved: at other times a closed loop shows its disturbances and its controller, not its plant.
    """
    builder, memory = changes.builder, design.hold / 8
    waited = builder.previous(float(design.hold)).named("scans since the setpoint moved")
    awake = waited.becomes(where(moves, 0.0, (waited + 1).at_most(design.hold))) < design.hold / 2
    kept = builder.previous([0.0, 0.0]).named("recent changes")
    recent = kept.becomes(kept * np.exp(-1 / memory) + changes)
    expected, seen = recent[0], recent[1]
    spent = builder.previous(0.0).named("recent excitation")
    energy = spent.becomes(spent * np.exp(-1 / design.hold) + expected * expected)
    usual = 0.1**2 * memory / 3 + design.hold * (3 * design.noise) ** 2
    strength = builder.previous(1.0).named("plant's strength")
    step = expected * (seen - strength * expected) / (STEPS_TO_LEARN * usual + energy)
    return strength.becomes(where(resumes, 1.0, (strength + awake * learns * step).clipped(*STRENGTHS)))
