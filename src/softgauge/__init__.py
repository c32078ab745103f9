"""Soft sensors from a plant's history and lab results."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would slow every command down
if TYPE_CHECKING:
    from softgauge.api import fit, load, read
    from softgauge.errors import InputError

__all__ = ["InputError", "fit", "load", "read"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'softgauge' has no attribute {name!r}")
    return getattr(import_module("softgauge.errors" if name == "InputError" else "softgauge.api"), name)
