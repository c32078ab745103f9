"""inspect."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from softgauge.cli import terminal
from softgauge.cli.options import Reading, reads
from softgauge.errors import counted


@reads
def inspect(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Each is described by itself.")],
    *,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON: an object, or a list for several files.")
    ] = False,
    join: Annotated[
        bool, Option("--join", help="Describe the files as one table, as `fit` reads them.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="PAGE.html", help="Write a page of trends.")
    ] = None,
    reading: Reading,
) -> None:
    """Say what was read from each file, and what is wrong with it."""

    from softgauge.data.describe import describe
    from softgauge.data.reading import options_from, read
    from softgauge.files import check_outputs
    from softgauge.report.page import Page
    from softgauge.report.trends import add_trends

    check_outputs([output] if output else [], files)
    page, described = Page("Trends"), []
    for source in [files] if join else files:
        table = read(source, options_from(reading))
        described.append(describe(table))
        if output:
            add_trends(page, table, described[-1])
    if output:
        page.save(output)
    if as_json:
        terminal.as_json(described[0] if len(described) == 1 else described)
        return
    for facts in described:
        _show(facts)


def _show(facts: dict[str, Any]) -> None:
    from softgauge.durations import spoken
    from softgauge.report.trends import TAG_HEADER, tag_rows

    span = (
        f" from {facts['start']} to {facts['end']}, every {spoken(facts['period_seconds'])}"
        if facts["start"]
        else ", with no time"
    )
    terminal.paragraph(f"{facts['source']}: {counted(facts['rows'], 'row')}{span}")
    for line in facts["understood"]:
        terminal.paragraph(f"Understood: {line}")
    terminal.table(TAG_HEADER, tag_rows(facts))
    for name, words in facts["text"].items():
        terminal.paragraph(
            f'Text: "{name}" has {words["distinct"]:,} different values, such as '
            f"{', '.join(words['examples'][:3])}"
        )
    for line in facts["doubts"]:
        terminal.paragraph(f"Doubt: {line}")
