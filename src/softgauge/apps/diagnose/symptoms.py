"""Symptoms as features: numbers, yes and no, and words such as low and high."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import replace as changed

from softgauge.apps.diagnose import fields
from softgauge.apps.diagnose.fields import Feature
from softgauge.arrays import Array
from softgauge.data.table import MARKED_BAD, Table, find_name, plain
from softgauge.data.values import CENSORED
from softgauge.graph import Builder, Signal, join, short, where
from softgauge.graph.evaluating import evaluated
from softgauge.sensor import Tag
from softgauge.sensor.given import is_given

SCALES = (
    "none,zero,无/very low,很低/low,低/slightly low,偏低/"
    "normal,medium,moderate,mid,ok,正常,中/slightly high,偏高/"
    "high,高/very high,很高",
    "no,n,false,off,absent,否,无,没有/sometimes,intermittent,maybe,有时/yes,y,true,on,present,是,有",
)
LEVELS = [[step.split(",") for step in scale.split("/")] for scale in SCALES]
DEGREES = [
    {word: degree for step, degree in zip(scale, degrees, strict=True) for word in step}
    for scale, degrees in zip(LEVELS, ((-2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5), (0, 0.5, 1)), strict=True)
]
ZONE_SIZE, FARTHEST = 0.5, 8.0  # the unit of a zone's membership; standard deviations


def with_scales(tag: Tag, table: Table) -> Tag:
    """A symptom in words of a scale takes all that scale's words, even those that no case has used."""
    name = table.name(tag.name)
    used = {plain(word) for word in table.words.get(name, ())} - {""}
    for degrees in DEGREES:
        if used and used <= degrees.keys():
            return changed(tag, words=tuple(degrees), low=0.0, high=len(degrees) - 1.0, usual=0.0)
    return tag


def degrees_of(tag: Tag) -> dict[str, float] | None:
    return next((degrees for degrees in DEGREES if tag.words == tuple(degrees)), None)


def understood(table: Table, tags: Sequence[Tag]) -> Table:
    """A gas below its limit of detection is 0, and a level in words serves for a number, and 1 for yes."""
    numbers, words = dict(table.numbers), dict(table.words)
    gases = fields.gas_places(tags).values()
    for place, tag in enumerate(tags):
        if (name := find_name(tag.name, table.names)) is None:
            continue
        if place in gases and list(table.rejected.get(name, ())) == [CENSORED]:
            numbers[name] = np.where(numbers[name] == MARKED_BAD, 0.0, numbers[name])
        elif degrees_of(tag) is DEGREES[1] and name in numbers:
            words[name] = np.select([numbers[name] == 1, numbers[name] == 0], ["yes", "no"], table.text(name))
        elif not tag.words and name not in numbers:
            numbers[name] = np.array([_amount(tag, plain(word)) for word in words[name]])
    return replace(table, numbers=numbers, words=words)


def unread(table: Table, tags: Sequence[Tag]) -> list[str]:
    counts = {
        name: np.isinf(table.numbers.get(name, ())).sum() for name in (table.name(t.name) for t in tags)
    }
    return [
        f'{count} values of "{name}" are no numbers, and count as missing: '
        f"{', '.join(table.rejected.get(name, ()))}."
        for name, count in counts.items()
        if count
    ]


def _amount(tag: Tag, word: str) -> float:
    if (tag.low, tag.high) == (0, 1) and word in DEGREES[1]:
        return DEGREES[1][word]
    degree = DEGREES[0].get(word, np.nan)
    return float(np.interp(degree, [-1.5, 0, 1.5], [tag.low, tag.usual, tag.high]))


def features_of(given: Signal, tags: Sequence[Tag]) -> list[Feature]:
    values = where(is_given(given), given, [tag.usual for tag in tags])
    gases = fields.gas_places(tags)
    features = fields.gas_features(values, gases)
    for place, tag in enumerate(tags):
        value, needs = values[place], (place,)
        if degrees := degrees_of(tag):
            level = value.map("equal", np.arange(len(degrees))).affine(list(degrees.values()))
            features.append(Feature(tag.name, level, needs, "level"))
        elif tag.words:
            features += [
                Feature(f"{tag.name} is {word}", value.map("equal", at), needs, "word")
                for at, word in enumerate(tag.words)
            ]
        elif place in gases.values():
            continue
        elif tag.low >= 0 < tag.usual and (tag.high > 10 * tag.usual or tag.high > 1000 * tag.low > 0):
            features.append(Feature(tag.name, (value.at_least(0) + tag.usual / 100).map("log"), needs, "log"))
        else:
            features.append(Feature(tag.name, value, needs))
    features += [
        each for three in fields.phase_places(tags) for each in fields.phase_features(values, tags, three)
    ]
    return sorted(features, key=lambda feature: plain(feature.name))  # so the columns' order does not matter


@dataclass(frozen=True)
class Symptoms:
    """Features in standard units. One that is not known is 0, and has 0 among the `known`."""

    tags: Sequence[Tag]
    features: list[Feature]
    centre: Array
    size: Array

    @classmethod
    def of(cls, tags: Sequence[Tag], given: Array) -> Symptoms:
        features = features_of(Builder().input("tags", len(tags)), tags)
        values, known = cls(tags, features, np.zeros(len(features)), np.ones(len(features))).table(
            given, np.inf
        )
        counts = np.maximum(known.sum(axis=0), 1)
        centre = values.sum(axis=0) / counts
        spread = np.sqrt((known * (values - centre) ** 2).sum(axis=0) / counts)
        forms = np.array([feature.form for feature in features])
        # A rare word must not look like a huge number.
        least = np.select([forms == "zone", forms == "word", forms == "level"], [ZONE_SIZE, 0.7, 0.4], 0.0)
        size = np.maximum(spread, least)
        return cls(tags, features, short(centre, 9), short(np.where(size > 1e-9 * np.abs(centre), size, 1.0)))

    def signals(self, given: Signal, farthest: float = FARTHEST) -> tuple[Signal, Signal]:
        features = features_of(given, self.tags)
        needs = [np.isin(range(len(self.tags)), feature.needs) for feature in features]
        strange = [len(tag.words) if degrees_of(tag) else np.nan for tag in self.tags]
        absent = 1 - is_given(given)
        if np.isfinite(strange).any():  # a word that is not on its scale tells nothing
            absent = absent + given.map("equal", np.nan_to_num(strange, nan=1e29))
        known = (absent.affine(needs) < 0.5).named("known")
        values = (join([feature.signal for feature in features]) - self.centre) / self.size * known
        return (values.clipped(-farthest, farthest) if farthest < np.inf else values).named("features"), known

    def table(self, given: Array, farthest: float = FARTHEST) -> list[Array]:
        return np.split(evaluated(lambda each: join(self.signals(each, farthest)), given), 2, axis=1)

    def condition(self, at: int, above: bool, border: float) -> str:
        """One term of a rule, in words."""
        feature, value = self.features[at], border * self.size[at] + self.centre[at]
        if feature.form == "zone":
            return f"the gases are {'in' if above else 'outside'} {feature.name}"
        if feature.form == "word":
            return feature.name if above else feature.name.replace(" is ", " is not ", 1)
        if feature.form == "level":
            if degrees_of(self.tags[feature.needs[0]]) is DEGREES[1]:
                return f"{feature.name} is {'yes' if above else 'no'}"
            steps = [
                step[0]
                for step in LEVELS[0]
                if (DEGREES[0][step[0]] > value) == above and "slight" not in step[0]
            ]
            word = steps[0 if above else -1]
            return f"{feature.name} is {word}" + (" or more" if above else " or less") * (len(steps) > 1)
        shown = (
            f"{np.exp(value):.3g}"
            if feature.form == "log"
            else f"{value**2:.1%}"
            if feature.form == "root"
            else f"{value:.4g}"
        )
        return f"{feature.name} is {'high (above' if above else 'low (below'} about {shown})"
