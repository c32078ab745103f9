"""Each input's dead time."""

from collections.abc import Callable
from functools import cache

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control.experiment import Experiment
from softgauge.build.control.shapes import Shape, linear

type Delays = tuple[int, ...]
MOST_DELAY = 400  # rows
DOUBT = 0.04  # the share of the error that a long delay must gain, each time that it grows e-fold
STRONG = 25  # an echo's square, in standard errors
PAST = 6  # outputs that stand in for all else that is going on


def delays(experiment: Experiment) -> list[Delays]:
    """One or two guesses: by a linear model's error one step ahead and in free run, and by the first alone.

    One-step error is sharp but is misled by noise, and free-run error is misled by curvature.
    """
    rows = experiment.used[experiment.learned[experiment.used]]
    past, y = np.column_stack([experiment.past(rows, PAST), np.ones(len(rows))]), experiment.y[rows]
    most, noise = min(len(rows) // 6, MOST_DELAY), np.var(unexplained(past, y))

    def echo(column: Array) -> int | None:
        news = unexplained(past, column[experiment.earlier(rows, range(most))])
        strength = (y @ news) ** 2 / ((news**2).sum(axis=0) + 1e-9)
        return int(np.argmax(strength > 0.7 * strength.max())) if strength.max() > STRONG * noise else None

    @cache
    def one_step(trial: Delays) -> float:
        X = np.hstack([past, experiment.drive(rows, list(enumerate(trial)))])
        return float(np.log(np.std(unexplained(X, y)) + 1e-9) + DOUBT * np.log1p(np.array(trial) / 10).sum())

    @cache
    def both(trial: Delays) -> float:
        network = linear(Shape("linear", 2, 1, trial), experiment, 8).network
        return one_step(trial) + float(np.log(experiment.error(network, experiment.learned) + 1e-9))

    echoes = list(map(echo, experiment.u.T))
    return list(dict.fromkeys(_descended(cost, echoes, most) for cost in (both, one_step)))


def _descended(cost: Callable[[Delays], float], echoes: list[int | None], most: int) -> Delays:
    found = [0] * len(echoes)
    for number, echo in enumerate(echoes):
        options = set() if echo is None else {0, 1, echo, echo * 3 // 4, echo // 2, echo // 4}
        for _ in range(8 * bool(options)):
            found[number] = best = min(
                sorted(each for each in options if 0 <= each <= most),
                key=lambda each: cost((*found[:number], each, *found[number + 1 :])),
            )
            options = {best + step for step in (0, 1, -1, best // 6, -(best // 6))}
    return tuple(found)


def unexplained(X: Array, y: Array) -> Array:
    return y - X @ np.linalg.solve(X.T @ X + 1e-9 * len(X) * np.eye(X.shape[1]), X.T @ y)
