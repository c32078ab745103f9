"""The Elman network's three loops through time. Each row waits for the last, so they are compiled."""

import numpy as np

from softgauge.arrays import Array
from softgauge.compiling import compiled


@compiled("contract")
def run_forward(sums: Array, feedback: Array, results: Array) -> None:
    """`results[row + 1] = tanh(sums[row] + feedback @ results[row])`."""
    for row in range(len(sums)):
        for unit in range(len(feedback)):
            total = sums[row, unit]
            for other in range(len(feedback)):
                total += feedback[unit, other] * results[row, other]
            results[row + 1, unit] = 1 - 2 / (np.exp(2 * total) + 1)


@compiled("contract")
def carry_back(pulls: Array, slopes: Array, feedback: Array) -> None:
    """Back-propagation through time: turn the pull on each row's results into that on its sums."""
    for row in range(len(pulls) - 1, -1, -1):
        for unit in range(len(feedback)):
            pulls[row, unit] *= slopes[row, unit]
            for other in range(len(feedback) if row else 0):
                pulls[row - 1, other] += feedback[unit, other] * pulls[row, unit]


@compiled("contract")
def carry_forward(
    seen: Array, slopes: Array, feedback: Array, samples: Array, pulls: Array, out: Array
) -> None:
    """Carry each unit's derivative by each weight along (Williams and Zipser, 1989).

    That gives every sample's own row of the Jacobian in one pass. The samples are in order.
    """
    units, width, size = len(feedback), seen.shape[1], out.shape[1]
    before, now = np.zeros((units, size)), np.zeros((units, size))
    sample = 0
    for row in range(len(seen)):
        for unit in range(units):
            for weight in range(size):
                now[unit, weight] = 0.0
            for column in range(width):
                now[unit, unit * width + column] = slopes[row, unit] * seen[row, column]
            for other in range(units):
                gain = slopes[row, unit] * feedback[unit, other]
                for weight in range(size):
                    now[unit, weight] += gain * before[other, weight]
        while sample < len(samples) and samples[sample] == row:
            for unit in range(units):
                for weight in range(size):
                    out[sample, weight] += pulls[sample, unit] * now[unit, weight]
            sample += 1
        before, now = now, before
