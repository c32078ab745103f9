"""Which columns hold the time or the report time, and which only number the rows."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.cells import IS_CLOCK, TIME_WORDS, kind_of, respelled
from softgauge.data.options import ReadOptions
from softgauge.data.sheet import Sheet
from softgauge.data.table import column_name, find_name, plain
from softgauge.data.times import DAY_OF_YEAR, as_numbers, counts_time
from softgauge.errors import InputError

type Group = list[str]  # the columns that together make one time
SAMPLED = re.compile(r"(?i)sampl|collect|taken|drawn|取样|采样|probe")
REPORTED = re.compile(
    r"(?i)report|releas|approv|authori[sz]|complet|enter|result|availab|analy[sz](?!.*start)|报告"
)
ROW_NUMBER = re.compile(
    r"(?i)column \d+|#|n[or]\.?|index|row|record|line|scan|seq ?no|entry_id"
    r"|unnamed: \d+|序号|№|__index_level_0__"
)
OF_AN_EXTREME = re.compile(r"(?i).*_tm[xn]|(time of )?(max|min)(imum)?( time)?")
HOUR = "hour|hh|hr|stunde|时|小时"
CALENDAR = ("#?(?:year|yy|yyyy|yr)|jahr|年", "month|mm|mo|monat|月", "day|dd|dy|tag|日")
TIME_OF_DAY = (HOUR + "|hhmm", "minute|mm|mn|min|分", "second|ss|sec|秒")


@dataclass(frozen=True)
class TimeColumns:
    times: list[Group]  # one for the table, or one in front of each tag
    reported: Group
    unused: list[str]


def time_columns(sheet: Sheet, options: ReadOptions) -> TimeColumns:
    names = list(sheet.columns)
    groups = _time_groups(sheet)
    given, reported = (_named(sheet, wanted, bool(groups)) for wanted in (options.time, options.reported))
    if not groups and not given:
        _refuse_unreadable_times(sheet)
    others = [group for group in groups if not {*group} & {*given, *reported}]
    if len(others) > 1:  # neither a query's start nor the time of a gust is the time of a row
        others = [group for group in others if _can_time_rows(sheet, group)] or others
    if not reported and len(others) + bool(given) > 1:
        reported = next(
            (group for group in others if REPORTED.search(group[0]) and not SAMPLED.search(group[0])), []
        )
        others = [group for group in others if group != reported]
    timed = {name for group in groups for name in group}
    if given:
        times = [given]
    elif len(others) > 1 and all(
        names[names.index(group[-1]) + 1 :][:1] not in ([], *([name] for name in timed)) for group in others
    ):
        times = others
    else:
        times = sorted(others, key=lambda group: not SAMPLED.search(group[0]))[:1]
    return TimeColumns(
        times, reported, sorted(timed - {name for group in [*times, reported] for name in group})
    )


def _can_time_rows(sheet: Sheet, group: Group) -> bool:
    column = sheet.columns[group[0]]
    moves = len(group) > 1 or column.count() < 3 or (column != column.drop_nulls()[0]).any()
    return moves and not OF_AN_EXTREME.fullmatch(group[0])


def _named(sheet: Sheet, wanted: list[str], has_own: bool) -> Group:
    """One set of options serves several files, so a file with clear times need not have these columns."""
    if has_own and not any(find_name(name, sheet.columns) for name in wanted):
        if wanted:
            sheet.doubts.append(
                f"There is no column {', '.join(wanted)} here, so the file's own times were used."
            )
        return []
    return [column_name(name, list(sheet.columns), sheet.source) for name in wanted]


def _time_groups(sheet: Sheet) -> list[Group]:
    groups: list[Group] = []
    kinds = {name: _time_kind(name, column) for name, column in sheet.columns.items()}
    names = list(kinds)
    for place, name in enumerate(names):
        # A weekday may stand between a date and its time.
        after = [other for other in names[place + 1 : place + 3] if kinds[other]][:1]
        before = [other for other in names[:place][-1:] if not any(other in group for group in groups)]
        if kinds[name] == "date" and after and kinds[after[0]] in ("clock", "share"):
            halves = [other for other in names[names.index(after[0]) + 1 :][:1] if kinds[other] == "half"]
            groups.append([name, *after, *halves])
        elif kinds[name] == "date" and before and kinds[before[0]] == "clock":
            groups.append([name, *before])
        elif kinds[name] in ("date", "stamp"):
            groups.append([name])
    groups = groups or _calendar(names)
    written = [group for group in groups if not sheet.columns[group[0]].dtype.is_numeric()]
    return [
        group
        for group in groups
        if not written or group in written or SAMPLED.search(group[0]) or REPORTED.search(group[0])
    ]


def _calendar(names: list[str]) -> list[Group]:
    """A year, a day and a time of day that have a column for each part."""
    for date in (CALENDAR, (CALENDAR[0], DAY_OF_YEAR)):
        found: Group = []
        for part in (*date, *TIME_OF_DAY):
            # Minutes must follow their hour, or they might be the rain in mm.
            among = names[names.index(found[-1]) + 1 :][:1] if len(found) > len(date) else names
            if not (fitting := [n for n in among if n not in found and re.fullmatch(part, plain(n))]):
                break
            found.append(fitting[0])
        if len(found) >= len(date):
            return [found]
    return []


def _refuse_unreadable_times(sheet: Sheet) -> None:
    """Without its times, a history would be validated on shuffled rows, and look better than it is."""
    for name, column in sheet.columns.items():
        cells = column.drop_nulls().head(20).to_list() if column.dtype == pl.String else []
        pattern = r"\d+\D+\d+\D+\d+" if TIME_WORDS.search(name) else r"\d\D+\d+\D+\d\d?:\d\d"
        odd = [cell for cell in cells if kind_of(cell.strip()) == "text" and re.search(pattern, cell)]
        if 2 * len(set(odd)) > len(cells):
            raise InputError(
                f'{sheet.source}: "{name}" seems to hold times, but "{odd[0][:60]}" cannot be read as one. '
                "Save them like 2026-03-14 08:00."
            )


def _time_kind(name: str, column: pl.Series) -> str | None:
    is_hour = re.fullmatch(f"time|{HOUR}", plain(name))
    if column.dtype.is_numeric() and not (is_hour or TIME_WORDS.search(name)):
        return None
    known = column.drop_nulls()
    sample = known.gather_every(len(known) // 60 + 1)
    if (numbers := as_numbers(sample)) is not None:
        if not (is_hour or TIME_WORDS.search(name)) or not len(numbers := numbers.drop_nulls()):
            return None
        steps = np.diff(numbers.to_numpy())
        in_order = not len(steps) or max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9
        large = np.median(numbers.to_numpy()) > 1e8
        if counts_time(numbers) and (in_order or large or re.search("(?i)date|stamp|^time$", name)):
            return "date" if (numbers % 1 == 0).all() and not large else "stamp"
        return "share" if is_hour and numbers.is_between(0, 240000).all() else None
    cells = [cell.strip() for cell in sample.cast(pl.String) if cell.strip()]
    if cells and {cell.upper() for cell in cells} <= {"AM", "PM"}:
        return "half"
    times = [cell for cell in cells if kind_of(cell) == "time"]
    if 2 * len(times) <= len(cells) - 2 * (len(cells) < 6) or not times:
        return None
    dotted = all(re.fullmatch(r"[0-2]?\d\.[0-5]\d\.[0-5]\d", cell) for cell in times) and any(
        ".00" in cell for cell in times
    )
    if dotted or all(
        IS_CLOCK.fullmatch(cell) or cell.startswith(("1899-12-3", "1900-01-01")) for cell in times
    ):
        return "clock"
    clocks = {found[0] for cell in times if (found := IS_CLOCK.search(respelled(cell)))}
    return "date" if all(not clock.strip("0:.") for clock in clocks) else "stamp"


def numbers_rows(name: str, values: Array) -> bool:
    steps = (
        np.diff(values[:2000]) if ROW_NUMBER.fullmatch(name) and np.isfinite(values[:2000]).all() else None
    )
    return (
        steps is not None
        and len(steps) > 3
        and bool(
            (values[:2000] % 1 == 0).all()
            and abs(np.median(steps)) in (1, 2)
            and max((steps > 0).mean(), (steps < 0).mean()) > 0.95
        )
    )
