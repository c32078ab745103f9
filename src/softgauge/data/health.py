"""What is wrong with a history: gaps, spikes, frozen stretches, shutdowns and interpolation."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from softgauge.arrays import Array
from softgauge.data.table import SECOND

MAD_TO_SIGMA = 1.4826
HAMPEL_REACH = 3  # rows on each side
GAP_PERIODS = 5
LEAST_FROZEN_ROWS = 12
SAMPLE = 20_000


def thinned(values: Array) -> Array:
    sample = values[:: len(values) // SAMPLE + 1]
    return sample[np.isfinite(sample)] if np.isfinite(sample).sum() > 100 else values[np.isfinite(values)]


def _known(values: Array) -> tuple[Array, Callable[[Array], Array]]:
    """The values that are numbers, and the way from places among them to rows."""
    if (finite := np.isfinite(values)).all():
        return values, lambda places: places
    return values[finite], np.flatnonzero(finite).take


def runs(marked: Array) -> Array:
    """The first row, and the row after the last, of each run of marked rows."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def gaps(instants: Array, period: float) -> Array:
    """The rows that come after a gap."""
    steps = np.diff(instants) / SECOND
    usual = max(period, np.quantile(steps, 0.9)) if len(steps) else period
    return np.flatnonzero(steps > GAP_PERIODS * usual) + 1


def spikes(values: Array) -> Array:
    """Hampel's test, among values that also lie 3 sigma from their neighbours on the tag's own scale.

    The median of a window follows a step, so a step is not a spike.
    """
    (series, rows_of), none = _known(values), np.zeros(0, int)
    if len(series) < 4 * HAMPEL_REACH:
        return none
    low, high = np.quantile(thinned(series), [0.02, 0.98])
    sigma = (high - low) / 4.1
    jumps = np.flatnonzero(np.abs(np.diff(series)) > 3 * sigma) if sigma else none
    suspects = np.unique(np.concatenate([jumps, jumps + 1]))
    if not len(suspects):
        return none
    windows = sliding_window_view(np.pad(series, HAMPEL_REACH, "reflect"), 2 * HAMPEL_REACH + 1)[suspects]
    medians = np.median(windows, axis=1)
    local = MAD_TO_SIGMA * np.median(np.abs(windows - medians[:, None]), axis=1)
    outside = (series[suspects] < low - sigma) | (series[suspects] > high + sigma)
    return rows_of(suspects[outside & (np.abs(series[suspects] - medians) > 3 * np.maximum(local, sigma))])


def far_out(values: Array, sigmas: float = 3.0) -> Array:
    """The 3-sigma rule, with a centre and a sigma that the outliers themselves cannot move."""
    if not len(sample := thinned(values)):
        return np.zeros(0, int)
    low, centre, high = np.quantile(sample, [0.1, 0.5, 0.9])
    return np.flatnonzero(
        np.isfinite(values) & (np.abs(values - centre) > sigmas * (high - low) / 2.563) & (high > low)
    )


def frozen(values: Array) -> tuple[int | None, Array]:
    """After how many equal values a tag counts as frozen, and the runs of rows in which it did.

    There is no such number for a tag that is held on purpose.
    """
    series, rows_of = _known(values)
    still = runs(series[1:] == series[:-1])
    repeats = still[:, 1] - still[:, 0]
    counts = np.bincount(repeats, minlength=1)  # of values, by how often each is repeated
    total = len(series) - repeats.sum()
    counts[0] = total - len(repeats)
    limit = max(LEAST_FROZEN_ROWS, 6 * (1 + int(np.searchsorted(np.cumsum(counts), 0.99 * total))))
    if total < 30 or counts[3:].sum() > 0.15 * total or 2 * counts[:2].sum() < total:
        return None, still[:0]
    if counts[limit:].sum() > 5 + total / 2000:
        return None, still[:0]
    return limit, rows_of(still[(repeats >= limit) & ~np.isin(series[still[:, 0]], at_rest(values))]) + 1


def at_rest(values: Array) -> tuple[float, float]:
    """The values at which a tag may stand still and be well: a shut valve, or one that is wide open."""
    sample = thinned(values)
    return 0.0, 100.0 if len(sample) and sample.min() >= 0 and sample.max() <= 100 else 0.0


def shutdowns(columns: list[Array]) -> Array:
    """The rows in which a good part of the tags that never come near zero have collapsed toward it."""
    collapsed, steady = np.zeros(len(columns[0]) if columns else 0, np.int32), 0
    for values in columns:
        if len(sample := thinned(values)) > 20:
            level = np.median(sample)
            if level > 4 * MAD_TO_SIGMA * np.median(np.abs(sample - level)) > 0:
                steady += 1
                collapsed += values < 0.25 * level
    return collapsed >= max(2, 0.25 * steady)


def interpolated_share(values: Array, instants: Array) -> float:
    """The share of moving values that lie on the straight line between their neighbours."""
    known = np.flatnonzero(np.isfinite(values[: 5 * SAMPLE]))
    series, steps = values[known], np.diff(instants[known]).clip(1)
    moves = np.diff(series)
    if np.count_nonzero(moves) < 20:
        return 0.0
    grain = np.diff(np.unique(series)).min()  # rounding alone makes slow, coarse tags look straight
    bend = np.abs(moves[1:] - moves[:-1] * steps[1:] / steps[:-1])
    straight = (bend <= np.maximum(1.5 * grain, 1e-6 * np.abs(moves[1:]))) & (np.abs(moves[1:]) > 20 * grain)
    return float(straight.sum() / np.count_nonzero(moves))
