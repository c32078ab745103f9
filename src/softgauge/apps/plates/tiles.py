"""One character as the networks see it: bright on black, centred, and of one size."""

import cv2
import numpy as np

from softgauge.arrays import Array
from softgauge.vision import images

SIDE, MARGIN = 24, 2
CLASSIC = (24, 48)  # columns and rows
LEAST_CONTRAST = 12  # grey levels


def lightness(image: Array) -> float:
    """Near 1 for a light character on a dark ground, and near 0 for the reverse, to judge by the rim."""
    dark = cv2.threshold(small(image), 0, 1, cv2.THRESH_OTSU | cv2.THRESH_BINARY_INV)[1]
    return float(np.concatenate([dark[0], dark[-1], dark[:, 0], dark[:, -1]]).mean())


def tile(image: Array, usually_light: bool) -> Array:
    """All zeros if the image is blank. `usually_light` decides where the character fills the rim."""
    grey, light = small(image), lightness(image)
    if not (usually_light if 0.15 < light < 0.85 else light > 0.5):
        grey = 255 - grey
    inked = grey > cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[0]
    if np.ptp(grey) < LEAST_CONTRAST or inked.all():
        return np.zeros((SIDE, SIDE), np.float32)
    paper, ink = np.median(grey[~inked]), np.median(grey[inked])
    return centred(np.clip((grey - paper) / (ink - paper), 0, 1).astype(np.float32))


def centred(ink: Array) -> Array:
    left, top, width, height = cv2.boundingRect((ink > 0.5).view(np.uint8))
    result = np.zeros((SIDE, SIDE), np.float32)
    if width:
        zoom = (SIDE - 2 * MARGIN) / max(width, height)
        wide, high = max(round(width * zoom), 1), max(round(height * zoom), 1)
        place = result[(SIDE - high) // 2 :, (SIDE - wide) // 2 :][:high, :wide]
        place[:] = cv2.resize(
            ink[top : top + height, left : left + width], (wide, high), interpolation=cv2.INTER_AREA
        )
    return result


def small(image: Array) -> Array:
    return images.shrunk(images.grey(images.eight_bit(image)), 96)


def classic_features(tiles: Array, kind: str) -> Array:
    """24 x 48 black or white pixels, or the ink under three scan lines each way."""
    inner = tiles[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    pixels = np.array([cv2.resize(each, CLASSIC) for each in inner])
    if kind == "pixels":
        return (pixels > 0.5).reshape(len(tiles), -1).astype(np.float32)
    return np.hstack([pixels[:, [10, 24, 38]].mean(axis=2), pixels[:, :, [8, 12, 16]].mean(axis=1)])


def distorted(ink: Array, random: np.random.Generator) -> Array:
    """The same character, as another photo might have caught it."""
    linear = np.eye(2) + random.normal(0, [[0.09, 0.07], [0.05, 0.05]])
    middle = np.full(2, (SIDE - 1) / 2)
    moving = np.column_stack([linear, middle - linear @ middle + random.normal(0, 0.7, 2)])
    ink = cv2.warpAffine(ink, moving, (SIDE, SIDE))
    if random.random() < 0.6:  # thicker or thinner, and unevenly so
        uneven = cv2.resize(random.normal(0, 0.11, (5, 5)).astype(np.float32), (SIDE, SIDE))
        soft = cv2.GaussianBlur(ink, (5, 5), random.uniform(0.3, 1.0))
        ink = np.clip(
            0.5 + (soft - np.clip(random.uniform(0.3, 0.65) + uneven, 0.15, 0.85)) * random.uniform(3, 8),
            0,
            1,
        )
    if random.random() < 0.35:  # a bolt, or mud
        top, left, high, wide = random.integers([0, 0, 2, 2], [SIDE - 2, SIDE - 2, 8, 8])
        ink[top : top + high, left : left + wide] = random.random() < 0.35
    return ink


def junk(one: Array, other: Array, random: np.random.Generator) -> Array:
    """What a wrong split gives: two characters run together, a sliver or a blot."""
    kind = random.random()
    if kind < 0.5:
        first, second = (ink[:, ink.max(axis=0) > 0.5] for ink in (one, other))
        both = np.hstack([first, np.zeros((SIDE, random.integers(3)), np.float32), second])
        if min(first.shape[1], second.shape[1]) > 6:
            return centred(both)
    if kind < 0.6:
        return centred(one[: SIDE // 3])
    grain = random.integers(2, 14, 2)
    return centred(
        (
            cv2.resize(random.normal(size=grain), (SIDE, random.integers(8, SIDE))) > random.normal(0, 0.5)
        ).astype(np.float32)
    )
