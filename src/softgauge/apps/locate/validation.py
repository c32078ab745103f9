"""Try each method at positions that it never saw, and choose how to combine them."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from softgauge.apps.locate.methods import NAMES, SOFTNESS, Methods
from softgauge.apps.locate.survey import WEAKEST, Survey, group_means
from softgauge.arrays import Array
from softgauge.build.cases import folds_of
from softgauge.cores import side_by_side
from softgauge.graph import Signal, join
from softgauge.graph.evaluating import evaluated
from softgauge.sensor.given import marked

NOISES_DB = (0.0, 2.0, 4.0, 6.0, 8.0)
FOLDS, MOST_CELLS, MOST_ROWS = 8, 150, 2400
SURE = 2.0  # standard errors by which a combination must beat the map alone


@dataclass(frozen=True)
class Validation:
    """`answers` is by added noise, row, method and axis."""

    truth: Array
    cells: Array
    answers: Array
    spreads: Array  # by row and axis
    misfits: Array
    softness: float
    weights: Array

    def chosen(self, noise: int = 0) -> Array:
        return self.weights @ self.answers[noise]

    def misses(self, noise: int = 0) -> dict[str, Array]:
        answers = [self.chosen(noise), *self.answers[noise].transpose(1, 0, 2)]
        return {
            name: np.linalg.norm(answer - self.truth, axis=1)
            for name, answer in zip(("this model", *NAMES), answers, strict=True)
        }


def validated(survey: Survey) -> Validation:
    cells, random = survey.cells(MOST_CELLS), np.random.default_rng(0)
    tried = random.random(len(cells)) < MOST_ROWS / len(cells)
    noise = np.multiply.outer(NOISES_DB, random.normal(size=survey.readings[tried].shape))
    readings = marked(np.minimum(survey.readings[tried] + noise, -1))

    def fold(held: Array) -> Array:
        rows = readings[:, held[tried]].reshape(-1, len(survey.names))
        found = evaluated(partial(_everything, Methods.of(survey[~held])), rows)
        return found.reshape(len(NOISES_DB), -1, found.shape[1])

    folds = [held for held in folds_of(cells[:, None], FOLDS) if held[tried].any()]
    order = np.concatenate([np.flatnonzero(held & tried) for held in folds])
    found, truth = np.concatenate(side_by_side(fold, folds), axis=1), survey.positions[order]
    pairs = found[..., 1:].reshape(len(NOISES_DB), len(order), -1, 2)
    others, maps = pairs[:, :, : len(NAMES) - 1], pairs[:, :, len(NAMES) - 1 :]
    options = [np.concatenate([maps[:, :, [2 * at]], others], axis=2) for at in range(len(SOFTNESS))]
    cells = np.unique(cells[order], return_inverse=True)[1]
    soft, weights = _best([each[0] for each in options], truth, cells)
    spreads = maps[0, :, 2 * soft + 1] + (weights @ options[soft][0] - maps[0, :, 2 * soft]) ** 2
    return Validation(truth, cells, options[soft], spreads, found[0, :, 0], SOFTNESS[soft], weights)


def _everything(methods: Methods, dbm: Signal) -> Signal:
    heard, dbm = dbm > WEAKEST, dbm.at_least(WEAKEST)
    likelihood, misfit = methods.map.evidence(dbm, heard)
    centre = dbm.builder.constant(methods.survey.places.mean(axis=0))
    parts = [misfit, methods.by_network(dbm, heard), methods.by_least_squares(dbm, heard), centre]
    for softness in SOFTNESS:
        belief = (likelihood * (1 / softness)).softmax()
        parts += [at := methods.map.position(belief), methods.spread(belief, at)]
    return join(parts)


def _best(options: list[Array], truth: Array, cells: Array) -> tuple[int, Array]:
    """The softness and the weights. The sharp map alone is first, and stays unless it is surely beaten."""
    mixes = [np.array(each) / 4 for each in product(range(4, -1, -1), repeat=len(NAMES)) if sum(each) == 4]
    choices = list(product(range(len(options)), mixes))
    misses = np.column_stack([np.linalg.norm(mix @ options[soft] - truth, axis=1) for soft, mix in choices])
    gains = group_means(misses[:, :1] - misses, cells)
    return choices[int(np.argmax(gains.mean(axis=0) - SURE * gains.std(axis=0) / np.sqrt(len(gains) - 1)))]
