"""What every format is turned into: a `Table` of columns, or `SparseRows`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from . import arrow
from .cells import Cells

SAMPLE_ROWS, SAMPLE_CELLS = 2000, 200_000  # what decisions are based on
NESTED = "\0nested"  # stands for a cell that has no text, such as a list

DeclaredType = Literal["number", "category", "string", "date"]


class Block(NamedTuple):
    """Some rows. Columns are Arrow arrays: text as written, or numbers already read."""

    columns: Sequence[arrow.Array]
    lines: np.ndarray


class Source:
    """An open file or frame."""

    unit: str = "line"  # what its rows are counted in
    decisions: Sequence[str] = ()  # what the reader found out, for the user to check

    @property
    def progress(self) -> float | None:
        """The share read so far, if known."""
        return None

    def close(self) -> None:
        pass


class Table(Source):
    names: list[str]  # "" for a column without one
    has_header: bool = True
    sample: list[list[str]]  # the first rows' cells, by column, without padding
    decimal: str | None = None
    types: Sequence[DeclaredType | None] = ()  # by column, if the source declares them

    def blocks(self, numeric: Collection[int]) -> Iterator[Callable[[], Block]]:
        """Jobs that each parse the next block, on any thread. `numeric` columns may be read."""
        raise NotImplementedError


class SparseRows(Source):
    """Rows of index:value entries, which have no columns to name."""

    def blocks(self) -> Iterator[Callable[[], Cells]]:
        """Jobs that each parse the next rows, on any thread."""
        raise NotImplementedError


def block_of(rows: Sequence[Sequence[str]], lines: Sequence[int], width: int) -> Block:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return Block([arrow.from_strings(column) for column in columns], np.array(lines, np.int64))
