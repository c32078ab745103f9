"""The linear head that every model ends in, and the one rule by which labs correct it.

A model's opinion is `mean + features . weights`. The weights are the state of a Kalman filter.
Some stay put, and some drift and fade back toward zero. The first feature is always 1.
"""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import NEVER, Builder, Signal, join, short, where

SURPRISE = 3.5  # standard deviations beyond which a result is doubted
GLARING = 7.0
LEARNING_RATE = 0.05  # of the calibration: it remembers about 20 results
OUTCOMES = ("accepted", "held", "confirmed", "rejected")
ACCEPTED, HELD, CONFIRMED, REJECTED = range(4)


@dataclass(frozen=True)
class Head:
    weights: Array
    covariance: Array
    drift: Array  # each weight's variance in the long run, or 0 if it stays put
    times: Array  # in seconds, over which it drifts
    renewal: float = 0.0  # variance that the intercept gains with each result
    ageing: tuple[float, float] = (0.0, NEVER)  # variance, and its time, that widens the interval only

    @classmethod
    def bias_rule(cls, bias: float, weight: float, noise: float, ageing: tuple[float, float]) -> Head:
        """The filter whose steady gain is `weight`: `bias += weight * (lab - estimate)`."""
        weight = min(weight, 0.999)
        covariance, renewal = np.array([[weight * noise]]), weight**2 / (1 - weight) * noise
        return cls(np.array([bias]), covariance, np.zeros(1), np.array([NEVER]), renewal, ageing)

    def initial_state(self) -> list[Array]:
        """The weights, their covariance, the variance's calibration, and (doubted error, times in a row)."""
        lifted = self.covariance * (1 + 1e-4 * np.eye(len(self.weights)))  # stays positive when rounded
        return [short(self.weights), short(lifted, 5).ravel(), np.ones(1), np.zeros(2)]

    def state_inputs(self, builder: Builder, name: str) -> dict[str, Signal]:
        names = [f"{part} {name}" for part in ("weights", "covariance", "calibration", "doubt")]
        return {
            name: builder.input(name, len(part))
            for name, part in zip(names, self.initial_state(), strict=True)
        }

    def _aged(self, seconds: Signal) -> tuple[Signal, Signal]:
        """How much of each weight is left after this time, and how much new variance it has."""
        times, places = np.unique(self.times, return_inverse=True)
        kept = (seconds * short(-1 / times)).map("exp")[places]
        return kept, (1 - kept * kept) * short(self.drift)

    def estimate(self, opinion: Opinion, age: Signal, state: list[Signal]) -> tuple[Signal, Signal]:
        """The mean and the variance, `age` seconds after the newest result was sampled."""
        assert opinion.features is not None
        weights, covariance, calibration, _ = state
        kept, gained = self._aged(age)
        faded = opinion.features * kept
        variance = covariance.dot(faded).dot(faded) + (opinion.features * gained).dot(opinion.features)
        variance = variance.at_least(0) + opinion.variance
        if self.renewal:
            variance = (
                variance + self.renewal + self.ageing[0] * (1 - (age * (-1 / self.ageing[1])).map("exp"))
            )
        return opinion.mean + faded.dot(weights), variance * calibration

    def corrected(
        self, opinion: Opinion, lab: Signal, usable: Signal, gap: Signal, state: list[Signal]
    ) -> tuple[list[Signal], Signal]:
        """The state after a result that was sampled `gap` seconds after the last, and its outcome.

        The further a result lies beyond `SURPRISE`, the less it moves, so a mistyped one moves
        almost nothing. Two glaring ones alike, or three lesser ones, confirm a shift, which the
        intercept then takes up.
        """
        assert opinion.features is not None
        weights, covariance, calibration, doubt = state
        features, size = opinion.features, len(self.weights)
        intercept = lab.builder.constant(np.eye(size)[0])
        kept, gained = self._aged(gap)
        weights = weights * kept
        error = where(usable, lab - opinion.mean - features.dot(weights), 0.0).named("error")
        gained = gained + intercept * (usable * self.renewal)
        pull = kept * covariance.dot(features * kept) + gained * features
        expected = pull.dot(features).at_least(0) + opinion.variance
        surprise = (error * error / (expected * calibration) * SURPRISE**-2).named("surprise")
        alike = ((error - doubt[0]).map("abs") < (error + doubt[0]).map("abs") * 0.33).named("like the last")
        before = alike * doubt[1]
        confirmed = (before * (surprise > 0.5) + alike * (surprise > (GLARING / SURPRISE) ** 2) > 1.5).named(
            "confirmed"
        )
        held = (surprise > 1).at_least(alike * (surprise > 0.5)) > confirmed
        shift = confirmed * error * error
        total = where(usable, (expected + shift) * where(held, surprise.at_least(1), 1.0), NEVER).map("sqrt")
        gain = ((pull + intercept * shift) / total).named("gain")
        diagonal = join([lab.builder.constant(0), gained + intercept * shift])[
            np.diag(np.arange(1, size + 1)).ravel()
        ]
        seen = surprise.at_most(1) * SURPRISE**2
        return [
            weights + gain * (error / total),
            covariance * kept.outer(kept) + diagonal - gain.outer(gain),
            (calibration * (1 + usable * LEARNING_RATE * (seen - 1))).clipped(0.05, 1e4),
            where(usable, held * join([error, before + 1]), doubt),
        ], where(usable, held * HELD + confirmed * CONFIRMED, REJECTED)


@dataclass(frozen=True)
class Opinion:
    """One model's view of a target, in the target's standard units."""

    mean: Signal
    variance: Signal  # what its head knows nothing of: noise, and distance from the data
    features: Signal | None = None
    head: Head | None = None
    weight: float = 1.0  # its say among the models
