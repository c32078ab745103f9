"""The head's Kalman filter over a whole record, many results at a time."""

import numpy as np

from softgauge.arrays import Array
from softgauge.models.process.algebra import whitener
from softgauge.sensor import Head

BLOCK = 128
OUTLYING = 3.5  # standard deviations


def filtered(
    head: Head, features: Array, y: Array, noise: Array, times: Array, robust: bool
) -> tuple[Head, Array]:
    """The head at the last time, and two rows: each result's miss, and its surprise.

    Both are judged from the past and the rest of its block.
    """
    weights, covariance, now = head.weights, head.covariance, times[0]
    moving, judged = np.flatnonzero(head.drift), []
    for rows in np.array_split(np.arange(len(y)), -(-len(y) // BLOCK)):
        seen, since, end = features[rows], times[rows, None] - now, times[rows[-1]]
        kept, kept_to_end = np.exp(-since / head.times), np.exp((now - end) / head.times)
        faded = seen * kept
        pull = covariance @ faded.T
        expected = faded @ pull + np.diag(noise[rows])
        pull *= kept_to_end[:, None]
        for time in np.unique(head.times[moving]):  # what drifts in within the block
            which = moving[head.times[moving] == time]
            fade = kept[:, which[0]]
            shared = np.exp(-np.abs(since - since.T) / time) - np.outer(fade, fade)
            expected += (seen[:, which] * head.drift[which]) @ seen[:, which].T * shared
            pull[which] += (seen[:, which] * head.drift[which]).T * shared[-1]
        errors, white = y[rows] - faded @ weights, whitener(expected)
        judged.append(_surprises(white, errors) * (white**2).sum(axis=0) ** [[-0.5], [0]])
        for _ in range(3 * robust):  # the worst outlier makes its neighbours look bad too
            sizes = np.abs(_surprises(white, errors))
            if not (outlying := (sizes > OUTLYING) & (sizes > sizes.max() / 2)).any():
                break
            expected += np.diag(outlying * ((sizes / OUTLYING) ** 4 - 1) / (white**2).sum(axis=0))
            white = whitener(expected)
        gain = pull @ white.T
        weights = weights * kept_to_end + gain @ (white @ errors)
        covariance = covariance * np.outer(kept_to_end, kept_to_end) - gain @ gain.T
        covariance[moving, moving] += head.drift[moving] * (1 - kept_to_end[moving] ** 2)
        now = end
    return Head(weights, covariance, head.drift, head.times), np.hstack(judged)


def _surprises(white: Array, errors: Array) -> Array:
    return white.T @ (white @ errors) / np.sqrt((white**2).sum(axis=0))
