"""fit, predict and evaluate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from softgauge.cli import terminal
from softgauge.cli.options import Data, LabDelay, Labs, Model, ModelOutput, Reading, TableOutput, reads

if TYPE_CHECKING:
    from softgauge.build.recipe import Recipe
    from softgauge.sensor.scores import Score


@reads
def fit(
    data: Annotated[
        list[str] | None, Argument(metavar="DATA...", help="History files, unless the recipe names them.")
    ] = None,
    *,
    output: ModelOutput,
    labs: Labs = None,
    target: Annotated[
        list[str] | None, Option(metavar="COL", help="What to estimate. Repeat it for several.")
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="FAMILY", help="auto, gp, linear, ridge, pls, stepwise, bp, rbf, elman or fuzzy."),
    ] = None,
    recipe: Annotated[
        Path | None, Option(metavar="R.toml", help="Settings, or a model file to make again.")
    ] = None,
    lab_delay: LabDelay = None,
    lab_time: Annotated[
        list[str] | None, Option(metavar="COL", help="The column of the lab's sampling time.")
    ] = None,
    forbid: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that must not be an input.")
    ] = None,
    classes: Annotated[bool, Option("--classes", help="The target's numbers name classes.")] = False,
    reading: Reading,
) -> None:
    """Build a sensor, validate it, and write its report."""
    from softgauge.build.recipe import recipe_from

    given = {
        "data": data,
        "labs": labs,
        "target": target,
        "model": model,
        "lab_delay": lab_delay,
        "forbid": forbid,
    }
    made = recipe_from(
        recipe,
        **given,
        classes=classes or None,
        read=reading,
        read_labs={"time": lab_time} if lab_time else None,
    )
    fit_recipe(made, output)


def fit_recipe(recipe: "Recipe", output: Path, subtitle: str = "") -> None:
    from softgauge.build.fitting import build
    from softgauge.report.sensor import sensor_report
    from softgauge.report.wording import EFFECT_HEADER, effect_row

    terminal.check_model_outputs(output, recipe.data + recipe.labs)
    built = build(recipe, progress=terminal.progress)
    sensor, width = built.sensor, 5 if built.sensor.period else 3
    for note in dict.fromkeys(
        [*built.plan.record.history.doubts, *built.plan.record.notes, *sensor.warnings]
    ):
        terminal.progress(f"Note: {note}")
    for number, target in enumerate(sensor.targets):
        show_score(target.name, sensor.validation[target.name])
        terminal.table(
            EFFECT_HEADER[:width],
            [effect_row(sensor, number, each)[:width] for each in sensor.effects[target.name][:8]],
        )
    terminal.save_model(sensor, sensor_report(built, subtitle), output)


def show_score(name: str, score: "Score") -> None:
    from softgauge.report.wording import score_facts

    terminal.paragraph(f"{name}. {score.verdict}")
    terminal.facts(
        score_facts(score) | ({"without an estimate": score.unanswered} if score.unanswered else {})
    )
    if score.accuracy is None:
        terminal.facts(
            {f"RMSE of {baseline}": error for baseline, error in list(score.baselines.items())[:1]}
        )


@reads
def predict(
    model: Model,
    data: Data,
    *,
    output: TableOutput,
    labs: Labs = None,
    lab_delay: LabDelay = None,
    reading: Reading,
) -> None:
    """Estimate for each row or image, with any kind of model."""
    from softgauge.api import load
    from softgauge.files import check_outputs

    check_outputs([output], [model, *data, *(labs or [])])
    given: dict[str, Any] = {"labs": labs, "lab_delay": lab_delay}
    results = load(model).results(data, **{name: value for name, value in given.items() if value}, **reading)
    results.save(output)
    for note in results.notes:
        terminal.progress(f"Note: {note}")
    counts = results.frame["status"].value_counts(sort=True).iter_rows()
    print(
        f"Wrote {len(results.frame):,} rows to {output}: "
        f"{', '.join(f'{count:,} {status}' for status, count in counts)}"
    )


@reads
def evaluate(
    model: Model,
    data: Data,
    *,
    labs: Labs = None,
    lab_delay: LabDelay = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    reading: Reading,
) -> None:
    """Score a sensor on new data, beside holding the last lab result."""
    import msgspec

    from softgauge.graph.file import load
    from softgauge.sensor import Sensor

    scores = load(model, Sensor).evaluate(data, labs, lab_delay, **reading)
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(scores)).decode())
        return
    for name, score in scores.items():
        show_score(name, score)
