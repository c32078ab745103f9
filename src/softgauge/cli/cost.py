"""cost fit and cost estimate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from softgauge.cli import terminal
from softgauge.cli.options import Model, ModelOutput, Reading, group, reads

if TYPE_CHECKING:
    from softgauge.apps.cost import Estimated


def register(app: Typer) -> None:
    commands = group("Early estimates of cost, from past projects.")
    commands.command()(fit)
    commands.command()(estimate)
    app.add_typer(commands, name="cost")


@reads
def fit(
    data: Annotated[list[str], Argument(metavar="PROJECTS...", help="One row for each past project.")],
    *,
    output: ModelOutput,
    target: Annotated[
        list[str] | None, Option(metavar="COL", help="What to estimate. Repeat it for several.")
    ] = None,
    date: Annotated[str | None, Option(metavar="COL", help="The year of each project's prices.")] = None,
    index: Annotated[str | None, Option(metavar="COL|FILE", help="The price index.")] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that is not known early.")
    ] = None,
    reading: Reading,
) -> None:
    """Learn from past projects, and validate on projects that are left out."""
    from softgauge.apps import cost as gauge

    terminal.check_model_outputs(output, [*data, *filter(None, [index])])
    _show(gauge.fit(data, target or [], date=date, index=index, ignore=ignore or [], **reading), output)


def _show(done: Estimated, output: Path) -> None:
    from softgauge.apps.cost import report

    for note in done.model.warnings:
        terminal.progress(f"Note: {note}")
    for study in done.studies:
        terminal.paragraph(report.verdict(study)[0])
        terminal.table(report.DRIVER_HEADER, report.driver_rows(done.projects, done.features, study)[:5])
    terminal.progress("Note: if a driver is not known early, leave it out with --ignore.")
    terminal.save_model(done.model, done.report, output)


@reads
def estimate(
    model: Model,
    data: Annotated[list[str], Argument(metavar="NEW...", help="One row for each new project.")],
    *,
    reading: Reading,
) -> None:
    """Print each estimate with its interval, similar projects and drivers. `predict` writes them."""
    from softgauge.apps.cost import Cost
    from softgauge.graph.file import load

    gauge = load(model, Cost)
    results = gauge.results(data, **reading)
    for note in results.notes:
        terminal.progress(f"Note: {note}")
    for number, row in enumerate(results.frame.iter_rows(named=True), 1):
        terminal.paragraph(
            f"Project {number}: {row['status']}" + f", as {row['reason']}" * bool(row["reason"])
        )
        if row["status"] != "bad":
            names = [name.removesuffix("_low") for name in row if name.endswith("_low")]
            ranges = [[name, *(row[name + end] for end in ("", "_low", "_high"))] for name in names]
            terminal.table(["", "estimate", "90% from", "to"], ranges)
            terminal.table(["similar", row["similar"]], [["drivers", row["drivers"]]])


def demo(folder: Path) -> None:
    from softgauge.apps import cost as gauge
    from softgauge.simulators.buildings import TARGETS

    projects, index, new = gauge.simulate(folder)
    _show(gauge.fit(projects, TARGETS, index=index, subtitle="Simulated buildings."), folder / "cost.json")
    print("\nThree new projects:")
    estimate.__wrapped__(folder / "cost.json", [str(new)], reading={})  # type: ignore[attr-defined]
