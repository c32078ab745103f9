"""The model file: JSON with a kind and a format version. It holds data only, never code."""

from typing import TypeVar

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


Model = TypeVar("Model", bound=Stored)


def load(name: PathLike, *kinds: type[Model]) -> Model:
    path = existing(name, MOST_BYTES)
    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf")  # Notepad's mark
    try:
        header = msgspec.json.decode(text, type=Header)
        if header.softgauge_format > FORMAT:
            raise InputError(
                f"{path} is in model format {header.softgauge_format}, newer than format {FORMAT}, "
                "which this softgauge reads. Upgrade softgauge."
            )
        for kind in kinds:
            if kind.__struct_config__.tag == header.kind:
                return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a softgauge model ({error}). Restore it from a copy, or fit again."
        ) from error
    wanted = " or ".join(str(kind.__struct_config__.tag) for kind in kinds)
    raise InputError(f"{path} holds a {header.kind}, but a {wanted} is needed here.")
