"""A sample of the rows that a model has learnt online, for its sketch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._io.columns import arrow
from ..._io.columns.cells import Cells, Texts, coded
from ..._runtime.operations.base import Row
from ..._runtime.schema import Schema
from ..._runtime.sketch import SIZE, Sketch
from ..data.copies import RowHasher


class RowSample(NamedTuple):
    """The hashes of every so-manyth row. Whenever they are too many, the stride doubles."""

    hashes: tuple[int, ...] = ()
    pending: tuple[Row, ...] = ()  # they are hashed together, which is faster
    stride: int = 8

    def with_rows(
        self, seen: int, count: int, row_at: Callable[[int], Row], schema: Schema
    ) -> "RowSample":
        """Return the sample after `seen` rows and `count` more, of which `row_at` gives any."""
        sample, done = self, 0
        while (done := done + -(seen + done) % sample.stride) < count:
            sample = sample._replace(pending=(*sample.pending, row_at(done)))
            done += 1
            if len(sample.hashes) + len(sample.pending) == SIZE:
                sample = RowSample(sample.hashed(schema).hashes[::2], (), 2 * sample.stride)
        return sample

    def hashed(self, schema: Schema) -> "RowSample":
        if not self.pending:
            return self
        hashes = RowHasher.of(schema)(_cells_of(self.pending, schema)) >> np.uint64(32)
        return self._replace(hashes=(*self.hashes, *hashes.tolist()), pending=())

    def sketch(self) -> Sketch | None:
        if not self.hashes:
            return None
        draws = np.linspace(0, 1 / self.stride, len(self.hashes), endpoint=False, dtype=np.float32)
        return Sketch(np.array(self.hashes, np.uint32), draws, 1 / self.stride)


def _cells_of(rows: Sequence[Row], schema: Schema) -> Cells:
    def strings(name: str) -> arrow.Array:
        return arrow.from_strings([row.get(name, "") for row in rows])

    names = schema.read_as("numbers")
    numbers = np.array([[row.get(name, np.nan) for row in rows] for name in names], float)
    words = {name: coded(strings(name)) for name in schema.read_as("words")}
    texts = {name: Texts(strings(name)) for name in schema.read_as("text")}
    return Cells(np.arange(len(rows)), None, names, numbers, words, texts)
