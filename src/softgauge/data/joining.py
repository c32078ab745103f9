"""Several tables as one: later periods below, further tags beside."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from softgauge.arrays import Array
from softgauge.data.cells import IS_VALUE
from softgauge.data.sheet import check_size
from softgauge.data.table import NO_TIME, SECOND, Clock, Table, plain
from softgauge.durations import seconds
from softgauge.errors import InputError


def joined(tables: list[Table], period: str | None = None) -> Table:
    """Rows of one time become one row. A time repeated within a table stays repeated."""
    if period:
        tables = [resampled(table, seconds(period)) for table in tables]
    if len(tables) == 1:
        return tables[0]
    tables = _named_by_file(tables)
    sources = list(dict.fromkeys(table.source for table in tables))
    result = Table(", ".join(sources[:3]) + ", ..." * (len(sources) > 3), 0, {})
    if all(table.clock is None for table in tables):
        places = _stacked(tables)
    else:
        places, clock, reported = _on_one_clock(tables)
        result = replace(result, clock=clock, reported=reported)
    result = replace(result, rows=max(int(at.max(initial=-1)) for at in places) + 1)
    remedy = "Pass --period, such as --period 1min, to put the tags on one clock."
    check_size(result.source, result.rows, len({name for table in tables for name in table.names}), remedy)
    spellings: dict[str, str] = {}
    for table, at in zip(tables, places, strict=True):
        new = [name for name in table.names if name not in result.names and len(sources) > 1]
        table = table.renamed({name: spellings.get(plain(name), name) for name in new})
        spellings |= {plain(name): name for name in table.names}
        _merge(result, table, at)
        result.understood.extend(f"{table.source}: {line}" for line in table.understood)
        result.doubts.extend(f"{table.source}: {line}" for line in table.doubts)
    return result


def _named_by_file(tables: list[Table]) -> list[Table]:
    """Files that each hold just a "Value", over the same time, are tags. Their own names tell which."""
    if not all(
        table.clock and len(table.names) == 1 and IS_VALUE.fullmatch(table.names[0]) for table in tables
    ):
        return tables
    starts, ends = zip(*((table.time[0], table.time[-1]) for table in tables), strict=True)
    if (
        min(ends) - max(starts) <= (max(ends) - min(starts)) / 2
        or len({table.source for table in tables}) == 1
    ):
        return tables

    return [table.renamed({table.names[0]: Path(table.source).stem}) for table in tables]


def _merge(result: Table, table: Table, at: Array) -> None:
    for name, column in table.numbers.items():
        if (merged := result.numbers.get(name)) is None:
            merged = result.numbers[name] = np.full(result.rows, np.nan)
        both = np.isfinite(merged[at]) & np.isfinite(column)
        if clashes := int((~np.isclose(merged[at][both], column[both], rtol=1e-4)).sum()):
            if clashes > max(3, both.sum() / 2):
                raise InputError(
                    f'{table.source} and an earlier file give different values of "{name}" for the same '
                    "times. If they are different tags, rename one."
                )
            result.doubts.append(
                f'{clashes} values of "{name}" differ between the files. Those of {table.source} were kept.'
            )
        merged[at] = np.where(np.isfinite(column) | np.isnan(merged[at]), column, merged[at])
    for name, column in table.words.items():
        merged = result.words.setdefault(name, np.full(result.rows, "", object))
        merged[at] = np.where(column != "", column, merged[at])
    result.units.update(table.units)
    for name, counts in table.rejected.items():
        total = result.rejected.setdefault(name, {})
        total.update({reason: total.get(reason, 0) + count for reason, count in counts.items()})


def _stacked(tables: list[Table]) -> list[Array]:
    first = set(map(plain, tables[0].names))
    for table in tables[1:]:
        if 2 * len(first & set(map(plain, table.names))) <= len(first):
            raise InputError(
                f"{tables[0].source} and {table.source} have no times and different columns, so their rows "
                "cannot be matched. Name the time column with --time."
            )
    return np.split(
        np.arange(sum(table.rows for table in tables)), np.cumsum([table.rows for table in tables])[:-1]
    )


def _on_one_clock(tables: list[Table]) -> tuple[list[Array], Clock, Array | None]:
    instants = np.concatenate([table.time for table in tables])
    clocks = [table.clock for table in tables if table.clock]
    if len({clock.zoned for clock in clocks}) > 1:
        zoned, naive = (
            next(table.source for table in tables if table.clock and table.clock.zoned == which)
            for which in (True, False)
        )
        raise InputError(
            f"The times in {zoned} have a zone, and those in {naive} do not. Say theirs with --timezone."
        )
    reported = np.concatenate(
        [np.full(table.rows, NO_TIME) if table.reported is None else table.reported for table in tables]
    )
    repeat = np.concatenate([_repeats(table) for table in tables])
    order = np.lexsort((repeat, reported, instants))
    is_new = np.ones(len(order), bool)
    is_new[1:] = np.logical_or.reduce(
        [key[order[1:]] != key[order[:-1]] for key in (instants, reported, repeat)]
    )
    places = np.empty(len(order), int)
    places[order] = np.cumsum(is_new) - 1
    first = order[is_new]
    clock = replace(
        clocks[0],
        instants=instants[first],
        offsets=np.concatenate([clock.offsets for clock in clocks])[first],
    )
    has_reports = any(table.reported is not None for table in tables)
    return (
        np.split(places, np.cumsum([table.rows for table in tables])[:-1]),
        clock,
        reported[first] if has_reports else None,
    )


def _repeats(table: Table) -> Array:
    return np.arange(table.rows) - np.searchsorted(table.time, table.time)


def resampled(table: Table, period: float) -> Table:
    """Each tag's last reading in each period, stamped with the period's end, so nothing comes early."""
    step = round(period * SECOND)
    if step <= 0:
        raise InputError("--period must be longer than 0.")
    ends = -(-table.time // step) * step
    last = np.flatnonzero(np.diff(ends, append=ends[-1:] + 1))
    first = np.concatenate([[0], last[:-1] + 1])[: len(last)]

    def newest(column: Array, known: Array, empty: object) -> Array:
        rows = np.maximum.accumulate(np.where(known, np.arange(table.rows), -1))[last]
        return np.where(rows >= first, column[rows], empty)  # type: ignore[call-overload]

    assert table.clock
    return replace(
        table[last],
        clock=replace(table.clock[last], instants=ends[last]),
        numbers={name: newest(column, ~np.isnan(column), np.nan) for name, column in table.numbers.items()},
        words={name: newest(column, column != "", "") for name, column in table.words.items()},
    )


def in_time_order(table: Table) -> Table:
    return table[np.argsort(table.time, kind="stable")] if (np.diff(table.time) < 0).any() else table
