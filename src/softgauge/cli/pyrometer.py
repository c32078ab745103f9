"""pyrometer fit, map, find, learn and match."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from softgauge.cli import terminal
from softgauge.cli.options import FolderOutput, Model, ModelOutput, Reading, TableOutput, group, reads
from softgauge.errors import counted

if TYPE_CHECKING:
    from softgauge.arrays import Array

Images = Annotated[list[Path], Argument(metavar="IMAGES...", help="Images, folders or videos.")]
FinderFile = Annotated[
    Path | None, Option("--finder", metavar="M.json", help="From `learn`, in place of the built-in rule.")
]


def register(app: typer.Typer) -> None:
    commands = group("Flame temperature from a colour camera.")
    commands.command()(fit)
    commands.command("map")(map_)
    for command in (find, learn, match):
        commands.command()(command)
    app.add_typer(commands, name="pyrometer")


@reads
def fit(
    data: Annotated[
        list[str],
        Argument(
            metavar="INPUT...", help="A table of r, g, b and temperature, or images named like 1200K.png."
        ),
    ],
    *,
    output: ModelOutput,
    unit: Annotated[str | None, Option(metavar="K|C|F", help="Where none is stated. By default, K.")] = None,
    full_scale: Annotated[
        float | None, Option(min=1, metavar="COUNT", help="At which the camera saturates.")
    ] = None,
    reading: Reading,
) -> None:
    """Calibrate a camera from points, or from images of a black body."""
    _calibrate(data, output, "", unit=unit, full_scale=full_scale, **reading)


def _calibrate(data: list[str], output: Path, subtitle: str, **settings: Any) -> None:
    from softgauge.apps.pyrometer import calibration, report

    terminal.check_model_outputs(output, data)
    made = calibration.fit(data, **settings)
    for note in made.gauge.warnings:
        terminal.progress(f"Note: {note}")
    terminal.paragraph(report.calibration_verdict(made))
    terminal.table(report.RANKING, report.ranking(made))
    terminal.save_model(made.gauge, report.calibration_report(made, subtitle), output)


def map_(
    model: Model,
    images: Images,
    *,
    output: FolderOutput,
    numbers: Annotated[
        str | None,
        Option(metavar="tif|csv|none", help="Each pixel's kelvin. By default tif, or none for a video."),
    ] = None,
    flames: Annotated[bool, Option("--flames", help="Read only what `find` picks out.")] = False,
    finder: FinderFile = None,
) -> None:
    """Map the temperature, and give each target's mean and peak."""
    from softgauge.apps.pyrometer import Pyrometer, mapping, report
    from softgauge.graph.file import load
    from softgauge.report.survey import save

    within = _masker(finder) if flames or finder else None
    survey = mapping.map_temperatures(load(model, Pyrometer), images, output, numbers, within)
    print(save(survey, report.map_report(survey), output / "temperatures.csv"))


def find(images: Images, *, output: FolderOutput, finder: FinderFile = None) -> None:
    """Pick out flames and hot targets: a mask for each image, and a table of targets."""
    from softgauge.apps.pyrometer.finder import find
    from softgauge.report.survey import save, survey_report

    survey = find(images, output, _masker(finder))
    print(save(survey, survey_report("Flames and hot targets", survey), output / "targets.csv"))


def _masker(finder: Path | None) -> Callable[[Array], Array]:
    from softgauge.apps.pyrometer import Finder
    from softgauge.graph.file import load
    from softgauge.vision.flames import by_rule

    return load(finder, Finder).mask if finder else by_rule


def learn(
    images: Annotated[Path, Argument(metavar="IMAGES", help="A folder of images.")],
    masks: Annotated[Path, Argument(metavar="MASKS", help="A folder of STEM.png, with targets in white.")],
    *,
    output: ModelOutput,
) -> None:
    """Teach a BP network to find targets as your own masks do."""
    from softgauge.apps.pyrometer import finder, report

    terminal.check_model_outputs(output, [])
    learned = finder.learn(images, masks)
    for note in learned.notes:
        terminal.progress(f"Note: {note}")
    terminal.paragraph(report.finder_verdict(learned)[0])
    terminal.save_model(learned.finder, report.finder_report(learned), output)


def match(
    references: Annotated[
        Path, Argument(metavar="REFERENCES", help="A folder of images, or of one folder for each state.")
    ],
    images: Images,
    *,
    output: TableOutput,
    save: Annotated[Path | None, Option(metavar="M.json", help="Keep the network, for `predict`.")] = None,
) -> None:
    """Name the reference that each live image is most like."""
    from softgauge.apps.pyrometer import matcher
    from softgauge.files import check_outputs
    from softgauge.vision.footage import Footage

    check_outputs([output, *([save] if save else [])], Footage.of([references, *images]).files.values())
    network = matcher.learn(references)
    results = network.results(images)
    results.save(output)
    if save:
        network.save(save)
    counts = results.frame.group_by("label", "status").len().sort("label", "status")
    terminal.table(["reference", "status", "images"], counts.rows())
    print(f"Wrote {counted(len(results.frame), 'row')} to {output}")


def demo(folder: Path) -> None:
    from softgauge.apps.pyrometer.demo import simulate

    terminal.progress(f"Simulating a black body and a burner into {folder}")
    simulate(folder)
    _calibrate([str(folder / "black_body")], folder / "camera.json", "Simulated camera and black body.")
    map_(folder / "camera.json", [folder / "simulated_burner.mp4", folder / "live"], output=folder / "maps")
    find([folder / "live"], output=folder / "masks")
    match(folder / "references", [folder / "live"], output=folder / "matches.csv")
