"""Putting a sensor together: checks in front of the models, status and interval behind them.

The graph's inputs are `elapsed` (seconds since the last scan), `tags`, `ages` (for each target, the
seconds since its newest lab sample), and then the state of each correction. Its outputs are
`estimate`, `low`, `high` and `confidence` for each target, and `status`, `reason` and `culprit`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from softgauge.arrays import Array
from softgauge.graph import NEVER, Builder, Signal, join, where
from softgauge.sensor import checks
from softgauge.sensor.checks import Tag
from softgauge.sensor.head import Opinion
from softgauge.sensor.sensor import Sensor
from softgauge.sensor.target import Correction, Target

NINETY_PERCENT = 1.645  # standard deviations
MOST_LOST = 0.1  # of the estimate's movement, before it is bad
UNKNOWN_NOVELTY = 2.0


@dataclass(frozen=True)
class Answer:
    target: Target
    opinions: Sequence[Opinion] = ()
    chances: Signal | None = None
    reach: float = NINETY_PERCENT
    learned_until: int = 0


class Draft:
    """Compute from `values` and `elapsed`, hand in each target's answer, and `finish`.

    A `period` of 0 means that rows are unrelated, and that the sensor has no state.
    """

    def __init__(
        self,
        tags: Sequence[Tag],
        period: float = 0.0,
        peers: Array | None = None,
        most_lost: float = MOST_LOST,
    ) -> None:
        self.builder, self.period = Builder(), period
        self.tags = (
            list(tags) if any(t.share for t in tags) else [replace(t, share=1 / len(tags)) for t in tags]
        )
        elapsed, raw = self.builder.input("elapsed", 1), self.builder.input("tags", len(tags))
        if period:
            self._checked = checks.checked_in_time(raw, self.tags, elapsed, period, peers)
        else:
            self._checked = checks.checked_once(raw, self.tags)
        self._bad = (self._checked.lost > most_lost).named("bad")
        if period:  # an outage reaches the filters as one long step, as a gap in the record does
            away = self.builder.previous(0.0).named("seconds of outage")
            elapsed = (away + elapsed).at_most(NEVER)
            elapsed = elapsed - away.becomes(self._bad * elapsed)
        self.raw, self.values, self.elapsed = raw, self._checked.values, elapsed
        self.novelty = self.builder.constant(0.0)  # set it so that 1 is the edge of what was learned
        self._least_reason = self.builder.constant(0.0)
        self._answers: list[Answer] = []

    def value(self, name: str) -> Signal:
        return self.values[[tag.name for tag in self.tags].index(name)]

    def refuse(self, condition: Signal, reason: int = checks.UNUSUAL) -> None:
        """Where the condition holds, the status is bad."""
        self._bad, self._least_reason = (
            self._bad.at_least(condition),
            self._least_reason.at_least(condition * reason),
        )

    def add_number(
        self,
        target: Target,
        opinions: Sequence[Opinion],
        reach: float = NINETY_PERCENT,
        learned_until: int = 0,
    ) -> None:
        """The interval is `reach` standard deviations wide on each side."""
        self._answers.append(Answer(target, opinions, None, reach, learned_until))

    def add_class(self, target: Target, chances: Signal) -> None:
        self._answers.append(Answer(target, chances=chances))

    def finish(
        self, extras: dict[str, Signal] | None = None, kind: type[Sensor] = Sensor, **fields: Any
    ) -> Any:
        """`extras` are further outputs of the graph, and `fields` go to `kind`, a class of sensor."""
        outputs = dict(extras or {})
        ages = self.builder.input("ages", len(self._answers)).map("abs")  # nothing after this has state
        targets, answers = [], []
        for number, answer in enumerate(self._answers):
            if answer.chances is None:
                answers.append(self._number(number, answer, ages[number], outputs))
            else:
                outputs[f"chances {number}"] = answer.chances
                answers.append([*[answer.chances.reduce("argmax")] * 3, answer.chances.reduce("max")])
            corrected = any(opinion.head for opinion in answer.opinions)
            targets.append(
                replace(answer.target, correction=_correction(number, answer) if corrected else None)
            )
        for name, parts in zip(
            ("estimate", "low", "high", "confidence"), zip(*answers, strict=True), strict=True
        ):
            outputs[name] = join(parts).named(name)
        outputs = self._status(outputs["estimate"]) | outputs
        return kind(
            tags=self.tags, targets=targets, period=self.period, graph=self.builder.graph(outputs), **fields
        )

    def _status(self, estimates: Signal) -> dict[str, Signal]:
        faults = self._checked.faults
        reason = (
            faults.reduce("max").at_least((self.novelty > 1) * checks.UNUSUAL).at_least(self._least_reason)
        )
        low, high = np.transpose([answer.target.usual for answer in self._answers])
        if (high < NEVER).any():
            reason = reason.at_least(((estimates < low) + (estimates > high)).reduce("max") * checks.BEYOND)
        status = reason > 0
        if any(answer.chances for answer in self._answers):
            strange = (self.novelty > UNKNOWN_NOVELTY).at_least(faults.map("equal", checks.FAR).reduce("max"))
            missing = reason.map("equal", checks.MISSING).at_least(self._least_reason > 0)
            status = where(
                strange > self._bad * missing, checks.UNKNOWN, where(self._bad, checks.BAD, status)
            )
        else:
            status = where(self._bad, checks.BAD, status)
        culprit = (faults + [tag.share / 2 for tag in self.tags]).reduce("argmax")
        return {
            name: signal.named(name)
            for name, signal in (("status", status), ("reason", reason), ("culprit", culprit))
        }

    def _number(self, number: int, answer: Answer, age: Signal, outputs: dict[str, Signal]) -> list[Signal]:
        """Models with a head have a say by how sure they are now, and how right they have lately been."""
        views, seen = [], [1 - self._bad]
        for place, opinion in enumerate(answer.opinions):
            if opinion.head and opinion.features:
                state = opinion.head.state_inputs(self.builder, f"{number} {place}")
                views.append(opinion.head.estimate(opinion, age, list(state.values())))
                seen += [opinion.mean, opinion.variance, opinion.features]
            else:
                views.append((opinion.mean, opinion.variance))
        mean, variance = means, variances = [join(parts) for parts in zip(*views, strict=True)]
        if len(views) > 1:
            says = self.builder.constant([opinion.weight for opinion in answer.opinions])
            says = says / (variances * variances) if len(seen) > 1 else says
            says = (says / says.reduce("sum")).named("say of each model")
            mean = says.dot(means)
            variance = says.dot(variances + (means - mean) * (means - mean))
        if len(seen) > 1:
            outputs[f"seen {number}"] = join(seen).named("seen")
        outputs[f"means {number}"] = means
        half = (variance * self.novelty.clipped(1, 4)).map("sqrt") * answer.reach
        values = answer.target.own_units(mean + half * [0, -1, 1])
        return [values[0], values[1], values[2], self.builder.constant(0.9)]


def _correction(number: int, answer: Answer) -> Correction:
    builder = Builder()
    heads = [opinion.head for opinion in answer.opinions if opinion.head]
    value, gap = builder.input("lab", 1), builder.input("gap", 1)
    seen = builder.input("seen", 1 + sum(2 + len(head.weights) for head in heads))
    lab, possible = answer.target.standard_signal(value)
    usable, start, outputs = (possible * seen[0]).named("usable"), 1, dict[str, Signal]()
    for place, head in enumerate(heads):
        opinion = Opinion(seen[start], seen[start + 1], seen[start + 2 : start + 2 + len(head.weights)])
        state = head.state_inputs(builder, f"{number} {place}")
        after, outcome = head.corrected(opinion, lab, usable, gap, list(state.values()))
        outputs.setdefault("outcome", outcome.named("outcome"))
        outputs |= {f"new {name}": part.named(f"new {name}") for name, part in zip(state, after, strict=True)}
        start += 2 + len(head.weights)
    initial = np.concatenate([part for head in heads for part in head.initial_state()])
    return Correction(builder.graph(outputs), initial.tolist(), answer.learned_until)
