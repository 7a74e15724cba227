"""Data in memory: data frames, dicts of columns, records, arrays and sparse matrices."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from .._base.errors import InputError
from .._base.text import NESTED, quoted
from .._core.models.matrices import Csr, Matrix, csr, slices
from .._runtime.records import is_scalar, records_in, refuse_path, whole_characters
from .._runtime.spelling import Lookup, spelling_of
from .columns import arrow
from .columns import compute as pc
from .columns.cells import Cells
from .columns.columnar import BLOCK_CELLS, Columnar, declared_type
from .columns.vectors import from_matrix
from .limits import require_few_columns
from .record_table import absent_counts
from .table import SAMPLE_ROWS, DeclaredType, SparseRows

BLOCK_BYTES = 2**23  # in a batch of average rows, so that long texts are not copied all at once
LEAST_BATCH_ROWS = 256  # since a slice of a large frame may be measured as all of that frame


class Frame(Columnar):
    """Columns in memory, each with the type that its container declares."""

    def __init__(self, names: Sequence[Any], columns: Sequence[Any], named: bool = True) -> None:
        require_few_columns(len(names))
        if not len(names):
            raise InputError("X has no columns.")
        typed = [_typed(name, column) for name, column in zip(names, columns, strict=True)]
        self.columns = [array for array, _ in typed]
        self.types = [kind for _, kind in typed]
        lengths = {len(column) for column in self.columns}
        if len(lengths) > 1:
            raise InputError(
                f"The columns differ in length, from {min(lengths)} to {max(lengths)}."
            )
        super().__init__(list(map(str, names)), lengths.pop(), self._batches)
        self.has_header = named
        self.find_vectors([column.type for column in self.columns])

    def _batches(self, rows: int) -> Iterator[Sequence[arrow.Array]]:
        size = sum(map(arrow.size_in_bytes, self.columns))
        rows_that_fit = max(BLOCK_BYTES * self.count // (size + 1), LEAST_BATCH_ROWS)
        for span in slices(self.count, min(rows, rows_that_fit)):
            chunked = [column[span] for column in self.columns]
            yield [
                column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
                for column in chunked
            ]


class SparseMatrix(SparseRows):
    """A matrix whose column j holds index j."""

    unit = "row"

    def __init__(self, X: Matrix) -> None:
        self.X: Csr = csr(X, dtype=np.float64)
        self.count = X.shape[0]

    def blocks(self) -> Iterator[Callable[[], Cells]]:
        rows_per_block = BLOCK_CELLS * self.count // max(self.X.nnz, 1)
        for span in slices(self.count, rows_per_block):
            yield functools.partial(self._cells, span)

    def _cells(self, span: slice) -> Cells:
        return Cells(np.arange(span.start, span.stop) + 1, entries=self.X[span])


def open_frame(X: Any, optional: Sequence[str] = ()) -> Frame | None:
    """Return X as a `Frame`, or None if it is an array, whose columns have no names.

    A key that a record lacks is a missing cell; so are `optional` keys that all records lack.
    """
    refuse_path(X)
    if hasattr(X, "collect_schema") and hasattr(X, "collect"):  # Polars' LazyFrame
        X = X.collect()
    if hasattr(X, "tocsr"):  # SciPy's DOK format is also a dict
        return None
    if (records := records_in(X)) is not None:
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        find = Lookup(str(key).strip() for key in keys)
        keys += [key for key in optional if find(key) < 0]
        frame = Frame(keys, [[record.get(key) for record in records] for key in keys])
        frame.absent = absent_counts(keys, records[:SAMPLE_ROWS])
        return frame
    if hasattr(X, "iloc") and X.ndim == 2:  # pandas
        return Frame(list(X.columns), [column for _, column in X.items()])
    if isinstance(X, Mapping):
        return Frame(list(X), list(X.values()))
    if isinstance(X, np.ndarray) and X.dtype.names:
        return Frame(X.dtype.names, [X[name] for name in X.dtype.names])
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        if any(str(kind).endswith("Int128") for kind in getattr(X, "dtypes", ())):
            # Arrow lacks Polars' 128-bit integers, so each column is converted by itself.
            return Frame(X.columns, X.get_columns())
        table = pa.table(X)
        return Frame(table.column_names, table.columns)
    return None


def open_array(X: np.ndarray) -> Frame:
    """Return a two-dimensional array as a `Frame`. Its columns match a model's by place."""
    frame = Frame([""] * X.shape[1], list(X.T), named=False)
    if X.dtype.kind in "US":  # its numbers have been turned into strings, too
        frame.types = ()
    return frame


def _typed(name: Any, cells: Any) -> tuple[arrow.Array, DeclaredType | None]:
    """A column as a chunked Arrow array, and its type unless its values are of several."""
    if (
        isinstance(cells, np.ndarray)
        and cells.ndim == 2
        and cells.dtype.kind in "fiu"
        and cells.shape[1] > 1
    ):
        cells = from_matrix(cells)
    if is_scalar(cells) or getattr(cells, "ndim", 1) != 1:
        raise InputError(f"The column {quoted(name)} must be a sequence of cells, one per row.")
    if hasattr(cells, "sparse"):  # pandas' sparse columns
        cells = cells.sparse.to_dense()
    dtype: Any = getattr(cells, "dtype", "")
    is_category = str(dtype) == "category"
    value_type = str(dtype.categories.dtype if is_category else dtype)
    # Arrow has no text for intervals and periods, and Arrow 17 drops a category's time zone.
    has_time_zone = value_type.startswith("datetime") and "," in value_type
    if value_type.startswith(("interval", "period")) or (is_category and has_time_zone):
        is_date = value_type.startswith("period") and not is_category
        spelt = pa.array(list(map(spelling_of, cells)), pa.string())
        return pa.chunked_array([spelt]), "date" if is_date else "category"
    if str(dtype).endswith("Int128"):  # Polars', which Arrow lacks
        cells = [cell if cell is None else Decimal(cell) for cell in cells.to_list()]
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        cells = _in_plain_layout(pa.chunked_array(getattr(cells, "chunks", [cells]), cells.type))
    if isinstance(next(iter(cells), None), frozenset):  # Arrow takes sets, but not these
        cells = [list(cell) if isinstance(cell, frozenset) else cell for cell in cells]
    try:
        if hasattr(cells, "__arrow_c_stream__") and not hasattr(cells, "iloc"):
            array = pa.chunked_array(cells)
        else:
            array = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):  # numbers mixed with words
        strings = pa.array(
            [whole_characters(spelling_of(cell)) if is_scalar(cell) else NESTED for cell in cells],
            pa.string(),
        )
        return pa.chunked_array([strings]), "category" if is_category else None
    if not isinstance(array, pa.ChunkedArray):
        array = pa.chunked_array([array])
    return array, declared_type(array.type)


def _in_plain_layout(column: arrow.Array) -> arrow.Array:
    """A chunked array of runs, of list views or of tensors, as plain values or lists."""
    kind = column.type
    if pa.types.is_run_end_encoded(kind):
        return pc.run_end_decode(column)
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        return pa.chunked_array([pa.array(column.to_pylist(), pa.list_(kind.value_type))])
    if isinstance(kind, pa.FixedShapeTensorType):
        return pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    return column
