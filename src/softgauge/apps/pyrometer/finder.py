"""Masks of flames and hot targets: by rule, or by a BP network that has learned from a user's masks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from softgauge.arrays import Array
from softgauge.data.writing import Results
from softgauge.errors import InputError
from softgauge.graph import Builder, Graph
from softgauge.graph.file import Stored
from softgauge.graph.machine import Machine
from softgauge.vision import batch, drawing, flames, images
from softgauge.vision.batch import Survey
from softgauge.vision.footage import Footage, Frame, Sources

SIDE = 320
PIXELS = 30_000  # that the network learns from
MOST_IMAGES = 300
COLUMNS = {"target": int, **drawing.BOX}
NOTHING = {"area": 0, "reason": "nothing was found"}


class Finder(Stored, kw_only=True):
    graph: Graph  # from a pixel's features to the chance that it belongs to a target

    def __post_init__(self) -> None:
        widths = [self.graph.operations[at].width for at in self.graph.inputs.values()]
        if (
            widths != [flames.PIXEL_FEATURES]
            or "chance" not in self.graph.outputs
            or self.graph.width("chance") != 1
        ):
            raise ValueError("the graph does not fit the features")

    def mask(self, image: Array) -> Array:
        picture = flames.small(image, SIDE)
        (chances,) = Machine(self.graph).table(flames.pixel_features(picture), ["chance"])
        return flames.full_size(cv2.GaussianBlur(chances.reshape(picture.shape[:2]), (5, 5), 1), image)

    def results(self, data: Sources) -> Results:
        """A row for each image, with its largest target."""
        return Results(find(data, None, self.mask, most=1).table())

    def predict(self, data: Sources) -> object:
        return self.results(data).frame


def find(
    sources: Sources,
    folder: Path | None,
    mask_of: Callable[[Array], Array] = flames.by_rule,
    most: int | None = None,
) -> Survey:
    """Write a mask, STEM.png, for each image or frame, and list the targets."""
    shots = Footage.of(sources, without=folder)
    if folder:
        shots.check_outputs(folder, [".png"])

    def found(image: Array, frame: Frame) -> tuple[list[dict[str, object]], Array]:
        mask = mask_of(image)
        if folder:
            images.write(folder / f"{frame.stem}.png", mask)
        targets = [{"target": at} | box for at, (_, box) in enumerate(flames.regions(mask)[1][:most], 1)]
        return targets or [NOTHING], outlined(image, mask)

    survey = Survey(COLUMNS, shots.count())
    for done in batch.each(found, shots, "Finding"):
        survey.add(done, *(done.result or ([], None)))
    return survey


def outlined(image: Array, mask: Array) -> Array:
    picture = images.colour(flames.small(image)).copy()
    shape = cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    outlines = cv2.findContours(shape, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(picture, outlines, -1, (0, 255, 255), 1)


@dataclass(frozen=True)
class Learned:
    finder: Finder
    checks: list[
        tuple[str, float, float, Array]
    ]  # a held-out image, the network's IoU, the rule's, a picture
    notes: list[str]


def learn(pictures: Sources, masks: Sources) -> Learned:
    """A mask has its picture's stem, and is black where there is no target."""
    drawn = Footage.of(masks)
    by_stem = {stem: drawn.files[name] for name, stem in drawn.stems.items()}

    def pair(image: Array, frame: Frame) -> tuple[Array, Array]:
        if frame.stem not in by_stem:
            raise InputError(f"there is no mask named {frame.stem}.png")
        mask = images.colour(images.read(by_stem[frame.stem])).max(axis=2)
        if mask.shape != image.shape[:2]:
            raise InputError("its mask has another size")
        picture, mask = flames.small(image, SIDE), (mask > mask.max() // 2).astype(np.uint8)
        return picture, cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0

    done = list(batch.each(pair, Footage.of(pictures, without=Path(str(masks))), "Reading"))
    notes = [f"{each.name} was left out: {each.problem}." for each in done if each.problem]
    pairs = [(each.name, *each.result) for each in done if each.result]
    pairs = pairs[:: len(pairs) // MOST_IMAGES + 1]
    if len(pairs) < 2 or not all(
        any((mask == value).any() for *_, mask in half) for half in _halves(pairs) for value in (0, 1)
    ):
        raise InputError(
            "Learning needs two images or more with masks that mark a target in white on black, in both the "
            f"first and the second half of the images. {' '.join(notes[:3])}".strip()
        )
    checks = []
    for known, new in (_halves(pairs), _halves(pairs)[::-1]):
        finder = _trained(known)
        for name, picture, mask in new:
            found = finder.mask(picture)
            checks.append(
                (name, overlap(found, mask), overlap(flames.by_rule(picture), mask), outlined(picture, found))
            )
    return Learned(_trained(pairs), checks, notes)


def overlap(found: Array, true: Array) -> float:
    """Intersection over union."""
    either = np.count_nonzero(np.logical_or(found, true))
    return float(np.count_nonzero(np.logical_and(found, true)) / either) if either else 1.0


type Pairs = list[tuple[str, Array, Array]]


def _halves(pairs: Pairs) -> tuple[Pairs, Pairs]:
    return pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]


def _trained(pairs: Pairs) -> Finder:
    from softgauge.models import BPClassifier

    random, each = np.random.default_rng(0), PIXELS // len(pairs)
    rows, labels = [], []
    for _, picture, mask in pairs:
        # Small targets count as much as large ones, and the pixels around them are the hard ones.
        around = cv2.dilate(mask.view(np.uint8), np.ones((15, 15), np.uint8)) > mask
        parts = [(np.flatnonzero(part), share) for part, share in ((mask, 0.2), (around, 0.2), (~mask, 0.6))]
        chosen = np.concatenate([random.choice(at, int(each * share)) for at, share in parts if len(at)])
        rows.append(flames.pixel_features(picture)[chosen])
        labels.append(mask.ravel()[chosen])
    network = BPClassifier((12,), solver="cg", max_iter=150, alpha=1.0).fit(
        np.vstack(rows), np.concatenate(labels)
    )
    builder = Builder()
    return Finder(
        graph=builder.graph({"chance": network.compile(builder.input("pixel", flames.PIXEL_FEATURES))[1]})
    )
