"""The families of dynamic model, and how one of each is started and trained."""

from dataclasses import dataclass, replace

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control.experiment import Experiment
from softgauge.build.control.training import Learner, kalman_gain, trained
from softgauge.models.centres import k_means
from softgauge.models.plant import PlantNetwork, Tap

NAMES = {
    "linear": "linear",
    "bp": "BP NARX",
    "rbf": "RBF NARX",
    "state": "state-space network",
    "elman": "Elman network",
}
SHORT_HORIZON = 60


@dataclass(frozen=True)
class Shape:
    """`order` counts past outputs or states. Each input is read at `lags` rows, from its delay back."""

    family: str
    order: int
    lags: int
    delays: tuple[int, ...]
    units: int = 0
    transfer: str = "tanh"
    freedom: float = 1.0  # how far the weights may be expected to stray from the linear model's

    @property
    def taps(self) -> tuple[Tap, ...]:
        return tuple((k, delay + lag) for k, delay in enumerate(self.delays) for lag in range(self.lags))

    @property
    def size(self) -> int:
        width = self.order + len(self.taps) + 1
        return self.units * width + (width + self.units) * (1 + self.order * (self.family == "state"))

    @property
    def work(self) -> float:
        """What an epoch costs in each row, in about nanoseconds."""
        lines = self.order + 1 if self.family in ("state", "elman") else 2
        return (
            250 + 25 * self.units + self.size * (1.5 + 0.035 * self.size + lines * (1.2 + 0.15 * self.order))
        )

    @property
    def straight(self) -> Shape:
        return Shape("linear", 1 if self.family == "elman" else self.order, self.lags, self.delays)

    def __str__(self) -> str:
        units = f", {self.units} {self.transfer} units" if self.units else ""
        delays = "/".join(map(str, self.delays))
        return f"{NAMES[self.family]}: order {self.order}, {self.lags} input lags, delay {delays}{units}"


def arx(shape: Shape, experiment: Experiment) -> PlantNetwork:
    """The linear model that is best one step ahead, made stable if it is not."""
    rows = experiment.used[experiment.learned[experiment.used]]
    past, drive, y = (
        experiment.past(rows, shape.order),
        experiment.drive(rows, shape.taps),
        experiment.y[rows],
    )
    weights = _least_squares(np.hstack([past, drive]), y)
    poles = np.roots(np.append(1, -weights[: shape.order]))
    if np.abs(poles).max(initial=0) > 1:
        feedback = -np.poly(poles / np.maximum(np.abs(poles) / 0.999, 1)).real[1:]
        weights = np.append(feedback, _least_squares(drive, y - past @ feedback))
    first = np.eye(shape.order, 1)
    observer = np.hstack([first, np.ones_like(first), np.zeros_like(first)])
    wiring = np.hstack([np.eye(shape.order, k=-1), first])
    return PlantNetwork(
        shape.taps,
        "tanh",
        np.zeros((0, len(weights))),
        weights[None],
        observer,
        wiring,
        np.array([experiment.bounds] * 2),
    )


def _least_squares(X: Array, y: Array) -> Array:
    return np.linalg.solve(X.T @ X + 1e-9 * len(X) * np.eye(X.shape[1]), X.T @ y)


def linear(shape: Shape, experiment: Experiment, epochs: int = 30) -> Learner:
    network = arx(shape, experiment)
    reach = np.append(np.full(network.readout.size, 1.0), np.full(network.observer.size, 0.01))
    course = experiment.course(shape.taps)
    network.observer[:, 0] = kalman_gain(network, network.trace(course.runs)[0])
    return trained(Learner(network, network.weights, reach), experiment, course, epochs)


def curved(
    shape: Shape, straight: PlantNetwork, experiment: Experiment, random: np.random.Generator, epochs: int
) -> Learner:
    """Start as the linear model, then learn series-parallel, over short runs, and in free run."""
    start = {"state": _state_space, "elman": _elman}.get(shape.family, _narx)
    learner = start(shape, straight, experiment, random)
    learner.reach[: -learner.network.observer.size] *= shape.freedom
    course = experiment.course(shape.taps)
    if shape.family in ("bp", "rbf"):
        stepwise = _series_parallel(learner, experiment, epochs // 3)
        counted = course.scored & experiment.learned[course.rows]
        learner = min(
            (learner, stepwise),
            key=lambda each: np.abs(each.network.simulate(course.runs) - course.runs.measured)[counted].sum(),
        )
    learner = trained(learner, experiment, experiment.course(shape.taps, SHORT_HORIZON, 10), epochs // 4)
    return trained(learner, experiment, course, epochs)


def _series_parallel(learner: Learner, experiment: Experiment, epochs: int) -> Learner:
    """A NARX that learns one step ahead, from the measured past in place of its own."""
    network = learner.network
    deaf = replace(network, observer=np.column_stack([np.eye(network.order, 1), network.observer[:, 1:]]))
    reach = np.append(learner.reach[: -network.observer.size], np.zeros(network.observer.size))
    prior = np.append(learner.prior[: -network.observer.size], deaf.observer)
    found = trained(Learner(deaf, prior, reach), experiment, experiment.course(network.taps, 1), epochs)
    return replace(learner, network=replace(found.network, observer=network.observer))


def _pace(experiment: Experiment) -> float:
    """How far the output moves in a row, noise aside."""
    rows = experiment.used[experiment.learned[experiment.used]]
    moves = experiment.y[rows, None] - experiment.past(rows, 4)
    return float(np.clip(np.std(moves, axis=0) / [1, 2, 3, 4], 1e-3, 1).min())


def _units(shape: Shape, seen: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Starting weights and their prior, for units that bend where the record has been."""
    points = seen[:: len(seen) // 1000 + 1, :-1]
    if shape.transfer == "gaussian":
        centres = np.resize(k_means(points, shape.units, random), (shape.units, points.shape[1]))
        hidden = np.column_stack(
            [centres, np.full(shape.units, -np.log(2 * points.var(axis=0).sum() + 1e-9))]
        )
        return hidden, hidden
    slopes = random.normal(size=(shape.units, points.shape[1]))
    slopes *= (0.3 if shape.transfer == "cubic" else 0.8) / (np.std(points @ slopes.T, axis=0)[:, None] + 0.1)
    through = points[random.integers(len(points), size=shape.units)]
    hidden = np.column_stack([slopes, -(slopes * through).sum(axis=1)])
    return hidden, np.zeros_like(hidden)


def _learner(
    network: PlantNetwork, prior: Array, hidden: Array | float, readout: Array, observer: float
) -> Learner:
    """`prior` is for the hidden layer, and the rest are the reaches of the three parts."""
    parts = ((hidden, network.hidden), (readout, network.readout), (observer, network.observer))
    reach = np.concatenate([np.broadcast_to(each, part.shape).ravel() for each, part in parts])
    return Learner(network, replace(network, hidden=prior).weights, reach)


def _narx(
    shape: Shape, straight: PlantNetwork, experiment: Experiment, random: np.random.Generator
) -> Learner:
    seen = straight.trace(experiment.course(shape.taps, 1).runs)[0]
    hidden, prior = _units(shape, seen, random)
    readout = np.pad(straight.readout, [(0, 0), (0, shape.units)])
    wiring = np.insert(straight.wiring, [shape.order] * shape.units, 0, axis=1)
    reach = np.append(np.full(seen.shape[1], 1.0), np.full(shape.units, _pace(experiment)))
    network = PlantNetwork(
        shape.taps, shape.transfer, hidden, readout, straight.observer, wiring, straight.bounds
    )
    return _learner(network, prior, 1.0, reach, 0.01)


def _loose(straight: PlantNetwork) -> Array:
    """Bounds for states that are no outputs. They only keep an unstable trial finite."""
    return np.array([straight.bounds[0], [-50, 50]])


def _state_space(
    shape: Shape, straight: PlantNetwork, experiment: Experiment, random: np.random.Generator
) -> Learner:
    """The states begin as the linear model's past outputs, made uncorrelated."""
    order, seen = shape.order, straight.trace(experiment.course(shape.taps).runs)[0]
    gain = kalman_gain(straight, seen)
    products = seen[:, :order].T @ seen[:, :order] / len(seen)
    back = np.linalg.cholesky(products + 1e-6 * (1 + np.trace(products)) * np.eye(order))
    forth = np.linalg.inv(back)
    lines = np.vstack(
        [straight.readout, forth @ np.vstack([straight.readout, np.eye(order - 1, seen.shape[1])])]
    )
    lines[:, :order] = lines[:, :order] @ back
    seen[:, :order] = seen[:, :order] @ forth.T
    hidden, prior = _units(shape, seen, random)
    moves = np.sqrt(np.mean((seen @ lines[1:].T - seen[:, :order]) ** 2, axis=0)).clip(1e-3, 1)
    wiring = np.hstack([np.zeros((order, order + shape.units + 1)), np.eye(order)])
    readout = np.pad(lines, [(0, 0), (0, shape.units)])
    network = PlantNetwork(
        shape.taps, shape.transfer, hidden, readout, forth @ straight.observer, wiring, _loose(straight)
    )
    network.observer[:, 0] = forth @ gain
    return _learner(network, prior, 1.0, np.append(0.5, moves)[:, None], 0.1)


def _elman(
    shape: Shape, straight: PlantNetwork, experiment: Experiment, random: np.random.Generator
) -> Learner:
    """Each context unit also keeps part of itself, so that slow plants need no large weights."""
    units, width = shape.units, shape.units + len(shape.taps) + 1
    pace = np.clip(1 - straight.readout[0, 0], 1e-3, 1)
    taken = np.minimum(pace * np.geomspace(1, 6, units), 1)
    hidden = random.normal(0, np.append(np.full(units, 0.15), np.full(width - units, 0.6)), (units, width))
    wiring = np.hstack([np.diag(1 - taken), np.diag(taken), np.zeros((units, 1))])
    network = PlantNetwork(
        shape.taps,
        "tanh",
        hidden,
        np.zeros((1, width + units)),
        np.zeros((units, 3)),
        wiring,
        _loose(straight),
    )
    course = experiment.course(shape.taps)
    counted = course.scored & experiment.learned[course.rows]
    seen, y = network.trace(course.runs)[0][counted], course.runs.measured[counted]
    readout = np.linalg.solve(seen.T @ seen + 1e-3 * len(y) * np.eye(seen.shape[1]), seen.T @ y)
    return _learner(replace(network, readout=readout[None]), np.zeros_like(hidden), 1.0, np.ones(1), 0.3)
