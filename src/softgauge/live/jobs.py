"""What happens for each sensor, controller or adviser in a scan: read, work, write, record."""

import logging
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

import msgspec

from softgauge.errors import InputError, suggestion
from softgauge.live.journal import Journal, log
from softgauge.live.links import Links
from softgauge.live.plant import JobSettings, Plant, Point
from softgauge.live.points import Input, Outputs
from softgauge.live.record import Layout
from softgauge.live.roles import Roles, feeding
from softgauge.sensor import Tag
from softgauge.sensor.checks import BAD, GOOD, STATUSES, UNCERTAIN

type Result = tuple[int, str, dict[str, Any]]  # a status, its reason, and the values that there are
QUIET_SCANS = 20  # a flickering status is logged no more often, unless it turns bad
encode = msgspec.msgpack.Encoder().encode


@dataclass
class Site:
    """What the jobs share."""

    plant: Plant
    links: Links
    journal: Journal
    load: Callable[[Path], Any]
    background: Executor
    stopping: Event = field(default_factory=Event)
    jobs: dict[str, Job] = field(default_factory=dict)
    trouble: str = ""  # while there is any, no status is good


class Job:
    """By itself it records tags. A subclass computes something from them in `work`."""

    acts: Sequence[str] = ()  # the columns that move the plant, where a missing value must just be left out

    def __init__(self, site: Site, roles: Roles, settings: JobSettings) -> None:
        self.site, self.name, self.id, self.settings = site, roles.name, roles.id, settings
        self.status, self.reason = BAD, "it has not been scanned yet"
        self.values: dict[str, Any] = {}
        self.read: list[Any] = []
        self._logged: tuple[int, int | None] = -QUIET_SCANS, None
        self._failure = ""

    def wire(
        self, points: Mapping[str, str | Point], outputs: Mapping[str, str], numeric: Container[str] = ()
    ) -> None:
        self.inputs = {name: Input(self.site.links, point, name in numeric) for name, point in points.items()}
        self.names = tuple(self.inputs)
        self.outputs = Outputs(self.site.links, self.settings, outputs, self.acts)

    def lay_out(self, columns: Sequence[str], model: str | None = None, shadow: str | None = None) -> None:
        self.columns = tuple(columns)
        self._layout = self.site.journal.layout(Layout(self.names, self.columns, model, shadow))

    def work(self, tick: int, time: int) -> Result:
        missing = [name for name, value in zip(self.names, self.read, strict=True) if value is None]
        status = GOOD if not missing else BAD if len(missing) == len(self.names) else UNCERTAIN
        return status, f"{missing[0]} is missing" if missing else "", {}

    def written(self) -> Mapping[str, Any]:
        """`values` as numbers."""
        return self.values

    def scan(self, tick: int, time: int) -> tuple[Any, ...]:
        """Returns its row for the store."""
        self.read = [each.read() for each in self.inputs.values()]
        try:
            status, reason, self.values = self.work(tick, time)
        except Exception as error:  # one job's fault must not stop the others
            status, reason, self.values = BAD, f"it failed: {error!r}", {}
            if reason != self._failure:
                log.exception("%s failed", self.name)
            self._failure = reason
        if status != BAD and (problem := self.outputs.problem):
            status, reason = BAD, problem
        elif status == GOOD and (problem := self.site.trouble or self.outputs.own_problem):
            status, reason = UNCERTAIN, problem
        elif reason.endswith("is missing"):
            named = self.inputs.get(reason.removesuffix(" is missing"))
            reason += f" ({named.cause})" if named and named.cause else ""
        self.status, self.reason = status, reason
        self.outputs.send(self.written(), status)
        if status != self._logged[1] and (status == BAD or tick >= self._logged[0] + QUIET_SCANS):
            level = logging.WARNING if status == BAD else logging.INFO
            log.log(level, "%s is %s", self.name, STATUSES[status] + (reason and f": {reason}"))
            self._logged = tick, status
        numbers = self.read + [self.values.get(column) for column in self.columns]
        return tick, self.id, self._layout, status, reason, encode(numbers)

    def stop(self) -> None:
        self.status, self.reason, self.values = BAD, "the service has stopped", {}
        self.outputs.send({}, BAD)


class Recorder(Job):
    def __init__(self, site: Site, roles: Roles, settings: JobSettings) -> None:
        super().__init__(site, roles, settings)
        if isinstance(settings.inputs, str) or not settings.inputs:
            raise InputError('give a model; or, just to record tags, inputs = { NAME = "LINK:ADDRESS" }.')
        self.wire(settings.inputs, {name: name for name in settings.inputs})
        self.lay_out([])

    def written(self) -> Mapping[str, Any]:
        return {
            name: value for name, value in zip(self.names, self.read, strict=True) if isinstance(value, float)
        }


def points_for(tags: Sequence[Tag], inputs: str | Mapping[str, str | Point]) -> dict[str, str | Point]:
    """The inputs under the model's own names. Further ones are recorded, for a later model to use."""
    if isinstance(inputs, str):
        return {tag.name: f"{inputs}:{tag.name}" for tag in tags}
    fed = feeding([tag.name for tag in tags], inputs)
    if absent := [tag.name for tag in tags if tag.name not in fed and not tag.optional]:
        spare = [name for name in inputs if name not in fed.values()]
        hint = suggestion(absent[0], spare).replace("Did you mean", "Is it").replace("There are", "Not used")
        raise InputError(
            f"inputs lacks {', '.join(map(repr, absent))}, which the model needs. {hint}".strip()
        )
    tag_of = {name: tag for tag, name in fed.items()}
    return {tag_of.get(name, name): point for name, point in inputs.items()}
