"""Marking what was found on a picture. Captions are numbers and plain ASCII, which OpenCV's fonts have."""

from collections.abc import Iterable, Mapping
from typing import Any

import cv2

from softgauge.arrays import Array
from softgauge.vision import images

BOX = {"x": int, "y": int, "width": int, "height": int, "area": int}  # a region's columns
WHITE, RED = (255, 255, 255), (255, 60, 40)


def caption(picture: Array, text: str, x: int, y: int, size: float = 0.5) -> None:
    """White on black, with its lower left corner at (x, y), or as near as fits."""
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    x, y = max(min(x, picture.shape[1] - width - 4), 0), max(y - below, height + 2)
    cv2.rectangle(picture, (x, y - height - 2), (x + width + 4, y + below), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, text, (x + 2, y), cv2.FONT_HERSHEY_SIMPLEX, size, WHITE, 1, cv2.LINE_AA)


def boxed(
    image: Array, boxes: Iterable[tuple[str, Mapping[str, Any]]], colour: tuple[int, ...] = RED
) -> Array:
    """A copy, with each box and its caption. The frame lies outside the box, and hides none of it."""
    picture = images.colour(images.eight_bit(image)).copy()
    scale = max(min(picture.shape[:2]) / 600, 1)
    for text, box in boxes:
        left, top = box["x"] - 3, box["y"] - 3
        cv2.rectangle(
            picture, (left, top), (left + box["width"] + 5, top + box["height"] + 5), colour, round(scale)
        )
        caption(picture, text, left, top - 2, 0.5 * scale)
    return picture
