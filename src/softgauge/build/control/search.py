"""Choosing family, orders and delays by free-run error on rows that were held out.

Each generation of shapes is bred from the best so far. The work is counted, not timed, so the same
record always gives the same model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control.delays import Delays
from softgauge.build.control.experiment import Experiment
from softgauge.build.control.shapes import Shape, curved, linear
from softgauge.build.control.training import Learner, with_observer_trained
from softgauge.cores import side_by_side

FOLDS, BLOCKS = 4, 3
SEARCH_ROWS = 4500
WORK = 8e9  # of `Shape.work`, over all the networks that are tried
MOST_TRIED = 80
MOST_WEIGHTS = 260
EPOCHS = 50
CROWDING = 1.25
LINEAR = ((1, 1), (1, 2), (2, 1), (2, 2), (2, 3), (3, 3), (4, 4), (2, 8), (4, 8), (4, 14))  # order, lags
SEEDS = (  # family, order, lags, units, transfer, freedom
    ("state", 2, 1, 6, "tanh", 1),
    ("bp", 3, 3, 5, "ramp", 1),
    ("bp", 1, 1, 6, "tanh", 9),
    ("state", 3, 1, 6, "ramp", 1),
    ("bp", 2, 2, 6, "ramp", 3),
    ("bp", 3, 8, 3, "cubic", 1),
    ("elman", 4, 1, 4, "tanh", 1),
    ("bp", 4, 10, 5, "tanh", 1),
    ("state", 5, 2, 6, "ramp", 1),
    ("rbf", 2, 2, 8, "gaussian", 3),
)


@dataclass(frozen=True)
class Wishes:
    """What the user has fixed. The search chooses the rest."""

    family: str = "auto"
    order: int | None = None
    lags: int | None = None
    delays: tuple[int, ...] | None = None
    members: int = 12
    effort: float = 1.0

    def granted(self, shape: Shape) -> Shape:
        family = shape.family if self.family == "auto" or not shape.units else self.family
        order = self.order or shape.order
        transfer = shape.transfer.replace("gaussian", "tanh")
        transfer = {"rbf": "gaussian", "elman": "tanh"}.get(family, transfer)
        units = order if family == "elman" else shape.units
        lags, delays = self.lags or shape.lags, self.delays or shape.delays
        return Shape(family, order, lags, delays, units, transfer, shape.freedom)


@dataclass(frozen=True)
class Trial:
    shape: Shape
    fold: int
    learner: Learner
    error: float  # the RMSE
    score: float  # which heeds the mean absolute error too, so that one odd event does not decide
    estimates: Array  # of the fold's held-out rows


class Search:
    def __init__(self, experiment: Experiment, wishes: Wishes) -> None:
        self.wishes, self.trials = wishes, list[Trial]()
        self.experiment = experiment.thinned(SEARCH_ROWS)
        self.rows = len(self.experiment.used)
        affordable = wishes.effort * WORK / self.rows / EPOCHS / (700 + 300 * experiment.u.shape[1])
        count = FOLDS if affordable > 60 else 2
        self.folds = [self.experiment.fold(k * FOLDS // count, FOLDS, BLOCKS) for k in range(count)]

    def try_linear(self, guesses: Sequence[Delays]) -> None:
        delays = guesses[0]
        shapes = [Shape("linear", order, lags, delays) for order, lags in LINEAR]
        shapes += [Shape("linear", 2, 3, tuple(max(delay - 1, 0) for delay in delays))]
        shapes += [Shape("linear", 2, 2, other) for other in guesses[1:]]
        self._try([(shape, k) for shape in self._allowed(shapes) for k in range(len(self.folds))])

    def try_networks(self, guesses: Sequence[Delays]) -> None:
        random, work, tried = np.random.default_rng(0), 0.0, 0
        shapes = [
            Shape(
                family, order, lags, tuple(max(d - (lags > 2), 0) for d in delays), units, transfer, freedom
            )
            for (family, order, lags, units, transfer, freedom), delays in zip(SEEDS, cycle(guesses[::-1]))
        ]
        for generation in range(MOST_TRIED):
            fold, shapes = generation % len(self.folds), self._allowed(shapes)
            self._try([(shape, fold) for shape in shapes])
            work, tried = work + self.rows * EPOCHS * sum(shape.work for shape in shapes), tried + len(shapes)
            spent = max(work / WORK, tried / MOST_TRIED) / self.wishes.effort
            if spent >= 1 and generation + 1 >= len(self.folds):
                return
            count = 8 if len(self.folds) == FOLDS else 4
            parents = self._parents(count // 2)
            shapes = [
                *parents[: count // 4],
                *(_changed(parents[k % len(parents)], guesses, random) for k in range(count * 3 // 4)),
            ]

    def ranked(self, fold: int) -> list[Trial]:
        """The best first. Networks of one kind err alike, so each counts for less after a better one."""
        trials = sorted((trial for trial in self.trials if trial.fold == fold), key=lambda trial: trial.score)
        kinds = [(trial.shape.family, trial.shape.transfer == "cubic") for trial in trials]
        scores = [trial.score * CROWDING ** kinds[:k].count(kinds[k]) for k, trial in enumerate(trials)]
        return [trials[k] for k in np.argsort(scores, kind="stable")]

    def _parents(self, count: int) -> list[Shape]:
        """The best networks of the two folds that were tried last, taken in turn."""
        last = self.trials[-1].fold
        best = [
            [t.shape for t in self.ranked(k % len(self.folds)) if t.shape.units] for k in (last, last - 1)
        ]
        turns = sorted((place, k) for k, shapes in enumerate(best) for place in range(len(shapes)))
        return list(dict.fromkeys(best[k][place] for place, k in turns))[:count]

    def _allowed(self, shapes: Sequence[Shape]) -> list[Shape]:
        granted = list(dict.fromkeys(map(self.wishes.granted, shapes)))
        most = min(MOST_WEIGHTS, self.rows / 4)
        return [shape for shape in granted if shape.size <= most] or [min(granted, key=lambda s: s.size)]

    def _try(self, jobs: Sequence[tuple[Shape, int]]) -> None:
        def trial(job: tuple[int, tuple[Shape, int]]) -> Trial:
            seed, (shape, number) = job
            fold = self.folds[number]
            learner = linear(shape.straight, fold)
            if shape.units:
                learner = curved(shape, learner.network, fold, np.random.default_rng(seed), EPOCHS)
                learner = with_observer_trained(learner, fold)
            assert fold.held_out is not None
            estimates = fold.free_run(learner.network)[fold.held_out]
            misses = np.abs(estimates - fold.y[fold.held_out])
            misses = np.append(misses[np.isfinite(misses)], 1e-9)
            error = float(np.sqrt(np.mean(misses**2)))
            return Trial(shape, number, learner, error, float(np.sqrt(error * misses.mean())), estimates)

        self.trials += side_by_side(trial, enumerate(jobs, len(self.trials)))


def _changed(shape: Shape, guesses: Sequence[Delays], random: np.random.Generator) -> Shape:
    others = [replace(shape, delays=delays) for delays in guesses]
    options = [each for each in (*_neighbours(shape), *others) if each != shape]
    return options[random.integers(len(options))]


def _neighbours(shape: Shape) -> Iterator[Shape]:
    def more(count: int) -> int:
        return count + max(count // 2, 1)

    def fewer(count: int) -> int:
        return max(count * 2 // 3, 1)

    yield from (replace(shape, order=change(shape.order)) for change in (more, more, fewer))
    yield from (replace(shape, lags=change(shape.lags)) for change in (more, more, fewer))
    yield from (replace(shape, freedom=shape.freedom * factor) for factor in (3, 1 / 3))
    for step in (-1, 1):
        yield replace(shape, delays=tuple(max(delay + step, 0) for delay in shape.delays))
    yield replace(shape, delays=tuple(delay // 2 for delay in shape.delays))
    if shape.family != "elman":
        yield from (replace(shape, units=change(shape.units)) for change in (more, fewer))
        yield from (replace(shape, transfer=transfer) for transfer in ("tanh", "ramp"))
    if shape.family == "state":
        yield replace(shape, family="bp", lags=shape.order + shape.lags - 1)
    else:
        yield replace(shape, family="state", lags=min(shape.lags, 2))
