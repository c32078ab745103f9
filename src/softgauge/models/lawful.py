"""A physical law with a few unknown constants, and an RBF network for what the law leaves over.

The network is only as large as the data's evidence supports, so few points fit just the constants.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import Signal, join, short
from softgauge.models.centres import k_means, squared_distances

# From the constants, each standard normal beforehand, to each row's value.
type Law = Callable[[Array], Array]
MOST_UNITS = 16
SCALES = (0.25, 0.6)  # one over a unit's width, in standardised inputs
SAMPLE = 600  # rows enough to choose a network
NETWORK_ODDS = 4.0  # the log of the odds by which the data must prefer a network to none
FINEST = 2e-3  # of the truth's spread. Rounded or repeated readings can look more exact than they are.
GROSS = 4.5  # standard deviations


def robust_constants(law: Law, count: int, truth: Array) -> Array:
    """Gauss-Newton steps under Cauchy weights, which a minority of wild rows cannot move."""
    constants = np.zeros(count)
    for _ in range(25):
        errors, slopes = truth - law(constants), _slopes(law, constants)
        weights = 1 / ((2.4 * _scatter(errors, truth)) ** 2 + errors**2)
        step = np.linalg.solve(
            (slopes.T * weights) @ slopes + np.eye(count), (slopes.T * weights) @ errors - constants
        )
        constants = constants + step / max(1, np.abs(step).max())
    return constants


def _scatter(errors: Array, truth: Array) -> float:
    return float(1.4826 * np.median(np.abs(errors)) + 1e-5 * truth.std())


def _slopes(law: Law, constants: Array) -> Array:
    steps = 1e-5 * np.eye(len(constants))
    return np.column_stack([law(constants + step) - law(constants - step) for step in steps]) / 2e-5


@dataclass(frozen=True)
class Lawful:
    constants: Array
    centres: Array
    scales: Array  # of the inputs, as the units see them
    weights: Array  # of [1, inputs, units]
    doubt: Array  # from the same features to numbers whose squares add up to the fit's own variance
    noise: float  # a variance
    errors: Array  # the truth less the estimate, each from a fit without its row
    variances: Array  # that those errors should have
    cost: float  # minus the log of the evidence

    @classmethod
    def fitted(cls, law: Law, start: Array, inputs: Array, truth: Array, kept: Array) -> Lawful:
        """`inputs` are standardised. Rows that are not `kept` get an error, but have no say."""
        centres = k_means(inputs[kept], min(MOST_UNITS, int(kept.sum())), np.random.default_rng(0))
        constants, count = start, len(start)
        slopes, few = _slopes(law, start), np.flatnonzero(kept)[:: int(kept.sum()) // SAMPLE + 1]
        left, shapes = (truth - law(start) + slopes @ start)[few], _shapes(inputs.shape[1])
        cost, shape, size, noise = min(
            _likeliest(slopes[few], _features(inputs[few], centres, scales), left, number)
            for number, scales in enumerate(shapes)
        )
        features = _features(inputs, centres, shapes[shape])
        for _ in range(3):
            slopes = _slopes(law, constants)
            left = truth - law(constants) + slopes @ constants
            design = np.hstack([slopes, size * features])
            precision = design[kept].T @ design[kept] / noise + np.eye(design.shape[1])
            root = np.linalg.inv(np.linalg.cholesky(precision))
            solution = root.T @ (root @ (design[kept].T @ left[kept])) / noise
            constants = solution[:count]
        leverage = ((design @ root.T) ** 2).sum(axis=1) / noise
        spare = np.where(kept, np.maximum(1 - leverage, 1e-6), 1)
        used = features.shape[1] if size else 1 + inputs.shape[1]
        straight = np.zeros((used, count))  # the law's slopes, as straight lines in the inputs
        straight[: 1 + inputs.shape[1]] = np.linalg.lstsq(
            features[kept, : 1 + inputs.shape[1]], slopes[kept], rcond=1e-3
        )[0]
        mixing = np.hstack([straight, size * np.eye(used, features.shape[1])])
        return cls(
            constants,
            centres if size else centres[:0],
            shapes[shape],
            size * solution[count : count + used],
            np.linalg.qr(root @ mixing.T).R,
            noise,
            (left - design @ solution) / spare,
            noise * np.where(kept, 1 / spare, 1 + leverage),
            cost,
        )

    def signal(self, inputs: Signal) -> tuple[Signal, Signal]:
        """What to add to the law, and the variance of the sum."""
        parts = [inputs.builder.constant(1.0), inputs]
        if len(self.centres):
            reach = (inputs * self.scales).distances(self.centres * self.scales)
            parts.append((reach * -1).map("exp").named("units"))
        features = join(parts)
        unsure = features.affine(short(self.doubt))
        return features.affine(short(self.weights, 8)), unsure.dot(unsure) + self.noise


def gross(errors: Array, truth: Array, kept: Array) -> Array:
    """Which errors are too large for chance. The scatter of few rows is itself unsure, so the bar rises."""
    rows = int(kept.sum())
    scatter = max(_scatter(errors[kept], truth[kept]), FINEST * truth[kept].std())
    return np.abs(errors) > GROSS * (1 + 8 / rows) * scatter


def _shapes(count: int) -> list[Array]:
    """The units may bend with every input, or with any one or two."""
    choices = {each for size in (1, 2, count) for each in combinations(range(count), size)}
    return [np.isin(range(count), choice) * scale for choice in sorted(choices) for scale in SCALES]


def _features(inputs: Array, centres: Array, scales: Array) -> Array:
    units = np.exp(-squared_distances(inputs * scales, centres * scales))
    return np.column_stack([np.full(len(inputs), 1.0), inputs, units])


def _likeliest(slopes: Array, features: Array, left: Array, label: int) -> tuple[float, int, float, float]:
    """The cost, the label, the prior size of the network's weights, and the noise."""
    rows, rough = len(left), np.linalg.lstsq(slopes, left)[0]
    scatter = np.std(left - slopes @ rough) + 1e-5
    options = []
    for size in (0, *scatter * np.geomspace(0.3, 100, 6)):
        axes, lengths, _ = np.linalg.svd(np.hstack([slopes, size * features]), full_matrices=False)
        along = axes.T @ left
        rest = ((left - axes @ along) ** 2).sum()
        noises = scatter**2 * np.geomspace(1e-4, 4, 80)
        totals = lengths**2 + noises[:, None]
        costs = (along**2 / totals + np.log(totals)).sum(axis=1) + rest / noises
        costs = (costs + (rows - len(lengths)) * np.log(noises)) / 2 + NETWORK_ODDS * bool(size)
        options.append((float(costs.min()), label, float(size), float(noises[costs.argmin()])))
    return min(options)
