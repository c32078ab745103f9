"""The Understand page: what a sensor is, and what it would say if the tags moved."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body
from fastapi.responses import Response

from softgauge.errors import InputError, check_choice
from softgauge.graph.file import load
from softgauge.report.page import shown
from softgauge.report.wording import score_facts
from softgauge.sensor import Sensor
from softgauge.sensor.effects import Probe, response_times
from softgauge.web.data import as_json
from softgauge.web.folder import Folder, Here
from softgauge.web.jobs import Running
from softgauge.web.recipes import toml
from softgauge.web.tools import reading_words
from softgauge.web.transfer import attachment

routes = APIRouter()


@lru_cache(32)
def _cached(path: Path, changed: int) -> Sensor:
    return load(path, Sensor)


def _sensor(folder: Folder, name: str) -> Sensor:
    path = folder.path(name)
    return _cached(path, path.stat().st_mtime_ns)


@routes.get("/model")
def summary(folder: Here, name: str) -> Response:
    sensor = _sensor(folder, name)
    return as_json(
        {
            "name": name,
            "recipe": sensor.recipe,
            "targets": [{"name": each.name, "unit": each.unit} for each in sensor.targets],
            "tags": [
                {key: getattr(tag, key) for key in ("name", "unit", "low", "high", "usual", "words", "share")}
                for tag in sensor.tags
            ],
            "validation": sensor.validation,
            "facts": {
                target: {what: shown(value) for what, value in score_facts(score).items()}
                for target, score in sensor.validation.items()
            },
            "effects": sensor.effects,
            "warnings": sensor.warnings,
            "multiply_adds": sensor.graph.multiply_adds,
        }
    )


@routes.get("/model/recipe")
def its_recipe(folder: Here, name: str) -> Response:
    headers = attachment(f"{Path(name).stem}.toml")
    return Response(toml(_sensor(folder, name).recipe), 200, headers, "application/toml")


@routes.post("/model/what-if")
def what_if(folder: Here, name: str, values: Annotated[dict[str, float], Body()]) -> Response:
    """Where each target settles, and its way there from the usual values. A word is given by its place."""
    sensor = _sensor(folder, name)
    usual = np.array([tag.usual for tag in sensor.tags])
    moved = np.array([values.get(tag.name, tag.usual) for tag in sensor.tags])
    before, after = (_settled(sensor, point) for point in (usual, moved))
    times = response_times(sensor.period, sensor.memory)
    ways = Probe(sensor).response(usual, moved, times).T
    targets = [
        {key: getattr(after[target.name], key) for key in ("value", "low", "high")}
        | {"usual": before[target.name].value, "way": None if target.classes else way.tolist()}
        for target, way in zip(sensor.targets, ways, strict=True)
    ]
    answer = {"status": after.status, "reason": after.reason, "seconds": times.tolist(), "targets": targets}
    return as_json(answer)


def _settled(sensor: Sensor, point: Any) -> Any:
    """A first scan fills every filter with its value."""
    words = [dict(enumerate(tag.words)) for tag in sensor.tags]
    scan = {
        tag.name: known.get(value, value)
        for tag, known, value in zip(sensor.tags, words, point.tolist(), strict=True)
    }
    return sensor.start().step((sensor.learned_until or 0) / 1e6, scan)


@routes.post("/model/produce")
def produce(folder: Here, jobs: Running, name: str, what: str) -> Any:
    """The estimates for the history that it learned from, or its code."""
    check_choice("The download", what, ("estimates", "c", "st", "onnx"))
    path, topic = folder.path(name), f"produce {name}"
    stem = folder.name(path.with_name(path.stem.replace(".", "_")))
    if what != "estimates":
        return jobs.start(topic, ["export", f"./{folder.name(path)}", f"--to={what}"], f"{stem}-{what}")
    recipe = _sensor(folder, name).recipe
    if not recipe.get("data"):
        raise InputError(f"{name} does not name its history. Choose Use a model, under Tools.")
    sources = [f"./{folder.name(folder.source(each, path.parent))}" for each in recipe["data"]]
    words = ["predict", f"./{folder.name(path)}", *sources, *reading_words(recipe.get("read", {}))]
    return jobs.start(topic, words, f"{stem}-estimates.csv")
