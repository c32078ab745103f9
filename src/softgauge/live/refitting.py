"""A new model from the store. `softgauge fit` makes it, in a process of its own."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec

from softgauge.data.table import find_name
from softgauge.errors import InputError
from softgauge.files import PathLike, whole
from softgauge.live.changing import shadow
from softgauge.live.history import history, lab_history
from softgauge.live.roles import active_outline, opened
from softgauge.live.store import now

OF_THE_OLD_FILES = ("data", "labs", "read", "read_labs", "leave_out", "lab_delay")
BY_TAG = ("inputs", "force", "forbid", "signs", "delays")


def refit(
    plant_file: PathLike, sensor: str, since: Any = None, progress: Callable[[str], None] = lambda step: None
) -> str:
    """With the recipe of the model in service, and at its period. The result is put in shadow."""
    with opened(plant_file, sensor) as (plant, store, roles):
        period, active = active_outline(store, roles).period, store.model_file(roles.active or "")
        folder = active.with_name(f"refit-{roles.id}-{plant.shown(now()):%Y%m%d-%H%M%S}")
    model = msgspec.json.decode(active.read_bytes())
    if not period or model["kind"] != "sensor" or not model.get("recipe"):
        raise InputError(
            f"{sensor} was not fitted from a history and its labs, so the store cannot refit it."
        )
    progress("Reading the store")
    labs = lab_history(plant_file, sensor)
    inputs = history(plant_file, sensor, since, every=timedelta(seconds=period), inputs_only=True)
    labs.save(folder / "labs.csv")
    inputs.save(folder / "history.csv")
    model["recipe"] = _for_the_store(model["recipe"], inputs.frame.columns)
    with whole(folder / "recipe.json") as draft:
        draft.write_bytes(msgspec.json.encode(model))
    progress(f"Fitting on {len(inputs.frame):,} rows and {len(labs.frame):,} results")
    report = _fit(folder / "recipe.json", folder / "model.json")
    return f"{report}\n{shadow(plant_file, sensor, folder / 'model.json')}"


def _for_the_store(recipe: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    """Without what only made sense for the files that it was first fitted on."""
    recipe = {key: value for key, value in recipe.items() if key not in OF_THE_OLD_FILES}
    known = [*columns, *recipe.get("calculated", {})]
    for key in recipe.keys() & BY_TAG:
        kept = [name for name in recipe[key] if find_name(name, known)]
        recipe[key] = kept if isinstance(recipe[key], list) else {name: recipe[key][name] for name in kept}
    return recipe | {"data": ["history.csv"], "labs": ["labs.csv"]}


def _fit(recipe: Path, model: Path) -> str:
    command = [
        sys.executable,
        "-X",
        "utf8",
        "-m",
        "softgauge",
        "fit",
        "--recipe",
        str(recipe),
        "-o",
        str(model),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("softgauge: ")
        raise InputError(f"The refit failed, and nothing has changed. {cause}")
    return done.stdout.strip()
