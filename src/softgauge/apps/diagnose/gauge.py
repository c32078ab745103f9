"""The diagnosis as a sensor, which also gives its reasons."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from softgauge.apps.diagnose.cases import CaseBase, Cases
from softgauge.apps.diagnose.fields import gas_places, too_little_gas
from softgauge.apps.diagnose.reasoner import FADING, distance_signals
from softgauge.apps.diagnose.study import Study
from softgauge.apps.diagnose.symptoms import understood, unread
from softgauge.data.reading import read_like
from softgauge.data.table import Table
from softgauge.data.writing import Results
from softgauge.graph import Signal, short
from softgauge.graph.evaluating import evaluated
from softgauge.sensor import Draft, Sensor, Target
from softgauge.sensor.checks import BAD, UNUSUAL
from softgauge.sensor.given import MISSING, as_given, as_wide, is_given, with_every_tag
from softgauge.sensor.ranking import listed, ranked, rankings
from softgauge.sensor.replay import replay
from softgauge.sensor.scores import COMMONEST, Comparison

SHOWN = 3
FIRED, LEAST_CONFIDENCE = 0.25, 0.5


class Diagnose(Sensor, kw_only=True):
    cases: Cases
    recalled: list[str]  # the cases in the graph, each with its cause
    rules: list[str]

    def symptoms_in(self, data: Any, **options: Any) -> tuple[Table, list[str]]:
        table, notes = with_every_tag(read_like(data, self.reading, as_wide(options)), self.tags)
        table = understood(table, self.tags)
        return table, notes + unread(table, self.tags)

    def results(self, data: Any, *labs: Any, **options: Any) -> Results:
        """After the usual columns come the ranked causes, the rules that fired and the nearest cases."""
        table, notes = self.symptoms_in(data, **options)
        run = replay(self, table, {}, ["causes", "rules", "cases"])
        causes, rules, cases = rankings(
            run.also, [self.graph.width(name) for name in ("causes", "rules", "cases")]
        )
        good = (run.status != BAD)[:, None]
        told = {
            "ranked": listed(self.targets[0].classes, causes, "{} {:.0%}", good & (causes[1] >= 0.005)),
            "rules": listed(self.rules, rules, "{} [{:.2f}]", good & (rules[1] >= FIRED)),
            "nearest": listed(self.recalled, cases, "{}, closeness {:.2f}", good),
        }
        return Results.of(run.columns() | told, table.clock, notes)

    def evaluate(self, data: Any, *given: Any, **options: Any) -> Any:
        return Sensor.evaluate(self, self.symptoms_in(data, **options)[0], *given)

    def reason(self, code: int, culprit: int) -> str:
        own = "the symptoms are unlike the known cases, or too few to tell one cause from another"
        own += ", or the gases are too low to show a fault" * bool(gas_places(self.tags))
        return own if code == UNUSUAL else super().reason(code, culprit)


def gauge_of(study: Study, **fields: Any) -> Diagnose:
    base = study.base
    gappy = (base.given == MISSING).mean() > 0.05  # then gaps are normal, and the confidence allows for them
    draft = Draft([replace(tag, optional=tag.optional or bool(gappy)) for tag in base.tags], most_lost=2.0)
    x, known = study.symptoms.signals(as_given(draft))
    distances, seen = distance_signals(x, known, study.X[study.recalled])
    votes = (distances * -FADING).map("exp").affine(short(study.votes.T, 5))
    chances = (study.network.scores(x, known) * study.weights[0] + votes * study.weights[1]).softmax()
    slip = 1 / (len(base.codes) + 2)  # so many cases can promise no more
    chances = chances * (1 - slip) + slip / len(base.causes)
    nearest = (seen * -1).reduce("max") * -1
    doubtful = (chances.reduce("max") < LEAST_CONFIDENCE).at_least(nearest > study.unusual)
    doubtful = doubtful.at_least(_unfounded(as_given(draft), chances, study.base))
    draft.novelty = doubtful * 1.5 + (nearest > study.unknown) * 2.5
    draft.refuse(known.reduce("sum") < 0.5)
    draft.add_class(Target(base.cases.target, classes=base.causes), chances)
    strengths, closeness = study.network.rules.strengths(x, known), (seen * -FADING).map("exp")
    rows, estimates = np.arange(len(base.codes)), study.chances.argmax(axis=1) * 1.0
    commonest = {COMMONEST: np.full(len(rows), np.bincount(base.codes).argmax())}
    score = Comparison(rows, base.codes, estimates, estimates, estimates, commonest, classes=True).score()
    return draft.finish(
        {
            name: ranked(each, each, SHOWN)
            for name, each in (("causes", chances), ("rules", strengths), ("cases", closeness))
        },
        kind=Diagnose,
        cases=base.cases,
        recalled=[f"{base.cases.names[row]} ({base.causes[base.codes[row]]})" for row in study.recalled],
        rules=[f"IF {premise} THEN {cause}" for premise, cause, _, _ in rules_of(study)],
        validation={base.cases.target: score},
        **fields,
    )


def _unfounded(given: Signal, chances: Signal, base: CaseBase) -> Signal:
    """An amount below zero, or low gases with a cause whose own cases mostly have more."""
    negative = (is_given(given) * (given < 0) * [tag.low >= 0 for tag in base.tags]).reduce("max")
    low = evaluated(lambda each: too_little_gas(each, base.tags), base.given)[:, 0]
    gassy = np.bincount(base.codes, low) < np.bincount(base.codes) / 2
    return negative.at_least(too_little_gas(given, base.tags) * (chances.affine(gassy * 1.0) > 0.5))


def rules_of(study: Study) -> list[tuple[str, str, int, float]]:
    """Each rule's premise, its cause, the cases in which it fires, and the share of them that is right."""
    rules, width = study.network.rules, study.X.shape[1]
    table = np.hstack([study.X, study.known])
    fired = evaluated(lambda row: rules.strengths(row[:width], row[width:]), table) >= FIRED
    terms = list(map(study.symptoms.condition, rules.inputs, rules.signs > 0, rules.borders, strict=True))
    return [
        (
            " AND ".join(terms[at] for at in np.flatnonzero(members)),
            study.base.causes[code],
            int(cases.sum()),
            float((study.base.codes[cases] == code).sum() / max(cases.sum(), 1)),
        )
        for members, code, cases in zip(rules.members, rules.classes, fired.T, strict=True)
    ]
