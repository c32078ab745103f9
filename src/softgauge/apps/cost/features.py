"""A project as numbers on which the log of a cost depends nearly linearly."""

from dataclasses import dataclass

import numpy as np

from softgauge.apps.cost.projects import Projects
from softgauge.arrays import Array
from softgauge.graph import Signal, join, where
from softgauge.sensor import Tag
from softgauge.sensor.given import MISSING, is_given

DATE, PRICES = "date", "price level"


@dataclass(frozen=True)
class Feature:
    """`kind` is log, log1p, plain, absent, word, date or prices."""

    name: str
    kind: str
    place: int = 0  # of its tag
    word: int = 0


def features_of(projects: Projects) -> list[Feature]:
    features = [Feature(DATE, "date")] * bool(projects.date) + [Feature(PRICES, "prices")] * bool(
        projects.prices
    )
    taken = [*projects.date, *(projects.prices.columns if projects.prices else [])]
    for place, tag in enumerate(projects.tags):
        values = projects.given[:, place]
        if tag.words:  # one more, for a word that is new
            features += [Feature(tag.name, "word", place, word) for word in range(len(tag.words) + 1)]
        elif tag.name not in taken:
            features.append(Feature(tag.name, _kind(values[values > MISSING]), place))
        if tag.name not in taken and (values == MISSING).any():
            features.append(Feature(tag.name, "absent", place))
    return features


def _kind(values: Array) -> str:
    if values.min() > 0:
        return "log"
    return (
        "log1p"
        if values.min() == 0 and np.mean((values - values.mean()) ** 3) > values.std() ** 3
        else "plain"
    )


def feature_signal(projects: Projects, features: list[Feature], given: Signal) -> Signal:
    """Numbers come as they are, with the usual value for a missing one."""
    present, parts = is_given(given), []
    values = where(present, given, [MISSING if tag.words else tag.usual for tag in projects.tags])
    for feature in features:
        tag = projects.tags[feature.place]
        if feature.kind == "word" and not feature.word:
            parts.append(values[feature.place].map("equal", np.arange(len(tag.words) + 1)))
        elif feature.kind == "absent":
            parts.append(1 - present[feature.place])
        elif feature.kind in ("date", "prices"):
            parts.append((date_signal if feature.kind == "date" else price_signal)(projects, given))
        elif feature.kind != "word":
            parts.append(_number(values[feature.place], feature.kind, tag))
    return join(parts).named("features")


def _number(value: Signal, kind: str, tag: Tag) -> Signal:
    if kind == "plain":
        return value.clipped(*tag.widened(3))
    return (value.at_least(tag.low / 20) + (kind == "log1p")).map("log")


def date_signal(projects: Projects, given: Signal) -> Signal:
    """A project without a year is taken to be of the latest."""
    if projects.dates is None:
        return given.builder.constant(0.0)
    parts, worths = _named(projects, given, list(projects.date)), list(projects.date.values())
    stand_ins = [np.nanmax(projects.dates) // 1, 1][: len(worths)]
    return where(is_given(parts), parts, stand_ins).affine(worths, -sum(worths[1:]))


def price_signal(projects: Projects, given: Signal) -> Signal:
    if not projects.prices:
        return given.builder.constant(0.0)
    indices = _named(projects, given, projects.prices.columns) if projects.prices.columns else None
    return projects.prices.signal(date_signal(projects, given), indices)


def _named(projects: Projects, given: Signal, names: list[str]) -> Signal:
    return given[[[tag.name for tag in projects.tags].index(name) for name in names]]
