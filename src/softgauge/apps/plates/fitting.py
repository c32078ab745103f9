"""Learn a user's characters, and score the networks on some that they have not seen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from softgauge.apps.plates import tiles
from softgauge.apps.plates.characters import Classic, Plates, bits
from softgauge.arrays import Array
from softgauge.cores import one_blas_thread
from softgauge.errors import InputError, check_choice
from softgauge.files import PathLike
from softgauge.models import BPClassifier, BPRegressor
from softgauge.models.convolutional import Convolutional, Layer, Lesson
from softgauge.models.estimator import softmax
from softgauge.vision import batch, footage

FEATURES = ("learned", "pixels", "scan-lines")
LAYERS = [
    Layer(32, (4, 4), (2, 2), (1, 1)),
    Layer(48, (3, 3), padding=(1, 1)),
    Layer(80, (3, 3), (2, 2), (1, 1)),
    Layer(96, (3, 3)),
    Layer(128, (4, 4)),
]
HELD_BACK = 6  # one image in so many is kept for the score
MOST_CLASSES = 500
RATE, DECAY = 0.02, 0.1
SLIPS = 0.03  # the share of labels that are taken to be wrong


@dataclass(frozen=True)
class Design:
    """Any of the classic settings asks for layered networks, on pixels unless `features` says otherwise."""

    features: str | None = None
    separate: bool = False  # a network for digits, one for letters and one for the rest
    coded: bool = False  # outputs in the 8421 code, in place of one for each class
    momentum: float | None = None  # gradient descent with this momentum, in place of Adam

    @property
    def inputs(self) -> str:
        classic = self.separate or self.coded or self.momentum is not None
        check_choice("The features", self.features or "learned", FEATURES)
        if classic and self.features == "learned":
            raise InputError("--separate, --coded and --momentum need --features pixels or scan-lines.")
        if not 0 <= (self.momentum or 0) < 1:
            raise InputError(f"The momentum is {self.momentum}, and must be from 0 to below 1.")
        return self.features or ("pixels" if classic else "learned")


@dataclass(frozen=True)
class Fitted:
    """`chances` are those of the `held` tiles, from networks that had not yet seen them."""

    model: Plates
    inks: Array
    codes: Array
    held: Array
    chances: Array
    notes: list[str]


def fit(
    folder: PathLike, design: Design = Design(), progress: Callable[[str], object] = lambda step: None
) -> Fitted:
    """`folder` holds one folder of images for each character, named after it."""
    features, random = design.inputs, np.random.default_rng(0)
    labels, light, inks, codes, notes = _examples(folder)
    held = np.zeros(len(codes), bool)
    for code in range(len(labels)):
        held[random.permutation(np.flatnonzero(codes == code))[2::HELD_BACK]] = True
    network = Convolutional.untrained([*LAYERS, Layer(len(labels) + 1, (1, 1))], random)
    steps = int(np.clip(len(codes) / 3, 80, 300) * max(len(labels) / 40, 1))

    def trained(rows: Array, share: float) -> Plates:
        progress(f"Learning {len(labels)} characters from {rows.sum():,} images")
        if features != "learned":
            networks = _classic(tiles.classic_features(inks[rows], features), codes[rows], labels, design)
            return Plates(labels, light, features, classic=tuple(networks))  # type: ignore[arg-type]
        lessons = _lessons(inks[rows], codes[rows], random)
        list(network.learn(lessons, int(steps * share), RATE * share, DECAY))
        return Plates(labels, light, "learned", network.packed())

    with one_blas_thread():
        model = trained(~held, 1)
        if not held.any():
            return Fitted(model, inks, codes, held, np.empty((0, len(labels))), notes)
        chances = model.chances(inks[held])
        return Fitted(trained(np.ones_like(held), 0.5), inks, codes, held, chances, notes)


def _group(label: str) -> int:
    return 0 if label.isdigit() else 1 if label.upper() != label.lower() else 2


def _examples(folder: PathLike) -> tuple[list[str], bool, Array, Array, list[str]]:
    """The labels, the usual polarity, the distinct tiles, their labels' places, and what was left out."""
    classes = footage.classes(folder)
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{folder} needs 2 to {MOST_CLASSES} folders, one for each character, and has {len(classes)}."
        )
    labels = sorted(classes, key=lambda label: (_group(label), label))
    done = [
        (code, each)
        for code, label in enumerate(labels)
        for each in batch.each(lambda image, _: tiles.small(image), classes[label], label)
    ]
    notes = [f"Left out of {labels[code]}: {each.problem}" for code, each in done if each.problem]
    read = [(code, each.result) for code, each in done if each.result is not None]
    light = sum(tiles.lightness(image) - 0.5 for _, image in read) > 0
    made = [(code, tiles.tile(image, light)) for code, image in read]
    distinct = list({(code, ink.tobytes()): (code, ink) for code, ink in made if ink.any()}.values())
    if len(distinct) < len(made):
        notes.append(f"Left out as blank or repeated: {len(made) - len(distinct):,} of the images.")
    if empty := sorted(set(labels) - {labels[code] for code, _ in distinct}):
        raise InputError(f"{folder}: no usable image of {', '.join(empty)}. Add some, or remove the folder.")
    codes, inks = map(np.array, zip(*distinct, strict=True))
    return labels, light, inks, codes, notes


def _lessons(inks: Array, codes: Array, random: np.random.Generator) -> Iterator[list[Lesson]]:
    """Distorted afresh each time. Rare characters come more often, and some tiles are no character."""
    counts = np.bincount(codes)
    odds = counts[codes] ** -0.5 / np.sum(counts[codes] ** -0.5)
    targets = np.eye(len(counts) + 1, dtype=np.float32) * (1 - SLIPS) + SLIPS / (len(counts) + 1)
    while True:
        rows = random.choice(len(inks), 60, p=odds)
        junk = [tiles.junk(inks[one], inks[other], random) for one, other in rows[:8].reshape(-1, 2)]
        pictures = np.array([tiles.distorted(ink, random) for ink in (*inks[rows], *junk)], np.float32)
        wanted = targets[[*codes[rows], *[-1] * len(junk)]]
        yield [(pictures[part], partial(_cross_entropy, wanted[part])) for part in (np.s_[:32], np.s_[32:])]


def _cross_entropy(wanted: Array, outputs: Array) -> tuple[float, Array]:
    chances = softmax(outputs.reshape(wanted.shape), axis=1)
    return -float(np.vdot(wanted, np.log(chances + 1e-30))) / len(wanted), chances - wanted


def _classic(features: Array, codes: Array, labels: list[str], design: Design) -> list[Classic]:
    groups = np.array([_group(label) * design.separate for label in labels])[codes]
    within = [
        _layered(features[groups == each], codes[groups == each], design, design.coded)
        for each in np.unique(groups)
    ]
    return [_layered(features, groups, design, coded=False), *within]


def _layered(features: Array, classes: Array, design: Design, coded: bool) -> Classic:
    kinds, codes = np.unique(classes, return_inverse=True)
    if len(kinds) == 1:
        return Classic(1)
    network = BPRegressor(output="logistic") if coded else BPClassifier()
    few = features.shape[1] < 10
    network.set_params(hidden_layer_sizes=64, init="scaled", normalise="z-score" if few else "min-max")
    if design.momentum is None:
        network.set_params(solver="adam", max_iter=max(60, 60_000 // len(codes)), batch_size=64)
    else:
        network.set_params(solver="gda", momentum=design.momentum, max_iter=500)
    return Classic(
        len(kinds), coded, network.fit(features, bits(len(kinds))[codes] if coded else codes).to_graph()
    )
