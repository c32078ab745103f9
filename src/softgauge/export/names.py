"""Users' text in generated source: as distinct identifiers, and as comments that cannot end early."""

import re
import unicodedata
from collections.abc import Iterable

from softgauge.data.table import split_unit

LONGEST = 22  # with a prefix and a count, it stays within the 32 characters that every PLC allows


def identifier(text: str, otherwise: str) -> str:
    """ASCII letters and digits, with single underscores. Callers add a prefix, so it is no keyword."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[A-Za-z0-9]+", letters))[:LONGEST].rstrip("_") or otherwise


def identifiers(texts: Iterable[str], otherwise: str) -> list[str]:
    """Distinct even where case is ignored."""
    taken: dict[str, str] = {}
    for place, text in enumerate(texts, 1):
        if any(character.isalpha() and not identifier(character, "") for character in split_unit(text)[0]):
            text = f"{otherwise}{place} {text}"  # what is left of it could be taken for another's name
        name = stem = identifier(text, f"{otherwise}{place}")
        count = 1
        while name.lower() in taken:
            count += 1
            name = f"{stem}_{count}"
        taken[name.lower()] = name
    return list(taken.values())


def inert(text: str) -> str:
    """One line that opens or closes no comment, pragma or trigraph, in C or in Structured Text."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    spaced = re.sub(r"(?<=\*)(?=[/)])|(?<=[/(])(?=\*)|(?<=/)(?=/)|(?<=\?)(?=\?)", " ", printable)
    return spaced.replace("{", "[").replace("}", "]").replace("\\", "\u29f5")
