"""run, and its demo."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from softgauge.cli import terminal
from softgauge.cli.desk import PlantFile, history, lab, labs, promote, refit, rollback, shadow, status
from softgauge.errors import InputError, extra

DEMO_SECONDS = 60  # where there is no terminal to press Ctrl+C in


def register(app: Typer) -> None:
    for command in (run, status, lab, labs, history, refit, shadow, promote, rollback):
        app.command()(command)


def run(
    plant: PlantFile,
    check: Annotated[bool, Option("--check", help="Test the file, links and tags. Write nothing.")] = False,
) -> None:
    """Run the live service, until it is stopped.

    \b
    `softgauge demo live` writes a plant file to start from, and docs/live.md has every setting.
    This one replays a history:
        period = "1min"
        [links.file]
        kind = "csv"
        path = "history.csv"
        replay = true
        [sensors.purity]
        model = "purity.json"
        inputs = "file"
    """
    from softgauge.api import load
    from softgauge.live import checking, process
    from softgauge.live.plant import read_plant

    if not check:
        process.run(read_plant(plant), load)
        return
    findings = checking.check(read_plant(plant), load)
    terminal.table(
        ["", "what", "found"], [("ok" if well else "FAILED", what, found) for what, well, found in findings]
    )
    if failed := [each for each in findings if not each.well]:
        raise InputError(
            f"{len(failed)} of {len(findings)} checks failed. First, {failed[0].what}: {failed[0].detail}"
        )
    print("All is well. Nothing was written.")


def live_demo(folder: Path, seconds: float | None = None) -> None:
    from softgauge.build.recipe import recipe_from
    from softgauge.cli.sensor import fit_recipe
    from softgauge.live import process
    from softgauge.live.plant import read_plant

    with extra("live"):
        from softgauge.simulators.live_plant import LivePlant

    terminal.progress(f"Simulating an ethylbenzene column, 300 times as fast as life, into {folder}")
    simulated, plant = LivePlant(), folder / "plant.toml"
    simulated.write_files(folder)
    fit_recipe(recipe_from(folder / "purity.toml"), folder / "purity.json", "Simulated ethylbenzene column.")
    seconds = seconds or (None if sys.stdin and sys.stdin.isatty() else DEMO_SECONDS)
    print(
        f"\nThe simulated plant is at {simulated.url}, and the service's health at "
        f"http://127.0.0.1:{simulated.health}/health.\nIn another terminal, try: softgauge status {plant}\n"
        + (f"It runs for {seconds:g} s." if seconds else "Ctrl+C stops it."),
        flush=True,
    )
    with simulated.served():
        process.run(read_plant(plant), seconds=seconds, show_every=5)
    labs(plant, "purity")
