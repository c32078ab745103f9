"""A plant at a glance, read from its store."""

import time
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from softgauge.data.table import SECOND
from softgauge.durations import Duration, seconds
from softgauge.files import PathLike
from softgauge.live import upkeep
from softgauge.live.plant import AdviserSettings, ControllerSettings, Plant, read_plant
from softgauge.live.record import Record
from softgauge.live.roles import Roles, opened, outline, roles_of
from softgauge.live.store import Store, is_served
from softgauge.sensor.checks import STATUSES

KINDS = {ControllerSettings: "controller", AdviserSettings: "adviser"}
STALLED = "the service is storing no scans: it is starting, or its disk is full"


class Value(Struct):
    name: str
    unit: str
    value: float | str | None
    low: float | None
    high: float | None


class State(Struct):
    name: str
    kind: str
    status: str
    reason: str
    time: datetime | None
    values: list[Value]
    model: str | None
    shadow: str | None
    previous: str | None
    advice: str


class Overview(Struct):
    running: bool
    scanned: datetime | None
    period: float
    store_problem: str
    links: dict[str, str]
    alarms: dict[str, str]
    sensors: list[State]


class Event(Struct):
    time: datetime
    sensor: str | None
    text: str


def overview(plant_file: PathLike) -> Overview:
    """What a service left behind when it stopped or stalled is never shown as current."""
    plant = read_plant(plant_file)
    with Store(plant.store) as store:
        running, last = is_served(plant.store), store.value("SELECT time FROM ticks ORDER BY tick DESC")
        fresh = last and (plant.replays or time.time() - last / SECOND < 3 * plant.period + 3)
        absent = "" if running else "the service is not running"
        if running and not fresh:
            absent = STALLED if last else "it is starting"
        facts = msgspec.json.decode(store.value("SELECT value FROM facts WHERE name = 'state'") or "{}")
        return Overview(
            running,
            last and plant.shown(last),
            plant.period,
            absent * (absent == STALLED),
            dict.fromkeys(plant.settings.links, absent) if absent else facts.get("links", {}),
            dict.fromkeys(plant.alarms, "no value") if absent else facts.get("alarms", {}),
            [_state(plant, store, roles_of(store, plant, name), absent) for name in plant.jobs],
        )


def _state(plant: Plant, store: Store, roles: Roles, absent: str) -> State:
    scan = None if absent else Record(store, roles.id).newest()
    shown = (scan.outputs or scan.inputs) if scan else {}
    if roles.active:
        units = {target.name: target.unit for target in outline(store.model_file(roles.active)).targets}
    else:
        units = dict.fromkeys(shown, "")
    return State(
        roles.name,
        KINDS.get(type(plant.jobs[roles.name]), "sensor" if roles.active else "record"),
        STATUSES[scan.status] if scan else "bad",
        scan.reason if scan else absent or "it has not been scanned yet",
        plant.shown(scan.time) if scan else None,
        [
            Value(name, unit, *(_known(shown.get(name + end)) for end in ("", "_low", "_high")))
            for name, unit in units.items()
        ],
        scan.layout.model if scan else roles.active,
        roles.shadow,
        roles.previous,
        roles.advice,
    )


def trend(
    plant_file: PathLike, sensor: str, span: Duration = "8h", points: int = 300
) -> dict[str, list[Any]]:
    """Columns of scans that are spread evenly over the last `span` of the record."""
    with opened(plant_file, sensor) as (plant, store, roles):
        last = store.value("SELECT time FROM ticks ORDER BY tick DESC") or 0
        scans = Record(store, roles.id).spread(last - seconds(span) * SECOND, max(points, 1))
    rows = [scan.inputs | scan.outputs for scan in scans]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [_known(row.get(name)) for row in rows] for name in names} | {
        "time": [plant.shown(scan.time) for scan in scans],
        "status": [STATUSES[scan.status] for scan in scans],
    }


def review(plant_file: PathLike, sensor: str) -> upkeep.Review:
    with opened(plant_file, sensor) as (_, store, roles):
        return upkeep.review(store, roles)


def events(plant_file: PathLike, sensor: str | None = None, most: int = 200) -> list[Event]:
    """Starts, stops, changes of model, lost links and alarms, the newest first.

    With a `sensor`, those of the other sensors are left out.
    """
    plant = read_plant(plant_file)
    query = "SELECT time, sensor, text FROM events WHERE coalesce(sensor = ?, TRUE) ORDER BY id DESC LIMIT ?"
    with Store(plant.store) as store:
        return [Event(plant.shown(when), *rest) for when, *rest in store.db.execute(query, (sensor, most))]


def _known(value: Any) -> Any:
    return value if value == value else None
