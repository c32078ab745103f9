"""The networks that make the model. Each goes its own way beyond the record, so the middle ones decide."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control.experiment import Experiment
from softgauge.build.control.search import Search, Trial
from softgauge.build.control.shapes import Shape
from softgauge.build.control.training import trained, with_observer_trained
from softgauge.cores import side_by_side
from softgauge.errors import InputError
from softgauge.graph import Signal
from softgauge.models.plant import PlantNetwork

NEAR_BEST = 1.7  # times the fold's lowest error
WORTH_CURVES = 0.9  # of the linear error
MOST_ROWS = 24_000
WORK = 5e9  # of `Shape.work`


@dataclass(frozen=True)
class Committee:
    """The member that is most like the whole comes first."""

    shapes: list[Shape]
    networks: list[PlantNetwork]
    held_out: Array  # free-run estimates by members that had not seen the row, or NaN


def _middle(count: int) -> tuple[int, int]:
    """The ranks that count."""
    dropped = (count + 1) // 4 + (count > 7)
    return dropped, count - dropped


def middle(estimates: Sequence[Array]) -> Array:
    return np.sort(estimates, axis=0)[slice(*_middle(len(estimates)))].mean(axis=0)


def middle_signal(estimates: Signal) -> Signal:
    count = len(estimates)
    first, stop = _middle(count)
    if not first:
        return estimates.affine(np.full(count, 1 / count))
    these, those = np.divmod(np.arange(count * count), count)
    mine, others = estimates[these], estimates[those]
    above = (mine > others) + mine.map("equal", others) * (these > those)  # ties go by place
    ranks = above.dot(estimates.builder.constant(np.ones(count)))
    return ((ranks > first - 0.5) * (ranks < stop - 0.5)).dot(estimates) * (1 / (stop - first))


def committee(search: Search, experiment: Experiment) -> Committee:
    """The best of each fold, trained further on all rows. Curves must earn their place."""
    straight, bent = _best_linear(search), _best_networks(search)
    errors = [
        np.nanmean((_held_out(search, each) - experiment.y) ** 2) for each in (straight, bent or straight)
    ]
    linear_first = errors[1] > WORTH_CURVES**2 * errors[0]
    choices = [straight] if linear_first else [bent, straight]
    for trials in [bent] if bent and search.wishes.family != "auto" else choices:
        best = _in_turn(trials)[: search.wishes.members]
        best = best if best[0].shape.units else list({trial.shape: trial for trial in best}.values())
        if members := _finished(best, experiment, search.wishes.effort):
            return Committee(*map(list, zip(*members, strict=True)), _held_out(search, trials))  # type: ignore[call-arg,arg-type]
    raise InputError(
        "No model follows the record in a free run: the inputs do not seem to drive the target. "
        "Name the other inputs that do, or record a test in which the inputs move."
    )


def _best_linear(search: Search) -> list[Trial]:
    trials = [trial for trial in search.trials if not trial.shape.units]
    errors = {t.shape: float(np.mean([o.error**2 for o in trials if o.shape == t.shape])) for t in trials}
    ranked = sorted(errors, key=lambda shape: errors[shape] * (1 + 0.01 * shape.size))
    best = [shape for shape in ranked[:3] if errors[shape] <= 1.5 * errors[ranked[0]]]
    return [trial for shape in best[: search.wishes.members] for trial in trials if trial.shape == shape]


def _best_networks(search: Search) -> list[Trial]:
    chosen: list[Trial] = []
    for fold in range(len(search.folds)):
        ranked = [trial for trial in search.ranked(fold) if trial.shape.units]
        share = ranked[: -(-search.wishes.members // len(search.folds))]
        chosen += [trial for trial in share if trial.score <= NEAR_BEST * ranked[0].score]
    return chosen


def _in_turn(trials: list[Trial]) -> list[Trial]:
    places = [sum(other.fold == trial.fold for other in trials[:k]) for k, trial in enumerate(trials)]
    return [trials[k] for k in np.argsort(places, kind="stable")]


def _held_out(search: Search, trials: list[Trial]) -> Array:
    estimates = np.full(len(search.experiment.y), np.nan)
    for number, fold in enumerate(search.folds):
        if own := [trial.estimates for trial in trials if trial.fold == number]:
            estimates[fold.held_out] = middle(own)
    return estimates


def _finished(trials: list[Trial], experiment: Experiment, effort: float) -> list[tuple[Shape, PlantNetwork]]:
    """Without any that strays on the record itself, whether it runs free, listens, or starts anew."""
    some = experiment.thinned(MOST_ROWS)
    epochs = int(np.clip(effort * WORK / len(some.used) / sum(trial.shape.work for trial in trials), 6, 100))

    def finish(trial: Trial) -> tuple[PlantNetwork, Array, float]:
        learner = trained(trial.learner, some, some.course(trial.shape.taps), epochs, 0.003)
        network = with_observer_trained(learner, some).network
        whole, heard = (experiment.course(network.taps, horizon) for horizon in (len(experiment.y), 1))
        free, stepwise = (network.simulate(course.runs)[course.scored] for course in (whole, heard))
        truth = whole.runs.measured[whole.scored]
        errors = [np.sqrt(np.mean((each - truth) ** 2)) for each in (free, stepwise)]
        starts = some.course(network.taps, 2 * some.warm_up)
        errors.append(
            np.sqrt(np.mean((network.simulate(starts.runs) - starts.runs.measured)[starts.scored] ** 2))
        )
        return network, free, float(max(errors))

    networks, runs, errors = zip(*side_by_side(finish, trials), strict=True)
    sound = [k for k, error in enumerate(errors) if error < min(2.5 * min(errors) + 1e-4, 1)]
    if sound:
        centre = middle([runs[k] for k in sound])
        sound.sort(key=lambda k: np.mean((runs[k] - centre) ** 2))
    return [(trials[k].shape, networks[k]) for k in sound]
