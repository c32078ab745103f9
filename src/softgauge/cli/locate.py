"""locate fit and locate ranging."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from softgauge.cli import terminal
from softgauge.cli.options import Model, ModelOutput, Reading, group, reads

if TYPE_CHECKING:
    from softgauge.apps.locate import Surveyed


def register(app: Typer) -> None:
    commands = group("Indoor position from signal strength.")
    commands.command()(fit)
    commands.command()(ranging)
    app.add_typer(commands, name="locate")


@reads
def fit(
    data: Annotated[list[str], Argument(metavar="SURVEY...", help="x, y, and the dBm from each anchor.")],
    *,
    output: ModelOutput,
    anchors: Annotated[
        str | None, Option(metavar="FILE", help="name, x, y. Else they are estimated.")
    ] = None,
    x: Annotated[str | None, Option("--x", metavar="COL", help="The position's first axis.")] = None,
    y: Annotated[str | None, Option("--y", metavar="COL", help="Its second axis.")] = None,
    signal: Annotated[list[str] | None, Option(metavar="COL", help="Use only these anchors.")] = None,
    speed: Annotated[
        float | None, Option(metavar="M/S", help="Smooth a track in exported code and live, for this speed.")
    ] = None,
    reading: Reading,
) -> None:
    """Learn a floor from a survey, and validate it on positions that are left out."""
    from softgauge.apps import locate as gauge

    terminal.check_model_outputs(output, [*data, *filter(None, [anchors])])
    _show(gauge.fit(data, anchors, x=x, y=y, signals=signal or [], speed=speed, **reading), output)


def _show(done: Surveyed, output: Path) -> None:
    from softgauge.apps.locate import report

    for note in done.model.warnings:
        terminal.progress(f"Note: {note}")
    terminal.paragraph(report.verdict(done.methods, done.validation)[0])
    terminal.table(report.HEADER, report.method_rows(done.validation))
    terminal.save_model(done.model, done.report, output)


def ranging(
    model: Model,
    output: Annotated[Path, Option("--output", "-o", metavar="RANGE.json", help="A model of its own.")],
) -> None:
    """Save the network from one signal to a distance, for predict or export."""
    from softgauge.apps.locate import Locate
    from softgauge.graph.file import load

    terminal.check_model_outputs(output, [model])
    load(model, Locate).ranging.save(output)
    print(f"Wrote {output}. For one C function, run: softgauge export {output} --to c -o DIR")


def demo(folder: Path) -> None:
    import numpy as np

    from softgauge import read
    from softgauge.apps import locate as gauge

    survey, anchors, walk = gauge.simulate(folder)
    done = gauge.fit(survey, anchors, subtitle="A simulated warehouse.")
    _show(done, folder / "locate.json")
    print("\nMean error on a simulated walk, in metres:")
    truth = read(walk)
    answers = {"single fixes": done.model.predict(truth.drop("time")), "smoothed": done.model.predict(truth)}
    misses = {name: (each["x", "y"] - truth["x", "y"]).to_numpy() for name, each in answers.items()}
    terminal.facts({name: float(np.hypot(*each.T).mean()) for name, each in misses.items()})
