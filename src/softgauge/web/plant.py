"""The Operate page. It shares the live service's store, and never talks to the plant itself."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends
from fastapi.responses import Response

from softgauge import api
from softgauge.errors import InputError
from softgauge.live import desk
from softgauge.live.plant import read_plant
from softgauge.web.data import as_json
from softgauge.web.folder import Here
from softgauge.web.jobs import Running

WAIT = 2.0  # seconds, for the service to say what it made of a result
routes = APIRouter(prefix="/plant")


def _inside(folder: Here, name: str) -> Path:
    plant = read_plant(folder.path(name))
    for named in (plant.settings.store, *(job.model for job in plant.jobs.values())):
        folder.path(plant.file(named or ""))
    folder.path(plant.store)
    return plant.path


Plant = Annotated[Path, Depends(_inside)]


@routes.get("")
def overview(plant: Plant) -> Response:
    return as_json(desk.overview(plant))


@routes.get("/trend")
def trend(plant: Plant, sensor: str, span: str, small: bool = False) -> Response:
    return as_json(desk.trend(plant, sensor, span, 60 if small else 600))


@routes.get("/record")
def record(plant: Plant, sensor: str, labs: bool) -> Response:
    found: dict[str, Any] = {"events": desk.events(plant, sensor, 50), "labs": [], "review": None}
    if labs:
        found |= {"labs": desk.lab_results(plant, sensor), "review": desk.review(plant, sensor)}
    return as_json(found)


@routes.post("/lab")
def lab(
    plant: Plant,
    sensor: str,
    sampled: Annotated[str, Body()],
    target: Annotated[str, Body()],
    value: Annotated[str, Body()],
) -> Response:
    return as_json(desk.enter_lab(plant, sensor, sampled, value, target, WAIT))


@routes.post("/withdraw")
def withdraw(
    plant: Plant, sensor: str, sampled: Annotated[str, Body()], target: Annotated[str, Body()]
) -> Response:
    return as_json(desk.withdraw_lab(plant, sensor, sampled, target, WAIT))


@routes.post("/shadow")
def shadow(folder: Here, plant: Plant, sensor: str, model: str = "") -> Any:
    return {"said": desk.shadow(plant, sensor, folder.path(model) if model else None, load=api.load)}


@routes.post("/refit")
def refit(folder: Here, jobs: Running, plant: Plant, sensor: str) -> Any:
    return jobs.start("refit", ["refit", "--", folder.name(plant), sensor], "")


@routes.post("/promote")
def promote(plant: Plant, sensor: str, force: bool = False) -> Any:
    """A refusal is an answer, which the user may overrule."""
    try:
        return {"said": desk.promote(plant, sensor, force)}
    except InputError as error:
        if force or "--force" not in str(error):
            raise
        return {"refused": str(error).partition(" To do it all the same")[0]}


@routes.post("/roll-back")
def roll_back(plant: Plant, sensor: str) -> Any:
    return {"said": desk.roll_back(plant, sensor)}
