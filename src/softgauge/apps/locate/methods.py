"""Three ways from signals to a position, fitted on one survey."""

from dataclasses import dataclass

import numpy as np

from softgauge.apps.locate.radiomap import RadioMap
from softgauge.apps.locate.survey import Survey, distances
from softgauge.arrays import Array
from softgauge.graph import Signal, join, short, where
from softgauge.models import BPRegressor

SOFTNESS = (1.0, 2.0, 4.0)  # anchors' errors are not independent, so the likelihood may be too sharp
NAMES = ("radio map", "BP network", "least squares", "the survey's centre")
TRAINING_ROWS = 1200


@dataclass(frozen=True)
class Methods:
    survey: Survey
    map: RadioMap
    ranging: BPRegressor  # from dBm to the log of the distance
    network: BPRegressor  # from every anchor's dBm to the position
    stand_ins: Array  # for an anchor that is not heard

    @classmethod
    def of(cls, survey: Survey) -> Methods:
        radio, random = RadioMap.of(survey), np.random.default_rng(0)
        dbm, logs = ranges(survey, radio)
        few = random.permutation(len(dbm))[:TRAINING_ROWS]
        ranging = BPRegressor((3,), solver="cg", max_iter=60, alpha=0.5).fit(dbm[few, None], logs[few])
        share, weakest = np.isfinite(survey.readings).mean(axis=0), np.nanmin(survey.readings)
        stand_ins = np.where(share > 0.9, radio.levels.mean(axis=0), weakest)
        # Noise keeps the network from learning the survey's places by heart.
        rows = np.resize(random.permutation(len(survey.readings)), TRAINING_ROWS)
        noisy = survey.readings[rows] + random.normal(0, 0.7 * radio.variances**0.5, (len(rows), len(share)))
        network = BPRegressor((16,), solver="cg", max_iter=80, alpha=2.0)
        network.fit(np.where(np.isfinite(noisy), noisy, stand_ins), survey.positions[rows])
        return cls(survey, radio, ranging, network, stand_ins)

    def by_network(self, dbm: Signal, heard: Signal) -> Signal:
        inside = self.map.grid.min(axis=0), self.map.grid.max(axis=0)
        return self.network.compile(where(heard, dbm, self.stand_ins)).clipped(*inside)

    def by_least_squares(self, dbm: Signal, heard: Signal) -> Signal:
        """The point of the grid whose distances best match the ranges, in logs, as their errors are."""
        logs = join([self.ranging.compile(dbm[anchor]) for anchor in range(len(dbm))])
        # A range from a noisy signal leans toward the usual range, so the distances must lean alike.
        readings, true = ranges(self.survey, self.map)
        lean = np.polyfit(true, self.ranging.predict(readings[:, None]), 2)
        apart = np.log(np.hypot(distances(self.map.grid, self.map.anchors), self.map.step / 2))
        expected = np.polyval(lean, apart)
        fit = join([heard * logs, heard]).affine(short(np.hstack([2 * expected, -(expected**2)])))
        return (fit * 200).softmax().affine(short(self.map.grid.T, 5))

    def spread(self, belief: Signal, at: Signal) -> Signal:
        """The map's expected squared error of this answer, along each axis."""
        moments = belief.affine(short(np.hstack([self.map.grid, self.map.grid**2]).T))
        return (moments[2:] - moments[:2] * at * 2 + at * at).at_least(0)


def ranges(survey: Survey, radio: RadioMap) -> tuple[Array, Array]:
    """Each reading, and the log of its distance from its anchor."""
    known = np.isfinite(survey.readings)
    logs = np.log(np.hypot(distances(survey.positions, radio.anchors), radio.step / 2))
    return survey.readings[known], logs[known]
