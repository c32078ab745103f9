"""Changing a sensor's model: shadow, promote, roll back. Each returns a sentence that says what was done."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from softgauge.errors import InputError
from softgauge.files import PathLike
from softgauge.graph import file
from softgauge.live import upkeep
from softgauge.live.plant import Plant
from softgauge.live.roles import (
    Outline,
    Roles,
    active_outline,
    assign,
    feeding,
    keep,
    opened,
    outline,
    roles_of,
)
from softgauge.live.store import Store
from softgauge.sensor import Sensor

LEAST_COMPARED, CLEARLY_WORSE = 5, 1.2


def load_sensor(path: Path) -> Any:
    return file.load(path, Sensor)


def shadow(
    plant_file: PathLike, sensor: str, model: PathLike | None, load: Callable[[Path], Any] = load_sensor
) -> str:
    """Run a model beside the one in service, with the same inputs and labs. None ends the shadow."""
    with opened(plant_file, sensor) as (plant, store, roles):
        active_outline(store, roles)
        if model is not None:
            load(Path(model))
        kept = None if model is None else keep(store, Path(model))
        with store.transaction():
            roles = roles_of(store, plant, sensor)
            if kept is None:
                return _done(store, roles._replace(shadow=None), "it has no shadow any more")
            if kept == roles.active:
                raise InputError(f"{model} is the model that {sensor} already runs.")
            _check_fits(plant, store, roles, outline(store.model_file(kept)))
            return _done(
                store,
                roles._replace(shadow=kept),
                f"model {kept} ({Path(model or '').name}) is put in shadow",
            )


def promote(plant_file: PathLike, sensor: str, force: bool = False) -> str:
    with opened(plant_file, sensor) as (plant, store, _), store.transaction():
        roles = roles_of(store, plant, sensor)
        if not roles.shadow:
            raise InputError(
                f"{sensor} has no shadow to promote. Make one with `softgauge refit` or `softgauge shadow`."
            )
        _check_fits(plant, store, roles, outline(store.model_file(roles.shadow)))
        if not force and (objection := _objection(store, roles)):
            raise InputError(
                f"The shadow of {sensor} is not promoted: "
                f"{objection} To do it all the same, force it (--force)."
            )
        changed = roles._replace(active=roles.shadow, shadow=None, previous=roles.active)
        return _done(store, changed, f"model {roles.shadow} is promoted, in place of {roles.active}")


def roll_back(plant_file: PathLike, sensor: str) -> str:
    """The model that is taken out goes on in shadow, from where it can be promoted again."""
    with opened(plant_file, sensor) as (plant, store, _), store.transaction():
        roles = roles_of(store, plant, sensor)
        if not roles.previous:
            raise InputError(f"{sensor} has no earlier model to go back to.")
        _check_fits(plant, store, roles, outline(store.model_file(roles.previous)))
        changed = roles._replace(active=roles.previous, shadow=roles.active, previous=None)
        return _done(store, changed, f"rolled back to model {roles.previous}, with {roles.active} in shadow")


def _done(store: Store, roles: Roles, what: str) -> str:
    assign(store, roles, what)
    return f"{roles.name}: {what}."


def _check_fits(plant: Plant, store: Store, roles: Roles, model: Outline) -> None:
    active, inputs = active_outline(store, roles), plant.job(roles.name).inputs
    names, own = ([target.name for target in each.targets] for each in (model, active))
    if names != own:
        raise InputError(f"That model estimates {', '.join(names)}, and {roles.name} {', '.join(own)}.")
    if isinstance(inputs, str):
        inputs = {tag.name: "" for tag in outline(store.model_file(roles.filed or "")).tags}
    fed = feeding([tag.name for tag in model.tags], inputs)
    if absent := [tag.name for tag in model.tags if tag.name not in fed and not tag.optional]:
        raise InputError(
            f"That model needs {', '.join(absent)}. "
            f"Add to the inputs of {roles.name}, and restart the service."
        )


def _objection(store: Store, roles: Roles) -> str:
    scores = outline(store.model_file(roles.shadow or "")).validation
    for each in upkeep.review(store, roles).errors:
        if each.compared >= LEAST_COMPARED and each.shadow_rmse and each.active_rmse:
            if each.shadow_rmse > CLEARLY_WORSE * each.active_rmse:
                return (
                    f"over {each.compared} lab results its error is {each.shadow_rmse:.3g}, "
                    f"against {each.active_rmse:.3g} for the model in service."
                )
        elif scores.get(each.target, {}).get("decision") == "do not deploy":
            return f'its validation says "{scores[each.target]["verdict"]}"'
    return ""
