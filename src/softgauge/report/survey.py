"""The report of a run over images or video: what was found, with some of the pictures."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from softgauge.data.writing import Results
from softgauge.errors import counted
from softgauge.report.figures import Figure
from softgauge.report.page import Page
from softgauge.vision.batch import Survey

MOST_ROWS = 300


def survey_report(
    title: str, survey: Survey, subtitle: str = "", notes: Sequence[str] = (), figures: Sequence[Figure] = ()
) -> Page:
    page, table = Page(title, subtitle), survey.table()
    page.facts(counts(survey))
    page.notes(notes)
    if figures:
        page.figures(*figures)
    page.pictures(survey.pictures)
    page.heading("The table" + f", its first {MOST_ROWS} rows" * (len(table) > MOST_ROWS))
    page.table(table.columns, table.head(MOST_ROWS).rows())
    return page


def counts(survey: Survey) -> dict[str, int]:
    statuses = Counter(row["status"] for row in survey.found)
    regions = sum(bool(row.get("area")) for row in survey.found)
    return {"images": survey.frames, "regions": regions} | {f"{name} rows": n for name, n in statuses.items()}


def save(survey: Survey, page: Page, table: Path) -> str:
    """Write the table, and the report beside it. Returns a line that says so."""
    Results(survey.table()).save(table)
    page.save(table.with_suffix(".html"))
    summary = ", ".join(counted(count, name.removesuffix("s")) for name, count in counts(survey).items())
    return f"{summary}. Wrote {table} and its report, {table.with_suffix('.html')}"
