"""Correlations and principal components of a history, before anything is fitted."""

from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.build.recipe import Recipe
from softgauge.build.record import running_rows
from softgauge.data.labs import labs_of, rows_at
from softgauge.data.table import Table
from softgauge.models import PCA
from softgauge.report import figures
from softgauge.report.figures import BLUE, ORANGE, Figure, figure, points
from softgauge.report.tags import MOST_TAGS, correlation_map, correlations

MOST_ROWS = 1500
HEIGHT = 420


def relations(history: Table, labs: Table | None, recipe: Recipe) -> dict[str, Any]:
    running = running_rows(history, recipe, [])
    rows = np.flatnonzero(running)
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    columns = {
        name: values
        for name, column in history.numbers.items()
        if name not in recipe.forbid + recipe.target
        and (values := _held(column, rows)).any()
        and values.std()
    }
    names = list(columns)[:MOST_TAGS]
    if len(names) < 2 or len(rows) < 3:
        return {"figures": [], "tags": len(columns), "shown": 0}
    values = np.column_stack([columns[name] for name in names])
    plots = [correlation_map(names, values), *_with_target(history, labs, recipe, names, running)]
    return {"figures": plots + _components(names, values, rows), "tags": len(columns), "shown": len(names)}


def _held(column: Array, rows: Array) -> Array:
    """The newest value at each row. Gross errors are clipped, or one would decide every correlation."""
    known = np.flatnonzero(np.isfinite(column))
    if not len(known) or not len(rows):
        return np.zeros(len(rows))
    values = column[known[np.maximum(np.searchsorted(known, rows, "right") - 1, 0)]]
    low, high = np.quantile(values, [0.02, 0.98])
    return values.clip(2 * low - high, 2 * high - low)


def _with_target(
    history: Table, labs: Table | None, recipe: Recipe, names: list[str], running: Array
) -> list[Figure]:
    source = labs or history
    choices = recipe.target or (list(labs.numbers) if labs else [])
    if not choices or choices[0] not in source.numbers:
        return []
    if labs:
        found = labs_of(labs, choices[0], history, None).final()
        rows, results = rows_at(history, found.sampled), found.values
    else:
        rows, results = np.arange(history.rows), history.numbers[choices[0]]
    used = np.flatnonzero((rows >= 0) & running[rows] & np.isfinite(results))
    if len(used) < 3:
        return []
    columns = [_held(results, used), *(_held(history.numbers[name], rows[used]) for name in names)]
    each = correlations(np.column_stack(columns))[0, 1:]
    bars = figures.bars(names, each, [BLUE if value > 0 else ORANGE for value in each])
    title = f"Correlation with {choices[0]}, with no delay"
    return [figure(title, [bars], height=HEIGHT, xaxis={"range": [-1, 1]}, yaxis={"type": "category"})]


def _components(names: list[str], values: Array, rows: Array) -> list[Figure]:
    pca = PCA(2, scale=True).fit(values)
    axes = [f"PC{number + 1} ({share:.0%})" for number, share in enumerate(pca.explained_variance_ratio_)]
    scores = points(*pca.transform(values).T, colorscale=[[0, "#b9d3f2"], [1, "#0b2e59"]], size=5)
    scores["marker"]["color"] = rows.tolist()
    loadings = [
        figures.bars(names, component, colour) | {"name": axis, "showlegend": True}
        for component, axis, colour in zip(pca.components_, axes, (BLUE, ORANGE), strict=True)
    ]
    return [
        figure("PCA scores, from early (light) to late (dark)", [scores], axes[0], axes[1], HEIGHT),
        figure("PCA loadings", loadings, height=HEIGHT, yaxis={"type": "category"}),
    ]
