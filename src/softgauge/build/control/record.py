"""From a table to an experiment: even scans, no spikes, and unbroken stretches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control.experiment import Experiment
from softgauge.control.scans import Scans, held
from softgauge.data.table import Table
from softgauge.errors import InputError
from softgauge.graph import short
from softgauge.sensor import Tag

LEAST_ROWS = 60
LEAST_STRETCH = 20
MOST_INPUTS = 12
GRACE = 2  # scans for which an input's last value stands in


@dataclass(frozen=True)
class PlantRecord:
    """`values` has a column for each tag, and the target is the last. What cannot be used is NaN."""

    tags: list[Tag]
    values: Array
    restarts: Array
    period: float
    notes: list[str]

    def experiment(self) -> Experiment:
        standard = (self.values - [tag.usual for tag in self.tags]) / [tag.spread for tag in self.tags]
        inputs, ages = zip(*map(held, standard[:, :-1].T), strict=True)
        u, y = np.column_stack(inputs), standard[:, -1]
        usable = np.isfinite(u).all(axis=1) & (np.max(ages, axis=0) <= GRACE)
        edges = np.flatnonzero(self.restarts | np.diff(usable, prepend=False))
        stretches = [
            (int(start + np.isfinite(y[start:stop]).argmax()), int(stop))
            for start, stop in zip(edges, [*edges[1:], len(y)], strict=True)
            if usable[start] and np.isfinite(y[start:stop]).sum() >= LEAST_STRETCH
        ]
        if (rows := sum(np.isfinite(y[start:stop]).sum() for start, stop in stretches)) < LEAST_ROWS:
            raise InputError(
                f"Only {rows} rows have the inputs and the target in unbroken stretches, and at least "
                f"{LEAST_ROWS} are needed. Give a longer record, or one with fewer gaps."
            )
        return Experiment(np.nan_to_num(u), y, stretches)

    def inverse(self, lead: int) -> PlantRecord:
        """The first input and the target change places, and the target is read `lead` scans ahead."""
        order = [-1, *range(1, len(self.tags) - 1), 0]
        values = self.values[:, order]
        values[:, 0] = np.append(values[:, 0], np.full(lead, np.nan))[lead:]
        return PlantRecord([self.tags[k] for k in order], values, self.restarts, self.period, self.notes)


def plant_record(table: Table, inputs: Sequence[str], target: str) -> PlantRecord:
    names = [table.name(name) for name in (*inputs, target)]
    if len(set(names)) < len(names) or not 1 <= len(inputs) <= MOST_INPUTS:
        raise InputError(f"Name 1 to {MOST_INPUTS} inputs, each once, and a target that is none of them.")
    scans, tags, notes = Scans.of(table, table.period), [], list(table.doubts)
    values = np.column_stack([scans.inputs(names[:-1]), scans.values(names[-1])])
    for name, column in zip(names, values.T, strict=True):
        column[~(np.abs(column) < 1e30)] = np.nan
        if count := (wild := _wild(column, name == names[-1])).sum():
            notes.append(f'{count:,} of the values of "{name}" are spikes, and were left out.')
        column[wild] = np.nan
        known = column[np.isfinite(column)]
        if not len(known) or not np.ptp(known):
            raise InputError(f'"{name}" never moves in {table.source}, so nothing can be learned about it.')
        low, high, usual, spread = short([known.min(), known.max(), known.mean(), known.std()], 12).tolist()
        tags.append(Tag(name, low, high, usual, spread, table.units.get(name, "")))
    return PlantRecord(tags, values, scans.restarts, table.period, notes)


def _wild(column: Array, smooth: bool) -> Array:
    """Values far from all the rest and, in what should be smooth, leaps that are taken straight back."""
    rows, wild = np.flatnonzero(np.isfinite(column)), np.zeros(len(column), bool)
    if len(rows) < LEAST_STRETCH:
        return wild
    known = column[rows]
    low, high = np.quantile(known, [0.02, 0.98])
    wild[rows] = (np.abs(known - (low + high) / 2) > 6 * (high - low)) & (high > low)
    if smooth:
        moves = np.diff(known)
        least = max(5 * np.quantile(np.abs(moves), 0.95), 0.1 * (high - low))
        leaps = np.minimum(np.abs(moves[:-1]), np.abs(moves[1:])) > least
        wild[rows[1:-1]] |= leaps & (moves[:-1] * moves[1:] < 0) & (least > 0)
    return wild
