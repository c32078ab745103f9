"""The time of day, and its offset from UTC, in microseconds."""

import polars as pl

from softgauge.arrays import Array
from softgauge.data.table import NO_TIME, SECOND

DAY = 86_400 * SECOND
ZONES = {
    -8: "PST",
    -7: "PDT MST",
    -6: "MDT",
    -5: "CDT EST",
    -4: "EDT",
    0: "Z UTC GMT WET",
    1: "CET MEZ BST WEST",
    2: "CEST MESZ EET",
    3: "EEST MSK",
    8: "SGT HKT",
    9: "JST KST",
    10: "AEST",
    11: "AEDT",
}
ZONE_HOURS = {name: hours for hours, names in ZONES.items() for name in names.split()}
CLOCK_PARTS = (
    r"^(?P<half>[上下]午)?\s*(?P<hour>\d+)[:时](?P<minute>\d{1,2})分?(?::?(?P<second>\d{1,2}(?:[.,:]\d+)?)秒?)?"
    r"(?:\s*(?P<meridiem>[AaPp])\.?[Mm]\.?)?\s*(?P<zone>[A-Z]+)?\s*(?:(?P<sign>[+\-])(?P<hours>\d{1,2}?)(?::?(?P<minutes>\d\d))?)?$"
)


def integers(column: pl.Series) -> Array:
    return column.cast(pl.Int64, strict=False).fill_null(NO_TIME).to_numpy()


def numeric_clock(numbers: pl.Series) -> pl.Series:
    """A share of a day, as Excel counts; else hours, or hours and minutes run together."""
    largest = float(numbers.fill_null(0).to_numpy().max(initial=0))
    if largest <= 1:
        return (numbers * 86_400).round() * SECOND
    if largest <= 24:
        return (numbers.floor() * 60 + (numbers % 1 * 100).round()) * 60 * SECOND
    packed = numbers * 100 if largest <= 2400 else numbers
    return (packed // 10_000 * 3600 + packed // 100 % 100 * 60 + packed % 100) * SECOND


def since_midnight(clock: pl.Series) -> tuple[Array, Array | None]:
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
    # By itself, CST may be China or Chicago. It is then read as a time with no zone.
    zones = ZONE_HOURS | ({"CST": -6} if "CDT" in part("zone") else {})
    shift = (
        shift.fill_null(part("zone").replace_strict(zones, default=None, return_dtype=pl.Int64) * 60)
        * 60
        * SECOND
    )
    shift = shift.set((shift.abs() >= DAY).fill_null(False), None)

    def spread(values: pl.Series) -> Array:
        return integers(clock.replace_strict(spellings, values, default=None, return_dtype=pl.Int64))

    return spread(micros), spread(shift) if shift.count() else None
