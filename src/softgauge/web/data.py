"""The Data page: how a recipe's files were read, their trends, and how the tags relate."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import APIRouter, Body
from fastapi.responses import Response

from softgauge.arrays import Array
from softgauge.build.recipe import Recipe
from softgauge.data.describe import describe
from softgauge.data.reading import options_from, read, read_labs
from softgauge.data.sources import split_source
from softgauge.data.table import Table, instant, usual_step
from softgauge.errors import InputError
from softgauge.report.figures import extremes
from softgauge.web.folder import Here
from softgauge.web.recipes import recipe_at
from softgauge.web.relations import relations

MOST_LANES, MOST_POINTS, MOST_RESULTS = 12, 2000, 1200
routes, _reading = APIRouter(), threading.Lock()


class Loaded:
    """A table that stays in memory between zooms."""

    def __init__(self, table: Table) -> None:
        self.table, clock = table, table.clock
        self.places = clock.instants + clock.offsets if clock else np.arange(1, table.rows + 1)

    @cached_property
    def facts(self) -> dict[str, Any]:
        return describe(self.table)

    @property
    def outline(self) -> dict[str, Any]:
        """As much of the facts as a trend needs, which then need not wait for the checks."""
        table, clock = self.table, self.table.clock
        start, end = (clock and clock.written(row) for row in (0, -1))
        return {"rows": table.rows, "start": start, "end": end, "tags": {name: {} for name in table.numbers}}

    def trend(self, name: str, span: Sequence[Any] | None, most: int) -> dict[str, Any]:
        """Each stretch's lowest and highest value, so that no spike is lost. A hole breaks the line."""
        column = self.table.numbers[self.table.name(name)]
        rows = np.flatnonzero(np.isfinite(column))
        if span:
            start, end = (instant(each)[0] if self.table.clock else float(each) for each in span)
            first, last = np.searchsorted(self.places[rows], [start, end])
            rows = rows[max(first - 1, 0) : last + 1]
        places = self.places[rows]
        hole = max(20e6 * usual_step(places), np.ptp(places) / 500) if len(rows) > 1 else np.inf
        before = np.flatnonzero(np.diff(places) > hole) if self.table.clock else rows[:0]
        drawn = np.union1d(extremes(column[rows], most), [*before, *(before + 1)]).astype(int)
        breaks = np.searchsorted(drawn, before + 1)
        x = np.insert(places[drawn], breaks, places[before])
        return {"x": self._written(x), "y": np.insert(column[rows[drawn]], breaks, np.nan).tolist()}

    def _written(self, places: Array) -> list[Any]:
        if not self.table.clock:
            return places.tolist()
        return np.datetime_as_string(places.astype("datetime64[us]"), "ms").tolist()


@lru_cache(4)
def _cached(sources: tuple[str, ...], options: bytes, changed: tuple[int, ...]) -> Loaded:
    shared, own = msgspec.json.decode(options)
    given = options_from(shared)
    return Loaded(read(sources, given) if own is None else read_labs(sources, given, {}, own))


def loaded(sources: list[str], options: dict[str, Any], own: dict[str, Any] | None = None) -> Loaded:
    paths = [Path(split_source(source)[0]) for source in sources]
    changed = tuple(path.stat().st_mtime_ns for path in paths if path.exists())
    with _reading:
        return _cached(tuple(sources), msgspec.json.encode([options, own]), changed)


def _part(recipe: Recipe, role: str) -> Loaded:
    if role == "labs" and recipe.labs:
        return loaded(recipe.labs, recipe.read, recipe.read_labs)
    return loaded(recipe.data, recipe.read)


def as_json(content: Any) -> Response:
    """Quicker than the framework's own, and NaN becomes null."""
    return Response(msgspec.json.encode(content), media_type="application/json")


@routes.get("/described")
def described(folder: Here, name: str, brief: bool = False) -> Response:
    """A file that leaves something open is no failure here: the page asks, and reads it again."""
    recipe, found = recipe_at(folder, name), dict[str, Any]()
    for role in ("data", "labs"):
        try:
            if getattr(recipe, role) and brief:
                found[role] = _part(recipe, role).outline
            elif getattr(recipe, role):
                facts = _part(recipe, role).facts
                found[role] = facts | {
                    key: list(map(folder.shortened, facts[key])) for key in ("understood", "doubts")
                }
        except InputError as error:
            found[role] = {"problem": folder.shortened(str(error))}
    return as_json(found)


@routes.post("/trends")
def trends(
    folder: Here,
    name: str,
    tags: Annotated[list[str], Body(max_length=MOST_LANES)],
    results: Annotated[str | None, Body()] = None,
    span: Annotated[tuple[str, str] | tuple[float, float] | None, Body()] = None,
) -> Response:
    recipe = recipe_at(folder, name)
    history = _part(recipe, "data")
    return as_json(
        {
            "tags": [history.trend(tag, span, MOST_POINTS) for tag in tags],
            "results": results and _part(recipe, "labs").trend(results, span, MOST_RESULTS),
        }
    )


@routes.get("/relations")
def related(folder: Here, name: str) -> Response:
    recipe = recipe_at(folder, name)
    labs = _part(recipe, "labs").table if recipe.labs else None
    return as_json(relations(_part(recipe, "data").table, labs, recipe))


@routes.post("/columns")
def columns(folder: Here, name: str, reading: Annotated[dict[str, Any], Body()]) -> Any:
    """What a tool's form can offer, or what keeps the file from being read."""
    try:
        return {"names": loaded([folder.source(name)], reading).table.names}
    except InputError as error:
        return {"names": [], "problem": folder.shortened(str(error))}
