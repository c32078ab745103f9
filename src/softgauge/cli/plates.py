"""plates read and plates fit."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from softgauge.cli import terminal
from softgauge.cli.options import ModelOutput, TableOutput, group


def register(app: Typer) -> None:
    plates = group("Read number plates.")
    plates.command()(read)
    plates.command()(fit)
    app.add_typer(plates, name="plates")


def read(
    images: Annotated[list[Path], Argument(metavar="IMAGES...", help="Photos, cut-outs, folders or videos.")],
    *,
    output: TableOutput,
    pattern: Annotated[
        str | None, Option(metavar="LLL-DDDD", help="L is a letter, D a digit, ? either. | parts layouts.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="M.json", help="Your own characters, from plates fit.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Every plate in a picture, not only the main one.")] = False,
    draw: Annotated[Path | None, Option(metavar="DIR", help="Draw the readings on copies, here.")] = None,
) -> None:
    """Find and read the plate in each picture."""
    from softgauge.apps.plates import Plates, read_all
    from softgauge.files import check_outputs
    from softgauge.graph.file import load
    from softgauge.vision.footage import Footage

    check_outputs([output], [*Footage.of(images).files.values(), *filter(None, [model])])
    results = read_all(images, pattern, load(model, Plates) if model else None, every=every, drawings=draw)
    results.save(output)
    if len(results.frame) <= 20:
        shown = ["file", "text", "confidence", "status", "reason"]
        terminal.table(shown, results.frame.select(shown).rows())
    counts = results.frame["status"].value_counts(sort=True).iter_rows()
    print(f"Wrote {output}: {', '.join(f'{count:,} {status}' for status, count in counts)}")


def fit(
    folder: Annotated[Path, Argument(metavar="DIR", help="Holds one folder of images for each character.")],
    *,
    output: ModelOutput,
    features: Annotated[
        str | None, Option(metavar="KIND", help="learned (the default), pixels (24x48) or scan-lines (six).")
    ] = None,
    separate: Annotated[bool, Option("--separate", help="Separate networks for digits and letters.")] = False,
    coded: Annotated[bool, Option("--coded", help="Outputs in the 8421 code.")] = False,
    momentum: Annotated[
        float | None, Option(metavar="M", help="Gradient descent with this momentum.")
    ] = None,
) -> None:
    """Learn your own characters, in any script."""
    from softgauge.apps import plates
    from softgauge.apps.plates.report import facts, report

    terminal.check_model_outputs(output, [])
    fitted = plates.fit(folder, plates.Design(features, separate, coded, momentum), terminal.progress)
    for note in fitted.notes:
        terminal.progress(f"Note: {note}")
    terminal.facts(facts(fitted))
    terminal.save_model(fitted.model, report(fitted), output)


def demo(folder: Path) -> None:
    from softgauge.apps.plates.demo import run

    terminal.progress(f"Simulating cars at a gate into {folder}")
    terminal.facts(run(folder))
    print(f"Wrote {folder / 'plates.csv'} and its report, {folder / 'plates.html'}")
