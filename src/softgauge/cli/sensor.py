"""fit, predict and evaluate."""

from annotationlib import Format
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from softgauge.cli import terminal
from softgauge.cli.options import Data, LabDelay, Labs, Model, ModelOutput, Reading, TableOutput, reads
from softgauge.errors import InputError, counted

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


def fit_recipe(recipe: Recipe, output: Path, subtitle: str = "") -> None:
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


def show_score(name: str, score: Score) -> None:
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
    free_run: Annotated[
        bool, Option("--free-run", help="Feed an identified model its own estimates.")
    ] = False,
    warm_up: Annotated[
        int | None, Option(metavar="N", min=0, help="Rows of the target that a free run reads.")
    ] = None,
    reading: Reading,
) -> None:
    """Estimate for each row or image, with any kind of model."""
    from softgauge.api import load
    from softgauge.files import check_outputs

    check_outputs([output], [model, *data, *(labs or [])])
    loaded = load(model)
    if not hasattr(loaded, "results"):
        raise InputError(f"{model} is not a model that estimates.")
    options = {"labs": labs, "lab_delay": lab_delay, "free_run": free_run or None, "warm_up": warm_up}
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := given.keys() - signature(loaded.results, annotation_format=Format.STRING).parameters.keys():
        raise InputError(
            f"--{min(unknown).replace('_', '-')} does not apply to the kind of model in {model}."
        )
    results = loaded.results(data, **given, **reading)
    results.save(output)
    for note in results.notes:
        terminal.progress(f"Note: {note}")
    counts = results.frame["status"].value_counts(sort=True).iter_rows()
    print(
        f"Wrote {counted(len(results.frame), 'row')} to {output}: "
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

    from softgauge.api import load

    if not hasattr(loaded := load(model), "evaluate"):
        raise InputError(f"{model} is not a model that `evaluate` can score. Use `predict`.")
    scores = loaded.evaluate(data, labs, lab_delay, **reading)
    if as_json:
        terminal.as_json(scores)
        return
    for name, score in scores.items():
        show_score(name, score)
