"""The numbers that the user gave, as one array that rounds none of them."""

from typing import Any

import numpy as np

from ..._base.errors import checking_input

EXACT = 2**53  # float64 holds every integer up to this


def numbers_as_given(X: Any, decimals: bool) -> np.ndarray:
    """X as an array, which holds objects where NumPy would round large integers to floats.

    With `decimals`, a narrow float beside wider ones still means its own shortest decimal.
    """
    with checking_input():
        if isinstance(X, np.ndarray) and X.dtype != object:
            return np.asarray(X)
        if hasattr(X, "columns"):
            return _stack_columns(_columns_of(X), decimals)
        array = np.asarray(X)
        may_be_rounded = array.dtype.kind == "f" and not (np.abs(array) < EXACT).all()
        may_have_narrow_floats = decimals and array.dtype.kind in "fO"
        if array.ndim != 2 or not (may_be_rounded or may_have_narrow_floats):
            return array
        rows = [[_widened(cell, decimals) for cell in row] for row in X]
        if may_be_rounded:
            return np.array(rows, object)
        return np.array(rows, array.dtype if array.itemsize > 4 else float)


def _columns_of(frame: Any) -> list[Any]:
    """The columns of a pandas frame, a Polars frame or an Arrow table."""
    if hasattr(frame, "iloc"):
        return [column for _, column in frame.items()]
    return [frame[name] for name in getattr(frame, "column_names", frame.columns)]


def _stack_columns(columns: list[Any], decimals: bool) -> np.ndarray:
    """The columns side by side, in a type that holds all their values exactly."""
    arrays = [_column_as_array(column) for column in columns]
    if len({array.dtype for array in arrays}) > 1:
        arrays = [_widened(array, decimals) for array in arrays]
        if not all(map(_fits_a_float, arrays)):
            arrays = [_as_objects(array) for array in arrays]
    return np.column_stack(arrays) if arrays else np.empty((0, 0))


def _column_as_array(column: Any) -> np.ndarray:
    if "128" in str(getattr(column, "dtype", "")):  # NumPy has no integer of 128 bits
        return np.array(column.to_list(), object)
    return np.asarray(column)


def _as_objects(array: np.ndarray) -> np.ndarray:
    return array.astype(object) if array.dtype.kind in "biuf" else np.array(list(array), object)


def _fits_a_float(array: np.ndarray) -> bool:
    if array.dtype.kind in "iu":
        return int(array.min(initial=0)) >= -EXACT and int(array.max(initial=0)) <= EXACT
    return array.dtype.kind in "bf"


def _widened(value: Any, decimals: bool) -> Any:
    """The float64 that has the same shortest decimal as a narrower float, or array of them."""
    is_narrow = getattr(value, "dtype", None) in (np.float16, np.float32)
    return np.float64(value.astype(str)) if decimals and is_narrow else value
