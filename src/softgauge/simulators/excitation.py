"""Signals that move a plant enough to identify it."""

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import InputError, check_choice

LEVELS = 9
MOST_ROWS = 10_000_000


def prbs(rows: int, low: float, high: float, hold: int, random: np.random.Generator) -> Array:
    """A maximum-length sequence, each bit held for `hold` rows. It suits a linear plant."""
    from scipy.signal import max_len_seq

    count = -(-rows // hold)
    bits = max(int(np.log2(count + 1)), 2)
    sequence = max_len_seq(bits, np.append(1, random.integers(2, size=bits - 1)), count)[0]
    return np.repeat(np.where(sequence, float(high), low), hold)[:rows]


def multilevel(rows: int, low: float, high: float, hold: int, random: np.random.Generator) -> Array:
    """Every level in turn, in ever new orders, each for one to four times `hold` rows."""
    rounds = rows // (hold * LEVELS) + 1
    levels = random.permuted(np.tile(np.linspace(low, high, LEVELS), (rounds, 1)), axis=1).ravel()
    ends = np.cumsum(random.integers(hold, 4 * hold + 1, len(levels)))
    return levels[np.searchsorted(ends, np.arange(rows), "right")]


def plant_test(kind: str, rows: int, low: float, high: float, hold: int, seed: int = 0) -> Array:
    signals = {"multilevel": multilevel, "prbs": prbs}
    check_choice("--kind", kind, signals)
    if not (-1e30 < low < high < 1e30 and 1 <= hold <= rows <= MOST_ROWS and seed >= 0):
        raise InputError(f"Give --limits LOW HIGH in that order, and 1 <= --hold <= --rows <= {MOST_ROWS:,}.")
    return signals[kind](rows, low, high, hold, np.random.default_rng(seed))
