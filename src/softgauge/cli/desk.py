"""status, lab, history and the upkeep commands: what a person asks of a plant's store."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from softgauge.cli import terminal
from softgauge.cli.options import TableOutput
from softgauge.errors import InputError, counted

PlantFile = Annotated[Path, Argument(metavar="PLANT.toml", help="The plant file.")]
Name = Annotated[str, Argument(metavar="SENSOR", help="Its name in the plant file.")]
Since = Annotated[str | None, Option(metavar="TIME", help="Such as 2026-03-01 or 2026-03-01T08:00.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def status(
    plant: PlantFile,
    sensor: Annotated[str | None, Argument(metavar="[SENSOR]", help="Also review this one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the live sensors, links and alarms, and which sensor needs rebuilding."""
    from softgauge.live import desk

    found, review = desk.overview(plant), sensor and desk.review(plant, sensor)
    states = [state for state in found.sensors if sensor in (None, state.name)]
    if as_json:
        terminal.as_json({"sensor": states[0], "review": review} if sensor else found)
        return
    print(
        f"The service is {'' if found.running else 'not '}running. Last scan: "
        f"{_time(found.scanned) or 'none'}."
    )
    terminal.table(
        ["sensor", "name", "value", "low", "high", "status", "reason"],
        [
            (
                state.name,
                each.name,
                *map(_number, (each.value, each.low, each.high)),
                state.status,
                state.reason,
            )
            for state in states
            for each in state.values
        ],
    )
    notes = [f"{name}: {problem}" for name, problem in found.links.items() if problem and found.running]
    notes += [f"ALARM {name}: {state}" for name, state in found.alarms.items() if state != "normal"]
    notes += [
        f"{state.name} {advice}" for state in states if (advice := review.advice if review else state.advice)
    ]
    for note in notes:
        terminal.paragraph(note)
    if review and review.errors:
        terminal.facts({"model": states[0].model, "shadow": states[0].shadow or "none"})
        terminal.table(
            [
                "target",
                "labs",
                "RMSE",
                "bias",
                "in validation",
                "last lab held",
                "with shadow",
                "RMSE",
                "shadow's",
            ],
            [[getattr(each, name) for name in each.__struct_fields__] for each in review.errors],
        )
    terminal.table(
        ["time", "event"], [(_time(each.time), each.text) for each in desk.events(plant, sensor, 8)]
    )


def lab(
    plant: PlantFile,
    sensor: Name,
    sampled: Annotated[str, Option(metavar="TIME", help="Such as 2026-03-01T08:30, 08:30 or now.")],
    value: Annotated[str | None, Option(metavar="V", help="Another for the same time amends it.")] = None,
    target: Annotated[str | None, Option(metavar="COL", help="If the sensor has several.")] = None,
    withdraw: Annotated[bool, Option("--withdraw", help="Take back the result of that time.")] = False,
    wait: Annotated[float, Option(metavar="SECONDS", help="For the service's verdict.")] = 3.0,
) -> None:
    """Enter, amend or withdraw a lab result."""
    from softgauge.live.entering import enter_lab, withdraw_lab

    if withdraw == (value is not None):
        raise InputError("Give either --value or --withdraw.")
    if withdraw:
        result = withdraw_lab(plant, sensor, sampled, target, wait)
    else:
        result = enter_lab(plant, sensor, sampled, value, target, wait)
    what = f"the withdrawal of {result.target}" if withdraw else f"{result.target} = {_number(result.value)}"
    verdict = result.outcome + (result.reason and f": {result.reason}")
    print(f"Stored {what}, sampled {_time(result.sampled)}.")
    terminal.paragraph(f"It is {verdict}.")


def labs(
    plant: PlantFile,
    sensor: Name,
    last: Annotated[int, Option(metavar="N", min=1, help="How many to list.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List a live sensor's lab results, and what became of each."""
    from softgauge.live.entering import lab_results

    results = lab_results(plant, sensor, last)
    if as_json:
        terminal.as_json(results)
        return
    terminal.table(
        ["sampled", "target", "value", "estimate", "moved", "source", "outcome", "reason"],
        [
            (
                _time(r.sampled),
                r.target,
                _number(r.value),
                _number(r.estimate),
                r.moved,
                r.source,
                r.outcome,
                r.reason,
            )
            for r in results
        ],
    )


def history(
    plant: PlantFile,
    sensor: Name,
    output: TableOutput,
    labs: Annotated[Path | None, Option(metavar="LABS.csv", help="Write its lab results here.")] = None,
    since: Since = None,
    until: Since = None,
    every: Annotated[str | None, Option(metavar="TIME", help="Keep one scan in each such step.")] = None,
) -> None:
    """Write a live sensor's inputs and estimates to a file."""
    from softgauge.live.history import save_history

    for path, rows in save_history(
        plant, sensor, output, labs, since=since, until=until, every=every
    ).items():
        print(f"Wrote {counted(rows, 'row')} to {path}")


def refit(plant: PlantFile, sensor: Name, since: Since = None) -> None:
    """Fit a live sensor again, on its store, and run the new model in shadow."""
    from softgauge.build.recipe import recipe_from
    from softgauge.cli.sensor import fit_recipe
    from softgauge.live import refitting

    terminal.progress("Reading the store")
    print(refitting.refit(plant, sensor, lambda recipe, model: fit_recipe(recipe_from(recipe), model), since))


def shadow(
    plant: PlantFile,
    sensor: Name,
    model: Annotated[Path | None, Argument(metavar="[M.json]", help="The model to try.")] = None,
    end: Annotated[bool, Option("--end", help="Stop the shadow.")] = False,
) -> None:
    """Run another model beside a live sensor's, without using its estimates."""
    from softgauge.api import load
    from softgauge.live import changing

    if end == (model is not None):
        raise InputError("Give either a model file or --end.")
    print(changing.shadow(plant, sensor, model, load))


def promote(
    plant: PlantFile,
    sensor: Name,
    force: Annotated[bool, Option("--force", help="Even if it has done worse.")] = False,
) -> None:
    """Put a live sensor's shadow in service, without a bump."""
    from softgauge.live import changing

    print(changing.promote(plant, sensor, force))


def rollback(plant: PlantFile, sensor: Name) -> None:
    """Put a live sensor's previous model back in service."""
    from softgauge.live import changing

    print(changing.roll_back(plant, sensor))


def _time(time: datetime | None) -> str:
    return time.isoformat(" ", "seconds") if time else ""


def _number(value: object) -> object:
    return f"{value:.6g}" if isinstance(value, float) else value
