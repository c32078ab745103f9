"""Read times as people and programs write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.cells import CLOCK, MONTH, MONTHS, RESPELLINGS
from softgauge.data.clocks import DAY, integers, numeric_clock, since_midnight
from softgauge.data.sheet import Sheet
from softgauge.data.table import EPOCH, NO_TIME, SECOND, plain
from softgauge.errors import InputError

EXCEL_1970 = 25_569
SERIAL_DAYS = (20_000, 80_000)
EPOCH_SECONDS = (3e8, 2.9e9)  # beyond lie counts from 1900 or 1904
DAY_OF_YEAR = "doy|day ?of ?year|julian ?day|jday"


@dataclass(frozen=True)
class Stamps:
    """Wall-clock microseconds, or NO_TIME. `offsets` from UTC are given if the times had any."""

    wall: Array
    offsets: Array | None = None
    zone: str | None = None


def stamps_of(sheet: Sheet, groups: Sequence[Sequence[str]], order: str | None) -> list[Stamps]:
    """Each group is one column, or a date and a time. All of them together settle the date order."""
    typed = [_typed(sheet.columns[group[0]], group[0]) if len(group) == 1 else None for group in groups]
    split = {at: _split(sheet, group) for at, group in enumerate(groups) if typed[at] is None}
    if not split:
        return [stamps for stamps in typed if stamps]
    spellings = (
        pl.concat([dates.unique(maintain_order=True) for dates, *_ in split.values()]).drop_nulls().to_list()
    )
    hint = re.search(
        r"(?i)(dd?\W?mm?\W?y)|(mm?\W?dd?\W?y)",
        " ".join(name + sheet.units.get(name, "") for group in groups for name in group),
    )
    orders = [order] if order else ["dmy" if hint[1] else "mdy"] if hint else ["dmy", "mdy", "ymd"]
    days = _settled(
        sheet,
        {one: {text: _day(text, one) for text in spellings} for one in orders},
        *next(iter(split.values()))[:2],
    )
    found = {at: Stamps(_wall(dates, days, clock), offsets) for at, (dates, clock, offsets) in split.items()}
    return [stamps or found[at] for at, stamps in enumerate(typed)]


def counts_time(numbers: pl.Series) -> bool:
    """Whether these numbers can be Excel days, an epoch, or a date run together like 20260301."""
    known = numbers.drop_nulls().drop_nans().to_numpy()
    return len(known) > 0 and (_unit(known) is not None or _run_together(known))


def _unit(known: Array) -> tuple[float, float] | None:
    low, high = np.quantile(known[:: len(known) // 1000 + 1], [0.1, 0.9], method="nearest")
    if SERIAL_DAYS[0] < low and high < SERIAL_DAYS[1]:
        return EXCEL_1970, DAY
    return next(
        (
            (0, SECOND / per)
            for per in (1, 1e3, 1e6, 1e9)
            if EPOCH_SECONDS[0] < low / per and high / per < EPOCH_SECONDS[1]
        ),
        None,
    )


def _run_together(known: Array) -> bool:
    pattern = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){0,2})?"
    return all(re.fullmatch(pattern, f"{number:.15g}") for number in known[:: len(known) // 50 + 1])


def as_numbers(column: pl.Series) -> pl.Series | None:
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype != pl.String:
        return None
    first = column.drop_nulls().head(50)
    if 2 * first.str.contains(r"^\s*[\d.,]+\s*$").sum() <= len(first) or first.str.contains(r"\..*\.").any():
        return None
    return column.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def iso_times(column: pl.Series) -> pl.Series:
    """As times if it is all plain ISO text, and else as it is."""
    first = str(column.drop_nulls().first()) if column.dtype == pl.String else ""
    if not (iso := re.fullmatch(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d(\.\d+)?", first)):
        return column
    spelling = f"%Y-%m-%d{iso[1]}%H:%M:%S{'%.f' if iso[2] else ''}"
    times = column.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    return times if times.null_count() == column.null_count() else column


def _typed(column: pl.Series, name: str) -> Stamps | None:
    """Times that need no guessing: typed ones, numbers, and plain ISO text."""
    if (numbers := as_numbers(column)) is not None:
        known = numbers.drop_nulls().to_numpy()
        if not len(known) or _run_together(known):
            return None
        elapsed = (
            3600 if re.search(r"(?i)\b(h|hrs?|hours?)\b|_h$", name) else 60 if "min" in name.lower() else 1
        )
        zero, unit = _unit(known) or (0, elapsed * SECOND)
        wall = ((numbers - zero) * unit / 1000).round() * 1000
        if unit == DAY:  # a serial is seldom saved with the digits that milliseconds need
            seconds = (wall / SECOND).round() * SECOND
            wall = seconds if seconds.n_unique() == wall.n_unique() else wall
        is_epoch = _unit(known) is not None and unit != DAY
        return Stamps(
            integers(wall.set(wall.abs().fill_null(0) > 2e17, None)),
            np.zeros(len(column), np.int64) if is_epoch else None,
        )
    column = iso_times(column)
    if column.dtype == pl.Date:
        column = column.cast(pl.Datetime("us"))
    if not isinstance(column.dtype, pl.Datetime):
        return None
    zone, column = column.dtype.time_zone, column.dt.cast_time_unit("us")
    written = integers(column.dt.replace_time_zone(None))
    return Stamps(written, written - integers(column), zone) if zone else Stamps(written)


def _split(sheet: Sheet, group: Sequence[str]) -> tuple[pl.Series, Array, Array | None]:
    """The date as it is spelled, the microseconds since midnight, and the offsets if any."""
    dates, given = _date_and_clock(sheet, group)
    text = dates.cast(pl.String).str.strip_chars().replace("", None)
    sample = text.gather_every(len(text) // 2000 + 1)
    for pattern, spelling in RESPELLINGS.items():
        if sample.str.contains(pattern).any():
            text, sample = (each.str.replace(pattern, spelling) for each in (text, sample))
    dates = text.str.replace(CLOCK, " ")
    if given is None:
        return dates, *since_midnight(text.str.extract(CLOCK, 0).fill_null("0:00"))
    if (shares := as_numbers(given)) is not None:
        clock, offsets = integers(numeric_clock(shares)), None
    else:
        given = (
            given.cast(pl.String)
            .str.strip_chars()
            .str.replace(r"^(\d\d?)\.(\d\d)\.(\d\d)$", "${1}:${2}:${3}")
        )
        if given.str.starts_with("1899-12-31").any():  # how a spreadsheet's 24:00 arrives
            given = given.str.replace("^1900-01-01 00:00", "24:00")
        clock, offsets = since_midnight(given.str.extract(CLOCK, 0))
    # A date is often written only on the first row of its day.
    filled = dates.forward_fill().zip_with(given.is_not_null(), dates)
    return filled, _past_midnight(clock, dates.is_null().to_numpy()), offsets


def _date_and_clock(sheet: Sheet, group: Sequence[str]) -> tuple[pl.Series, pl.Series | None]:
    first, *rest = (sheet.columns[name] for name in group)

    def whole(column: pl.Series) -> pl.Series:
        numbers = as_numbers(column)
        return (column if numbers is None else numbers).cast(pl.Int64, strict=False)

    if rest and re.fullmatch(DAY_OF_YEAR, plain(group[1])):
        days = pl.date(pl.lit(whole(first)), 1, 1) + pl.duration(days=pl.lit(whole(rest.pop(0)) - 1))
        first = pl.select(days).to_series()
    elif len(rest) > 1 and as_numbers(rest[-1]) is None:  # AM or PM has a column of its own
        rest = [rest[0].cast(pl.String) + " " + rest[-1].cast(pl.String)]
    elif len(rest) > 1:  # so have the year, the month and the day
        year, month, day = (whole(part).cast(pl.String) for part in (first, *rest[:2]))
        first, rest = year.str.pad_start(3, "0").str.pad_start(4, "2") + "-" + month + "-" + day, rest[2:]
    if len(rest) > 1:
        rest = [pl.select(pl.concat_str(map(whole, rest), separator=":")).to_series()]
    if rest and (stamps := _typed(first, group[0])) is not None:
        first = pl.Series(stamps.wall).replace(NO_TIME, None).cast(pl.Datetime("us")).dt.date()
    return first, rest[0] if rest else None


def _past_midnight(clock: Array, undated: Array) -> Array:
    """A night shift's 02:00 stands under the date on which the shift began."""
    steps = np.diff(clock.clip(0), prepend=0) * (undated & (clock != NO_TIME))
    if (steps < 0).sum() > (steps > 0).sum():  # the newest row comes first
        return clock
    nights = np.cumsum(steps < -DAY / 4)
    return clock + DAY * (nights - np.maximum.accumulate(nights * ~undated))


def _day(text: str, order: str) -> int | None:
    """Days since 1970. A four-digit year at the front, or a month's name, overrules `order`."""
    named = re.search(rf"(?<![^\W\d]){MONTH}", text.lower())
    rest = re.sub(
        rf"{MONTH}|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th|t)|[年月日]",
        " ",
        text.lower(),
    )
    numbers = re.findall(r"\d{1,9}", rest)
    if len(numbers) != (2 if named else 3) or re.search(r"[^\W\d_]", rest):
        return None
    if named:
        numbers.insert(1, str(MONTHS[max((name for name in MONTHS if named[0].startswith(name)), key=len)]))
    order = (
        "ymd"
        if len(numbers[0]) == 4 or "年" in text
        else "dmy"
        if named or (order == "ymd" and len(numbers[2]) == 4)
        else order
    )
    year, month, day = (int(numbers[order.index(part)]) for part in "ymd")
    try:
        year = year if year > 99 else year + (2000 if year < 70 else 1900)
        return (date(year, month, day) - EPOCH.date()).days if 1800 < year < 2300 else None
    except ValueError:
        return None


def _wall(dates: pl.Series, days: dict[str, int | None], clock: Array) -> Array:
    day = (
        integers(dates.replace_strict(days, default=None, return_dtype=pl.Int64))
        if days
        else np.full(len(dates), NO_TIME)
    )
    known = (day != NO_TIME) & (clock != NO_TIME)
    return np.where(known, np.where(known, day, 0) * DAY + clock, NO_TIME)


def _settled(
    sheet: Sheet, readings: dict[str, dict[str, int | None]], dates: pl.Series, clock: Array
) -> dict[str, int | None]:
    """Keep the orders that make most dates valid. If they differ, only an unbroken clock can decide."""
    valid = {order: [day for day in days.values() if day is not None] for order, days in readings.items()}
    orders = [order for order in readings if len(valid[order]) == max(map(len, valid.values()))]
    if all(readings[order] == readings[orders[0]] for order in orders):
        return readings[orders[0]]
    spans = {order: max(valid[order]) - min(valid[order]) for order in orders}
    if "ymd" in orders:  # two-digit years: a record does not span decades with a row in each
        others = min(span for order, span in spans.items() if order != "ymd")
        orders = ["ymd"] if 10 * spans["ymd"] < others else orders[:-1] if spans["ymd"] > others else orders
    unbroken = [order for order in orders if _runs_through_midnight(_wall(dates, readings[order], clock))]
    orders = unbroken or orders
    first = readings[orders[0]]
    for order in orders[1:]:
        for text, day in readings[order].items():
            if day is not None and (other := first[text]) not in (day, None):
                one, two = (date.fromordinal(EPOCH.toordinal() + int(number or 0)) for number in (other, day))
                raise InputError(
                    f"{sheet.place(dates.index_of(text) or 0)}: "
                    f'"{text.strip()}" could be {one.day} {one:%B %Y} or '
                    f"{two.day} {two:%B %Y}. Pass --date-order {orders[0]} or {order}."
                )
    return first


def _runs_through_midnight(wall: Array) -> bool:
    times = np.unique(wall[wall != NO_TIME])
    steps, new_day = np.diff(times), np.diff(times // DAY) > 0
    if not new_day.any() or new_day.mean() > 0.5:
        return False
    return bool(np.median(steps[new_day]) <= 3 * np.median(steps[~new_day]))
