"""Rows after parsing and before encoding."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import arrow

if TYPE_CHECKING:
    from .._models.matrices import Csr


class Words(NamedTuple):
    """Labels, or cells to pass through. Row i holds words[codes[i]]. A missing cell is ""."""

    codes: np.ndarray
    words: Sequence[str]

    def take(self, chosen: Any) -> "Words":
        return Words(self.codes[chosen], self.words)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.words))

    def is_missing(self) -> np.ndarray:
        if "" not in self.words:
            return np.zeros(len(self.codes), bool)
        return ~np.fromiter(map(bool, self.words), bool, len(self.words))[self.codes]

    def tolist(self) -> list[str]:
        return list(map(self.words.__getitem__, self.codes.tolist()))


class Coded(NamedTuple):
    """A column of categories. As `Words`, with the words in an Arrow array, as they may be many."""

    codes: np.ndarray
    words: arrow.Array
    padded: arrow.Array  # the cells whose spelling had to be cleaned, as they were

    def take(self, chosen: Any) -> "Coded":
        return self._replace(codes=self.codes[chosen])

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.words))

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes


class Texts(NamedTuple):
    """A column of free text, in an Arrow array. A missing cell is ""."""

    array: arrow.Array

    def take(self, chosen: Any) -> "Texts":
        if isinstance(chosen, slice):
            return Texts(self.array[chosen])
        return Texts(arrow.take(self.array, chosen))


@dataclass(eq=False)
class Cells:
    """Some rows of a table; or, if `entries` is set, some rows of index:value pairs."""

    lines: np.ndarray
    labels: Words | None = None
    number_names: Sequence[str] = ()
    numbers: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # NaN where missing
    words: dict[str, Coded] = field(default_factory=dict)
    texts: dict[str, Texts] = field(default_factory=dict)
    entries: "Csr | None" = None  # column j holds index j
    kept: list[Words] = field(default_factory=list)  # columns that `predict` passes through
    written: list[Words] = field(default_factory=list)  # the numbers' digits, if asked for

    def __len__(self) -> int:
        return len(self.lines)

    def numbers_of(self, names: Sequence[str]) -> np.ndarray:
        """Shape (columns, rows)."""
        if names == self.number_names:
            return self.numbers
        places = {name: j for j, name in enumerate(self.number_names)}
        return self.numbers[[places[name] for name in names]]

    def take(self, chosen: Any) -> "Cells":
        return replace(
            self,
            lines=self.lines[chosen],
            labels=self.labels and self.labels.take(chosen),
            numbers=self.numbers[:, chosen] if self.number_names else self.numbers,
            words={name: column.take(chosen) for name, column in self.words.items()},
            texts={name: column.take(chosen) for name, column in self.texts.items()},
            entries=None if self.entries is None else self.entries[chosen],
            kept=[column.take(chosen) for column in self.kept],
            written=[column.take(chosen) for column in self.written],
        )
