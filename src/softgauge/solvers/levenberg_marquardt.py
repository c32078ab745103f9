"""Levenberg-Marquardt, with or without Bayesian regularisation."""

from collections import deque
from collections.abc import Callable

import numpy as np

from softgauge.arrays import Array
from softgauge.solvers.training import Epochs, Loss

MOST_DAMPING = 1e8
SETTLING_EPOCHS = 8
FIRST_DECAY = 0.1  # divided by the number of terms
# From the weights, a damping and a decay, to better weights and their loss.
type Settle = Callable[[Array, float, float], tuple[Array, float]]


def levenberg_marquardt(
    loss: Loss,
    weights: Array,
    *,
    bayesian: bool = False,
    damping: float = 0.03,
    tolerance: float = 1e-3,
    settle: Settle | None = None,
) -> Epochs:
    """Solve `(H + damping I) step = -gradient`, and adapt the damping to the gain (Nielsen, 1999).

    If `bayesian`, minimise `loss + decay |w|^2`, and move the decay toward MacKay's (1992) estimate
    `noise * used / (size |w|^2)`, where `used` counts the weights that the data determine.
    It ends when several epochs together gain less than `tolerance` of the loss.

    `settle` solves for the weights in which the loss is quadratic, after each step. That is variable
    projection (Golub and Pereyra, 1973), and saves about a third of the epochs.
    """
    value = loss.value(weights)
    decay = FIRST_DECAY / loss.size if bayesian else 0.0
    gains = deque([np.inf], maxlen=SETTLING_EPOCHS)
    epoch = 0
    while True:
        yield weights, value
        if sum(gains) < tolerance:
            return
        gradient, curvature = loss.curvature(weights)
        epoch += 1
        # An early estimate sees an unfitted network, and would shrink it to nothing.
        if bayesian and epoch > 4 and epoch % 2:
            decay = _likelier_decay(loss, value, weights, curvature, decay)
        gradient = gradient + 2 * decay * weights
        objective = value + decay * (weights @ weights)
        growth, diagonal = 3.0, curvature.diagonal() + 2 * decay
        while True:
            curvature.flat[:: len(weights) + 1] = diagonal + damping
            step = np.linalg.solve(curvature, -gradient)
            trial = weights + step
            trial, trial_value = settle(trial, damping / 10, decay) if settle else (trial, loss.value(trial))
            gain = objective - trial_value - decay * (trial @ trial)
            if gain > 0:
                break
            damping, growth = damping * growth, growth * 2
            if damping > MOST_DAMPING:
                return
        promised = step @ (damping * step - gradient) / 2
        damping = max(damping * max(1 / 5, 1 - (2 * gain / promised - 1) ** 3), 1e-10)
        gains.append(gain / objective)
        weights, value = trial, trial_value


def _likelier_decay(loss: Loss, value: float, weights: Array, curvature: Array, decay: float) -> float:
    posterior = np.linalg.inv(curvature + 2 * decay * np.eye(len(weights)))
    used = float(np.clip(len(weights) - 2 * decay * np.trace(posterior), 1, len(weights)))
    likeliest = loss.noise(value, used) * used / (loss.size * (weights @ weights) + 1e-12)
    return float(np.clip(likeliest, max(decay / 3, 1e-9), decay * 3))
