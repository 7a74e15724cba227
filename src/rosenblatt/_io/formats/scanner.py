"""A compiled reader of CSV that is nearly all plain numbers, about three times as fast as Arrow.

It gives Arrow's result or gives up. It is not worth starting Numba for, so it is used only once
training, which needs Numba anyway, has loaded it.
"""

import threading

import numpy as np
import pyarrow as pa

from ..columns import arrow
from ..compiled.numbers import scan_rows
from ..table import CellBlock, Wanted

MOST_WORDS = 3  # columns that are not numbers, such as the label
_is_loaded = threading.Event()


def load() -> None:
    """Start Numba and load the compiled code. Until then, `scan` gives up at once."""
    _scan(b"0\n", 1, ",", np.ones(1, bool))
    _is_loaded.set()


def scan(
    line: int, data: bytes, rows: int, width: int, wanted: Wanted, sep: str
) -> CellBlock | None:
    """Parse `data`, or return None. It has so many `rows`, each with a line end, and no quotes."""
    is_number = np.array([wanted.get(j) == "numbers" for j in range(width)])
    words = width - int(is_number.sum())
    if not _is_loaded.is_set() or words > min(MOST_WORDS, width // 2) or sep in "+-.eE0123456789":
        return None
    columns = _scan(data, rows, sep, is_number)
    return None if columns is None else CellBlock(columns, line + np.arange(rows))


def _scan(data: bytes, rows: int, sep: str, is_number: np.ndarray) -> list[arrow.Array] | None:
    number_count = int(is_number.sum())
    numbers = np.empty((number_count, rows))
    ends = np.zeros((len(is_number) - number_count, rows + 1), np.int32)  # of each column's words
    words = np.empty((len(ends), len(data)), np.uint8)  # what is never written takes no memory
    if not scan_rows(np.frombuffer(data, np.uint8), ord(sep), is_number, numbers, words, ends):
        return None
    numeric, worded = map(_with_nulls, numbers), map(_strings, words, ends)
    return [next(numeric if is_numeric else worded) for is_numeric in is_number]


def _with_nulls(numbers: np.ndarray) -> arrow.Array:
    """Return the numbers as an Arrow array, with a null for each NaN."""
    present = ~np.isnan(numbers)
    valid = None if present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
    return pa.Array.from_buffers(pa.float64(), len(numbers), [valid, pa.py_buffer(numbers)])


def _strings(words: np.ndarray, ends: np.ndarray) -> arrow.Array:
    return arrow.from_bytes(words[: ends[-1]].copy(), np.diff(ends))
