"""Tables that are already typed: Parquet files and data frames."""

import functools
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from .._text import quoted
from .options import MAX_COLUMNS
from .table import SAMPLE_CELLS, SAMPLE_ROWS, Block, Table

BLOCK_CELLS = 2**19
NESTED = "\0nested"  # stands for a cell that has no text, such as a list


class Columnar(Table):
    """`batches(rows)` yields Arrow record batches of at most so many rows."""

    unit = "row"

    def __init__(self, names: list[str], count: int, batches: Callable[[int], Any]) -> None:
        if len(names) > MAX_COLUMNS:
            raise ValueError(f"it has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}.")
        self.names, self.count, self.batches = names, count, batches

    @functools.cached_property
    def sample(self) -> list[list[str]]:  # type: ignore[override]
        for batch in self.batches(min(SAMPLE_ROWS, 10 + SAMPLE_CELLS // len(self.names))):
            columns = (_as_text(column).to_pylist() for column in batch.columns)
            return [[(cell or "").strip() for cell in column] for column in columns]
        return [[] for _ in self.names]

    def blocks(self, numeric: Collection[int]) -> Iterator[Callable[[], Block]]:
        done = 0
        for batch in self.batches(1 + BLOCK_CELLS // len(self.names)):
            self.progress = (done + batch.num_rows) / max(self.count, 1)
            yield functools.partial(_block, batch, done, numeric)
            done += batch.num_rows


def _block(batch: Any, done: int, numeric: Collection[int]) -> Block:
    columns = [
        column.cast(pa.float64(), safe=False)
        if j in numeric and _is_number(column.type)
        else _as_text(column)
        for j, column in enumerate(batch.columns)
    ]
    return Block(columns, done + 1 + np.arange(batch.num_rows))


def _is_number(kind: Any) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _as_text(column: Any) -> Any:
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        return pa.array([NESTED] * len(column))


def from_parquet(path: str) -> Columnar:
    import pyarrow.parquet

    def batches(rows: int) -> Iterator[Any]:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield from file.iter_batches(rows)

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            table = Columnar(file.schema_arrow.names, file.metadata.num_rows, batches)
    except pa.ArrowException as error:
        raise ValueError(f"it is not a readable Parquet file ({error}).") from None
    table.decisions = ["Parquet"]
    return table


def from_frame(frame: Any) -> Columnar:
    """A pandas or Polars frame, an Arrow table, or a dict of columns."""
    if isinstance(frame, dict) or hasattr(frame, "iloc"):
        names, columns = [str(name) for name in frame], []
        for name, cells in frame.items():
            try:
                columns.append(pa.array(cells, from_pandas=True))
            except pa.ArrowException:  # numbers mixed with words
                columns.append(pa.array([None if x is None else str(x) for x in cells]))
            except TypeError:
                raise ValueError(f"The column {quoted(name)} must be a sequence.") from None
        table = pa.table(columns, names=names)
    elif hasattr(frame, "__arrow_c_stream__"):
        table = pa.table(frame)
    else:
        raise TypeError(f"This model needs a data frame, not {type(frame).__name__}.")
    return Columnar(table.column_names, table.num_rows, table.to_batches)
