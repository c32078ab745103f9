"""Alarms on the low and high limits of a tag or an estimate."""

import logging
from collections.abc import Callable
from typing import Any

from softgauge.data.table import SECOND, column_name
from softgauge.durations import seconds
from softgauge.errors import InputError, suggestion
from softgauge.live.jobs import Site
from softgauge.live.plant import AlarmSettings
from softgauge.live.points import Input, Output

NORMAL, NO_VALUE = "normal", "no value"


class Alarm:
    """Not knowing is an alarm too: a dead meter must not look like pure oxygen."""

    def __init__(self, site: Site, name: str, settings: AlarmSettings) -> None:
        self.site, self.name, self.settings = site, name, settings
        self.state, self._delay = NO_VALUE, seconds(settings.delay) * SECOND
        self._watched = _watched(site, settings.watch)
        self._output = Output(site.links, settings.output) if settings.output else None
        self._abnormal_since: int | None = None
        self._scanned = False

    def scan(self, time: int) -> None:
        value = self._watched()
        state = self._state_for(value)
        self._abnormal_since = None if state == NORMAL else min(self._abnormal_since or time, time)
        if self._abnormal_since and self.state == NORMAL and time - self._abnormal_since < self._delay:
            state = NORMAL
        if state != self.state or not self._scanned:
            shown = self.settings.watch + (f" is {value:.6g}" if isinstance(value, float) else "")
            text = (
                f"alarm {self.name} is {NORMAL}"
                if state == NORMAL
                else f"ALARM {self.name}, {state}: {shown}"
            )
            self.site.journal.event(None, text, logging.INFO if state == NORMAL else logging.WARNING)
        self.state, self._scanned = state, True
        if self._output:
            self._output.write(float(state != NORMAL))

    def stop(self) -> None:
        self.state = NO_VALUE
        if self._output:
            self._output.write(1.0)

    def _state_for(self, value: Any) -> str:
        limits = self.settings
        if not isinstance(value, float) or value != value:
            return NO_VALUE
        if value < limits.low + limits.deadband * (self.state == "low"):
            return "low"
        return "high" if value > limits.high - limits.deadband * (self.state == "high") else NORMAL


def _watched(site: Site, what: str) -> Callable[[], Any]:
    name = max((name for name in site.jobs if f"{what}.".startswith(f"{name}.")), key=len, default=None)
    if name is None:
        if ":" not in what:
            raise InputError(
                f"watch must be SENSOR, SENSOR.COLUMN or LINK:ADDRESS. {suggestion(what, site.jobs)}"
            )
        return Input(site.links, what).read
    job = site.jobs[name]
    known = [*job.columns, *job.names]
    column = column_name(what[len(name) + 1 :] or known[0], known, f'The sensor "{name}"')
    if column in job.columns:
        return lambda: job.values.get(column)
    return lambda: job.read[job.names.index(column)]
