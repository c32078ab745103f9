"""Which columns can be inputs, what each one's normal range is, and its history without gross errors."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from softgauge.arrays import Array
from softgauge.build.formulas import Formula
from softgauge.build.recipe import Recipe
from softgauge.build.record import Record
from softgauge.data import health
from softgauge.data.cells import IS_NO_READING
from softgauge.data.table import SECOND, find_name, plain
from softgauge.errors import InputError
from softgauge.graph import NEVER, short
from softgauge.sensor import Tag, checks

MOST_WORDS = 60
MOST_ABSENT = 0.5  # of the results at which a tag may be without a value


@dataclass(frozen=True)
class Column:
    tag: Tag
    raw: Array
    gross: Array  # the rows of gross errors
    stuck: Array  # runs of rows in which it is frozen
    record: Record

    @cached_property
    def _unusable(self) -> Array:
        low, high = self.tag.widened(checks.FAR_SPANS)
        unusable = ~((self.raw >= low) & (self.raw <= high) & self.record.running)
        unusable[self.gross] = True
        return unusable

    @cached_property
    def _faults(self) -> Array:
        return health.runs(self._unusable)

    def _newest(self, rows: Array) -> Array:
        """The row of the newest usable value, or -1."""
        if not len(self._faults):
            return rows
        starts = self._faults[np.searchsorted(self._faults[:, 0], rows, "right") - 1, 0]
        return np.where(self._unusable[rows], starts - 1 if self.record.period else -1, rows)

    def clean(self, rows: Array | None = None) -> Array:
        """As the input checks would pass it on: held through faults, and clipped."""
        values = self.raw.copy() if rows is None else self.raw[rows]
        places = np.flatnonzero(self._unusable if rows is None else self._unusable[rows])
        newest = self._newest(places if rows is None else rows[places])
        values[places] = np.where(newest < 0, self.tag.usual, self.raw[newest])
        return values.clip(*self.tag.widened(checks.CLIP_SPANS), out=values)

    def absent(self, rows: Array) -> Array:
        """Whether it had no value worth the name in these rows."""
        if not self.record.period:
            return self._unusable[rows]
        times, newest = self.record.history.time, self._newest(rows)
        patience = max(self.tag.fresh, checks.GRACE_PERIODS * self.record.period) * SECOND
        frozen = np.searchsorted(self.stuck.ravel(), rows, "right") % 2 == 1
        return (newest < 0) | (times[rows] - times[newest] > patience) | frozen


@dataclass(frozen=True)
class Screened:
    columns: dict[str, Column] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)  # with the reason
    forced: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)  # that only formulas may use
    warnings: list[str] = field(default_factory=list)


def screened(record: Record, recipe: Recipe) -> Screened:
    history, result = record.history, Screened()

    def tags(names: list[str]) -> set[str]:
        return {find_name(name, recipe.calculated) or history.name(name) for name in names}

    grade = tags([recipe.grade] if recipe.grade else [])
    in_formulas = {history.name(name) for text in recipe.calculated.values() for name in Formula(text).names}
    result.forced.update(tags(recipe.force) | grade | tags([*recipe.signs, *recipe.delays]))
    forbidden, only = tags([*recipe.forbid, *([recipe.group] if recipe.group else [])]), tags(recipe.inputs)
    targets = {plain(lesson.target.name) for lesson in record.lessons}
    if both := forbidden & result.forced:
        raise InputError(f'The recipe both asks for "{min(both)}" and forbids it.')
    for name in history.names:
        unwanted = name in forbidden or bool(only and name not in only | result.forced)
        needed = name in result.forced or name in in_formulas
        if plain(name) in targets:
            column: Column | str = "it is a target"
        elif unwanted and not needed:
            column = "the recipe leaves it out"
        else:
            column = _column(record, name, recipe, name in grade)
        if isinstance(column, Column) and not (needed or name in only):
            column = _objection(column, result.warnings) or column
        if isinstance(column, Column):
            result.columns[name] = column
            result.hidden.update([name] * unwanted)
        elif needed:
            raise InputError(f'{history.source}: the recipe needs "{name}" as an input, but {column}.')
        elif plain(name) not in targets:
            result.dropped[name] = column
    if not result.columns:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(result.dropped.items())[:5])
        raise InputError(f"{history.source} has no column that can serve as an input. {reasons}".strip())
    return result


def _column(record: Record, name: str, recipe: Recipe, as_words: bool) -> Column | str:
    history, none = record.history, np.zeros((0, 2), int)
    if as_words or name not in history.numbers:
        words, counts = np.unique(history.text(name)[record.running], return_counts=True)
        common = {
            plain(word): word
            for word in words[np.argsort(counts)][-MOST_WORDS:]
            if word and not (record.period and IS_NO_READING.fullmatch(word))
        }
        if len(words) > 12 and (
            np.sort(counts)[-MOST_WORDS:].sum() < 0.6 * counts.sum() or 2 * len(words) > counts.sum()
        ):
            return "its text is a name or a remark, and hardly repeats"
        if len(common) < 2:
            return "it never changes"
        ordered = tuple(reversed(common.values()))
        tag = Tag(name, 0, len(ordered) - 1, 0, 0.5, words=ordered, fresh=NEVER / 2 * bool(record.period))
        return Column(tag, tag.column(history), none[:, 0], none, record)
    raw = history.numbers[name]
    values = raw if record.running.all() else np.where(record.running, raw, np.nan)
    if not np.isfinite(values).any():
        return "it has no values"
    gross = none[:, 0]
    if recipe.outliers == "3-sigma":
        gross = health.far_out(values)
    elif recipe.outliers == "hampel":
        gross = health.spikes(values) if record.period else _absurd(values)
    sound = np.delete(values, gross) if len(gross) else values
    sample = health.thinned(sound)
    low, usual, high = np.quantile(
        sample, [0.001, 0.5, 0.999] if record.period and len(sample) > 2000 else [0, 0.5, 1]
    )
    if low == high:
        sample = sound[np.isfinite(sound)]
        low, high = sample.min(), sample.max()
    if high - low <= 1e-12 * abs(usual) or max(-low, high) > NEVER / 100:
        return (
            "it never changes"
            if high - low <= 1e-12 * abs(usual)
            else "its numbers are too large to be readings"
        )
    low, high, usual, spread = short([low, high, usual, sample.clip(low, high).std()], 13).tolist()
    tag = Tag(name, low, high, usual, float(short(spread, 4)), history.units.get(name, ""))
    if not record.period:
        tag.optional = bool(np.isnan(raw[record.running]).mean() > 0.05)
        return Column(tag, raw, gross, none, record)
    known = ~np.isnan(raw)
    steps = np.diff(history.time[known][-health.SAMPLE :]) / SECOND
    if len(steps) and len(health.runs(known)) - 1 > 0.2 * (known.sum() - 1):  # stored on change, or seldom
        tag.fresh = max(3 * float(np.quantile(steps, 0.99)), 3 * record.period)
    rows, stuck = health.frozen(values)
    if rows:
        tag.frozen_after = rows * max(float(np.median(steps)), record.period)
        tag.rests_at = health.at_rest(values)
    return Column(tag, raw, gross, stuck, record)


def _absurd(values: Array) -> Array:
    """Unrelated rows have no neighbours, and are often skewed: only a lone, huge value is an error."""
    known = np.sort(values[np.isfinite(values)])
    if len(known) < 20:
        return np.zeros(0, int)
    low, high = known[1 + len(known) // 500], known[-2 - len(known) // 500]
    return np.flatnonzero(
        (np.abs(values - (low + high) / 2) > 30 * (high - low)) & np.isfinite(values) & (high > low)
    )


def _objection(column: Column, warnings: list[str]) -> str | None:
    record, name = column.record, column.tag.name
    rows = np.unique(np.concatenate([lesson.rows for lesson in record.lessons]))
    if (absent := column.absent(rows)).mean() > MOST_ABSENT:
        return f"it is missing or frozen at {absent.mean():.0%} of the results"
    if record.period and len(rows) > 30 and absent[-len(rows) // 6 :].all():
        return "it is dead at the end of the history"
    if column.tag.words:
        return None
    if _is_counter(column):
        return "it is a row number or a counter"
    for lesson in record.lessons:
        if (
            not lesson.target.classes
            and np.isclose(column.raw[lesson.rows], lesson.labs.values, rtol=1e-5, atol=0).mean() > 0.9
        ):
            warnings.append(
                f'"{name}" copies the results of "{lesson.target.name}", which would make a useless model '
                "look perfect. It is not used."
            )
            return "it copies the target"
    return None


def _is_counter(column: Column) -> bool:
    values = column.raw[: 5 * health.SAMPLE]
    values = values[np.isfinite(values)]
    if not column.record.period:  # a table may well be sorted by a true input
        steps = np.diff(np.sort(values))
        numbered = (values == values.round()).all() and steps.all() and (steps == 1).mean() > 0.5
        return bool(numbered and len(column.record.history.names) > 1 + len(column.record.lessons))
    moves = np.diff(values)
    rises, falls = int((moves > 0).sum()), int((moves < 0).sum())
    return rises > max(30, len(moves) / 10) and falls <= 0.01 * rises
