"""A new model from the store. The caller supplies the fit, so that the service never imports it."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec

from softgauge.data.table import find_name
from softgauge.durations import spoken
from softgauge.errors import InputError, counted
from softgauge.files import PathLike, whole
from softgauge.live.changing import shadow
from softgauge.live.history import history, lab_history
from softgauge.live.roles import active_outline, opened
from softgauge.live.store import now

LEAST_ROWS = 20
OF_THE_OLD_FILES = ("data", "labs", "read", "read_labs", "leave_out", "lab_delay")
BY_TAG = ("inputs", "force", "forbid", "signs", "delays")


def refit(plant_file: PathLike, sensor: str, fit: Callable[[Path, Path], object], since: Any = None) -> str:
    """With the recipe of the model in service, and at its period. `fit` takes a recipe to a model file."""
    with opened(plant_file, sensor) as (plant, store, roles):
        period, active = active_outline(store, roles).period, store.model_file(roles.active or "")
        folder = active.with_name(f"refit-{roles.id}-{plant.shown(now()):%Y%m%d-%H%M%S}")
    model = msgspec.json.decode(active.read_bytes())
    if not period or model["kind"] != "sensor" or not model.get("recipe"):
        raise InputError(
            f"{sensor} was not fitted from a history and its labs, so the store cannot refit it."
        )
    labs = lab_history(plant_file, sensor)
    inputs = history(plant_file, sensor, since, every=timedelta(seconds=period), inputs_only=True)
    if len(inputs.frame) < LEAST_ROWS:
        raise InputError(
            f"The store holds too little of {sensor} to refit it: {counted(len(inputs.frame), 'row')} "
            f"at the model's period of {spoken(period)}."
        )
    labs.save(folder / "labs.csv")
    inputs.save(folder / "history.csv")
    model["recipe"] = _for_the_store(model["recipe"], inputs.frame.columns)
    with whole(folder / "recipe.json") as draft:
        draft.write_bytes(msgspec.json.encode(model))
    fit(folder / "recipe.json", folder / "model.json")
    return shadow(plant_file, sensor, folder / "model.json")


def _for_the_store(recipe: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    """Without what only made sense for the files that it was first fitted on."""
    recipe = {key: value for key, value in recipe.items() if key not in OF_THE_OLD_FILES}
    known = [*columns, *recipe.get("calculated", {})]
    for key in recipe.keys() & BY_TAG:
        kept = [name for name in recipe[key] if find_name(name, known)]
        recipe[key] = kept if isinstance(recipe[key], list) else {name: recipe[key][name] for name in kept}
    return recipe | {"data": ["history.csv"], "labs": ["labs.csv"]}
