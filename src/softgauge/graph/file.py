"""The model file: JSON with a kind and a format version. It holds data only, never code."""

import msgspec

from softgauge.errors import InputError
from softgauge.files import PathLike, existing, whole

FORMAT = 1
MOST_BYTES = 200_000_000


class Stored(msgspec.Struct, tag_field="kind", tag=str.lower, kw_only=True, dict=True):
    """What every kind of model file starts with."""

    softgauge_format: int = FORMAT

    def save(self, path: PathLike) -> None:
        with whole(path) as draft:
            draft.write_bytes(msgspec.json.encode(self) + b"\n")


class Header(msgspec.Struct):
    kind: str
    softgauge_format: int


def kind_of(name: PathLike) -> str:
    return _decoded(name, Header).kind


def load[Model: Stored](name: PathLike, kind: type[Model]) -> Model:
    if (found := kind_of(name)) != kind.__struct_config__.tag:
        raise InputError(
            f'{name} holds a model of the kind "{found}", but this needs "{kind.__struct_config__.tag}".'
        )
    return _decoded(name, kind)


def _decoded[Shape: Stored | Header](name: PathLike, shape: type[Shape]) -> Shape:
    text = existing(name, MOST_BYTES).read_bytes().removeprefix(b"\xef\xbb\xbf")  # Notepad's mark
    try:
        found = msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(
            f"{name} is damaged, or is not a softgauge model ({error}). Restore it from a copy, or fit again."
        ) from error
    if found.softgauge_format > FORMAT:
        raise InputError(
            f"{name} is in model format {found.softgauge_format}, newer than format {FORMAT}, "
            "which this softgauge reads. Upgrade softgauge."
        )
    return found
