"""The quality and the types of OPC UA values."""

import math
from typing import Any

from asyncua import ua

BAD_OR_UNCERTAIN = 0xC0000000
WHOLE = {
    ua.VariantType[f"{sign}Int{bits}"]: range(2**bits) if sign else range(-(2 ** (bits - 1)), 2 ** (bits - 1))
    for sign in ("", "U")
    for bits in (16, 32, 64)
} | {ua.VariantType.SByte: range(-128, 128), ua.VariantType.Byte: range(256)}
SMALL_COUNTS = {ua.VariantType.Boolean: 2, ua.VariantType.SByte: 128, ua.VariantType.Byte: 256}
REAL = (ua.VariantType.Float, ua.VariantType.Double)
NUMERIC = {*WHOLE, *REAL, ua.VariantType.Boolean}


def quality_problem(read: ua.DataValue) -> str:
    return read.StatusCode.name if read.StatusCode and read.StatusCode.value & BAD_OR_UNCERTAIN else ""


def numeric_type(declared: ua.DataValue, value: ua.DataValue) -> ua.VariantType | None:
    """A built-in type's node has the number of its variant. For a derived type, the value shows it."""
    node = declared.to_python()
    built_in = [kind for kind in NUMERIC if node == ua.NodeId(ua.Int32(kind.value))]
    kind = built_in[0] if built_in else value.Value.VariantType if value.Value else None
    return kind if kind in NUMERIC else None


def in_type(value: float, kind: ua.VariantType) -> Any:
    if kind in WHOLE:
        return round(value) if math.isfinite(value) and round(value) in WHOLE[kind] else None
    if kind == ua.VariantType.Boolean:
        return None if math.isnan(value) else bool(value)
    return None if kind == ua.VariantType.Float and abs(value) > 3.4e38 else float(value)
