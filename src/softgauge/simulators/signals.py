"""What simulated plants are made of. Times are in rows."""

import numpy as np

from softgauge.arrays import Array


def lagged(values: Array, lag: float, delay: int = 0) -> Array:
    """A first-order lag with dead time, from a steady start."""
    size = int(12 * lag) + 2
    kernel = np.exp(-np.arange(size) / max(lag, 1e-9))
    padded = np.concatenate([np.full(size - 1 + delay, values[0]), values])
    return np.convolve(padded, kernel / kernel.sum(), "valid")[: len(values)]


def wandering(random: np.random.Generator, rows: int, time: float) -> Array:
    """Noise of unit variance that forgets over `time`."""
    settling = int(4 * time)
    return lagged(np.append(0, random.normal(size=rows + settling)), time)[-rows:] * np.sqrt(2 * time)


def stepping(random: np.random.Generator, rows: int, hold: float) -> Array:
    """An operator's moves: levels of unit variance, each held for about `hold`."""
    moves = np.cumsum(random.random(rows) < 1 / hold)
    return random.uniform(-np.sqrt(3), np.sqrt(3), moves[-1] + 1)[moves]
