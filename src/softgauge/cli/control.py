"""identify, test-signal, tune and optimize."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from softgauge.cli import terminal
from softgauge.cli.options import Data, Model, ModelOutput, Reading, TableOutput, reads
from softgauge.errors import counted

if TYPE_CHECKING:
    from softgauge.build.control.identification import Identification
    from softgauge.build.control.tuning import Tuning
    from softgauge.control import Aim

Ends = tuple[float, float]
Texts = list[str] | None


def register(app: Typer) -> None:
    app.command()(identify)
    app.command("test-signal")(signal)
    app.command()(tune)
    app.command()(optimize)


@reads
def identify(
    data: Data,
    *,
    output: ModelOutput,
    inputs: Annotated[list[str], Option("--input", metavar="COL", help="What drives the plant. Repeat it.")],
    target: Annotated[str, Option(metavar="COL", help="The plant's output.")],
    model: Annotated[str, Option(metavar="FAMILY", help="auto, linear, bp, rbf, elman or state.")] = "auto",
    order: Annotated[int | None, Option(metavar="N", help="Past outputs, or states.")] = None,
    lags: Annotated[int | None, Option(metavar="N", help="Past values of each input.")] = None,
    delay: Annotated[list[int] | None, Option(metavar="ROWS", help="For all inputs, or for each.")] = None,
    members: Annotated[int, Option(metavar="N", help="The most networks in the model.")] = 12,
    effort: Annotated[float, Option(metavar="X", help="Search this many times as long.")] = 1.0,
    inverse: Annotated[bool, Option("--inverse", help="Give the first input for a wanted target.")] = False,
    reading: Reading,
) -> None:
    """Learn a plant's dynamics from a record."""
    from softgauge.build.control import identification
    from softgauge.build.control.search import Wishes

    terminal.check_model_outputs(output, data)
    wishes = Wishes(model.lower(), order, lags, tuple(delay or ()) or None, members, effort)
    found = identification.identify(
        data, inputs, target, wishes, inverse=inverse, progress=terminal.progress, **reading
    )
    _show_plant(found, output)


def _show_plant(found: Identification, output: Path, subtitle: str = "") -> None:
    from softgauge.control.responses import step_responses
    from softgauge.report import plant

    model = found.model
    for note in (*found.record.notes, *model.warnings):
        terminal.progress(f"Note: {note}")
    terminal.paragraph(plant.verdict(model)[0])
    terminal.facts(plant.plant_facts(model))
    steps = [step_responses(model, number) for number in range(len(model.inputs))]
    terminal.table(plant.STEP_HEADER, plant.step_rows(model, steps))
    terminal.save_model(model, plant.plant_report(found, subtitle), output)


def signal(
    *,
    output: TableOutput,
    limits: Annotated[Ends, Option(metavar="LOW HIGH", help="The signal stays between these.")],
    hold: Annotated[int, Option(metavar="ROWS", help="The shortest hold: about half of the plant's lag.")],
    rows: Annotated[int, Option(metavar="N", help="The length of the test.")] = 2000,
    kind: Annotated[
        str, Option(metavar="multilevel|prbs", help="A PRBS suits linear plants.")
    ] = "multilevel",
    seed: Annotated[int, Option(metavar="N", help="Give each input its own.")] = 0,
) -> None:
    """Write a signal for a plant test."""
    from softgauge.data.writing import Results
    from softgauge.files import check_outputs
    from softgauge.simulators.excitation import plant_test

    check_outputs([output], [])
    Results.of({"signal": plant_test(kind, rows, *limits, hold, seed)}).save(output)
    print(f"Wrote {counted(rows, 'row')} to {output}")


def tune(
    model: Model,
    *,
    output: ModelOutput,
    limits: Annotated[Ends, Option(metavar="LOW HIGH", help="Of the controller's output.")],
    moved: Annotated[str | None, Option("--input", metavar="COL", help="The input that it moves.")] = None,
    setpoints: Annotated[Ends | None, Option(metavar="LOW HIGH", help="The range to tune for.")] = None,
    rate: Annotated[float | None, Option(metavar="MOVE", help="The largest move in one scan.")] = None,
    effort: Annotated[float, Option(metavar="X", help="Train on a tour this many times as long.")] = 1.0,
) -> None:
    """Give an identified plant its best fixed PID, and a self-tuning neural one."""
    from softgauge.build.control import tuning
    from softgauge.control import Identified
    from softgauge.graph.file import load

    terminal.check_model_outputs(output, [model, model.with_suffix(".html")])
    plant = load(model, Identified)
    tuned = tuning.tune(
        plant, limits, moved=moved, setpoints=setpoints, rate=rate, effort=effort, progress=terminal.progress
    )
    _show_controller(tuned, output)


def _show_controller(tuned: Tuning, output: Path, subtitle: str = "") -> None:
    from softgauge.report import controller as report

    controller = tuned.controller
    for note in controller.warnings:
        terminal.progress(f"Note: {note}")
    terminal.paragraph(report.verdict(controller)[0])
    terminal.table(report.PERFORMANCE_HEADER, report.performance_rows(controller))
    terminal.paragraph("The best fixed PID, for du = Kp de + Ki e + Kd d2e in each scan:")
    terminal.facts(report.gain_facts(controller))
    terminal.save_model(controller, report.controller_report(tuned, subtitle), output)


@reads
def optimize(
    model: Model,
    data: Data,
    *,
    output: TableOutput,
    adjust: Annotated[list[str], Option(metavar="TAG", help="A setting that may change. Repeat it.")],
    maximize: Annotated[str | None, Option(metavar="COL", help="The target to raise.")] = None,
    minimize: Annotated[str | None, Option(metavar="COL", help="The target to lower.")] = None,
    limit: Annotated[Texts, Option(metavar='"COL<=N"', help="On a target; or >=. Repeat it.")] = None,
    bound: Annotated[Texts, Option(metavar='"TAG<=N"', help="On a setting; or >=. Repeat it.")] = None,
    max_move: Annotated[Texts, Option(metavar="TAG=N", help="A setting's largest change.")] = None,
    margin: Annotated[float, Option(metavar="X", help="Times the usual safety margin.")] = 1.0,
    report: Annotated[Path | None, Option(metavar="R.html", help="Also plot the trade-offs.")] = None,
    reading: Reading,
) -> None:
    """Advise the settings that do best in each row of conditions."""
    from softgauge.control.aim import Aim, moves_from
    from softgauge.files import check_outputs

    check_outputs([output, *filter(None, [report])], [model, *data])
    aim = Aim(
        adjust=adjust,
        maximize=maximize,
        minimize=minimize,
        limits=limit or [],
        bounds=bound or [],
        max_move=moves_from(max_move or []),
        margin=margin,
    )
    _advise(model, data, aim, output, report, reading)


def _advise(
    model: Path,
    data: list[str],
    aim: Aim,
    output: Path,
    report: Path | None,
    reading: Reading,
    subtitle: str = "",
) -> None:
    from softgauge.control.advising import advice, adviser_for, present_rows
    from softgauge.data.reading import read_like
    from softgauge.graph.file import load
    from softgauge.sensor import Sensor

    sensor = load(model, Sensor)
    table = read_like(data, sensor.reading, reading)
    results = advice(sensor, table, aim)
    results.save(output)
    for note in results.notes:
        terminal.progress(f"Note: {note}")
    print(f"Wrote {counted(table.rows, 'row')} to {output}")
    counts = results.frame.group_by("status", "reason").len().sort("len", "reason", descending=True)
    terminal.table(
        ("rows", "status", "advice"), [(n, s, why or "change") for s, why, n in counts.iter_rows()]
    )
    if report:
        from softgauge.report.advice import advice_report

        advice_report(adviser_for(sensor, table, aim), present_rows(sensor, table), subtitle).save(report)
        print(f"Wrote {report}")


def boiler_demo(folder: Path) -> None:
    from softgauge.build.control import identification, tuning
    from softgauge.build.control.search import Wishes
    from softgauge.data.writing import Results
    from softgauge.simulators.boiler import INPUT, TARGET, boiler

    terminal.progress(f"Simulating a superheater into {folder}")
    Results(boiler(2000)).save(folder / "record.csv")
    Results(boiler(500, seed=1)).save(folder / "later.csv")
    classic = Wishes("rbf", order=2, lags=2, delays=(1,), members=1, effort=0.15)
    found = identification.identify(folder / "record.csv", INPUT, TARGET, classic, progress=terminal.progress)
    _show_plant(
        found, folder / "boiler.json", "Simulated superheater: an RBF on u(k-1), u(k-2), y(k-1), y(k-2)."
    )
    tuned = tuning.tune(found.model, (10, 90), progress=terminal.progress)
    _show_controller(tuned, folder / "controller.json", "Simulated superheater.")


def kiln_demo(folder: Path) -> None:
    from softgauge.build.recipe import recipe_from
    from softgauge.cli.sensor import fit_recipe
    from softgauge.control import Aim
    from softgauge.data.writing import Results
    from softgauge.simulators.kiln import SETTINGS, TARGETS, kiln

    terminal.progress(f"Simulating a lime kiln into {folder}")
    Results(kiln(1000)).save(folder / "history.csv")
    Results(kiln(60, seed=1).drop(TARGETS)).save(folder / "now.csv")
    model, subtitle = folder / "kiln.json", "Simulated lime kiln."
    fit_recipe(
        recipe_from(None, data=folder / "history.csv", target=list(TARGETS), model="gp"), model, subtitle
    )
    aim = Aim(adjust=list(SETTINGS), maximize="efficiency", limits=["nox<=400", "unburnt<=2"])
    _advise(
        model, [str(folder / "now.csv")], aim, folder / "advice.csv", folder / "advice.html", {}, subtitle
    )
