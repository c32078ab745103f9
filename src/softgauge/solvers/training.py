"""What a trainer asks of a loss, and the one loop that stops every trainer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Protocol

import numpy as np

from softgauge.arrays import Array

type Epochs = Iterator[tuple[Array, float]]  # the weights after each epoch, and their loss
watchers: list[Callable[[int, int, float], None]] = []  # are told each (run, epoch, loss)
_runs = count()
DIVERGED = 1e6  # times the first loss


class Loss(Protocol):
    """A mean over `size` terms, such as squared errors, which come from `rows` rows."""

    @property
    def rows(self) -> int: ...

    @property
    def size(self) -> int: ...

    def value(self, weights: Array) -> float: ...

    def gradient(self, weights: Array, rows: Array | None = None) -> tuple[float, Array]:
        """The value and its gradient, on all rows or on these."""

    def curvature(self, weights: Array) -> tuple[Array, Array]:
        """The gradient, and the Gauss-Newton estimate of the Hessian."""

    def noise(self, value: float, used_weights: float) -> float:
        """The variance of one term's noise, as this value of the loss suggests it."""


@dataclass(frozen=True)
class Stop:
    epochs: int
    goal: float = 0.0
    validation: Callable[[Array], float] | None = None
    patience: int = 10  # epochs in which the validation loss may fail to fall


@dataclass
class Curve:
    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    stopped_by: str = "convergence"


def new_run() -> Callable[[int, float], None]:
    """A function by which one run tells the watchers how it is doing."""
    run = next(_runs)

    def tell(epoch: int, loss: float) -> None:
        for watcher in watchers:
            watcher(run, epoch, loss)

    return tell


def train(epochs: Epochs, stop: Stop) -> tuple[Array, Curve]:
    """Follow a trainer, whose first yield is its start. With validation, keep the best epoch."""
    curve, tell = Curve(), new_run()
    with np.errstate(over="ignore", invalid="ignore"):  # divergence is caught below
        for epoch, (weights, value) in enumerate(islice(epochs, stop.epochs + 1)):
            if epoch and not (value < DIVERGED * (curve.training[0] + 1) and np.isfinite(weights).all()):
                curve.stopped_by = "divergence"
                break
            curve.training.append(value)
            tell(epoch, value)
            if stop.validation:
                curve.validation.append(stop.validation(weights))
            best = int(np.argmin(curve.validation)) if stop.validation else epoch
            if best == epoch:
                kept = weights
            if value <= stop.goal:
                kept, curve.stopped_by = weights, "goal"
                break
            if epoch - best >= stop.patience:
                curve.stopped_by = "validation"
                break
            if epoch == stop.epochs:
                curve.stopped_by = "epochs"
    return kept, curve
