"""One target's estimate: a log-linear base, the similar projects, and a BP network."""

from dataclasses import dataclass

import numpy as np

from softgauge.apps.cost.features import Feature
from softgauge.arrays import Array
from softgauge.graph import Signal, join, short
from softgauge.graph.evaluating import evaluated
from softgauge.models import BPRegressor
from softgauge.models.closeness import Closeness

NETWORK_INPUTS = 6
LEAST_SHARE = 0.1  # of the similar projects' variance, which stays even beside a known one


@dataclass(frozen=True)
class Parts:
    """In the log of the target."""

    base: Signal
    similar: Signal  # what the similar projects add to the base
    network: Signal  # what the network adds to it
    variance: Signal  # up to a factor, which validation finds
    closeness: Signal
    terms: Signal  # each feature's part in the base


@dataclass(frozen=True)
class Estimator:
    centre: Array
    spread: Array
    level: float
    size: float
    numeric: Array
    process: Closeness
    strongest: Array
    network: BPRegressor

    @classmethod
    def fitted(cls, features: list[Feature], rows: Array, logs: Array) -> Estimator:
        numeric = np.array([feature.kind not in ("word", "absent") for feature in features])
        labels = [f"{feature.kind} {feature.name}" for feature in features]
        centre = rows.mean(axis=0) * numeric
        spread = np.where(numeric & (rows.std(axis=0) > 1e-9), rows.std(axis=0), 1.0)
        level, size = float(logs.mean()), float(logs.std() or 1.0)
        X, y = (rows - centre) / spread, (logs - level) / size
        process = Closeness.fitted(X, y, np.unique(labels, return_inverse=True)[1])
        says = (process.gains**2 + process.says.local * process.says.sharpness) * X.var(axis=0)
        strongest, sound = np.argsort(-says)[:NETWORK_INPUTS], process.looseness < 3
        left = y - X @ process.gains - process.level
        network = BPRegressor((min(2 + len(y) // 100, 6),), solver="cg", alpha=3.0, max_iter=100)
        network.fit(X[sound][:, strongest], left[sound])
        return cls(centre, spread, level, size, numeric, process, strongest, network)

    def parts(self, features: Signal) -> Parts:
        x, process = (features - self.centre) / self.spread, self.process
        closeness, seen = process.closeness(x), process.cases[:, self.strongest]
        nearest = closeness.reduce("max")
        variance = (1 + LEAST_SHARE - nearest * nearest) * process.says.local + process.says.noise
        variance = variance + (x * x).affine(short(np.diag(process.doubt) * ~self.numeric, 3))
        if self.numeric.any():
            numbers = x[np.flatnonzero(self.numeric)]
            doubt = short(process.doubt[np.ix_(self.numeric, self.numeric)])
            variance = variance + numbers.affine(doubt).dot(numbers).at_least(0)
        network = self.network.compile(x[self.strongest].clipped(seen.min(axis=0), seen.max(axis=0)))
        return Parts(
            process.base(x) * self.size + self.level,
            process.correction(closeness) * self.size,
            network * self.size,
            variance * self.size**2,
            closeness,
            (x - short(process.cases.mean(axis=0))) * short(process.gains * self.size),
        )

    def tried(self, rows: Array) -> Array:
        """Five rows: the base, the two additions, the variance, and the nearest project's closeness."""

        def outputs(features: Signal) -> Signal:
            parts = self.parts(features)
            return join(
                [parts.base, parts.similar, parts.network, parts.variance, parts.closeness.reduce("max")]
            )

        return evaluated(outputs, rows).T


def blended(base: Array, similar: Array, network: Array, share: float) -> Array:
    return base + similar * (1 - share) + network * share
