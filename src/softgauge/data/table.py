"""Plant data after reading: columns on one clock."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone
from functools import cached_property
from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import InputError, suggestion

SECOND = 1_000_000  # times are whole microseconds since 1970
EPOCH = datetime(1970, 1, 1)
NO_TIME = np.iinfo(np.int64).min
MARKED_BAD = np.inf  # unlike NaN, which may only mean that a tag stored on change has not changed


@dataclass(frozen=True)
class Clock:
    """`instants` are UTC if `zoned`, and else the wall clock. `instants + offsets` is what was written."""

    instants: Array
    offsets: Array
    zoned: bool = False
    zone: str | None = None  # the zone's name, where it is known

    def __getitem__(self, rows: Array | slice) -> Clock:
        return replace(self, instants=self.instants[rows], offsets=self.offsets[rows])

    def written(self, row: int) -> str:
        wall = EPOCH + timedelta(microseconds=int(self.instants[row] + self.offsets[row]))
        zone = timezone(timedelta(microseconds=int(self.offsets[row]))) if self.zoned else None
        return wall.replace(tzinfo=zone).isoformat()

    def wall(self, instants: Array) -> Array:
        """Any instants, as this clock would show them."""
        nearest = np.searchsorted(self.instants, instants).clip(max=len(self.instants) - 1)
        return (instants + self.offsets[nearest]).astype("datetime64[us]")


@dataclass(frozen=True)
class Table:
    """Rows are in time order if there is a clock. An on/off column is among both numbers and words."""

    source: str
    rows: int
    numbers: dict[str, Array]
    words: dict[str, Array] = field(default_factory=dict)  # "" where missing
    clock: Clock | None = None
    reported: Array | None = None  # instants, or NO_TIME
    units: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, dict[str, int]] = field(default_factory=dict)  # by column, then by reason
    understood: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(self.numbers | self.words)

    @property
    def time(self) -> Array:
        if self.clock is None:
            raise InputError(
                f"{self.source} has no time column that could be recognised. Name it with --time."
            )
        return self.clock.instants

    def name(self, wanted: str) -> str:
        return column_name(wanted, self.names, self.source)

    def text(self, name: str) -> Array:
        """A column as words, even if in this file they all happen to look like numbers."""
        if name in self.words:
            return self.words[name]
        values, places = np.unique(self.numbers[name], return_inverse=True)
        return np.array([f"{value:.15g}" if np.isfinite(value) else "" for value in values], object)[places]

    def renamed(self, names: Mapping[str, str]) -> Table:
        def each[Part](parts: dict[str, Part]) -> dict[str, Part]:
            return {names.get(name, name): part for name, part in parts.items()}

        return replace(
            self,
            numbers=each(self.numbers),
            words=each(self.words),
            units=each(self.units),
            rejected=each(self.rejected),
        )

    def __getitem__(self, rows: Array | slice) -> Table:
        return replace(
            self,
            rows=len(np.empty(self.rows, bool)[rows]),
            numbers={name: column[rows] for name, column in self.numbers.items()},
            words={name: column[rows] for name, column in self.words.items()},
            clock=self.clock and self.clock[rows],
            reported=None if self.reported is None else self.reported[rows],
        )

    @cached_property
    def period(self) -> float:
        """The usual seconds between two values of a tag; 0 without a clock."""
        if self.clock is None:
            return 0.0
        columns = list(self.numbers.values())
        known = [self.time[np.isfinite(column)] for column in columns[:: len(columns) // 12 + 1]]
        periods = [period for period in map(usual_step, known) if period]
        return float(np.quantile(periods, 0.25, method="lower")) if periods else usual_step(self.time)


def usual_step(instants: Array) -> float:
    steps = np.diff(instants)
    steps = steps[steps > 1]
    return (
        float(np.quantile(steps[:: len(steps) // 20_000 + 1], 0.5, method="lower")) / SECOND
        if len(steps)
        else 0.0
    )


def plain(name: str) -> str:
    """A name or a word, without what people vary in typing it."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold().rstrip(".\0")


def split_unit(name: str) -> tuple[str, str]:
    """The name and the unit in a heading such as `Reflux (t/h)`."""
    found = re.fullmatch(r"(.*\S)\s+[(\[]([^()\[\]]{1,12})[)\]]", name)
    return (found[1], found[2]) if found and not found[2].isdigit() else (name, "")


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    names = list(names)
    if wanted in names:
        return wanted
    alike = [name for name in names if plain(name) == plain(wanted)]
    alike = alike or [name for name in names if plain(split_unit(name)[0]) == plain(wanted)]
    return alike[0] if len(alike) == 1 else None


def column_name(wanted: str, names: list[str], source: str) -> str:
    if (name := find_name(wanted, names)) is None:
        raise InputError(f'{source} has no column "{wanted}". {suggestion(wanted, names)}')
    return name


def cells_named(names: list[str], scan: Mapping[str, Any]) -> list[Any]:
    """NaN for a name that is absent, unless all are."""
    given = list(map(str, scan.keys()))
    found = [find_name(name, given) or find_name(split_unit(name)[0], given) for name in names]
    if given and not any(found):
        column_name(names[0], given, "The scan")
    return [np.nan if name is None else scan[name] for name in found]


def number_in(cell: Any, otherwise: float = np.nan) -> float:
    try:
        return float(cell)
    except TypeError, ValueError, OverflowError:
        return otherwise


def instant(time: object) -> tuple[int, bool]:
    """Microseconds since 1970, and whether the time has a zone. A number is seconds since 1970."""
    try:
        if isinstance(time, str):
            time = datetime.fromisoformat(time)
        if isinstance(time, datetime):
            zoned = time.tzinfo is not None
            return datetime.__sub__(time, UTC_EPOCH if zoned else EPOCH) // MICROSECOND, zoned
        if isinstance(time, np.datetime64) and not np.isnat(time):
            return int(time.astype("datetime64[us]").astype(np.int64)), False
        return round(time * SECOND), False  # type: ignore[operator]
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{time!r} is not a time. Give a datetime, or text such as 2026-03-01T08:00."
        ) from error


UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
