"""A tanh network's estimates for a long table, a few rows at a time, so that they never leave the cache."""

import numpy as np

from softgauge.arrays import Array
from softgauge.compiling import compiled

ROWS = 520
# Nine terms of Lambert's continued fraction for tanh, and the argument beyond which tanh is 1.
FRACTION = np.append(
    np.divide([4729725, 135135, 990, 1, 34459425, 16216200, 945945, 13860, 45], 34459425), 19
)


def estimates(X: Array, centre: Array, weights: Array, widths: Array) -> Array:
    """`weights` are a `Perceptron`'s, for inputs less their `centre`. All is in the precision of `X`."""
    out, halves = np.empty((len(X), widths[-1]), X.dtype), (X.dtype.type(0.5),) * (X.itemsize // 2)
    centre, weights, fraction = (each.astype(X.dtype) for each in (centre, weights, FRACTION))
    _run(np.require(X, requirements=["C", "W"]), centre, weights, widths, fraction, halves, out)
    return out


@compiled("reassoc", "contract", "nnan", "nsz")
def _run(
    X: Array,
    centre: Array,
    weights: Array,
    widths: Array,
    fraction: Array,
    halves: tuple[float, ...],
    out: Array,
) -> None:
    """The library's tanh would take two thirds of the time, so it is halved, approximated and doubled."""
    t1, t2, t3, t4, one, b1, b2, b3, b4, limit = fraction
    given, sums = np.zeros((widths.max(), ROWS), X.dtype), np.zeros((widths.max(), ROWS), X.dtype)
    for first in range(0, len(X), ROWS):
        some, at = X[first : first + ROWS], 0
        for column in range(widths[0]):
            level, line = centre[column], given[column]
            for row in range(len(some)):
                line[row] = some[row, column] - level
        for layer in range(1, len(widths)):
            inputs = widths[layer - 1]
            for unit in range(widths[layer]):
                w, line, at = weights[at:], sums[unit], at + inputs + 1
                line.fill(w[inputs])
                for k in range(0, inputs - 4, 5):  # several at a time, so that sums are seldom stored
                    a, b, c, d, e = w[k], w[k + 1], w[k + 2], w[k + 3], w[k + 4]
                    for row in range(ROWS):
                        line[row] += (
                            a * given[k, row]
                            + b * given[k + 1, row]
                            + c * given[k + 2, row]
                            + d * given[k + 3, row]
                            + e * given[k + 4, row]
                        )
                for k in range(inputs - inputs % 5, inputs):
                    a = w[k]
                    for row in range(ROWS):
                        line[row] += a * given[k, row]
                for row in range(ROWS * (layer + 1 < len(widths))):
                    x = min(max(line[row], -limit), limit)
                    for half in halves:
                        x *= half
                    z = x * x
                    top = x * (one + z * (t1 + z * (t2 + z * (t3 + z * t4))))
                    bottom = one + z * (b1 + z * (b2 + z * (b3 + z * b4)))
                    for _ in range(len(halves)):  # tanh 2x = 2 tanh x / (1 + tanh² x)
                        top, bottom = (top + top) * bottom, top * top + bottom * bottom
                    line[row] = top / bottom
            given, sums = sums, given
        for unit in range(widths[-1]):
            for row in range(len(some)):
                out[first + row, unit] = given[unit, row]
