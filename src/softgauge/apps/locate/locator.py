"""The locator as a sensor: single fixes, repeated readings and moving tracks."""

from dataclasses import replace as changed
from typing import Any

import numpy as np
from msgspec.structs import replace

from softgauge.apps.locate.methods import Methods, ranges
from softgauge.apps.locate.survey import LABEL, TRACK, WEAKEST, group_means, heard
from softgauge.apps.locate.tracking import tracking_graph
from softgauge.apps.locate.validation import Validation
from softgauge.arrays import Array
from softgauge.build.cases import conformal
from softgauge.data.aliases import called
from softgauge.data.reading import read_like
from softgauge.data.table import Table
from softgauge.data.writing import Results
from softgauge.errors import InputError
from softgauge.graph import where
from softgauge.sensor import Draft, Opinion, Sensor, Tag, Target
from softgauge.sensor.checks import BAD, UNUSUAL
from softgauge.sensor.given import as_given, as_wide, with_every_tag
from softgauge.sensor.replay import Replay, replay
from softgauge.sensor.scores import MEAN, Comparison

WALKING = 1.0  # metres a second
LEAST_HEARD = 3  # anchors that fix a position
MOST_ASTRAY = 0.4  # of the fixes of one spot, that lie beyond their radius from its middle


class Locate(Sensor, kw_only=True):
    """Its targets are x and y. With a `period`, its own graph smooths a track."""

    ranging: Sensor  # from one signal to a distance
    sign: float = 1.0
    speed: float = WALKING

    def tracking(self) -> Locate:
        """The same locator for one thing that moves, scan by scan."""
        return (
            self if self.period else replace(self, graph=tracking_graph(self.graph, self.speed), period=1.0)
        )

    def results(self, data: Any, *labs: Any, **options: Any) -> Results:
        """Rows with times are smoothed, track by track. Rows that share a `point` are averaged."""
        table, notes = self._with_every_anchor(read_like(data, self.reading, as_wide(options)))
        averaged = False
        for label in called(table.names, f"({LABEL})(id|name)?")[:1]:
            groups, still = self._spots(table, label)
            if averaged := bool(still.any()):
                table = self._averaged(table, groups, still)
                notes.append(f'The readings of each "{label}" were averaged.')
            if not still.all():
                notes.append(f'{(~still).sum()} rows were not averaged, as their "{label}" is no one spot.')
        if table.clock and not averaged:
            run = self._tracked(table)
            notes.append(
                f"The rows have times, so the track was smoothed for {self.speed:g} {self.targets[0].unit}/s."
            )
        else:  # with no time between them, rows are separate fixes
            run = replay(replace(self, period=0.0), table, {}, ["radius"])
        radius = np.where(run.status == BAD, np.nan, run.also[:, 0])
        return Results.of(run.columns() | {"radius": radius}, table.clock, notes)

    def reason(self, code: int, culprit: int) -> str:
        own = "too few anchors are heard, or their signals fit no place in the survey"
        return own if code == UNUSUAL else super().reason(code, culprit)

    def evaluate(self, data: Any, *given: Any, **options: Any) -> Any:
        """Each row is scored as a single fix."""
        table, _ = self._with_every_anchor(read_like(data, self.reading, as_wide(options)))
        return Sensor.evaluate(replace(self, period=0.0), table, *given)

    def _with_every_anchor(self, table: Table) -> tuple[Table, list[str]]:
        """A scanner's file has no column for an anchor that it never heard."""
        table, notes = with_every_tag(table, self.tags)
        values = np.column_stack([tag.column(table) for tag in self.tags])
        if np.isnan(heard(values, self.sign)).all() and np.isfinite(heard(values, -self.sign)).any():
            raise InputError(
                f"{table.source}: the signals have the opposite sign to the survey's. Write them alike."
            )
        return table, notes

    def _spots(self, table: Table, label: str) -> tuple[Array, Array]:
        """Each row's group, and whether that group's fixes agree. A label may name a whole room."""
        labels = table.text(label)
        groups = np.unique(labels, return_inverse=True)[1]
        groups = np.where(labels == "", groups.max() + 1 + np.arange(table.rows), groups)
        run = replay(replace(self, period=0.0), table, {}, ["radius"])
        fixes = np.column_stack([run.columns()[target.name] for target in self.targets])
        astray = np.linalg.norm(fixes - group_means(fixes, groups)[groups], axis=1) > run.also[:, 0]
        return groups, group_means(astray[:, None] * 1.0, groups)[groups, 0] <= MOST_ASTRAY

    def _averaged(self, table: Table, groups: Array, still: Array) -> Table:
        values = heard(np.column_stack([tag.column(table) for tag in self.tags]), self.sign)
        means = self.sign * np.where(still[:, None], group_means(values, groups)[groups], values)
        return changed(table, numbers={tag.name: each for tag, each in zip(self.tags, means.T, strict=True)})

    def _tracked(self, table: Table) -> Replay:
        sensor, named = self.tracking(), called(table.names, f"({TRACK})(id|name)?")
        tracks = (
            np.unique(table.text(named[0]), return_inverse=True)[1] if named else np.zeros(table.rows, int)
        )
        rows = [np.flatnonzero(tracks == track) for track in range(tracks.max() + 1)]
        numbers = np.vstack([replay(sensor, table[each], {}, ["radius"]).numbers for each in rows])
        return Replay(sensor, numbers[np.argsort(np.concatenate(rows))])


def locator_of(methods: Methods, checked: Validation, **fields: Any) -> Locate:
    survey = methods.survey
    # The tags' own ranges allow every code for "not heard". Odd readings show as a misfit.
    draft = Draft([Tag(name, -300, 300, 0, unit="dBm", optional=True) for name in survey.names])
    given = as_given(draft)
    dbm = given * survey.sign
    is_heard = ((dbm > WEAKEST) * (dbm < 0) * (1 - given.map("equal", 100))).named("heard")
    dbm, count = where(is_heard, dbm, WEAKEST), is_heard.reduce("sum")
    likelihood, misfit = methods.map.evidence(dbm, is_heard)
    belief = (likelihood * (1 / checked.softness)).softmax().named("belief")
    answers = (
        methods.map.position(belief),
        methods.by_network(dbm, is_heard),
        methods.by_least_squares(dbm, is_heard),
        draft.builder.constant(survey.places.mean(axis=0)),
    )
    first, *rest = (
        answer * weight for answer, weight in zip(answers, checked.weights, strict=True) if weight
    )
    at = sum(rest, first).named("position")
    floor = checked.spreads.mean(axis=0) / 2 + methods.map.step**2 / 12
    variance, variances = methods.spread(belief, at) + floor, checked.spreads + floor
    few = (count < min(LEAST_HEARD, len(survey.names))) * 1.01
    draft.novelty = (misfit / max(1.25 * np.quantile(checked.misfits, 0.995), 3.0)).at_least(few)
    draft.refuse(count < 1)
    errors, validation = checked.chosen() - checked.truth, {}
    for axis, name in enumerate(survey.axes):
        reach = conformal(errors[:, axis] / variances[:, axis] ** 0.5)
        target = Target(name, survey.unit, level=float(survey.origin[axis]))
        draft.add_number(target, [Opinion(at[axis], variance[axis])], reach)
        validation[name] = _score(checked, axis, reach * variances[:, axis] ** 0.5)
    reach = conformal(np.linalg.norm(errors, axis=1) / variances.sum(axis=1) ** 0.5)
    radius = (variance.reduce("sum") * draft.novelty.clipped(1, 4)).map("sqrt") * reach
    fields |= {"ranging": _ranging(methods), "sign": survey.sign, "validation": validation}
    return draft.finish({"radius": radius.named("radius")}, kind=Locate, **fields)


def _score(checked: Validation, axis: int, half: Array) -> Any:
    truth, estimate, centre = (
        checked.truth[:, axis],
        checked.chosen()[:, axis],
        checked.answers[0, :, -1, axis],
    )
    return Comparison(
        checked.cells, truth, estimate, estimate - half, estimate + half, {MEAN: centre}
    ).score()


def _ranging(methods: Methods) -> Sensor:
    dbm, logs = ranges(methods.survey, methods.map)
    draft = Draft([Tag("rssi", float(dbm.min()), float(dbm.max()), float(np.median(dbm)), unit="dBm")])
    opinion = Opinion(methods.ranging.compile(draft.values), draft.builder.constant(1.0))
    reach = conformal(logs - methods.ranging.predict(dbm[:, None]))
    draft.add_number(Target("distance", methods.survey.unit, log=True), [opinion], reach)
    return draft.finish()
