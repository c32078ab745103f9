"""The Data page: how a recipe's files were read, their trends, and how the tags relate."""

import threading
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
from softgauge.data.labs import labs_of, values_of
from softgauge.data.reading import options_from, read, read_labs
from softgauge.data.sources import split_source
from softgauge.data.table import SECOND, Table, instant, usual_step
from softgauge.errors import InputError
from softgauge.report.figures import extremes
from softgauge.web.folder import Folder, Here
from softgauge.web.recipes import recipe_at
from softgauge.web.relations import relations

MOST_LANES, MOST_POINTS = 12, 2000
type Span = tuple[str, str] | tuple[float, float] | None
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

    def trend(self, name: str, span: Span) -> dict[str, Any]:
        return self._thinned(self.places, values_of(self.table, name), span)

    def results(self, labs: Table, name: str, span: Span) -> dict[str, Any]:
        """On the history's clock, which may be another zone's than the lab's."""
        found = labs_of(labs, name, self.table, None).final()
        assert self.table.clock
        return self._thinned(self.table.clock.wall(found.sampled).astype(np.int64), found.values, span)

    def _thinned(self, places: Array, column: Array, span: Span) -> dict[str, Any]:
        """Each stretch's lowest and highest value, so that no spike is lost. A hole breaks the line."""
        first, last = 0, len(places)
        if span:
            first, last = np.searchsorted(
                places, [instant(each)[0] if self.table.clock else each for each in span]
            )
        rows = np.flatnonzero(np.isfinite(column))
        rows = rows[max(np.searchsorted(rows, first) - 1, 0) : np.searchsorted(rows, last) + 1]
        places, column = places[rows], column[rows]
        hole = max(20 * SECOND * usual_step(places), np.ptp(places) / 500) if len(rows) > 1 else np.inf
        before = np.flatnonzero(np.diff(places) > hole) if self.table.clock else rows[:0]
        drawn = np.union1d(extremes(column, MOST_POINTS), np.append(before, before + 1))
        breaks = np.searchsorted(drawn, before + 1)
        x = np.insert(places[drawn], breaks, places[before])
        return {"x": self._written(x), "y": np.insert(column[drawn], breaks, np.nan).tolist()}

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
    if len(found) == 2 and not any("problem" in facts for facts in found.values()):
        found |= _mismatch(folder, _part(recipe, "data").table, _part(recipe, "labs").table)
    return as_json(found)


def _mismatch(folder: Folder, history: Table, labs: Table) -> dict[str, Any]:
    """What keeps the two off one clock, under the file whose options can settle it."""
    try:
        for name in list(labs.numbers)[:1]:
            labs_of(labs, name, history, None)
    except InputError as error:
        role = "data" if not history.clock or "--timezone" in str(error) else "labs"
        return {role: {"problem": folder.shortened(str(error))}}
    return {}


@routes.post("/trends")
def trends(
    folder: Here,
    name: str,
    tags: Annotated[list[str], Body(max_length=MOST_LANES)],
    results: Annotated[str | None, Body()] = None,
    span: Annotated[Span, Body()] = None,
) -> Response:
    recipe = recipe_at(folder, name)
    history, dots = _part(recipe, "data"), None
    if results:
        labs = _part(recipe, "labs")
        dots = history.results(labs.table, results, span) if recipe.labs else history.trend(results, span)
    return as_json({"tags": [history.trend(tag, span) for tag in tags], "results": dots})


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
