"""Read times as people and programs write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.cells import CLOCK, MONTH, MONTHS
from softgauge.data.sheet import Sheet
from softgauge.data.table import EPOCH, NO_TIME, SECOND
from softgauge.errors import InputError

DAY = 86_400 * SECOND
EXCEL_1970 = 25_569
SERIAL_DAYS = (20_000, 80_000)
EPOCH_SECONDS = (3e8, 4.2e9)
ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
CLOCK_PARTS = (
    r"^(?P<half>[上下]午)?\s*(?P<hour>\d+)[:时](?P<minute>\d{1,2})分?(?::?(?P<second>\d{1,2}(?:[.,:]\d+)?)秒?)?"
    r"(?:\s*(?P<meridiem>[AaPp])\.?[Mm]\.?)?\s*(?P<zone>[A-Z]+)?\s*(?:(?P<sign>[+\-])(?P<hours>\d{1,2}?)(?::?(?P<minutes>\d\d))?)?$"
)
RESPELLINGS = {
    r"^(\d{4})(\d\d)(\d\d)[T _]?(\d\d):?(\d\d):?(\d\d)?(?:\.0)?(Z?)$": "${1}-${2}-${3} ${4}:${5}:${6}${7}",
    r"^(\d{4})(\d\d)(\d\d)(?:\.0)?$": "${1}-${2}-${3}",
    r"(\s\d\d?)\.(\d\d)(?:\.(\d\d))?$": "${1}:${2}:${3}",
    r"(\s\d\d?)\s?([AaPp][Mm])$": "${1}:00 ${2}",
    r":(Z?)$": "${1}",
}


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
    pattern = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d([0-5]\d)?)?"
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


def _integers(column: pl.Series) -> Array:
    return column.cast(pl.Int64, strict=False).fill_null(NO_TIME).to_numpy()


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
            _integers(wall.set(wall.abs().fill_null(0) > 2e17, None)),
            np.zeros(len(column), np.int64) if is_epoch else None,
        )
    column = iso_times(column)
    if column.dtype == pl.Date:
        column = column.cast(pl.Datetime("us"))
    if not isinstance(column.dtype, pl.Datetime):
        return None
    zone, column = column.dtype.time_zone, column.dt.cast_time_unit("us")
    written = _integers(column.dt.replace_time_zone(None))
    return Stamps(written, written - _integers(column), zone) if zone else Stamps(written)


def _split(sheet: Sheet, group: Sequence[str]) -> tuple[pl.Series, Array, Array | None]:
    """The date as it is spelled, the microseconds since midnight, and the offsets if any."""
    dates, *clocks = (sheet.columns[name] for name in group)
    if len(group) > 2:  # year, month, day, hour and so on, each in its own column
        parts = [
            as_numbers(column) if as_numbers(column) is not None else column for column in (dates, *clocks)
        ]
        texts = [part.cast(pl.Int64, strict=False).cast(pl.String) for part in parts if part is not None]
        clock = pl.select(
            pl.concat_str([*texts[3:], pl.lit("00"), pl.lit("00")][: max(len(texts) - 3, 2)], separator=":")
        ).to_series()
        dates, clocks = (
            texts[0] + "-" + texts[1] + "-" + texts[2],
            [clock.new_from_index(0, len(dates)) if len(clock) == 1 else clock],
        )
    elif clocks and (days := _typed(dates, group[0])) is not None:
        dates = pl.Series(days.wall).replace(NO_TIME, None).cast(pl.Datetime("us")).dt.date()
    text = dates.cast(pl.String).str.strip_chars().replace("", None)
    if not text.drop_nulls().head(200).str.contains(r"\d:\d\d.*\d|[-/].*:").all():
        for pattern, spelling in RESPELLINGS.items():
            text = text.str.replace(pattern, spelling)
    dates, clock = text.str.replace(CLOCK, " "), text.str.extract(CLOCK, 0)
    if not clocks:
        return dates, *_since_midnight(clock.fill_null("0:00"))
    if (shares := as_numbers(clocks[0])) is not None:
        return dates.forward_fill(), _integers(_numeric_clock(shares)), None
    given = (
        clocks[0]
        .cast(pl.String)
        .str.strip_chars()
        .str.replace(r"^(\d\d?)\.(\d\d)\.(\d\d)$", "${1}:${2}:${3}")
    )
    # A date is often written only on the first row of its day.
    dates = dates.forward_fill().zip_with(given.is_not_null(), dates)
    return dates, *_since_midnight(given.str.extract(CLOCK, 0))


def _numeric_clock(numbers: pl.Series) -> pl.Series:
    """A share of a day, as Excel counts; else hours, or hours and minutes run together."""
    largest = float(numbers.fill_null(0).to_numpy().max(initial=0))
    if largest <= 1:
        return (numbers * 86_400).round() * SECOND
    if largest <= 24:
        return (numbers.floor() * 60 + (numbers % 1 * 100).round()) * 60 * SECOND
    packed = numbers * 100 if largest <= 2400 else numbers
    return (packed // 10_000 * 3600 + packed // 100 % 100 * 60 + packed % 100) * SECOND


def _since_midnight(clock: pl.Series) -> tuple[Array, Array | None]:
    spellings = clock.drop_nulls().unique()
    part = spellings.str.extract_groups(CLOCK_PARTS).struct.field
    hour, minute = part("hour").cast(pl.Int64, strict=False), part("minute").cast(pl.Int64, strict=False)
    second = part("second").str.replace("[,:]", ".").cast(pl.Float64, strict=False).fill_null(0)
    half = part("meridiem").str.to_lowercase().fill_null(part("half"))
    hour = hour.zip_with(
        half.is_null() | (hour > 12), hour % 12 + 12 * half.is_in(["p", "下午"]).cast(pl.Int64)
    )
    micros = (hour * 60 + minute) * 60 * SECOND + (second * SECOND).round().cast(pl.Int64)
    micros = micros.set(((micros > DAY) | (minute > 59) | (second >= 61)).fill_null(True), None)
    shift = part("hours").cast(pl.Int64, strict=False) * 60 + part("minutes").cast(
        pl.Int64, strict=False
    ).fill_null(0)
    shift = shift * part("sign").replace_strict({"+": 1, "-": -1}, default=None, return_dtype=pl.Int64)
    shift = (
        shift.fill_null(part("zone").replace_strict(ZONE_HOURS, default=None, return_dtype=pl.Int64) * 60)
        * 60
        * SECOND
    )
    shift = shift.set((shift.abs() >= DAY).fill_null(False), None)

    def spread(values: pl.Series) -> Array:
        return _integers(clock.replace_strict(spellings, values, default=None, return_dtype=pl.Int64))

    return spread(micros), spread(shift) if shift.count() else None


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
        _integers(dates.replace_strict(days, default=None, return_dtype=pl.Int64))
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
        orders = ["ymd"] if 10 * spans["ymd"] < others else orders[:-1] if spans["ymd"] >= others else orders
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
