"""The first few of many, found within a graph, so that exported code can name them too."""

import numpy as np

from softgauge.graph import NEVER, Signal, join, where


def ranked(keys: Signal, values: Signal, count: int) -> tuple[Signal, Signal]:
    """The places of the largest keys, and the values there."""
    every, places, found = keys.builder.constant(np.arange(len(keys))), [], []
    for _ in range(min(count, len(keys))):
        places.append(keys.reduce("argmax"))
        chosen = every.map("equal", places[-1])
        found.append(chosen.dot(values))
        keys = where(chosen, -NEVER, keys)
    return join(places), join(found)
