"""Projects that are later than all known ones.

A close fit to the past leans on patterns that do not last. So plain models, of the few inputs that
carried forward well within the record, share the estimate. A short record cannot tell which will
hold, so the shares are equal unless one did far worse. The interval comes from how they did together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from softgauge.apps.cost.estimator import Estimator, blended
from softgauge.apps.cost.features import Feature
from softgauge.arrays import Array
from softgauge.build.cases import conformal
from softgauge.cores import side_by_side

CUTS = (0.5, 0.65, 0.8)  # shares of the projects that stand for the past
LEAST_PAST, LEAST_LATER, MOST_INPUTS = 12, 4, 8
ALIKE = 2.0  # times the best model's error, within which a model keeps its full say
MOST_WORDS = 25
LEAST_GAIN = 0.03
MEMORY = 0.5  # of the record's span, over which a project's say falls by e


@dataclass(frozen=True)
class Later:
    gains: Array  # of the plain models' mean, on the features as they are
    level: float
    share: float  # its say
    half: float  # of the interval, in logs, at the usual `horizon` in years
    horizon: float
    errors: Array


def later_of(
    features: list[Feature], rows: Array, logs: Array, dates: Array, network_share: float, deflated: bool
) -> Later | None:
    """None if the record is too short to try it."""
    pasts = [dates <= cut for cut in np.unique(np.quantile(dates, CUTS, method="lower"))]
    pasts = [past for past in pasts if past.sum() >= LEAST_PAST and (~past).sum() >= LEAST_LATER]
    if not pasts:
        return None
    words = [feature.kind in ("word", "absent") for feature in features]
    centre, spread = rows.mean(axis=0), np.where(words, 1.0, rows.std(axis=0) + 1e-9)
    X = np.column_stack([(rows - centre) / spread, np.ones(len(rows))])
    says = np.exp((dates - dates.max()) / (MEMORY * np.ptp(dates)))

    def plain_errors(y: Array, used: list[int]) -> Array:
        return np.concatenate(
            [y[~past] - X[~past][:, used] @ _robust(X[past][:, used], y[past], says[past]) for past in pasts]
        )

    def full_errors(past: Array) -> Array:
        base, similar, network, *_ = Estimator.fitted(features, rows[past], logs[past]).tried(rows[~past])
        return logs[~past] - blended(base, similar, network, network_share)

    def plain_model(undone: Array) -> tuple[Array, Array]:
        y, weights = logs + rows @ undone, np.zeros(X.shape[1])
        used = _chosen(partial(plain_errors, y), inputs)
        weights[used] = _robust(X[:, used], y, says)
        gains = weights[:-1] / spread
        return np.append(gains - undone, weights[-1] - gains @ centre), plain_errors(y, used)

    # Inputs in the money of the day, such as a first estimate, carry prices forward without the index.
    labels = [(feature.name, feature.kind) for feature in features]
    inputs = [[at for at, label in enumerate(labels) if label == each] for each in dict.fromkeys(labels)]
    inputs = [columns for columns in inputs if len(columns) <= MOST_WORDS]
    undoings = [np.zeros(len(features)), np.array([feature.kind == "prices" for feature in features]) * 1.0]
    weights, plain = zip(*map(plain_model, undoings[: 1 + deflated]), strict=True)
    each = np.array([*plain, np.concatenate(side_by_side(full_errors, pasts))])
    misses = np.abs(each).mean(axis=1) + 1e-9
    shares = np.maximum(misses, ALIKE * misses.min()) ** -4
    errors, mean = np.average(each, 0, shares), np.average(weights, 0, shares[:-1])
    horizon = np.concatenate([dates[~past] - dates[past].max() for past in pasts]).mean()
    return Later(
        mean[:-1], float(mean[-1]), 1 - shares[-1] / shares.sum(), conformal(errors), horizon, errors
    )


def _chosen(errors_with: Callable[[list[int]], Array], inputs: list[list[int]]) -> list[int]:
    """The constant, which is the last column, and then each input's columns while they help."""
    used, lowest = [-1], float(np.abs(errors_with([-1])).mean())
    for _ in range(min(MOST_INPUTS, len(inputs))):
        options = [used + columns for columns in inputs if columns[0] not in used]
        error, best = min((np.abs(errors_with(option)).mean(), option) for option in options)
        if error > (1 - LEAST_GAIN) * lowest:
            break
        used, lowest = best, error
    return used


def _robust(X: Array, y: Array, says: Array) -> Array:
    """The first column is the constant."""
    weights = says = says / says.max()
    ridge = 0.02 * np.diag(np.arange(X.shape[1]) > 0)
    for _ in range(5):
        gains = np.linalg.solve((X.T * weights) @ X + ridge, (X.T * weights) @ y)
        errors = np.abs(y - X @ gains)
        weights = says / (1 + (errors / (3 * np.median(errors) + 1e-9)) ** 2)
    return gains
