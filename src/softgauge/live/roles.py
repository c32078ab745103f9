"""Which model is in service, which runs in its shadow, and which came before.

The store keeps its own copy of each, named by a hash, so that nothing done to the original can lose it.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from softgauge.data.table import find_name
from softgauge.errors import InputError, suggestion
from softgauge.files import PathLike, existing, whole
from softgauge.graph.file import MOST_BYTES, kind_of
from softgauge.live.plant import Plant, SensorSettings, read_plant
from softgauge.live.store import EVENT, Store, now

ROLES = "SELECT id, name, filed, active, shadow, previous, advice FROM sensors"


class Roles(NamedTuple):
    id: int
    name: str
    filed: str | None
    active: str | None
    shadow: str | None
    previous: str | None
    advice: str


class Named(msgspec.Struct):
    """A tag or a target."""

    name: str
    unit: str = ""
    low: float = 0.0
    high: float = 0.0
    optional: bool = False
    words: tuple[str, ...] = ()


class Outline(msgspec.Struct):
    """The few facts of a sensor's file that upkeep needs. It is read far faster than the whole."""

    targets: list[Named]
    tags: list[Named]
    period: float
    lab_delay: float | None = None
    validation: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)

    def target(self, name: str | None) -> str:
        names = [target.name for target in self.targets]
        if name is None and len(names) > 1:
            raise InputError(f"Say which target the result is for: {', '.join(names)}.")
        if (found := find_name(name or names[0], names)) is None:
            raise InputError(f'The sensor has no target "{name}". {suggestion(name or "", names)}')
        return found


@lru_cache(maxsize=4096)  # a kept file never changes
def outline(kept: Path) -> Outline:
    try:
        return msgspec.json.decode(_content(kept), type=Outline)
    except msgspec.DecodeError as error:
        raise InputError(f'A model of the kind "{kind_of(kept)}" cannot run as a sensor.') from error


def feeding(tags: Iterable[str], inputs: Iterable[str]) -> dict[str, str]:
    """For each tag that has one, the name of its input. Either name may leave out the unit."""
    tags, inputs = list(tags), list(inputs)
    fed = {tag: name for name in inputs if (tag := find_name(name, tags))}
    return fed | {tag: name for tag in tags if (name := find_name(tag, inputs))}


def keep(store: Store, path: Path) -> str:
    content = _content(path)
    model = hashlib.sha256(content).hexdigest()[:12]
    if not store.model_file(model).exists():
        kind_of(path)
        with whole(store.model_file(model)) as draft:
            draft.write_bytes(content)
    return model


def _content(path: Path) -> bytes:
    return existing(path, MOST_BYTES).read_bytes().removeprefix(b"\xef\xbb\xbf")


def roles_of(store: Store, plant: Plant, name: str) -> Roles:
    """A sensor that the service has not yet run is enrolled, so that it can take lab results already."""
    plant.job(name)
    if (row := store.db.execute(f"{ROLES} WHERE name = ?", [name]).fetchone()) is None:
        with store.transaction():
            return enrol(store, plant, name)
    return Roles(*row)


def enrol(store: Store, plant: Plant, name: str) -> Roles:
    """A model that is new in the plant file takes over. Otherwise the last promotion stands."""
    settings = plant.job(name)
    filed = (
        keep(store, plant.file(settings.model))
        if isinstance(settings, SensorSettings) and settings.model
        else None
    )
    store.db.execute("INSERT OR IGNORE INTO sensors (name) VALUES (?)", [name])
    roles = Roles(*store.db.execute(f"{ROLES} WHERE name = ?", [name]).fetchone())
    if filed == roles.filed:
        return roles
    changed = roles._replace(
        filed=filed, active=filed, shadow=None if roles.shadow == filed else roles.shadow
    )
    if filed != roles.active:
        changed = changed._replace(previous=roles.active)
    return assign(
        store, changed, f"the plant file puts {settings.model or 'no model'} in service, as {filed}"
    )


def assign(store: Store, roles: Roles, why: str) -> Roles:
    """Within a transaction. A running service follows at its next scan."""
    store.db.execute(
        "UPDATE sensors SET filed = ?, active = ?, shadow = ?, previous = ? WHERE id = ?",
        (*roles[2:6], roles.id),
    )
    store.db.execute(EVENT, (now(), roles.name, why))
    for table in ("checkpoints", "recall"):
        store.db.execute(
            f"DELETE FROM {table} WHERE sensor = ? AND model NOT IN (?, ?, ?)",
            (roles.id, *(model or "" for model in roles[3:6])),
        )
    return roles


@contextmanager
def opened(plant_file: PathLike, sensor: str) -> Iterator[tuple[Plant, Store, Roles]]:
    plant = read_plant(plant_file)
    plant.job(sensor)
    with Store(plant.store) as store:
        yield plant, store, roles_of(store, plant, sensor)


def active_outline(store: Store, roles: Roles) -> Outline:
    if not roles.active:
        raise InputError(f'"{roles.name}" is not a sensor with a model.')
    return outline(store.model_file(roles.active))
