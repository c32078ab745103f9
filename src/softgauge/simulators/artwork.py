"""What a plate bears besides its registration: scenery, legends, stickers, bands and emblems."""

from collections.abc import Sequence

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import extra
from softgauge.simulators.lettering import ALPHABET, HEIGHT, ROOM, Typeface

with extra("vision"):
    import cv2

Random = np.random.Generator


def clouds(shape: Sequence[int], grain: float, random: Random) -> Array:
    """Smooth noise of about unit size."""
    coarse = random.standard_normal((int(shape[0] / grain) + 2, int(shape[1] / grain) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def ground(shape: tuple[int, int], paper: float, ink: float, scenic: bool, random: Random) -> Array:
    picture = np.full(shape, paper, np.float32)
    depth = (paper - ink) * random.uniform(0.1, 0.75)
    for _ in range(random.integers(4) if scenic else 0):
        art = clouds(shape, random.uniform(3, 30), random) + clouds(shape, 60, random)
        art = (
            np.abs(art) < 0.15
            if random.random() < 0.25
            else np.clip((art - random.uniform(0, 1.5)) * random.uniform(1, 8), 0, 1)
        )
        picture = np.minimum(picture, paper - art * depth * random.uniform(0.3, 1))
    if scenic and random.random() < 0.3:  # a skyline, which may reach the characters' feet
        skyline = shape[0] * (
            random.uniform(0.7, 0.9) + 0.06 * clouds((1, shape[1]), random.uniform(3, 40), random)
        )
        picture[np.arange(shape[0])[:, None] > skyline] = random.uniform(ink, paper)
    return picture.astype(np.uint8)


def stamp(area: Array, mask: Array, tone: float) -> None:
    """Paint through a mask, which is stretched over the area."""
    if area.size:
        cover = cv2.resize(mask, area.shape[::-1], interpolation=cv2.INTER_AREA) * np.float32(1 / 255)
        area[:] = area + cover * (np.float32(tone) - area)


def word(length: int, faces: Sequence[Typeface], random: Random) -> Array:
    face, gap = faces[int(random.integers(len(faces)))], np.zeros((HEIGHT + 2 * ROOM, 5), np.uint8)
    return np.hstack([ink for i in random.integers(36, size=length) for ink in (face[ALPHABET[i]], gap)])


def legend(area: Array, faces: Sequence[Typeface], random: Random) -> None:
    height, width = area.shape
    if random.random() < 0.25:
        area[:] = random.uniform(0, 255)
    start = int(width * random.uniform(0.05, 0.35))
    if random.random() < 0.9:
        rows = min(height, int(random.integers(8, 22)))
        line = area[random.integers(height - rows + 1) :][:rows, start : width - start]
        stamp(line, word(int(1.5 * line.shape[1] / rows) + 1, faces, random), _opposite(area, random))
    for sticker in (area[:, 4:30], area[:, -30:-4]):
        if random.random() < 0.4:
            sticker[:] = random.uniform(30, 255)
            stamp(sticker[1:-1, 2:-2], word(2, faces, random), _opposite(sticker, random))


def _opposite(area: Array, random: Random) -> float:
    return random.uniform(0, 100) if area[0, 0] > 128 else random.uniform(180, 255)


def side(area: Array, top: int, faces: Sequence[Typeface], paper: float, ink: float, random: Random) -> None:
    """A country's band, or an emblem, at one end of the plate."""
    if random.random() < 0.6:
        emblem(area[top - 6 : top + HEIGHT + 6], faces, ink, random)
        return
    band = area[:, : random.integers(12, 24)]
    band[:] = paper if random.random() < 0.3 else random.uniform(ink, paper)
    stamp(
        band[top + 24 : top + 40, 1:-1],
        word(int(random.integers(1, 3)), faces, random),
        _opposite(band, random),
    )
    stamp(band[top : top + 20, 1:-1], _blot(random), random.uniform(40, 255))


def _blot(random: Random) -> Array:
    """A disc, or a tree that widens towards its foot, with a ragged edge."""
    y, x = np.ogrid[-1.2:1.2:24j, -1.2:1.2:24j]
    disc = np.exp(-(y**2) - (x * (2 - y if random.random() < 0.2 else 1)) ** 2)
    rough = disc + random.uniform(0, 0.6) ** 2 * clouds((24, 24), random.uniform(1.5, 9), random)
    return np.clip((rough - 0.3) * 2000, 0, 255).astype(np.uint8)


def emblem(area: Array, faces: Sequence[Typeface], ink: float, random: Random) -> None:
    """A crest, or seals or small letters one above another."""
    kind, tone = random.random(), random.uniform(ink, 170)
    if kind < (0.5 if area.shape[1] < 26 else 0.25):
        for part in np.array_split(area[3:-3, :18], random.choice([2, 2, 2, 3])):
            if kind < 0.17:
                stamp(part, word(1, faces, random), ink)
            else:
                stamp(part, _blot(random), tone + random.uniform(0, 50))
                stamp(part[4:-4, 3:-3], _blot(random), random.uniform(ink, 255))
        return
    margin = random.integers(random.choice([6, 16]))
    crest = area[margin : len(area) - margin]
    stamp(crest, _blot(random), tone)
    if kind < 0.85:
        detail = _blot(random) * (clouds((24, 24), random.uniform(1, 4), random) > 0)
        stamp(crest[2:-2, 2:-2], detail, random.uniform(ink, 255))
    if crest.shape[1] > 30 and random.random() < 0.5:  # a seal, with a ring around its device
        stamp(crest[7:-7, 7:-7], _blot(random), random.uniform(120, 255))
        stamp(crest[11:-11, 11:-11], _blot(random), tone)
