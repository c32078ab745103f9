"""The search for the settings that do best, among those that the history can vouch for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.control.aim import Aim, ranges
from softgauge.control.steady import Steady
from softgauge.control.support import NEIGHBOURS, Support
from softgauge.data.table import column_name, find_name, number_in
from softgauge.errors import InputError
from softgauge.graph import NEVER
from softgauge.sensor import Sensor, Tracker
from softgauge.sensor.checks import BAD, FROZEN, GOOD

ROUNDS, ELITE = 7, 10
LEAST_DOUBT = 0.35  # of the interval's half
WITNESSES = 8  # with only so many results beyond a setting, the doubt is more than the whole interval
WORTHWHILE = 0.2  # of the interval's half: a smaller gain is not worth a move
NO_GAIN = "no change is sure to gain"


@dataclass(frozen=True)
class Advice:
    """If nothing is `changed`, the settings are the present ones. If the status is bad, all is NaN."""

    settings: dict[str, float]
    expected: dict[str, float]
    status: str
    reason: str
    changed: bool = False


class Adviser:
    def __init__(self, sensor: Sensor, aim: Aim) -> None:
        self.sensor, self.aim = sensor, aim
        tags, self.targets = [tag.name for tag in sensor.tags], [target.name for target in sensor.targets]
        self.names = list(dict.fromkeys(column_name(name, tags, "The model") for name in aim.adjust))
        self.adjusted = [tags.index(name) for name in self.names]
        self._check()
        self.goal = sensor.target_number(aim.maximize or aim.minimize or "")
        self.sign = 1 if aim.maximize else -1
        self.limits = ranges(aim.limits, self.targets, "The model's list of targets")
        self.bounds = ranges(aim.bounds, self.names, "The list of adjusted tags")
        self.moves = np.full(len(self.names), np.inf)
        for name, move in aim.max_move.items():
            self.moves[self.names.index(column_name(name, self.names, "The list of adjusted tags"))] = move
        sample = np.array(sensor.sample)
        self.support, self.steady = Support(sample, self.adjusted), Steady(sensor)
        self._seen = np.array([[sensor.tags[k].low, sensor.tags[k].high] for k in self.adjusted]).T
        self._noise = np.median(self.steady.at(sample).half, axis=0)
        self._results = min((score.results for score in sensor.validation.values()), default=len(sample))

    def _check(self) -> None:
        aim, sensor = self.aim, self.sensor
        if bool(aim.maximize) == bool(aim.minimize) or not self.names:
            raise InputError("Name at least one tag to adjust, and one target to maximize or to minimize.")
        if not (all(move >= 0 for move in aim.max_move.values()) and 0 <= aim.margin < np.inf):
            raise InputError("A largest move and the margin must be 0 or more.")
        worded = [sensor.tags[k].name for k in self.adjusted if sensor.tags[k].words]
        if worded := worded + [target.name for target in sensor.targets if target.classes]:
            raise InputError(f'"{worded[0]}" holds words. Settings and targets must be numbers.')
        if len(sensor.sample) <= 2 * NEIGHBOURS or {*map(len, sensor.sample)} != {len(sensor.tags)}:
            raise InputError("The model holds no sample of its history. Make it with `softgauge fit`.")

    def advise(self, values: Mapping[str, Any], tracker: Tracker | None = None) -> Advice:
        """For the present values of the sensor's tags. Its running `tracker` brings the lab corrections."""
        given = list(map(str, values.keys()))
        cells = [values[name] if (name := find_name(tag.name, given)) else None for tag in self.sensor.tags]
        row = [
            tag.code(c) if tag.words else number_in(c) for tag, c in zip(self.sensor.tags, cells, strict=True)
        ]
        return self.for_row(np.array(row), NEVER, tracker)

    def for_row(self, row: Array, age: float = NEVER, tracker: Tracker | None = None) -> Advice:
        steady = self.steady.corrected(age, tracker)
        now, present = steady.at(row[None]), row[self.adjusted]
        status, code, culprit = now.faults[0]
        if status == BAD or not np.isfinite(present).all():
            reason = self.sensor.reason(code, culprit) or "a setting is missing"
            return self._advice(present * np.nan, now.estimate[0] * np.nan, "bad", reason)
        if code >= FROZEN:
            return self._advice(present, now.estimate[0], "uncertain", self.sensor.reason(code, culprit))
        row = np.where(np.isfinite(row), row, [tag.usual for tag in self.sensor.tags])
        settings, expected, merit = self._search(steady, row)
        broken = [
            *self._broken(self.targets, now.estimate[0], self.limits),
            *self._broken(self.names, present, self.bounds),
        ]
        if merit > -NEVER / 2:
            if broken:
                return self._advice(
                    settings, expected, "good", f"it brings {broken[0]} within its limit", True
                )
            if merit - self.sign * now.estimate[0, self.goal] > WORTHWHILE * self._noise[self.goal]:
                return self._advice(settings, expected, "good", "", True)
        if status != GOOD or self.support.remoteness(row[None])[0] > 1:
            reason = self.sensor.reason(code, culprit) or "the history has too little like these conditions"
            return self._advice(present, now.estimate[0], "uncertain", reason)
        if broken:
            reason = f"{broken[0]} is past its limit, and no setting in reach is sure to keep all limits"
            return self._advice(present, now.estimate[0], "uncertain", reason)
        return self._advice(present, now.estimate[0], "good", NO_GAIN)

    def _broken(self, names: list[str], values: Array, ends: Array) -> list[str]:
        return [names[k] for k in np.flatnonzero((values < ends[0]) | (values > ends[1]))]

    def _advice(
        self, settings: Array, expected: Array, status: str, reason: str, changed: bool = False
    ) -> Advice:
        named = (
            dict(zip(n, v.tolist(), strict=True))
            for n, v in ((self.names, settings), (self.targets, expected))
        )
        return Advice(next(named), next(named), status, reason, changed)

    def _search(self, steady: Steady, row: Array) -> tuple[Array, Array, float]:
        """From the operators' choices, breed ever closer around the best. Its merit is -NEVER if unfit."""
        random, present, size = np.random.default_rng(0), row[self.adjusted], len(self.adjusted)
        low = np.max([self.bounds[0], self._seen[0], present - self.moves], axis=0)
        high = np.min([self.bounds[1], self._seen[1], present + self.moves], axis=0)
        if (low > high).any():
            return present, np.empty(0), -NEVER
        count, kept = 20 + 15 * size, np.empty((0, size + len(self.targets) + 2))
        tried = np.vstack([present, self.support.usual_settings(row, 2 * count)])
        for width in np.geomspace(1, 0.04, ROUNDS):
            settings = tried.clip(low, high)
            kept = np.vstack([kept, np.column_stack([settings, *self._judged(steady, row, settings)])])
            kept = kept[np.lexsort((-kept[:, -1], kept[:, -2]))[:ELITE]]
            mothers, first, second = kept[
                random.integers([[ELITE // 3], [ELITE], [ELITE]], size=(3, count)), :size
            ]
            tried = (
                mothers
                + 0.7 * (first - second)
                + 0.6 * width * random.normal(size=(count, size)) @ self.support.steps
            )
        return kept[0, :size], kept[0, size:-2], -NEVER if kept[0, -2] else float(kept[0, -1])

    def _judged(self, steady: Steady, row: Array, settings: Array) -> tuple[Array, Array, Array]:
        """The expected targets, by how much the settings are unfit, and the goal that they are sure of.

        Most of a sensor's interval is the meter's noise, which no setting changes. The model's own share
        grows as the results beyond a setting run out, and is all that the interval gains on its usual width.
        """
        rows = np.tile(row, (len(settings), 1))
        rows[:, self.adjusted] = settings
        found, points = steady.at(rows), self.support.whitened(rows)
        scarcity = WITNESSES / (self._results * self.support.beyond(rows)[:, None] + 1e-3)
        widened = np.maximum(found.half**2 - self._noise**2, 0)
        doubt = self.aim.margin * np.sqrt(widened + (LEAST_DOUBT**2 + scarcity + scarcity**2) * found.half**2)
        past = np.maximum(self.limits[0] - found.estimate, found.estimate - self.limits[1]) + doubt
        unfit = (np.maximum(past, 0) / (self._noise + 1e-12)).sum(axis=1) + (found.faults[:, 0] != GOOD)
        unfit += 10 * np.maximum(self.support.remoteness(rows) - 1, 0)
        way = np.linalg.norm(
            points - self.support.whitened(row), axis=1
        )  # errors nearby are alike, and cancel
        return (
            found.estimate,
            unfit,
            self.sign * found.estimate[:, self.goal] - doubt[:, self.goal] * np.tanh(way),
        )
