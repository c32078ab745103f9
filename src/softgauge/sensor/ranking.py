"""The first few of many, found within a graph, so that exported code can name them too."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.graph import NEVER, Signal, join, where

type Ranking = Sequence[Array]  # the places, and their values, each with a row for each scan


def ranked(keys: Signal, values: Signal, count: int) -> Signal:
    """The places of the largest keys, and then the values there."""
    every, places, found = keys.builder.constant(np.arange(len(keys))), [], []
    for _ in range(min(count, len(keys))):
        places.append(keys.reduce("argmax"))
        chosen = every.map("equal", places[-1])
        found.append(chosen.dot(values))
        keys = where(chosen, -NEVER, keys)
    return join(places + found)


def rankings(outputs: Array, widths: Sequence[int]) -> list[Ranking]:
    """From several outputs of `ranked`, side by side."""
    return [np.split(part, 2, axis=1) for part in np.split(outputs, np.cumsum(widths)[:-1], axis=1)]


def listed(names: Sequence[str], ranking: Ranking, form: str, shown: Array) -> pl.Series:
    """One text for each scan, in which `form` gets each name and value that is to be `shown`."""
    places, values = ranking
    rows = zip(
        places.astype(int).tolist(),
        values.tolist(),
        np.broadcast_to(shown, places.shape).tolist(),
        strict=True,
    )
    texts = [
        "; ".join(form.format(names[at], value) for at, value, ok in zip(*row, strict=True) if ok)
        for row in rows
    ]
    return pl.Series(texts, dtype=pl.String)
