"""How well a sensor did, beside what the lab results alone would have told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from softgauge.arrays import Array
from softgauge.data.labs import Labs, rows_at
from softgauge.data.table import Table
from softgauge.sensor.replay import Replay, replay

if TYPE_CHECKING:
    from softgauge.sensor.sensor import Sensor

LAST_LAB, RECENT_LABS, MEAN = "holding the last lab", "the mean of the last 8 labs", "the long-run mean"
COMMONEST = "always naming the commonest class"
LEAST_SCORED = 5


class Score(Struct, kw_only=True, omit_defaults=True):
    """For a class, an error is 1 where it is wrong, so `mse` is the share of wrong answers."""

    results: int
    unanswered: int = 0  # results at which the status was bad
    sse: float
    mse: float
    rmse: float
    bias: float | None = None
    r2: float | None = None
    coverage: float | None = None
    accuracy: float | None = None
    baselines: dict[str, float]  # each one's RMSE
    decision: str
    verdict: str


@dataclass(frozen=True)
class Comparison:
    """One entry for each result. For a class, `truth` and `estimate` are places among the classes."""

    rows: Array
    truth: Array
    estimate: Array
    low: Array
    high: Array
    baselines: dict[str, Array]
    classes: bool = False

    def errors(self, estimate: Array) -> Array:
        answered = np.isfinite(self.estimate)
        return (1.0 * (estimate != self.truth) if self.classes else estimate - self.truth)[answered]

    def score(self) -> Score | None:
        errors, answered = self.errors(self.estimate), np.isfinite(self.estimate)
        if not len(errors):
            return None
        others = {name: self.errors(estimate) for name, estimate in self.baselines.items()}
        mse, truth = float(np.mean(errors**2)), self.truth[answered]
        decision, verdict = _verdict(errors, others, self.classes, 1 - answered.mean())
        score = Score(
            results=len(errors),
            unanswered=int((~answered).sum()),
            sse=mse * len(errors),
            mse=mse,
            rmse=mse**0.5,
            baselines={name: float(np.sqrt(np.mean(other**2))) for name, other in others.items()},
            decision=decision,
            verdict=verdict,
        )
        if self.classes:
            score.accuracy = 1 - mse
        else:
            score.bias, score.r2 = float(errors.mean()), float(1 - mse / truth.var()) if truth.var() else None
            score.coverage = float(np.mean((self.low[answered] <= truth) & (truth <= self.high[answered])))
        return score


def compared_in_time(
    sensor: Sensor, table: Table, labs: Mapping[int, Labs], after: int | None = None, also: Sequence[str] = ()
) -> tuple[Replay, dict[int, Comparison]]:
    """Each result sampled `after` that time meets the estimate that stood before it was known."""
    later = {
        k: replace(each, reported=np.maximum(each.reported, each.sampled + 1)) for k, each in labs.items()
    }
    run, comparisons = replay(sensor, table, later, also), {}
    for number, each in later.items():
        known = each.final()
        rows = rows_at(table, known.sampled)
        newest = known.newest_known(known.sampled)
        scored = (
            (rows >= 0) & (newest >= 0) & (known.sampled > (known.sampled[0] if after is None else after))
        )
        newest, sums = newest[scored], np.concatenate([[0], np.cumsum(known.values)])
        classes, oldest = bool(sensor.targets[number].classes), np.maximum(newest - 7, 0)
        baselines = (
            {COMMONEST: np.full(len(newest), _commonest(known.values))}
            if classes
            else {
                LAST_LAB: known.values[newest],
                RECENT_LABS: (sums[newest + 1] - sums[oldest]) / (newest + 1 - oldest),
                MEAN: sums[newest + 1] / (newest + 1),
            }
        )
        estimate, low, high, _ = run.parts(number)[:, rows[scored]]
        comparisons[number] = Comparison(
            rows[scored], known.values[scored], estimate, low, high, baselines, classes
        )
    return run, comparisons


def compared_by_row(run: Replay, number: int, truth: Array) -> Comparison:
    """For unrelated rows. `truth` is NaN where it is not known."""
    rows, classes = np.flatnonzero(np.isfinite(truth)), bool(run.sensor.targets[number].classes)
    usual = {COMMONEST: _commonest(truth[rows])} if classes else {MEAN: truth[rows].mean()}
    estimate, low, high, _ = run.parts(number)[:, rows]
    baselines = {name: np.full(len(rows), value) for name, value in usual.items()}
    return Comparison(rows, truth[rows], estimate, low, high, baselines, classes)


def _commonest(codes: Array) -> float:
    return float(np.bincount(codes.astype(int)).argmax())


def _verdict(errors: Array, others: dict[str, Array], classes: bool, unanswered: float) -> tuple[str, str]:
    """A sensor must beat the best way of doing without it, by more than chance would give."""
    if len(errors) < LEAST_SCORED:
        return "do not deploy", f"Do not deploy yet: only {len(errors)} results could be checked."
    rival = min(others, key=lambda name: np.sum(others[name] ** 2))
    ratios = {
        name: ((np.sum(errors**2) + 1e-300) / (np.sum(other**2) + 1e-300)) ** (1 if classes else 0.5)
        for name, other in others.items()
    }
    # Neighbouring errors are alike, so the evidence is counted in runs of them.
    gains = np.array(
        [run.mean() for run in np.array_split(np.abs(others[rival]) - np.abs(errors), min(len(errors), 30))]
    )
    sureness = gains.mean() / (gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-300)
    shown = [name for name in others if name in (LAST_LAB, rival)]
    facts = " and ".join(
        f"{abs(1 - ratios[name]):.0%} {'below' if ratios[name] <= 1 else 'above'} that of {name}"
        for name in shown
    )
    facts = f"over {len(errors)} results, its error is {facts}."
    if ratios[rival] > 0.95 or sureness < 1.3:
        return "do not deploy", f"Do not deploy: {facts} That is no sure gain on doing without it."
    if unanswered > 0.2:
        return (
            "use with care",
            f"Use with care: {facts} But it had no estimate for {unanswered:.0%} of the results.",
        )
    if ratios[rival] > 0.85 or sureness < 2.2:
        return "use with care", f"Use with care: {facts} The gain is small, or rests on few results."
    return "deploy", f"Fit to deploy: {facts}"
