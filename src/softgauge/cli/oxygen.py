"""oxygen fit and oxygen check."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from softgauge.cli import terminal
from softgauge.cli.options import ModelOutput, Reading, group, reads
from softgauge.errors import InputError

if TYPE_CHECKING:
    from softgauge.apps.oxygen import Calibrated

Reference = Annotated[str | None, Option(metavar="COL", help="The reference oxygen, in percent.")]


def register(app: Typer) -> None:
    commands = group("An ultrasonic oxygen meter: calibrate it, and check it in the field.")
    commands.command()(fit)
    commands.command()(check)
    app.add_typer(commands, name="oxygen")


@reads
def fit(
    data: Annotated[list[str], Argument(metavar="POINTS...", help="Times, temperature and references.")],
    *,
    output: ModelOutput,
    transit: Annotated[
        list[str] | None, Option(metavar="COL", help="The transit time. Repeat it for the other direction.")
    ] = None,
    temperature: Annotated[str | None, Option(metavar="COL", help="In °C, K or °F.")] = None,
    oxygen: Reference = None,
    flow: Annotated[str | None, Option(metavar="COL", help="The reference flow.")] = None,
    gas: Annotated[str, Option(metavar="KIND", help="auto, concentrator, blend or nitrogen.")] = "auto",
    reading: Reading,
) -> None:
    """Calibrate against a reference analyser, and write the certificate."""
    from softgauge.apps import oxygen as gauge

    terminal.check_model_outputs(output, data)
    _show(gauge.fit(data, gauge.Columns(transit or [], temperature, oxygen, flow), gas, **reading), output)


def _show(done: Calibrated, output: Path) -> None:
    from softgauge.apps.oxygen import report

    for note in done.model.warnings:
        terminal.progress(f"Note: {note}")
    terminal.paragraph(report.verdict(done.calibration)[0])
    for number, target in enumerate(done.model.targets):
        terminal.table([target.name, *report.BAND_HEADER[1:]], report.bands(done.calibration, number))
    if wrong := report.gross_errors(done.calibration):
        print(f"Gross errors, which were left out: {len(wrong)}")
        terminal.table(report.GROSS_HEADER, wrong[:20])
    terminal.save_model(done.model, done.report, output)


@reads
def check(
    model: Annotated[
        Path | None, Argument(metavar="M.json", help="The meter, unless --tag is given.")
    ] = None,
    data: Annotated[
        list[str] | None, Argument(metavar="READINGS...", help="Of one or two known gases.")
    ] = None,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="NEW.json", help="The corrected meter.")],
    point: Annotated[
        list[str] | None, Option(metavar="SHOWN=TRUE", help="Such as 20.1=20.9, in place of readings.")
    ] = None,
    tag: Annotated[str | None, Option(metavar="NAME", help="Correct this finished oxygen value.")] = None,
    oxygen: Reference = None,
    reading: Reading,
) -> None:
    """Correct drift with one gas (the zero) or two (zero and span)."""
    from softgauge.apps.oxygen import Oxygen, finished_meter
    from softgauge.graph.file import load

    if bool(model) == bool(tag) or bool(data) == bool(point):
        raise InputError("Give a meter or --tag, and either a file of readings or --point SHOWN=TRUE.")
    terminal.check_model_outputs(output, [*filter(None, [model]), *(data or [])])
    meter = load(model, Oxygen) if model else finished_meter(str(tag))
    meter = meter.corrected(
        meter.pairs_in(data, oxygen, **reading) if data else list(map(_pair, point or []))
    )
    terminal.table(["shown", "true", "drift"], [(shown, true, shown - true) for shown, true in meter.checked])
    meter.save(output)
    print("Wrote {}: oxygen = {:.4f} x calibrated {:+.3f}".format(output, *meter.field_check))


def _pair(text: str) -> tuple[float, float]:
    try:
        shown, true = (float(part.replace(",", ".").strip("% ")) for part in text.split("="))
    except ValueError as error:
        raise InputError(
            f"--point {text}: give what the meter shows and the truth, as in 20.1=20.9"
        ) from error
    return shown, true


def demo(folder: Path) -> None:
    from softgauge.apps import oxygen as gauge
    from softgauge.cli.sensor import show_score

    points, readings = gauge.simulate(folder)
    done = gauge.fit(points, subtitle="A simulated cell.")
    _show(done, folder / "oxygen.json")
    print("\nOn 200 simulated readings that the fit never saw:")
    for name, score in done.model.evaluate(readings).items():
        show_score(name, score)
