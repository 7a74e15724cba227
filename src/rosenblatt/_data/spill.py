"""Parsed rows on disk, read back as batches that are each a fair sample of the whole file.

Each chunk is shuffled as it is written. A batch is a few hundred short runs drawn from all the
chunks, so that a file sorted by class trains like a shuffled one, and reads stay long enough.
"""

import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._models.matrices import csr, slices
from .cells import Cells, Words

BATCH_BYTES = 2**24  # of cells, and of their features
RUNS = 256  # in a batch

Run = tuple[dict[str, int], int, int]  # a chunk's places, a first row and a count


class _Chunk(NamedTuple):
    rows: int
    row_bytes: int
    places: dict[str, int]  # where each of its arrays starts in the file


class Spill:
    """The file has no name, so nothing is left behind, however the process ends.

    Without a seed the rows keep their order.
    """

    def __init__(self, seed: int | None) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.seed = seed
        self.chunks: list[_Chunk] = []

    def append(self, cells: Cells) -> None:
        """The cells' codes must be a survey's, which all batches share."""
        self.like = cells.take(np.empty(0, int))
        if self.seed is not None:
            generator = np.random.default_rng([self.seed, len(self.chunks)])
            cells = cells.take(generator.permutation(len(cells)))
        codes = [column.codes for column in (*cells.categories, cells.labels) if column]
        arrays = {"numbers": cells.numbers.T, "codes": np.column_stack(codes).astype(np.int32)}
        if (X := cells.sparse) is not None:
            arrays |= {"starts": X.indptr.astype(np.int64), "columns": X.indices.astype(np.int64)}
            arrays |= {"values": X.data}
        places = {}
        for name, array in arrays.items():
            places[name] = self.file.seek(0, 2)
            self.file.write(np.ascontiguousarray(array).reshape(-1).data)
        self.chunks.append(_Chunk(len(cells), cells.nbytes // len(cells), places))

    def batches(self, row_bytes: int, epoch: int = 0, first: int = 0) -> Iterator[Cells]:
        """An epoch's batches from the `first` on. `row_bytes` is what a row's features take."""
        rows = np.array([chunk.rows for chunk in self.chunks], int)
        sizes = np.array(
            [BATCH_BYTES // RUNS // max(c.row_bytes, row_bytes) or 1 for c in self.chunks], int
        )
        firsts = np.append(0, np.cumsum(-(-rows // sizes)))  # each chunk's first run
        order = np.arange(firsts[-1])
        if self.seed is not None:
            np.random.default_rng([self.seed, epoch, 1]).shuffle(order)
        for part in slices(len(order), min(RUNS, BATCH_BYTES // max(row_bytes, 1)))[first:]:
            runs = np.sort(order[part])
            chunks = np.searchsorted(firsts, runs, "right") - 1
            starts = (runs - firsts[chunks]) * sizes[chunks]
            counts = np.minimum(sizes[chunks], rows[chunks] - starts)
            places = (self.chunks[chunk].places for chunk in chunks)
            yield self._gather(list(zip(places, starts.tolist(), counts.tolist(), strict=True)))

    def _read(self, runs: list[Run], name: str, dtype: Any, width: int = 1) -> np.ndarray:
        array, done = np.empty((sum(count for *_, count in runs), width), dtype), 0
        for places, start, count in runs:
            self.file.seek(places[name] + start * width * array.itemsize)
            self.file.readinto(array[done : done + count].reshape(-1).data)
            done += count
        return array.T

    def _gather(self, runs: list[Run]) -> Cells:
        like, sparse = self.like, None
        columns = [column for column in (*like.categories, like.labels) if column]
        codes = self._read(runs, "codes", np.int32, len(columns))
        *categories, labels = (Words(own, c.words) for own, c in zip(codes, columns, strict=True))
        if like.sparse is not None:
            starts = [self._read([(p, at, n + 1)], "starts", np.int64)[0] for p, at, n in runs]
            entries = [
                (run[0], int(s[0]), int(s[-1] - s[0])) for run, s in zip(runs, starts, strict=True)
            ]
            bounds = np.append(0, np.concatenate([np.diff(s) for s in starts]).cumsum())
            parts = (
                self._read(entries, "values", float)[0],
                self._read(entries, "columns", np.int64)[0],
            )
            sparse = csr((*parts, bounds), shape=(len(labels.codes), like.sparse.shape[1]))
        numbers = self._read(runs, "numbers", float, len(like.numbers))
        return Cells(np.zeros(len(labels.codes), np.int64), numbers, categories, sparse, labels)
