"""What a user may have to say because a file leaves it open, and how much we agree to read."""

from typing import Literal

from msgspec import Struct

MOST_BYTES = 8_000_000_000  # of a file, packed or unpacked
MOST_WORKBOOK_BYTES = 2_000_000_000  # unpacked
MOST_PACKING = 500  # unpacked over packed size, once past 100 MB; plant data packs 3 to 100 times
MOST_LINE_BYTES = 2_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 1_000_000_000


class ReadOptions(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    timezone: str | None = None
    time: list[str] = []
    reported: list[str] = []
    tag_column: list[str] = []
    value_column: str | None = None
    wide: bool = False  # never a long table, even if its times repeat
    sheet: str | None = None
    query: str | None = None
    period: str | None = None
