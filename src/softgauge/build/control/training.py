"""Training a plant's network on its simulated error."""

from dataclasses import dataclass, replace

import numpy as np

from softgauge import solvers
from softgauge.arrays import Array
from softgauge.build.control.experiment import Course, Experiment
from softgauge.models.plant import PlantNetwork

WILD = 1e3  # an error, in standard units, beyond which all trials are equally bad
MOST_ALIKE = 100
LARGE = 4.0  # times the median error: beyond this an error counts by its size, not by its square


@dataclass(frozen=True)
class Learner:
    """A network, the weights that it is drawn back to, and how far each may be expected to stray."""

    network: PlantNetwork
    prior: Array
    reach: Array


class SimulationLoss:
    """`mean squared error * exp(|w|^2 / evidence)`, where `w` counts from the prior in units of its reach.

    That is least at the most probable weights, whatever the noise. A free run's neighbouring errors
    say much the same, so the evidence is less than their number.
    """

    def __init__(self, learner: Learner, course: Course, counted: Array) -> None:
        self.learner, self.runs, self.counted = learner, course.runs, np.flatnonzero(counted)
        self.rows = self.size = len(self.counted)
        self.truth = course.runs.measured[self.counted]
        self._jacobian = np.empty((self.size, len(learner.reach)))
        errors = self._errors(learner.network.simulate(self.runs))
        self.large = LARGE * float(np.median(np.abs(errors))) + 1e-6
        alike = np.clip(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300), 0, 1)
        self.evidence = max(self.size / np.clip((1 + alike) / (1.001 - alike), 1, MOST_ALIKE), 10.0)

    def network(self, weights: Array) -> PlantNetwork:
        return self.learner.network.with_weights(self.learner.prior + self.learner.reach * weights)

    def _errors(self, estimates: Array) -> Array:
        return (estimates[self.counted] - self.truth).clip(-WILD, WILD)

    def _penalty(self, weights: Array) -> float:
        return float(np.exp(min(weights @ weights / self.evidence, 100)))

    def value(self, weights: Array) -> float:
        errors = self._errors(self.network(weights).simulate(self.runs))
        return (self._total(errors) / self.size + 1e-14) * self._penalty(weights)

    def _total(self, errors: Array) -> float:
        squares = errors * errors
        return float(np.sum(2 * squares / (1 + np.sqrt(1 + squares / self.large**2))))

    def gradient(self, weights: Array, rows: Array | None = None) -> tuple[float, Array]:
        return self.value(weights), self.curvature(weights)[0]

    def curvature(self, weights: Array) -> tuple[Array, Array]:
        jacobian = self._jacobian
        estimates = self.network(weights).differentiate(self.runs, self.counted, jacobian)
        errors, reach = self._errors(estimates), self.learner.reach
        decay, scale = self._total(errors) / self.evidence, 2 * self._penalty(weights) / self.size
        says = (1 + (errors / self.large) ** 2) ** -0.25
        jacobian *= says[:, None]
        curvature = jacobian.T @ jacobian * np.outer(reach, reach)
        if not np.trace(curvature) < 1e100:  # a chaotic run has no useful slope
            return np.zeros(len(reach)), np.eye(len(reach))
        curvature.flat[:: len(reach) + 1] += decay + 1e-14 * curvature.diagonal()
        return scale * ((errors * says) @ jacobian * reach + decay * weights), scale * curvature

    def noise(self, value: float, used_weights: float) -> float:
        return value


def trained(
    learner: Learner, experiment: Experiment, course: Course, epochs: int, tolerance: float = 0.01
) -> Learner:
    counted = course.scored & experiment.learned[course.rows]
    if not counted.any():
        return learner
    loss = SimulationLoss(learner, course, counted)
    start = (learner.network.weights - learner.prior) / np.where(learner.reach, learner.reach, 1)
    steps = solvers.levenberg_marquardt(loss, start, damping=loss.value(start), tolerance=tolerance)
    return replace(learner, network=loss.network(solvers.train(steps, solvers.Stop(epochs))[0]))


def kalman_gain(network: PlantNetwork, seen: Array, doubt: float = 0.05) -> Array:
    """For a linear NARX, whose state is disturbed in each row by `doubt` of its variance."""
    order = network.order
    view, spread = network.readout[0, :order], seen[:, :order].T @ seen[:, :order] / len(seen)
    moves, covariance = np.vstack([view, np.eye(order - 1, order)]), spread
    for _ in range(30):
        total = view @ covariance @ view + 1
        gain = moves @ covariance @ view / total
        covariance = moves @ covariance @ moves.T - total * np.outer(gain, gain) + doubt * spread
    return gain


def with_observer_trained(learner: Learner, experiment: Experiment) -> Learner:
    """Learn from many starts how to find the state in a warm-up. The dynamics stay as they are."""
    network, horizon = learner.network, max(experiment.horizon // 6, 10)
    reach = np.append(
        np.zeros(len(learner.reach) - network.observer.size), np.full(network.observer.size, 0.3)
    )
    course = experiment.course(network.taps, horizon)
    found = trained(Learner(network, network.weights, reach), experiment, course, 6)
    return replace(learner, network=found.network)
