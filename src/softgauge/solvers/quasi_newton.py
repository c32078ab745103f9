"""Limited-memory BFGS. Importing SciPy's would take as long as a small fit does."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from softgauge.arrays import Array
from softgauge.solvers.training import Epochs, new_run

type Function = Callable[[Array], tuple[float, Array]]  # a value and its gradient
type Pair = tuple[Array, Array, float]  # a step, the change of the gradient along it, and their product


def bfgs(function: Function, point: Array, first_step: float = 1.0, memory: int = 20) -> Epochs:
    """The best point so far, after each evaluation."""
    (value, gradient), length = function(point), first_step
    pairs: deque[Pair] = deque(maxlen=memory)
    yield point, value
    while gradient.any() and length > 1e-9:
        direction = _direction(gradient, pairs)
        step = direction * (length / max(1.0, np.abs(direction).max()))
        trial_value, trial_gradient = function(point + step)
        if trial_value < value + 1e-4 * (gradient @ step):
            if (bend := float(step @ (change := trial_gradient - gradient))) > 1e-10:
                pairs.append((step, change, bend))
            point, value, gradient, length = point + step, trial_value, trial_gradient, 1.0
        else:
            length *= 0.3
        yield point, value


def quasi_newton(
    function: Function, start: Array, evaluations: int, tolerance: float, first_step: float = 1.0
) -> Array:
    """For a function that is dear to evaluate. It ends when three steps gain less than `tolerance`."""
    values, tell = deque([np.inf], maxlen=4), new_run()
    for evaluation, (best, value) in enumerate(islice(bfgs(function, start, first_step), evaluations + 1)):
        tell(evaluation, value)
        if value < values[-1]:
            start = best
            values.append(value)
        if values[0] - value < tolerance:
            break
    return start


def _direction(gradient: Array, pairs: Sequence[Pair]) -> Array:
    """Nocedal's (1980) two loops."""
    if not pairs:
        return -gradient / np.linalg.norm(gradient)
    direction, amounts = -gradient, []
    for step, change, bend in reversed(pairs):
        amounts.append(step @ direction / bend)
        direction -= amounts[-1] * change
    direction *= pairs[-1][2] / (pairs[-1][1] @ pairs[-1][1])
    for (step, change, bend), amount in zip(pairs, reversed(amounts), strict=True):
        direction += step * (amount - change @ direction / bend)
    return direction
