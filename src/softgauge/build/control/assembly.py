"""The graph of an identified plant: checks, the networks, on-line correction, interval and status."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control.committee import middle_signal
from softgauge.build.control.record import GRACE
from softgauge.control.identified import PLAIN, REASONS, TYPICAL
from softgauge.graph import NEVER, Builder, Graph, Signal, join, short, where
from softgauge.models.plant import PlantNetwork
from softgauge.sensor import Head, Opinion, Tag
from softgauge.sensor.checks import BAD, FAR_SPANS, OUTSIDE_SPANS
from softgauge.sensor.draft import NINETY_PERCENT

ECHOES = 3  # past errors that the next is predicted from
DRIFT, DRIFT_SCANS = 100.0, 1e6  # of the correction's weights: in one-step variances, over so many scans


@dataclass(frozen=True)
class Errors:
    """How the networks err, in standard units."""

    echoes: Array  # weights of the last errors
    one_step: float
    free_run: float  # the standard deviation that gives a 90% interval
    growth: float  # scans in which the one becomes the other
    warm_up: int
    memory: int


def plant_graph(tags: Sequence[Tag], networks: Sequence[PlantNetwork], errors: Errors) -> Graph:
    *inputs, target = tags
    builder = Builder()
    raw, reading = builder.input("inputs", len(inputs)), builder.input("measured", 1)
    restarts = (first_scan(builder) + builder.input("restart", 1) > 0.5).named("restarts")
    u, outside, gone = _checked(raw, inputs, restarts)
    listens = within(reading, [target], FAR_SPANS).named("listens")
    measured = (where(listens, reading, target.usual) - target.usual) * (1 / target.spread)
    drives = tapped(u, [tap for network in networks for tap in network.taps], restarts)
    each = [
        net.observed(join([drives[tap] for tap in net.taps]), measured, listens, restarts) for net in networks
    ]
    members = join(each).named("members")
    plain = middle_signal(members).named("plain")
    bad = gone.reduce("max")
    mean, variance, free = _corrected(plain, u, measured, listens > bad, restarts, errors)
    values = (
        mean + variance.map("sqrt") * (NINETY_PERCENT * np.array([0, -1, 1]))
    ) * target.spread + target.usual
    apart = ((members - plain).map("abs") > 3 * errors.free_run + 0.05).reduce("sum") > len(each) / 2
    upset = restarts.at_least(bad)
    doubts = [
        builder.constant(0.5),
        _unsettled(upset, listens, errors),
        1 - within(values[0], [target], OUTSIDE_SPANS),
        apart * free,
    ]
    flags = join([*doubts, outside, gone])
    reason = (flags * np.arange(len(REASONS) + 2 * len(inputs))).reduce("max")
    outputs = {"estimate": values[0], "low": values[1], "high": values[2]}
    outputs |= {"status": where(bad, BAD, reason > 0), "reason": reason}
    outputs |= {PLAIN: plain * target.spread + target.usual}
    return builder.graph({name: signal.named(name) for name, signal in outputs.items()})


def simulator_graph(tags: Sequence[Tag], networks: Sequence[PlantNetwork]) -> Graph:
    """From this scan's inputs to the next scan's output, so that a loop can be closed around it."""
    *inputs, target = tags
    builder = Builder()
    raw, first = builder.input("inputs", len(inputs)), first_scan(builder)
    u = (raw - [tag.usual for tag in inputs]) * [1 / tag.spread for tag in inputs]
    taps = [tap for network in networks for tap in network.taps]
    drives, each = tapped(u, [*taps, *((k, max(lag - 1, 0)) for k, lag in taps)], first), []
    for network in networks:
        kept = builder.previous(network.observer[:, 2]).named("state")
        coming = join([drives[k, max(lag - 1, 0)] for k, lag in network.taps])
        if all(lag for _, lag in network.taps):
            estimate, state = network.step(kept, coming)
        else:  # the next scan's input is not known yet, so this one's stands in for the estimate
            state = network.step(kept, join([drives[tap] for tap in network.taps]))[1]
            estimate = network.step(state, coming)[0]
        kept.becomes(state.clipped(*network.bounds[1]))
        each.append(estimate * target.spread + target.usual)
    return builder.graph({PLAIN: middle_signal(join(each)), TYPICAL: each[0]})


def first_scan(builder: Builder) -> Signal:
    first = builder.previous(1.0).named("first scan")
    first.becomes(builder.constant(0.0))
    return first


def within(values: Signal, tags: Sequence[Tag], spans: float) -> Signal:
    """False for NaN too."""
    low, high = np.transpose([tag.widened(spans) for tag in tags])
    return (values > low) * (values < high)


def tapped(u: Signal, taps: Sequence[tuple[int, int]], restarts: Signal) -> dict[tuple[int, int], Signal]:
    """One delay line for each input's first tap, and a scan's memory for each tap that follows another."""
    found: dict[tuple[int, int], Signal] = {}
    elapsed = where(restarts, NEVER, 1.0)
    for number in sorted({number for number, _ in taps}):
        lags = [lag for each, lag in taps if each == number]
        newest = u[number].delayed(min(lags), 1.0, elapsed) if min(lags) else u[number]
        line = newest
        if count := max(lags) - min(lags):
            before = u.builder.previous(np.zeros(count)).named("past inputs")
            line = join([newest, where(restarts, newest, before)])
            before.becomes(line[:count])
        found |= {(number, lag): line[lag - min(lags)] for lag in set(lags)}
    return found


def _checked(raw: Signal, tags: Sequence[Tag], restarts: Signal) -> tuple[Signal, Signal, Signal]:
    """The inputs in standard units, and which are outside what was learned, or gone."""
    usual, usable = np.array([tag.usual for tag in tags]), within(raw, tags, FAR_SPANS)
    last = raw.builder.previous(usual).named("last good value")
    values = last.becomes(where(usable, raw, last))
    silent = raw.builder.previous(np.zeros(len(tags))).named("scans without a value")
    silence = silent.becomes(where(usable, 0.0, (silent + 1 + restarts * GRACE).at_most(1e6)))
    standard = (values - usual) * [1 / tag.spread for tag in tags]
    return standard, 1 - within(values, tags, OUTSIDE_SPANS), silence > GRACE


def _unsettled(upset: Signal, listens: Signal, errors: Errors) -> Signal:
    """After a start or an outage, until measurements have shown the state, or it is forgotten."""
    left = upset.builder.previous(1.0).named("share of the warm-up left")
    pace = where(listens, 1 / errors.warm_up, 1 / errors.memory)
    return left.becomes(where(upset, 1.0, (left - pace).at_least(0))) > 1e-3


def _corrected(
    plain: Signal, u: Signal, measured: Signal, listens: Signal, restarts: Signal, errors: Errors
) -> tuple[Signal, Signal, Signal]:
    """The mean, its variance, and whether it runs free. One step ahead, a linear head follows the plant."""
    builder = plain.builder
    silent = builder.previous(1e6).named("scans without a measurement")
    age = where(restarts, 1e6, silent)
    silent.becomes(where(listens, 0.0, (age + 1).at_most(1e6)))
    kept, before = builder.previous(np.zeros(ECHOES)).named("past errors"), builder.previous(0.0)
    free = age > 0.5
    past = where(free, 0.0, kept)
    size = 3 + ECHOES + len(u)
    one, noise = builder.constant(1.0), errors.one_step**2
    change = where(free, 0.0, plain - before)
    before.becomes(plain)
    features = join([one, plain, change, (past * (0.1 / errors.one_step)).clipped(-1, 1), u])
    head = Head(
        np.zeros(size), 0.001 * noise * np.eye(size), np.full(size, DRIFT * noise), np.full(size, DRIFT_SCANS)
    )
    state = [builder.previous(part).named("correction") for part in head.initial_state()]
    opinion = Opinion(plain + past.affine(short(errors.echoes)), builder.constant(noise), features)
    mean, variance = head.estimate(opinion, one, state)
    after, _ = head.corrected(opinion, measured, listens > free, one, state)
    for part, later in zip(state, after, strict=True):
        part.becomes(where(listens > free, later, part))
    kept.becomes(join([measured - plain, past])[:ECHOES])
    grown = errors.free_run**2 - (errors.free_run**2 - noise) * ((age + 1) * (-1 / errors.growth)).map("exp")
    return where(free, plain, mean), where(free, grown, variance), free
