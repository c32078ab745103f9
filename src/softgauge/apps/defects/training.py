"""Fitting the gauge from folders of images, and teaching it more later."""

import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from softgauge.apps.defects.gauge import Defects, prepared
from softgauge.arrays import Array
from softgauge.errors import InputError, check_choice
from softgauge.files import PathLike
from softgauge.models.recogniser import Recogniser, recogniser
from softgauge.vision import batch, footage, texture
from softgauge.vision.footage import Footage, Frame

LEAST_IMAGES = 3
MOST_REMEMBERED = 200  # images of each class
USUAL_AREA = 512 * 512  # larger training images are shrunk to it
SOUND = re.compile(
    r"(\w{1,3} )?(sound|good|ok|free|normal|clean|none|no defects?|defect free|正常|合格|无缺陷)( surface)?"
)
NEGATED = ("no ", "not ", "non ", "un ")


@dataclass(frozen=True)
class Example:
    label: str
    views: Array
    frame: Frame | None = None  # None if it is remembered from an earlier fit
    area: int = 0


@dataclass(frozen=True)
class Trained:
    gauge: Defects
    examples: list[Example]
    recogniser: Recogniser
    notes: list[str]

    @property
    def codes(self) -> Array:
        return np.array([self.gauge.classes.index(example.label) for example in self.examples])

    @property
    def chances(self) -> Array:
        return self.recogniser.held_out[self.recogniser.fusion]

    def recalls(self, fusion: str | None = None) -> Array:
        """The share of each class's held-out images that were named rightly."""
        named, codes = self.recogniser.held_out[fusion or self.recogniser.fusion].argmax(axis=1), self.codes
        return np.bincount(codes, named == codes) / np.bincount(codes)


def fit(folder: PathLike, sound: str | None = None, earlier: Defects | None = None) -> Trained:
    """`folder` holds one folder for each class. What an `earlier` gauge learned is kept."""
    given = footage.classes(folder)
    shrink = earlier.shrink if earlier else _shrink(given)
    examples, notes = _examples(given, shrink)
    areas = [example.area for example in examples]
    if earlier:
        remembered = zip(earlier.classes, earlier.remembered(), strict=True)
        examples = [Example(label, views) for label, each in remembered for views in each] + examples
    examples = _distinct(examples, notes)
    classes = sorted({*given, *(earlier.classes if earlier else ())})
    codes = np.array([classes.index(example.label) for example in examples], int)
    _check_counts(folder, classes, np.bincount(codes, minlength=len(classes)), notes)
    sound = sound or (earlier and earlier.sound) or sound_class(classes)
    if sound:
        check_choice("The class of sound surface", sound, classes)
    views = np.array([example.views for example in examples])
    learned = recogniser(views, codes, classes.index(sound) if sound else None)
    gauge = Defects(
        classes=classes,
        sound=sound,
        shrink=shrink,
        side=earlier.side if earlier else round(np.median(areas) ** 0.5),
        largest=max([*areas, earlier.largest if earlier else 0]),
        graph=learned.graph,
        memory=[_spread(views[codes == code]).tobytes() for code in range(len(classes))],
    )
    return Trained(gauge, examples, learned, notes)


def _shrink(given: dict[str, Footage]) -> float:
    areas = list[int]()
    for frame in (frame for each in given.values() for frame in islice(each, 3)):
        with suppress(InputError):
            areas.append(int(np.prod(frame.read().shape[:2])))
    return min(float(np.sqrt(USUAL_AREA / np.median(areas or [1]))), 1.0)


def _examples(given: dict[str, Footage], shrink: float) -> tuple[list[Example], list[str]]:
    examples, notes = [], []
    for label, each in given.items():

        def example(image: Array, frame: Frame, label: str = label) -> Example:
            views = np.array([texture.features(view) for view in _views(prepared(image, shrink))], "<f2")
            return Example(label, views, frame.light(image), image.shape[0] * image.shape[1])

        for done in batch.each(example, each, label):
            examples += [done.result] if done.result else []
            notes += [f"{label}/{done.name} was left out: {done.problem}"] if done.problem else []
    return examples, notes


def _views(grey: Array) -> list[Array]:
    """As it came; mirrored, with another exposure; and noisy too. The rolling direction is kept."""
    random = np.random.default_rng(zlib.crc32(grey[0].round().tobytes() + grey[-1].round().tobytes()))
    gains, noise = random.uniform(0.6, 1.5, 2).astype(np.float32), np.float32(random.uniform(1, 8))
    grain = random.standard_normal(grey.shape, np.float32) * noise
    changed = [grey[::-1] * gains[0], grey[:, ::-1] * gains[1] + grain]
    return [grey, *(view.round().clip(0, 255) for view in changed)]


def _distinct(examples: list[Example], notes: list[str]) -> list[Example]:
    """A copy would flatter the validation. Of two copies the later label stands, as a correction."""
    distinct = {example.views[0].tobytes(): example for example in examples}
    if copies := len(examples) - len(distinct):
        notes.append(f"{copies} images were copies of others. Each was used once, under its last label.")
    return list(distinct.values())


def _check_counts(folder: PathLike, classes: list[str], counts: Array, notes: list[str]) -> None:
    if len(classes) < 2:
        raise InputError(
            f"{folder} holds one class only. Add a folder of sound surface, or of another defect."
        )
    if counts.min() < LEAST_IMAGES:
        raise InputError(
            f'{folder}: the class "{classes[counts.argmin()]}" has {counts.min()} usable images, and needs '
            f"{LEAST_IMAGES}, or better 10. {' '.join(notes[:3])}".strip()
        )


def sound_class(classes: list[str]) -> str | None:
    plain = {name: re.sub(r"[\W_]+", " ", name).strip().casefold() for name in classes}
    found = [
        name
        for name, words in plain.items()
        if SOUND.fullmatch(words) and (words.startswith("no defect") or not words.startswith(NEGATED))
    ]
    return found[0] if len(found) == 1 else None


def _spread(views: Array) -> Array:
    return views[np.linspace(0, len(views) - 1, min(len(views), MOST_REMEMBERED)).round().astype(int)]
