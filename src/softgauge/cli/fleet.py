"""fleet."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from softgauge.cli import terminal
from softgauge.cli.options import FolderOutput
from softgauge.errors import InputError


def fleet(
    recipes: Annotated[Path, Argument(metavar="RECIPES_DIR", help="A folder of NAME.toml files.")],
    output: FolderOutput,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, in place of this machine's cores.")
    ] = None,
    in_service: Annotated[
        Path | None, Option(metavar="DIR", help="Models to compare with. By default, those in -o.")
    ] = None,
) -> None:
    """Fit every recipe in a folder that has changed, and rank the sensors."""
    from softgauge.data.describe import listed
    from softgauge.fleet import fit_fleet

    standings = fit_fleet(
        recipes, output, scheduler=scheduler, in_service=in_service, progress=terminal.progress
    )
    failed = [name for name, standing in standings.items() if standing.error]
    print(
        f"{len(standings) - len(failed)} of {len(standings)} models are up to date. "
        f"Open {output / 'index.html'}"
    )
    if failed:
        raise InputError(f"These recipes failed, and the page says why: {listed(failed)}.")


def register(app: Typer) -> None:
    app.command()(fleet)
