"""The fitted gauge: what its file holds, and what it says of an image."""

from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.data.writing import Results
from softgauge.errors import InputError
from softgauge.graph import Graph
from softgauge.graph.file import Stored
from softgauge.vision import batch, images, labelling, texture
from softgauge.vision.footage import Footage, Frame, Sources

VIEWS = 3  # of each training image
MOST_AREA = 6  # times the largest training image
LEAST_SIDE = 8
COLUMNS = {"label": str, "confidence": float, "group": int}


class Defects(Stored, kw_only=True):
    classes: list[str]
    sound: str | None  # the class of surface without a defect
    shrink: float  # applied to every image, so that defects keep their size relative to each other
    side: int  # of a usual training image
    largest: int  # pixels of the largest
    texture_version: int = texture.VERSION
    graph: Graph
    memory: list[bytes]  # each class's training features as float16, for learning more later

    def __post_init__(self) -> None:
        if self.texture_version != texture.VERSION:
            raise ValueError("it was fitted on other image features")
        labelling.check(self.graph, len(self.classes), texture.FEATURES)
        example = 2 * VIEWS * texture.FEATURES
        fits = len(self.memory) == len(self.classes) and not any(len(each) % example for each in self.memory)
        if not (fits and 0 < self.shrink <= 1 and self.side > 0):
            raise ValueError("its parts do not fit each other")

    def __repr__(self) -> str:
        return f"<Defects: {', '.join(self.classes)}>"

    def remembered(self) -> list[Array]:
        return [np.frombuffer(each, "<f2").reshape(-1, VIEWS, texture.FEATURES) for each in self.memory]

    def predict(self, data: Sources) -> Any:
        """A Polars frame, with a row for each image or video frame."""
        return self.results(data).frame

    def results(self, data: Sources) -> Results:
        rows = labelling.Judge(self.graph, self.classes).rows(self.described, Footage.of(data))
        return Results(batch.table(list(rows), COLUMNS))

    def described(self, image: Array, frame: Frame | None = None) -> tuple[Array, str]:
        too_large = image.shape[0] * image.shape[1] > MOST_AREA * self.largest
        doubt = "the image is far larger than those that were learned: use `defects scan`"
        return texture.features(prepared(image, self.shrink)), doubt * too_large


def prepared(image: Array, shrink: float) -> Array:
    """Grey, on a scale of 0 to 255, with all of a 16-bit image's precision."""
    grey = images.shrunk(images.grey(image), round(max(image.shape[:2]) * shrink) or 1)
    if min(grey.shape) < LEAST_SIDE:
        raise InputError(f"the image is only {image.shape[1]} x {image.shape[0]} pixels")
    if grey.min() == grey.max():
        raise InputError("the image is blank")
    return grey.astype(np.float32) * np.float32(255 / images.full_scale(grey))
