"""Parquet files."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from ..._base.errors import InputError
from ..columns import arrow
from ..columns.columnar import Columnar, declared_type
from ..table import NoRows, ReadRequest

BATCH_BYTES = 2**24


def rows_per_batch(file: ParquetFile) -> int:
    """Return the most rows that keep a batch small, even if they are long texts."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    return min(2**19, 1 + BATCH_BYTES * file.metadata.num_rows // max(size, 1))


def open_parquet(path: str, request: ReadRequest) -> Columnar:
    def batches(rows: int) -> Iterator[Sequence[arrow.Array]]:
        with ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            for batch in file.iter_batches(min(rows, rows_per_batch(file))):
                yield batch.columns

    try:
        with ParquetFile(path) as file:
            schema, count = file.schema_arrow, file.metadata.num_rows
    except pa.ArrowException as error:
        raise InputError(f"it is not a readable Parquet file ({error}).") from None
    if not schema.names:
        raise NoRows
    table = Columnar(schema.names, count, batches)
    table.decisions = ["Parquet"]
    table.types = list(map(declared_type, schema.types))
    table.find_vectors(schema.types)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    table.keys = [j for j, name in enumerate(schema.names) if name in index]
    return table
