"""What glows in an ordinary picture: by rule, and as features for a network to learn from."""

from typing import Any

import cv2
import numpy as np

from softgauge.arrays import Array
from softgauge.vision import images

SIDE = 480  # pictures are judged at this size, so that the rule's distances mean the same in all
CORE, BODY = 0.85, 0.6  # the red of a flame's core, and of its body on the way from the scene's to the top
LEAST_WARMTH, BODY_WARMTH = 0.25, 0.2  # red less blue
REACH, GAPS = 0.5, 0.15  # of the cores' size
MOST_TARGETS = 50
PIXEL_FEATURES = 11


def small(image: Array, side: int = SIDE) -> Array:
    return images.shrunk(images.eight_bit(image), side)


def full_size(chances: Array, image: Array) -> Array:
    """A mask of 0 and 255."""
    enlarged = cv2.resize(
        (chances * 255.0).astype(np.uint8), image.shape[1::-1], interpolation=cv2.INTER_LINEAR
    )
    return cv2.threshold(enlarged, 127, 255, cv2.THRESH_BINARY)[1]


def by_rule(image: Array) -> Array:
    """A flame has a core that is about the brightest and warmest thing in view, and a dimmer body around it."""
    picture = small(image)
    if picture.ndim == 2 or np.array_equal(picture[..., 0], picture[..., 2]):
        return full_size(_bright(images.grey(picture)), image)
    darks, usual = np.quantile(picture[::4, ::4, 0], [0.1, 0.5])
    top = max(float(picture[..., 0].max()), min(60 + 4 * darks, 255))  # only in the dark may a flame be dim
    red, green, blue = cv2.split(picture.astype(np.float32) / np.float32(top))
    warmth = (red - blue) * (
        (red > green - 0.06) & (green >= blue)
    )  # a glow's channels fall from red to blue
    cores = _cores(warmth * (red > CORE))
    size = float(np.sqrt(cores.sum()))
    near = cv2.distanceTransform((~cores).view(np.uint8), cv2.DIST_L2, 3) < 3 + REACH * size
    body = (red > usual / top + BODY * (1 - usual / top)) & (warmth > BODY_WARMTH) & near
    flames = _holding(_filled(body | cores, min(int(1 + GAPS * size), 15)), cores)
    return full_size(flames | _embers(red, warmth, usual / top, flames), image)


def _cores(warmth: Array) -> Array:
    """Sunlit smoke and earth are warm too, but paler than a fire in the same picture."""
    warmest = float(cv2.blur(warmth, (3, 3)).max())
    cores = warmth > max(LEAST_WARMTH, 0.5 * warmest)
    return cores & _holding(cv2.dilate(cores.view(np.uint8), _disc(3)), cores & (warmth > 0.7 * warmest), 1)


def _embers(red: Array, warmth: Array, usual: float, flames: Array) -> Array:
    """In a dark scene, dimmer things that stand apart from the flames and have a sharp edge glow too."""
    lit = ((red > 5 * usual + 0.1) & (warmth > 0.4 * red)).view(np.uint8)
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, _disc(2))
    sharp = cv2.erode(red, _disc(2)) < 0.3 * red
    return _holding(lit, sharp, 20) & ~_holding(lit, flames, 1)


def _bright(grey: Array) -> Array:
    """With no colour, as from an infrared camera, only brightness is left."""
    smooth = cv2.blur(grey, (3, 3))
    usual, top = float(np.median(smooth)), float(smooth.max())
    return (smooth > (usual + top) / 2) & (top > 2 * usual + 30)


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def _filled(mask: Array, gap: int) -> Array:
    """Tongues of flame are joined, and an overexposed white centre belongs to what surrounds it."""
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _disc(gap))
    outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(closed, outlines, -1, (1,), cv2.FILLED)


def _holding(mask: Array, marks: Array, least: int = 3) -> Array:
    """The regions of the mask that hold some marks."""
    count, labels = cv2.connectedComponents(mask)
    kept = np.bincount(labels[marks], minlength=count) >= least
    kept[0] = False
    return kept[labels]


def pixel_features(picture: Array) -> Array:
    """A row for each pixel: its colour, that of its surroundings near and far, and its flicker in space."""
    colour = images.colour(picture).astype(np.float32) / 255
    near, far = (cv2.GaussianBlur(colour, (0, 0), sigma) for sigma in (2, 8))
    roughness = cv2.blur(np.abs(colour - near)[..., 0], (9, 9))
    return np.dstack([colour, near, far, roughness, cv2.dilate(colour[..., 0], _disc(4))]).reshape(
        -1, PIXEL_FEATURES
    )


def regions(mask: Array, least: int = 1) -> tuple[Array, list[tuple[int, dict[str, Any]]]]:
    """Each pixel's label, and the largest regions: each one's label, with its box and area."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    largest = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_TARGETS]
    return labels, [
        (int(label), dict(zip(("x", "y", "width", "height", "area"), stats[label].tolist(), strict=True)))
        for label in largest
        if stats[label, cv2.CC_STAT_AREA] >= least
    ]
