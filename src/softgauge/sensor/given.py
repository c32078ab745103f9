"""For gauges that do without some of their inputs, or that hold beyond their data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.data.table import Table, find_name
from softgauge.graph import NEVER, Signal, where
from softgauge.sensor.checks import Tag
from softgauge.sensor.draft import Draft

MISSING = -NEVER


def as_given(draft: Draft) -> Signal:
    """The tags unclipped, with `MISSING` for no value."""
    return where(draft.raw.map("abs") < NEVER, draft.raw, MISSING)


def is_given(values: Signal) -> Signal:
    return values > MISSING / 2


def marked(values: Array) -> Array:
    """As `as_given` shows them."""
    return np.where(np.abs(values) < NEVER, values, MISSING)


def given_in(table: Table, tags: Sequence[Tag]) -> Array:
    return marked(np.column_stack([tag.column(table) for tag in tags]))


def as_wide(options: dict[str, Any]) -> dict[str, Any]:
    """Each row is a case, even if dates repeat, unless the reader's options say otherwise."""
    return {"wide": not (options.get("tag_column") or options.get("value_column"))} | options


def with_every_tag(table: Table, tags: Sequence[Tag]) -> tuple[Table, list[str]]:
    """The table with an empty column for each tag that it lacks, and a note if there were any."""
    absent = [tag.name for tag in tags if not find_name(tag.name, table.names)]
    if len(absent) == len(tags):
        table.name(absent[0])
    empty = {name: np.full(table.rows, np.nan) for name in absent}
    note = f"There is no column for {', '.join(absent[:12])}{', ...' * (len(absent) > 12)}: taken as empty."
    return replace(table, numbers=table.numbers | empty), [note] * bool(absent)
