"""A user's own characters, in any script: the model that `plates fit` writes."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import numpy as np

from softgauge.apps.plates import tiles
from softgauge.arrays import Array
from softgauge.graph import Graph
from softgauge.graph.file import Stored
from softgauge.models.convolutional import Convolutional, Packed
from softgauge.models.estimator import softmax
from softgauge.vision import batch
from softgauge.vision.footage import Footage, Sources

if TYPE_CHECKING:
    from softgauge.data.writing import Results

SURE, KNOWN = 0.9, 0.3  # the least confidence of a good label, and of one that is not unknown


def bits(count: int) -> Array:
    """The 8421 code of each of `count` classes, with more bits if there are over sixteen."""
    return np.arange(count)[:, None] >> np.arange(max((count - 1).bit_length(), 4))[::-1] & 1


class Classic(msgspec.Struct, frozen=True):
    """A layered BP network that chooses among `count` things. With one thing, there is no network."""

    count: int
    coded: bool = False
    graph: Graph | None = None

    def chances(self, features: Array) -> Array:
        from softgauge.graph.machine import Machine

        if self.graph is None:
            return np.ones((len(features), 1))
        (outputs,) = Machine(self.graph).table(features, ["y"])
        if not self.coded:
            return outputs
        ones = outputs.clip(0.001, 0.999)[:, None]
        return np.where(bits(self.count), ones, 1 - ones).prod(axis=2)


class Plates(Stored):
    """Either a `sliding` network, whose last output is for what is no character, or `classic` ones.

    Of those, the first chooses the group (such as digits or letters), and the rest choose within a group.
    """

    labels: list[str]
    usually_light: bool
    features: Literal["learned", "pixels", "scan-lines"]
    sliding: Packed | None = None
    classic: tuple[Classic, ...] = ()

    def __post_init__(self) -> None:
        if self.chances(np.zeros((1, tiles.SIDE, tiles.SIDE), np.float32)).shape != (1, len(self.labels)):
            raise ValueError("the networks do not match the labels")

    @cached_property
    def _network(self) -> Convolutional:
        assert self.sliding
        return self.sliding.opened()

    def chances(self, inks: Array) -> Array:
        """Of each label, for each tile. They add up to less than one for what looks like no label."""
        if self.sliding:
            outputs = [self._network(some) for some in np.split(inks, range(32, len(inks), 32))]
            return softmax(np.concatenate(outputs).reshape(len(inks), -1), axis=1)[:, :-1]
        features = tiles.classic_features(inks, self.features)
        groups, *within = (network.chances(features) for network in self.classic)
        return np.hstack([group[:, None] * each for group, each in zip(groups.T, within, strict=True)])

    def judged(self, inks: Sequence[Array]) -> list[dict[str, Any]]:
        chances = self.chances(np.array(inks)) if len(inks) else np.empty(0)
        return [
            {
                "label": self.labels[each.argmax()],
                "confidence": round(float(each.max()), 4),
                **_status(each.max()),
            }
            if ink.any()
            else {"status": "bad", "reason": "The image is blank."}
            for ink, each in zip(inks, chances, strict=True)
        ]

    def results(self, data: Sources) -> Results:
        """A label for each image of one character."""
        from softgauge.data.writing import Results

        done = list(
            batch.each(lambda image, _: tiles.tile(image, self.usually_light), Footage.of(data), "Reading")
        )
        found = iter(self.judged([each.result for each in done if each.result is not None]))
        rows = [row for each in done for row in batch.rows(each, [] if each.problem else [next(found)])]
        return Results(batch.table(rows, {"label": str, "confidence": float}))

    def predict(self, data: Sources) -> Any:
        return self.results(data).frame


def _status(confidence: float) -> dict[str, str]:
    if confidence >= SURE:
        return {"status": "good", "reason": ""}
    if confidence >= KNOWN:
        return {"status": "uncertain", "reason": "It could be another character."}
    return {"status": "unknown", "reason": "It is like none of the characters that were learned."}
