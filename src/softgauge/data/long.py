"""A table with one row for each reading, turned into one with a column for each tag."""

import re

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data import roles
from softgauge.data.joining import in_time_order, joined
from softgauge.data.options import ReadOptions
from softgauge.data.sheet import Sheet
from softgauge.data.table import Clock, Table, plain
from softgauge.data.times import Stamps
from softgauge.data.values import add_column, marked, values_of
from softgauge.data.zones import clock_of
from softgauge.errors import InputError


def long_table(
    sheet: Sheet,
    free: list[str],
    tags: list[str],
    value: str,
    rows: Array,
    clock: Clock,
    reports: Array | None,
    options: ReadOptions,
) -> Table:
    sheet.understood.append(
        f"one row for each reading, named by {' / '.join(tags)}, with its value in {value}"
    )
    texts = [
        sheet.columns[name][rows]
        .cast(pl.String)
        .str.strip_chars()
        .str.strip_suffix(".0" if sheet.columns[name].dtype.is_float() else "")
        for name in tags
    ]
    frame = pl.select(
        pl.concat_str(texts, separator=" / ", ignore_nulls=True).alias("tag"), time=pl.Series(clock.instants)
    )
    others = [name for name in free if name not in (*tags, value)]
    marks = [
        bad
        for name in others
        if (bad := roles.marked_bad(name, sheet.columns[name][rows], codes=True)) is not None
    ]
    unit_column = next((name for name in others if re.fullmatch(r"(\w+[ _])?units?|uom", plain(name))), None)
    if not options.tag_column:
        _refuse_mixed_series(
            sheet, frame, [name for name in others if not roles.QUALITY.fullmatch(name)], rows, tags
        )
    bad, parts = np.logical_or.reduce(marks) if marks else np.zeros(len(rows), bool), []
    for tag, places in frame.with_row_index().group_by("tag", maintain_order=True).agg("index").iter_rows():
        if not tag or tag.startswith("$RT_"):  # WinCC's markers for a start or a stop
            continue
        at = np.array(places)
        values = values_of(sheet, tag, sheet.columns[value][rows[at]], options.decimal, rows[at])
        if values.numbers is not None:
            values.numbers = marked(values.numbers, bad[at], values.rejected)
        own = (
            clock[at]
            if clock.zoned
            else clock_of(sheet.source, Stamps(clock.instants[at] + clock.offsets[at]), None)
        )
        part = Table(sheet.source, len(at), {}, clock=own, reported=None if reports is None else reports[at])
        units = (
            sheet.columns[unit_column][rows[at]]
            .drop_nulls()
            .cast(pl.String)
            .str.strip_chars()
            .replace("", None)
            .drop_nulls()
            .unique(maintain_order=True)
            if unit_column
            else []
        )
        if len({plain(unit) for unit in units}) > 1:
            sheet.doubts.append(
                f'"{tag}" comes in several units: {", ".join(units)}. They were not converted.'
            )
        add_column(part, tag, values, units[0] if len(units) else "")
        parts.append(in_time_order(part))
    if not parts:
        raise InputError(f"{sheet.source} has no rows of data.")
    return joined(parts, options.period)


def _refuse_mixed_series(
    sheet: Sheet, frame: pl.DataFrame, others: list[str], rows: Array, tags: list[str]
) -> None:
    """If a tag has several readings at one time, and another column tells them apart, it names them too."""
    first = frame.head(20_000)
    if (distinct := first.n_unique()) > 0.9 * first.height:
        return
    for name in others:
        column = sheet.columns[name][rows[: first.height]]
        if not column.dtype.is_numeric() and first.with_columns(other=column).n_unique() > 1.1 * distinct:
            options = " ".join(f'--tag-column "{tag}"' for tag in [name, *tags])
            raise InputError(
                f'{sheet.source}: readings with one name and time differ in "{name}". '
                f"If that is part of the name, pass {options}."
            )
