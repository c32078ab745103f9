"""Trainers that need the gradient only. A rate or a momentum is a number, or one for each weight."""

import numpy as np

from softgauge.arrays import Array
from softgauge.solvers.training import Epochs, Loss


def batch_descent(
    loss: Loss, weights: Array, rate: float | Array, momentum: float | Array = 0.0, *, adaptive: bool = False
) -> Epochs:
    """`step = momentum * step - (1 - momentum) * rate * gradient`, once an epoch.

    An adaptive rate grows by 5% after a gain. A step to over 4% above the lowest loss is taken
    back, and the rate falls by 30%.
    """
    value, gradient = loss.gradient(weights)
    step, lowest = np.zeros_like(weights), value
    while True:
        yield weights, value
        lowest = min(lowest, value)
        step = momentum * step - (1 - momentum) * rate * gradient
        trial_value, trial_gradient = loss.gradient(weights + step)
        if adaptive and not trial_value <= 1.04 * lowest:
            rate, step = 0.7 * rate, np.zeros_like(step)
            continue
        if adaptive and trial_value < value:
            rate = 1.05 * rate
        weights, value, gradient = weights + step, trial_value, trial_gradient


def sample_descent(
    loss: Loss, weights: Array, rate: float | Array, momentum: float | Array, random: np.random.Generator
) -> Epochs:
    """The same rule, applied after each row, in a new order every epoch."""
    step = np.zeros_like(weights)
    while True:
        yield weights, loss.value(weights)
        for row in random.permutation(loss.rows)[:, None]:
            step = momentum * step - (1 - momentum) * rate * loss.gradient(weights, row)[1]
            weights = weights + step


def adam(loss: Loss, weights: Array, rate: float | Array, batch: int, random: np.random.Generator) -> Epochs:
    """Kingma and Ba (2015). The rate halves whenever ten epochs bring no gain."""
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    steps, best, idle, halvings = 0, np.inf, 0, 0
    while halvings < 8:
        value = loss.value(weights)
        yield weights, value
        best, idle = (value, 0) if value < 0.999 * best else (best, idle + 1)
        if idle == 10:
            idle, halvings = 0, halvings + 1
        for rows in np.array_split(random.permutation(loss.rows), -(-loss.rows // batch)):
            gradient = loss.gradient(weights, rows)[1]
            steps += 1
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            unbiased = np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)
            weights = weights - rate * unbiased / 2**halvings * mean / (np.sqrt(square) + 1e-8)


def conjugate_gradient(loss: Loss, weights: Array) -> Epochs:
    """Fletcher-Reeves, restarted by Powell's test when the gradients stop being orthogonal."""
    value, gradient = loss.gradient(weights)
    direction, length = -gradient, 1.0
    while True:
        yield weights, value
        slope = float(gradient @ direction)
        if not (length := _line_search(loss, weights, direction, value, slope, length)):
            return
        weights, before = weights + length * direction, gradient
        value, gradient = loss.gradient(weights)
        size = gradient @ gradient
        direction = size / (before @ before) * direction - gradient
        if abs(gradient @ before) > 0.5 * size or gradient @ direction >= 0:
            direction = -gradient


def _line_search(
    loss: Loss, start: Array, direction: Array, value: float, slope: float, length: float
) -> float:
    """Go to the bottom of a parabola through what is known. Returns 0 where nothing is lower."""
    best, lowest = 0.0, value
    for _ in range(20):
        found = loss.value(start + length * direction)
        if found < lowest:
            best, lowest = length, found
        bend = found - value - slope * length
        bottom = -slope * length**2 / (2 * bend) if bend > 0 else 4 * length
        if best and (best != length or abs(bottom / length - 1) < 0.1):
            break
        length = float(np.clip(bottom, length / 10, 4 * length)) if np.isfinite(found) else length / 10
    return best
