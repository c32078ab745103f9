"""A sensor at work, scan by scan. Validation, replay and the live service all use this."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from softgauge.arrays import Array
from softgauge.data.table import MARKED_BAD, SECOND, cells_named, instant, number_in
from softgauge.errors import InputError
from softgauge.graph import NEVER
from softgauge.sensor import checks
from softgauge.sensor.recall import Recall

if TYPE_CHECKING:
    from softgauge.sensor.sensor import Sensor

OUTPUTS = ("status", "reason", "culprit", "estimate", "low", "high", "confidence")
MOST_WAITING = 1000
EXPLANATIONS = {
    "accepted": "",
    "held": "it is far from the estimate, and counts for little unless later results confirm it",
    "confirmed": "it confirms a shift",
    "rejected": "it is beyond the limits, or the inputs were bad when it was sampled",
}


class Receipt(NamedTuple):
    """What became of a lab result: accepted, held, confirmed, rejected, waiting or withdrawn."""

    outcome: str
    reason: str = ""


class Reading:
    """The first target's estimate in one scan. `reading["name"]` is that of any target."""

    __slots__ = ("_numbers", "_sensor", "_target")

    def __init__(self, sensor: Sensor, numbers: list[float], target: int = 0) -> None:
        self._sensor, self._numbers, self._target = sensor, numbers, target

    def __getitem__(self, target: str) -> Reading:
        return Reading(self._sensor, self._numbers, self._sensor.target_number(target))

    def _part(self, place: int) -> float:
        if self._numbers[0] == checks.BAD:
            return math.nan
        return self._numbers[3 + place * len(self._sensor.targets) + self._target]

    @property
    def value(self) -> Any:
        """A number, which is NaN if the status is bad; or a class, which is then None."""
        value, classes = self._part(0), self._sensor.targets[self._target].classes
        return value if not classes else None if math.isnan(value) else classes[int(value)]

    @property
    def low(self) -> float:
        return self._part(1)

    @property
    def high(self) -> float:
        return self._part(2)

    @property
    def confidence(self) -> float:
        return self._part(3)

    @property
    def status(self) -> str:
        return checks.STATUSES[int(self._numbers[0])]

    @property
    def reason(self) -> str:
        return self._sensor.reason(int(self._numbers[1]), int(self._numbers[2]))

    def __repr__(self) -> str:
        names = ("value", "low", "high", "status", "reason")
        return f"Reading({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"


class Tracker:
    """`also` names further outputs of the graph, which `scans` gives after the usual ones."""

    def __init__(self, sensor: Sensor, also: Sequence[str] = ()) -> None:
        from softgauge.graph.machine import Machine  # brings Numba
        from softgauge.sensor.ledger import Ledger

        self.sensor, self.machine = sensor, Machine(sensor.graph)
        self.time: int | None = None  # of the last scan
        self.ledgers = {k: Ledger(t.correction) for k, t in enumerate(sensor.targets) if t.correction}
        self.waiting: dict[tuple[int, int], float] = {}  # results sampled after the last scan
        seen = [f"seen {number}" for number in self.ledgers]
        self._shown = self.machine.addresses([*OUTPUTS, *also, *seen])
        self._reading = len(self.machine.addresses([*OUTPUTS, *also]))
        edges = [0, *accumulate(len(self.machine[name]) for name in seen)]
        self._seen = {k: slice(*edge) for k, edge in zip(self.ledgers, pairwise(edges), strict=True)}
        self.recall = Recall(edges[-1], sensor.period or 1.0, sensor.lab_delay or 0.0)
        self._names, self._zoned = [tag.name for tag in sensor.tags], None if sensor.period else False
        self._has_words = any(tag.words for tag in sensor.tags)
        self._row = np.empty((1, 1 + len(sensor.tags) + len(sensor.targets)))
        self._pack: Callable[..., None] = struct.Struct(f"{self._row.size}d").pack_into
        self._lab_times = [0] * len(sensor.targets)
        self.load_corrections()

    def step(self, time: Any, values: Mapping[str, Any]) -> Reading:
        """One scan. A tag that is absent or NaN has no new value; None or text marks it as bad."""
        now = self._instant(time) if self.sensor.period else 0
        elapsed = NEVER if self.time is None else (now - self.time) / SECOND
        if elapsed < 0:
            raise InputError(f"{time} is before the last scan. Scans must come in time order.")
        ages = [(now - then) / SECOND for then in self._lab_times]
        try:
            numbers = self._numbers(values) if self._has_words else map(values.__getitem__, self._names)
            self._pack(self._row, 0, elapsed, *numbers, *ages)
        except KeyError, struct.error:
            self._pack(self._row, 0, elapsed, *self._numbers(values), *ages)
        out = self.machine.rows(self._row, self._shown)[0]
        self.time = now
        if self.ledgers and now >= self.recall.next_slot:
            self.recall.add(now, out[self._reading :])
        if self.waiting:
            self._apply_waiting(out)
        return Reading(self.sensor, out[: self._reading].tolist())

    def scans(self, times: Array, values: Array) -> Array:
        """Many steps at once. Returns `OUTPUTS` side by side. Only the last row sees waiting results."""
        rows = np.empty((len(times), self._row.size))
        rows[0, 0] = NEVER if self.time is None else (times[0] - self.time) / SECOND
        rows[1:, 0] = (times[1:] - times[:-1]) / SECOND
        rows[:, 1 : 1 + len(self._names)] = values
        rows[:, 1 + len(self._names) :] = (times[:, None] - self._lab_times) / SECOND
        out = self.machine.rows(rows, self._shown)
        self.time = int(times[-1])
        if self.ledgers:
            self.recall.add_many(times, out[:, self._reading :])
        if self.waiting:
            self._apply_waiting(out[-1])
        return out[:, : self._reading]

    def lab(self, sampled: Any, value: float | None, target: str | None = None) -> Receipt:
        """A result counts from the next scan. Another for its time amends it, and None withdraws it."""
        if target is None and len(self.sensor.targets) > 1:
            raise InputError(
                f"Say which target the result is for: {', '.join(t.name for t in self.sensor.targets)}."
            )
        if value is not None and not math.isfinite(number_in(value)):
            raise InputError(f"The lab result {value!r} is not a number.")
        number = 0 if target is None else self.sensor.target_number(target)
        return self.record(number, self._instant(sampled), None if value is None else float(value))

    def record(self, target: int, sampled: int, value: float | None) -> Receipt:
        """As `lab`, for a target's number and a time in microseconds."""
        from softgauge.sensor.ledger import Entry

        if (ledger := self.ledgers.get(target)) is None:
            return Receipt("rejected", "this sensor takes no lab correction")
        known = ledger.find(sampled)
        if value is None:
            if known:
                ledger.withdraw(sampled)
            elif self.waiting.pop((sampled, target), None) is None:
                return Receipt("rejected", "there is no result for that time that can be withdrawn")
            self.load_corrections()
            return Receipt("withdrawn")
        if sampled <= ledger.settled[1]:
            return Receipt("rejected", "the model has already learned from results up to a later time")
        if self.time is None or sampled > self.time:
            if len(self.waiting) >= MOST_WAITING:
                raise InputError(f"{MOST_WAITING} results already lie after the last scan. Check the clock.")
            self.waiting[sampled, target] = value
            return Receipt("waiting", "it was sampled after the last scan")
        if not known or known.value != value:
            recalled = self.recall.at(sampled) if self.time - sampled <= self.recall.horizon else None
            if not known and recalled is None:
                return Receipt("rejected", "there is no record of the inputs when it was sampled")
            known = Entry(sampled, value, known.seen if known else recalled[self._seen[target]].copy())  # type: ignore[index]
            ledger.put(known)
            self.load_corrections()
        return Receipt(known.outcome, EXPLANATIONS[known.outcome])

    def load_corrections(self) -> None:
        """Show the ledgers' states to the graph, whose inputs end with them."""
        start = self._row.size
        for number, ledger in self.ledgers.items():
            self.machine.memory[start : start + len(ledger.state)] = ledger.state
            self._lab_times[number], start = ledger.time, start + len(ledger.state)

    def _apply_waiting(self, out: Array) -> None:
        assert self.time is not None
        if due := sorted(key for key in self.waiting if key[0] <= self.time):
            for sampled, target in due:
                self.record(target, sampled, self.waiting.pop((sampled, target)))
            self.machine["ages"][:] = [(self.time - then) / SECOND for then in self._lab_times]
            self.machine.redo("ages")
            out[:] = self.machine.memory[self._shown]

    def _instant(self, time: Any) -> int:
        now, zoned = instant(time)
        if zoned is not self._zoned and not isinstance(time, float | int):
            if self._zoned is not None and self.sensor.period:
                raise InputError(
                    f"Some times have a zone and some, such as {time}, differ. Give them all alike."
                )
            self._zoned = zoned
        return now

    def _numbers(self, values: Mapping[str, Any]) -> list[float]:
        return [
            tag.code(cell) if tag.words and cell is not None else number_in(cell, MARKED_BAD)
            for tag, cell in zip(self.sensor.tags, cells_named(self._names, values), strict=True)
        ]
