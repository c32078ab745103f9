"""From a sheet to a table: wide, long, or with one time column for each tag."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.cores import side_by_side
from softgauge.data import roles
from softgauge.data.cells import IS_TOTAL, TIME_WORDS, kind_of
from softgauge.data.joining import joined
from softgauge.data.options import ReadOptions
from softgauge.data.sheet import Sheet
from softgauge.data.table import MARKED_BAD, NO_TIME, Clock, Table, plain, split_unit
from softgauge.data.times import Stamps, stamps_of
from softgauge.data.values import Values, values_of
from softgauge.data.zones import clock_of
from softgauge.errors import InputError

EVERY_ROW = slice(None)
MOST_UNREADABLE = 0.001  # the share of rows whose time may be unreadable before the file is refused
FOOTER_ROWS = 10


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
        table = _wide(sheet, free, _untimed_rows(sheet), options)
    elif len(found.times) > 1:
        sheet.understood.append("each tag has its own time column")
        names = list(sheet.columns)
        starts = [names.index(group[0]) for group in found.times]
        owned = [
            [name for name in names[start:end] if name in free]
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


def _cells(sheet: Sheet, row: int) -> list[str]:
    return [str(cell).strip() for column in sheet.columns.values() if (cell := column[row]) is not None]


def _filled(sheet: Sheet, names: list[str], rows: Array | slice = EVERY_ROW) -> Array:
    columns = [sheet.columns[name][rows] for name in names]
    known = (
        column.str.strip_chars() != "" if column.dtype == pl.String else column.is_not_null()
        for column in columns
    )
    return np.logical_or.reduce([each.fill_null(False).to_numpy() for each in known])


def _untimed_rows(sheet: Sheet) -> Array:
    if not sheet.columns:
        raise InputError(f"{sheet.source} has no columns.")
    if not sheet.has_blank_rows:
        return np.arange(len(next(iter(sheet.columns.values()))))
    kept = _filled(sheet, list(sheet.columns))
    if (first := next(iter(sheet.columns))) and all(
        column.dtype == pl.String for column in sheet.columns.values()
    ):
        kept &= (sheet.columns[first] != first).fill_null(True).to_numpy()  # the header, repeated
    for row in np.flatnonzero(kept)[: -FOOTER_ROWS - 1 : -1].tolist():
        cells = _cells(sheet, row)
        is_total = IS_TOTAL.fullmatch(cells[0]) and all(
            (column.cast(pl.String) == cells[0]).sum() < 2 for column in sheet.columns.values()
        )
        is_remark = (
            len(cells) == 1 < len(sheet.columns) - 1
            and sheet.columns[first][row] is not None
            and kind_of(cells[0]) == "text"
            and " " in cells[0]
        )
        if not (is_total or is_remark):
            break
        sheet.understood.append(f'row {row + sheet.first_row} ("{cells[0][:30]}") is not data')
        kept[row] = False
    return np.flatnonzero(kept)


def _timed_rows(sheet: Sheet, group: list[str], stamps: Stamps, free: list[str]) -> Array | slice:
    """Rows without a time may be empty, a total or a repeated header. Otherwise data would be lost."""
    timed = stamps.wall != NO_TIME
    if timed.all():
        return EVERY_ROW
    untimed, lost = np.flatnonzero(~timed), []
    last = np.flatnonzero(timed)[-1] if timed.any() else len(timed)
    allowed = int(MOST_UNREADABLE * len(timed))
    for row in untimed[_filled(sheet, free, untimed)].tolist() if free else []:
        cells = _cells(sheet, row)
        written = " ".join(
            str(cell).strip() for name in group if (cell := sheet.columns[name][row]) is not None
        )
        if "number" not in (kind_of(str(sheet.columns[name][row]).strip()) for name in free):
            continue
        if any(map(IS_TOTAL.fullmatch, cells)) or (
            last < row <= last + FOOTER_ROWS and not re.search(r"\d", written)
        ):
            sheet.understood.append(f'row {row + sheet.first_row} ("{cells[0][:30]}") is not data')
            continue
        lost.append(row)
        if len(lost) > allowed:
            problem = f'"{written[:60]}" is not a time that can be read' if written else "the time is missing"
            raise InputError(
                f"{sheet.place(row)}: {problem}. Correct it, or pass --date-order or --time if either was "
                "mistaken."
            )
    if lost:
        sheet.doubts.append(
            f"{len(lost)} rows with no readable time were left out, the first being row "
            f"{lost[0] + sheet.first_row}."
        )
    return np.flatnonzero(timed)


def _timed(
    sheet: Sheet,
    group: list[str],
    stamps: Stamps,
    reported: Stamps | None,
    free: list[str],
    options: ReadOptions,
) -> Table:
    rows = _timed_rows(sheet, group, stamps, free)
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
    if not options.wide and (long := roles.long_columns(sheet, free, clock.instants, options)):
        return _long(sheet, free, *long, np.arange(len(stamps.wall))[rows], clock, reports, options)
    table = replace(
        _wide(sheet, free, rows, options), rows=len(clock.instants), clock=clock, reported=reports
    )
    return in_time_order(table)


def _clock(sheet: Sheet, stamps: Stamps, rows: Array | slice, options: ReadOptions) -> Clock:
    offsets = None if stamps.offsets is None else stamps.offsets[rows]
    return clock_of(sheet.source, Stamps(stamps.wall[rows], offsets, stamps.zone), options.timezone)


def in_time_order(table: Table) -> Table:
    return table[np.argsort(table.time, kind="stable")] if (np.diff(table.time) < 0).any() else table


def _wide(sheet: Sheet, free: list[str], rows: Array | slice, options: ReadOptions) -> Table:
    table = Table(sheet.source, len(rows) if isinstance(rows, np.ndarray) else 0, {})
    places = rows if isinstance(rows, np.ndarray) else None
    qualities = {name: sheet.columns[name][rows] for name in free if roles.QUALITY.fullmatch(name)}

    def converted(name: str) -> tuple[Values, bool]:
        column = sheet.columns.pop(name)[rows]  # each column's memory is freed as it is converted
        return values_of(sheet, name, column, options.decimal, places), column.count() > 0

    for before, name, (values, filled) in zip(
        [None, *free], free, side_by_side(converted, free), strict=False
    ):
        if (quality := roles.QUALITY.fullmatch(name)) and (
            tag := quality[1] or before or ""
        ) in table.numbers:
            bad = roles.marked_bad(name, qualities[name], codes=False)
            if bad is not None:
                table.numbers[tag] = _marked(table.numbers[tag], bad, table.rejected.setdefault(tag, {}))
                sheet.understood.append(f'"{name}" is the quality of "{tag}"')
                continue
        if values.numbers is not None and roles.numbers_rows(name, values.numbers):
            sheet.understood.append(f'"{name}" numbers the rows')
        elif filled or not re.fullmatch(r"column \d+", name):
            _add(table, name, values, sheet.units.get(name, ""))
    return table


def _marked(numbers: Array, bad: Array, rejected: dict[str, int]) -> Array:
    if count := int((bad & np.isfinite(numbers)).sum()):
        rejected["bad quality"] = count
    return np.where(bad, MARKED_BAD, numbers)


def _add(table: Table, name: str, values: Values, unit: str) -> None:
    if values.numbers is not None:
        table.numbers[name] = values.numbers
    if values.words is not None:
        table.words[name] = values.words
    if unit := unit or values.unit or split_unit(name)[1]:
        table.units[name] = unit
    table.rejected[name] = values.rejected


def _long(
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
            values.numbers = _marked(values.numbers, bad[at], values.rejected)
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
        _add(part, tag, values, units[0] if len(units) else "")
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
