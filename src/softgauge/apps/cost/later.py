"""Projects that are later than all known ones.

A close fit to the past leans on patterns that do not last. So a plain model, of the few inputs that
carried forward well within the record, shares the estimate; and the interval comes from how both did.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from softgauge.apps.cost.estimator import Estimator, blended
from softgauge.apps.cost.features import Feature
from softgauge.arrays import Array
from softgauge.build.cases import conformal
from softgauge.cores import side_by_side

CUTS = (0.5, 0.65, 0.8)  # shares of the projects that stand for the past
LEAST_PAST, LEAST_LATER, MOST_INPUTS = 12, 4, 8
LEAST_GAIN = 0.03
MEMORY = 0.5  # of the record's span, over which a project's say falls by e


@dataclass(frozen=True)
class Later:
    gains: Array  # of the plain model, on the features as they are
    level: float
    share: float  # its say
    half: float  # of the interval, in logs, at the usual `horizon` in years
    horizon: float
    errors: Array


def later_of(
    features: list[Feature], rows: Array, logs: Array, dates: Array, network_share: float
) -> Later | None:
    """None if the record is too short to try it."""
    pasts = [dates <= cut for cut in np.unique(np.quantile(dates, CUTS, method="lower"))]
    pasts = [past for past in pasts if past.sum() >= LEAST_PAST and (~past).sum() >= LEAST_LATER]
    if not pasts:
        return None
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-9
    X = np.column_stack([(rows - centre) / spread, np.ones(len(rows))])
    says = np.exp((dates - dates.max()) / (MEMORY * np.ptp(dates)))

    def plain_errors(used: list[int]) -> Array:
        return np.concatenate(
            [
                logs[~past] - X[~past][:, used] @ _robust(X[past][:, used], logs[past], says[past])
                for past in pasts
            ]
        )

    def full_errors(past: Array) -> Array:
        base, similar, network, *_ = Estimator.fitted(features, rows[past], logs[past]).tried(rows[~past])
        return logs[~past] - blended(base, similar, network, network_share)

    used, unused = [-1], [at for at, feature in enumerate(features) if feature.kind not in ("word", "absent")]
    while unused and len(used) <= MOST_INPUTS:
        error, best = min((np.abs(plain_errors([*used, at])).mean(), at) for at in unused)
        if error > (1 - LEAST_GAIN) * np.abs(plain_errors(used)).mean():
            break
        used.append(best)
        unused.remove(best)
    plain, full = plain_errors(used), np.concatenate(side_by_side(full_errors, pasts))
    share = float(np.mean(full**2) / (np.mean(full**2) + np.mean(plain**2) + 1e-12))
    errors, weights = share * plain + (1 - share) * full, np.zeros(X.shape[1])
    weights[used] = _robust(X[:, used], logs, says)
    gains, horizon = (
        weights[:-1] / spread,
        np.concatenate([dates[~past] - dates[past].max() for past in pasts]),
    )
    return Later(gains, float(weights[-1] - gains @ centre), share, conformal(errors), horizon.mean(), errors)


def _robust(X: Array, y: Array, says: Array) -> Array:
    """The first column is the constant."""
    weights = says = says / says.max()
    ridge = 0.02 * np.diag(np.arange(X.shape[1]) > 0)
    for _ in range(5):
        gains = np.linalg.solve((X.T * weights) @ X + ridge, (X.T * weights) @ y)
        errors = np.abs(y - X @ gains)
        weights = says / (1 + (errors / (3 * np.median(errors) + 1e-9)) ** 2)
    return gains
