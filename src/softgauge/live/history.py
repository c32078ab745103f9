"""The store's record as tables that `predict` and `fit` read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from softgauge.data.table import MARKED_BAD, SECOND, Clock
from softgauge.data.writing import Results
from softgauge.durations import Duration, seconds
from softgauge.errors import InputError
from softgauge.files import PathLike, check_outputs
from softgauge.live.labs import sampling_time
from softgauge.live.plant import Plant, read_plant
from softgauge.live.record import PAGE, Layout, Record, Scan
from softgauge.live.roles import opened
from softgauge.sensor.checks import STATUSES

QUARTER_HOUR = 900 * SECOND  # clocks change only on these


def history(
    plant_file: PathLike,
    sensor: str,
    since: Any = None,
    until: Any = None,
    every: Duration | None = None,
    inputs_only: bool = False,
) -> Results:
    """A row for each scan, or for the first in each step of `every`. A bad input reads "Bad"."""
    with opened(plant_file, sensor) as (plant, store, roles):
        record = Record(store, roles.id)
        first, last = _limit(plant, since, "00:00"), _limit(plant, until, "23:59:59.999999")
        scans = record.after(record.tick_before(first) if first else 0)
        if last:
            scans = (scan for scan in scans if scan.time <= last)
        if every and (step := round(seconds(every) * SECOND)):
            scans = (next(alike) for _, alike in groupby(scans, lambda scan: scan.time // step))
        frames = [_frame(layout, page, inputs_only) for layout, page in _pages(scans)]
    if not frames:
        when = " in that time" if since or until else ""
        raise InputError(f"{plant.store} holds no scans of {sensor}{when}.")
    frame = pl.concat(frames, how="diagonal_relaxed")
    frame = frame.with_columns(_worded(column) for column in frame if column.dtype == pl.Float64)
    columns = {column.name: column for column in frame.drop("time")}
    return Results.of(columns, _clock(plant, frame["time"].to_numpy()))


def lab_history(plant_file: PathLike, sensor: str) -> Results:
    """Each result is reported at the scan that applied it. Withdrawn ones are left out."""
    with opened(plant_file, sensor) as (plant, store, roles):
        rows = store.db.execute(
            """SELECT sampled, applied, target, value FROM labs l
            WHERE sensor = ? AND tick NOTNULL AND value NOTNULL
            AND NOT EXISTS (SELECT 1 FROM labs WHERE sensor = l.sensor AND sampled = l.sampled
                AND target = l.target AND id >= l.id AND outcome = 'withdrawn')
            ORDER BY tick, due, id""",
            [roles.id],
        ).fetchall()
    if not rows:
        raise InputError(f"{plant.store} holds no lab results of {sensor} that have been applied.")
    named = [
        {
            "sampled": plant.shown(sampled).isoformat(),
            "reported": plant.shown(applied).isoformat(),
            target: value,
        }
        for sampled, applied, target, value in rows
    ]
    return Results(pl.DataFrame(named, infer_schema_length=None))


def save_history(
    plant_file: Path, sensor: str, output: Path, labs: Path | None, **span: Any
) -> dict[Path, int]:
    """Returns the number of rows in each file."""
    if labs and labs.resolve() == output.resolve():
        raise InputError("-o and --labs need a file each.")
    check_outputs([output, *([labs] if labs else [])], read_plant(plant_file).files)
    tables = {output: history(plant_file, sensor, **span)} | (
        {labs: lab_history(plant_file, sensor)} if labs else {}
    )
    for path, table in tables.items():
        table.save(path)
    return {path: len(table.frame) for path, table in tables.items()}


def _limit(plant: Plant, when: Any, clock: str) -> int | None:
    """A date alone is at this time of the `clock`."""
    return when and sampling_time(plant, f"{when}T{clock}" if len(str(when)) == len("2026-03-01") else when)


def _pages(scans: Iterable[Scan]) -> Iterator[tuple[Layout, Sequence[Scan]]]:
    for layout, alike in groupby(scans, lambda scan: scan.layout):
        for page in batched(alike, PAGE, strict=False):
            yield layout, page


def _frame(layout: Layout, scans: Sequence[Scan], inputs_only: bool) -> pl.DataFrame:
    _, times, _, statuses, reasons, numbers = zip(*scans, strict=True)
    cells = list(zip(*numbers, strict=True))
    columns = {name: _column(each, MARKED_BAD) for name, each in zip(layout.inputs, cells, strict=False)}
    if not inputs_only:
        outputs = zip(layout.outputs, cells[len(layout.inputs) :], strict=True)
        columns |= {name + "_estimate" * (name in columns): _column(each, None) for name, each in outputs}
        columns |= {"status": pl.Series(STATUSES).gather(list(statuses)), "reason": pl.Series(reasons)}
    return pl.DataFrame(
        {name + "_" * (name == "time"): column for name, column in columns.items()} | {"time": times}
    )


def _column(cells: tuple[Any, ...], bad: float | None) -> pl.Series:
    if str in set(map(type, cells)):
        return pl.Series(
            [None if cell is None or cell != cell else str(cell) for cell in cells], dtype=pl.String
        )
    column = pl.Series(cells, dtype=pl.Float64)
    return (column if bad is None else column.fill_null(bad)).fill_nan(None)


def _worded(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).replace("inf", "Bad") if column.is_infinite().any() else column


def _clock(plant: Plant, times: Any) -> Clock:
    quarters, places = np.unique(times // QUARTER_HOUR, return_inverse=True)
    offsets = [plant.shown(quarter * QUARTER_HOUR).utcoffset() for quarter in quarters.tolist()]
    return Clock(
        times, np.array(offsets, "timedelta64[us]").astype(np.int64)[places], True, plant.settings.timezone
    )
