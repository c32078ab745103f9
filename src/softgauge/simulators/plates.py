"""Simulated number plates, with the legends, emblems and frames that get in a reader's way."""

import string
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import extra
from softgauge.simulators import artwork
from softgauge.simulators.artwork import Random, clouds, stamp
from softgauge.simulators.lettering import ALPHABET, HEIGHT, ROOM, Typeface

with extra("vision"):
    import cv2

EMBLEM = "*"  # in a layout, the place of an emblem; "-" is a dash and "." a dot
LETTERS = string.ascii_uppercase + "DMWBNV"  # more of those that are easily mistaken


@dataclass(frozen=True)
class Plate:
    """Dark characters on a light ground. `spans` has each character's left and right, on the row `middle`."""

    picture: Array
    text: str
    spans: Array
    middle: float


def registration(random: Random) -> str:
    """Groups of letters or of digits, as most countries issue them, and some that are mixed."""
    length = int(random.choice([3, 4, 5, 6, 6, 6, 6, 7, 7, 7, 7, 7, 8]))
    text, letters, mixed = "", random.random() < 0.55, random.random() < 0.14
    while length:
        size = min(int(random.choice([1, 2, 2, 3, 3, 3, 4, 4, 5])), length)
        choices = ALPHABET if mixed else LETTERS if letters else string.digits
        size += not letters and size < min(length, 4)
        drawn = "".join(choices[i] for i in random.integers(len(choices), size=size))
        text += drawn[0] * size if random.random() < 0.04 else drawn
        length -= size
        text += "     --..***      "[random.integers(12)] if length and random.random() < 0.55 else ""
        letters ^= random.random() < 0.88
    return text


def plate(layout: str, faces: Sequence[Typeface], random: Random) -> Plate:
    """A plate that bears `layout`. Its typeface, and those of its legends, are among `faces`."""
    face = faces[int(random.integers(len(faces)))]
    tall = random.random() < 0.55
    above, below = (random.uniform(0.35, 0.7, 2) if tall else random.uniform(0.1, 0.3, 2)) * HEIGHT
    left, right = (
        random.uniform(0.6, 1.6) if random.random() < odds else random.uniform(0.1, 0.4)
        for odds in (0.45, 0.25)
    )
    spans = _spaced(layout, face, random) + int(left * HEIGHT)
    top, width = int(above) + ROOM, int(spans[-1, 1] + right * HEIGHT)
    paper, ink = random.uniform(150, 255), random.uniform(0, 95)
    picture = artwork.ground((top + HEIGHT + int(below) + ROOM, width), paper, ink, tall, random)
    for start, end in ((2, spans[0, 0] - 3), (spans[-1, 1] + 3, width - 2)):
        if end - start > 0.45 * HEIGHT and random.random() < 0.8:
            artwork.side(picture[:, start:end], top, faces, paper, ink, random)
    for start, end in ((ROOM, top - 2), (top + HEIGHT + 2, len(picture) - ROOM)):
        if end - start > 7:
            artwork.legend(picture[start:end], faces, random)
    lettering = np.zeros(picture.shape, np.uint8)
    for mark, (start, end) in zip(layout, spans, strict=True):
        if mark in face:
            lettering[top - ROOM : top + HEIGHT + ROOM, start:end] = face[mark]
        elif mark == EMBLEM:
            artwork.emblem(picture[top - 4 : top + HEIGHT + 4, start:end], faces, ink, random)
        elif mark != " ":
            row, half = top + int(HEIGHT * random.uniform(0.42, 0.6)), random.integers(2, 4)
            lettering[row - half : row + half, start:end] = 255
    _emboss(picture, lettering, ink, random)
    _rim(picture, ink, random)
    printed = [mark in face for mark in layout]
    return Plate(
        picture, "".join(filter(face.__contains__, layout)), spans[printed] - 0.5, top + HEIGHT / 2 - 0.5
    )


def _spaced(layout: str, face: Typeface, random: Random) -> Array:
    gap = round(random.uniform(0.02, 0.17) * HEIGHT * random.choice([1, 1, 1, 1, 1.6]))
    cell = face["H"].shape[1] * random.choice([0.3, 0.8, 1, 1])
    marks = {
        " ": (0.1, float(random.choice([0.5, 0.5, 1.1]))),
        "-": (0.15, 0.35),
        ".": (0.1, 0.15),
        EMBLEM: (0.2, float(random.choice([0.45, 1.3]))),
    }
    spans, x = [], 0
    for mark in layout:
        width = face[mark].shape[1] if mark in face else int(random.uniform(*marks[mark]) * HEIGHT)
        slack = max(int(cell - width) // 2, 0) if mark in face else int(random.integers(3))
        spans.append((x + slack, x + slack + width))
        x += width + 2 * slack + gap
    return np.array(spans)


def _emboss(picture: Array, lettering: Array, ink: float, random: Random) -> None:
    if random.random() < 0.45:  # raised characters catch the light on one side
        shift = tuple(random.integers(-2, 3, 2))
        stamp(picture, np.roll(lettering, shift, (0, 1)), random.uniform(170, 255))
        stamp(picture, np.roll(lettering, np.negative(shift), (0, 1)), random.uniform(ink, 200))
    if random.random() < 0.25:  # worn paint
        wear = clouds(lettering.shape, random.uniform(1.5, 12), random) * random.uniform(0.1, 0.3)
        lettering = (lettering * np.clip(0.9 + wear, 0.15, 1)).astype(np.uint8)
    stamp(picture, lettering, ink)


def _rim(picture: Array, ink: float, random: Random) -> None:
    height, width = picture.shape
    if random.random() < 0.6:
        inset = int(random.integers(4))
        corners = (inset, inset + 3), (width - 1 - inset, height - 4 - inset)
        cv2.rectangle(picture, *corners, random.uniform(ink, 160), int(random.integers(1, 4)))
    if random.random() < 0.35:  # a holder
        picture[: random.integers(ROOM, 12)] = picture[-random.integers(ROOM, 12) :] = random.uniform(0, 200)
    for _ in range(random.integers(5)):  # bolts and dirt
        centre = int(random.integers(width)), int(random.integers(height))
        cv2.circle(picture, centre, int(random.integers(1, 4)), random.uniform(0, 255), -1)
