"""Whole columns from the pieces of a large table, without ever holding its numbers twice."""

import numpy as np
import polars as pl

from softgauge.arrays import Array


class Gathered:
    """One column. Numbers go straight to their last place, so that the parser can use its memory again."""

    def __init__(self, name: str) -> None:
        self.name, self._rows, self._gaps = name, 0, False
        self._numbers: Array = np.empty(0)
        self._parts: list[pl.Series | slice] = []

    def add(self, piece: pl.Series, expected_rows: int) -> None:
        start, self._rows = self._rows, self._rows + len(piece)
        if piece.dtype != pl.Float64:
            self._parts.append(piece)
            return
        if self._rows > len(self._numbers):
            kept, self._numbers = self._numbers[:start], np.empty(max(expected_rows, 2 * start, self._rows))
            self._numbers[: len(kept)] = kept
        self._numbers[start : self._rows] = piece.to_numpy()
        self._parts.append(slice(start, self._rows))
        self._gaps |= piece.has_nulls()

    def whole(self, decimal: str | None) -> pl.Series:
        """As text, if the pieces are not all of one type."""
        numbers, self._numbers = self._numbers, np.empty(0)
        alike = all(isinstance(part, slice) for part in self._parts)
        parts = [
            pl.Series(self.name, numbers[part], nan_to_null=self._gaps) if isinstance(part, slice) else part
            for part in ([slice(self._rows)] if alike else self._parts)
        ]
        if len({part.dtype for part in parts}) > 1:
            parts = [_as_text(part, decimal) for part in parts]
        return pl.concat(parts, rechunk=False)


def _as_text(column: pl.Series, decimal: str | None) -> pl.Series:
    text = column.cast(pl.String)
    return text.str.replace(".", ",", literal=True) if column.dtype.is_float() and decimal == "," else text
