"""Typefaces for simulated plates: drawn at random from strokes, as dies are cut, or taken from a font."""

import re
import string
from pathlib import Path

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import extra

with extra("vision"):
    import cv2

ALPHABET = string.digits + string.ascii_uppercase
HEIGHT, ROOM = 40, 6  # pixels of a capital, and above and below it for tails
type Typeface = dict[str, Array]  # each character's ink, from 0 to 255

# Points are "x,y" from the top left, 0 to 10. A "~" rounds the corner, ";" lifts the pen, and "|"
# starts another form of the character.
RING = "0,5 0,0~ 10,0~ 10,10~ 0,10~ 0,5"
BOWL = "0,10 0,0 10,0~ 10,5.3~ 0,5.3"
STROKES = {
    "0": f"{RING}|{RING}|{RING}|{RING}|{RING}|0,5 0,0~ 10,0~ 10,1.5;10,4 10,10~ 0,10~ 0,5|{RING};8,2 2,8",
    "1": "5,0 5,10|2,2 6,0 6,10|2,.8 5,0 5,10;2,10 8,10|1,0 6,0 6,10|0,3 6,0 6,10|2,1.5 5,0 5,10;1,10 "
    "9,10|0,2.5 5,0 5,10;0,10 10,10|3,.5 6,0 6,10",
    "2": "0,2.4 0,0~ 10,0~ 10,4~ 0,9.6 0,10 10,10|0,2 0,0~ 10,0~ 10,4.5~ 0,6.5~ 0,10 10,10"
    "|0,2 1,0~ 10,0~ 10,3.5~ 0,10 10,10|0,2 0,0~ 10,0~ 10,5~ 0,5~ 0,10 10,10"
    "|0,2.5 0,0~ 10,0~ 10,4.2~ 0,7.5~ 0,10 10,10 10,9|0,1.5 2,0~ 10,0~ 10,3~ .5,9 0,10 10,10"
    "|0,1.6 0,0~ 10,0~ 10,3.2~ 0,9 0,10 10,10|.5,1.2 3,0~ 10,0~ 9.5,4~ 0,9.3 0,10 10,10",
    "3": "0,2 0,0~ 10,0~ 10,4.8~ 4,4.8;4,4.8 10,4.8~ 10,10~ 0,10~ 0,8|0,0 10,0 4,4 10,4~ 10,10~ 0,10~ 0,8"
    "|0,0 9.5,0~ 9.5,4.8~ 3,4.8;3,4.8 10,4.8~ 10,10~ 0,10|0,0 9,0 9,.7 3,4.2 10,4.2~ 10,10~ 2,10~ 0,9"
    "|0,1.6 1,0~ 10,0~ 10,4~ 5,4.8;5,4.8 10,5.6~ 10,10~ 1,10~ 0,8.4",
    "4": "8,10 8,0 7,0 0,7 10,7|7.5,10 7.5,0 0,6.6 0,7.3 10,7.3|5.5,0 0,7.6 10,7.6;7.5,4.5 7.5,10"
    "|8,10 8,0 0,7 10,7|1,0 0,6.5 10,6.5;8,1 8,10|6,0 0,7 0,7.6 10,7.6;8,5.5 8,10",
    "5": "9.5,0 .5,0 .5,4 10,4~ 10,10~ 0,10~ 0,8|9,0 1,0 .5,4.8 3,3.6~ 10,3.6~ 10,10~ 0,10~ 0,8"
    "|10,0 0,0 0,4.3 10,4.3~ 10,10~ 0,10|9,0 1,0 1,4 10,4~ 10,10~ 2,10~ 0,9",
    "6": "10,1.8 10,0~ 0,0~ 0,10~ 10,10~ 10,4.3~ 0,4.3|7,0 0,5~ 0,10~ 10,10~ 10,4.3~ 1.5,4.3"
    "|8,0 0,0~ 0,10~ 10,10~ 10,4.3~ 0,4.3|8,0 3,1~ 0,4.5~ 0,10~ 10,10~ 10,4~ 0,4~ 0,7"
    "|9.5,1.8 9,0~ 0,0~ 0,10~ 10,10~ 10,4~ 0,4~ 0,7",
    "7": "0,0 10,0 3,10|0,1.8 0,0 10,0 3.5,10|0,0 10,0 10,1 4,6~ 4,10|0,0 10,0 10,1.3 2,10",
    "8": "5,4.7 .5,4.7~ .5,0~ 9.5,0~ 9.5,4.7~ 5,4.7;5,4.7 0,4.7~ 0,10~ 10,10~ 10,4.7~ 5,4.7"
    "|5,4.5 1,4.5~ 1,0~ 9,0~ 9,4.5~ 5,4.5;5,4.5 0,4.5~ 0,10~ 10,10~ 10,4.5~ 5,4.5"
    "|5,4.8 0,4~ 0,0~ 10,0~ 10,4~ 5,4.8;5,4.8 0,5.6~ 0,10~ 10,10~ 10,5.6~ 5,4.8",
    "A": "0,10 5,0 10,10;1.5,7.2 8.5,7.2|0,10 4,0 6,0 10,10;1.2,7.5 8.8,7.5|0,10 4.5,0 5.5,0 10,10;2,6.6 "
    "8,6.6"
    "|0,10 5,0 10,10;1.5,7.6 8.5,7.6|0,10 0,0~ 10,0~ 10,10;0,6 10,6",
    "B": "0,4.8 9.5,4.8~ 9.5,0~ 0,0 0,10 10,10~ 10,4.8~ 0,4.8|0,4.8 9,4.8~ 9,0~ 0,0 0,10 10,10~ 10,4.8~ 0,4.8"
    "|0,0 10,0~ 10,4.8~ 2,4.8;2,4.8 10,4.8~ 10,10~ 0,10;2,0 2,10",
    "C": "10,2.3 10,0~ 0,0~ 0,10~ 10,10~ 10,7.7|10,0 0,0~ 0,10~ 10,10|10,1.5 9,0~ 0,0~ 0,10~ 9,10~ 10,8.5",
    "D": "0,0 10,0~ 10,10~ 0,10 0,0|0,0 10,0~ 10,10~ 0,10 0,0|0,0 10,0~ 10,10~ 0,10;2,0 2,10",
    "E": "10,0 0,0 0,10 10,10;0,4.9 8,4.9|10,0 0,0 0,10 10,10;0,4.9 6,4.9",
    "F": "10,0 0,0 0,10;0,4.9 8,4.9|10,0 0,0 0,10;0,4.9 6,4.9",
    "G": "10,2.3 10,0~ 0,0~ 0,10~ 10,10~ 10,5.3 5.5,5.3|9,0 0,0~ 0,10~ 10,10 10,5 6,5"
    "|10,2 10,0~ 0,0~ 0,10~ 10,10~ 10,6 6,6",
    "H": "0,0 0,10;10,0 10,10;0,4.9 10,4.9",
    "I": "5,0 5,10|5,0 5,10;2,0 8,0;2,10 8,10|5,0 5,10;0,0 10,0;0,10 10,10|5,0 5,10;3,0 7,0;3,10 7,10",
    "J": "10,0 10,10~ 0,10~ 0,7.5|9,0 9,10~ 1,10|3,0 10,0 10,10~ 0,10~ 0,8|10,0 10,10~ 1,10~ 0,8.5",
    "K": "0,0 0,10;9.5,0 0,6.5;3.5,4.2 10,10|0,0 0,10;10,0 2,5 10,10;0,5 2,5|0,0 0,10;9,0 0,5.5;3,4 10,10",
    "L": "0,0 0,10 10,10",
    "M": "0,10 0,0 5,6 10,0 10,10|0,10 0,0 5,4 10,0 10,10|0,10 0,0 5,9 10,0 10,10|0,10 0,0 1,0 5,5 9,0 "
    "10,0 10,10",
    "N": "0,10 0,0 10,10 10,0|0,10 0,0;0,1 10,9;10,10 10,0",
    "O": RING,
    "P": f"{BOWL}|0,10 0,0 10,0~ 10,5.8~ 0,5.8",
    "Q": f"{RING};5.5,7 10.5,10.5|{RING};5,7.5 9,11|{RING};5,6.8 10,10|{RING};5,8 6,11 9,11",
    "R": f"{BOWL};5,5.3 10,10|{BOWL};4,5.3 9.5,10|{BOWL};3,5.3 10,5.3~ 10,10|{BOWL};6.5,5.3 10,10",
    "S": "10,2 10,0~ 0,0~ 0,4.3~ 10,5.5~ 10,10~ 0,10~ 0,8|10,2 10,0~ 0,0~ 0,4.9~ 10,4.9~ 10,10~ 0,10~ 0,8"
    "|9.5,1.3 8,0~ 0,0~ 0,3.8~ 10,6~ 10,10~ 2,10~ 0,8.6|10,2.2 10,0~ 0,0~ 0,3.5~ 10,6.5~ 10,10~ 0,10~ 0,7.8",
    "T": "0,0 10,0;5,0 5,10",
    "U": "0,0 0,10~ 10,10~ 10,0",
    "V": "0,0 5,10 10,0|0,0 4.3,10 5.7,10 10,0|0,0 0,3 5,10 10,3 10,0|0,0 5,10 10,0"
    "|0,0 .5,5~ 5,10 9.5,5~ 10,0|0,0 3.5,10 6.5,10 10,0",
    "W": "0,0 2.3,10 5,2 7.7,10 10,0|0,0 0,10 5,5 10,10 10,0|0,0 1.8,10 5,4 8.2,10 10,0|0,0 2.5,10 5,0 "
    "7.5,10 10,0",
    "X": "0,0 10,10;10,0 0,10",
    "Y": "0,0 5,5.3 10,0;5,5.3 5,10|0,0 5,4.5 10,0;5,4.5 5,10|0,0 5,6 10,0;5,6 5,10",
    "Z": "0,0 10,0 0,10 10,10|0,0 10,0 10,.7 0,9.3 0,10 10,10",
}
STROKES["9"] = re.sub(
    r"([\d.]+),([\d.]+)", lambda point: f"{10 - float(point[1])},{10 - float(point[2])}", STROKES["6"]
)


def drawn(random: np.random.Generator) -> Typeface:
    """One weight, width and roundness for the whole face, and a form of each character."""
    width = random.uniform(0.31, random.choice([0.48, 0.66]))
    weight = random.uniform(0.07, min(0.2, 0.36 * width))
    radius, square = random.uniform(0.1, 0.36), float(random.choice([0, 0.4, 0.7]))
    bend = 2 if random.random() < 0.07 else 7  # two points make a chamfer
    serif = random.random() < 0.04
    face = {}
    for character in ALPHABET:
        wider = random.uniform(0.95, 1.3) if character in "MW" else random.uniform(0.94, 1.06)
        size, waist = np.array([width * wider - weight, 1 - weight]), random.normal(0, 0.025)
        strokes = random.choice(STROKES[character].split("|")).split(";")
        paths = [_path(stroke, size, waist, radius * random.uniform(0.9, 1.1), bend) for stroke in strokes]
        if serif and character.isalpha():
            ends = [end for path in paths for end in path[[0, -1]] if not 0.05 < end[1] < size[1] - 0.05]
            paths += [np.add(end, [(-0.07, 0), (0.07, 0)]) for end in ends]
        face[character] = _inked(paths, weight, square)
    return face


def _path(stroke: str, size: Array, waist: float, radius: float, bend: int) -> Array:
    words = stroke.split()
    points = np.array([word.rstrip("~").split(",") for word in words], float) / 10
    points[:, 1] += waist * np.sin(np.pi * points[:, 1])
    points *= size
    path, along = [], np.linspace(0, 1, bend)[:, None]
    for i, (word, point) in enumerate(zip(words, points, strict=True)):
        if not word.endswith("~"):
            path.append(point[None])
            continue
        ends = []
        for other in (i - 1, i + 1):
            side, most = points[other] - point, 0.5 if words[other].endswith("~") else 1.0
            ends.append(point + side * min(most, radius / np.hypot(*side)))
        shares = np.hstack([(1 - along) ** 2, 1.4 * along * (1 - along), along**2])  # a circular arc
        path.append(shares @ np.array([ends[0], point, ends[1]]) / shares.sum(axis=1, keepdims=True))
    return np.vstack(path)


def _inked(paths: list[Array], weight: float, square: float) -> Array:
    scale = 3 * HEIGHT
    ink, corner = (
        np.zeros((scale + 6 * ROOM, 2 * scale), np.uint8),
        (scale / 2, 3 * ROOM + weight * scale / 2),
    )
    nib = int(weight * scale * square) | 1
    lines = [np.round(path * scale + corner).astype(np.int32) for path in paths]
    cv2.polylines(ink, lines, False, 255, max(round(weight * scale) - nib, 1))
    return _trimmed(cv2.dilate(ink, np.ones((nib, nib), np.uint8)))


def from_font(path: Path, random: np.random.Generator) -> Typeface:
    """A font file's capitals and digits, at a random weight and squeezed to a plate's width."""
    from PIL import Image, ImageDraw, ImageFont

    scale = 3 * HEIGHT
    capital = -ImageFont.truetype(path, 200).getbbox("H", anchor="ls")[1] / 200
    bolder = int(random.choice([0, 0, 1, 2, 3]))
    font = ImageFont.truetype(path, round((scale - 2 * bolder) / capital))
    inks = {}
    for character in ALPHABET:
        page = Image.new("L", (2 * scale, scale + 6 * ROOM))
        foot = (scale // 4, scale + 3 * ROOM - bolder)
        ImageDraw.Draw(page).text(foot, character, 255, font, "ls", stroke_width=bolder)
        inks[character] = np.asarray(page)
    width, fixed = random.uniform(0.36, 0.64) * scale, random.choice([0, 0.5, 1])
    squeeze = width / np.median([cv2.boundingRect(ink)[2] for ink in inks.values()])
    own = {key: squeeze if key in "1IJ" else width / cv2.boundingRect(ink)[2] for key, ink in inks.items()}
    return {key: _trimmed(ink, squeeze + fixed * (own[key] - squeeze)) for key, ink in inks.items()}


def _trimmed(ink: Array, squeeze: float = 1.0) -> Array:
    left, _, width, _ = cv2.boundingRect(ink)
    size = (max(round(width * squeeze / 3), 2), HEIGHT + 2 * ROOM)
    return cv2.resize(ink[:, left : left + width], size, interpolation=cv2.INTER_AREA)
