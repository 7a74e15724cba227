"""Between Arrow, NumPy and Python.

Arrow's own conversions import pandas, which takes longer than most commands do. These do not.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

Array = Any  # a `pyarrow.Array`; PyArrow ships no type information


def from_bytes(data: bytes | np.ndarray, lengths: Any) -> Array:
    """Strings that lie end to end in UTF-8 `data`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(lengths), buffers).cast(pa.string())


def from_strings(cells: Sequence[str]) -> Array:
    encoded = list(map(str.encode, cells))
    return from_bytes(b"".join(encoded), list(map(len, encoded)))


def from_numbers(numbers: np.ndarray) -> Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numbers(array: Array, dtype: Any, null: Any = None) -> np.ndarray:
    """An array of fixed-width numbers of this `dtype`, with `null` for its missing ones."""
    if not len(array):
        return np.empty(0, dtype)
    (validity, data), window = array.buffers(), slice(array.offset, array.offset + len(array))
    numbers = np.frombuffer(data, dtype, window.stop)[window]
    if not array.null_count:
        return numbers
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[window]
    return np.where(valid, numbers, null).astype(dtype, copy=False)


def to_mask(array: Array) -> np.ndarray:
    """An array of booleans, with False for its missing ones."""
    return to_numbers(array.cast(pa.uint8()), np.uint8, 0).view(bool)


def joined(array: Array, separator: str) -> str:
    """The strings, none of them missing, as one."""
    import pyarrow.compute as pc

    whole = pa.ListArray.from_arrays(from_numbers(np.array([0, len(array)], np.int32)), array)
    return pc.binary_join(whole, from_strings([separator])[0])[0].as_py()


def to_strings(array: Array) -> list[str]:
    """As `to_pylist`, in a third of the time."""
    words = joined(array, "\0").split("\0")
    return words if len(words) == len(array) else array.to_pylist()
