"""Columns of lists of numbers. They go from Arrow to NumPy, and never become Python objects."""

import numpy as np
import pyarrow as pa

from ..._base.errors import InputError
from ..._base.text import quoted
from . import arrow
from . import compute as pc


def is_list(kind: pa.DataType) -> bool:
    return (
        pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    )


def holds_vectors(column: arrow.Array) -> bool:
    """Whether its cells are lists of numbers, all of one length."""
    if not is_list(column.type):
        return False
    kind = column.type.value_type
    is_numeric = pa.types.is_floating(kind) or pa.types.is_integer(kind)
    lengths = set(_lengths(column).tolist()) - {0}
    return is_numeric and len(lengths) == 1 and lengths != {1}


def _lengths(column: arrow.Array) -> np.ndarray:
    return arrow.to_numbers(pc.list_value_length(column).cast(pa.int32()), np.int32, 0)


def as_vectors(name: str, column: arrow.Array, lines: np.ndarray, unit: str) -> np.ndarray:
    """Return a column as a matrix of shape (rows, length), with NaN for a missing vector.

    Text such as [0.1, 0.2] is read too. `lines` and `unit` place a row in an error.
    """

    def refuse(row: int, problem: str) -> InputError:
        return InputError(f"{unit} {lines[row]}, column {quoted(name)}: {problem}.")

    try:
        if not is_list(column.type):
            spaced = pc.utf8_trim_whitespace(pc.replace_substring_regex(column, r"[][,]", " "))
            column = pc.utf8_split_whitespace(
                pc.if_else(pc.equal(spaced, arrow.EMPTY), None, spaced)
            )
        values = column.flatten()
        dtype = np.float32 if values.type == pa.float32() else np.float64
        numbers = arrow.to_numbers(
            values.cast(pa.from_numpy_dtype(dtype), safe=False), dtype, np.nan
        )
    except pa.ArrowException:
        raise InputError(f"the column {quoted(name)} must hold lists of numbers.") from None
    lengths = _lengths(column)
    present = np.flatnonzero(lengths)
    length = lengths[present[0]] if len(present) else 0
    odd = present[lengths[present] != length]
    if len(odd):
        raise refuse(
            odd[0], f"its vector has {lengths[odd[0]]:,} numbers, and the first has {length:,}"
        )
    numbers = numbers.reshape(len(present), length)
    finite = np.isfinite(numbers).all(axis=1)
    if not finite.all():
        raise refuse(present[finite.argmin()], "its vector holds NaN, a null or infinity")
    if len(present) == len(column):
        return numbers
    vectors = np.full((len(column), length), np.nan, dtype)
    vectors[present] = numbers
    return vectors


def from_matrix(matrix: np.ndarray) -> arrow.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])
