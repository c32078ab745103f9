"""The inbox of lab results. A result is on the disk before anyone is told that it has arrived."""

import math
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from softgauge.data.cells import EITHER_MARK
from softgauge.data.table import SECOND
from softgauge.errors import InputError
from softgauge.live.plant import Plant
from softgauge.live.store import Store, now

BY_HAND = "by hand"
CLOCK_SKEW = 900 * SECOND  # by which a sampling time may lie ahead of our clock
AHEAD = "its sampling time is in the future"
TIME_OF_DAY = r"(\d\d?):(\d\d)(?::(\d\d))?"
YEAR_FIRST = rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?)[ T]{TIME_OF_DAY}"


class Lab(NamedTuple):
    """Without a value it withdraws the sample; with a `fault` it is rejected as it arrives."""

    target: str
    sampled: int
    value: float | None
    reported: int = 0  # in a replay, it is not used before then
    fault: str = ""
    retained: bool = False  # a broker's copy, which may be older than what has come since


def hand_in(store: Store, plant: Plant, sensor: int, source: str, labs: Iterable[Lab]) -> list[int]:
    """Returns each one's row. What a source repeats is stored once, so it cannot undo a later amendment."""
    rows, by_hand = [], source == BY_HAND
    with store.transaction() as db:
        for lab in labs:
            fault, due = lab.fault or AHEAD * is_ahead(plant, lab.sampled), max(lab.sampled, lab.reported)
            earlier = db.execute(
                """SELECT id, value, outcome FROM labs WHERE sensor = ? AND sampled = ? AND target = ?
                AND (? OR (source != ? AND due = ?)) ORDER BY source = ? DESC, id DESC""",
                (sensor, lab.sampled, lab.target, by_hand, BY_HAND, due, "" if by_hand else source),
            ).fetchall()
            if same := [
                row
                for row, value, outcome in earlier[: None if lab.retained else 1]
                if value == lab.value and not (by_hand and outcome == "rejected")
            ]:
                rows.append(same[0])
                continue
            stored = db.execute(
                """INSERT INTO labs (sensor, target, sampled, value, source, received, due, outcome, reason)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                (sensor, *lab[:3], source, now(), due, "rejected" if fault else "waiting", fault),
            )
            rows.append(stored.lastrowid)
    return rows


def is_ahead(plant: Plant, sampled: int) -> bool:
    return sampled > now() + CLOCK_SKEW and not plant.replays


def sampling_time(plant: Plant, given: Any) -> int:
    """From a datetime, ISO text, seconds since 1970, `now`, or `08:30` for the last time that it was so."""
    text, today = str(given).strip(), plant.shown(now()).replace(tzinfo=None)
    try:
        if text.lower() == "now":
            return now() // SECOND * SECOND
        if isinstance(given, int | float) and 1e9 < given < 1e10:
            return round(given * SECOND)
        if clock := re.fullmatch(TIME_OF_DAY, text):
            hour, minute, second = map(int, clock.groups("0"))
            time = today.replace(hour=hour, minute=minute, second=second, microsecond=0)
            time -= timedelta(days=time > today + timedelta(microseconds=CLOCK_SKEW))
        elif written := re.fullmatch(YEAR_FIRST, text):  # as Excel shows it in much of Asia
            time = datetime.fromisoformat("{}-{:0>2}-{:0>2}T{:0>2}:{}:{:0>2}".format(*written.groups("0")))
        else:
            time = datetime.fromisoformat(text)
        sampled, again = plant.instant(time), plant.instant(time.replace(fold=1))
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(
            f'"{text[:40]}" is not a sampling time. Write it as 2026-03-01T08:30, 08:30 or now.'
        ) from error
    if len(text) <= len("2026-03-01") and not clock:
        raise InputError(f'"{text}" is only a day. Give the time of sampling too, as 2026-03-01T08:30.')
    if sampled != again:
        raise InputError(f"The clocks changed at {text}, so it is ambiguous. Add its offset, such as +01:00.")
    return sampled


def lab_value(given: Any) -> float:
    text = str(given).strip()
    if "," in text and re.fullmatch(EITHER_MARK, text):
        raise InputError(
            f'"{text}" could be {text.replace(",", "")} or {text.replace(",", ".")}. Write one of those.'
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f'The lab result "{text[:40]}" is not a number.')
    return value
