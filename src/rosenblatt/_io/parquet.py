"""Parquet files."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from . import arrow
from .columnar import Columnar


def open_parquet(path: str) -> Columnar:
    def batches(rows: int) -> Iterator[Sequence[arrow.Array]]:
        with ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield from (batch.columns for batch in file.iter_batches(rows))

    try:
        with ParquetFile(path) as file:
            table = Columnar(file.schema_arrow.names, file.metadata.num_rows, batches)
    except pa.ArrowException as error:
        raise ValueError(f"it is not a readable Parquet file ({error}).") from None
    table.decisions = ["Parquet"]
    return table
