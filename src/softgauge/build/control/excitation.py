"""Whether a record moves the plant enough to learn from, and in what way it does not."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control.delays import unexplained
from softgauge.build.control.experiment import Experiment

LEAST_ORDER = 4  # of persistent excitation: a sine has 2
LEAST_MOVES = 8
SINE = "is nearly a single sine"
REMEDY = "`softgauge test-signal` writes a signal that does better."


def correlation(these: Array, those: Array, lags: int) -> Array:
    """Of `these` with `those` as they were 0, 1, ... rows earlier. NaN counts as the mean."""
    a, b = (np.nan_to_num(each - np.nanmean(each)) for each in (these, those))
    products = np.fft.irfft(np.fft.rfft(a, 2 * len(a)) * np.fft.rfft(b, 2 * len(a)).conj())
    return products[: min(lags, len(a))] / (np.sqrt((a @ a) * (b @ b)) + 1e-300)


def forgetting_time(values: Array) -> int:
    """Rows after which half of the likeness to itself is gone."""
    return max(int(np.argmax(correlation(values, values, len(values)) < 0.5)), 1)


def weakness(values: Array) -> str:
    """Why an input is too poor to show the plant, if it is."""
    time = forgetting_time(values)
    if len(values) < LEAST_MOVES * time:
        return "makes only a few moves"
    windows = np.lib.stride_tricks.sliding_window_view(values, 4 * time + 4)[:, :: max(time // 2, 1)]
    strengths = np.linalg.eigvalsh(np.cov(windows.T))
    return SINE if (strengths > 0.005 * strengths[-1]).sum() < LEAST_ORDER else ""


def all_sines(experiment: Experiment) -> bool:
    return all(weakness(column[experiment.used]) == SINE for column in experiment.u.T)


def doubts(experiment: Experiment, names: Sequence[str], target: str) -> list[str]:
    u, found = experiment.u[experiment.used], []
    for name, column, whole in zip(names, u.T, experiment.u.T, strict=True):
        if why := weakness(column):
            found.append(f'The record excites the plant too little: "{name}" {why}. {REMEDY}')
        elif len(np.unique(column)) == 2:
            found.append(
                f'"{name}" has only two levels, so the record cannot show what happens between them.'
            )
        elif _follows_output(experiment, whole):
            found.append(
                f'"{name}" seems to answer to "{target}", as in closed loop. Unless the setpoint or a test '
                "signal moved it too, the model may have learned the controller in place of the plant."
            )
    for (first, these), (second, those) in combinations(zip(names, u.T, strict=True), 2):
        if abs(correlation(these, those, 1)[0]) > 0.97:
            found.append(
                f'The record excites the plant too little: "{first}" and "{second}" move together, so '
                "their effects cannot be told apart."
            )
    return found


def _follows_output(experiment: Experiment, column: Array) -> bool:
    rows = experiment.used[:20_000]
    own = np.column_stack([column[experiment.earlier(rows, range(1, 13))], np.ones(len(rows))])
    alone, helped = (
        np.var(unexplained(X, column[rows])) for X in (own, np.hstack([own, experiment.past(rows, 3)]))
    )
    return bool(alone > 1e-4 and helped < (0.8 - 20 / len(rows)) * alone)
