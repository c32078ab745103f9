"""Which rows of a sheet are data, and not blanks, totals, remarks or a repeated header."""

import re

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.cells import IS_TOTAL, kind_of
from softgauge.data.sheet import Sheet
from softgauge.data.table import NO_TIME
from softgauge.data.times import Stamps
from softgauge.errors import InputError

EVERY_ROW = slice(None)
MOST_UNREADABLE = 0.001  # the share of rows whose time may be unreadable before the file is refused
FOOTER_ROWS = 10


def _cells(sheet: Sheet, row: int) -> list[str]:
    return [str(cell).strip() for column in sheet.columns.values() if (cell := column[row]) is not None]


def _filled(sheet: Sheet, names: list[str], rows: Array | slice = EVERY_ROW) -> Array:
    columns = [sheet.columns[name][rows] for name in names]
    known = (
        column.str.strip_chars() != "" if column.dtype == pl.String else column.is_not_null()
        for column in columns
    )
    return np.logical_or.reduce([each.fill_null(False).to_numpy() for each in known])


def untimed_rows(sheet: Sheet) -> Array:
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


def timed_rows(sheet: Sheet, group: list[str], stamps: Stamps, free: list[str]) -> Array | slice:
    """Rows without a time may be empty, a total or a repeated header. Otherwise data would be lost."""
    timed = stamps.wall != NO_TIME
    if timed.all():
        return EVERY_ROW
    untimed, lost = np.flatnonzero(~timed), []
    first, last = np.flatnonzero(timed)[[0, -1]] if timed.any() else (-1, len(timed))
    allowed = int(MOST_UNREADABLE * len(timed))
    stacked = len(free) == 1 and len(np.unique(stamps.wall[timed])) < 0.6 * timed.sum()
    for row in untimed[_filled(sheet, free, untimed)].tolist() if free else []:
        cells = _cells(sheet, row)
        written = " ".join(
            str(cell).strip() for name in group if (cell := sheet.columns[name][row]) is not None
        )
        if written == " ".join(group):
            _check_header(sheet, row, free, stacked)
        if "number" not in (kind_of(str(sheet.columns[name][row]).strip()) for name in free):
            continue
        is_margin = last < row <= last + FOOTER_ROWS or (written and row < first)  # such as the limits
        if any(map(IS_TOTAL.fullmatch, cells)) or (is_margin and not re.search(r"\d", written)):
            sheet.understood.append(f'row {row + sheet.first_row} ("{cells[0][:30]}") is not data')
            continue
        lost.append(row)
        if len(lost) > allowed:
            if empty := [name for name in group if sheet.columns[name][row] is None]:
                raise InputError(
                    f'{sheet.place(row)}: "{empty[-1]}" is empty. Fill it in, or delete the row.'
                )
            raise InputError(
                f'{sheet.place(row)}: "{written[:60]}" is not a time that can be read. Correct it, or pass '
                "--date-order or --time if either was mistaken."
            )
    if lost:
        sheet.doubts.append(
            f"{len(lost)} rows with no readable time were left out, the first being row "
            f"{lost[0] + sheet.first_row}."
        )
    return np.flatnonzero(timed)


def _check_header(sheet: Sheet, row: int, free: list[str], stacked: bool) -> None:
    """A header may recur on each page, but not with other columns, or over other tags."""
    cells = {name: str(sheet.columns[name][row] or "").strip() for name in free}
    moved = any(cell in free and cell != name for name, cell in cells.items())
    if moved or stacked:
        raise InputError(f"{sheet.place(row)} starts another table. Save each table in a file of its own.")
