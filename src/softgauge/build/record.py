"""A history and its results, matched up and ready to learn from."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import replace as changed

from softgauge.arrays import Array
from softgauge.build.recipe import Recipe
from softgauge.data import health
from softgauge.data.labs import Labs, labs_of, rows_at, values_of
from softgauge.data.table import SECOND, Table, column_name, instant, plain
from softgauge.durations import seconds
from softgauge.errors import InputError
from softgauge.graph import NEVER, short
from softgauge.sensor import Target
from softgauge.sensor.checks import CLIP_SPANS

LEAST_RESULTS = 12
MOST_CLASSES = 200


@dataclass(frozen=True)
class Lesson:
    """One target's results, each with its row of the history. Without time, `labs` count rows."""

    target: Target
    labs: Labs
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Array | slice) -> Lesson:
        return Lesson(self.target, self.labs[which], self.rows[which])

    def standardised(self) -> Lesson:
        """With a level and a size for the target, and without results that can only be slips of the pen."""
        if self.target.classes:
            return self
        values = self.target.standard(self.labs.values)
        low, high = np.quantile(values, 0.02, method="higher"), np.quantile(values, 0.98, method="lower")
        sound = (np.abs(values - (low + high) / 2) < 6 * (high - low)) | (low == high)
        level, size = short([values[sound].mean(), values[sound].std() or 1.0], 9).tolist()
        least, most = self.labs.values[sound].min(), self.labs.values[sound].max()
        margin = CLIP_SPANS * (most - least)
        lowest = least - margin if least < 0 else max(least - margin, 0.0)  # a content cannot be negative
        usual = float(short(lowest, 9)), float(short(most + margin, 9))
        return replace(self[sound], target=changed(self.target, level=level, size=size, usual=usual))

    @property
    def y(self) -> Array:
        return self.labs.values if self.target.classes else self.target.standard(self.labs.values)


@dataclass(frozen=True)
class Record:
    history: Table
    lessons: list[Lesson]
    running: Array  # the rows to learn from
    notes: list[str]  # what was assumed or left out

    @property
    def period(self) -> float:
        return self.history.period

    def until(self, time: int) -> Record:
        """What was known at that time."""
        end = int(np.searchsorted(self.history.time, time, "right"))
        lessons = [lesson[lesson.labs.reported <= time] for lesson in self.lessons]
        return Record(self.history[:end], lessons, self.running[:end], self.notes)

    def without(self, rows: Array) -> Record:
        lessons = [lesson[~rows[lesson.rows]] for lesson in self.lessons]
        return Record(self.history, lessons, self.running & ~rows, self.notes)


def record_of(history: Table, labs: Table | None, recipe: Recipe) -> Record:
    source = labs or history
    if not recipe.target:
        raise InputError(
            f"Name what to estimate with --target. {source.source} has: {', '.join(source.names[:12])}."
        )
    if not labs and (not recipe.timed or not history.period):
        history = source = replace(history, clock=None, reported=None)
    targets = [_target(source, name, recipe) for name in dict.fromkeys(map(source.name, recipe.target))]
    delay = None if recipe.lab_delay is None else seconds(recipe.lab_delay)
    found = [
        labs_of(source, target.name, history, delay, target.classes)
        if labs or history.clock
        else _by_row(history, target)
        for target in targets
    ]
    notes = [note for each in found for note in each.notes]
    if not labs and history.clock:
        notes.append(
            "The results are a column of the history. Any other column from the same lab or analyser will "
            "not be known live: leave it out with --forbid."
        )
    running = running_rows(history, recipe, notes)
    lessons = [
        _lesson(target, each.final(), history, source, running, notes)
        for target, each in zip(targets, found, strict=True)
    ]
    return Record(history, lessons, running, notes)


def _target(source: Table, name: str, recipe: Recipe) -> Target:
    if recipe.classes or name in source.words:
        spellings = {
            plain(word): word for word in sorted(set(source.text(name).tolist()) - {""}, reverse=True)
        }
        if not 2 <= len(spellings) <= MOST_CLASSES:
            raise InputError(
                f'{source.source}: "{name}" has {len(spellings)} different values, but classes need from 2 '
                f"to {MOST_CLASSES}."
            )
        return Target(name, classes=tuple(sorted(spellings.values())))
    limits = recipe.limits
    if isinstance(limits, dict):
        named = {
            plain(column_name(key, recipe.target, "The list of targets")): each
            for key, each in limits.items()
        }
        limits = named.get(plain(name))
    low, high = np.clip(limits or (-NEVER, NEVER), -NEVER, NEVER).tolist()
    if not low < high:
        raise InputError(
            f'The limits of "{name}" must be the lower and then the upper, not {low:g} and {high:g}.'
        )
    return Target(name, source.units.get(name, ""), log=recipe.log_target, limits=(low, high))


def _by_row(table: Table, target: Target) -> Labs:
    values = values_of(table, target.name, target.classes)
    rows = np.flatnonzero(np.isfinite(values))
    return Labs(rows, rows, values[rows])


def running_rows(history: Table, recipe: Recipe, notes: list[str]) -> Array:
    running = np.ones(history.rows, bool)
    if history.clock is None:
        if recipe.leave_out:
            raise InputError(f"{history.source} has no times, so no period can be left out.")
        return running
    for start, end in recipe.leave_out:
        (first, zoned), (last, _) = instant(start), instant(end)
        last += (86_400 * SECOND - 1) * (len(end) <= len("2000-01-01"))  # a date means all of that day
        times = history.time + history.clock.offsets * (not zoned)
        if last < first:
            raise InputError(f"The period to leave out from {start} to {end} ends before it starts.")
        running &= (inside := (times >= first) & (times <= last)) == 0
        notes.append(f"{inside.sum():,} rows from {start} to {end} are left out, as the recipe asks.")
    if (
        recipe.outliers != "none"
        and (stopped := running & health.shutdowns(list(history.numbers.values()))).any()
    ):
        running &= ~stopped
        since = history.clock.written(int(stopped.argmax()))
        notes.append(f"{stopped.sum():,} rows are left out as shutdowns, from {since} on.")
    if gaps := len(health.gaps(history.time, history.period)):
        notes.append(f"The history has {gaps} gaps. Filters start afresh after each.")
    return running


def _lesson(
    target: Target, labs: Labs, history: Table, source: Table, running: Array, notes: list[str]
) -> Lesson:
    rows = rows_at(history, labs.sampled) if history.clock else labs.sampled
    if history.clock and len(labs) and (rows < 0).all():
        first, last = (str(time)[:16] for time in history.clock.wall(labs.sampled[[0, -1]]))
        raise InputError(
            f"The results in {source.source} ({first} to {last}) do not overlap the history in "
            f"{history.source} ({history.clock.written(0)} to {history.clock.written(-1)}). "
            "Export the same period, or check --date-order."
        )
    low, high = target.limits
    reasons = {
        "the history does not cover them": rows < 0,
        "they fall in a period that is left out": ~running[rows],
        "they are beyond the limits": (labs.values < low) | (labs.values > high),
        "they have no logarithm": (labs.values <= 0) & target.log,
    }
    used = np.ones(len(labs), bool)
    for reason, unusable in reasons.items():
        if count := int((unusable & used).sum()):
            notes.append(f'{count} results of "{target.name}" are not used: {reason}.')
        used &= ~unusable
    if used.sum() < LEAST_RESULTS:
        raise InputError(
            f'{source.source} has {used.sum()} usable results of "{target.name}", and at least '
            f"{LEAST_RESULTS} are needed to fit a model and check it. Export a longer period. "
            f"{' '.join(notes)}".strip()
        )
    if not np.ptp(labs.values[used]):
        raise InputError(f'{source.source}: "{target.name}" never changes, so there is nothing to learn.')
    return Lesson(target, labs[used], rows[used])
