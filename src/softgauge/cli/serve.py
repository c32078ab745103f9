"""serve."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer


def register(app: Typer) -> None:
    app.command()(serve)


def serve(
    folder: Annotated[
        Path, Argument(metavar="[DIR]", help="The only folder that it reads and writes.")
    ] = Path(),
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs the token that is printed.")
    ] = "127.0.0.1",
    browser: Annotated[bool, Option("--open", help="Open it in the default browser.")] = False,
) -> None:
    """Build, understand and operate sensors in a browser."""
    import webbrowser

    from softgauge.errors import extra

    with extra("web"):
        from softgauge.web.server import run

    def ready(address: str) -> None:
        print(f"The workbench for {folder.resolve()} is at {address}\nCtrl+C stops it.", flush=True)
        if browser:
            webbrowser.open(address)

    run(folder, host, port, ready)
