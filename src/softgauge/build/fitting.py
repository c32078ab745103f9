"""From a recipe to a validated sensor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from softgauge.build import validation
from softgauge.build.plan import Plan, learned
from softgauge.build.recipe import Recipe
from softgauge.build.record import Record, record_of
from softgauge.build.validation import Validation
from softgauge.cores import one_blas_thread, side_by_side
from softgauge.data import health
from softgauge.data.describe import listed
from softgauge.data.reading import options_from, read, read_labs
from softgauge.data.table import SECOND
from softgauge.durations import seconds
from softgauge.errors import InputError
from softgauge.graph import short
from softgauge.sensor import Sensor

type Progress = Callable[[str], None]


@dataclass(frozen=True)
class Built:
    """A sensor, and all that its report tells."""

    sensor: Sensor
    plan: Plan
    validation: Validation


def build(
    recipe: Recipe, data: Any = None, labs: Any = None, progress: Progress = lambda step: None
) -> Built:
    """`data` and `labs` are frames or tables, to be used in place of the recipe's files."""
    progress("Reading")
    options = options_from(recipe.read)
    history = read(recipe.data if data is None else data, options)
    labs = (recipe.labs or None) if labs is None else labs
    record = record_of(
        history, None if labs is None else read_labs(labs, options, {}, recipe.read_labs), recipe
    )
    progress(f"Fitting and validating on {record.history.rows:,} rows and {len(record.lessons[0]):,} results")
    with one_blas_thread():
        if record.period:  # the two fits share nothing, so they run side by side
            jobs: list[Callable[[], Any]] = [
                lambda: learned(record, recipe),
                lambda: validation.in_time(record, recipe),
            ]
            plan, checked = side_by_side(lambda job: job(), jobs)
            says = [
                {name: say for name, say in each.items() if say} for each in validation.says_in_time(plan)
            ]
        else:
            checked = validation.in_folds(record, recipe)
            plan, says = learned(record, recipe, checked.says), [dict(each) for each in checked.says]
        progress("Finding what each tag does")
        targets = [lesson.target for lesson in record.lessons]
        sensor = plan.explained(says, checked.reaches(targets))
    sensor.recipe, sensor.reading = recipe.stored(), msgspec.structs.replace(options, query=None, sheet=None)
    for target, comparison, alone in zip(targets, checked.comparisons, checked.candidates, strict=True):
        if (score := comparison.score()) is None:
            raise InputError(
                f'The inputs were bad at every result of "{target.name}" in the last part of the record, '
                "so no model could be checked. Look at them with `softgauge inspect`."
            )
        sensor.validation[target.name] = score
        sensor.candidates[target.name] = {name: float(short(error, 4)) for name, error in alone.items()}
    if record.period:
        labs = record.lessons[0].labs
        sensor.learned_until = max(int(lesson.labs.sampled[-1]) for lesson in record.lessons)
        sensor.lab_delay = (
            seconds(recipe.lab_delay)
            if recipe.lab_delay
            else float(np.median(labs.reported - labs.sampled)) / SECOND or None
        )
    sensor.warnings = [*plan.screened.warnings, *_warnings(record, recipe, sensor)]
    return Built(sensor, plan, checked)


def _warnings(record: Record, recipe: Recipe, sensor: Sensor) -> list[str]:
    history = record.history
    warnings = [note for note in record.notes if "filled downward" in note]
    if record.period:
        numeric = [tag.name for tag in sensor.tags if not tag.words]
        if smooth := [
            name for name in numeric if health.interpolated_share(history.numbers[name], history.time) > 0.3
        ]:
            warnings.append(
                f"The history of {listed(smooth)} seems to be interpolated. That lets the future leak in, "
                "so the sensor may do worse live. Export recorded values instead."
            )
        for lesson in record.lessons:
            if (
                not lesson.target.classes
                and health.interpolated_share(lesson.labs.values, lesson.labs.sampled) > 0.3
            ):
                warnings.append(
                    f'"{lesson.target.name}" seems to be interpolated between true results, which makes '
                    "any model look better than it is. Export the results themselves."
                )
    size, work = len(msgspec.json.encode(sensor)) / 1000, sensor.graph.multiply_adds
    if size > recipe.max_kb or work > recipe.max_multiply_adds:
        warnings.append(
            f"The model takes {size:,.0f} kB and {work:,} multiply-adds a scan, which is more than the "
            f"recipe allows ({recipe.max_kb:g} kB, {recipe.max_multiply_adds:,}). "
            "Use fewer targets or inputs, or a smaller family."
        )
    return warnings
