"""What was read, and what is wrong with it."""

from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.cores import side_by_side
from softgauge.data import health
from softgauge.data.table import SECOND, Table
from softgauge.data.values import CENSORED
from softgauge.durations import spoken


def describe(table: Table) -> dict[str, Any]:
    clock = table.clock
    tags = dict(zip(table.numbers, side_by_side(lambda name: _tag(table, name), table.numbers), strict=True))
    facts: dict[str, Any] = {"source": table.source, "rows": table.rows, "start": None, "end": None}
    doubts = list(table.doubts)
    if clock:
        after = health.gaps(table.time, table.period)
        facts |= {
            "rows": int(np.count_nonzero(np.diff(table.time))) + 1,
            "start": clock.written(0),
            "end": clock.written(-1),
            "period_seconds": table.period,
            "gaps": [{"start": clock.written(row - 1), "end": clock.written(row)} for row in after[:1000]],
        }
        doubts += _doubts_on_time(table, after, table.rows - facts["rows"])
    return facts | {
        "tags": tags,
        "text": {name: _words(column) for name, column in table.words.items() if name not in tags},
        "understood": table.understood,
        "doubts": doubts + _doubts_on_tags(tags),
    }


def _tag(table: Table, name: str) -> dict[str, Any]:
    column = table.numbers[name]
    valid = column if np.isfinite(column).all() else column[np.isfinite(column)]
    facts: dict[str, Any] = {"valid": len(valid), "missing": len(column) - len(valid)}
    facts |= {what: float(getattr(valid, what)()) if len(valid) else None for what in ("mean", "min", "max")}
    facts |= {"unit": table.units.get(name, ""), "rejected": table.rejected.get(name, {})}
    if table.clock:
        facts |= {
            "spikes": len(health.spikes(column)),
            "frozen_stretches": len(health.frozen(column)[1]),
            "interpolated": health.interpolated_share(column, table.time) > 0.3,
        }
    return facts


def _words(column: Array) -> dict[str, Any]:
    words = sorted(set(column.tolist()) - {""})
    return {"valid": int((column != "").sum()), "distinct": len(words), "examples": words[:5]}


def _doubts_on_time(table: Table, after_gaps: Array, repeats: int) -> list[str]:
    assert table.clock
    doubts = [f"{repeats} rows repeat an earlier time. All were kept."] * bool(repeats)
    if len(after_gaps):
        lengths = table.time[after_gaps] - table.time[after_gaps - 1]
        start = table.clock.written(after_gaps[lengths.argmax()] - 1)
        doubts.append(
            f"Gaps: {len(after_gaps)}. The longest is {spoken(lengths.max() / SECOND)}, after {start}."
        )
    if not table.clock.zoned and table.clock.offsets.any():
        doubts.append(
            "An hour is repeated, as when summer time ends. "
            "Its rows were kept; --timezone would place them exactly."
        )
    if stopped := int(health.shutdowns(list(table.numbers.values())).sum()):
        doubts.append(f"The plant seems to be shut down in {stopped} rows.")
    return doubts


def _doubts_on_tags(tags: dict[str, dict[str, Any]]) -> list[str]:
    tests = {
        "No number at all": lambda tag: not tag["valid"],
        "Constant": lambda tag: tag["valid"] > 1 and tag["min"] == tag["max"],
        "Results beyond a limit of detection, which are not used": lambda tag: CENSORED in tag["rejected"],
        "Frozen at times": lambda tag: tag.get("frozen_stretches"),
        "Spikes": lambda tag: tag.get("spikes"),
        "Interpolated, which lets the future leak in": lambda tag: tag.get("interpolated"),
    }
    found = {doubt: [name for name, tag in tags.items() if test(tag)] for doubt, test in tests.items()}  # type: ignore[no-untyped-call]
    return [f"{doubt}: {listed(names)}." for doubt, names in found.items() if names]


def listed(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
