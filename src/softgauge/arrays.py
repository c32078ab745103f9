"""The array type that the whole package speaks."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
