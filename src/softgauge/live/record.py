"""Reading the stored scans back."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from softgauge.live.store import Store

PAGE = 5000  # ticks in one read, so that a long one does not hold up the store's housekeeping
SCANS = """
    SELECT t.tick, t.time, layout, status, reason, numbers
    FROM ticks t CROSS JOIN scans s ON s.tick = t.tick AND s.sensor = ?
"""


class Layout(msgspec.Struct, frozen=True, omit_defaults=True):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    model: str | None = None
    shadow: str | None = None


class Scan(NamedTuple):
    """Among the numbers, None is a bad value."""

    tick: int
    time: int
    layout: Layout
    status: int
    reason: str
    numbers: list[Any]

    @property
    def inputs(self) -> dict[str, Any]:
        return dict(zip(self.layout.inputs, self.numbers, strict=False))

    @property
    def outputs(self) -> dict[str, Any]:
        return dict(zip(self.layout.outputs, self.numbers[len(self.layout.inputs) :], strict=True))


class Record:
    """One sensor's scans."""

    def __init__(self, store: Store, sensor: int) -> None:
        self.store, self.sensor = store, sensor
        self._layouts: dict[int, Layout] = {}

    @property
    def last_tick(self) -> int:
        return self.store.value("SELECT max(tick) FROM ticks") or 0

    def tick_before(self, time: float) -> int:
        """Scans after this tick are those from `time` on."""
        first = self.store.value("SELECT tick FROM ticks WHERE time >= ? ORDER BY time", time)
        return self.last_tick if first is None else first - 1

    def after(self, tick: int) -> Iterator[Scan]:
        """Up to the newest, even if more are stored meanwhile."""
        tick = max(tick, (self.store.value("SELECT min(tick) FROM ticks") or 1) - 1)
        while tick < (last := min(tick + PAGE, self.last_tick)):
            yield from self._scans("WHERE t.tick > ? AND t.tick <= ? ORDER BY t.tick", tick, last)
            tick = last

    def spread(self, since: float, count: int) -> list[Scan]:
        """At most `count` scans, evenly from that time to the newest."""
        first, last = self.tick_before(since), self.last_tick
        ticks = list(range(last, first, -max(1, -((first - last) // count))))
        return self._scans(
            "WHERE t.tick IN (SELECT value FROM json_each(?)) ORDER BY t.tick",
            msgspec.json.encode(ticks).decode(),
        )

    def newest(self) -> Scan | None:
        return next(iter(self._scans("WHERE t.tick = ?", self.last_tick)), None)

    def standing_at(self, time: int, before_tick: int) -> Scan | None:
        tick = "SELECT tick FROM ticks WHERE time <= ? AND +tick < ? ORDER BY time DESC"
        return next(iter(self._scans("WHERE t.tick = ?", self.store.value(tick, time, before_tick))), None)

    def _scans(self, condition: str, *given: Any) -> list[Scan]:
        rows = self.store.db.execute(SCANS + condition, (self.sensor, *given)).fetchall()
        for number in {row[2] for row in rows} - self._layouts.keys():
            text = self.store.value("SELECT description FROM layouts WHERE id = ?", number)
            self._layouts[number] = msgspec.json.decode(text, type=Layout)
        decode, layouts = msgspec.msgpack.decode, self._layouts
        return [
            Scan(tick, time, layouts[layout], status, reason, decode(numbers))
            for tick, time, layout, status, reason, numbers in rows
        ]
