"""Lab results: compared with the process when they were sampled, and known only once reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from softgauge.arrays import Array
from softgauge.data.table import NO_TIME, SECOND, Table, plain
from softgauge.data.zones import in_zone
from softgauge.durations import spoken
from softgauge.errors import InputError, counted

FILLED_DOWN = 0.6  # the share of repeated values beyond which a column was filled downward
STALE_PERIODS = 5


@dataclass(frozen=True)
class Labs:
    """One target's results, in order of sampling. An amended result follows its original."""

    sampled: Array
    reported: Array
    values: Array
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, which: Array | slice) -> Labs:
        return replace(
            self, sampled=self.sampled[which], reported=self.reported[which], values=self.values[which]
        )

    def final(self) -> Labs:
        """Each sample once, with the value and the time of its last report."""
        return self[np.diff(self.sampled, append=self.sampled[-1:] + 1) != 0]

    def newest_known(self, instants: Array) -> Array:
        """At each instant, the place of the newest sample that was reported by then; -1 before the first."""
        order = np.argsort(self.reported, kind="stable")
        newest = np.append(-1, np.maximum.accumulate(order))
        return newest[np.searchsorted(self.reported[order], instants, "right")]


def values_of(table: Table, target: str, classes: Sequence[str] = ()) -> Array:
    """A class becomes its place among `classes`, or one past them. NaN where there is no result."""
    name = table.name(target)
    if classes:
        known = {plain(word): place for place, word in enumerate(classes)} | {"": np.nan}
        words, places = np.unique(table.text(name), return_inverse=True)
        return np.array([known.get(plain(word), len(classes)) for word in words], float)[places]
    if name not in table.numbers:
        raise InputError(
            f'{table.source}: "{name}" holds words, such as "{max(table.words[name])}", where numbers are '
            "needed."
        )
    return np.where(np.isfinite(table.numbers[name]), table.numbers[name], np.nan)


def labs_of(
    table: Table, target: str, process: Table, delay: float | None, classes: Sequence[str] = ()
) -> Labs:
    """`delay` stands in for a report time that is missing."""
    name, values = table.name(target), values_of(table, target, classes)
    sampled = _on_clock_of(process, table, table.time)
    reported = np.full(table.rows, NO_TIME) if table.reported is None else table.reported
    known, rejected = np.isfinite(values), table.rejected.get(name, {})
    notes = [
        f'"{name}" is marked "{reason}" in {counted(count, "row")}, not used.'
        for reason, count in rejected.items()
    ]
    sampled, reported, values = sampled[known], reported[known], values[known]
    given = reported != NO_TIME
    reported[given] = _on_clock_of(process, table, reported[given])
    reported = _not_before_sampling(table, sampled, reported)
    if not given.all():
        usual = float(np.median(reported[given] - sampled[given])) / SECOND if given.any() else 0.0
        assumed = usual if delay is None else delay
        reported = np.where(given, reported, sampled + round(assumed * SECOND))
        when = f"{spoken(assumed)} after sampling" if assumed else "as soon as they were sampled"
        advice = " If the lab takes longer, pass --lab-delay." * (delay is None)
        notes.append(f"{(~given).sum()} results have no report time, and are taken as known {when}.{advice}")
    labs = Labs(sampled, reported, values)[np.lexsort((reported, sampled))]
    repeated = np.diff(labs.values, prepend=np.nan) == 0
    if table is process and not classes and _is_filled_down(labs, repeated, process):
        notes.append(
            f'"{name}" seems to be filled downward, which would leak each result into later rows. '
            "Only its changes are used."
        )
    else:
        repeated &= np.diff(labs.sampled, prepend=0) == 0
    labs = labs[~repeated]
    if replaced := len(labs) - len(labs.final()):
        if replaced > 0.2 * len(labs) and not given.any() and table is not process:
            raise InputError(
                f'{table.source}: {replaced} results of "{name}" share their sampling time with another. '
                "Give each its time of day, or name the column of sampling points with --tag-column."
            )
        notes.append(f'{counted(replaced, "result")} of "{name}" gave way to a later one for the same time.')
    return replace(labs, notes=tuple(notes))


def _is_filled_down(labs: Labs, repeated: Array, process: Table) -> bool:
    return bool(
        len(labs) > max(20, process.rows / 3)
        and repeated.mean() > FILLED_DOWN
        and len(np.unique(labs.values)) > 5
    )


def _on_clock_of(process: Table, table: Table, instants: Array) -> Array:
    assert table.clock is not None
    if process.clock is None:
        raise InputError(
            f"{process.source} has no time column, so lab results cannot be matched to it. "
            "Name it with --time."
        )
    if table.clock.zoned == process.clock.zoned:
        return instants
    if process.clock.zone not in (None, "UTC"):
        return in_zone(table.source, instants, process.clock.zone or "")
    zoned, naive = (table, process) if table.clock.zoned else (process, table)
    raise InputError(
        f"The times in {zoned.source} have a zone, and those in {naive.source} do not, so they could be "
        "hours apart. "
        "Say the zone of the latter with --timezone, such as --timezone UTC or --timezone Europe/Berlin."
    )


def _not_before_sampling(table: Table, sampled: Array, reported: Array) -> Array:
    """A report time that is only a date means the end of that day."""
    day, given = 86_400 * SECOND, reported != NO_TIME
    if given.any() and not (reported[given] % day).any() and (sampled % day).any():
        reported = np.where(given, reported + day, reported)
    if (early := np.flatnonzero(given & (reported < sampled))).size:
        when = np.datetime64(int(sampled[early[0]]), "us").astype("datetime64[m]")
        raise InputError(
            f"{table.source}: the sample of {when} is reported before it was taken, as are "
            f"{len(early) - 1} others. "
            "Correct the times, or name the right columns with --time and --reported."
        )
    return reported


def rows_at(process: Table, sampled: Array) -> Array:
    """The row that shows the process at each sampling time, or -1 where the history does not."""
    rows = np.searchsorted(process.time, sampled, "right") - 1
    return np.where(sampled - process.time[rows] <= STALE_PERIODS * process.period * SECOND, rows, -1)
