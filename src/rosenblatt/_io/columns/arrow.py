"""Between Arrow, NumPy and Python.

Arrow's own conversions import pandas, which takes longer than most commands do. These do not.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ..._base.errors import InputError
from . import compute as pc

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it spreads a number's bits

Array = Any  # a `pyarrow.Array`; PyArrow ships no type information
RowChoice = slice | np.ndarray | list[int]  # an array holds the rows' numbers, or is a mask


def from_bytes(data: bytes | np.ndarray, lengths: list[int] | np.ndarray) -> Array:
    """Make an array of the strings that lie end to end in UTF-8 `data`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    if offsets[-1] >= 2**31:
        raise InputError("One batch of a column holds over 2 GB of text.")
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(lengths), buffers)


def from_strings(cells: Sequence[str]) -> Array:
    if (whole := "".join(cells)).isascii():  # each character is then a byte
        return from_bytes(whole.encode(), np.fromiter(map(len, cells), np.int64, len(cells)))
    encoded = list(map(str.encode, cells))
    return from_bytes(b"".join(encoded), list(map(len, encoded)))


def from_numbers(numbers: np.ndarray) -> Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def scratch(count: int, dtype: "DTypeLike") -> np.ndarray:
    """An empty array from Arrow's pool of memory, which the next batch can then use again.

    NumPy would get it from the system each time, which must first clear it.
    """
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype)


def to_numbers(array: Array, dtype: "DTypeLike", null: Any = None) -> np.ndarray:
    """Convert fixed-width numbers of this `dtype`, with `null` for the missing ones."""
    if not len(array):
        return np.empty(0, dtype)
    validity, data = array.buffers()
    window = slice(array.offset, array.offset + len(array))
    numbers = np.frombuffer(data, dtype, window.stop)[window]
    if not array.null_count:
        return numbers
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[window]
    return np.where(valid, numbers, null).astype(dtype, copy=False)


def to_bytes(strings: Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the strings' UTF-8, end to end, and their bounds: each start, then the last end."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets or bytes(4), np.int32)[strings.offset :][: len(strings) + 1]
    used = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    used.flags.writeable = False  # so that its type is the same from any source
    return used, bounds - bounds[0]


def to_mask(array: Array) -> np.ndarray:
    """Convert booleans, with False for the missing ones."""
    return to_numbers(array.cast(pa.uint8()), np.uint8, 0).view(bool)


def joined(array: Array, separator: str) -> str:
    """Join the strings, none of which may be missing."""
    whole = pa.ListArray.from_arrays(from_numbers(np.array([0, len(array)], np.int32)), array)
    return pc.binary_join(whole, from_strings([separator])[0])[0].as_py()


def to_strings(array: Array) -> list[str]:
    """Return the strings as `to_pylist` does, in a third of the time."""
    words = joined(array, "\0").split("\0")
    return words if len(words) == len(array) else array.to_pylist()


def trimmed(strings: Array) -> Array:
    """Return the strings without white space around them. Most often that needs no copy."""
    data, bounds = to_bytes(strings)
    ends = data.take([bounds[:-1], bounds[1:] - 1], mode="clip") if len(data) else data
    are_visible_ascii = (ends > ord(" ")) & (ends < 0x80)
    return strings if are_visible_ascii.all() else pc.utf8_trim_whitespace(strings)


def hashes(words: Array, most: int = 256) -> np.ndarray:
    """A 64-bit hash of each string's length and of its first `most` bytes, eight at a time."""
    data, bounds = to_bytes(words)
    padded = np.append(data, np.zeros(8, np.uint8))
    eights = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))  # one from every byte on
    sizes = np.diff(bounds)
    digests = sizes.astype(np.uint64)
    rows = np.arange(len(sizes))
    for offset in range(0, min(most, sizes.max(initial=0)), 8):
        rows = rows[sizes[rows] > offset]
        # These bits lie past the string's end, and are shifted out.
        surplus = 8 * np.maximum(8 - (sizes[rows] - offset), 0).astype(np.uint64)
        mixed = (digests[rows] ^ (eights[bounds[rows] + offset] << surplus)) * _ODD
        digests[rows] = mixed ^ (mixed >> np.uint64(29))
    return digests


def take(array: Array, chosen: RowChoice) -> Array:
    """Return the chosen rows, as indexing a NumPy array would."""
    return array.take(from_numbers(np.arange(len(array))[chosen]))


def size_in_bytes(array: Array) -> int:
    """Return the memory that an array holds. A slice may count memory that it only shares."""
    try:
        return array.nbytes
    except pa.ArrowTypeError:  # older PyArrow cannot measure views, such as Polars' strings
        return array.get_total_buffer_size()


def lengths(array: Array) -> np.ndarray:
    """Return each string's length in bytes, and 0 for a missing one."""
    return to_numbers(pc.binary_length(array), np.int32, 0)


EMPTY = from_strings([""])[0]
