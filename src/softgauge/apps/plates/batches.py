"""Read the plates in many pictures, into one table, and draw what was read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from softgauge.apps.plates.characters import Plates
from softgauge.apps.plates.reading import Reading, read
from softgauge.apps.plates.spelling import Pattern
from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.files import check_outputs
from softgauge.vision import batch, images
from softgauge.vision.footage import Footage, Frame, Sources

if TYPE_CHECKING:
    from softgauge.data.writing import Results

BOX = ("x", "y", "width", "height")
COLOURS = {"good": (0, 140, 60), "uncertain": (200, 110, 0)}


def read_all(
    sources: Sources,
    pattern: str | None = None,
    model: Plates | None = None,
    *,
    every: bool = False,
    drawings: Path | None = None,
) -> Results:
    """A row for each plate, or a bad one for a picture that has none. `drawings` is a folder to draw into."""
    from softgauge.data.writing import Results

    Pattern.of(pattern)  # a mistake in it is the user's to mend, not a fault of each picture
    pictures = Footage.of(sources, without=drawings)
    if drawings:
        if drawings.is_file():
            raise InputError(f"{drawings} is a file. Give --draw a folder.")
        check_outputs([drawings / f"{name}.jpg" for name in pictures.files], pictures.files.values())

    def work(image: Array, frame: Frame) -> list[dict[str, Any]]:
        found = read(image, pattern, model, every)
        if drawings:
            name = frame.name if frame.number is None else f"{frame.name}_{frame.number:06}"
            images.write(drawings / f"{name}.jpg", drawn(image, found))
        return [_row(each) for each in found] or [{"status": "bad", "reason": "No plate was found."}]

    rows = [
        row for done in batch.each(work, pictures, "Reading") for row in batch.rows(done, done.result or ())
    ]
    return Results(batch.table(rows, {"text": str, "confidence": float, **dict.fromkeys(BOX, int)}))


def _row(found: Reading) -> dict[str, Any]:
    place = dict(zip(BOX, found.box, strict=True))
    judgement = {"status": found.status, "reason": found.reason}
    return {"text": found.text, "confidence": round(found.confidence, 4), **place, **judgement}


def drawn(image: Array, found: Sequence[Reading]) -> Array:
    """Green for a good reading, and orange for an uncertain one."""
    picture = images.colour(images.eight_bit(image)).copy()
    size = max(picture.shape[1] / 1100, 0.5)
    for each in found:
        middle, sides, turn = cv2.minAreaRect(each.corners)
        roomy = (sides[0] + 12 * size, sides[1] + 12 * size)  # clear of the characters
        outline = cv2.boxPoints((middle, roomy, turn)).round().astype(np.int32)
        cv2.polylines(picture, [outline], True, COLOURS[each.status], round(3 * size), cv2.LINE_AA)
        style = cv2.FONT_HERSHEY_SIMPLEX, size
        (width, height), _ = cv2.getTextSize(each.text, *style, 1)
        left, foot = (
            max(min(each.box[0], picture.shape[1] - width - 6), 0),
            max(int(outline[:, 1].min()), height + 6),
        )
        cv2.rectangle(picture, (left, foot - height - 6), (left + width + 6, foot), COLOURS[each.status], -1)
        cv2.putText(picture, each.text, (left + 3, foot - 4), *style, (255, 255, 255), 1, cv2.LINE_AA)
    return picture
