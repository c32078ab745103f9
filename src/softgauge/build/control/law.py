"""The control law as a graph. Training, the live loop and exported code all run this one.

An Elman network, the identifier, runs beside the plant without its dead time, and so shows the move that is
still on its way. A second, the tuner, sets the gains of an incremental PID on that prediction.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control import safeguards
from softgauge.build.control.assembly import within
from softgauge.build.control.design import Design, interpolated
from softgauge.build.control.rehearsal import Scan
from softgauge.control.controller import INPUTS, OUTPUTS
from softgauge.graph import NEVER, Builder, Graph, Signal, join, short, where
from softgauge.models.plant import PlantNetwork
from softgauge.sensor.checks import BAD, OUTSIDE_SPANS

UNITS, SENSES = 3, 4
WIDTH = UNITS + SENSES + 1
# The weights. The blend is: trust in the prediction, in the measurement, and the setpoint's part in P and D.
CENTRE, BLEND = slice(0, 3), slice(3, 7)
HIDDEN, READOUT = slice(7, 7 + UNITS * WIDTH), slice(7 + UNITS * WIDTH, 7 + (UNITS + 3) * WIDTH)
TEXTBOOK = np.array([0.0, 1.0, 1.0, 1.0])
MOST_FACTOR = 12.0  # by which the tuner can raise or lower a gain
LARGE_ERROR = 0.08


@dataclass(frozen=True)
class Identifier:
    """From the output to the measurement, both as `2 * share - 1`, and its context in each steady state."""

    network: PlantNetwork
    contexts: Array


def fixed_weights(gains: Array) -> Array:
    """Those that make the law a textbook PID."""
    return np.concatenate([np.log(gains), TEXTBOOK, np.zeros((UNITS + 3) * WIDTH)])


class Memory:
    """Values of the scan before. After a start or a bad scan they are this scan's, so nothing kicks."""

    def __init__(self, fresh: Signal) -> None:
        self.fresh = fresh

    def before(self, now: Signal, name: str) -> Signal:
        kept = now.builder.previous(np.zeros(len(now))).named(name)
        kept.becomes(now)
        return where(self.fresh, now, kept)

    def change(self, now: Signal, name: str) -> Signal:
        return now - self.before(now, name)


def controller_graph(design: Design, identifier: Identifier | None, weights: Array, adapts: bool) -> Graph:
    builder = Builder()
    given = {name: builder.input(name, 1) for name in INPUTS}
    outputs = guarded(design, identifier, builder.constant(short(weights, 7)).named("weights"), given, adapts)
    return builder.graph({name: outputs[name].named(name) for name in OUTPUTS})


def guarded(
    design: Design, identifier: Identifier | None, weights: Signal, given: Mapping[str, Signal], adapts: bool
) -> dict[str, Signal]:
    """The law within its safeguards, in the plant's units."""
    builder, (low, high), target = weights.builder, design.limits, design.target
    both = join([given["setpoint"], given["measured"]])
    good = builder.previous([design.origin] * 2).named("last good values")
    sound = safeguards.believed(both, good, design)
    valid = (sound[0] * sound[1]).named("valid")
    shares = design.share(good.becomes(where(sound, both, good)))
    setpoint, measured = shares[0], shares[1]
    was_valid, begun = builder.previous(0.0).named("was valid"), builder.previous(0.0).named("begun")
    was_valid.becomes(valid)
    tracks = (given["track"] > 0.5) * ((given["applied"] - (low + high) / 2).map("abs") < design.reach)
    begun.becomes(begun.at_least(valid).at_least(tracks))
    last = builder.previous(low).named("last output")
    guess = interpolated(measured, design.steady[1], design.steady[0]) * design.reach + low
    before = where(tracks, given["applied"], where(valid > begun, guess, last)).clipped(low, high)
    output, memory = (before - low) * (1 / design.reach), Memory(1 - was_valid)

    resumes, obeyed = given["resume"] > 0.5, (before - last).map("abs") < 0.02 * design.reach
    moves = safeguards.setpoint_moves(memory.change(setpoint, "last setpoint"), design)
    detuning = safeguards.detuning(setpoint - measured, moves, valid * obeyed, resumes, design)
    fallen = (detuning < 1).named("fallen back")
    late, ahead = foreseen(design, identifier, output, 1 - begun)
    strength = builder.constant(1.0)
    if adapts and identifier:
        changes = memory.change(join([late, measured]), "last estimate and measurement")
        strength = safeguards.plant_strength(changes, moves, valid > fallen, resumes, design)
    blend = where(fallen, TEXTBOOK, weights[BLEND])
    terms = pid_terms(
        blend,
        setpoint,
        measured,
        late,
        ahead,
        strength,
        Memory(memory.fresh + (memory.change(fallen, "had fallen back").map("abs"))),
    )
    tuned = gains(weights, output, memory.before(measured, "last measurement"), terms[1])
    cautious = weights[CENTRE].map("exp") * join([detuning, detuning * detuning.map("sqrt"), detuning])
    used = where(fallen, cautious, tuned / strength.at_least(0.5))
    move = (used.dot(terms) * design.reach).clipped(-design.rate, design.rate)
    result = last.becomes((before + where(valid * begun, move, 0.0)).clipped(low, high))

    outside = (1 - within(both, [target] * 2, OUTSIDE_SPANS)).reduce("max")
    reason = (join([outside, fallen, 1 - sound]) * [1, 2, 3, 4]).reduce("max")
    shown = used * (design.reach / design.span)
    status = where(valid, reason > 0, BAD)
    return dict(zip(OUTPUTS, [result, status, reason, shown[0], shown[1], shown[2]], strict=True))


def bare(design: Design, identifier: Identifier | None, weights: Signal, scan: Scan) -> Signal:
    """The same law in shares, without what only faults call for: the part that training runs.

    To a law whose moves count `gain` times, and whose identifier is that much too weak, the plant
    seems that much stronger, yet every setpoint stays within reach.
    """
    setpoint, measured, gain, first = scan
    last, memory = weights.builder.previous(0.0), Memory(first)
    output = where(first, interpolated(measured, design.steady[1], design.steady[0]), last)
    late, ahead = foreseen(design, identifier, output, first)
    terms = pid_terms(weights[BLEND], setpoint, measured, late, ahead, 1 / gain, memory)
    move = gains(weights, output, memory.before(measured, "last measurement"), terms[1]).dot(terms)
    most = design.rate / design.reach
    return last.becomes((output + (move * gain).clipped(-most, most)).clipped(0, 1))


def foreseen(
    design: Design, identifier: Identifier | None, output: Signal, first: Signal
) -> tuple[Signal, Signal]:
    """The identifier's estimate of the measurement now, and its further change within the dead time."""
    if identifier is None:
        return output * 0, output * 0
    known = output.clipped(design.steady[0][0], design.steady[0][-1])
    context = output.builder.previous(identifier.contexts[:, 0]).named("identifier's context")
    settled = interpolated(known, design.steady[0], identifier.contexts)
    estimate, after = identifier.network.step(where(first, settled, context), known * 2 - 1)
    context.becomes(after)
    early = (estimate * 0.5).named("estimate without dead time")
    late = (
        early.delayed(design.dead_time - 1, 1.0, where(first, NEVER, 1.0)) if design.dead_time > 1 else early
    )
    return late, early - late


def pid_terms(
    blend: Signal,
    setpoint: Signal,
    measured: Signal,
    late: Signal,
    ahead: Signal,
    strength: Signal,
    memory: Memory,
) -> Signal:
    """What Kp, Ki and Kd multiply. The filter follows the identifier, so smoothing adds no lag to a move."""
    blend = blend.clipped([0, 0.03, 0, 0], [1.5, 1, 1.5, 1.5])
    trust, smooth = blend[0] * strength, blend.builder.previous(0.0).named("filtered measurement")
    expected = where(memory.fresh, measured, smooth + trust * memory.change(late, "last estimate"))
    predicted = smooth.becomes(expected + blend[1] * (measured - expected)) + trust * ahead
    changes = memory.change(setpoint * blend[2:] - predicted, "last weighted errors")
    return join([changes[0], setpoint - predicted, memory.change(changes[1], "last change of error")])


def gains(weights: Signal, output: Signal, measured: Signal, error: Signal) -> Signal:
    """The tuner: an Elman network on u(k-1), y(k-1), and the error's sign and size."""
    builder, pressed = weights.builder, (error * (1 / LARGE_ERROR)).map("tanh")
    place = join([output, measured]).clipped(-0.1, 1.1) * 2 - 1
    senses = join([place, pressed, pressed * pressed, builder.constant(1.0)])
    context = builder.previous(np.zeros(UNITS)).named("tuner's context")
    hidden = context.becomes(weights[HIDDEN].dot(join([context, senses])).map("tanh"))
    most = np.log(MOST_FACTOR)
    factors = (weights[READOUT].dot(join([hidden, senses])) * (1 / most)).map("tanh") * most
    return (weights[CENTRE] + factors).map("exp").named("gains")
