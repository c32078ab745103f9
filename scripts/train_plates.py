"""Train the bundled plate reader, on simulated plates only: `python scripts/train_plates.py finder|reader`.

The fonts come from the Debian packages that docs/plates.md lists.
"""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np

from softgauge.apps.plates import lines
from softgauge.apps.plates.finding import GAIN, USUAL_HEIGHT
from softgauge.apps.plates.lines import CELL, HIGH, ROWS, STEP, WIDE, Line, contrasted
from softgauge.cores import one_blas_thread
from softgauge.files import whole
from softgauge.models.convolutional import Convolutional, Layer, Packed
from softgauge.models.estimator import softmax
from softgauge.simulators import lettering, plates, street
from softgauge.simulators.lettering import ALPHABET, HEIGHT

FONTS = """BebasNeue-Regular BebasNeue-Book OSP-DIN osifont RG2014B RG2014C RG2014D RG2014E routed-gothic
routed-gothic-narrow RobotoCondensed-Regular RobotoCondensed-Medium NationalPark-Regular B612Mono-Regular OCRB
DejaVuSansCondensed DejaVuSansMono DejaVuSerifCondensed LiberationSansNarrow-Regular LiberationSansNarrow-Bold
LiberationMono-Regular LiberationSerif-Bold LeagueMono-Condensed OpenSans-CondBold Play-Regular PTN57F
Dosis-SemiBold"""
LAYERS = {
    "finder": [
        Layer(12, (4, 4), (2, 2), (1, 1)),
        Layer(24, (3, 3), (2, 2), (1, 1)),
        Layer(32, (3, 3), (1, 2), (1, 1)),
        Layer(32, (3, 3), padding=(1, 1)),
        Layer(32, (3, 3), padding=(1, 1)),
        Layer(5, (1, 1)),  # nothing, dark text or light text; the way to its middle; its height
    ],
    "reader": [
        Layer(24, (5, 5), (2, 2), (2, 2)),
        Layer(64, (3, 3), (2, 2), (1, 1)),
        Layer(96, (3, 3), (2, 1), (0, 1)),
        Layer(160, (3, 3), padding=(0, 1)),
        Layer(160, (1, 5), padding=(0, 2)),
        Layer(128, (1, 5), padding=(0, 2)),
        Layer(1 + len(ALPHABET) + 3, (1, 1)),  # nothing or a character; its middle, height and lean
    ],
}
COLUMNS, PATCH = 128, (48, 128)  # of the reader's strips, and the finder's pictures
POOL = 6000  # views that wait to be used again, each time cut in another way


class Studio:
    def __init__(self, fonts, random):
        self.random = random
        files = {path.stem: path for path in fonts.rglob("*.[ot]tf")}
        self.faces = [lettering.from_font(files[name], random) for name in FONTS.split() for _ in range(6)]
        self.faces += [lettering.drawn(random) for _ in range(2 * len(self.faces))]
        self.scenes = [street.clutter(600, 900, random) for _ in range(40)]

    def scene(self, rows, columns):
        whole = self.scenes[self.random.integers(len(self.scenes))]
        top, left = self.random.integers(np.subtract(whole.shape, (rows, columns)))
        return whole[top : top + rows, left : left + columns]

    def view(self, height):
        """A plate in its surroundings, or cut out of them."""
        random = self.random
        plate = plates.plate(plates.registration(random), self.faces, random)
        rows, columns = np.multiply(plate.picture.shape, height / HEIGHT)
        if random.random() < 0.35:
            size = rows * random.uniform(0.95, 1.4), columns * random.uniform(0.95, 1.15)
        else:
            size = rows + 2 * height, min(columns + 4 * height, 880)
        scene = self.scene(*map(int, size))
        if random.random() < 0.4:  # plain bodywork
            scene = (scene * random.uniform(0, 0.3) + random.uniform(0, 175)).astype(np.uint8)
        return street.view(plate, height, scene, random)


def true_line(view):
    plate, pose = view.plate, view.pose
    start, end = (pose @ (x, plate.middle, 1) for x in (plate.spans[0, 0], plate.spans[-1, 1]))
    x, y = (end - start) / np.hypot(*(end - start))
    height = pose[:, 1] @ (-y, x)
    return Line(start, end, height * HEIGHT, pose[:, 1] @ (x, y) / height)


def reader_example(view, studio):
    """A strip cut about as badly as the finder may; the outputs allowed at each step; the true geometry."""
    random, true, steps = studio.random, true_line(view), COLUMNS // STEP
    slip = random.choice([0.4, 1])
    height = true.height * np.exp(random.normal(0, 0.13 * slip))
    spare = true.length + 2 * height - COLUMNS / WIDE * height
    start = true.start + true.along * (spare * random.uniform(-0.1, 1.1) + height * random.normal(-1, 0.3))
    ends = np.array([start, start + true.along * COLUMNS / WIDE * height])
    ends += true.down * slip * (random.normal(0, 0.06) + random.normal(0, 0.06, (2, 1)))
    ends[1] = ends[0] + (ends[1] - ends[0]) * COLUMNS / WIDE * height / np.hypot(*(ends[1] - ends[0]))
    line = Line(*ends, height, true.lean * (slip < 1) + random.normal(0, 0.05))
    allowed, geometry = np.zeros((steps, 1 + len(ALPHABET)), bool), np.full((steps, 3), np.nan)
    allowed[:, 0] = True
    if (kind := random.random()) < 0.025:
        return contrasted(replace(line, light=True).cut(view.picture)), allowed, geometry
    if kind < 0.08:
        return contrasted(line.cut(studio.scene(*view.picture.shape))), allowed, geometry
    to_strip = cv2.invertAffineTransform(line.placing()) @ np.vstack([view.pose, (0, 0, 1)])
    columns, rows = (
        to_strip[i, 0] * view.plate.spans + to_strip[i, 1:] @ (view.plate.middle, 1) for i in (0, 1)
    )
    places = np.arange(steps) * STEP
    for character, (left, right), row in zip(view.plate.text, columns, rows.mean(axis=1), strict=True):
        middle, code = (left + right) / 2, 1 + ALPHABET.index(character)
        near = np.abs(places - middle) < max(0.3 * (right - left), 0.65 * STEP)
        allowed[near, code] = True
        if left > -1 and right < COLUMNS and (step := round(middle / STEP)) < steps:
            allowed[step, 0] = False
            geometry[near] = (
                (row - (ROWS - 1) / 2) / HIGH,
                np.log(true.height / height),
                true.lean - line.lean,
            )
    return contrasted(line.cut(view.picture)), allowed, geometry


def finder_example(view, studio):
    random, true = studio.random, true_line(view)
    large = true.height > 20 and random.random() < 0.15  # left to a coarser level of the pyramid
    height = random.uniform(34, 50) if large else np.exp(random.uniform(np.log(8.5), np.log(23)))
    zoom, light = height / true.height, random.random() < 0.35
    picture = cv2.resize(
        view.picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    )
    corner = (np.subtract(PATCH, picture.shape) / 2 + random.normal(0, (6, 22))).astype(int)[::-1]
    patch = studio.scene(*PATCH).copy()
    if absent := random.random() < 0.25:
        patch = street.photographed(patch, 14, random)
    else:
        border = cv2.BORDER_REPLICATE if random.random() < 0.5 else cv2.BORDER_TRANSPARENT
        shift = np.column_stack([np.eye(2), corner])
        cv2.warpAffine(picture, shift, PATCH[::-1], patch, cv2.INTER_NEAREST, border)
    y, x = np.mgrid[: PATCH[0] : CELL[0], : PATCH[1] : CELL[1]] + 0.5
    start = (true.start + 0.5) * zoom - 0.5 + corner
    below = (start[1] + (x - start[0]) * true.along[1] / true.along[0] - y) / height
    outside = np.maximum(start[0] - x, x - start[0] - (true.end - true.start)[0] * zoom) / height
    present = not (large or absent)
    core = (np.abs(below) < 0.25) & (outside < -0.1) & present
    near = (np.abs(below) < 0.45) & (outside < 0.4) & present
    allowed = np.stack([~core, near & (not light), near & light], axis=-1)
    geometry = np.stack([below, np.full_like(below, np.log(height / USUAL_HEIGHT))], axis=-1)
    geometry[~near] = np.nan
    return contrasted(255 - patch if light else patch), allowed, geometry


def loss(allowed, geometry, outputs):
    """Minus the log chance of any allowed output, and Huber's loss on the geometry where there is one."""
    classes = allowed.shape[-1]
    outputs = outputs.reshape(*allowed.shape[:-1], -1)
    scores = np.maximum(outputs[..., :classes], outputs[..., :classes].max(axis=-1, keepdims=True) - 30)
    chances = softmax(scores, axis=-1)
    right = (chances * allowed).sum(axis=-1, keepdims=True)
    misses = np.nan_to_num(outputs[..., classes:] - GAIN * geometry).clip(-0.5, 0.5)
    seed = np.concatenate([chances - chances * allowed / right, 0.5 * misses], axis=-1)
    return float(-np.log(right).mean()), seed.astype(np.float32)


def lessons(example, studio, uses):
    random, pool = studio.random, []
    while True:
        for _ in range(48 // uses if pool else 500):
            pool.append(studio.view(np.exp(random.uniform(np.log(10), np.log(40)))))
        del pool[:-POOL]
        parts = []
        for chosen in random.integers(len(pool), size=(3, 16)):
            pictures, allowed, geometry = map(
                np.array, zip(*(example(pool[i], studio) for i in chosen), strict=True)
            )
            parts.append((pictures, partial(loss, allowed, geometry)))
        yield parts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=LAYERS)
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--rate", type=float, default=0.02)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--resume", action="store_true", help="Go on from the weights that are there.")
    parser.add_argument("--fonts", type=Path, default=Path("/usr/share/fonts"))
    parser.add_argument("--folder", type=Path, default=Path(lines.__file__).parent)
    given = parser.parse_args()
    random, path = np.random.default_rng(given.seed), given.folder / f"{given.network}.json"
    network = Convolutional.untrained(LAYERS[given.network], random)
    if given.resume:
        network = msgspec.json.decode(path.read_bytes(), type=Packed).opened()
    example = reader_example if given.network == "reader" else finder_example
    uses, losses = 4 if given.network == "reader" else 8, []
    for value in network.learn(lessons(example, Studio(given.fonts, random), uses), given.steps, given.rate):
        losses.append(value)
        if len(losses) % 100 == 0 or len(losses) == given.steps:
            print(
                f"step {len(losses)}, loss {np.mean(losses[-100:]):.4f}, {time.process_time():.0f} s",
                flush=True,
            )
            with whole(path) as draft:
                draft.write_bytes(msgspec.json.encode(network.packed()) + b"\n")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with one_blas_thread():
        main()
