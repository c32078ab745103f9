"""What all trained networks share: the choice of trainer, stopping, and restarts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from softgauge import solvers
from softgauge.arrays import Array
from softgauge.errors import InputError, check_choice
from softgauge.models.estimator import Family
from softgauge.models.losses import NetworkLoss
from softgauge.models.scaling import Normalise
from softgauge.solvers import Curve, Epochs

EPOCHS = {
    "lm-br": 150,
    "lm": 200,
    "bfgs": 1000,
    "cg": 1000,
    "adam": 300,
    "gd": 2000,
    "gda": 2000,
    "sgd": 100,
    "es": 500,
}
MOST_LM_WEIGHTS = 2000  # beyond this, solving for one step costs more than many passes of Adam
MANY_GRADIENTS = 20
type Setting = float | Sequence[float]


@dataclass(eq=False, repr=False, kw_only=True)
class Trained(Family):
    """`learning_rate` and `momentum` are one number, or one for each group of weights."""

    solver: str = "lm-br"
    max_iter: int | None = None
    goal: float = 0.0
    learning_rate: Setting | None = None
    momentum: Setting = 0.0
    alpha: float = 0.0
    batch_size: int = 128
    validation_fraction: float = 0.0
    patience: int = 10
    restarts: int = 0
    normalise: Normalise = "z-score"
    random_state: int | None = 0

    learns_odds = True

    def _check_settings(self) -> None:
        check_choice("solver", self.solver, EPOCHS)
        lowest = min(self.max_iter or 0, self.alpha, self.restarts, self.batch_size - 1, self.patience - 1)
        if lowest < 0 or not 0 <= self.validation_fraction < 1:
            raise InputError(
                "max_iter, alpha and restarts must be 0 or more, batch_size and patience 1 or more, "
                "and validation_fraction from 0 to below 1."
            )

    def _target_scale(self, Y: Array) -> tuple[Array, Array]:
        """A centre and a size for each target. A goal needs one size for all, to keep its meaning."""
        if self.classifies:
            return np.zeros(Y.shape[1]), np.ones(Y.shape[1])
        variance = Y.var(axis=0, dtype=float)
        return Y.mean(axis=0, dtype=float), np.sqrt(
            np.full_like(variance, variance.mean()) if self.goal else variance
        )

    def _shuffled(self, rows: int, random: np.random.Generator) -> Array:
        """Any first part of the training rows is a fair sample. Rows for validation stay last."""
        training = rows - self._held_out(rows)
        return np.concatenate([random.permutation(training), np.arange(training, rows)])

    def _held_out(self, rows: int) -> int:
        return min(int(np.ceil(self.validation_fraction * rows)), rows - 1)

    def _train(
        self,
        loss: NetworkLoss,
        start: Callable[[], Array],
        groups: Sequence[int],
        unit: float,
        random: np.random.Generator,
        smooth: bool = True,
    ) -> Array:
        """Train from `start()` and keep the best of the restarts. `unit * loss` is in the user's units."""
        training = loss.rows - self._held_out(loss.rows)
        checking = loss.part(slice(training, None)) if training < loss.rows else None
        loss = replace(loss.part(slice(training)), decay=self.alpha / training)
        too_large = self.solver.startswith("lm") and loss.network.size > MOST_LM_WEIGHTS
        self.solver_ = "es" if not smooth else "adam" if too_large else self.solver
        epochs = EPOCHS[self.solver_] if self.max_iter is None else self.max_iter
        unit = 0.5 if self.classifies else unit or 1.0
        stop = solvers.Stop(epochs, self.goal / unit, checking.value if checking else None, self.patience)
        runs: list[tuple[Array, Curve]] = []
        while len(runs) <= self.restarts and not (runs and runs[-1][1].stopped_by == "goal"):
            runs.append(solvers.train(self._epochs(loss, start(), groups, stop, random), stop))
        weights, curve = min(runs, key=lambda run: min(run[1].validation or run[1].training[-1:]))
        if curve.stopped_by == "divergence" or curve.training[-1] > 10 * curve.training[0] + 1:
            raise InputError(
                f"Training diverged with solver={self.solver_!r} and learning_rate={self.learning_rate}. "
                "Lower the rate, or use solver='gda' or 'lm-br', which find their own."
            )
        self.loss_curve_ = unit * np.array(curve.training)
        self.validation_curve_ = unit * np.array(curve.validation)
        self.stopped_by_, self.n_iter_ = curve.stopped_by, len(curve.training) - 1
        return weights

    def _epochs(
        self,
        loss: NetworkLoss,
        weights: Array,
        groups: Sequence[int],
        stop: solvers.Stop,
        random: np.random.Generator,
    ) -> Epochs:
        default = {"adam": 0.01 if len(weights) < MOST_LM_WEIGHTS else 0.002, "sgd": 0.01}.get(
            self.solver_, 0.05
        )
        rate = _for_each_weight(
            "learning_rate", default if self.learning_rate is None else self.learning_rate, groups
        )
        momentum = _for_each_weight("momentum", self.momentum, groups)
        if momentum.max() >= 1:
            raise InputError(f"momentum is {self.momentum}, and must be below 1.")
        match self.solver_:
            case "lm" | "lm-br":
                return _growing(loss, weights, self.solver_ == "lm-br", stop)
            case "bfgs":
                return solvers.bfgs(loss.gradient, weights, memory=8)
            case "cg":
                return solvers.conjugate_gradient(loss, weights)
            case "adam":
                return solvers.adam(loss, weights, rate, self.batch_size, random)
            case "gd" | "gda":
                return solvers.batch_descent(loss, weights, rate, momentum, adaptive=self.solver_ == "gda")
            case "sgd":
                return solvers.sample_descent(loss, weights, rate, momentum, random)
            case _:
                return solvers.evolution(loss, weights, random)


def _growing(loss: NetworkLoss, weights: Array, bayesian: bool, stop: solvers.Stop) -> Epochs:
    """Levenberg-Marquardt. Where its steps are dear, the long way down is first walked more cheaply."""

    def steps_on(part: NetworkLoss, start: Array, damping: float = 0.03, tolerance: float = 1e-3) -> Epochs:
        return solvers.levenberg_marquardt(
            part, start, bayesian=bayesian, damping=damping, tolerance=tolerance, settle=part.settled
        )

    sample = loss.part(slice(loss.curvature_rows)) if loss.rows > 2 * loss.curvature_rows else loss
    damping, rehearsal = 0.03, iter(list[tuple[Array, float]]())
    gradients_per_step = loss.curvature_rows * len(loss.targets) * len(weights) // (20 * sample.rows)
    if gradients_per_step >= MANY_GRADIENTS and not bayesian:
        steps = solvers.bfgs(loss.part(slice(2 * sample.rows)).gradient, weights, memory=8)
        rehearsal = _while_it_halves(steps, gradients_per_step, stop.goal)
    elif sample is not loss and not bayesian:
        few, damping = loss.part(slice(sample.rows // 3)), 0.003
        rehearsal = islice(steps_on(few, weights), min(7, stop.epochs // 4))
    for weights, value in rehearsal:
        if value > stop.goal:  # only the loss on all rows may claim the goal
            yield weights, value
    if sample is not loss:
        optimism = 1 - len(weights) / sample.size
        rehearsal = steps_on(sample, weights, damping, 0.05)
        for weights, value in islice(rehearsal, stop.epochs // 2):
            if value < stop.goal * optimism:
                break
            if value > stop.goal:
                yield weights, value
        damping = 1e-3
    yield from steps_on(loss, weights, damping)


def _while_it_halves(steps: Epochs, every: int, goal: float) -> Epochs:
    before = np.inf
    for count, (weights, value) in enumerate(steps):
        if value <= goal or count % every == 0:
            yield weights, value
            if not goal < value < before / 2:
                return
            before = value


def _for_each_weight(name: str, setting: Setting, groups: Sequence[int]) -> Array:
    values = np.atleast_1d(np.asarray(setting, float))
    if len(values) not in (1, len(groups)) or not (values >= 0).all():
        raise InputError(f"{name} is {setting}. Give one number, or {len(groups)} numbers, of 0 or more.")
    return np.repeat(np.broadcast_to(values, len(groups)), groups)
