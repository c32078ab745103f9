"""defects fit, learn, scan and review."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from softgauge.cli import terminal
from softgauge.cli.options import FolderOutput, Model, ModelOutput, group
from softgauge.cli.pyrometer import Images

if TYPE_CHECKING:
    from softgauge.apps.defects import Defects

Classes = Annotated[Path, Argument(metavar="FOLDER", help="Holds one folder of images for each class.")]
Sound = Annotated[
    str | None,
    Option(metavar="CLASS", help="The class with no defect, unless its name says so, as `good` does."),
]


def register(app: typer.Typer) -> None:
    commands = group("Name and find surface defects in images.")
    for command in (fit, learn, scan, review):
        commands.command()(command)
    app.add_typer(commands, name="defects")


def fit(folder: Classes, *, output: ModelOutput, sound: Sound = None) -> None:
    """Learn the classes from their folders, and write the report."""
    _train(folder, output, sound)


def learn(model: Model, folder: Classes, *, output: ModelOutput, sound: Sound = None) -> None:
    """Add classes, or images to a class. The earlier images are not needed."""
    terminal.check_model_outputs(output, [model])
    _train(folder, output, sound, _loaded(model))


def _loaded(model: Path) -> Defects:
    from softgauge.apps.defects import Defects
    from softgauge.graph.file import load

    return load(model, Defects)


def _train(
    folder: Path, output: Path, sound: str | None = None, earlier: Defects | None = None, subtitle: str = ""
) -> None:
    from softgauge.apps.defects import report, training

    terminal.check_model_outputs(output, [])
    trained = training.fit(folder, sound, earlier)
    for note in trained.notes:
        terminal.progress(f"Note: {note}")
    terminal.paragraph(report.verdict(trained)[0])
    terminal.table(report.CLASSES, report.class_rows(trained))
    terminal.save_model(trained.gauge, report.fit_report(trained, subtitle), output)


def scan(
    images: Images,
    *,
    output: FolderOutput,
    model: Annotated[Path | None, Option(metavar="M.json", help="Names what is found.")] = None,
    threshold: Annotated[
        float | None,
        Option(min=3, max=1000, metavar="Z", help="In standard deviations of the surface. By default, 6.5."),
    ] = None,
) -> None:
    """Find the defective regions of large images, and draw and list them."""
    from softgauge.apps.defects import strips
    from softgauge.report.survey import save, survey_report
    from softgauge.vision.blemishes import THRESHOLD

    survey = strips.scan(images, output, _loaded(model) if model else None, threshold or THRESHOLD)
    print(save(survey, survey_report("Defects on the strip", survey), output / "defects.csv"))


def review(model: Model, images: Images, *, output: FolderOutput) -> None:
    """Sort the images that are like no known class into groups."""
    from softgauge.apps.defects.review import review

    results, page = review(_loaded(model), images, output)
    results.save(output / "review.csv")
    page.save(output / "review.html")
    groups = results.frame["group"].drop_nulls()
    print(
        f"{len(groups):,} of {len(results.frame):,} images are unknown, in {groups.n_unique()} groups. "
        f"See {output / 'review.html'}"
    )


def demo(folder: Path) -> None:
    from shutil import rmtree

    from softgauge.apps.defects.demo import LATER, simulate

    terminal.progress(f"Simulating steel strip into {folder}")
    simulate(folder)
    first, second = folder / "steel.json", folder / "steel2.json"
    _train(folder / "train", first, subtitle="Simulated steel.")
    print(f"\nNew images, with a {LATER} that it has never seen:")
    rmtree(folder / "review", ignore_errors=True)
    review(first, [folder / "new"], output=folder / "review")
    print(f"\nLearning {LATER} from 8 images:")
    _train(folder / "more", second, earlier=_loaded(first), subtitle="Simulated steel.")
    scan([folder / "simulated_strip.png"], output=folder / "scan", model=second)
