"""An honest check: learn from part of the record, and run the resulting sensor on the rest."""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.build.candidates import YARDSTICKS
from softgauge.build.members import Member
from softgauge.build.plan import Plan, Says, learned
from softgauge.build.recipe import Recipe
from softgauge.build.record import Record
from softgauge.cores import side_by_side
from softgauge.errors import InputError
from softgauge.graph import short
from softgauge.sensor import Target
from softgauge.sensor.draft import NINETY_PERCENT
from softgauge.sensor.replay import Replay, replay
from softgauge.sensor.scores import Comparison, compared_by_row, compared_in_time

LEARNED_SHARE = 0.7
LEAST_LEARNED = 6
MOST_REPLAYED = 4000  # results
FOLDS, ONE_FOLD_ROWS = 5, 3000
PICKS = 8


@dataclass(frozen=True)
class Validation:
    method: str
    run: Replay
    first_row: int  # of the history, at which `run` starts
    comparisons: list[Comparison]
    candidates: list[dict[str, float]]  # each model's RMSE alone
    says: list[Says]

    def reaches(self, targets: list[Target]) -> list[float]:
        """The half-width, in standard deviations, that covered 90%.

        A few results move it little, and leave the spread itself in doubt, which widens it.
        """
        reaches = []
        for target, each in zip(targets, self.comparisons, strict=True):
            sound = each.high > each.low
            estimate, low, high, truth = (
                target.standard(part[sound]) for part in (each.estimate, each.low, each.high, each.truth)
            )
            misses = np.abs(truth - estimate) / np.maximum(high - estimate, estimate - low)
            needed = np.quantile(misses, min(0.9 * (1 + 1 / len(misses)), 1)) if len(misses) else 1.0
            trusted = float(np.clip(needed, 0.1, 30) ** (len(misses) / (len(misses) + 10)))
            reaches.append(NINETY_PERCENT * trusted * (1 + 3 / max(len(misses), 5)))
        return reaches


def says_in_time(plan: Plan) -> list[Says]:
    """A model starts with a say by how well it foretold the results. New ones then weigh it, scan by scan."""

    def say(name: str, member: Member, rivals: int) -> float:
        if member.posterior is None or rivals == 1:
            return 1.0
        return (
            0.0 if name in YARDSTICKS else float(short(np.mean(member.posterior.misses**2 + 1e-9) ** -1, 3))
        )

    return [{name: say(name, member, len(each)) for name, member in each.items()} for each in plan.members]


def in_time(record: Record, recipe: Recipe) -> Validation:
    history, sampled = record.history, [lesson.labs.sampled for lesson in record.lessons]
    split = max(
        int(each[max(int(LEARNED_SHARE * len(each)), len(each) - MOST_REPLAYED)]) - 1 for each in sampled
    )
    past = record.until(split)
    for lesson in past.lessons:
        if len(lesson) < LEAST_LEARNED or not np.ptp(lesson.labs.values):
            raise InputError(
                f'Too few different results of "{lesson.target.name}" are reported before the last 30% are '
                "sampled, so a model cannot be checked. Export a longer period, or check the report times."
            )
    plan = learned(past, recipe)
    sensor = plan.explained(says := says_in_time(plan))
    first = max(int(np.searchsorted(history.time, split - sensor.memory * 1e6)) - 1, 0)
    labs = {number: lesson.labs for number, lesson in enumerate(record.lessons)}
    run, found = compared_in_time(
        sensor, history[first:], labs, split, [f"means {number}" for number in labs]
    )
    alone = [
        _alone(target, found[number], means[found[number].rows], list(says[number]))
        for number, (target, means) in enumerate(zip(sensor.targets, _means(run), strict=True))
    ]
    assert history.clock
    since = str(history.clock.wall(np.array([split + 1]))[0])[:16].replace("T", " ")
    method = (
        f"A sensor was built from the record before {since}, and replayed on the rest as it would have run."
    )
    return Validation(method, run, first, list(found.values()), alone, says)


def in_folds(record: Record, recipe: Recipe) -> Validation:
    folds, history = _folds(record, recipe), record.history
    numbers, names = np.unique(folds[folds >= 0]), [f"means {k}" for k in range(len(record.lessons))]
    plans = side_by_side(lambda fold: learned(record.without(folds == fold), recipe), numbers)
    tried = [
        [name for name in plans[0].members[k] if all(name in plan.members[k] for plan in plans)]
        for k in range(len(names))
    ]
    truths = np.full((len(names), history.rows), np.nan)
    for truth, lesson in zip(truths, record.lessons, strict=True):
        truth[lesson.rows] = np.where(folds[lesson.rows] >= 0, lesson.labs.values, np.nan)

    views: dict[int, Array] = {}  # for each target: row, model, output
    for fold, plan in zip(numbers, plans, strict=True):
        run = replay(
            plan.sensor([dict.fromkeys(each, 1.0) for each in tried]), history[folds == fold], {}, names
        )
        for k, (target, means) in enumerate(zip(run.sensor.targets, _means(run), strict=True)):
            view = views.setdefault(k, np.zeros((history.rows, *means.shape[1:])))
            view[folds == fold] = means if target.classes else means * target.size + target.level
    targets = [lesson.target for lesson in record.lessons]

    def says(rows: Array) -> list[Says]:
        return [_stacked(*parts, rows) for parts in zip(targets, tried, views.values(), truths, strict=True)]

    # A fold is scored with says that the other folds chose, so that the choice cannot flatter it.
    outputs = np.full((history.rows, 3 + 4 * len(names)), np.nan)
    halves = folds if len(numbers) > 1 else np.where(folds < 0, -1, np.arange(history.rows) % 2)
    for part in np.unique(halves[halves >= 0]):
        run = replay(plans[part % len(plans)].explained(says(halves != part)), history[halves == part], {})
        outputs[halves == part] = run.numbers
    run = Replay(run.sensor, np.where(np.isnan(outputs), 0, outputs))
    found = [compared_by_row(run, k, truth) for k, truth in enumerate(truths)]
    alone = [_alone(targets[k], each, views[k][each.rows], tried[k]) for k, each in enumerate(found)]
    method = "Each row was estimated by a model that had seen neither it nor its repeats"
    method += f", in {len(numbers)} folds." if len(numbers) > 1 else ", on a fifth of the rows."
    return Validation(method, run, 0, found, alone, says(folds >= 0))


def _means(run: Replay) -> list[Array]:
    """For each target, what each model said: row, model, and class or one number."""
    widths = [run.sensor.graph.width(f"means {number}") for number in range(len(run.sensor.targets))]
    parts = np.split(run.also, np.cumsum(widths)[:-1], axis=1)
    return [
        part.reshape(len(part), -1, len(t.classes) or 1)
        for part, t in zip(parts, run.sensor.targets, strict=True)
    ]


def _alone(target: Target, comparison: Comparison, means: Array, names: list[str]) -> dict[str, float]:
    if means.shape[1] != len(names) or not np.isfinite(comparison.estimate).any():
        return {}
    values: Array = means[..., 0] * target.size + target.level
    values = means.argmax(axis=2) if target.classes else np.exp(values.clip(max=60)) if target.log else values
    return {
        name: float(np.sqrt(np.mean(comparison.errors(each) ** 2)))
        for name, each in zip(names, values.T, strict=True)
    }


def _stacked(target: Target, names: list[str], views: Array, truth: Array, rows: Array) -> Says:
    """Pick models one by one, with repeats, for as long as their mean gains (Caruana et al., 2004)."""
    rows = rows & np.isfinite(truth)
    wanted = (
        np.eye(len(target.classes))[truth[rows].astype(int)]
        if target.classes
        else target.standard(truth[rows])[:, None]
    )
    errors = (views[rows] - wanted[:, None]).transpose(1, 0, 2).reshape(len(names), -1)
    products, counts = errors @ errors.T, np.zeros(len(names))
    best, lowest = counts, np.inf
    for picked in range(1, PICKS + 1):
        options = counts + np.eye(len(names))
        costs = np.einsum("ij,jk,ik->i", options, products, options) / picked**2
        counts = options[costs.argmin()]
        if costs.min() < 0.98 * lowest:
            best, lowest = counts / picked, costs.min()
    return {name: float(say) for name, say in zip(names, best, strict=True) if say} or {names[0]: 1.0}


def _folds(record: Record, recipe: Recipe) -> Array:
    """Each row's fold, or -1 if it is only learned from. Repeats and groups stay together."""
    import polars as pl

    history, lesson = record.history, record.lessons[0]
    targets = {each.target.name for each in record.lessons}
    keys = (
        [history.name(recipe.group)]
        if recipe.group
        else [name for name in history.names if name not in targets]
    )
    frame = pl.DataFrame(
        {
            name: history.numbers[name] if name in history.numbers else history.words[name].astype(str)
            for name in keys
        }
    )
    if not recipe.group:  # a row number would make every row differ
        frame = frame.select(
            [c for c in frame if c.n_unique() < len(c) or (c.dtype == pl.Float64 and (c != c.round()).any())]
            or frame
        )
    groups = (
        frame.with_row_index("#").select(pl.col("#").min().over(frame.columns)).to_series().to_numpy()
        if frame.width
        else np.arange(history.rows)
    )
    firsts, groups = np.unique(groups, return_inverse=True)
    if len(firsts) < 3:
        if recipe.group:
            raise InputError(
                f'"{recipe.group}" has {len(firsts)} groups, and checking a model needs at least 3.'
            )
        firsts = groups = np.arange(history.rows)
    values = np.zeros(history.rows)
    values[lesson.rows] = lesson.labs.values
    centred = lesson.labs.values - lesson.labs.values.mean()
    if (
        not lesson.target.classes
        and len(firsts) > 100
        and centred[1:] @ centred[:-1] > 0.5 * centred @ centred
    ):
        folds = (
            np.arange(len(firsts)) * 4 * FOLDS // len(firsts) % FOLDS
        )  # neighbours are alike: keep runs together
    else:  # dealt out in order of the target, so that each fold has its share of every class
        order = np.lexsort(
            (np.random.default_rng(0).random(len(firsts)), values[firsts] * bool(lesson.target.classes))
        )
        folds = np.argsort(order) % FOLDS
    return np.where((folds[groups] == 2) | (len(lesson) <= ONE_FOLD_ROWS), folds[groups], -1)
