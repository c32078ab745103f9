"""A simulated traffic camera: a plate in clutter, seen askew, blurred, noisy and compressed."""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import extra
from softgauge.simulators.artwork import Random, clouds
from softgauge.simulators.lettering import ALPHABET, HEIGHT, drawn
from softgauge.simulators.plates import Plate
from softgauge.simulators.plates import plate as made

with extra("vision"):
    import cv2

PATTERN = "LLL-DDDD"  # of the plates on `car`


@dataclass(frozen=True)
class View:
    """`pose` takes a point (x, y, 1) of the plate to the picture."""

    picture: Array
    plate: Plate
    pose: Array


def clutter(height: int, width: int, random: Random) -> Array:
    """Panels, grilles, railings and foliage, lying over one another."""
    picture = np.full((height, width), random.uniform(0, 255), np.uint8)
    for _ in range(height * width // 900):
        x, y = int(random.integers(width)), int(random.integers(height))
        wide, high = (int(side) for side in np.exp(random.uniform(1, 4.8, 2)))
        tone, kind = random.uniform(0, 255), random.random()
        area = picture[y : y + high, x : x + wide]
        if kind < 0.3:
            area[:] = tone
        elif kind < 0.5:
            ring = int(random.choice([-1, -1, 1, 2, 3]))
            cv2.ellipse(picture, (x, y), (wide // 3, high // 3), random.uniform(0, 180), 0, 360, tone, ring)
        elif kind < 0.7:
            end = (x + int(random.normal(0, wide)), y + int(random.normal(0, high)))
            cv2.line(picture, (x, y), end, tone, int(random.integers(1, 5)), cv2.LINE_AA)
        elif kind < 0.85:
            bars = picture[y : y + int(random.integers(8, 50)), x : x + int(random.integers(20, 150))]
            for side in (bars, bars.T)[int(random.random() < 0.6) : 1 + int(random.random() < 0.8)]:
                pitch = random.uniform(3, 16)
                side[np.arange(len(side)) % pitch < pitch * random.uniform(0.2, 0.7)] = tone
        else:
            leaves = clouds(area.shape, random.uniform(1.5, 8), random) * random.uniform(10, 90)
            area[:] = np.clip(tone + leaves, 0, 255)
    return picture


def posed(plate: Plate, height: float, centre: tuple[float, float], random: Random) -> Array:
    """Characters `height` pixels high, with the middle of the plate at `centre`."""
    turn = random.normal(0, random.choice([0.03, 0.14]))
    lean, narrow = (
        random.normal(0, random.choice([0.04, 0.14])),
        random.uniform(0.72, random.choice([1.1, 1.1, 1.45])),
    )
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    linear = rotation @ [[narrow, lean], [0, 1]] * (height / HEIGHT)
    return np.column_stack([linear, centre - linear @ (plate.picture.shape[1] / 2, plate.middle)])


def mounted(plate: Plate, pose: Array, scene: Array) -> Array:
    scale = np.hypot(*pose[:, 1])
    smooth = cv2.GaussianBlur(plate.picture, (0, 0), 0.38 / scale)
    return cv2.warpAffine(
        smooth, pose, scene.shape[::-1], scene.copy(), cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT
    )


def photographed(scene: Array, height: float, random: Random) -> Array:
    """The harm is in proportion to characters `height` pixels high, so that they stay legible."""
    picture = scene.astype(np.float32)
    if random.random() < 0.2:  # the bumper's shadow
        rows, columns = np.ogrid[: len(scene), : scene.shape[1]]
        edge = (
            len(scene) / 2
            + height * random.normal(-0.2, 0.3)
            + random.normal(0, 0.1) * (columns - scene.shape[1] / 2)
        )
        picture[rows < edge] *= random.uniform(0.4, 0.85)
    picture *= 1 + random.uniform(0, 0.18) * clouds(scene.shape, 2 * height, random)
    blur = np.maximum(height * random.uniform(0.005, 0.07) * random.uniform(0.7, 1.2, 2), 0.3)
    picture = cv2.GaussianBlur(picture, (0, 0), blur[0], sigmaY=blur[1])
    if random.random() < 0.35:  # cameras sharpen
        picture += random.uniform(0.3, 1.8) * (
            picture - cv2.GaussianBlur(picture, (0, 0), random.uniform(0.8, 2))
        )
    gain = np.exp(random.uniform(-2.3, 0.25)) if random.random() < 0.5 else random.uniform(0.7, 1.2)
    picture = picture * gain + random.uniform(min(0, 255 * (1 - gain)), max(0, 255 * (1 - gain)))
    picture += random.standard_normal(scene.shape, np.float32) * (random.uniform(0, 2.8) ** 2 * gain + 0.4)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.uniform(30 if gain * height > 7 else 65, 98))]
    compressed = cv2.imencode(".jpg", picture.clip(0, 255).astype(np.uint8), quality)[1]
    return np.asarray(cv2.imdecode(compressed, cv2.IMREAD_GRAYSCALE))


def view(plate: Plate, height: float, scene: Array, random: Random) -> View:
    pose = posed(plate, height, (scene.shape[1] / 2, len(scene) / 2), random)
    return View(photographed(mounted(plate, pose, scene), height, random), plate, pose)


def car(
    random: Random,
    height: float = 24,
    light: bool = False,
    worn: bool = True,
    size: tuple[int, int] = (360, 480),
) -> tuple[Array, str]:
    """A grey picture of a car's back, and its plate's text. Unless it is `worn`, the camera is perfect."""
    marks = {"L": ALPHABET[10:], "D": ALPHABET[:10], "-": "-"}
    plate = made(
        "".join(str(random.choice(list(marks[place]))) for place in PATTERN), [drawn(random)], random
    )
    if light:
        plate = Plate(255 - plate.picture, plate.text, plate.spans, plate.middle)
    centre = np.array(size[::-1]) * random.uniform((0.4, 0.55), (0.6, 0.7))
    pose, paint = posed(plate, height, tuple(centre), random), random.uniform(50, 190)
    scene = cv2.resize(clutter(2 * size[0], 2 * size[1], random), size[::-1], interpolation=cv2.INTER_AREA)
    body = [(-6.5, 3.5), (-6.5, -4), (-4.8, -8), (4.8, -8), (6.5, -4), (6.5, 3.5)]
    window, bumper = (
        [(-5.6, -4.4), (-4.3, -7.4), (4.3, -7.4), (5.6, -4.4)],
        [(-6.5, 2), (6.5, 2), (6.5, 3.5), (-6.5, 3.5)],
    )
    lamps = [[(x, -3), (x * 0.65, -3), (x * 0.65, -1.6), (x, -1.6)] for x in (-6.2, 6.2)]
    for shape, tone in ((body, paint), (window, 30), (bumper, paint / 2), *((lamp, 225) for lamp in lamps)):
        points = np.array(shape) * HEIGHT @ pose[:, :2].T + centre
        cv2.fillPoly(scene, [points.astype(np.int32)], tone, cv2.LINE_AA)
    scene = mounted(plate, pose, scene)
    return photographed(scene, height, random) if worn else scene, plate.text
