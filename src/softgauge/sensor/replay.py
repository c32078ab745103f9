"""Run a sensor over a record, with each lab result arriving when it was reported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.cores import over_blocks
from softgauge.data.labs import Labs
from softgauge.data.table import Table
from softgauge.sensor import checks
from softgauge.sensor.tracker import OUTPUTS, Tracker

if TYPE_CHECKING:
    from softgauge.sensor.sensor import Sensor

type Arrival = tuple[int, int, int, int, float]  # row, reported, target, sampled, value
CHUNK = 4096  # rows that are laid out for the graph at a time


@dataclass(frozen=True)
class Replay:
    """`numbers` has the tracker's outputs for each row."""

    sensor: Sensor
    numbers: Array

    @property
    def status(self) -> Array:
        return self.numbers[:, 0].astype(int)

    @property
    def also(self) -> Array:
        return self.numbers[:, 3 + 4 * len(self.sensor.targets) :]

    def parts(self, target: int) -> Array:
        """Four rows: the estimate, its low and high ends, and the confidence."""
        parts = self.numbers[:, 3 + target :: len(self.sensor.targets)].T[:4]
        return np.where(self.status == checks.BAD, np.nan, parts)

    def columns(self) -> dict[str, Array | pl.Series]:
        columns: dict[str, Array | pl.Series] = {}
        several = sum(bool(target.classes) for target in self.sensor.targets) > 1
        for number, target in enumerate(self.sensor.targets):
            estimate, low, high, confidence = self.parts(number)
            name = f"{target.name}_estimate" if target.name in ("time", "status", "reason") else target.name
            if target.classes:
                columns[name] = _words(target.classes, estimate)
                columns[f"{name}_confidence" if several else "confidence"] = confidence
            else:
                columns |= {name: estimate, f"{name}_low": low, f"{name}_high": high}
        tags = len(self.sensor.tags)
        reasons = tuple(self.sensor.reason(*divmod(code, tags)) for code in range(len(checks.REASONS) * tags))
        columns["status"] = _words(checks.STATUSES, self.numbers[:, 0])
        return columns | {"reason": _words(reasons, self.numbers[:, 1] * tags + self.numbers[:, 2])}


def _words(words: tuple[str, ...], codes: Array) -> pl.Series:
    return pl.Series(words).gather(pl.Series(codes, nan_to_null=True).cast(pl.UInt32))


def replay(sensor: Sensor, table: Table, labs: Mapping[int, Labs], also: Sequence[str] = ()) -> Replay:
    """`labs` are by the target's number."""
    columns = [tag.column(table) for tag in sensor.tags]
    numbers = np.empty((table.rows, sum(sensor.graph.width(name) for name in [*OUTPUTS, *also])))
    if not sensor.period:

        def block(rows: slice) -> None:
            values = np.column_stack([column[rows] for column in columns])
            numbers[rows] = Tracker(sensor, also).scans(np.zeros(len(values), np.int64), values)

        over_blocks(block, table.rows, 16 * CHUNK, least=1)
        return Replay(sensor, numbers)
    tracker, times = Tracker(sensor, also), table.time
    arrivals = _arrivals(tracker, times, labs)
    for first in range(0, table.rows, CHUNK):
        values = np.column_stack([column[first : first + CHUNK] for column in columns])
        row, last = first, first + len(values)
        while row < last:
            while arrivals and arrivals[-1][0] <= row:
                _, _, target, sampled, value = arrivals.pop()
                tracker.record(target, sampled, value)
            end = row + 1 if tracker.waiting else min(arrivals[-1][0] if arrivals else last, last)
            numbers[row:end] = tracker.scans(times[row:end], values[row - first : end - first])
            row = end
    return Replay(sensor, numbers)


def _arrivals(tracker: Tracker, times: Array, labs: Mapping[int, Labs]) -> list[Arrival]:
    """The first to arrive comes last."""
    arrivals: list[Arrival] = []
    for target, ledger in tracker.ledgers.items():
        if target in labs:
            new = labs[target][(labs[target].sampled > ledger.time) & (labs[target].sampled >= times[0])]
            parts = (
                np.searchsorted(times, new.reported),
                new.reported,
                np.full(len(new), target),
                new.sampled,
                new.values,
            )
            arrivals += zip(*(part.tolist() for part in parts), strict=True)
    return sorted(arrivals, key=lambda arrival: arrival[1])[::-1]
