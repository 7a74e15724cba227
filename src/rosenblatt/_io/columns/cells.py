"""Rows after parsing and before encoding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..._core.models.batch import NO_WEIGHTS
from ..._core.models.matrices import Csr, csr, stack
from ..._runtime.operations.vectors import require_length
from . import arrow
from .labels import Labels


class Words(NamedTuple):
    """Cells as they were written. Row i holds words[codes[i]]. A missing cell is ""."""

    codes: np.ndarray
    words: Sequence[str]

    def take(self, chosen: arrow.RowChoice) -> "Words":
        return Words(self.codes[chosen], self.words)

    def tolist(self) -> list[str]:
        return list(map(self.words.__getitem__, self.codes.tolist()))


class Coded(NamedTuple):
    """A column of categories. As `Words`, with the words in an Arrow array, as they may be many."""

    codes: np.ndarray
    words: arrow.Array
    padded: arrow.Array  # the cells whose spelling had to be cleaned, as they were

    def take(self, chosen: arrow.RowChoice) -> "Coded":
        return self._replace(codes=self.codes[chosen])

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.words))

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes

    def compacted(self) -> "Coded":
        """Return the column with only the words that some row holds."""
        used, codes = np.unique(self.codes, return_inverse=True)
        return self._replace(codes=codes.astype(np.int32), words=arrow.take(self.words, used))


class Texts(NamedTuple):
    """A column of free text, in an Arrow array. A missing cell is ""."""

    array: arrow.Array

    @property
    def nbytes(self) -> int:
        return self.array.nbytes

    def __reduce__(self) -> tuple[type, tuple[arrow.Array]]:
        # Copy the array, as a pickled slice would bring all of its parent.
        return Texts, (pa.concat_arrays([self.array]),)

    def take(self, chosen: arrow.RowChoice) -> "Texts":
        if isinstance(chosen, slice):
            return Texts(self.array[chosen])
        return Texts(arrow.take(self.array, chosen))


@dataclass(eq=False)
class Cells:
    """Some rows of a table; or, if `entries` is set, some rows of index:value pairs."""

    lines: np.ndarray
    labels: Labels | None = None
    number_names: Sequence[str] = ()
    numbers: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # NaN where missing
    words: dict[str, Coded] = field(default_factory=dict)
    texts: dict[str, Texts] = field(default_factory=dict)
    entries: "Csr | None" = None  # column j holds index j
    kept: list[Words] = field(default_factory=list)  # columns that `predict` passes through
    written: list[Words] = field(default_factory=list)  # the numbers' digits, if asked for
    vectors: dict[str, np.ndarray] = field(default_factory=dict)  # each of shape (rows, length)
    roles: dict[str, Coded] = field(default_factory=dict)  # in training: the group and the time
    weights: np.ndarray = field(default_factory=lambda: NO_WEIGHTS)
    keys: np.ndarray | None = None  # by which the rows are split, unless those are their numbers

    def __len__(self) -> int:
        return len(self.lines)

    def numbers_of(self, names: Sequence[str]) -> np.ndarray:
        """Return these columns' numbers, in the shape (columns, rows)."""
        if names == self.number_names:
            return self.numbers
        places = {name: j for j, name in enumerate(self.number_names)}
        return self.numbers[[places[name] for name in names]]

    def rows(self, names: Sequence[str]) -> Iterator[dict[str, Any]]:
        """Yield each row's cells in these columns, as the operations take them."""
        columns = dict(zip(self.number_names, self.numbers, strict=False))
        columns |= {
            name: arrow.take(column.words, column.codes)
            for name, column in self.words.items()
            if name in names
        }
        columns |= {name: column.array for name, column in self.texts.items()}
        cells = zip(*(columns[name].tolist() for name in names), strict=True)
        return (dict(zip(names, row, strict=True)) for row in cells)

    def take(self, chosen: arrow.RowChoice) -> "Cells":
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
            vectors={name: column[chosen] for name, column in self.vectors.items()},
            roles={role: column.take(chosen) for role, column in self.roles.items()},
            weights=self.weights[chosen] if len(self.weights) else self.weights,
            keys=None if self.keys is None else self.keys[chosen],
        )


def cell_bytes(cells: Cells, text_cost: int = 1) -> int:
    """Return about how much memory the cells take, with each byte of text counted so many times."""
    text = sum(int(arrow.lengths(column.array).sum()) for column in cells.texts.values())
    entries = 0 if cells.entries is None else cells.entries.nnz
    return (
        1
        + cells.numbers.nbytes
        + sum(vectors.nbytes for vectors in cells.vectors.values())
        + 8 * len(cells) * len(cells.words)
        + 16 * entries
        + text_cost * text
    )


def coded(strings: arrow.Array) -> Coded:
    encoded = strings.dictionary_encode()
    return Coded(arrow.to_numbers(encoded.indices, np.int32), encoded.dictionary, strings[:0])


def concatenate(batches: Sequence[Cells]) -> Cells:
    """Join batches of one schema."""
    first = batches[0]
    whole = Cells(np.concatenate([cells.lines for cells in batches]))
    whole.weights = np.concatenate([cells.weights for cells in batches])
    if first.keys is not None:
        whole.keys = np.concatenate([cells.keys for cells in batches if cells.keys is not None])
    if first.labels:
        rows = (row for cells in batches if cells.labels for row in cells.labels.tolist())
        whole.labels = Labels.of(rows)
    if first.entries is not None:
        whole.entries = csr(
            stack([cells.entries for cells in batches if cells.entries is not None])
        )
        return whole
    whole.number_names = first.number_names
    whole.numbers = np.hstack([cells.numbers for cells in batches])
    for name in first.words:
        columns = (cells.words[name] for cells in batches)
        whole.words[name] = coded(
            pa.concat_arrays([arrow.take(column.words, column.codes) for column in columns])
        )
    for name in first.vectors:
        whole.vectors[name] = _stacked(name, [cells.vectors[name] for cells in batches])
    for name in first.texts:
        whole.texts[name] = Texts(pa.concat_arrays([cells.texts[name].array for cells in batches]))
    return whole


def _stacked(name: str, blocks: list[np.ndarray]) -> np.ndarray:
    """Stack blocks of vectors. One in which every vector is missing has no length of its own."""
    length = max(block.shape[1] for block in blocks)
    for block in blocks:
        require_length(name, block.shape[1] or length, length)
    return np.vstack(
        [block if block.size else np.full((len(block), length), np.nan) for block in blocks]
    )
