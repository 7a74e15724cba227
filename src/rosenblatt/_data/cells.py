"""Rows after parsing and before encoding: numbers as written, and words as codes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._models.matrices import Matrix


class Words(NamedTuple):
    """Row i holds words[codes[i]]. A missing cell is the word ""."""

    codes: np.ndarray
    words: Sequence[str]

    def take(self, chosen: Any) -> "Words":
        return Words(self.codes[chosen], self.words)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.words))

    def tolist(self) -> list[str]:
        return [self.words[code] for code in self.codes.tolist()]


@dataclass(eq=False)
class Cells:
    lines: np.ndarray
    numbers: np.ndarray  # (numeric columns, rows), NaN where missing
    categories: list[Words]
    sparse: Matrix | None  # hashed text, or svmlight entries under their indices in the file
    labels: Words | None
    kept: list[Words] = field(default_factory=list)  # columns that `predict` passes through
    written: list[Words] = field(default_factory=list)  # the numbers' digits, if asked for

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, chosen: Any) -> "Cells":
        return replace(
            self,
            lines=self.lines[chosen],
            numbers=self.numbers[:, chosen],
            categories=[column.take(chosen) for column in self.categories],
            sparse=None if self.sparse is None else self.sparse[chosen],
            labels=self.labels and self.labels.take(chosen),
            kept=[column.take(chosen) for column in self.kept],
            written=[column.take(chosen) for column in self.written],
        )

    def __sizeof__(self) -> int:
        return self.nbytes  # Dask decides by it what to move to disk

    @property
    def nbytes(self) -> int:
        entries = 0 if self.sparse is None else self.sparse.nnz
        return self.numbers.nbytes + 16 * entries + len(self) * (12 + 4 * len(self.categories))
