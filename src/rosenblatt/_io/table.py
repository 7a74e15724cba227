"""What every format is turned into: a `Table` of columns, or `SparseRows`."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

import numpy as np

from .._base.errors import InputError
from .._base.options import CellType, FileOptions
from .._base.text import NESTED
from .._runtime.records import RecordReader
from .columns import arrow
from .columns.cells import Cells
from .columns.labels import LabelCell
from .columns.lists import bracketed

SAMPLE_ROWS, SAMPLE_CELLS = 2000, 200_000  # what decisions are based on

# The type that each column is wanted as. A parser may then give numbers, or words as a dictionary.
Wanted = Mapping[int, CellType]
DeclaredType = Literal["number", "category", "string", "text", "date", "vector"]


class NoRows(InputError):
    """The file has no rows. In a folder, such a file is skipped."""

    def __init__(self, message: str = "there are no rows.") -> None:
        super().__init__(message)


class ReadRequest(NamedTuple):
    """What a format's opener is told, besides the file."""

    options: FileOptions
    expected: Sequence[str]  # the names that a model needs, which help to find the header
    keep_digits: bool
    may_lack_keys: bool = False  # whether records need not have the expected names
    decimal: str | None = None  # a model's decimal mark, for a file that does not show its own
    records: RecordReader | None = None  # of a model, which says what keys a record must have


class CellBlock(NamedTuple):
    """Some rows. Columns are Arrow arrays: text as written, or numbers already read."""

    columns: Sequence[arrow.Array]
    lines: np.ndarray
    # If a column is wanted as labels and has typed lists: the cell of each row.
    label_cells: Sequence[LabelCell] | None = None


class Source:
    """An open file or frame."""

    unit: str = "line"  # what its rows are counted in
    decisions: Sequence[str] = ()  # what the reader found out, for the user to check

    def has_label_lists(self, column: int | None) -> bool:
        """Whether the format itself shows that its first rows have lists of labels there."""
        return False

    @property
    def progress(self) -> float | None:
        """The share read so far, if known."""
        return None

    @property
    def is_live(self) -> bool:
        """Whether each block must be dealt with before the next is asked for."""
        return False

    def recover(self, error: ValueError) -> None:
        """Raise the error of the last block, unless its bad rows can be skipped."""
        raise error

    def remarks(self) -> list[str]:
        """What the user should know, once all has been read."""
        return []

    def close(self) -> None:
        pass


class Table(Source):
    """Rows with named columns."""

    names: list[str]  # "" for a column without one
    has_header: bool = True
    sample: list[list[str]]  # the first rows' cells, by column, without padding
    decimal: str | None = None
    types: Sequence[DeclaredType | None] = ()  # by column, if the source declares them
    absent: Sequence[int] = ()  # by column, if the rows are records: those that lack its key
    keys: Sequence[int] = ()  # columns that index or partition the rows

    missing: list[str] | None = None  # the spellings of a missing cell, if the format fixes them
    stated_label: str | None = None  # the label's columns, if the file names them
    elsewhere = ""  # a sentence on the other tables in its file
    again: Callable[[], Iterator[Source]] | None = None  # opens it anew, and other parts
    size = 0  # in bytes, roughly, with those parts
    has_blank_rows = False  # whether a blank line is a row to answer

    @functools.cached_property
    def passed_over(self) -> list[int]:
        """The lines of the empty rows that have been left out so far."""
        return []

    def has_label_lists(self, column: int | None) -> bool:
        return column is not None and NESTED in self.sample[column]

    def typed_lists(self, column: int) -> list[tuple[str, ...]]:
        """The items of the typed lists in the sample of this column."""
        return []

    def lists_in(self, column: int) -> list[Sequence[str]]:
        """The items of each of the column's first cells, if those are all lists."""
        cells = list(filter(None, self.sample[column]))
        if NESTED in cells:
            return [*self.typed_lists(column)]
        lists = list(takewhile(lambda items: items is not None, map(bracketed, cells[:200])))
        return [items or () for items in lists] if len(lists) == len(cells[:200]) else []

    def look_ahead(self) -> None:
        """Take on the columns that only later rows have."""

    def take_columns_of(self, other: "Table") -> None:
        """Have the columns of another part, as far as the format leaves them open."""

    def default_label(self, candidates: list[int]) -> int:
        """The last of these columns that is not a key."""
        plain = [j for j in candidates if j not in self.keys and not self.names[j].startswith("__")]
        return (plain or candidates)[-1]

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], CellBlock]]:
        """Jobs that each parse the next block, on any thread."""
        raise NotImplementedError


class SparseRows(Source):
    """Rows of index:value entries, which have no columns to name."""

    def blocks(self) -> Iterator[Callable[[], Cells]]:
        """Jobs that each parse the next rows, on any thread."""
        raise NotImplementedError


def block_of(rows: Sequence[Sequence[str]], lines: Sequence[int], width: int) -> CellBlock:
    """Turn rows of text into a block of columns."""
    columns = zip(*rows, strict=True) if rows else [()] * width
    return CellBlock([arrow.from_strings(column) for column in columns], np.array(lines, np.int64))
