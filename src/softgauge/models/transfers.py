"""Transfer functions: for arrays, for their slopes, and for a graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import Signal


@dataclass(frozen=True)
class Transfer:
    apply: Callable[[Array], object]  # in place
    slope: Callable[[Array], Array | float] | None  # in terms of the result; None if there is no gradient
    compile: Callable[[Signal], Signal]
    low: float = -1.0  # where results lie, roughly


def _logistic(net: Array) -> None:
    net *= 0.5  # by way of tanh, which cannot overflow
    np.tanh(net, out=net)
    net *= 0.5
    net += 0.5


LOGISTIC = Transfer(_logistic, lambda a: a * (1 - a), lambda net: (net * 0.5).map("tanh") * 0.5 + 0.5, 0.0)
TRANSFERS = {
    "linear": Transfer(lambda net: None, lambda a: 1.0, lambda net: net),
    "logistic": LOGISTIC,
    "tanh": Transfer(lambda net: np.tanh(net, out=net), lambda a: 1 - a * a, lambda net: net.map("tanh")),
    "saturating": Transfer(
        lambda net: net.clip(-1, 1, out=net), lambda a: np.abs(a) < 1, lambda net: net.clipped(-1, 1)
    ),
    "relu": Transfer(
        lambda net: np.maximum(net, 0, out=net), lambda a: a > 0, lambda net: net.at_least(0), 0.0
    ),
    "step": Transfer(lambda net: np.copyto(net, net > 0), None, lambda net: net > 0, 0.0),
    "bipolar-step": Transfer(
        lambda net: np.copyto(net, 2 * (net > 0) - 1), None, lambda net: (net > 0) * 2 - 1
    ),
    # It fires at random, with a logistic chance. A sensor must repeat itself, so it gives the mean.
    "boltzmann": Transfer(_logistic, None, LOGISTIC.compile, 0.0),
}
