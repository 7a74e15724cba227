"""Rows on disk, in temporary files without a name: nothing is left, however the process ends."""

import functools
import pickle
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._base.threads import in_order
from ..._core.models.batch import NO_WEIGHTS, Batch
from ..._core.models.matrices import csr, csr_of, is_sparse, slices
from ..._runtime.targets import LabelSets, Targets
from ..features.encoding import Rows

BATCH_BYTES = 2**24  # of cells, and of their features
RUNS = 256  # in a batch


class Queue:
    """Batches of prepared rows, read back in the order in which they were added."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.count = 0

    def append(self, rows: Rows) -> None:
        pickle.dump(rows, self.file, pickle.HIGHEST_PROTOCOL)
        self.count += 1

    def __iter__(self) -> Iterator[Rows]:
        self.file.seek(0)
        return (pickle.load(self.file) for _ in range(self.count))

    def close(self) -> None:
        self.file.close()


class _Chunk(NamedTuple):
    """A batch as it was added."""

    rows: int
    run_size: int  # rows that are read together
    offsets: dict[str, int]  # where each of its arrays starts in the file


class _Run(NamedTuple):
    """Some consecutive rows of one chunk, or the entries of such rows."""

    offsets: dict[str, int]  # those of its chunk
    first: int
    size: int


class Spill:
    """Features, read back as batches that are each a fair sample of all the rows.

    Each chunk is shuffled as it is written. A batch is a few hundred short runs drawn from all the
    chunks, so that a file sorted by class trains like a shuffled one, and reads stay long enough.
    Without a seed the rows keep their order. `row_bytes` is the size of a dense row, or else 0.
    """

    def __init__(self, seed: int | None, row_bytes: int) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.seed = seed
        self.row_bytes = row_bytes
        self.rows = 0
        self.chunks: list[_Chunk] = []

    def append(self, batch: Batch, cell_bytes: int) -> None:
        """Write a batch as a chunk. `cell_bytes` is what a row took before it was encoded."""
        if not self.chunks:  # one-hot rows are mostly zeros, which need not be stored
            self.width = batch.X.shape[1]
            self.as_csr = is_sparse(batch.X) or 3 * np.count_nonzero(batch.X) < batch.X.size
        numbers = np.arange(self.rows, self.rows + len(batch.targets))
        self.rows += len(numbers)
        if self.seed is not None:
            generator = np.random.default_rng([self.seed, len(self.chunks)])
            order = generator.permutation(len(numbers))
            batch, numbers = batch.take(order), numbers[order]
        offsets = {}
        for name, array in self._arrays_of(batch, numbers).items():
            offsets[name] = self.file.seek(0, 2)  # the end of the file
            self.file.write(np.ascontiguousarray(array).reshape(-1).data)
        run_size = BATCH_BYTES // RUNS // max(cell_bytes, self.row_bytes) or 1
        self.chunks.append(_Chunk(len(batch.targets), run_size, offsets))

    def _arrays_of(self, batch: Batch, numbers: np.ndarray) -> dict[str, np.ndarray]:
        """Return the arrays that store a batch, by name."""
        arrays: dict[str, Any] = {"targets": batch.targets, "numbers": numbers, "values": batch.X}
        if isinstance(sets := batch.targets, LabelSets):
            arrays |= {"targets": sets.labels, "label starts": sets.starts.astype(np.int64)}
        if len(batch.sample_weight):
            arrays["weights"] = batch.sample_weight
        if self.as_csr:
            X = csr(batch.X)
            arrays |= {"values": X.data, "starts": X.indptr.astype(np.int64)}
            arrays["columns"] = X.indices.astype(np.int32, copy=False)
        return arrays

    def batches(self, epoch: int = 0, first: int = 0) -> Iterator[tuple[Batch, np.ndarray]]:
        """Yield an epoch's batches from the `first` on, with their rows' numbers, reading ahead."""
        chunk_rows = np.array([chunk.rows for chunk in self.chunks])
        run_sizes = np.array([chunk.run_size for chunk in self.chunks])
        run_counts = -(-chunk_rows // run_sizes)  # rounded up
        # The runs are numbered through all the chunks.
        first_runs = np.append(0, np.cumsum(run_counts))
        order = np.arange(first_runs[-1])
        if self.seed is not None:
            np.random.default_rng([self.seed, epoch, 1]).shuffle(order)

        def read(span: slice) -> tuple[Batch, np.ndarray]:
            run_numbers = np.sort(order[span])
            chunks = np.searchsorted(first_runs, run_numbers, "right") - 1
            starts = (run_numbers - first_runs[chunks]) * run_sizes[chunks]
            counts = np.minimum(run_sizes[chunks], chunk_rows[chunks] - starts)
            offsets = (self.chunks[chunk].offsets for chunk in chunks)
            runs = list(map(_Run, offsets, starts.tolist(), counts.tolist()))
            return self._gather(runs), self._read(runs, "numbers", np.int64)

        runs_per_batch = min(RUNS, BATCH_BYTES // max(self.row_bytes, 1))
        spans = slices(len(order), runs_per_batch)[first:]
        return in_order((functools.partial(read, span) for span in spans), threads=1)

    def _read(self, runs: list[_Run], name: str, dtype: type, width: int = 1) -> np.ndarray:
        """Read these runs of the array called `name`, which has `width` values a row."""
        array: np.ndarray = np.empty(sum(run.size for run in runs) * width, dtype)
        start = 0
        for offsets, first, count in runs:
            stop = start + count * width
            self.file.seek(offsets[name] + first * width * array.itemsize)
            self.file.readinto(array[start:stop].data)
            start = stop
        return array

    def _entries(self, runs: list[_Run], starts: str) -> tuple[list[_Run], np.ndarray]:
        """Return where the runs' entries are, and how many each row has.

        This is for rows of different lengths. `starts` names the array of where each row starts.
        """
        bounds = [self._read([run._replace(size=run.size + 1)], starts, np.int64) for run in runs]
        entries = [
            _Run(run.offsets, int(ends[0]), int(ends[-1] - ends[0]))
            for run, ends in zip(runs, bounds, strict=True)
        ]
        return entries, np.concatenate([ends[1:] - ends[:-1] for ends in bounds])

    def _targets(self, runs: list[_Run]) -> Targets:
        if "label starts" not in runs[0].offsets:
            return self._read(runs, "targets", np.int32)
        entries, sizes = self._entries(runs, "label starts")
        return LabelSets.of_sizes(sizes, self._read(entries, "targets", np.int32))

    def _gather(self, runs: list[_Run]) -> Batch:
        """Read the rows of these runs as one batch."""
        targets = self._targets(runs)
        weights = self._read(runs, "weights", float) if "weights" in runs[0].offsets else NO_WEIGHTS
        if not self.as_csr:
            values = self._read(runs, "values", float, self.width)
            return Batch(values.reshape(-1, self.width), targets, weights)
        entries, sizes = self._entries(runs, "starts")
        values = self._read(entries, "values", float)
        columns = self._read(entries, "columns", np.int32)
        X = csr_of(values, columns, np.append(0, sizes.cumsum()), self.width)
        return Batch(X.toarray() if self.row_bytes else X, targets, weights)
