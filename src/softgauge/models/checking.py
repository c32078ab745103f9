"""Checks on arrays, worded as scikit-learn's own so that its tools and its users know them."""

import sys
import warnings
from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import InputError


def sklearn_class(name: str, otherwise: type) -> Any:
    """Whoever can catch scikit-learn's exceptions has imported it already. Nobody else waits for it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def numbers(values: Any, name: str) -> Array:
    if hasattr(values, "nnz"):
        raise TypeError(f"{name} is sparse, and sparse data is not supported. Use {name}.toarray().")
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)


def check_finite(array: Array, name: str) -> None:
    # The sum of squares is quicker to find, but may overflow.
    if not (array.flags.c_contiguous and np.isfinite(np.vdot(array, array))) and not np.isfinite(array).all():
        raise InputError(
            f"{name} contains NaN or infinity. Fill or drop those rows; softgauge.fit does it for you."
        )


def matrix(X: Any) -> Array:
    array = numbers(X, "X")
    if array.ndim != 2:
        raise InputError(
            f"X must have one row for each sample, but its shape is {array.shape}. "
            "Reshape your data with X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one sample."
        )
    for count, what in zip(array.shape, ("sample", "feature"), strict=True):
        if not count:
            raise InputError(
                f"Found array with 0 {what}(s) (shape={array.shape}) while a minimum of 1 is required."
            )
    return array


def check_target(y: Any, rows: int) -> None:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    shape = np.asarray(y).shape
    if len(shape) not in (1, 2) or shape[0] != rows or 0 in shape:
        raise InputError(f"X has {rows} rows, but the shape of y is {shape}. They must have the same rows.")
    if rows < 2:
        raise InputError("There is only 1 sample. A model needs at least 2.")


def labels(y: Any) -> Array:
    array = np.asarray(y)
    if array.ndim == 2 and array.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, sklearn_class("DataConversionWarning", UserWarning), stacklevel=3)
        array = array[:, 0]
    if array.dtype.kind in "fc":
        check_finite(numbers(array, "y"), "y")
    if array.ndim != 1 or (array.dtype.kind == "f" and (array != array.round()).any()):
        raise InputError("Unknown label type: y is continuous or has several columns. Use a regressor.")
    return array
