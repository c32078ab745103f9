"""Advice for every row of a table."""

import re
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from softgauge.arrays import Array
from softgauge.control.adviser import Adviser
from softgauge.control.aim import Aim
from softgauge.control.scans import held
from softgauge.cores import one_blas_thread, over_blocks
from softgauge.data.reading import read_like
from softgauge.data.table import SECOND, Table, find_name
from softgauge.data.writing import Results, like
from softgauge.errors import InputError
from softgauge.sensor import Sensor

MOST_ROWS = 100_000


def optimize(sensor: Sensor, data: Any, aim: Aim, **options: Any) -> Any:
    """A frame of advised settings and expected targets: pandas if that was given, else Polars."""
    return like(data, advice(sensor, data, aim, **options).frame)


def advice(sensor: Sensor, data: Any, aim: Aim, **options: Any) -> Results:
    table = read_like(data, sensor.reading, options)
    if table.rows > MOST_ROWS:
        raise InputError(
            f"{table.source} has {table.rows:,} rows, and the limit is {MOST_ROWS:,}, since each is a search "
            "of its own. Give fewer, or thin them with --period."
        )
    idle = _idle(sensor, table, aim)
    adviser = adviser_for(sensor, table, aim)
    rows, ages = present_rows(sensor, table), np.zeros(table.rows)
    if sensor.period:
        ages += (table.time - (sensor.learned_until or 0)) / SECOND if table.clock else 1e30
    with one_blas_thread():
        blocks = over_blocks(
            lambda some: list(map(adviser.for_row, rows[some], ages[some], strict=True)), table.rows, 16, 1
        )
    found = [each for block in blocks for each in block]
    columns: dict[str, Any] = {
        name: np.array([each.settings[name] for each in found]) for name in adviser.names
    }
    columns |= {
        name: np.where(np.isfinite(table.numbers[name]), table.numbers[name], np.nan) for name in idle
    }
    columns |= {name: np.array([each.expected[name] for each in found]) for name in adviser.targets}
    columns = {name + "_advised" * (name in ("time", "status", "reason")): v for name, v in columns.items()}
    columns |= {name: pl.Series([getattr(each, name) for each in found]) for name in ("status", "reason")}
    notes = [f'The model found no effect of "{name}", so it stays as it is.' for name in idle]
    return Results.of(columns, table.clock, notes)


def adviser_for(sensor: Sensor, table: Table, aim: Aim) -> Adviser:
    return Adviser(sensor, _without(aim, _idle(sensor, table, aim)))


def present_rows(sensor: Sensor, table: Table) -> Array:
    columns = [tag.column(table) for tag in sensor.tags]
    for place, tag in enumerate(sensor.tags):
        if tag.fresh and table.clock:  # it is stored on change
            values, ages = held(columns[place])
            stale = table.time - table.time[np.arange(table.rows) - ages] > tag.fresh * SECOND
            columns[place] = np.where(stale, np.nan, values)
    return np.column_stack(columns)


def _idle(sensor: Sensor, table: Table, aim: Aim) -> list[str]:
    """Settings that are in the table, but that the fit had no use for."""
    known = [tag.name for tag in sensor.tags] + [target.name for target in sensor.targets]
    names = [find_name(name, table.numbers) for name in aim.adjust if not find_name(name, known)]
    idle = [name for name in names if name]
    if idle and len(idle) == len(aim.adjust):
        raise InputError(f'The model found no effect of "{idle[0]}", so there is nothing to adjust.')
    return idle


def _without(aim: Aim, idle: list[str]) -> Aim:
    def kept(text: str) -> bool:
        return not find_name(re.split("[<>≤≥]", text)[0].strip(), idle)

    moves = {name: move for name, move in aim.max_move.items() if kept(name)}
    return replace(
        aim, adjust=[*filter(kept, aim.adjust)], bounds=[*filter(kept, aim.bounds)], max_move=moves
    )
