"""A table as evenly spaced scans. Without time, each row is one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.data.table import SECOND, Table
from softgauge.durations import spoken
from softgauge.errors import InputError

LONGEST_GAP = 10  # scans without any row, after which the plant's state is no longer known


@dataclass(frozen=True)
class Scans:
    """`of_row` is each row's scan. `restarts` is true in the first scan, and after each gap."""

    table: Table
    of_row: Array
    restarts: Array

    @classmethod
    def of(cls, table: Table, period: float) -> Scans:
        steps = np.ones(table.rows, int)
        if period and table.clock:
            if table.period > LONGEST_GAP * period:
                raise InputError(
                    f"{table.source} has a row every {spoken(table.period)}, but the model needs one every "
                    f"{spoken(period)}. Export the history at that step."
                )
            ticks = np.floor((table.time - table.time[0]) / (period * SECOND) + 0.499).astype(int)
            steps[1:] = np.diff(ticks)
        gaps = steps > LONGEST_GAP
        of_row = np.cumsum(np.where(gaps, 1, steps)) - 1
        restarts = np.zeros(of_row[-1] + 1, bool)
        restarts[0] = restarts[of_row[gaps]] = True
        return cls(table, of_row, restarts)

    def values(self, name: str) -> Array:
        """The first number in each scan: NaN if there is none, and infinity if it is marked as bad."""
        name = self.table.name(name)
        if name not in self.table.numbers:
            raise InputError(f'"{name}" in {self.table.source} holds words, and numbers are needed.')
        column, values = self.table.numbers[name], np.full(len(self.restarts), np.nan)
        rows = np.flatnonzero(~np.isnan(column))
        scans, first = np.unique(self.of_row[rows], return_index=True)
        values[scans] = column[rows[first]]
        return values

    def inputs(self, names: Sequence[str]) -> Array:
        """A tag that is mostly empty is stored on change, and keeps its value until the next."""
        columns = [self.values(name) for name in names]
        sparse = [self.table.clock is not None and np.isnan(column).mean() > 0.4 for column in columns]
        return np.column_stack([held(c)[0] if keep else c for c, keep in zip(columns, sparse, strict=True)])


def held(values: Array) -> tuple[Array, Array]:
    """Each NaN replaced by the last value before it, and how many places back that was."""
    places = np.arange(len(values))
    last = np.maximum.accumulate(np.where(np.isnan(values), 0, places))
    return values[last], places - last
