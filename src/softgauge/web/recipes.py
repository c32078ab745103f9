"""What the user clicks is kept as a recipe, which `softgauge fit --recipe` takes as it is."""

import re
import threading
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from fastapi import APIRouter, Body

from softgauge.build.recipe import LISTS, Recipe
from softgauge.data.sources import relative_to
from softgauge.errors import InputError
from softgauge.files import write_text
from softgauge.tomlfile import read_toml, shaped
from softgauge.web.folder import Folder, Here, safe_name
from softgauge.web.jobs import Running

FILES = ("data", "labs")
routes, _saving = APIRouter(), threading.Lock()


def recipe_at(folder: Folder, name: str) -> Recipe:
    """Its files have full names, and are all inside the folder."""
    path = folder.path(name)
    return _located(folder, shaped(name, read_toml(path), Recipe, LISTS), path.parent)


def _located(folder: Folder, recipe: Recipe, home: Path) -> Recipe:
    for key in FILES:
        setattr(recipe, key, [folder.source(each, home) for each in getattr(recipe, key)])
    return recipe


def _settings(recipe: Recipe, home: Path) -> dict[str, Any]:
    settings = recipe.stored()
    return settings | {key: relative_to(home, settings[key]) for key in FILES if key in settings}


def toml(settings: dict[str, Any]) -> str:
    try:
        text = tomli_w.dumps(settings)
    except TypeError as error:
        raise InputError(f"A setting cannot be written in a recipe: {error}.") from error
    return re.sub(r",\n +", ", ", re.sub(r"(?<=\[)\n +|,\n *(?=\])", "", text))  # a list on one line


def _version(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


@routes.get("/recipe")
def opened(folder: Here, name: str) -> Any:
    recipe, path = recipe_at(folder, name), folder.path(name)
    return {
        "name": name,
        "settings": _settings(recipe, folder.root),
        "text": toml(_settings(recipe, path.parent)),
        "version": _version(path),
    }


@routes.post("/recipes")
def create(folder: Here, name: str) -> Any:
    with _saving:
        write_text(path := folder.free(safe_name(name.removesuffix(".toml") + ".toml")), "")
    return opened(folder, folder.name(path))


@routes.post("/recipe")
def save(
    folder: Here, name: str, settings: Annotated[dict[str, Any], Body()], version: Annotated[str, Body()]
) -> Any:
    """A recipe that someone typed is copied first, because its comments would be lost."""
    path, kept = folder.path(name), None
    recipe = _located(folder, shaped("The recipe", settings, Recipe, LISTS), folder.root)
    with _saving:
        before = opened(folder, name)
        if path.suffix.lower() != ".toml" or before["version"] != version:
            raise InputError(
                f"{name} was changed elsewhere, so your last change was not saved. Make it again."
            )
        if b"#" in path.read_bytes() and path.read_bytes() != before["text"].encode():
            kept = folder.name(path.copy(folder.free(f"{name}.bak")))
        write_text(path, toml(_settings(recipe, path.parent)))
        return opened(folder, name) | {"kept": kept}


@routes.post("/fit")
def fit(folder: Here, jobs: Running, name: str) -> Any:
    """Each fit is a new model, so that none is lost and they can be compared."""
    recipe_at(folder, name)
    model = Path(name).with_suffix(".json").as_posix()
    return jobs.start(f"fit {name}", ["fit", f"--recipe={name}"], model)
