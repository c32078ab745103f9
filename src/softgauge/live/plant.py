"""The plant file. docs/live.md describes each setting."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Meta, Struct, field

from softgauge.data.table import UTC_EPOCH, instant
from softgauge.durations import seconds, spoken
from softgauge.errors import InputError, suggestion
from softgauge.files import PathLike
from softgauge.tomlfile import plain_keys, read_toml, shaped

SHORTEST_PERIOD, LONGEST_PERIOD = 0.01, 86_400
BY_NAME = ("inputs", "outputs", "limits", "max_rate")
Positive = Annotated[float, Meta(gt=0)]
type Tables = dict[str, dict[str, Any]]


class Point(Struct, forbid_unknown_fields=True):
    """A tag, as `LINK:ADDRESS`. In the model's units, it is `raw * scale + offset`."""

    tag: str
    scale: float = 1.0
    offset: float = 0.0
    stale_after: str | None = None
    frozen_after: str | None = None

    def __post_init__(self) -> None:
        if not (self.scale and math.isfinite(self.scale + self.offset)):
            raise ValueError("scale and offset must be numbers, and scale cannot be 0")


class LabSource(Struct, forbid_unknown_fields=True):
    file: str | None = None
    read: dict[str, Any] = field(default_factory=dict)
    topic: str | None = None
    value: str | Point | None = None
    sampled: str | None = None
    delay: str | None = None
    target: str | None = None

    def __post_init__(self) -> None:
        if [self.file, self.topic, self.value].count(None) != 2:
            raise ValueError("a source of labs needs one of file, topic and value")
        if self.value and (self.sampled is None) == (self.delay is None):
            raise ValueError('a lab tag needs either the tag of its time, sampled = "...", or delay = "2h"')


class JobSettings(Struct, kw_only=True):
    model: str | None = None
    inputs: str | dict[str, str | Point] = field(default_factory=dict)
    outputs: dict[str, str | Point] = field(default_factory=dict)
    limits: tuple[float, float] | dict[str, tuple[float, float]] = field(default_factory=dict)
    max_rate: Positive | dict[str, Positive] = field(default_factory=dict)  # per minute
    when_bad: Literal["hold", "nan"] | None = None


class SensorSettings(JobSettings, kw_only=True):
    labs: str | LabSource | list[str | LabSource] = field(default_factory=list)
    transfer: str = "15min"

    @property
    def lab_sources(self) -> list[LabSource]:
        listed = self.labs if isinstance(self.labs, list) else [self.labs]
        return [LabSource(file=each) if isinstance(each, str) else each for each in listed]


class ControllerSettings(JobSettings, kw_only=True):
    model: str
    setpoint: float | None = None
    adapt: bool = True
    write: bool = False


class AdviserSettings(JobSettings, kw_only=True):
    sensor: str
    aim: dict[str, Any]
    every: str = "15min"
    write: bool = False


class AlarmSettings(Struct):
    watch: str
    low: float = -math.inf
    high: float = math.inf
    deadband: Annotated[float, Meta(ge=0)] = 0.0
    delay: str = "0"
    output: str | None = None

    def __post_init__(self) -> None:
        if not (self.low < self.high and (math.isfinite(self.low) or math.isfinite(self.high))):
            raise ValueError("an alarm needs low, high or both, with low below high")


class Settings(Struct):
    period: str
    store: str | None = None
    keep: str = "400 days"
    max_gb: Positive = 20.0
    timezone: str | None = None
    health: str | int | None = None
    publish: dict[str, Any] | None = None
    links: Tables = field(default_factory=dict)
    sensors: Tables = field(default_factory=dict)
    controllers: Tables = field(default_factory=dict)
    advisers: Tables = field(default_factory=dict)
    alarms: Tables = field(default_factory=dict)


@dataclass(frozen=True)
class Plant:
    path: Path
    settings: Settings
    period: float
    zone: ZoneInfo | None  # None is this machine's own
    jobs: dict[str, JobSettings]
    alarms: dict[str, AlarmSettings]

    def file(self, name: str) -> Path:
        if re.search(r"[\x00-\x1f]", name):  # TOML has read the \t of "C:\temp" as a tab
            raise InputError(f"{self.path}: write the path {name!r} in single quotes, for its backslashes.")
        return self.path.parent / name.replace("\\", "/")

    @property
    def store(self) -> Path:
        return self.file(self.settings.store or f"{self.path.stem}.db").resolve()

    @property
    def files(self) -> list[Path]:
        """All that the service reads or keeps."""
        names = [link.get("path") for link in self.settings.links.values()]
        for job in self.jobs.values():
            sources = job.lab_sources if isinstance(job, SensorSettings) else []
            names += [job.model, *(source.file for source in sources)]
        return [self.path, self.store, *(self.file(str(name)) for name in names if name)]

    @property
    def replays(self) -> bool:
        return any(link.get("replay") for link in self.settings.links.values())

    @property
    def health(self) -> tuple[str, int] | None:
        """Where `/health` and `/metrics` are served."""
        if (given := self.settings.health) is None:
            return None
        host, _, port = str(given).rpartition(":")
        if not port.isdecimal() or int(port) > 65535:
            raise InputError(f'{self.path}: health must be a port, such as 9464, or "HOST:PORT".')
        return host or "127.0.0.1", int(port)

    def job(self, name: str) -> JobSettings:
        if name not in self.jobs:
            raise InputError(f'{self.path} has no sensor "{name}". {suggestion(name, self.jobs)}')
        return self.jobs[name]

    def shown(self, time: int) -> datetime:
        return (UTC_EPOCH + timedelta(microseconds=time)).astimezone(self.zone)

    def instant(self, time: datetime) -> int:
        """A time without a zone is the plant's."""
        if time.tzinfo is None:
            time = time.replace(tzinfo=self.zone).astimezone(UTC)
        return instant(time)[0]


def read_plant(name: PathLike) -> Plant:
    path = Path(name)
    tables = plain_keys(read_toml(path))
    for key in tables.keys() & {"period", "keep"}:
        try:
            seconds(tables[key])
        except InputError as error:
            raise InputError(f"{path}, {key}: {error}") from error
    if "period" not in tables:
        raise InputError(f'{path} needs a line such as period = "10s", above its first [table].')
    settings = shaped(str(path), tables, Settings)
    settings.links = {key: plain_keys(table) for key, table in settings.links.items()}
    period = seconds(settings.period)
    if not SHORTEST_PERIOD <= period <= LONGEST_PERIOD:
        raise InputError(
            f"{path}: period must be from {spoken(SHORTEST_PERIOD)} to {spoken(LONGEST_PERIOD)}."
        )
    if seconds(settings.keep) < period:
        raise InputError(f"{path}: keep is shorter than one scan.")
    if settings.timezone and settings.timezone not in (zones := available_timezones()):
        raise InputError(
            f'{path}: there is no time zone "{settings.timezone}". {suggestion(settings.timezone, zones)}'
        )

    def section[Shape: Struct](title: str, shape: type[Shape]) -> dict[str, Shape]:
        return {
            name: shaped(f"{path}, [{title}.{name}]", _with_whole_names(table), shape)
            for name, table in getattr(settings, title).items()
        }

    jobs: dict[str, JobSettings] = {
        **section("sensors", SensorSettings),
        **section("controllers", ControllerSettings),
        **section("advisers", AdviserSettings),
    }
    if len(jobs) < len(settings.sensors) + len(settings.controllers) + len(settings.advisers):
        raise InputError(f"{path}: each sensor, controller and adviser needs a name of its own.")
    if not jobs and not settings.alarms:
        raise InputError(f"{path} has nothing to run. Add a table such as [sensors.purity].")
    zone = ZoneInfo(settings.timezone) if settings.timezone else None
    return Plant(path, settings, period, zone, jobs, section("alarms", AlarmSettings))


def _with_whole_names(job: dict[str, Any]) -> dict[str, Any]:
    return {
        key: dict(_undotted(value)) if key in BY_NAME and isinstance(value, dict) else value
        for key, value in plain_keys(job).items()
    }


def _undotted(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Most tags have a dot, and TOML takes an unquoted `FIC204.PV = ...` for a table within a table."""
    for name, value in table.items():
        if isinstance(value, dict) and value and value.keys().isdisjoint(Point.__struct_fields__):
            yield from ((f"{name}.{rest}", each) for rest, each in _undotted(value))
        else:
            yield name, value
