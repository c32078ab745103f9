"""What the advice is for, and what it must respect."""

import re
from collections.abc import Iterable

import numpy as np
from msgspec import Struct, field

from softgauge.arrays import Array
from softgauge.data.table import column_name
from softgauge.errors import InputError

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


class Aim(Struct, kw_only=True, forbid_unknown_fields=True):
    """`limits` are on targets and `bounds` on settings, as in "nox<=500"."""

    adjust: list[str]
    maximize: str | None = None
    minimize: str | None = None
    limits: list[str] = field(default_factory=list)
    bounds: list[str] = field(default_factory=list)
    max_move: dict[str, float] = field(default_factory=dict)
    margin: float = 1.0  # times the usual margin for the model's doubt


def ranges(texts: Iterable[str], names: list[str], among: str) -> Array:
    """A row of lows and a row of highs, with a column for each name."""
    ends = np.repeat([[-np.inf], [np.inf]], len(names), axis=1)
    for text in texts:
        found = re.fullmatch(rf"(.+)(<=|>=|<|>|≤|≥)\s*({NUMBER})\s*", text)
        if not found or found[1].rstrip().endswith(("<", ">", "=")):
            raise InputError(
                f'"{text}" is no limit. Write one such as "{names[0]}<=12.5" or "{names[0]}>=3", '
                "in quotes and with a decimal point."
            )
        place = names.index(column_name(found[1].strip(), names, among))
        if found[2][0] in "<≤":
            ends[1, place] = min(ends[1, place], float(found[3]))
        else:
            ends[0, place] = max(ends[0, place], float(found[3]))
        if ends[0, place] > ends[1, place]:
            raise InputError(f'No value of "{names[place]}" keeps both "{text}" and its other limit.')
    return ends


def moves_from(texts: Iterable[str]) -> dict[str, float]:
    moves = {}
    for text in texts:
        if not (found := re.fullmatch(rf"(.+?)\s*<?=\s*({NUMBER})\s*", text)):
            raise InputError(f'"{text}" is no largest move. Write one such as "fuel=0.1".')
        moves[found[1].strip()] = float(found[2])
    return moves
