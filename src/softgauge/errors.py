"""Mistakes in what the user gave us."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import SupportsInt


class InputError(ValueError):
    """Says where, what, and what to do. The command line prints it and exits with 2."""


def suggestion(wanted: str, known: Iterable[str]) -> str:
    """The nearest of the known names, or the first few of them."""
    from difflib import get_close_matches

    names = {name.casefold(): name for name in known}
    if nearest := get_close_matches(wanted.casefold(), names, n=1):
        return f'Did you mean "{names[nearest[0]]}"?'
    shown = ", ".join(list(names.values())[:12]) + (", ..." if len(names) > 12 else "")
    return f"There are: {shown}." if names else ""


def counted(count: SupportsInt, thing: str) -> str:
    return f"{int(count):,} {thing}{'' if count == 1 else 's'}"


def check_choice(what: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"{what} cannot be {value!r}. Choose from: {', '.join(choices)}.")


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Wrap the imports that need an extra, so that a missing one is explained."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the {name} extra, for the module {error.name}. "
            f'In softgauge\'s folder, run: pip install ".[{name}]"   (softgauge[{name}])'
        ) from error
