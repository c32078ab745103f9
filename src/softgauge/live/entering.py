"""Lab results by hand: enter, amend, withdraw, and see what became of them."""

import time
from datetime import datetime
from typing import Any

from msgspec import Struct

from softgauge.errors import InputError
from softgauge.files import PathLike
from softgauge.live.labs import BY_HAND, Lab, hand_in, is_ahead, lab_value, sampling_time
from softgauge.live.plant import Plant
from softgauge.live.roles import active_outline, opened
from softgauge.live.store import Store, is_served


class LabResult(Struct):
    sampled: datetime
    received: datetime
    applied: datetime | None
    target: str
    value: float | None
    source: str
    outcome: str  # waiting, accepted, held, rejected, amended or withdrawn
    reason: str
    estimate: float | None  # what stood when it was sampled
    shadow: float | None
    moved: float | None  # how far it moved the estimate


def enter_lab(
    plant: PathLike, sensor: str, sampled: Any, value: Any, target: str | None = None, wait: float = 0.0
) -> LabResult:
    """It is stored when this returns. Another value for the same time amends it.

    `wait` is how many seconds to give a running service for its verdict.
    """
    return _by_hand(plant, sensor, sampled, lab_value(value), target, wait)


def withdraw_lab(
    plant: PathLike, sensor: str, sampled: Any, target: str | None = None, wait: float = 0.0
) -> LabResult:
    return _by_hand(plant, sensor, sampled, None, target, wait)


def lab_results(plant: PathLike, sensor: str, most: int = 200) -> list[LabResult]:
    """The newest first. With `estimate` and `moved`, they are the history of the correction."""
    with opened(plant, sensor) as (found, store, roles):
        shown = "sensor = ? AND (value NOTNULL OR outcome != 'withdrawn')"  # a withdrawal shows on its result
        return _results(found, store, f"{shown} ORDER BY sampled DESC, id DESC LIMIT ?", roles.id, most)


def _by_hand(
    plant_file: PathLike, sensor: str, when: Any, value: float | None, target: str | None, wait: float
) -> LabResult:
    with opened(plant_file, sensor) as (plant, store, roles):
        lab = Lab(active_outline(store, roles).target(target), sampling_time(plant, when), value)
        shown = plant.shown(lab.sampled).isoformat(" ")
        if is_ahead(plant, lab.sampled):
            raise InputError(f"{shown} is in the future. Check the date, and the plant file's timezone.")
        known = "SELECT 1 FROM labs WHERE sensor = ? AND target = ? AND sampled = ?"
        if value is None and not store.value(known, roles.id, *lab[:2]):
            raise InputError(
                f"{sensor} has no result sampled at {shown}. `softgauge labs` lists those it has."
            )
        (row,), deadline = hand_in(store, plant, roles.id, BY_HAND, [lab]), time.monotonic() + wait
        while (result := _results(plant, store, "id = ?", row)[0]).outcome == "waiting":
            if not is_served(plant.store):
                result.reason = "the service is not running, and will apply it when it starts"
            elif time.monotonic() >= deadline:
                result.reason = "the service will apply it at a coming scan"
            if result.reason:
                break
            time.sleep(0.05)
        return result


def _results(plant: Plant, store: Store, condition: str, *given: Any) -> list[LabResult]:
    rows = store.db.execute(
        f"SELECT {', '.join(LabResult.__struct_fields__)} FROM labs WHERE {condition}", given
    )
    return [
        LabResult(plant.shown(sampled), plant.shown(received), applied and plant.shown(applied), *rest)
        for sampled, received, applied, *rest in rows
    ]
