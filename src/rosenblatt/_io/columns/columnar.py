"""A table whose columns come as typed Arrow arrays, as from Parquet or a data frame."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from ..._base.options import CellType
from ..._base.text import NESTED
from ..._runtime.records import is_scalar
from ..limits import require_few_columns
from ..table import SAMPLE_CELLS, SAMPLE_ROWS, CellBlock, DeclaredType, Source, Table, Wanted
from . import arrow
from . import compute as pc
from .labels import LabelCell
from .lists import items_of
from .vectors import holds_vectors, is_list

BLOCK_CELLS = 2**19

Batches = Callable[[int], Iterator[Sequence[arrow.Array]]]


class Columnar(Table):
    """A table of typed columns. `batches(rows)` yields them, at most so many rows at a time."""

    unit = "row"

    def __init__(self, names: list[str], count: int, batches: Batches) -> None:
        require_few_columns(len(names))
        self.names, self.count, self.batches = names, count, batches
        self.done = 0  # the rows given so far
        self.size = 8 * count * len(names)

    @functools.cached_property
    def sample(self) -> list[list[str]]:  # type: ignore[override]
        wanted = min(SAMPLE_ROWS, 10 + SAMPLE_CELLS // len(self.names))
        sample: list[list[str]] = [[] for _ in self.names]
        for columns in self.batches(wanted):
            for cells, column in zip(sample, columns, strict=True):
                cells += [(cell or "").strip() for cell in as_text(column).to_pylist()]
            if len(sample[0]) >= wanted:
                break
        return [cells[:wanted] for cells in sample]

    def again(self) -> Iterator[Source]:  # type: ignore[override]
        if self.count > len(self.sample[0]):
            yield Columnar(self.names, self.count, self.batches)

    def typed_lists(self, column: int) -> list[tuple[str, ...]]:
        cells = next(self.batches(200))[column].to_pylist()
        return [items_of(cell) for cell in cells if not is_scalar(cell)]

    def find_vectors(self, kinds: Sequence[pa.DataType]) -> None:
        """Declare a column of lists to be of vectors, if its first rows are."""
        if self.count and any(map(is_list, kinds)):
            first = next(self.batches(min(SAMPLE_ROWS, self.count)))
            pairs = zip(first, self.types, strict=True)
            self.types = ["vector" if holds_vectors(column) else kind for column, kind in pairs]

    @property
    def progress(self) -> float:
        return self.done / max(self.count, 1)

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], CellBlock]]:
        self.done = 0
        for columns in self.batches(1 + BLOCK_CELLS // len(self.names)):
            first = self.done
            self.done += len(columns[0])
            yield functools.partial(_block, columns, first, wanted)


def _block(columns: Sequence[arrow.Array], first: int, wanted: Wanted) -> CellBlock:
    label_cells: list[LabelCell] | None = None
    for j, column in enumerate(columns):
        if wanted.get(j) == "labels" and (is_list(column.type) or pa.types.is_struct(column.type)):
            label_cells = ["" if cell is None else items_of(cell) for cell in column.to_pylist()]
    columns = [_as_wanted(column, wanted.get(j)) for j, column in enumerate(columns)]
    return CellBlock(columns, first + 1 + np.arange(len(columns[0])), label_cells)


def _as_wanted(column: arrow.Array, wanted: CellType | None) -> arrow.Array:
    if wanted == "numbers" and _is_number(column.type):
        return column.cast(pa.float64(), safe=False)
    if wanted == "text" and is_list(column.type) and not pa.types.is_nested(column.type.value_type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), arrow.from_strings([" "])[0])
    return column if wanted == "vectors" and is_list(column.type) else as_text(column)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def as_text(column: arrow.Array) -> arrow.Array:
    """Return a column as strings, with `NESTED` for each cell if they are lists or records."""
    if pa.types.is_dictionary(column.type):  # Arrow cannot cast Polars' dictionaries directly
        return as_text(column.dictionary).take(column.indices)
    if is_list(column.type):
        return arrow.from_strings([NESTED] * len(column))
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        if pa.types.is_string_view(column.type):  # Arrow 17 cannot cast Polars' strings
            return pa.array(column.to_pylist(), pa.string())
        return arrow.from_strings([NESTED] * len(column))


def declared_type(kind: pa.DataType) -> DeclaredType | None:
    types = pa.types
    if types.is_dictionary(kind) or types.is_boolean(kind):
        return "category"
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return "number"
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return "string"
    return "date" if types.is_temporal(kind) else None
