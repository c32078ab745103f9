"""Which reference image a live one is most like."""

from typing import Any

import cv2
import numpy as np

from softgauge.arrays import Array
from softgauge.data.writing import Results
from softgauge.errors import InputError
from softgauge.graph import Graph
from softgauge.graph.file import Stored
from softgauge.vision import batch, images, labelling
from softgauge.vision.footage import Footage, Frame, Sources

SIDE, GRID = 64, 8
FEATURES = 3 * GRID**2 + 3 * 6
VIEWS = 60  # that are made up of each reference
MOST_REFERENCES = 100
MARGIN = 4.0  # a live scene differs from its reference by more than the made-up views do


class Matcher(Stored, kw_only=True):
    classes: list[str]
    graph: Graph

    def __post_init__(self) -> None:
        labelling.check(self.graph, len(self.classes), FEATURES)

    def predict(self, data: Sources) -> Any:
        return self.results(data).frame

    def results(self, data: Sources) -> Results:
        judge = labelling.Judge(self.graph, self.classes, MARGIN)
        rows = judge.rows(lambda image, _: (_features(_thumbnail(image)), ""), Footage.of(data))
        return Results(batch.table(list(rows), {"label": str, "confidence": float}))


def learn(references: Sources) -> Matcher:
    """Each image is one reference, or else each sub-folder is, with several images of one state."""
    from softgauge.models.recogniser import recogniser

    def reference(image: Array, frame: Frame) -> tuple[str, Array]:
        return frame.name.partition("/")[0], _thumbnail(image)

    shown: dict[str, list[Array]] = {}
    for done in batch.each(reference, Footage.of(references), "Reading"):
        if done.result is None:
            raise InputError(f"The reference {done.name} cannot be used: {done.problem}")
        shown.setdefault(done.result[0], []).append(done.result[1])
    if not 2 <= len(shown) <= MOST_REFERENCES:
        raise InputError(f"There are {len(shown)} references. Give from 2 to {MOST_REFERENCES}.")
    random = np.random.default_rng(0)
    views = [
        _features(_varied(each[at * len(each) // VIEWS], random))
        for each in shown.values()
        for at in range(VIEWS)
    ]
    learned = recogniser(np.array(views)[:, None], np.repeat(np.arange(len(shown)), VIEWS), by_distance=True)
    return Matcher(classes=list(shown), graph=learned.graph)


def _thumbnail(image: Array) -> Array:
    if image.min() == image.max():
        raise InputError("the image is blank")
    return cv2.resize(
        images.colour(images.eight_bit(image)), (SIDE, SIDE), interpolation=cv2.INTER_AREA
    ).astype(np.float32)


def _varied(thumbnail: Array, random: np.random.Generator) -> Array:
    """As the same scene might look later: shifted, flickering, with another exposure, and noisy."""
    ripples = cv2.resize(
        random.normal(0, 1, (5, 5, 3)).astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
    )
    places = np.dstack(np.meshgrid(*[np.arange(SIDE) - SIDE / 2] * 2)) * random.normal(1, 0.03) + SIDE / 2
    places += random.normal(0, 1.2, 2) + ripples[..., :2]
    moved = cv2.remap(
        thumbnail, places.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    gains = random.uniform(0.7, 1.3) * random.normal(1, 0.02, 3) * (1 + 0.08 * ripples[..., 2:])
    return random.normal(moved * gains + random.uniform(0, 3), 2).clip(0, 255).astype(np.float32)


def _features(thumbnail: Array) -> Array:
    """Where the light is and what colour it has, whatever the exposure."""
    colour = thumbnail / (np.sqrt(np.mean(thumbnail**2)) + 1)
    layout = cv2.resize(colour, (GRID, GRID), interpolation=cv2.INTER_AREA)
    levels = np.sort(colour.reshape(-1, 3), axis=0)[
        (SIDE**2 * np.array([0.1, 0.5, 0.75, 0.9, 0.97, 0.995])).astype(int)
    ]
    return np.sqrt(np.concatenate([layout, levels], axis=None) + 0.05)
