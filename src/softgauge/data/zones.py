"""Put written times on one clock that never runs backward."""

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.clocks import DAY
from softgauge.data.table import NO_TIME, SECOND, Clock
from softgauge.data.times import Stamps
from softgauge.errors import InputError, suggestion

HOUR = 3600 * SECOND


def clock_of(source: str, stamps: Stamps, zone: str | None) -> Clock:
    """For rows in the order of the file, all with a time."""
    wall, offsets = stamps.wall, stamps.offsets
    if offsets is not None and (offsets == NO_TIME).any():
        raise InputError(
            f"{source}: some times have an offset from UTC and some do not. Write them all alike."
        )
    if offsets is not None:
        instants = wall - offsets
        return Clock(instants, _offsets_at(instants, zone) if zone else offsets, True, zone or stamps.zone)
    again = _second_pass(wall) if len(wall) < 2 or wall[0] <= wall[-1] else _second_pass(wall[::-1])[::-1]
    if zone:
        instants = in_zone(source, wall, zone, again)
        return Clock(instants, wall - instants, True, zone)
    if not again.any():
        return Clock(wall, np.zeros(len(wall), np.int64))
    # With no zone to say how long it was, the repeated hour is squeezed in just before its end.
    instants = np.where(again, (wall // HOUR + 1) * HOUR - 4000 + wall % HOUR // SECOND, wall)
    return Clock(instants, wall - instants)


def in_zone(source: str, wall: Array, zone: str, again: Array | None = None) -> Array:
    times = pl.Series(wall).cast(pl.Datetime("us"))
    which = pl.Series(np.zeros(len(wall), bool) if again is None else again).replace_strict(
        {False: "earliest", True: "latest"}
    )
    zoned = times.dt.replace_time_zone(_checked(zone), ambiguous=which, non_existent="null")
    if zoned.null_count():
        raise InputError(
            f"{source}: {times.filter(zoned.is_null())[0]} never happened in {zone}, where the clocks went "
            "forward. "
            "If this clock ignores summer time, give a fixed zone, such as --timezone Etc/GMT-1 for UTC+1."
        )
    return zoned.cast(pl.Int64).to_numpy()


def _offsets_at(instants: Array, zone: str) -> Array:
    local = pl.Series(instants).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(_checked(zone))
    return local.dt.replace_time_zone(None).cast(pl.Int64).to_numpy() - instants


def _checked(zone: str) -> str:
    from zoneinfo import available_timezones

    known = available_timezones()
    if zone not in known:
        raise InputError(
            f'There is no time zone "{zone}". {suggestion(zone, ["UTC", "Europe/Berlin", *sorted(known)])}'
        )
    return zone


def _second_pass(wall: Array) -> Array:
    """The rows that repeat an hour: the clock steps back within it, early on a Sunday in autumn."""
    again = np.zeros(len(wall), bool)
    steps = np.diff(wall)
    back = np.flatnonzero(steps <= 0) + 1
    days, hours = np.divmod(wall[back], DAY)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12 + 1
    likely = ((days + 3) % 7 == 6) & (hours >= HOUR) & (hours < 4 * HOUR) & np.isin(months, (4, 10, 11))
    for row in back[likely & (wall[back] // HOUR == wall[back - 1] // HOUR)]:
        hourly = row > 1 and steps[row - 2] >= HOUR and np.count_nonzero(np.abs(back - row) < 24) == 1
        if steps[row - 1] < 0 or hourly:
            within = wall[row : row + 10**6] // HOUR == wall[row] // HOUR
            again[row : row + (len(within) if within.all() else int(within.argmin()))] = True
    return again
