"""What gauges share whose rows are separate cases: their inputs, folds and intervals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from softgauge.arrays import Array
from softgauge.build.recipe import Recipe
from softgauge.build.record import Lesson, Record
from softgauge.build.screening import MOST_ABSENT, screened
from softgauge.data.aliases import called
from softgauge.data.labs import Labs
from softgauge.data.table import Table, plain
from softgauge.graph import short
from softgauge.sensor import Tag, Target

MOST_WORDS = 300
REMARKS = (
    r"(case|project|job|record|sample|serial|report)?(id|no|number|name|title)|case|project|序号|编号|.*名称"
)
REMARKS += "|source|notes?|remarks?|comments?|description|备注"


def inputs_of(
    table: Table,
    targets: Sequence[str],
    ignore: Sequence[str],
    force: Sequence[str] = (),
    keep_sparse: bool = False,
) -> tuple[list[Tag], list[str]]:
    """The columns that can be inputs, and notes on the others. Every row of `table` has a result."""
    table, rows = replace(table, clock=None, reported=None), np.arange(table.rows)
    nothing = np.full(table.rows, np.nan)
    lessons = [
        Lesson(Target(name), Labs(rows, rows, table.numbers.get(name, nothing)), rows) for name in targets
    ]
    remarks = [name for name in called(table.names, REMARKS) if name not in (*force, *targets)]
    if keep_sparse:  # a symptom that is seldom noted may still be the telling one
        gappy = [name for name in table.names if 0 < (table.text(name) != "").mean() <= 1 - MOST_ABSENT]
        unwanted = {*remarks, *targets, *map(table.name, ignore)}
        force = [
            *force,
            *(name for name in gappy if name not in unwanted and len({*table.text(name)} - {""}) > 1),
        ]
    recipe = Recipe(forbid=[*ignore, *remarks], force=list(force), outliers="none")
    found = screened(Record(table, lessons, np.ones(table.rows, bool), []), recipe)
    notes = [
        f'"{name}" is not used: {reason}.'
        for name, reason in found.dropped.items()
        if name not in map(table.name, recipe.forbid)
    ]
    return [_with_rare_words(column.tag, table) for column in found.columns.values()], notes


def _with_rare_words(tag: Tag, table: Table) -> Tag:
    if not tag.words:
        return tag
    cells = table.text(tag.name)
    words = tuple({plain(word): word for word, _ in Counter(cells).most_common(MOST_WORDS) if word}.values())
    return changed(tag, words=words, high=len(words) - 1.0, optional=bool((cells == "").mean() > 0.05))


def case_names(table: Table) -> list[str]:
    """What the user knows each row by: its name, or else its date, or else its number."""
    numbers = [
        table.clock.written(row)[:10] if table.clock else f"row {row + 1}" for row in range(table.rows)
    ]
    for name in called(table.names, REMARKS):
        if len(set(names := table.text(name))) > 0.8 * table.rows:
            return [str(given or number)[:80] for given, number in zip(names, numbers, strict=True)]
    return numbers


def range_tag(table: Table, name: str, values: Array, least_span: float = 0.0) -> Tag:
    margin = max(least_span - np.ptp(values), 0) / 2
    low, high, usual, spread = short(
        [values.min() - margin, values.max() + margin, np.median(values), values.std()], 9
    ).tolist()
    return Tag(name, low, high, usual, spread, table.units.get(name, ""))


def folds_of(keys: Array, count: int, strata: Array | None = None) -> list[Array]:
    """For each fold, whether each row is held out. Rows with equal `keys` stay together."""
    _, firsts, groups = np.unique(
        np.nan_to_num(keys, nan=-1e300), axis=0, return_index=True, return_inverse=True
    )
    order = np.random.default_rng(0).permutation(len(firsts))
    if strata is not None:
        order = order[np.argsort(strata[firsts][order], kind="stable")]
    fold = (np.argsort(order) % count)[groups.ravel()]
    return [fold == number for number in np.unique(fold)]


def student_reach(freedom: int) -> float:
    """Student's 95% point, by the Cornish-Fisher series."""
    return 1.645 + 1.524 / freedom + 1.42 / freedom**2 + 0.98 / freedom**3


def conformal(errors: Array, share: float = 0.9) -> float:
    """The size that a new error stays within, with at least this chance."""
    return float(np.quantile(np.abs(errors), min(share * (1 + 1 / len(errors)), 1)))
