"""What the trade knows: the usual features of dissolved gases and of three-phase readings."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from softgauge.data.aliases import bare
from softgauge.graph import Signal, join
from softgauge.sensor import Tag

GASES = {"H2": "hydrogen|氢气", "CH4": "methane|甲烷", "C2H6": "ethane|乙烷", "C2H4": "ethylene|ethene|乙烯"}
GASES |= {"C2H2": "acetylene|ethyne|乙炔", "CO": "carbonmonoxide|一氧化碳", "CO2": "carbondioxide|二氧化碳"}
# Doernenburg's limits, in µL/L. Until a gas is above its own, the ratios mean nothing.
LEAST_GAS = {"H2": 100, "CH4": 120, "C2H6": 65, "C2H4": 50, "C2H2": 1}
TRACE = 0.1  # µL/L, about the least that a laboratory detects
# Those of IEC 60599, Rogers and Doernenburg, and the one for paper.
RATIOS = ("C2H2/C2H4", "CH4/H2", "C2H4/C2H6", "C2H2/CH4", "C2H6/C2H2", "C2H4/CH4", "C2H6/CH4", "CO2/CO")
TRIANGLE = ("CH4", "C2H4", "C2H2")
MIXTURES = {
    "the five gases": ("H2", "CH4", "C2H6", "C2H4", "C2H2"),
    "the hydrocarbons": ("CH4", "C2H6", "C2H4", "C2H2"),
}
MIXTURES |= {"Duval's three": TRIANGLE}
PHASES = [
    each.split() for each in ("a b c", "l1 l2 l3", "r s t", "u v w", "r y b", "1 2 3", "ab bc ca", "12 23 31")
]
QUANTITY = "i|v|u|current|voltage|volts?|amps?|电流|电压"
ELECTRICAL = f"(phase|line)?({QUANTITY})?(phase|相)?({QUANTITY})?(n|rms|k?[av])?"


class Feature(NamedTuple):
    name: str
    signal: Signal
    needs: tuple[int, ...]  # the tags without which it is not known
    form: str = "plain"  # or log, root, level, word or zone: how to tell its value to a person


def gas_places(tags: Sequence[Tag]) -> dict[str, int]:
    """Empty unless at least three of the gases are there."""
    found = {
        gas: place
        for gas, others in GASES.items()
        for place, tag in enumerate(tags)
        if not tag.words and re.fullmatch(f"({gas.lower()}|{others})+(ppm|ppmv|ull)?", bare(tag.name))
    }
    return found if len(found) >= 3 else {}


def too_little_gas(given: Signal, tags: Sequence[Tag]) -> Signal:
    """Whether the fault gases are all low. Without them, it is 0."""
    places = {place: LEAST_GAS[gas] for gas, place in gas_places(tags).items() if gas in LEAST_GAS}
    if len(places) < 3:
        return given.builder.constant(0.0)
    return 1 - (given[list(places)] > list(places.values())).reduce("max")


def gas_features(values: Signal, places: dict[str, int]) -> list[Feature]:
    amounts = {gas: values[place].at_least(0) for gas, place in places.items()}
    logs = {gas: (amount + TRACE).map("log") for gas, amount in amounts.items()}
    features = [Feature(gas, logs[gas], (places[gas],), "log") for gas in places]
    for ratio in RATIOS:
        if {*(pair := ratio.split("/"))} <= places.keys():
            value = (logs[pair[0]] - logs[pair[1]]).clipped(-5, 5)
            features.append(Feature(ratio, value, tuple(places[gas] for gas in pair), "log"))
    for name, gases in MIXTURES.items():
        if {*gases} <= places.keys():
            parts, needs = join([amounts[gas] for gas in gases]) + 1e-3, tuple(places[gas] for gas in gases)
            shares = parts / (total := parts.reduce("sum"))
            roots = shares.map("sqrt")
            features += [
                Feature(f"{gas}'s share of {name}", roots[at], needs, "root") for at, gas in enumerate(gases)
            ]
            features += [Feature(f"the sum of {name}", total.map("log"), needs, "log")] * (len(gases) == 5)
            if gases == TRIANGLE:
                features += [
                    Feature(f"Duval's zone {zone}", each, needs, "zone")
                    for zone, each in _zones(shares).items()
                ]
    return features


def _zones(shares: Signal) -> dict[str, Signal]:
    """Duval's first triangle, with soft borders."""
    odds = (shares / (1 - shares).at_least(1e-9)).map("log")

    def above(gas: str, percent: float) -> Signal:
        return ((odds[TRIANGLE.index(gas)] - np.log(percent / (100 - percent))) * 3.3).map("tanh") * 0.5 + 0.5

    thermal, arcing = 1 - above("C2H2", 4), above("C2H2", 13)
    zones = {
        "PD": above("CH4", 98),
        "T1": (1 - above("CH4", 98)) * thermal * (1 - above("C2H4", 20)),
        "T2": thermal * above("C2H4", 20) * (1 - above("C2H4", 50)),
        "T3": (1 - above("C2H2", 15)) * above("C2H4", 50),
        "D1": arcing * (1 - above("C2H4", 23)),
        "D2": above("C2H4", 23) * above("C2H2", 29).at_least(arcing * (1 - above("C2H4", 40))),
    }
    return zones | {"DT": (1 - join(list(zones.values())).reduce("sum")).at_least(0)}


def phase_places(tags: Sequence[Tag]) -> list[tuple[int, ...]]:
    """Sets of three voltages or currents whose names differ only in the phase."""
    places = {bare(tag.name): place for place, tag in enumerate(tags) if not tag.words}
    found: list[tuple[int, ...]] = []
    for name in places:
        for phases in PHASES:
            for at in (match.start() for match in re.finditer(phases[0], name)):
                before, after = name[:at], name[at + len(phases[0]) :]
                three = tuple(places.get(before + phase + after, -1) for phase in phases)
                if -1 not in three and three not in found and re.fullmatch(ELECTRICAL, before + after):
                    found.append(three)
    return found


def phase_features(values: Signal, tags: Sequence[Tag], three: tuple[int, ...]) -> list[Feature]:
    names, phases = [tags[place].name for place in three], values[list(three)]
    floor = 1e-6 * max(tags[place].spread for place in three)
    if min(tags[place].low for place in three) < 0:  # instants of the waves, whose sums tell the fault's path
        sums = {" + ".join(names): np.ones(3)} | dict(zip(names, np.eye(3), strict=True))
        for (first, one), (second, other) in combinations(zip(names, np.eye(3), strict=True), 2):
            sums |= {f"{first} + {second}": one + other, f"{first} − {second}": one - other}
        sizes = (phases.affine(list(sums.values())).map("abs") + floor).map("log")
        whole = Feature(
            f"the size of {', '.join(names)}", (phases.dot(phases) + floor**2).map("log") * 0.5, three, "log"
        )
        return [whole, *(Feature(f"|{name}|", sizes[at], three, "log") for at, name in enumerate(sums))]
    mean, all_three = phases.affine([1 / 3] * 3).at_least(floor), ", ".join(names)
    return [
        Feature(f"the mean of {all_three}", mean, three),
        Feature(f"the lowest of {all_three}", (phases * -1).reduce("max") * -1, three),
        Feature(f"the highest of {all_three}", phases.reduce("max"), three),
        Feature(
            f"the unbalance of {all_three}",
            (phases / mean - 1).map("abs").reduce("max").map("sqrt"),
            three,
            "root",
        ),
        *(Feature(f"{name} over the mean", phases[at] / mean, three) for at, name in enumerate(names)),
    ]
