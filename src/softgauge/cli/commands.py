"""Every command, in the order of the help."""

import typer

from softgauge.cli import (
    control,
    cost,
    defects,
    demo,
    diagnose,
    export,
    fleet,
    inspect,
    live,
    locate,
    oxygen,
    plates,
    pyrometer,
    sensor,
    serve,
    superres,
)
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
for module in (export, live, fleet, serve, control):
    module.register(app)
for gauge in (oxygen, locate, cost, diagnose, pyrometer, defects, plates, superres):
    gauge.register(app)
