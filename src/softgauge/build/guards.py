"""What the tags know of each other: when their combination is new, and who can stand in for whom."""

from collections.abc import Sequence

import numpy as np

from softgauge.arrays import Array
from softgauge.build.record import Record
from softgauge.build.screening import Column
from softgauge.graph import Signal, short
from softgauge.models import PCA
from softgauge.sensor import Draft, Tag

MOST_COMPONENTS = 8
MOST_PEERS = 40
WELL_PREDICTED = 0.95  # R², on later rows than it was fitted to


def spread_over(record: Record, most: int) -> Array:
    rows = np.flatnonzero(record.running)
    return rows[np.unique(((np.arange(most) + 0.5) * len(rows) / most).astype(int))]


def sample(columns: Sequence[Column], record: Record, most: int = 4000) -> Array:
    rows = spread_over(record, most)
    return np.column_stack([column.clean(rows) for column in columns])


def components(values: Array) -> tuple[PCA, Array]:
    """Principal components, and the limits of T² and Q, with room for what a short history has not shown."""
    pca = PCA(0.95, scale=True).fit(values)
    pca = PCA(min(pca.n_components_, MOST_COMPONENTS), scale=True).fit(values)
    pca.components_ = short(pca.components_, 6)
    limits = np.quantile([pca.t_squared(values), pca.q(values)], 0.995, axis=1) * (2 + 20 / len(values))
    return pca, np.maximum(limits, [12, 0.02 * values.shape[1] + 0.1])


def novelty(values: Array, draft: Draft) -> Signal:
    numeric = [place for place, tag in enumerate(draft.tags) if not tag.words]
    if len(numeric) < 2:
        return draft.novelty
    pca, limits = components(values[:, numeric])
    t_squared, q = pca.distance_signals(draft.values[numeric])
    return (t_squared * (1 / limits[0])).at_least(q * (1 / limits[1])).named("novelty")


def peers(values: Array, tags: Sequence[Tag]) -> Array | None:
    if not 2 <= len(tags) <= MOST_PEERS or len(values) < 20 * len(tags):
        return None
    usual, spread = np.array([[tag.usual, tag.spread] for tag in tags]).T
    numeric = np.array([not tag.words for tag in tags])
    standard = (values - usual) / spread * numeric

    def weights(rows: Array) -> Array:
        precision = np.linalg.inv(rows.T @ rows / len(rows) + 1e-3 * np.eye(len(tags)))
        return np.eye(len(tags)) - precision / np.diag(precision)[:, None]

    earlier, later = np.split(standard, [len(standard) * 2 // 3])
    good = (np.mean((later - later @ weights(earlier).T) ** 2, axis=0) < 1 - WELL_PREDICTED) & numeric
    return np.round(weights(standard), 4) * good[:, None] + 0.0 if good.any() else None
