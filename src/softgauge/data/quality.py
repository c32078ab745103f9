"""Columns that say which readings are bad, or lie beyond a limit of detection."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.cells import IS_UNNAMED
from softgauge.data.table import MARKED_BAD
from softgauge.data.values import CENSORED

NAMED = re.compile(
    r"(?i)(?:f_(?P<flagged>.+)|(?P<tag>.*?)[ ._:(\[-]*"
    r"(?:qualit[yäéa]t?|validity|valid|status ?(?:code)?|flags?|confidence|integrity|质量"
    r"|(?<![a-z])(?:q[cf]?|sts_?\d*|good))[)\]]?)(?: \(\d+\))?"
)
GOOD_WORDS = re.compile(r"good.*|ok|valid|gut|好|正常|0x0\w{7}|<0>.*")
BAD_WORDS = re.compile(
    r"bad.*|uncertain.*|questionable|invalid|false|suspect|fail.*|fault.*|error|reject.*|cancel.*|down|stale"
    r"|schlecht|坏|0x[48]\w{7}|<-\d>.*|b"
)
BAD_STATUS = re.compile("[eux]")  # error, uninitialised, cancelled. As a flag, E means estimated.
BEYOND = re.compile("[<>]=?|[≤≥]")
NOT_DETECTED = {"qual": re.compile(r"uj?|nd|bdl"), "detect": re.compile(r"no?|false|not detected")}
MOST_CODES = 40
BAD_QUALITY = "bad quality"


@dataclass(frozen=True)
class Marks:
    rows: Array
    reason: str = BAD_QUALITY
    coded: bool = False  # in numbers, not words

    def __getitem__(self, which: Array) -> Marks:
        return replace(self, rows=self.rows[which])

    def applied(self, numbers: Array, rejected: dict[str, int]) -> Array:
        if count := int((self.rows & np.isfinite(numbers)).sum()):
            rejected[self.reason] = rejected.get(self.reason, 0) + count
        return np.where(self.rows, MARKED_BAD, numbers)


def marks_of(name: str, column: pl.Series, *, long: bool) -> Marks | None:
    """None if it is no quality column.

    In a `long` table bare codes count too. Beside a wide table's tag they might be a pump's state.
    """
    named = NAMED.fullmatch(name)
    if not (named or column.dtype == pl.String) or column.head(999).n_unique() > MOST_CODES:
        return None
    text = column.cast(pl.String).str.strip_chars(" \t{}").str.to_lowercase().replace("", None)
    counts: dict[str, int] = dict(text.drop_nulls().alias("word").value_counts().sort("word").iter_rows())

    def marks(words: list[str], reason: str = BAD_QUALITY) -> Marks:
        return Marks(text.is_in(words).fill_null(False).to_numpy(), reason)

    def matching(pattern: re.Pattern[str]) -> list[str]:
        return list(filter(pattern.fullmatch, counts))

    undetected = [
        word for part, kind in NOT_DETECTED.items() if part in name.lower() for word in matching(kind)
    ]
    if (beyond := matching(BEYOND) + undetected * long) and (long or counts.keys() <= {*beyond, "="}):
        return marks(beyond + matching(BAD_WORDS), CENSORED)
    if counts and all(re.fullmatch(r"-?\d+(\.0)?", word) for word in counts):
        good = _good_codes(name.lower(), counts, long) if named else None
        return None if good is None else replace(marks(list(counts.keys() - good)), coded=True)
    good, bad = matching(GOOD_WORDS), matching(BAD_WORDS)
    if not named:  # its words alone must give it away
        plain = good and len(good) + len(bad) == len(counts)
        return marks(bad) if plain and (long or IS_UNNAMED.fullmatch(name)) else None
    beside_a_tag = name.lower().startswith("sts")
    if long or good or beside_a_tag or any(word.startswith(("bad", "invalid")) for word in bad):
        return marks(bad + matching(BAD_STATUS) * (beside_a_tag or "status" in name.lower()))
    return None


def _good_codes(name: str, counts: dict[str, int], long: bool) -> list[str] | None:
    number = {word: float(word) for word in counts}
    if 192 in number.values():  # OPC's scale
        return [word for word in counts if 192 <= number[word] < 256]
    if "confidence" in name:  # in percent
        return [word for word in counts if number[word] > 0] if 100 in number.values() else None
    if not long:
        return None
    if "valid" in name:
        return [word for word in counts if number[word] == 1]
    return [word for word in counts if number[word] == 100] or [max(counts, key=counts.__getitem__)]


def judged_by(name: str, marks: Marks, names: list[str], tags: list[str]) -> list[str]:
    """Which `tags` a wide table's quality column speaks of. `names` are all its columns, in order."""
    place = names.index(name)
    before, after = (
        [other for other in beside if other in tags]
        for beside in (names[:place][-1:], names[place + 1 :][:1])
    )
    if marks.reason == CENSORED:  # the sign stands in front of its number
        return after or before
    named = NAMED.fullmatch(name)
    if stem := named and (named["flagged"] or named["tag"]):
        return [stem] if stem in tags else [other for other in before if other.startswith(stem)]
    if not named or sum(bool(NAMED.fullmatch(other)) for other in names) > 1 or len(tags) == 1:
        return before or tags * (len(tags) == 1)
    # One column for a row of tags: codes speak of them all, but words may be the product's grade.
    return tags * marks.coded
