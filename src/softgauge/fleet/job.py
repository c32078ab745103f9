"""What a worker does for one recipe. It writes nothing, so killing it loses nothing."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec
import numpy as np

from softgauge.build.fitting import Built, build
from softgauge.build.recipe import Recipe
from softgauge.cores import on_one_core
from softgauge.data.reading import options_from, read
from softgauge.data.table import Table
from softgauge.errors import InputError
from softgauge.report.page import Page
from softgauge.report.sensor import sensor_report
from softgauge.sensor import Sensor
from softgauge.sensor.scores import LEAST_SCORED, compared_in_time

_reading = threading.Lock()


@dataclass(frozen=True)
class Job:
    name: str
    recipe: Recipe
    history: str  # a digest of the history files
    fingerprint: str  # of all that decides the model
    in_service: Sensor | None
    rival: str  # a digest of that


@dataclass(frozen=True)
class Outcome:
    name: str
    sensor: Sensor | None = None
    report: Page | None = None
    against_service: dict[str, float] = field(default_factory=dict)  # by target: new RMSE over old
    error: str = ""


def work(job: Job) -> Outcome:
    try:
        with on_one_core():
            with _reading:
                history = _history(job.history, msgspec.json.encode([job.recipe.data, job.recipe.read]))
            built = build(job.recipe, history)
            return Outcome(job.name, built.sensor, sensor_report(built), _against(built, job.in_service))
    except InputError as error:
        return Outcome(job.name, error=str(error))
    except Exception as error:  # one failure must stop nothing else
        return Outcome(job.name, error=f"softgauge failed: {error!r}")


@lru_cache(maxsize=2)
def _history(digest: str, request: bytes) -> Table:
    sources, options = msgspec.json.decode(request)
    return read(sources, options_from(options))


def _against(built: Built, old: Sensor | None) -> dict[str, float]:
    """Both are scored on the same results, which neither had learned from."""
    record, checked, ratios = built.plan.record, built.validation, dict[str, float]()
    if old is None or not (old.period and record.period):
        return ratios
    names = [target.name for target in old.targets]
    places = {
        names.index(each.target.name): k for k, each in enumerate(record.lessons) if each.target.name in names
    }
    try:
        labs = {number: record.lessons[place].labs for number, place in places.items()}
        _, found = compared_in_time(old, record.history, labs, old.learned_until)
    except InputError:  # one of its tags is gone
        return ratios
    for number, theirs in found.items():
        ours = checked.comparisons[places[number]]
        _, own, other = np.intersect1d(ours.rows + checked.first_row, theirs.rows, return_indices=True)
        errors = np.array([ours.estimate[own], theirs.estimate[other]]) - ours.truth[own]
        errors = errors[:, np.isfinite(errors).all(axis=0)]
        if errors.shape[1] >= LEAST_SCORED and errors[1].any() and not ours.classes:
            ratios[names[number]] = float(np.linalg.norm(errors[0]) / np.linalg.norm(errors[1]))
    return ratios
