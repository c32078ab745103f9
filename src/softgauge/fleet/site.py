"""Fit every recipe in a folder that has changed, and keep a record of how each one did."""

import hashlib
import shutil
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec

from softgauge.build.recipe import recipe_from
from softgauge.data.sources import split_source
from softgauge.errors import InputError
from softgauge.files import PathLike, whole, write_text
from softgauge.fleet import workers
from softgauge.fleet.job import Job, Outcome
from softgauge.fleet.ranking import Standing, ranking_page
from softgauge.graph.file import load
from softgauge.report.page import plotly_script
from softgauge.sensor import Sensor

RECORD, PAGE, PREVIOUS = ".fleet", "index.html", "previous"


def fit_fleet(
    recipes: PathLike,
    output: PathLike,
    *,
    scheduler: str | None = None,
    in_service: PathLike | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> dict[str, Standing]:
    """Write NAME.json and NAME.html for each NAME.toml, and a page that ranks them.

    New models are compared with those in `in_service`, or else with the ones that they replace.
    """
    folder = Path(output)
    paths = {path.stem: path for path in sorted(Path(recipes).glob("*")) if path.suffix.lower() == ".toml"}
    if not paths:
        raise InputError(f"{recipes} is not a folder with recipes in it. Each is a file NAME.toml.")
    if in_service and not Path(in_service).is_dir():
        raise InputError(f"{in_service} is not a folder. Give --in-service the one with the models in it.")
    standings = {name: each for name, each in _recorded(folder).items() if name in paths}
    jobs, digest = dict[str, Job](), cache(_digest)
    for name, path in paths.items():
        try:
            job = _job(path, Path(in_service or folder), digest)
        except InputError as error:
            standings[name] = Standing(error=str(error))
            progress(f"{name}: {error}")
            continue
        last = standings.setdefault(name, Standing())
        if not _is_fitted(job, last, folder) or job.rival not in ("", last.rival, last.model):
            jobs[name] = job
    progress(f"Fitting {len(jobs)} of {len(paths)} recipes")
    with whole(folder / plotly_script().name) as draft:  # shared by the reports, which are then small
        shutil.copyfile(plotly_script(), draft)
    ordered = sorted(jobs.values(), key=lambda job: job.history)  # so that a worker keeps its history
    outcomes = (
        workers.on_a_cluster(ordered, scheduler) if scheduler and jobs else workers.on_this_machine(ordered)
    )
    with closing(outcomes):  # which ends the workers, if this is cut short
        for done, outcome in enumerate(outcomes, 1):
            standing = _saved(outcome, jobs[outcome.name], standings[outcome.name], folder)
            standings[outcome.name] = standing
            write_text(folder / RECORD, msgspec.json.encode(standings).decode())
            verdict = standing.error or ", ".join(score.decision for score in standing.scores.values())
            progress(f"{done}/{len(jobs)} {outcome.name}: {verdict}")
    ranking_page(standings).save(folder / PAGE)
    return standings


def _recorded(folder: Path) -> dict[str, Standing]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder / RECORD).read_bytes(), type=dict[str, Standing])
    return {}


def _digest(source: str) -> str:
    """A database may have changed at any time, and a missing file is for the worker to explain."""
    with suppress(OSError), Path(split_source(source)[0]).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return uuid.uuid4().hex


def _job(path: Path, in_service: Path, digest: Callable[[str], str]) -> Job:
    if f"{path.stem.lower()}.html" == PAGE:
        raise InputError(f"{path}: its report would take the place of {PAGE}. Rename it.")
    recipe, old, rival = recipe_from(path), None, ""
    with suppress(InputError):
        old = load(model := in_service / f"{path.stem}.json", Sensor)
        rival = _digest(str(model))
    history = "".join(map(digest, recipe.data))
    everything = msgspec.json.encode([version("softgauge"), recipe, history, *map(digest, recipe.labs)])
    return Job(path.stem, recipe, history, hashlib.sha256(everything).hexdigest(), old, rival)


def _is_fitted(job: Job, last: Standing, folder: Path) -> bool:
    return last.fingerprint == job.fingerprint and last.model == _digest(str(folder / f"{job.name}.json"))


def _saved(outcome: Outcome, job: Job, last: Standing, folder: Path) -> Standing:
    if not (outcome.sensor and outcome.report):
        return Standing(error=outcome.error)
    model = folder / f"{outcome.name}.json"
    try:
        if model.exists() and not _is_fitted(job, last, folder):  # else it was fitted only to compare
            with whole(folder / PREVIOUS / model.name) as draft:
                shutil.copyfile(model, draft)
        write_text(model.with_suffix(".html"), outcome.report.html(script=plotly_script().name))
        outcome.sensor.save(model)
    except InputError as error:
        return Standing(error=str(error))
    return Standing(
        job.fingerprint,
        outcome.sensor.validation,
        outcome.against_service,
        outcome.sensor.warnings,
        model=_digest(str(model)),
        rival=job.rival,
    )
