"""Lengths of time as engineers write them: 10s, 90 min, 1h30m, 2 days."""

import re
from datetime import timedelta

from softgauge.errors import InputError

type Duration = str | timedelta
SPELLINGS = {
    0.001: "ms",
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
    604800: "w week weeks",
}
UNITS = {word: length for length, words in SPELLINGS.items() for word in words.split()}
PART = r"(\d+(?:[.,]\d+)?)\s*([a-z]+)\s*"


def seconds(duration: Duration) -> float:
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    text = str(duration).strip().lower()
    if text == "0":
        return 0.0
    parts = re.findall(PART, text)
    if not re.fullmatch(f"(?:{PART})+", text) or any(unit not in UNITS for _, unit in parts):
        raise InputError(
            f'"{duration}" is not a length of time. Give a number and a unit, such as 30min or 4h.'
        )
    return sum(float(number.replace(",", ".")) * UNITS[unit] for number, unit in parts)


def spoken(length: float) -> str:
    for unit, least in (("days", 2), ("h", 2), ("min", 1)):
        if length >= least * UNITS[unit]:
            return f"{round(length / UNITS[unit], 1):g} {unit}"
    return f"{length:.3g} s"
