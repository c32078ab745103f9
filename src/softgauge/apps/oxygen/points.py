"""The calibration points in a table, whatever its columns are called."""

import re
from dataclasses import dataclass, field

import numpy as np

from softgauge.apps.oxygen.law import KELVIN
from softgauge.arrays import Array
from softgauge.data.aliases import bare, called, needed_column, numeric_column
from softgauge.data.table import Table
from softgauge.errors import InputError
from softgauge.graph import Signal

TIME, UNIT = "(t|tof|time|transit|transittime|timeofflight)", "(us|usec|ns|ms|s|ticks|counts)?"
DOWN, UP = (
    f"({TIME}({way})|({way}){TIME}|{TIME}{number}|{way}){UNIT}"
    for way, number in (
        ("down|downstream|dn|fwd|forward|with|ab", 1),
        ("up|upstream|rev|reverse|against|ba", 2),
    )
)
TRANSIT = f"(tof|transit|transittime|timeofflight){UNIT}|(t|time)(us|usec|ns)|传播时间.*"
TEMPERATURE = "(gas)?(temp|temperature|temperatur)(deg)?(c|k|f|celsius|kelvin)?|t(deg)?[ckf]|温度.*"
OXYGEN = "(ref|reference)?(o2|oxygen|purity|fio2)(ref|reference|conc|concentration|analy[sz]er)?"
OXYGEN += "(pct|percent|vol)?|氧.*"
FLOW = "(ref|reference|mass|gas)?(flow|flowrate|q)(ref|reference)?(s?lpm|slm|lmin|s?ccm|mlmin)?|流量.*"
LEAST_POINTS, MOST_POINTS = 8, 200_000
LEAST_SPAN = 5.0  # points of oxygen


@dataclass(frozen=True)
class Columns:
    """Names that are left out are looked for."""

    transit: list[str] = field(default_factory=list)  # one, or with and then against the flow
    temperature: str | None = None
    oxygen: str | None = None
    flow: str | None = None


@dataclass(frozen=True)
class Points:
    table: Table
    transit: list[str]
    temperature: str
    references: list[str]  # the oxygen, and perhaps the flow
    scale: str  # of the temperature: c, k or f
    rows: Array  # those that are complete and possible
    notes: list[str]

    def __getitem__(self, name: str) -> Array:
        return self.table.numbers[name][self.rows]

    def celsius[Value: (Array, Signal)](self, reading: Value) -> Value:
        return (
            reading - KELVIN if self.scale == "k" else (reading - 32) / 1.8 if self.scale == "f" else reading
        )


def points_of(table: Table, columns: Columns) -> Points:
    transit = _transit(table, columns.transit)
    # A plain T is the temperature only if nothing else is, since it may be a time.
    pattern = TEMPERATURE if called(table.names, TEMPERATURE) or "T" not in table.names else "t"
    temperature = needed_column(table, pattern, columns.temperature, "--temperature", "the temperature")
    oxygen = needed_column(table, OXYGEN, columns.oxygen, "--oxygen", "the reference analyser's oxygen")
    flow = numeric_column(table, FLOW, columns.flow, "--flow")
    notes = []
    if flow and (len(transit) == 1 or len(np.unique(table.numbers[flow].round(6))) < 3):
        notes.append(f'"{flow}" is not used: flow needs two transit times, and three flows or more.')
        flow = None
    elif not flow and len(transit) == 2:
        notes.append("There is no reference flow, so only oxygen is calibrated. Name one with --flow.")
    references = [oxygen, *filter(None, [flow])]
    usable = np.ones(table.rows, bool)
    for name in (*transit, temperature, *references):
        values = table.numbers[name]
        sound = np.isfinite(values) & ((values > 0) | (name not in transit))
        problem = "is missing" + (", or not above zero," if name in transit else "")
        if sound.sum() < LEAST_POINTS <= table.rows:
            raise InputError(
                f'{table.source}: "{name}" {problem} in {(~sound).sum()} rows. Check the column.'
            )
        if not sound.all():
            listed = ", ".join(map(str, np.flatnonzero(~sound)[:12] + 1))
            notes.append(f'"{name}" {problem} at {(~sound).sum()} points, which are left out: {listed}.')
        usable &= sound
    if not LEAST_POINTS <= usable.sum() <= MOST_POINTS:
        raise InputError(
            f"{table.source} has {usable.sum():,} complete points. "
            f"A calibration takes from {LEAST_POINTS} to "
            f"{MOST_POINTS:,}; 20, spread over the range of oxygen and temperature, are enough."
        )
    rows = np.flatnonzero(usable)
    scale = _scale(table, temperature, float(np.median(table.numbers[temperature][rows])))
    points = Points(table, transit, temperature, references, scale, rows, notes)
    if (span := np.ptp(points[oxygen])) < LEAST_SPAN:
        raise InputError(
            f'{table.source}: "{oxygen}" spans only {span:.3g} points. '
            "Give it in percent, for gases at least "
            f"{LEAST_SPAN:g} points apart. To correct a meter with one gas, use `softgauge oxygen check`."
        )
    return points


def _transit(table: Table, given: list[str]) -> list[str]:
    if len(given) > 2:
        raise InputError("Give --transit once, or twice: with the flow, and then against it.")
    if given:
        return [
            needed_column(table, "", name, "--transit", "a transit time") for name in dict.fromkeys(given)
        ]
    both = [name for way in (DOWN, UP) if (name := numeric_column(table, way, None, "--transit"))]
    return both or [needed_column(table, TRANSIT, None, "--transit", "the transit time")]


def _scale(table: Table, name: str, usual: float) -> str:
    if 200 < usual < 400:
        return "k"
    if re.search("f(ahrenheit)?$", bare(name + table.units.get(name, "").replace("C", ""))) and usual < 200:
        return "f"
    if not -40 < usual < 100:
        raise InputError(
            f'{table.source}: "{name}" is about {usual:.4g}. Give the temperature in °C, K or °F.'
        )
    return "c"
