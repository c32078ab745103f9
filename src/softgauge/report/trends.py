"""A page of trends, for looking at a file before anything is fitted."""

from typing import Any

import numpy as np

from softgauge.data.table import Table
from softgauge.report.figures import BLUE, extremes, figure, line, points
from softgauge.report.page import Page

MOST_TAGS = 150
TAG_HEADER = ("tag", "unit", "valid", "mean", "min", "max", "not used")


def tag_rows(facts: dict[str, Any]) -> list[tuple[object, ...]]:
    return [
        (
            name,
            *(tag[key] for key in TAG_HEADER[1:-1]),
            ", ".join(f"{why}: {count}" for why, count in tag["rejected"].items()),
        )
        for name, tag in facts["tags"].items()
    ]


def add_trends(page: Page, table: Table, facts: dict[str, Any]) -> None:
    page.heading(table.source)
    page.notes([*facts["understood"], *facts["doubts"]])
    page.table(TAG_HEADER, tag_rows(facts))
    x = table.clock.wall(table.time) if table.clock else np.arange(1, table.rows + 1)
    for name, column in list(table.numbers.items())[:MOST_TAGS]:
        known = np.flatnonzero(np.isfinite(column))
        rows = known[extremes(column[known], 2000)]
        draw = line if table.clock and len(known) > 300 else points
        page.figures(
            figure(name, [draw(x[rows], column[rows], colour=BLUE)], y=table.units.get(name, ""), height=200)
        )
    if len(table.numbers) > MOST_TAGS:
        page.text(f"Only the first {MOST_TAGS} tags are drawn.")
