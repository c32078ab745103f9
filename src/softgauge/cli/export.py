"""export."""

from typing import Annotated

from typer import Option, Typer

from softgauge.cli import terminal
from softgauge.cli.options import FolderOutput, Model


def export(
    model: Model,
    to: Annotated[str, Option(metavar="c|st|onnx", help="C99, Structured Text or ONNX.")],
    output: FolderOutput,
    single: Annotated[
        bool, Option("--float/--double", help="The precision of C and Structured Text.")
    ] = False,
) -> None:
    """Write a model as code for a microcontroller, a PLC or an ONNX runtime."""
    from softgauge import export as writers
    from softgauge.api import load

    written = writers.export(loaded := load(model), to, output, name=model.stem, single=single)
    for name, score in getattr(loaded, "validation", {}).items():
        if score.decision != "deploy":
            terminal.progress(f"Note: {name}. {score.verdict}")
    print(f"Wrote {', '.join(path.name for path in written)} to {output}")


def register(app: Typer) -> None:
    app.command()(export)
