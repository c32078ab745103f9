"""Fit one target, and try it on projects that are left out."""

from dataclasses import dataclass

import numpy as np

from softgauge.apps.cost.estimator import Estimator, blended
from softgauge.apps.cost.features import Feature
from softgauge.apps.cost.later import Later, later_of
from softgauge.apps.cost.projects import Projects
from softgauge.arrays import Array
from softgauge.build.cases import conformal, folds_of
from softgauge.cores import side_by_side
from softgauge.models.centres import squared_distances

NETWORK_SHARES = (0.25, 0.1, 0.5, 0.75)


@dataclass(frozen=True)
class Study:
    """Arrays are for the projects in `rows`. Logs are at the prices of the last date."""

    target: str
    rows: Array
    prices: Array  # the log of each project's price level; 0 for a quantity
    logs: Array
    estimator: Estimator
    network_share: float
    reach: float
    least_closeness: float  # below which a project is like no known one
    tried: dict[str, Array]  # each method's estimates, from fits without the project
    halves: Array  # of their intervals
    later: Later | None

    @property
    def estimates(self) -> Array:
        return next(iter(self.tried.values()))

    def percent_errors(self, estimates: Array) -> Array:
        return 100 * np.expm1(estimates - self.logs)


def study_of(projects: Projects, features: list[Feature], table: Array, target: str) -> Study:
    """`table` holds the features of every project."""
    rows, kinds = (
        np.flatnonzero(np.isfinite(projects.results[target])),
        [feature.kind for feature in features],
    )
    X = table[rows]
    prices = X[:, kinds.index("prices")] if target in projects.money else np.zeros(len(rows))
    logs = np.log(projects.results[target][rows]) - prices
    folds = folds_of(X, 10 if len(rows) < 100 else 5)
    folds = folds if len(folds) > 2 else folds_of(np.arange(len(rows))[:, None], 5)
    *others, estimator = side_by_side(
        lambda held: Estimator.fitted(features, X[~held], logs[~held]), [*folds, np.zeros(len(rows), bool)]
    )
    found = np.zeros((6, len(rows)))
    for held, other in zip(folds, others, strict=True):
        found[:, held] = [*other.tried(X[held]), _by_the_nearest(features, X, logs, held)]
    base, similar, network, variance, closeness, nearest = found
    misses = [np.abs(blended(base, similar, network, each) - logs) for each in NETWORK_SHARES]
    gains = misses[0] - np.array(misses)  # a larger say must be earned by more than chance
    share = NETWORK_SHARES[np.argmax(gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(len(rows)))]
    tried = {
        "this model": blended(base, similar, network, share),
        "base and similar projects": base + similar,
        "base and BP network": base + network,
        "the nearest project, scaled by size": nearest,
    }
    reach = conformal((tried["this model"] - logs) / np.sqrt(variance))
    later = (
        later_of(features, X, logs, X[:, kinds.index("date")], share, target in projects.money)
        if "date" in kinds
        else None
    )
    least = float(np.quantile(closeness, 0.02)) * 0.9
    return Study(
        target, rows, prices, logs, estimator, share, reach, least, tried, reach * variance**0.5, later
    )


def _by_the_nearest(features: list[Feature], X: Array, logs: Array, held: Array) -> Array:
    """The rule of thumb: the nearest project's cost per unit of the size that best goes with cost."""
    known, points = X[~held] - X[~held].mean(axis=0), X / (X[~held].std(axis=0) + 0.1)
    nearest = np.flatnonzero(~held)[squared_distances(points[held], points[~held]).argmin(axis=1)]
    sizes = [np.zeros(len(X))] + [X[:, at] for at in range(known.shape[1]) if features[at].kind == "log"]
    size = min(sizes, key=lambda each: np.var((logs - each)[~held]))
    return logs[nearest] + size[held] - size[nearest]
