"""Finding a column by any of the names that its field uses for it."""

import re
import unicodedata

from softgauge.data.table import Table
from softgauge.errors import InputError


def bare(name: str) -> str:
    """Only the letters and digits, so that `T down (µs)` and `t_down_us` are one name."""
    text = unicodedata.normalize("NFKC", name).casefold().replace("μ", "u")
    return re.sub(r"[\W_]+", "", text)


def called(names: list[str], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, bare(name))]


def numeric_column(table: Table, pattern: str, given: str | None, option: str) -> str | None:
    """The column that was `given` with `option`, or else the only one whose bare name fits."""
    found = [table.name(given)] if given else called(table.names, pattern)
    if len(found) > 1:
        raise InputError(f'{table.source}: both "{found[0]}" and "{found[1]}" fit. Choose one with {option}.')
    if found and found[0] not in table.numbers:
        example = max(table.words[found[0]])
        raise InputError(f'{table.source}: "{found[0]}" holds words, such as "{example}", not numbers.')
    return found[0] if found else None


def needed_column(table: Table, pattern: str, given: str | None, option: str, what: str) -> str:
    if (name := numeric_column(table, pattern, given, option)) is None:
        raise InputError(
            f"{table.source} has no column for {what}. Name it with {option}. "
            f"There are: {', '.join(table.names[:12])}."
        )
    return name
