"""Naming images by a recogniser's graph: a label, how sure it is, and groups of those that are unknown."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import Graph
from softgauge.graph.machine import Machine
from softgauge.vision import batch
from softgauge.vision.footage import Footage, Frame

SURE = 0.8  # the confidence below which a label is uncertain
SAME_GROUP = 0.15  # the mean cosine between a stranger and the group that takes it in
MOST_GROUPS = 200
OUTPUTS = ("chances", "novelty", "direction")


def check(graph: Graph, classes: int, features: int) -> None:
    widths = {name: graph.operations[at].width for name, at in (graph.inputs | graph.outputs).items()}
    if (
        widths != {"features": features, "chances": classes, "novelty": 1, "direction": features}
        or classes < 2
    ):
        raise ValueError("the graph does not fit the classes and the features")


class Judge:
    def __init__(self, graph: Graph, classes: Sequence[str], limit: float = 1.0) -> None:
        self.classes, self.limit, self.machine = classes, limit, Machine(graph)
        self._sums, self._sizes = np.zeros((MOST_GROUPS, graph.width("direction"))), list[int]()

    def rows(
        self, describe: Callable[[Array, Frame], tuple[Array, str]], footage: Footage
    ) -> Iterator[dict[str, Any]]:
        """`describe` gives an image's features, and any reason to doubt whatever is said of it."""
        for done in batch.each(describe, footage, "Classifying"):
            yield from batch.rows(done, [self.verdict(*done.result)] if done.result else [])

    def verdict(self, features: Array, doubt: str = "") -> dict[str, Any]:
        self.machine["features"][:] = features
        self.machine.scan()
        chances, novelty, direction = (self.machine[name] for name in OUTPUTS)
        second, best = np.argsort(chances)[-2:]
        named = {"label": self.classes[best], "confidence": round(float(chances[best]), 4)}
        if not novelty[0] <= self.limit:
            return named | {
                "status": "unknown",
                "reason": doubt or "like no known class",
                "group": self._group(direction),
            }
        doubt = doubt or (f"it could also be {self.classes[second]}" if chances[best] < SURE else "")
        return named | {"status": "uncertain" if doubt else "good", "reason": doubt}

    def _group(self, direction: Array) -> int:
        cosines = self._sums[: len(self._sizes)] @ direction / self._sizes
        if cosines.max(initial=0) < SAME_GROUP and len(self._sizes) < MOST_GROUPS:
            group = len(self._sizes)
            self._sizes.append(0)
        else:
            group = int(cosines.argmax())
        self._sums[group] += direction
        self._sizes[group] += 1
        return group + 1
