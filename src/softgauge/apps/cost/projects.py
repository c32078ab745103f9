"""Past projects: what is to be estimated, and from what."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.apps.cost import prices
from softgauge.apps.cost.prices import Prices
from softgauge.arrays import Array
from softgauge.build.cases import case_names, inputs_of
from softgauge.data.aliases import called, needed_column
from softgauge.data.table import Table
from softgauge.errors import InputError, counted
from softgauge.sensor import Tag
from softgauge.sensor.given import given_in

COST = "(total|actual|final|construction|project)*cost|.*造价"
MONEY = ".*(cost|price|budget|amount|value|sum|usd|eur|gbp|cny|造价|费).*"
LEAST_PROJECTS, MOST_PROJECTS, MOST_INPUTS = 10, 3000, 300


@dataclass(frozen=True)
class Projects:
    source: str
    names: list[str]
    tags: list[Tag]
    given: Array  # for each project and tag
    results: dict[str, Array]  # by target; NaN where there is none
    units: dict[str, str]
    money: list[str]  # the targets that follow the price index
    date: dict[str, float]
    dates: Array | None
    prices: Prices | None
    notes: list[str]


def projects_of(
    table: Table, targets: Sequence[str], date: str | None, index: str | Table | None, ignore: Sequence[str]
) -> Projects:
    names, table, notes = case_names(table), prices.with_year(table), list(table.doubts)
    wanted: list[str | None] = [*targets] or [None]
    targets = list(dict.fromkeys(needed_column(table, COST, name, "--target", "the cost") for name in wanted))
    results = {name: _results(table, name, names, notes) for name in targets}
    rows = np.flatnonzero(np.isfinite(list(results.values())).any(axis=0))
    table, when = table[rows], prices.date_columns(table[rows], date)
    when = {} if {*when} & {*map(table.name, ignore), *targets} else when
    dates = prices.dates_of(table, when) if when else None
    if dates is not None and np.nanmin(dates) == np.nanmax(dates):
        when, dates = {}, None
    varying = [name for name in when if len(np.unique(table.numbers[name])) > 1]
    when = {name: when[name] for name in varying} if varying[:1] == list(when)[:1] else {}
    dates = dates if when else None
    named = [needed_column(table, "", index, "--index", "the index")] if isinstance(index, str) else []
    tags, unused = inputs_of(table, targets, ignore, [*when, *named])
    others = [tag.name for tag in tags if tag.name not in when and not tag.words]
    economy = [] if dates is None else prices.of_the_date(table, others, dates)
    if isinstance(index, Table):
        level: Prices | None = _from_file(index, table, dates, notes)
    else:
        columns = named or called(others, prices.INDEX)[:1]
        columns = columns or ([] if dates is None else prices.rising(table, economy, dates))
        level = Prices.from_columns(table, columns, dates) if columns else None
    if len(left := [name for name in economy if not level or name not in level.columns]) > 5:
        tags = [tag for tag in tags if tag.name not in left]
        notes.append(
            f'{len(left)} columns, such as "{left[0]}", follow the date alone. The date stands for them.'
        )
    if len(tags) > MOST_INPUTS:
        raise InputError(
            f"{table.source} has {len(tags)} inputs. Leave {MOST_INPUTS} at most, with --ignore."
        )
    return Projects(
        table.source,
        [names[row] for row in rows],
        tags,
        given_in(table, tags),
        {name: values[rows] for name, values in results.items()},
        table.units,
        (called(targets, MONEY) or targets[:1] * (len(targets) == 1)) if level else [],
        when,
        dates,
        level,
        notes + unused,
    )


def _results(table: Table, target: str, names: list[str], notes: list[str]) -> Array:
    values = table.numbers[target]
    usable = np.isfinite(values) & (values > 0)
    if not usable.all():
        listed = ", ".join(names[row] for row in np.flatnonzero(~usable)[:8])
        notes.append(
            f'"{target}" is missing, zero or negative in {counted((~usable).sum(), "project")}, '
            f"left out: {listed}."
        )
    if not LEAST_PROJECTS <= usable.sum() <= MOST_PROJECTS:
        raise InputError(
            f'{table.source} has {usable.sum():,} projects with a "{target}" above zero. '
            "An estimator takes from "
            f"{LEAST_PROJECTS} to {MOST_PROJECTS:,}, and 15 or more do better. For more, use `softgauge fit`."
        )
    if not np.ptp(values[usable]):
        raise InputError(f'{table.source}: "{target}" is the same in every project. Name another --target.')
    return np.where(usable, values, np.nan)


def _from_file(index: Table, table: Table, dates: Array | None, notes: list[str]) -> Prices:
    if dates is None:
        raise InputError(
            f"{table.source} has no dates at which to look the index up. Name the year with --date."
        )
    level = Prices.from_file(index)
    first, last = level.dates[[0, -1]]
    if np.nanmin(dates) < first - 1 or np.nanmax(dates) > last + 3:
        raise InputError(
            f"{index.source} runs from {first:.0f} to {last:.0f}, but the projects from "
            f"{np.nanmin(dates):.0f} to "
            f"{np.nanmax(dates):.0f}. Give an index that covers them."
        )
    if np.nanmax(dates) > last + 1:
        notes.append(f"The index ends in {last:.0f}, and is carried on at the rate of its last three years.")
    return level
