"""Fit on the case base, and set the confidence by cases that are left out."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from softgauge.apps.diagnose.cases import CaseBase
from softgauge.apps.diagnose.reasoner import FADING, Network, case_votes, mean_distances, says_of
from softgauge.apps.diagnose.symptoms import Symptoms
from softgauge.arrays import Array
from softgauge.build.cases import folds_of
from softgauge.cores import side_by_side
from softgauge.graph.evaluating import evaluated
from softgauge.models.estimator import softmax

MOST_RECALLED, MOST_RECALLED_NUMBERS = 1500, 80_000
LEAST_UNUSUAL = 0.2  # of the usual distance between two cases
VOTE_SIZE = 5.0  # puts the cases' votes on about the scale of the network's log odds


@dataclass(frozen=True)
class Study:
    base: CaseBase
    symptoms: Symptoms
    X: Array
    known: Array
    network: Network
    recalled: Array  # the cases that the model carries
    votes: Array
    weights: tuple[float, float]  # of the network and of the votes
    chances: Array  # for each case, from a fit without it
    unusual: float  # the distances from the nearest case at which a new one is uncertain, and unknown
    unknown: float

    @property
    def right(self) -> Array:
        return self.chances.argmax(axis=1) == self.base.codes


def study_of(base: CaseBase) -> Study:
    symptoms = Symptoms.of(base.tags, base.given)
    (X, known), codes, count = symptoms.table(base.given), base.codes, len(base.causes)
    says, recalled = says_of(codes, base.confirmed), _recalled(base, X.shape[1])
    distances = mean_distances(X[recalled])

    def fitted(held: Array) -> tuple[Network, Array]:
        kept, rows = ~held[recalled], recalled[~held[recalled]]
        network = Network.fitted(X[~held], known[~held], codes[~held], says[~held], count)
        return network, case_votes(distances[np.ix_(kept, kept)], codes[rows], says[rows], count)

    folds = folds_of((X * 4).round(), 5, codes)  # near copies stay together
    folds = [held for held in folds if len(np.unique(codes[~held])) > 1]
    *others, (network, votes) = side_by_side(fitted, [*folds, np.zeros(len(X), bool)])
    opinions, nearest = np.zeros((2, len(X), count)), np.zeros(len(X))
    for held, (other, other_votes) in zip(folds, others, strict=True):
        apart, nearest[held] = _distances(X[held], known[held], X[recalled[~held[recalled]]])
        opinions[:, held] = (
            _scores(other, X[held], known[held]),
            VOTE_SIZE * np.exp(-FADING * apart) @ other_votes,
        )
    weights = _calibrated(opinions, codes)
    chances = softmax(np.tensordot(weights, opinions, 1), axis=1)
    # A case with a cause of its own says nothing of how far the cases of one cause lie apart.
    company = np.bincount(codes)[codes] > 1
    usual = nearest[company] if company.any() else nearest
    least = LEAST_UNUSUAL * float(np.median(distances))  # in a dense base, any gap would seem large
    unusual = max(float(np.quantile(usual, 0.96)), least, 1e-3)
    unknown = 1.1 * max(float(np.quantile(usual, 0.99)), 1.3 * least, unusual)
    return Study(
        base, symptoms, X, known, network, recalled, VOTE_SIZE * votes, weights, chances, unusual, unknown
    )


def _recalled(base: CaseBase, width: int) -> Array:
    """All cases, if there is room. Else the confirmed ones, and then each cause in turn."""
    order = np.random.default_rng(0).permutation(len(base.codes))
    turn = np.zeros(len(order))
    for code in range(len(base.causes)):
        own = order[base.codes[order] == code]
        turn[own] = np.arange(len(own))
    room = min(MOST_RECALLED, max(MOST_RECALLED_NUMBERS // width, 2 * len(base.causes)))
    return np.sort(np.argsort(np.where(base.confirmed, -1, turn), kind="stable")[:room])


def _scores(network: Network, X: Array, known: Array) -> Array:
    return evaluated(
        lambda each: network.scores(each[: X.shape[1]], each[X.shape[1] :]), np.hstack([X, known])
    )


def _distances(X: Array, known: Array, cases: Array) -> tuple[Array, Array]:
    """The mean distance to each case, and the least distance over the known features."""
    whole, seen = np.zeros((2, len(X), len(cases)), np.float32)
    for own, present, theirs in zip(*(part.T.astype(np.float32) for part in (X, known, cases)), strict=True):
        whole += (gaps := np.abs(own[:, None] - theirs))
        seen += gaps * present[:, None]
    return whole / X.shape[1], seen.min(axis=1) / np.maximum(known.sum(axis=1), 1)


def _calibrated(opinions: Array, codes: Array) -> tuple[float, float]:
    """The weights that make the left-out causes likeliest, allowing for one slip, and leaning to halves."""
    truth = np.eye(opinions.shape[2])[codes] + 1 / (len(codes) * opinions.shape[2])

    def cost(choice: tuple[float, float]) -> float:
        size, share = choice
        chances = softmax(size * (share * opinions[0] + (1 - share) * opinions[1]), axis=1)
        return float(-np.vdot(truth, np.log(chances + 1e-12)) + 30 * (share - 0.5) ** 2)

    size, share = min(product(np.geomspace(0.1, 4, 28).tolist(), (0.2, 0.35, 0.5, 0.65, 0.8)), key=cost)
    return size * share, size * (1 - share)
