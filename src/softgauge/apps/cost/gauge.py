"""The estimator as a sensor, which also names the similar projects and the drivers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from softgauge.apps.cost.features import Feature, date_signal, feature_signal, price_signal
from softgauge.apps.cost.prices import with_year
from softgauge.apps.cost.projects import Projects
from softgauge.apps.cost.study import Study
from softgauge.arrays import Array
from softgauge.data.reading import read_like
from softgauge.data.writing import Results
from softgauge.graph import Signal, join, where
from softgauge.sensor import Draft, Opinion, Sensor, Target
from softgauge.sensor.checks import BAD, OUTSIDE_SPANS, UNUSUAL
from softgauge.sensor.given import as_given, as_wide, is_given, with_every_tag
from softgauge.sensor.ranking import listed, ranked, rankings
from softgauge.sensor.replay import replay
from softgauge.sensor.scores import Comparison

SHOWN = 3
WIDER = 1.3  # the interval of an unusual or later project, at least
YEARLY_DOUBT = 0.05  # of prices, where the record is too short to show it
MOST_LOST = 0.5


class Cost(Sensor, kw_only=True):
    """The similar projects and the drivers are those of the first target."""

    projects: list[str]  # each with its result
    drivers: list[str]

    def results(self, data: Any, *labs: Any, **options: Any) -> Results:
        table, notes = with_every_tag(with_year(read_like(data, self.reading, as_wide(options))), self.tags)
        run = replay(self, table, {}, ["similar", "drivers"])
        similar, drivers = rankings(run.also, [self.graph.width(name) for name in ("similar", "drivers")])
        good = (run.status != BAD)[:, None]
        told = {
            "similar": listed(self.projects, similar, "{}, closeness {:.2f}", good),
            "drivers": listed(self.drivers, drivers, "{} {:+.0%}", good),
        }
        return Results.of(run.columns() | told, table.clock, notes)

    def evaluate(self, data: Any, *given: Any, **options: Any) -> Any:
        return Sensor.evaluate(self, with_year(read_like(data, self.reading, as_wide(options))), *given)

    def reason(self, code: int, culprit: int) -> str:
        own = "the project is unlike the known ones, later than all of them, or lacks a main size"
        return own if code == UNUSUAL else super().reason(code, culprit)


def gauge_of(projects: Projects, features: list[Feature], studies: Sequence[Study], **fields: Any) -> Cost:
    shares = np.mean(
        [driver_shares(features, study, [tag.name for tag in projects.tags]) for study in studies], 0
    )
    tags = [replace(tag, share=float(share)) for tag, share in zip(projects.tags, shares, strict=True)]
    draft = Draft(tags, most_lost=2.0)  # a size far beyond the known ones is unusual, but not bad
    given = as_given(draft)
    x, present = feature_signal(projects, features, given), is_given(given)
    sizes = np.isin(range(len(tags)), [feature.place for feature in features if feature.kind == "log"])
    lacking = (1 - present) * [not tag.optional for tag in tags]
    impossible = present * (1 - (given > 0)) * sizes
    draft.refuse((lacking + impossible).affine(shares) > MOST_LOST)
    low, high = np.transpose([tag.widened(OUTSIDE_SPANS) for tag in tags])
    for place in np.flatnonzero(sizes):  # a tenth of a wide range of sizes would reach below zero
        low[place] = max(low[place], tags[place].low * (tags[place].low / tags[place].high) ** OUTSIDE_SPANS)
    odd = ((present * ((given < low) + (given > high)) + impossible).reduce("max")).named("outside")
    last = 0.0 if projects.dates is None else float(np.nanmax(projects.dates))
    years = (date_signal(projects, given) - (last + 1e-3)).at_least(0).named("years after the last project")
    extras, unusual = dict[str, Signal](), [odd, years > 0]
    for study in studies:
        parts = study.estimator.parts(x)
        mean = parts.base + parts.similar * (1 - study.network_share) + parts.network * study.network_share
        unusual.append(strange := parts.closeness.reduce("max") < study.least_closeness)
        guessed = lacking.affine(_spreads(features, study, [tag.name for tag in tags]) * 1.645**2)
        variance = parts.variance * study.reach**2
        variance = variance * where(strange.at_least(odd).at_least(years > 0), WIDER**2, 1.0) + guessed
        mean, variance = _carried_forward(study, x, years, mean, variance)
        if study.target in projects.money:
            mean = mean + price_signal(projects, given)
        target = Target(study.target, projects.units.get(study.target, ""), log=True)
        draft.add_number(target, [Opinion(mean, variance)], reach=1.0)
        if not extras:
            drivers = list(dict.fromkeys(feature.name for feature in features))
            factors = parts.terms.affine([[feature.name == name for feature in features] for name in drivers])
            extras["similar"] = ranked(parts.closeness, parts.closeness, SHOWN)
            extras["drivers"] = ranked(factors.map("abs"), factors.at_most(50).map("exp") - 1, SHOWN)
    draft.novelty = join(unusual).reduce("max") * 1.001  # the widening is done above
    first = studies[0]
    known = [f"{projects.names[row]} ({projects.results[first.target][row]:,.10g})" for row in first.rows]
    validation = {study.target: _score(study) for study in studies}
    return draft.finish(extras, kind=Cost, projects=known, drivers=drivers, validation=validation, **fields)


def _carried_forward(
    study: Study, x: Signal, years: Signal, mean: Signal, variance: Signal
) -> tuple[Signal, Signal]:
    if not (later := study.later):
        return mean, variance + years * years * YEARLY_DOUBT**2
    ahead = years.at_most(1)
    mean = mean + (x.affine(later.gains, later.level) - mean) * ahead * later.share
    variance = variance * (1 - ahead * (later.share / 3))  # the close fit's doubts now count for less
    return mean, variance.at_least((years / later.horizon + 1) * ahead * (later.half**2 / 2))


def _spreads(features: list[Feature], study: Study, names: Sequence[str]) -> Array:
    """The variance of the log estimate that is due to each name."""
    process = study.estimator.process
    terms = process.cases * process.gains * study.estimator.size
    return np.array([terms[:, [each.name == name for each in features]].sum(axis=1).var() for name in names])


def driver_shares(features: list[Feature], study: Study, names: Sequence[str]) -> Array:
    spreads = _spreads(features, study, names) + 1e-12
    return spreads / spreads.sum()


def _score(study: Study) -> Any:
    logs = (study.logs, study.estimates, study.estimates - study.halves, study.estimates + study.halves)
    truth, estimate, low, high = (np.exp(each + study.prices) for each in logs)
    rival, guesses = list(study.tried.items())[-1]
    return Comparison(study.rows, truth, estimate, low, high, {rival: np.exp(guesses + study.prices)}).score()
