"""What glows in an ordinary picture: by rule, and as features for a network to learn from."""

from typing import Any

import cv2
import numpy as np

from softgauge.arrays import Array
from softgauge.vision import images

SIDE = 480  # pictures are judged at this size, so that the rule's distances mean the same in all
CORE, BODY = 0.85, 0.6  # the red of a flame's core, and of its body on the way from the scene's to the top
LEAST_WARMTH, BODY_WARMTH = 0.25, 0.2  # red less blue
REACH, GAPS = 0.5, 0.15  # of a fire's size
MOST_GAP = 20  # pixels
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
    """A flame has a core, about the brightest and warmest thing in view, and a dimmer body around it."""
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
    flames = _holding(_joined(cores | _body(red, green, blue, warmth, cores, usual / top)), cores)
    return full_size(flames | _embers(red, warmth, usual / top, flames), image)


def _body(red: Array, green: Array, blue: Array, warmth: Array, cores: Array, usual: float) -> Array:
    """Near a core: what is bright and warm, or far warmer than its surroundings, or overexposed to white."""
    reach = 3 + REACH * np.sqrt(cores.sum())
    distance = cv2.distanceTransform((~cores).view(np.uint8), cv2.DIST_L2, 3)
    near, around = distance < reach, (red - blue)[(distance > reach / 2) & (distance < reach + 5)]
    body = (red > usual + BODY * (1 - usual)) & (warmth > BODY_WARMTH)
    body |= warmth > BODY + max(np.median(around) if around.size else 0, -0.3)
    white = ((red > 0.95) & (green > 0.9)).view(np.uint8)
    return near & (body | (_holding(white, distance < 2) & ~_holding(white, ~near, 1)))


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


def _joined(mask: Array) -> Array:
    """The tongues of each fire are joined, across gaps in proportion to it, and its holes are filled."""
    wide = np.pad(mask, MOST_GAP).view(np.uint8)
    labels, fires = regions(cv2.dilate(wide, _disc(5)))
    for label, box in fires:
        place = tuple(
            slice(max(box[start] - MOST_GAP, 0), box[start] + box[size] + MOST_GAP)
            for start, size in (("y", "height"), ("x", "width"))
        )
        fire = wide[place] * (labels[place] == label)
        gap = min(int(1 + GAPS * np.sqrt(fire.sum())), MOST_GAP)
        closed = cv2.morphologyEx(fire, cv2.MORPH_CLOSE, _disc(gap), borderValue=0)
        outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        wide[place] |= cv2.drawContours(closed, outlines, -1, (1,), cv2.FILLED)
    return wide[MOST_GAP:-MOST_GAP, MOST_GAP:-MOST_GAP].copy()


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
    labels = cv2.connectedComponents(mask)[1]  # with its statistics, this call takes five times as long
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = [outline for at, outline in enumerate(outlines) if nesting[0, at, 3] < 0]
    found = []
    for outline in sorted(outer, key=cv2.contourArea, reverse=True)[:MOST_TARGETS]:
        x, y, width, height = cv2.boundingRect(outline)
        label = int(labels[outline[0, 0, 1], outline[0, 0, 0]])
        area = int(np.count_nonzero(labels[y : y + height, x : x + width] == label))
        found += [(label, {"x": x, "y": y, "width": width, "height": height, "area": area})] * (area >= least)
    return labels, sorted(found, key=lambda region: -region[1]["area"])
