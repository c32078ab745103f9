"""demo."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from softgauge.cli import terminal
from softgauge.errors import InputError, check_choice

# Each is the module and the name of a function that takes the folder to write to.
DEMOS = {
    "column": "softgauge.cli.demo:column_demo",
    "live": "softgauge.cli.live:live_demo",
    "boiler": "softgauge.cli.control:boiler_demo",
    "kiln": "softgauge.cli.control:kiln_demo",
    "oxygen": "softgauge.cli.oxygen:demo",
    "locate": "softgauge.cli.locate:demo",
    "cost": "softgauge.cli.cost:demo",
    "diagnose": "softgauge.cli.diagnose:demo",
    "pyrometer": "softgauge.cli.pyrometer:demo",
    "defects": "softgauge.cli.defects:demo",
    "plates": "softgauge.cli.plates:demo",
    "superres": "softgauge.cli.superres:demo",
}
MARK = "SIMULATED.txt"


def demo(
    name: Annotated[str, Argument(help=f"One of: {', '.join(DEMOS)}.")] = "column",
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="By default, demo-NAME.")
    ] = None,
) -> None:
    """Simulate a plant, write its files, fit and report."""
    from softgauge.files import write_text

    check_choice("The demo", name, DEMOS)
    folder = output or Path(f"demo-{name}")
    while folder.is_dir() and any(folder.iterdir()) and not (folder / MARK).exists():
        folder = folder / f"demo-{name}"  # the files that are there may be the user's own
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give -o a folder.")
    write_text(folder / MARK, "Everything in this folder is simulated. `softgauge demo` writes over it.\n")
    module, _, function = DEMOS[name].partition(":")
    getattr(import_module(module), function)(folder)


def column_demo(folder: Path) -> None:
    import polars as pl

    from softgauge.build.recipe import recipe_from
    from softgauge.cli.sensor import fit_recipe, show_score
    from softgauge.data.writing import Results
    from softgauge.files import write_text
    from softgauge.graph.file import load
    from softgauge.sensor import Sensor
    from softgauge.simulators.column import TARGET, column

    terminal.progress(f"Simulating an ethylbenzene column into {folder}")
    history, labs = column(1300)
    later = pl.col("time") > labs["sampled"][999]
    files = {
        "history": history.filter(~later),
        "labs": labs[:1000],
        "new_history": history.filter(later),
        "new_labs": labs[1000:],
    }
    for name, frame in files.items():
        Results(frame).save(folder / f"{name}.csv")
    write_text(
        folder / "purity.toml",
        f'data = ["history.csv"]\nlabs = "labs.csv"\ntarget = ["{TARGET}"]\nlimits = [0, 100]\n',
    )
    fit_recipe(recipe_from(folder / "purity.toml"), folder / "purity.json", "Simulated ethylbenzene column.")
    print("\nOn 300 later samples, which the fit never saw:")
    scores = load(folder / "purity.json", Sensor).evaluate(
        folder / "new_history.csv", folder / "new_labs.csv"
    )
    show_score(TARGET, scores[TARGET])
