"""Every command, in the order of the help."""

from importlib import import_module
from importlib.util import find_spec

import typer

from softgauge.cli import demo, inspect, sensor
from softgauge.cli.options import group

app = group("Soft sensors from a plant's history and lab results. Start with `softgauge demo`.")


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"softgauge {version('softgauge')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_version, help="Print the version."),
) -> None:
    pass


app.command()(demo.demo)
app.command()(inspect.inspect)
app.command()(sensor.fit)
app.command()(sensor.predict)
app.command()(sensor.evaluate)
for _name in (
    "export",
    "live",
    "fleet",
    "serve",
    "control",
    "oxygen",
    "locate",
    "cost",
    "diagnose",
    "pyrometer",
    "defects",
    "plates",
    "superres",
):
    if find_spec(f"softgauge.cli.{_name}"):
        import_module(f"softgauge.cli.{_name}").register(app)
