"""The saved map from a file's columns to features, and from its labels to classes."""

import functools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from .._models.matrices import Matrix, csr
from .._text import counted, quoted
from .cells import Cells, Words
from .schema import Schema
from .spelling import Lookup
from .words import BUCKETS

DENSE_UP_TO = 128  # one-hot columns; with more, and more than the numeric ones, rows are sparse
TABLE_UP_TO = 2**24  # svmlight indices below this are looked up in a table, not searched for


class Surprises:
    """Counts, by column, the cells that the encoding had no feature for."""

    def __init__(self) -> None:
        self.missing, self.unseen, self.indices = Counter[str](), Counter[str](), 0

    def merge(self, other: "Surprises") -> "Surprises":
        self.missing.update(other.missing)
        self.unseen.update(other.unseen)
        self.indices += other.indices
        return self

    def notes(self) -> list[str]:
        def by_column(counts: Counter[str]) -> str:
            shown = [f"{count:,} in {quoted(name)}" for name, count in (+counts).items()]
            return ", ".join(shown[:20]) + (
                f" and {len(shown) - 20} more columns" * (len(shown) > 20)
            )

        notes = []
        if +self.missing:
            notes += [
                f"Missing cells: {by_column(self.missing)}. A number becomes its column's "
                "training mean; among categories, missing is one of them."
            ]
        if +self.unseen:
            notes += [f"Unseen categories, which count as none: {by_column(self.unseen)}."]
        if self.indices:
            notes += [
                f"Dropped {counted(self.indices, 'entry', 'entries')} with an index unseen in "
                "training."
            ]
        return notes


@dataclass(eq=False)
class Encoding:
    """Features come in this order: numbers, one-hot categories, hashed text. Or svmlight's."""

    schema: Schema
    means: np.ndarray  # what a missing number becomes
    offsets: np.ndarray  # a number's feature is (x − offset) / scale
    scales: np.ndarray
    categories: list[list[str]]  # "" is the missing cell
    indices: np.ndarray | None  # the svmlight index of each feature
    labels: list[str]  # each class as the training file spelt it

    @property
    def width(self) -> int:
        if self.indices is not None:
            return len(self.indices)
        return len(self.means) + sum(map(len, self.categories)) + BUCKETS * len(self.schema.text)

    @property
    def is_dense(self) -> bool:
        one_hot = sum(map(len, self.categories))
        plain = self.indices is None and not self.schema.text
        return plain and one_hot <= max(DENSE_UP_TO, len(self.means))

    def feature_name(self, j: int) -> str:
        if self.indices is not None:
            return f"index {self.indices[j]}"
        if j < len(self.means):
            return self.schema.numeric[j]
        j -= len(self.means)
        for name, words in zip(self.schema.categorical, self.categories, strict=True):
            if j < len(words):
                return f"{name} = {words[j]}" if words[j] else f"{name} is missing"
            j -= len(words)
        return f"{self.schema.text[j // BUCKETS]}: word bucket {j % BUCKETS}"

    @functools.cached_property
    def _lookups(self) -> list[Lookup]:
        return [Lookup(words) for words in (*self.categories, self.labels)]

    @functools.cached_property
    def _index_table(self) -> np.ndarray:
        assert self.indices is not None
        table = np.full(self.indices[-1] + 2, -1, np.int32)
        table[self.indices] = np.arange(len(self.indices))
        return table

    def targets(self, labels: Words | None) -> np.ndarray:
        """Each row's class, or −1 for a label that is not one."""
        assert labels is not None
        return _places(self._lookups[-1], labels)

    def matrix(
        self, cells: Cells, surprises: Surprises | None = None, out: np.ndarray | None = None
    ) -> Matrix:
        """The features. `out` may be zeros to write them in, if they are dense."""
        surprises = surprises or Surprises()
        if self.indices is not None:
            return self._indexed(cells.sparse, self.indices, surprises)
        numbers, count = cells.numbers, len(cells)
        if (absent := np.isnan(numbers)).any():
            if np.isnan(self.means).any():
                j, row = np.argwhere(absent)[0]
                raise ValueError(
                    f"Line {cells.lines[row]} has no {quoted(self.schema.numeric[j])}, and a model "
                    "saved from Python has no mean to put there."
                )
            surprises.missing.update(
                dict(zip(self.schema.numeric, absent.sum(axis=1).tolist(), strict=True))
            )
            numbers = np.where(absent, self.means[:, None], numbers)
        with np.errstate(over="ignore"):  # scoring reports it
            numbers = numbers - self.offsets[:, None]
            numbers /= self.scales[:, None]

        hot, start = np.empty((count, len(self.categories)), np.int64), len(numbers)
        for j, (name, column) in enumerate(
            zip(self.schema.categorical, cells.categories, strict=True)
        ):
            places = _places(self._lookups[j], column)
            empty = np.array([not word for word in column.words], bool)[column.codes]
            surprises.missing[name] += int(empty.sum())
            surprises.unseen[name] += int((~empty & (places < 0)).sum())
            hot[:, j] = np.where(places < 0, -1, start + places)
            start += len(self.categories[j])
        rows, at = np.nonzero(hot >= 0)
        if self.is_dense:
            X = np.zeros((count, start)) if out is None else out
            X[:, : len(numbers)], X[rows, hot[rows, at]] = numbers.T, 1
            return X
        from scipy.sparse import hstack

        shape = (count, start - len(numbers))
        ones = csr((np.ones(len(rows)), (rows, hot[rows, at] - len(numbers))), shape=shape)
        blocks = [csr(numbers.T), ones, *([] if cells.sparse is None else [cells.sparse])]
        return _narrowed(csr(hstack(blocks, format="csr")))

    def _indexed(self, X: Matrix, known: np.ndarray, surprises: Surprises) -> Matrix:
        if known[-1] < TABLE_UP_TO:
            columns = self._index_table.take(X.indices, mode="clip")
        else:
            columns = np.searchsorted(known, X.indices)
            columns[known.take(columns, mode="clip") != X.indices] = -1
        data, starts = X.data, X.indptr
        if not (seen := columns >= 0).all():
            surprises.indices += int((~seen).sum())
            data, columns, starts = data[seen], columns[seen], np.append(0, seen.cumsum())[starts]
        return _narrowed(
            csr((data, columns, starts.astype(columns.dtype)), shape=(X.shape[0], len(known)))
        )


def _places(find: Lookup, column: Words) -> np.ndarray:
    return np.array([find(word) for word in column.words], np.int32)[column.codes]


def _narrowed(X: Matrix) -> Matrix:
    """With 32-bit indices, so that every batch runs the same compiled code."""
    X.indices, X.indptr = (
        X.indices.astype(np.int32, copy=False),
        X.indptr.astype(np.int32, copy=False),
    )
    return X
