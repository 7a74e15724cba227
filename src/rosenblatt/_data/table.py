"""What every tabular format is turned into."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

SAMPLE_ROWS, SAMPLE_CELLS = 2000, 200_000  # what decisions are based on


class Block(NamedTuple):
    """Some rows. Columns are Arrow arrays: text as written, or numbers already read."""

    columns: Sequence[Any]
    lines: np.ndarray


class Table:
    names: list[str]  # "" for a column without one
    has_header: bool = True
    sample: list[list[str]]  # the first rows' cells, by column, without padding
    decimal: str | None = None
    unit: str = "line"  # what `Block.lines` counts
    decisions: Sequence[str] = ()
    progress: float | None = None  # the share read so far, if known

    def blocks(self, numeric: Collection[int]) -> Iterator[Callable[[], Block]]:
        """Jobs that each parse the next block, on any thread. `numeric` columns may be read."""
        raise NotImplementedError

    def close(self) -> None:
        pass


def strings(cells: Sequence[str]) -> Any:
    """An Arrow array. `pa.array` would import pandas, which takes longer than most commands."""
    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def values(array: Any, dtype: Any, null: Any = None) -> np.ndarray:
    """An Arrow array of fixed-width numbers in NumPy, likewise without pandas."""
    if not len(array):
        return np.empty(0, dtype)
    (validity, data), window = array.buffers(), slice(array.offset, array.offset + len(array))
    numbers = np.frombuffer(data, dtype, window.stop)[window]
    if not array.null_count:
        return numbers
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[window]
    return np.where(valid, numbers, null).astype(dtype, copy=False)


def block_of(rows: Sequence[Sequence[str]], lines: Sequence[int], width: int) -> Block:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return Block([strings(column) for column in columns], np.array(lines, np.int64))
