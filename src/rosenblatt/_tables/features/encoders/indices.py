"""Training and encoding sparse rows, as in svmlight."""

import functools
from collections.abc import Iterable
from typing import Self

import numpy as np

from ...._base.errors import InputError
from ...._base.text import Notify
from ...._core.models.matrices import csr_of
from ...._io.columns.cells import Cells
from ...._runtime.operations.indices import Indices
from .base import Block, Encoder, Entries, Unmatched

TABLE_UP_TO = 2**24  # indices below this are looked up in a table, not searched for


class IndexEncoder(Encoder[Entries]):
    """Trains and applies `Indices`."""

    def __init__(self, operation: Indices, seed: int = 0) -> None:
        super().__init__(operation, seed)
        self.small = np.zeros(0, bool)  # which indices below TABLE_UP_TO have been seen
        self.indices = operation.indices  # the others, and those that were known

    def prepare(self, cells: Cells) -> Entries:
        assert cells.entries is not None
        values, indices, starts = cells.entries.data, cells.entries.indices, cells.entries.indptr
        if indices.max(initial=0) < 2**31:
            indices = indices.astype(np.int32, copy=False)
        return Entries(values, indices, starts)

    def observe(self, prepared: Entries) -> None:
        self._add(prepared.indices)

    def merge(self, other: Self) -> None:
        self._add(np.flatnonzero(other.small))
        self._add(other.indices)

    def _add(self, indices: np.ndarray) -> None:
        top = indices.max(initial=-1)
        if top >= TABLE_UP_TO:
            self.indices = np.union1d(self.indices, indices)
            return
        if top >= len(self.small):
            self.small = np.pad(self.small, (0, top + 1 - len(self.small)))
        self.small[indices] = True

    def finish(self, notify: Notify) -> Indices:
        small = np.flatnonzero(self.small)
        indices = np.union1d(small, self.indices) if len(self.indices) else small
        if not len(indices):
            raise InputError("No row has an index:value entry, so there is nothing to learn from.")
        return self.operation.with_words([(indices, None)])

    def words_in(self, prepared: Entries) -> Iterable[list[int]]:
        return [np.unique(prepared.indices).tolist()]

    def places_of(self, earlier: Indices) -> np.ndarray:  # type: ignore[override]
        return np.searchsorted(self.indices, earlier.indices)

    @functools.cached_property
    def _table(self) -> np.ndarray:
        """Each index's place, or −1. A last −1 serves all larger indices, which clip to it."""
        table = np.full(self.indices[-1] + 2, -1, np.int32)
        table[self.indices] = np.arange(len(self.indices))
        return table

    def transform(self, prepared: Entries, unmatched: Unmatched) -> Block:
        columns: np.ndarray
        vocabulary = self.operation.vocabularies[0]
        if vocabulary.is_growing:
            distinct, codes = np.unique(prepared.indices, return_inverse=True)
            columns = np.array(vocabulary.find(distinct.tolist()), np.int32)[codes]
        elif self.indices[-1] < TABLE_UP_TO:
            columns = self._table.take(prepared.indices, mode="clip")
        else:
            columns = np.searchsorted(self.indices, prepared.indices)
            columns[self.indices.take(columns, mode="clip") != prepared.indices] = -1
        X = csr_of(prepared.values, columns, prepared.starts, len(vocabulary))
        unmatched.indices += len(columns) - X.nnz
        return X
