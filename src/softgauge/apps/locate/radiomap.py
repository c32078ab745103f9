"""The radio map: a log-distance law for each anchor, and a Gaussian process for the shadows."""

from dataclasses import dataclass

import numpy as np

from softgauge.apps.locate.survey import Survey, distances
from softgauge.arrays import Array
from softgauge.graph import Signal, join, short

MOST_POINTS, MOST_WEIGHTS = 2500, 300_000
OTHER_DEVICE_DB, OTHER_DEVICE_ODDS = 6.0, 0.02  # a device that reads higher or lower from every anchor
MOST_HEARD = 0.9  # an anchor can always fail, so its silence proves little


@dataclass(frozen=True)
class RadioMap:
    anchors: Array
    grid: Array
    step: float
    levels: Array  # dBm, for each point of the grid and each anchor
    chances: Array  # of being heard
    variances: Array

    @classmethod
    def of(cls, survey: Survey) -> RadioMap:
        places, means = survey.places, survey.by_place(survey.readings)
        known, weakest = np.isfinite(means), np.nanmin(means)
        spacing = float(np.median(np.sort(distances(places, places))[:, 1]))
        height = spacing / 2  # anchors hang above the floor, and no survey can see finer than this
        anchors = _placed(survey, np.where(known, means, weakest), height)
        grid, step = _grid(survey, spacing)
        near, far = (np.log(np.hypot(distances(at, anchors), height)) for at in (places, grid))
        offsets, slope = _law(near, means)
        law = offsets + slope * near
        shadows = np.where(known, means - law, np.minimum(weakest - law, 0))
        smoothed, errors = _kriged(places, shadows, grid, survey.extent)
        spread = (errors**2 * known).sum(axis=0) + 8 * np.mean(errors[known] ** 2)
        scatter = np.nan_to_num((survey.readings - means[survey.place]) ** 2).sum(axis=0)
        repeats = np.isfinite(survey.readings).sum(axis=0) - known.sum(axis=0)
        variances = (spread / (known.sum(axis=0) + 8) + np.mean(errors[known] ** 2)) / 2
        variances += scatter / np.maximum(repeats, 1) + 0.1
        closeness = np.exp(-((distances(grid, places) / (1.5 * spacing)) ** 2)) + 1e-9
        chances = (
            closeness @ survey.by_place(np.isfinite(survey.readings) * 1.0) / closeness.sum(axis=1)[:, None]
        )
        levels = offsets + slope * far + smoothed
        return cls(anchors, grid, step, levels, chances.clip(0.02, MOST_HEARD), variances)

    def evidence(self, dbm: Signal, heard: Signal) -> tuple[Signal, Signal]:
        """The log likelihood of each point, and the best point's mean squared misfit."""
        usual, precision = short(self.levels.mean(axis=0)), 1 / self.variances
        levels, reading = self.levels - usual, (dbm - usual) * heard
        fit = join([reading, heard]).affine(
            short(np.hstack([levels, -(levels**2) / 2]) * np.tile(precision, 2), 5)
        )
        total = heard.affine(precision) + OTHER_DEVICE_DB**-2
        shift = reading.affine(precision) - heard.affine(short(levels * precision, 4))
        odds = (
            shift * shift / (total * 2)
            - (total * (OTHER_DEVICE_DB / OTHER_DEVICE_ODDS) ** 2).map("log") * 0.5
        )
        fit = fit + odds.at_least(0) + ((odds.map("abs") * -1).map("exp") + 1).map("log")
        misfit = ((reading * reading).affine(precision) - fit.reduce("max") * 2) / heard.reduce(
            "sum"
        ).at_least(1)
        if np.ptp(self.chances, axis=0).any():
            silent = np.log(1 - self.chances)
            fit = fit + heard.affine(short(np.log(self.chances) - silent, 3), short(silent.sum(axis=1), 5))
        return fit.named("log likelihood"), misfit

    def position(self, belief: Signal) -> Signal:
        """The point with the least expected distance from the truth, by Weiszfeld's steps from the mean."""
        grid = short(self.grid, 5)
        at = belief.affine(grid.T)
        for _ in range(3):
            pull = belief / (at.distances(grid) + self.step**2 / 2).map("sqrt")
            at = pull.affine(grid.T) / pull.reduce("sum")
        return at


def _placed(survey: Survey, means: Array, height: float) -> Array:
    """An anchor whose position is not given goes where the law best fits its signals."""
    low, high = survey.places.min(axis=0) - survey.extent / 5, survey.places.max(axis=0) + survey.extent / 5
    spots = np.stack(np.meshgrid(*np.linspace(low, high, 31).T), axis=-1).reshape(-1, 2)
    logs = np.log(np.hypot(distances(survey.places, spots), height))
    logs = (logs - logs.mean(axis=0)) / (logs.std(axis=0) + 1e-9)
    return np.where(np.isnan(survey.anchors), spots[(logs.T @ means).argmin(axis=0)], survey.anchors)


def _grid(survey: Survey, spacing: float) -> tuple[Array, float]:
    """Points near the survey, so that the courtyard of a building is no answer."""
    low, high = survey.places.min(axis=0), survey.places.max(axis=0)
    step = max(min(survey.extent / 24, spacing / 2), survey.extent / 120)
    while True:
        axes = [np.linspace(a, b, round((b - a) / step) + 1) for a, b in zip(low, high, strict=True)]
        points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        points = points[
            distances(points, survey.places).min(axis=1) <= max(1.5 * spacing, step, survey.extent / 10)
        ]
        if len(points) <= min(MOST_POINTS, MOST_WEIGHTS / len(survey.names)):
            return points, step
        step *= 1.15


def _law(logs: Array, means: Array) -> tuple[Array, float]:
    """An offset for each anchor, and one slope for all."""
    known = np.isfinite(means)
    counts, values = np.maximum(known.sum(axis=0), 1), np.nan_to_num(means)
    middle = (logs * known).sum(axis=0) / counts
    centred = (logs - middle) * known
    slope = min(float(np.vdot(centred, values) / (np.vdot(centred, centred) + 1e-9)), 0.0)
    return np.where(known.any(axis=0), values.sum(axis=0) / counts, np.nanmin(means)) - slope * middle, slope


def _kriged(places: Array, shadows: Array, grid: Array, extent: float) -> tuple[Array, Array]:
    """The shadows on the grid, and the error at each place when it is left out."""
    apart, options = distances(places, places), []
    for length in extent * np.array([0.05, 0.1, 0.2, 0.4]):
        values, vectors = np.linalg.eigh(np.exp(-apart / length))
        along = ((vectors.T @ shadows) ** 2).mean(axis=1)
        for share in (0.05, 0.2, 0.4, 0.6, 0.8, 0.95):
            totals = share * values + 1 - share
            cost = np.log(np.mean(along / totals) + 1e-12) + np.log(totals).mean()
            options.append((cost, length, share))
    _, length, share = min(options)
    inverse = np.linalg.inv(share * np.exp(-apart / length) + (1 - share) * np.eye(len(places)) + 1)
    weights = inverse @ shadows
    return (share * np.exp(-distances(grid, places) / length) + 1) @ weights, weights / np.diag(inverse)[
        :, None
    ]
