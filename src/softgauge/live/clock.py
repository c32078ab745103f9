"""When to scan, and what time to call it, whatever is done to the computer's clock."""

import time
from collections.abc import Iterator
from threading import Event

from softgauge.data.table import SECOND

SMALL_STEP = 60 * SECOND  # a clock set back by less is waited for, at half speed


class Clock:
    """Scans fall on the clock's beat: every ten seconds means at :00, :10 and so on."""

    def __init__(self, period: float, last: int) -> None:
        self.period, self.last = round(period * SECOND), last
        self.missed = 0
        self.stepped = 0.0  # seconds by which the clock has jumped since the scan before

    def times(self, stopping: Event) -> Iterator[int]:
        wall, steady = _now()
        beat = wall - wall % min(self.period, SECOND)  # the first scan does not wait
        while not stopping.is_set():
            behind = 0 <= self.last - beat < SMALL_STEP
            self.last = self.last + min(self.period // 2, SECOND) if behind else beat
            yield self.last
            due = steady - wall + beat - beat % self.period + self.period
            _sleep_until(due, stopping)
            offset, (wall, steady) = wall - steady, _now()
            jump = wall - steady - offset
            self.stepped = jump / SECOND if abs(jump) > SECOND else 0.0
            self.missed += max(0, steady - due) // self.period
            beat = (wall + self.period // 20) // self.period * self.period


def paced(times: Iterator[int], speed: float | None, stopping: Event) -> Iterator[int]:
    """A replay's times, at `speed` times the real pace, or else as fast as they can be taken."""
    origin = None
    for each in times:
        origin = origin or (each, _now()[1])
        if speed:
            _sleep_until(origin[1] + (each - origin[0]) / speed, stopping)
        if stopping.is_set():
            return
        yield each


def _sleep_until(steady: float, stopping: Event) -> None:
    while (left := steady - _now()[1]) > 0 and not stopping.is_set():
        time.sleep(min(left / SECOND, 0.1))  # unlike a wait, Windows lets Ctrl+C break this


def _now() -> tuple[int, int]:
    return time.time_ns() // 1000, time.monotonic_ns() // 1000
