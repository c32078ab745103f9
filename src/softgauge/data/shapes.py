"""From a sheet to a table: wide, long, or with one time column for each tag."""

import re
from dataclasses import replace

import numpy as np

from softgauge.arrays import Array
from softgauge.cores import side_by_side
from softgauge.data import roles
from softgauge.data.cells import IS_UNNAMED, TIME_WORDS
from softgauge.data.describe import listed
from softgauge.data.joining import in_time_order, joined
from softgauge.data.long import long_columns, long_table
from softgauge.data.options import ReadOptions
from softgauge.data.quality import Marks, judged_by, marks_of
from softgauge.data.rows import timed_rows, untimed_rows
from softgauge.data.sheet import Sheet
from softgauge.data.table import NO_TIME, Clock, Table
from softgauge.data.times import Stamps, stamps_of
from softgauge.data.values import Values, add_column, values_of
from softgauge.data.zones import clock_of
from softgauge.errors import InputError


def table_of(sheet: Sheet, options: ReadOptions) -> Table:
    found = roles.time_columns(sheet, options)
    groups = [*found.times, *filter(None, [found.reported])]
    free = [
        name
        for name in sheet.columns
        if name not in found.unused and not any(name in group for group in groups)
    ]
    stamps = stamps_of(sheet, groups, options.date_order)
    sheet.understood += [f"time from {' + '.join(group)}" for group in found.times[:1]] or ["no time column"]
    sheet.understood += [f"report time from {' + '.join(found.reported)}"] * bool(found.reported)
    sheet.doubts += [
        f'"{name}" also holds times, and was not used. Name it with --time or --reported.'
        for name in found.unused
    ]
    if not found.times:
        table = _wide(sheet, free, untimed_rows(sheet), options)
    elif len(found.times) > 1:
        sheet.understood.append("each tag has its own time column")
        names = list(sheet.columns)
        starts = [names.index(group[0]) for group in found.times]
        owned = [
            [name for name in names[start:end] if name in free and not _is_spacer(sheet, name)]
            for start, end in zip(starts, [*starts[1:], None], strict=True)
        ]
        parts = zip(found.times, stamps, owned, strict=False)
        table = joined(
            [
                _timed(sheet, group, own, None, _renamed(sheet, group, tags), options)
                for group, own, tags in parts
            ],
            options.period,
        )
    else:
        table = _timed(sheet, found.times[0], stamps[0], stamps[1] if found.reported else None, free, options)
    if not table.rows or not table.names:
        raise InputError(f"{sheet.source} has no rows of data.")
    return replace(
        table, source=sheet.source, understood=sheet.understood, doubts=[*sheet.doubts, *table.doubts]
    )


def _is_spacer(sheet: Sheet, name: str) -> bool:
    return bool(IS_UNNAMED.fullmatch(name)) and not sheet.columns[name].count()


def _renamed(sheet: Sheet, group: list[str], tags: list[str]) -> list[str]:
    """A tag's name may stand over its time column, and nothing, or just "Value", over its values."""
    if (
        len(tags) == 1
        and re.fullmatch(r"(?i)column \d+|value( \(\d+\))?", tags[0])
        and not TIME_WORDS.search(group[0])
    ):
        sheet.columns[group[0]] = sheet.columns[tags[0]]
        return group[:1]
    return tags


def _timed(
    sheet: Sheet,
    group: list[str],
    stamps: Stamps,
    reported: Stamps | None,
    free: list[str],
    options: ReadOptions,
) -> Table:
    rows = timed_rows(sheet, group, stamps, free)
    clock = _clock(sheet, stamps, rows, options)
    reports = None
    if reported is not None:
        reports = reported.wall[rows].copy()
        known = reports != NO_TIME
        report_clock = _clock(sheet, reported, np.arange(len(stamps.wall))[rows][known], options)
        if known.any() and report_clock.zoned != clock.zoned:
            raise InputError(
                f"{sheet.source}: one of its two times has a zone and the other does not. Pass --timezone."
            )
        reports[known] = report_clock.instants
    places = np.arange(len(stamps.wall))[rows]
    if not options.wide and (long := long_columns(sheet, free, places, clock.instants, options)):
        return long_table(sheet, free, long, places, clock, reports, options)
    table = replace(_wide(sheet, free, rows, options), rows=len(places), clock=clock, reported=reports)
    return in_time_order(table)


def _apply(sheet: Sheet, table: Table, name: str, marks: Marks, tags: list[str]) -> None:
    for tag in tags:
        table.numbers[tag] = marks.applied(table.numbers[tag], table.rejected.setdefault(tag, {}))
    if tags:
        sheet.understood.append(f'"{name}" is the quality of {listed([f'"{tag}"' for tag in tags])}')
        for part in (table.numbers, table.words, table.units, table.rejected):
            part.pop(name, None)
    elif marks.rows.any():
        sheet.doubts.append(f'"{name}" marks some rows as bad, but names no tag. It was read as words.')


def _clock(sheet: Sheet, stamps: Stamps, rows: Array | slice, options: ReadOptions) -> Clock:
    offsets = None if stamps.offsets is None else stamps.offsets[rows]
    return clock_of(sheet.source, Stamps(stamps.wall[rows], offsets, stamps.zone), options.timezone)


def _wide(sheet: Sheet, free: list[str], rows: Array | slice, options: ReadOptions) -> Table:
    table = Table(sheet.source, len(rows) if isinstance(rows, np.ndarray) else 0, {})
    places = rows if isinstance(rows, np.ndarray) else None
    free = [name for name in free if not _is_spacer(sheet, name)]
    marks = {name: found for name in free if (found := marks_of(name, sheet.columns[name][rows], long=False))}

    def converted(name: str) -> Values:
        column = sheet.columns.pop(name)[rows]  # each column's memory is freed as it is converted
        return values_of(sheet, name, column, options.decimal, places)

    for name, values in zip(free, side_by_side(converted, free), strict=True):
        if values.numbers is not None and roles.numbers_rows(name, values.numbers):
            sheet.understood.append(f'"{name}" numbers the rows')
        else:
            add_column(table, name, values, sheet.units.get(name, ""))
    tags = [tag for tag in table.numbers if tag not in marks]
    for name, found in marks.items():
        if name != "status" or "reason" not in free:  # softgauge's own speaks of its estimate
            _apply(sheet, table, name, found, judged_by(name, found, free, tags))
    return table
