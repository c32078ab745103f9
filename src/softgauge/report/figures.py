"""Plotly figures as plain data. Importing Plotly itself would take longer than a small fit."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softgauge.arrays import Array

type Trace = dict[str, Any]
type Figure = dict[str, Any]
BLUE, ORANGE, GREY, RED, INK = "#1f63b5", "#d9730d", "#98a2b3", "#c0362c", "#1d2939"
COLOURS = [BLUE, ORANGE, "#12805c", "#7a5af8", RED, "#0e9384", "#b54708", "#667085"]
MOST_POINTS = 6000


def listed(values: ArrayLike) -> list[Any]:
    """Text is escaped, because Plotly reads markup in it. NaN becomes a gap."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return np.datetime_as_string(array, "s").tolist()
    if array.dtype.kind in "OU":
        return [escape(str(value), quote=False) for value in array]
    if array.ndim > 1:
        return [listed(row) for row in array]
    return [float(f"{value:.7g}") for value in array.tolist()]


def extremes(values: Array, most: int = MOST_POINTS) -> Array:
    """The rows worth drawing: the lowest and the highest of each stretch, so that spikes stay visible."""
    if len(values) <= most:
        return np.arange(len(values))
    size = -(-len(values) * 2 // most)
    stretches = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    known, starts = np.isfinite(stretches), np.arange(len(stretches)) * size
    ends = [
        np.where(known, stretches, np.inf).argmin(axis=1),
        np.where(known, stretches, -np.inf).argmax(axis=1),
    ]
    return np.unique(np.minimum(starts + ends, len(values) - 1))


def _trace(x: ArrayLike, y: ArrayLike, name: str, **style: Any) -> Trace:
    return {"x": listed(x), "y": listed(y), "name": escape(name), "showlegend": bool(name), **style}


def line(x: ArrayLike, y: ArrayLike, name: str = "", colour: str | None = None, **style: Any) -> Trace:
    return _trace(x, y, name, mode="lines", line={"color": colour, "width": 1.5, **style})


def points(x: ArrayLike, y: ArrayLike, name: str = "", colour: str | None = None, **style: Any) -> Trace:
    size = 6 if np.size(x) < 500 else 3
    return _trace(x, y, name, mode="markers", marker={"color": colour, "size": size, "opacity": 0.8, **style})


def band(x: ArrayLike, low: Array, high: Array, name: str) -> list[Trace]:
    """Each unbroken stretch is one closed shape, so that gaps stay empty."""
    known = np.flatnonzero(np.isfinite(low))
    stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []
    xs, lows, highs, outline = listed(x), listed(low), listed(high), list[tuple[Any, Any]]()
    for rows in stretches:
        outline += [
            *((xs[row], lows[row]) for row in rows),
            *((xs[row], highs[row]) for row in rows[::-1]),
            (None, None),
        ]
    shape = {"x": [x for x, _ in outline], "y": [y for _, y in outline], "fill": "toself", "mode": "none"}
    return [shape | {"name": escape(name), "fillcolor": "rgba(31,99,181,0.16)", "hoverinfo": "skip"}]


def bars(names: Sequence[str], values: ArrayLike, colour: str | list[str] = BLUE) -> Trace:
    """Lying bars, the first on top."""
    colour = colour[::-1] if isinstance(colour, list) else colour
    return _trace(
        np.asarray(values)[::-1], names[::-1], "", type="bar", orientation="h", marker={"color": colour}
    )


def heatmap(x: ArrayLike, y: ArrayLike, z: ArrayLike, **style: Any) -> Trace:
    return _trace(
        x, y, "", type="heatmap", z=listed(z), **{"colorscale": [[0, "#f5f8fc"], [1, BLUE]], **style}
    )


def figure(
    title: str, traces: Sequence[Trace], x: str = "", y: str = "", height: int = 340, **layout: Any
) -> Figure:
    def axis(name: str, label: str) -> dict[str, Any]:
        plain = {
            "title": {"text": escape(label)},
            "automargin": True,
            "gridcolor": "#eaecf0",
            "zeroline": False,
        }
        return {name: plain | layout.pop(name, {})}

    common = {
        "title": {
            "text": escape(title),
            "x": 0.01,
            "y": 1,
            "yanchor": "top",
            "pad": {"t": 8},
            "font": {"size": 14},
        },
        "height": height,
        "margin": {"l": 56, "r": 16, "t": 56 if any(trace.get("name") for trace in traces) else 36, "b": 44},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "colorway": COLOURS,
    }
    return {"data": list(traces), "layout": common | axis("xaxis", x) | axis("yaxis", y) | layout}


def parity(truth: Array, estimate: Array, truth_name: str, unit: str = "") -> Figure:
    ends, every = [np.nanmin([truth, estimate]), np.nanmax([truth, estimate])], len(truth) // MOST_POINTS + 1
    traces = [
        line(ends, ends, colour=GREY, dash="dot"),
        points(truth[::every], estimate[::every], colour=BLUE),
    ]
    return figure(f"Estimate against {truth_name}", traces, f"{truth_name} {unit}", f"estimate {unit}")


def confusion(classes: Sequence[str], truth: Array, estimate: Array) -> Figure:
    """`truth` and `estimate` are places among the classes."""
    counts, known = np.zeros((len(classes), len(classes))), np.isfinite(estimate) & (truth < len(classes))
    np.add.at(counts, (truth[known].astype(int), estimate[known].astype(int)), 1)
    cells = heatmap(classes, classes, counts, texttemplate="%{z}", showscale=False)
    axes: dict[str, Any] = {
        "xaxis": {"type": "category"},
        "yaxis": {"type": "category", "autorange": "reversed"},
    }
    return figure("Confusion matrix", [cells], "named", "true", max(340, 120 + 24 * len(classes)), **axes)
