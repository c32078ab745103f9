"""Limited-memory BFGS, for smooth functions of a few hundred numbers that are dear to evaluate."""

from collections import deque
from collections.abc import Callable

import numpy as np

from softgauge.arrays import Array
from softgauge.solvers.training import new_run


def quasi_newton(
    function: Callable[[Array], tuple[float, Array]],
    start: Array,
    evaluations: int,
    tolerance: float,
    first_step: float = 1.0,
) -> Array:
    """`function` gives a value and its gradient. It ends when three steps gain less than `tolerance`.

    Importing SciPy's would take as long as a small fit does.
    """
    point, (value, gradient) = start, function(start)
    pairs: deque[tuple[Array, Array]] = deque(maxlen=20)
    gains, length = deque([np.inf], maxlen=3), first_step
    tell = new_run()
    for evaluation in range(evaluations):
        tell(evaluation, value)
        if sum(gains) < tolerance or not gradient.any():
            break
        direction = _direction(gradient, pairs)
        step = direction * length / max(1.0, np.abs(direction).max())
        trial_value, trial_gradient = function(point + step)
        if not trial_value < value + 1e-4 * (gradient @ step):
            length *= 0.3
            continue
        if step @ (trial_gradient - gradient) > 1e-10:
            pairs.append((step, trial_gradient - gradient))
        gains.append(value - trial_value)
        point, value, gradient, length = point + step, trial_value, trial_gradient, 1.0
    return point


def _direction(gradient: Array, pairs: deque[tuple[Array, Array]]) -> Array:
    """Nocedal's (1980) two loops."""
    direction, amounts = -gradient, []
    for step, change in reversed(pairs):
        amounts.append(step @ direction / (step @ change))
        direction = direction - amounts[-1] * change
    if not pairs:
        return direction / np.linalg.norm(gradient)
    direction = direction * (pairs[-1][0] @ pairs[-1][1]) / (pairs[-1][1] @ pairs[-1][1])
    for (step, change), amount in zip(pairs, reversed(amounts), strict=True):
        direction = direction + step * (amount - change @ direction / (step @ change))
    return direction
