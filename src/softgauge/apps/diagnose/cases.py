"""The case base, which a model carries so that it can learn from a confirmed case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec import Struct

from softgauge.apps.diagnose.symptoms import understood, unread, with_scales
from softgauge.arrays import Array
from softgauge.build.cases import case_names, inputs_of
from softgauge.data.aliases import called
from softgauge.data.labs import values_of
from softgauge.data.table import Table, find_name, plain
from softgauge.errors import InputError
from softgauge.sensor import Tag
from softgauge.sensor.given import MISSING, given_in

CAUSE = "(fault|cause|diagnosis|class|label)(type|class|code)?|rootcause|故障.*|原因"
LEAST_CASES, MOST_CASES, MOST_CAUSES, MOST_SYMPTOMS = 6, 50_000, 100, 300


class Cases(Struct):
    target: str
    names: list[str]
    causes: list[str]
    confirmed: list[bool]
    numbers: dict[str, list[float | None]]
    words: dict[str, list[str]]

    def __post_init__(self) -> None:
        columns: list[Sequence[object]] = [
            self.causes,
            self.confirmed,
            *self.numbers.values(),
            *self.words.values(),
        ]
        if any(len(column) != len(self.names) for column in columns):
            raise ValueError("the case base's columns differ in length")

    def table(self) -> Table:
        numbers = {name: np.array(values, float) for name, values in self.numbers.items()}
        words = {name: np.array(values, object) for name, values in self.words.items()}
        return Table(
            "the case base", len(self.names), numbers, words | {self.target: np.array(self.causes, object)}
        )

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"case": self.names, **self.numbers, **self.words, self.target: self.causes}, strict=False
        )

    def with_confirmed(self, table: Table, causes: Sequence[str]) -> Cases:
        """A case that was confirmed before with the same symptoms is amended, so a slip can be undone."""
        names = [f"confirmed {sum(self.confirmed) + row + 1}" for row in range(table.rows)]
        names = [
            name if own.startswith("row ") else own
            for own, name in zip(case_names(table), names, strict=True)
        ]
        new = Cases(
            self.target, names, list(causes), [True] * table.rows, *_columns(table, self.numbers, self.words)
        )
        old, added = self._symptoms(), {symptoms: row for row, symptoms in enumerate(new._symptoms())}
        kept = [row for row, symptoms in enumerate(old) if not (self.confirmed[row] and symptoms in added)]

        def both[Cell](mine: list[Cell], theirs: list[Cell]) -> list[Cell]:
            return [mine[row] for row in kept] + [theirs[row] for row in added.values()]

        return Cases(
            self.target,
            both(self.names, new.names),
            both(self.causes, new.causes),
            both(self.confirmed, new.confirmed),
            {name: both(values, new.numbers[name]) for name, values in self.numbers.items()},
            {name: both(values, new.words[name]) for name, values in self.words.items()},
        )

    def _symptoms(self) -> list[tuple[object, ...]]:
        return list(
            zip(*self.numbers.values(), *(map(plain, each) for each in self.words.values()), strict=True)
        )


@dataclass(frozen=True)
class CaseBase:
    cases: Cases
    tags: list[Tag]
    given: Array
    causes: tuple[str, ...]
    codes: Array
    confirmed: Array
    notes: list[str]


def cases_in(table: Table, target: str | None, ignore: Sequence[str]) -> tuple[Cases, list[str]]:
    if not (found := [table.name(target)] if target else called(table.names, CAUSE)[:1]):
        raise InputError(
            f"Name the column of causes with --target. {table.source} has: {', '.join(table.names[:12])}."
        )
    rows, names = np.flatnonzero(table.text(found[0]) != ""), case_names(table)
    notes = [
        *table.doubts,
        *[f'{table.rows - len(rows)} rows have no "{found[0]}", and are left out.']
        * (len(rows) < table.rows),
    ]
    if not LEAST_CASES <= len(rows) <= MOST_CASES:
        raise InputError(
            f"{table.source} has {len(rows):,} diagnosed cases. It takes {LEAST_CASES} to {MOST_CASES:,}."
        )
    table = table[rows]
    table = understood(table, [Tag(name, 0, 0, 0) for name in table.numbers])
    tags, unused = inputs_of(table, found, ignore, keep_sparse=True)
    if len(tags) > MOST_SYMPTOMS:
        raise InputError(
            f"{table.source} has {len(tags)} symptoms. Leave {MOST_SYMPTOMS} at most, with --ignore."
        )
    words = [tag.name for tag in tags if with_scales(tag, table).words]
    columns = _columns(table, [tag.name for tag in tags if tag.name not in words], words)
    causes = table.text(found[0]).tolist()
    return Cases(
        found[0], [names[row] for row in rows], causes, [False] * len(rows), *columns
    ), notes + unused + unread(table, tags)


def _columns(
    table: Table,
    numbers: Iterable[str],
    words: Iterable[str],
) -> tuple[dict[str, list[float | None]], dict[str, list[str]]]:
    empty = np.full(table.rows, np.nan)
    values = {name: table.numbers.get(find_name(name, table.names) or "", empty).tolist() for name in numbers}
    return (
        {name: [each if np.isfinite(each) else None for each in column] for name, column in values.items()},
        {name: table.text(table.name(name)).tolist() for name in words},
    )


def base_of(cases: Cases, notes: list[str], source: str) -> CaseBase:
    table = cases.table()
    causes = tuple(sorted({plain(word): word for word in reversed(cases.causes)}.values()))
    if not 2 <= len(causes) <= MOST_CAUSES:
        raise InputError(
            f'{source}: "{cases.target}" names {len(causes)} cause{"s" * (len(causes) > 1)}. '
            "A diagnosis chooses "
            f"among 2 to {MOST_CAUSES}; healthy cases may be one of them."
        )
    tags = [with_scales(tag, table) for tag in inputs_of(table, [cases.target], [], keep_sparse=True)[0]]
    codes, given = values_of(table, cases.target, causes).astype(int), given_in(table, tags)
    if lone := [cause for cause, count in zip(causes, np.bincount(codes), strict=True) if count == 1]:
        notes = [
            *notes,
            f"One case is all that is known of {', '.join(lone[:12])}, so that cannot be validated.",
        ]
    if (given == MISSING).all(axis=1).any():
        notes = [*notes, f"{(given == MISSING).all(axis=1).sum()} cases have no symptom at all."]
    return CaseBase(cases, tags, given, causes, codes, np.array(cases.confirmed), notes)
