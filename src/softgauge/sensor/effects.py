"""What each tag does to the estimate, found by trying it on the sensor itself."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from softgauge.arrays import Array
from softgauge.data.table import SECOND
from softgauge.graph import short
from softgauge.sensor.tracker import Tracker

if TYPE_CHECKING:
    from softgauge.sensor.sensor import Sensor

NUDGE = 0.05  # standard deviations
TIMES = 48


class Effect(Struct, omit_defaults=True):
    """The mean response to a step of one unit, and the lag with dead time that is most like it."""

    tag: str
    share: float
    gain: float | None = None  # None for a tag of words
    delay: float = 0.0
    lag: float = 0.0
    response: tuple[float, ...] = ()  # at `response_times`


def response_times(period: float, memory: float) -> Array:
    if not memory:
        return np.array([period])
    return period * np.unique(np.geomspace(1, max(memory / period, 8), TIMES).round())


def effects(sensor: Sensor, points: Array) -> list[list[Effect]]:
    """For each target, every tag's effect at these rows of inputs, the largest share first."""
    times, probe = response_times(sensor.period, sensor.memory), Probe(sensor)
    steady = [probe.response(point, point, times) for point in points]
    found = []
    for place, tag in enumerate(sensor.tags):
        moves = []
        for count, (point, base) in enumerate(zip(points, steady, strict=True)):
            stepped = point.copy()
            step = NUDGE * tag.spread * (1 if point[place] < tag.usual else -1)
            stepped[place] = (point[place] + 1 + count) % len(tag.words) if tag.words else point[place] + step
            moves.append(
                (probe.response(point, stepped, times) - base) / (2 * tag.spread if tag.words else step)
            )
        found.append(np.array(moves))
    responses = np.array(found)  # tag, point, time, target
    sizes = np.sqrt((np.abs(responses).max(axis=2) ** 2).mean(axis=1)) * [[tag.spread] for tag in sensor.tags]
    shares = sizes / (sizes.sum(axis=0) + 1e-300)
    return [
        sorted(
            (
                Effect(tag.name, share)
                if tag.words or target.classes
                else _effect(tag.name, share, times, response, sensor.period)
                for tag, share, response in zip(
                    sensor.tags, short(shares[:, k], 3).tolist(), responses.mean(axis=1)[..., k], strict=True
                )
            ),
            key=lambda effect: -effect.share,
        )
        for k, target in enumerate(sensor.targets)
    ]


def _effect(tag: str, share: float, times: Array, response: Array, period: float) -> Effect:
    gain = float(short(response[-1], 4))
    if len(times) == 1 or not gain:
        return Effect(tag, share, gain)
    since = times - period / 2  # the step falls between two scans
    delays = period * np.unique(np.geomspace(1, times[-1] / period, 80).round()) - period
    lags = np.geomspace(period / 10, times[-1], 60)
    shapes = 1 - np.exp(-np.maximum(since - delays[:, None, None], 0) / lags[:, None])
    delay, lag = np.unravel_index(((shapes - response / gain) ** 2).sum(axis=2).argmin(), shapes.shape[:2])
    fitted = short([delays[delay], lags[lag] * bool(lag)], 3).tolist()
    return Effect(tag, share, gain, *fitted, tuple(short(response, 3).tolist()))  # type: ignore[call-arg]


def moved_by(sensor: Sensor, times: Array, values: Array, since: int, target: int) -> tuple[float, Array]:
    """What the last estimate owes to the moves of all tags, and of each, since the row `since`."""
    probe = Probe(sensor)
    now = probe.run(times, values)[-1, target]

    def without(places: Array | slice) -> float:
        held = values.copy()
        held[since:, places] = values[since, places]
        return now - probe.run(times, held)[-1, target]

    return without(slice(None)), np.array([without(np.array([place])) for place in range(len(sensor.tags))])


class Probe:
    """A sensor that starts afresh for each run, with its correction held as it was fitted."""

    def __init__(self, sensor: Sensor) -> None:
        self.machine = Tracker(sensor).machine
        self.fresh, self.targets = self.machine.memory.copy(), sensor.targets
        self.tremor = np.array([1e-9 * tag.spread * (not tag.words) for tag in sensor.tags])
        self.shown = self.machine.addresses(["confidence" if t.classes else "estimate" for t in self.targets])
        self.shown = self.shown[:: len(self.targets) + 1].copy()

    def run(self, times: Array, values: Array) -> Array:
        self.machine.memory[:] = self.fresh
        alive = values + np.outer(np.arange(len(values)) % 2, self.tremor)  # or it would count as frozen
        elapsed = np.append(1e30, np.diff(times) / SECOND)
        return self.machine.rows(np.column_stack([elapsed, alive]), self.shown)

    def response(self, before: Array, after: Array, times: Array) -> Array:
        return self.run(np.append(0, times) * SECOND, np.vstack([before, np.tile(after, (len(times), 1))]))[
            1:
        ]
