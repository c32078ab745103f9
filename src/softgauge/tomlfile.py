"""Recipes and plant files, as people type and save them."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from softgauge.errors import InputError, suggestion
from softgauge.files import encoding_of, existing

MOST_BYTES = 10_000_000


def read_toml(path: Path) -> dict[str, Any]:
    content = existing(path, MOST_BYTES).read_bytes()
    text = content.decode(encoding_of(content) or "utf-8", "replace")
    try:
        return tomllib.loads(re.sub("\r\n?", "\n", text.lstrip("\ufeff")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path}: {error}. Text needs straight quotes, and a path with backslashes single ones: "
            "'C:\\data\\a.csv'."
        ) from error


def plain_keys(settings: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower().replace("-", "_"): value for key, value in settings.items()}


def shaped[Shape: msgspec.Struct](
    source: str, settings: dict[str, Any], shape: type[Shape], lists: Iterable[str] = ()
) -> Shape:
    """Check settings against their shape. Keys may be in any case, and one name may stand for a list."""
    settings = plain_keys(settings)
    for key in settings:
        if key not in shape.__struct_fields__:
            raise InputError(f'{source} has no setting "{key}". {suggestion(key, shape.__struct_fields__)}')
    settings |= {key: [settings[key]] for key in lists if isinstance(settings.get(key), str)}
    try:
        return msgspec.convert(settings, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: {str(error).replace('$.', '')}.") from error
