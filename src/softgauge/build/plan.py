"""All that was learned from one record, and the sensor that it makes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from softgauge.arrays import Array
from softgauge.build import guards
from softgauge.build.candidates import candidates
from softgauge.build.features import feature_signals, variables_of
from softgauge.build.members import Member
from softgauge.build.recipe import Recipe
from softgauge.build.record import Record
from softgauge.build.screening import Screened, screened
from softgauge.build.study import Study
from softgauge.data.table import SECOND
from softgauge.errors import InputError
from softgauge.graph import join
from softgauge.sensor import Draft, Head, Opinion, Sensor
from softgauge.sensor.draft import NINETY_PERCENT
from softgauge.sensor.effects import effects

BYTES_PER_NUMBER = 9.0
type Says = Mapping[str, float]  # each model's say in a target


@dataclass(frozen=True)
class Plan:
    record: Record
    recipe: Recipe
    screened: Screened
    studies: list[Study]
    members: list[dict[str, Member]]

    def sensor(
        self,
        says: Sequence[Says],
        reaches: Sequence[float] | None = None,
        shares: Mapping[str, float] | None = None,
    ) -> Sensor:
        """A model with a say of 0 runs along, and one with none is left out."""
        chosen = [
            {name: each[name] for name in say if name in each}
            for each, say in zip(self.members, says, strict=True)
        ]
        features = list(
            dict.fromkeys(f for each in chosen for member in each.values() for f in member.features)
        )
        needed = {tag for feature in features for tag in feature.variable.tags}
        columns = [column for name, column in self.screened.columns.items() if name in needed]
        tags = [msgspec.structs.replace(c.tag, share=(shares or {}).get(c.tag.name, 0.0)) for c in columns]
        sample = guards.sample(columns, self.record)
        period = self.record.period
        draft = Draft(tags, period, guards.peers(sample, tags) if period else None, 0.1 if period else 0.25)
        draft.novelty, pick, extras = guards.novelty(sample, draft), feature_signals(features, draft), {}
        for number, (study, each) in enumerate(zip(self.studies, chosen, strict=True)):
            opinions = [
                replace(member.view(pick(member.features), draft), weight=says[number][name])
                for name, member in each.items()
            ]
            target, newest = study.lesson.target, int(self.record.lessons[number].labs.sampled[-1])
            if target.classes:
                extras[f"means {number}"] = join([opinion.mean for opinion in opinions])
                total = sum(opinion.weight for opinion in opinions)
                draft.add_class(
                    target,
                    sum(
                        (o.mean * (o.weight / total) for o in opinions[1:]),
                        opinions[0].mean * (opinions[0].weight / total),
                    ),
                )
                continue
            if period and self.recipe.correction != "kalman":
                opinions = [_as_one(opinions, list(each.values()), study)]
            draft.add_number(target, opinions, reaches[number] if reaches else NINETY_PERCENT, newest)
        memory = max(feature.delay + 5 * feature.lag for feature in features) + 60 * period * (
            self.recipe.model == "elman"
        )
        return draft.finish(extras, memory=float(memory))

    def explained(self, says: Sequence[Says], reaches: Sequence[float] | None = None) -> Sensor:
        """The sensor, knowing each tag's effect, and so how much the loss of that tag matters."""
        first = self.sensor([{name: say for name, say in each.items() if say} for each in says])
        points = guards.sample([self.screened.columns[tag.name] for tag in first.tags], self.record, 8)
        found, shares = effects(first, points), dict[str, float]()
        for effect in (effect for each in found for effect in each):
            shares[effect.tag] = max(shares.get(effect.tag, 1e-4), effect.share)
        sensor = self.sensor(says, reaches, shares)
        columns = [self.screened.columns[tag.name] for tag in sensor.tags]
        sample = guards.sample(
            columns, self.record, int(np.clip(_sample_size(self.record) // len(columns), 20, 600))
        )
        digits = [2 - int(np.floor(np.log10(tag.spread))) for tag in sensor.tags]
        sensor.sample = [list(map(round, row, digits, strict=True)) for row in sample.tolist()]
        sensor.effects = {target.name: each for target, each in zip(sensor.targets, found, strict=True)}
        return sensor


def learned(record: Record, recipe: Recipe, only: Sequence[Collection[str]] | None = None) -> Plan:
    columns = screened(record, recipe)
    variables = variables_of(columns, record, recipe)
    if not variables:
        raise InputError("The recipe leaves no input to learn from.")
    studies, members = [], []
    for number, lesson in enumerate(record.lessons):
        study, tried = candidates(
            Study(record, recipe, columns, variables, lesson.standardised()), only[number] if only else None
        )
        studies.append(study)
        members.append(
            {name: candidate(_numbers(name, list(tried), study)) for name, candidate in tried.items()}
        )
    return Plan(record, recipe, columns, studies, members)


def _sample_size(record: Record) -> int:
    """Advice on setpoints, which needs the sample most, mostly weighs several targets."""
    return 1500 if record.period and len(record.lessons) == 1 else 4000


def _numbers(name: str, names: list[str], study: Study) -> int:
    """What a model may store, so that the sensor keeps within the recipe's size and work."""
    recipe, processes = study.recipe, [each for each in names if "Gaussian" in each]
    tags, targets = (
        min(len(study.screened.columns), 40 if study.record.period else 10_000),
        len(study.record.lessons),
    )
    room = (
        recipe.max_kb * 1000
        - 5000
        - 7 * _sample_size(study.record)
        - tags * (300 + 6 * tags * bool(study.record.period))
    ) / targets
    room -= (tags * 450 + 11_000 * len(names)) * bool(study.record.period)
    numbers = min(room / BYTES_PER_NUMBER, recipe.max_multiply_adds * 0.8 / targets)
    portions = {each: 1 if "linear" in each else 3 for each in processes}
    return int(max(numbers * portions.get(name, 0) / max(sum(portions.values()), 1), 100))


def _as_one(opinions: list[Opinion], members: list[Member], study: Study) -> Opinion:
    """The models' plain mean, under the classic bias rule or with no correction."""
    weights = np.array([opinion.weight for opinion in opinions]) / sum(opinion.weight for opinion in opinions)
    mean, builder = join([opinion.mean for opinion in opinions]).affine(weights), opinions[0].mean.builder
    left: Array = study.lesson.y - weights @ [member.fitted() for member in members]
    if study.recipe.correction == "none":
        return Opinion(mean, builder.constant(np.mean(left**2) + 1e-12))
    weight, bias, errors = study.recipe.bias_weight, 0.0, []
    for residual in left:
        errors.append(residual - bias)
        bias += weight * errors[-1]
    variance, gap = (
        float(np.mean(np.square(errors))) + 1e-12,
        np.median(np.diff(study.lesson.labs.sampled)) / SECOND,
    )
    noise = variance * (1 - min(weight, 0.999))
    head = Head.bias_rule(bias, weight, noise, (max(float(left.var()), variance), float(10 * gap)))
    return Opinion(mean, builder.constant(noise), builder.constant(1.0), head)
