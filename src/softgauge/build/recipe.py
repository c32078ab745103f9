"""Everything that decides how a sensor is made. docs/recipes.md describes each setting."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from softgauge.data.frames import without_password
from softgauge.data.sources import within
from softgauge.durations import seconds
from softgauge.errors import InputError, check_choice
from softgauge.files import PathLike
from softgauge.graph.file import load
from softgauge.sensor import Sensor
from softgauge.tomlfile import read_toml, shaped

FAMILIES = ("auto", "gp", "linear", "ridge", "pls", "stepwise", "bp", "rbf", "elman", "fuzzy")
LISTS = ("data", "labs", "target", "inputs", "force", "forbid")
type Limits = tuple[float, float]


class Recipe(Struct, kw_only=True, omit_defaults=True):
    data: list[str] = field(default_factory=list)
    labs: list[str] = field(default_factory=list)
    target: list[str] = field(default_factory=list)
    read: dict[str, Any] = field(default_factory=dict)
    read_labs: dict[str, Any] = field(default_factory=dict)
    lab_delay: str | None = None
    leave_out: list[tuple[Any, Any]] = field(default_factory=list)
    outliers: Literal["hampel", "3-sigma", "none"] = "hampel"

    inputs: list[str] = field(default_factory=list)
    force: list[str] = field(default_factory=list)
    forbid: list[str] = field(default_factory=list)
    calculated: dict[str, str] = field(default_factory=dict)
    grade: str | None = None
    signs: dict[str, Literal["+", "-"]] = field(default_factory=dict)
    delays: dict[str, str] = field(default_factory=dict)
    longest_delay: str | None = None
    filter: str | None = None

    classes: bool = False
    log_target: bool = False
    limits: Limits | dict[str, Limits] | None = None
    timed: bool = True
    group: str | None = None

    model: str = "auto"
    settings: dict[str, Any] = field(default_factory=dict)
    correction: Literal["kalman", "bias", "none"] = "kalman"
    bias_weight: Annotated[float, Meta(gt=0, le=1)] = 0.3
    max_kb: Annotated[float, Meta(gt=0)] = 256
    max_multiply_adds: Annotated[int, Meta(gt=0)] = 50_000

    def __post_init__(self) -> None:
        self.model = self.model.lower()
        check_choice("model", self.model, FAMILIES)
        self.leave_out = [(str(start), str(end)) for start, end in self.leave_out]
        for duration in (self.lab_delay, self.longest_delay, self.filter, *self.delays.values()):
            seconds(duration or "0")
        if self.signs and self.model not in ("auto", "gp", "linear"):
            raise InputError(f"The {self.model} model cannot keep signs. Use the model auto, gp or linear.")
        if self.settings and self.model in ("auto", "gp", "linear"):
            raise InputError(f"The {self.model} model has no settings. Name the family that they are for.")

    def stored(self) -> dict[str, Any]:
        """As a model file holds it: with no password, and no infinity, which JSON lacks."""
        settings = msgspec.to_builtins(self)
        settings |= {
            key: list(map(without_password, settings[key])) for key in ("data", "labs") if key in settings
        }
        return _finite(settings)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return min(max(value, -1e30), 1e30) if isinstance(value, float) else value


def recipe_from(source: PathLike | dict[str, Any] | None, **overrides: Any) -> Recipe:
    """`source` is a TOML file, a model file, or settings. The files in the result have full paths."""
    name, folder, settings = "The recipe", Path(), source or {}
    if isinstance(settings, str | os.PathLike):
        path = Path(settings)
        name, folder = str(path), path.parent
        settings = load(path, Sensor).recipe if path.suffix.lower() == ".json" else read_toml(path)
    settings = {key.lower(): value for key, value in settings.items()}
    given = {key: value for key, value in overrides.items() if value is not None and value not in ([], {})}
    for part, home in ((settings, folder), (given, Path())):
        for key in part.keys() & {"data", "labs"}:
            part[key] = _located(home, part[key])
    for key in given.keys() & settings.keys() & {"read", "read_labs", "settings"}:
        given[key] = settings[key] | given[key]
    return shaped(name, settings | given, Recipe, LISTS)


def _located(folder: Path, sources: Any) -> Any:
    listed = sources if isinstance(sources, list | tuple) else [sources]
    return [
        within(folder, os.fspath(each)) if isinstance(each, str | os.PathLike) else each for each in listed
    ]
