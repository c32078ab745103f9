"""The calibrated meter as a sensor, and its correction in the field."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from softgauge.apps.oxygen.calibration import Calibration
from softgauge.apps.oxygen.points import OXYGEN
from softgauge.arrays import Array
from softgauge.build.cases import range_tag, student_reach
from softgauge.data.aliases import needed_column
from softgauge.data.reading import read_like
from softgauge.errors import InputError
from softgauge.graph import Graph, Signal, join, where
from softgauge.graph.operations import Constant
from softgauge.sensor import Draft, Opinion, Sensor, Tag, Target
from softgauge.sensor.checks import BAD, UNUSUAL
from softgauge.sensor.given import as_given, is_given
from softgauge.sensor.replay import replay
from softgauge.sensor.scores import MEAN, Comparison

FIELD_CHECK = "field check gain and offset"
IMPOSSIBLE = 5.0  # points beyond 0 to 100 %
LEAST_APART, MOST_DRIFT = 15.0, 10.0  # points: between a check's two gases, and from the calibration
FINISHED_ERROR = 1.5  # points that makers state for a finished value


class Oxygen(Sensor, kw_only=True):
    """The first target is the oxygen. `checked` holds the last field check's (shown, true) pairs."""

    checked: list[tuple[float, float]] = []  # noqa: RUF012 - msgspec copies an empty default

    def reason(self, code: int, culprit: int) -> str:
        own = "the reading is beyond the calibration, or impossible, as when a cycle is missed"
        return own if code == UNUSUAL else super().reason(code, culprit)

    @property
    def field_check(self) -> list[float]:
        """The gain and the offset."""
        for operation in self.graph.operations:
            if isinstance(operation, Constant) and operation.name == FIELD_CHECK:
                return operation.values
        raise InputError("This meter's file has no place for a field check. Fit it again.")

    def pairs_in(self, data: Any, oxygen: str | None = None, **options: Any) -> list[tuple[float, float]]:
        """What the meter shows, and the reference, for readings of one or two known gases."""
        table = read_like(data, self.reading, options)
        truth = table.numbers[needed_column(table, OXYGEN, oxygen, "--oxygen", "the check gas's oxygen")]
        run = replay(self, table, {}, ["unlimited"])
        usable = np.isfinite(truth) & (run.status != BAD)
        if not usable.any():
            raise InputError(f"{table.source} has no row with both a usable reading and a reference.")
        shown, truth = run.also[usable, 0], truth[usable]
        rich = truth > (truth.min() + truth.max()) / 2 if np.ptp(truth) >= LEAST_APART else truth < -np.inf
        return [
            (float(np.median(shown[gas] - truth[gas]) + np.median(truth[gas])), float(np.median(truth[gas])))
            for gas in (~rich, rich)
            if gas.any()
        ]

    def corrected(self, pairs: Sequence[tuple[float, float]]) -> Oxygen:
        """One (shown, true) pair moves the zero. Two set the span as well."""
        if len(pairs) not in (1, 2) or not all(
            -10 < shown < 110 and 0 <= true <= 100 for shown, true in pairs
        ):
            raise InputError("A field check takes one or two points, in percent, such as --point 20.1=20.9")
        (gain, offset), (shown, true) = self.field_check, np.transpose(pairs)
        raw = (shown - offset) / gain
        if len(pairs) == 2:
            if min(np.ptp(true), np.ptp(raw)) < LEAST_APART:
                raise InputError(
                    f"Two check gases must be {LEAST_APART:g} points apart. Give only one point."
                )
            gain = float((true[1] - true[0]) / (raw[1] - raw[0]))
        offset = float(true[0] - gain * raw[0])
        if (drift := max(abs(gain * end + offset - end) for end in (21, 95))) > MOST_DRIFT:
            raise InputError(
                f"That check would move the reading by {drift:.1f} points, which is a fault and not drift. "
                "Check the gas and the typing; if both are right, calibrate again."
            )
        operations = [
            replace(each, values=[gain, offset]) if each.name == FIELD_CHECK else each
            for each in self.graph.operations
        ]
        return replace(self, graph=Graph(operations, self.graph.outputs), checked=list(pairs))


def meter_of(made: Calibration, **fields: Any) -> Oxygen:
    points, kept = made.points, made.kept
    least_spans = dict.fromkeys(points.transit, 0.0) | {points.temperature: 4.0}
    draft = Draft(
        [range_tag(points.table, name, points[name][kept], span) for name, span in least_spans.items()]
    )
    # The law holds beyond the calibrated range, so it gets the readings as they are.
    readings = where(is_given(given := as_given(draft)), given, draft.values)
    *times, temperature = (readings[place] for place in range(len(least_spans)))
    celsius = points.celsius(temperature)
    rough = made.laws(times, celsius, made.start)
    inputs = (join([rough[0], celsius, *rough[1:]]) - made.centre) / made.spread
    laws = made.laws(times, celsius, [fit.constants for fit in made.fits])
    reach, novelties, validation = student_reach(int(kept.sum()) - 3), [], {}
    for number, (name, law, fit) in enumerate(zip(points.references, laws, made.fits, strict=True)):
        added, variance = fit.signal(inputs)
        value, truth = (law + added).named("law and network"), points[name][kept]
        if not number:
            value = unlimited = _add_oxygen(draft, name, value, variance, reach)
        else:
            draft.add_number(
                Target(name, points.table.units.get(name, "")), [Opinion(value, variance)], reach
            )
        novelties.append((value - (truth.min() + truth.max()) / 2).map("abs") / (0.6 * np.ptp(truth)))
        validation[name] = _compared(truth, made.estimates(number)[kept], reach * fit.variances[kept] ** 0.5)
    draft.novelty = join(novelties).reduce("max")
    for novelty in novelties[1:]:  # a missed cycle shows as a flow of several times the range
        draft.refuse(novelty > 2.5)
    scores = {name: score for name, each in validation.items() if (score := each.score())}
    return draft.finish({"unlimited": unlimited}, kind=Oxygen, validation=scores, **fields)


def finished_meter(tag: str) -> Oxygen:
    """For a meter that sends oxygen, not times: it passes `tag` on, so that a field check can correct it."""
    draft = Draft([Tag(tag, 0, 100, 21, unit="%")])
    variance = draft.builder.constant((FINISHED_ERROR / 1.645) ** 2)
    unlimited = _add_oxygen(draft, f"{tag}_corrected", draft.values, variance, 1.645)
    return draft.finish({"unlimited": unlimited}, kind=Oxygen)


def _add_oxygen(draft: Draft, name: str, value: Signal, variance: Signal, reach: float) -> Signal:
    check = draft.builder.constant([1.0, 0.0]).named(FIELD_CHECK)
    value = value * check[0] + check[1]
    draft.refuse(1 - ((value - 50).map("abs") < 50 + IMPOSSIBLE))
    draft.add_number(Target(name, "%", limits=(0.0, 100.0)), [Opinion(value, variance)], reach)
    return value


def _compared(truth: Array, estimate: Array, half: Array) -> Comparison:
    baselines = {MEAN: np.full(len(truth), truth.mean())}
    return Comparison(np.arange(len(truth)), truth, estimate, estimate - half, estimate + half, baselines)
