"""Two opinions on a case: a fuzzy neural network's, and that of the past cases near it."""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import Signal, join, short
from softgauge.graph.evaluating import evaluated
from softgauge.models import BPClassifier
from softgauge.models.rules import Rules

FADING, CASE_NOISE = 1.5, 0.1  # of likeness with the mean distance; how far one case may be doubted
HIDDEN, DECAY, EPOCHS = 24, 1.0, 120
MOST_REPEATS, CONFIRMED_SAY = 4, 3
LEAST_ROWS = 400  # of a base with gaps, once it is filled up with copies that have further gaps


def mean_distances(X: Array) -> Array:
    total = np.zeros((len(X), len(X)), np.float32)
    for column in X.T.astype(np.float32):
        total += np.abs(column[:, None] - column)
    return total / X.shape[1]


def says_of(codes: Array, confirmed: Array) -> Array:
    """A rare cause counts for more, but not so much more that the confidence loses its meaning."""
    counts = np.bincount(codes)
    says = np.sqrt(counts.max() / counts[codes]).clip(max=MOST_REPEATS)
    return says * np.where(confirmed, CONFIRMED_SAY, 1)


@dataclass(frozen=True)
class Network:
    """Memberships, rules, and then a hidden layer that sees both the rules and the features."""

    rules: Rules
    layers: BPClassifier
    count: int  # of causes

    @classmethod
    def fitted(cls, X: Array, known: Array, codes: Array, says: Array, count: int) -> Network:
        rules, random = Rules.found(X, known, codes), np.random.default_rng(0)
        rows = np.repeat(np.arange(len(X)), says.round().astype(int))
        table = np.hstack([X, known])[rows]
        if known.mean() < 0.99 and len(rows) < LEAST_ROWS:  # new cases will have other gaps than these
            extra = np.resize(random.permutation(len(rows)), LEAST_ROWS - len(rows))
            table = np.vstack(
                [table, table[extra] * np.tile(random.random((len(extra), X.shape[1])) > 0.2, 2)]
            )
            rows = np.append(rows, rows[extra])
        inputs = evaluated(lambda each: _inputs(rules, each[: X.shape[1]], each[X.shape[1] :]), table)
        layers = BPClassifier(
            (HIDDEN,),
            solver="cg",
            max_iter=EPOCHS,
            alpha=DECAY * len(rows) / len(X),
            normalise="none",
            init="scaled",
        )
        return cls(rules, layers.fit(inputs, codes[rows]), count)

    def scores(self, x: Signal, known: Signal) -> Signal:
        chances = self.layers.compile(_inputs(self.rules, x, known))
        if len(chances) < self.count:  # a fold may lack a rare cause
            chances = chances.affine(np.eye(self.count)[:, self.layers.classes_])
        return (chances + 0.01).map("log")


def _inputs(rules: Rules, x: Signal, known: Signal) -> Signal:
    return join([x, rules.strengths(x, known)])


def case_votes(distances: Array, codes: Array, says: Array, count: int) -> Array:
    """Each case's vote for each cause, such that the votes together give back the known causes."""
    likeness = np.exp(-FADING * distances.astype(float)) + np.diag(CASE_NOISE * says.mean() / says)
    return np.linalg.solve(likeness, np.eye(count)[codes])


def distance_signals(x: Signal, known: Signal, cases: Array) -> tuple[Signal, Signal]:
    """The mean distance to each case: over all features, and over the known ones."""
    gaps = (x[np.tile(np.arange(len(x)), len(cases))] - short(cases, 4)).map("abs")
    evenly = x.builder.constant(np.full(len(x), 1 / len(x)))
    return gaps.dot(evenly), gaps.dot(known / known.reduce("sum").at_least(1))
