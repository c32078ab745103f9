"""A project's date, and the price level at that date."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from softgauge.arrays import Array
from softgauge.data.aliases import bare, called, needed_column
from softgauge.data.table import SECOND, Table
from softgauge.errors import InputError
from softgauge.graph import Signal, where
from softgauge.sensor.given import is_given

CLOCK_YEAR = "date (year)"  # the column that stands for a table's own dates
YEARS = (
    "(price|cost|base|tender|bid|contract|award)(year|date)",
    "(start)?(year|date)(started|built)?|.*年份?",
)
PARTS = {"quarter": 4, "month": 12}
INDEX = "(price|cost|tender|construction|building)*index|cpi|cci|tpi|.*指数"
OF_PRICES = ".*(index|cpi|cci|tpi|price|cost|指数).*"


def with_year(table: Table) -> Table:
    if not table.clock:
        return table
    years = 1970 + (table.clock.instants + table.clock.offsets) / (365.2425 * 86400 * SECOND)
    return replace(table, numbers=table.numbers | {CLOCK_YEAR: years})


def date_columns(table: Table, given: str | None) -> dict[str, float]:
    """The year, and perhaps its quarter or month, each with its worth in years."""
    found = [name for pattern in YEARS for name in called(list(table.numbers), pattern)]
    if given and not (table.clock and bare(given) not in map(bare, table.names)):
        found = [needed_column(table, "", given, "--date", "the date")]
    elif table.clock:
        found = [CLOCK_YEAR]
    found = [name for name in found if np.isfinite(table.numbers[name]).mean() > 0.8]
    if not found:
        return {}
    stem = bare(found[0]).replace("year", "")
    parts = [(name, 1 / PARTS[part]) for part in PARTS for name in called(list(table.numbers), stem + part)]
    return {found[0]: 1.0, **dict(parts[:1] * (found[0] != CLOCK_YEAR))}


def dates_of(table: Table, columns: dict[str, float]) -> Array:
    year, *parts = (
        np.where(np.isfinite(table.numbers[name]), table.numbers[name], np.nan) for name in columns
    )
    worth = list(columns.values())[-1]
    return year + sum(np.nan_to_num((part - 1) * worth) for part in parts)


def of_the_date(table: Table, names: Sequence[str], dates: Array) -> list[str]:
    """The columns that projects of one date always share: the economy's figures, not the project's."""
    order = np.argsort(dates)
    same = np.diff(dates[order]) == 0
    if same.sum() < 8:
        return []
    columns = {name: table.numbers[name][order] for name in names if name in table.numbers}
    return [
        name
        for name, values in columns.items()
        if len(np.unique(values)) > 4 and (values[1:] == values[:-1])[same].mean() > 0.95
    ]


@dataclass(frozen=True)
class Prices:
    """The mean log of the index `columns`, or else a curve over the dates that goes on at its last rate."""

    columns: list[str]
    dates: Array
    logs: Array
    told: str

    @classmethod
    def from_file(cls, table: Table) -> Prices:
        table = with_year(table)
        when = date_columns(table, None)
        others = [name for name in table.numbers if name not in when]
        values = called(others, OF_PRICES) or others
        if not when or len(values) != 1:
            raise InputError(
                f"{table.source} must have a year or a date, and one column with the price index."
            )
        dates, index = dates_of(table, when), table.numbers[values[0]]
        usable = np.isfinite(dates) & np.isfinite(index)
        if (index[usable] <= 0).any() or len(np.unique(dates[usable])) < 2:
            raise InputError(
                f'{table.source}: "{values[0]}" must be above 0, and given for two dates or more.'
            )
        return cls([], *_curve(dates[usable], np.log(index[usable])), f"the index in {table.source}")

    @classmethod
    def from_columns(cls, table: Table, columns: list[str], dates: Array | None) -> Prices:
        values = np.column_stack([table.numbers[name] for name in columns])
        usable = (np.isfinite(values) & (values > 0)).all(axis=1)
        dates = np.zeros(table.rows) if dates is None else dates
        if (usable := usable & np.isfinite(dates)).mean() < 0.5:
            raise InputError(f'{table.source}: the price index "{columns[0]}" must be a number above 0.')
        told = (
            f'"{columns[0]}"'
            if len(columns) == 1
            else f'the mean of {len(columns)} indices, such as "{columns[0]}"'
        )
        return cls(columns, *_curve(dates[usable], np.log(values[usable]).mean(axis=1)), told)

    def signal(self, date: Signal, indices: Signal | None) -> Signal:
        """The log of the price level, which is 0 at the last date."""
        level = date.builder.constant(0.0)
        if len(self.dates) > 1:
            recent = min(int(np.searchsorted(self.dates, self.dates[-1] - 3)), len(self.dates) - 2)
            onward = (self.logs[-1] - self.logs[recent]) / (self.dates[-1] - self.dates[recent])
            bends = np.diff([0, *np.diff(self.logs) / np.diff(self.dates), onward])
            level = (date - self.dates).at_least(0).affine(bends, self.logs[0] - self.logs[-1])
        if indices is None:
            return level
        usable = is_given(indices) * (indices > 0)
        own = where(usable, indices, 1.0).map("log").affine([1 / len(indices)] * len(indices), -self.logs[-1])
        return where(usable.reduce("sum") > len(indices) - 0.5, own, level)


def rising(table: Table, names: Sequence[str], dates: Array) -> list[str]:
    """Those that are named as prices, and grow with the date as prices do."""
    known = np.isfinite(dates)
    columns = {name: table.numbers[name][known] for name in names}
    found = [
        name
        for name, values in columns.items()
        if np.isfinite(values).all()
        and values.min() > 0
        and np.corrcoef(np.log(values), dates[known])[0, 1] > 0.9
    ]
    return called(found, OF_PRICES)


def _curve(dates: Array, logs: Array) -> tuple[Array, Array]:
    knots, places = np.unique((dates * 12).round() / 12, return_inverse=True)
    return knots, np.bincount(places, logs) / np.bincount(places)
