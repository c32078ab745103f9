"""A (mu + lambda) evolution strategy, for losses that have no gradient."""

import numpy as np

from softgauge.arrays import Array
from softgauge.solvers.training import Epochs, Loss


def evolution(
    loss: Loss, weights: Array, random: np.random.Generator, parents: int = 5, children: int = 30
) -> Epochs:
    """Children inherit a step size and mutate it too, so the steps adapt to the loss.

    Each child changes a few weights only, since step units turn most wider changes into harm. It
    wins a tie with its parent, so the search can cross the plateaus that such units make.
    """
    size = len(weights)
    population, steps = np.tile(weights, (parents, 1)), np.full(parents, 0.5)
    values = np.full(parents, loss.value(weights))
    while True:
        yield population[0], float(values[0])
        mothers = random.integers(parents, size=children)
        new_steps = np.clip(steps[mothers] * np.exp(0.5 * random.normal(size=children)), 1e-3, 3)
        changed = (
            random.random((children, size)) < random.uniform(1 / size, 0.5, (children, 1)) ** 1.5 + 1 / size
        )
        born = population[mothers] + new_steps[:, None] * changed * random.normal(size=(children, size))
        values = np.concatenate([[loss.value(child) for child in born], values])
        fittest = np.argsort(values, kind="stable")[:parents]
        population = np.vstack([born, population])[fittest]
        steps, values = np.concatenate([new_steps, steps])[fittest], values[fittest]
