"""Training data after its one parse: its encoding, and its rows in memory or on disk."""

import bisect
import copy
import functools
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pyarrow as pa

from ..._base.errors import InputError
from ..._base.memory import give_back, require_room
from ..._base.text import Option, quoted
from ..._base.threads import in_order
from ..._core.algorithms.base import Algorithm
from ..._core.models.base import Model
from ..._core.models.batch import Batch
from ..._core.models.matrices import Matrix, csr, dense, slices, stack_as_they_come
from ..._core.training.monitor import Monitor
from ..._io.columns.cells import Words
from ..._io.reader import Reader, about_missing
from ..._runtime.targets import Targets, concatenated
from ..features.encoders.base import Unmatched
from ..features.encoding import Encoding, Rows
from ..features.survey import Survey
from ..results.evaluation import Labelled, Results, evaluate
from ..saving.saved import Saved
from .plan import Plan
from .seen import Footprint
from .spill import Queue, Spill
from .subsets import Folds, Subset, contains, restricted, thinned

if TYPE_CHECKING:
    from ..._core.training.epochs import EpochSource

LEAN_FROM = 2**25  # bytes of cells
T = TypeVar("T")
Store = TypeVar("Store", bound=list[Rows] | Queue)  # where batches wait: in memory, or on disk
OnFirstRows = Callable[[Encoding, int], None]  # gets the untrained encoding, and their classes


class Dataset:
    """What training needs of its data. Subclasses keep the rows in different places."""

    place: str  # "memory", "stream" or "cluster"
    plan: Plan
    encoding: Encoding
    classes: np.ndarray
    counts: np.ndarray  # training rows by class
    rows: int
    held_rows: int
    fingerprint: int
    footprint: Footprint | None = None
    dropped: Counter[str]  # the rows without a label, by what they had

    def digest(self) -> str | None:
        """A checksum of the features and the labels, for rows that came from no file."""
        return None

    def require_two_classes(self) -> None:
        if len(self.classes) > 1:
            return
        label = self.encoding.schema.label
        only_class = quoted(self.encoding.labels[0])
        where = f"the label, column {quoted(label)}, holds" if label else "the labels hold"
        hint = (
            f" If that is the wrong column, name another with {Option('label')}." if label else ""
        )
        raise InputError(
            f"Training needs at least two classes, but {where} 1 class: {only_class}."
            f"{about_missing(self.dropped)}{hint}"
        )

    def fit(
        self, algorithm: Algorithm, model: Model | None, monitor: Monitor, rows: Subset = ()
    ) -> Model:
        """Train a new model, or go on with this one."""
        from ..._core.training.epochs import run_epochs
        from ..._core.training.start import class_weights_of

        no_rows = (np.empty if self.encoding.is_dense else csr)((0, self.encoding.width))
        model = model or self._new_model(algorithm, no_rows)
        class_weights = class_weights_of(algorithm, self.classes, self.counts)
        run_epochs(algorithm, model, self.source(algorithm, class_weights, monitor, rows), monitor)
        return model

    def _new_model(self, algorithm: Algorithm, X: Matrix) -> Model:
        from ..._core.training.fitting import new_table_model

        encoding = self.encoding
        return new_table_model(
            algorithm, self.classes, X, encoding.schema.multi_label, encoding.signs()
        )

    def folds(self, count: int, within: Subset = ()) -> Folds:
        return self.plan.splitter.folds(count, within)

    def source(
        self, algorithm: Algorithm, class_weights: np.ndarray, monitor: Monitor, rows: Subset
    ) -> "EpochSource":
        """Return the rows as a source of epochs."""
        raise NotImplementedError

    def encoded_as(self, encoding: Encoding, used: np.ndarray | None = None) -> "Dataset":
        """Return the same rows in an encoding that has lost some words.

        Features that are not `used` become 0.
        """
        if encoding.operations is self.encoding.operations and used is None:
            return self
        places = self.encoding.places_in(encoding)
        narrowed = copy.copy(self)
        narrowed.encoding = encoding
        narrowed._map(lambda batch: batch._replace(X=encoding.narrowed(batch.X, places, used)))
        return narrowed

    def _map(self, change: Callable[[Batch], Batch]) -> None:
        """From now on, pass each batch through `change` before giving it out."""
        raise NotImplementedError

    def count(self, rows: Subset) -> int:
        raise NotImplementedError

    def reduce(self, function: Callable[[Batch], T], rows: Subset = ()) -> T | None:
        """Call `function` on each batch of the rows, and join the results with their `merge`."""
        raise NotImplementedError

    def sample(self, size: int) -> Batch:
        """Return about `size` of the training rows."""
        raise NotImplementedError

    def evaluate_held(self, saved: Saved, sample_size: int) -> Results | None:
        """Evaluate the model on the rows that were held out. None if there are none."""
        raise NotImplementedError


def relatively_weighted(batch: Batch, mean_weight: float) -> Batch:
    """Divide the rows' weights by their mean, as the margin is set for steps of about 1."""
    if len(batch.sample_weight) and not mean_weight:
        raise InputError("The weights of the training rows are all zero.")
    return batch._replace(sample_weight=batch.sample_weight / (mean_weight or 1))


class LocalDataset(Dataset, Generic[Store]):
    """Rows that this process reads.

    The training rows wait in `kept` until the encoders have seen them all, and are then encoded.
    The rows that are held out stay in `held`.
    """

    is_lean = False  # whether the rows are so many that their features are float32

    def __init__(
        self,
        reader: Reader,
        plan: Plan,
        monitor: Monitor,
        kept: Store,
        held: Store,
        on_first_rows: OnFirstRows | None = None,
    ) -> None:
        batches = iter(reader)
        first = list(islice(batches, 1))
        self.plan = plan = plan.for_schema(reader.schema) if first else plan
        self.held = held
        self.held_rows = 0
        self.files: list[tuple[int, str]] = []  # the first row of each batch, and its file
        # The survey is made on first use, as the reader has no schema until it starts to read.
        survey = functools.cache(
            lambda: Survey(plan.encoding_for(reader.schema), plan.seed, plan.grows)
        )
        keys: list[np.ndarray] = []
        lines: list[np.ndarray] = []
        for piece in plan.pieces(reader, lambda: survey().encoding, chain(first, batches)):
            self.fingerprint = piece.fingerprint
            self.footprint = piece.footprint.merge(self.footprint)
            if piece.kept:
                self.files.append((survey().rows, piece.file))
                survey().add(piece.kept)
                if self.is_lean:
                    survey().make_lean(piece.kept)
                kept.append(piece.kept)
                if piece.kept.keys is not None:
                    keys.append(piece.kept.keys)
                if self.place == "memory" or "suspects" in plan.traits:
                    lines.append(piece.kept.lines)
                if len(self.files) == 1 and on_first_rows:
                    on_first_rows(survey().encoding, len(survey().labels))
            if piece.held:
                self.held_rows += len(piece.held)
                held.append(piece.held)
            added_bytes = sum(rows.nbytes for rows in (piece.kept, piece.held) if rows)
            self._account(added_bytes, reader.progress)
            monitor.advance(reader.progress or 0, reader.progress and 1)
        self.dropped = reader.dropped
        self.unit = reader.unit
        self.in_folder = len(reader.parts) > 1
        self.encoding, self.classes = plan.conclude(survey() if self.files else None, reader.notify)
        self.rows = survey().rows
        self.counts = survey().class_counts(self.encoding)
        self.keys = np.concatenate(keys) if keys else None
        self.lines = np.concatenate([np.empty(0, np.int64), *lines])
        self.mean_weight = survey().weight / self.rows
        self.row_bytes = 8 * self.encoding.width if self.encoding.is_dense else 0
        unmatched = Unmatched()
        self._encode(kept, unmatched)
        unmatched.report(reader.notify)

    def _account(self, added: int, progress: float | None) -> None:
        """Take note that `added` more bytes are waiting, with this share of the source read."""

    def _encode(self, kept: Store, unmatched: Unmatched) -> None:
        """Turn the waiting rows into features, and store those."""
        raise NotImplementedError

    def _encoded(
        self, batches: Iterable[Rows], unmatched: Unmatched, out: np.ndarray | None = None
    ) -> Iterator[tuple[Rows, Batch]]:
        """Yield each batch with its features, which are written into `out` if that is given."""

        def encode(rows: Rows, first: int) -> tuple[Rows, Batch, Unmatched]:
            in_batch = Unmatched()  # threads must not share one
            destination = None if out is None else out[first : first + len(rows)]
            return rows, self.encoding.batch(rows, in_batch, destination), in_batch

        def jobs() -> Iterator[Callable[[], tuple[Rows, Batch, Unmatched]]]:
            first = 0
            for rows in batches:
                yield functools.partial(encode, rows, first)
                first += len(rows)

        for rows, batch, in_batch in in_order(jobs()):
            unmatched.merge(in_batch)
            yield rows, relatively_weighted(batch, self.mean_weight)

    def keys_of(self, numbers: np.ndarray) -> np.ndarray:
        """Return the keys by which the rows of these numbers are split into subsets."""
        return numbers if self.keys is None else self.keys[numbers]

    def line_of(self, row: int) -> str:
        """Return a row's line and, in a folder, its file."""
        batch_number = bisect.bisect(self.files, row, key=lambda entry: entry[0]) - 1
        _, file = self.files[batch_number]
        return f"{self.lines[row]} of {file}" if self.in_folder else str(self.lines[row])

    def numbered_batches(self) -> Iterator[tuple[Batch, np.ndarray]]:
        """Yield batches of all the rows, each with its rows' numbers."""
        raise NotImplementedError

    def batches(self, rows: Subset, epoch: int = 0, first: int = 0) -> Iterator[Batch]:
        """Yield an epoch's batches of these rows, from the batch numbered `first` on."""
        raise NotImplementedError

    def count(self, rows: Subset) -> int:
        if not rows:
            return self.rows
        total = 0
        for block in slices(self.rows, 2**20):
            keys = self.keys_of(np.arange(block.start, block.stop))
            total += int(contains(rows, keys).sum())
        return total

    def reduce(self, function: Callable[[Batch], T], rows: Subset = ()) -> T | None:
        total: Any = None
        for batch in self.batches(rows):
            if len(batch.targets):
                total = function(batch) if total is None else total.merge(function(batch))
        return total

    def sample(self, size: int) -> Batch:
        """Thin out the first batch, which is already a fair sample if the rows are shuffled."""
        return thinned(next(self.batches(())), size)

    def evaluate_held(self, saved: Saved, sample_size: int) -> Results | None:
        batches = (Labelled.of(rows, saved.table_encoding()) for rows in self.held)
        return evaluate(saved, batches, sample_size) if self.held_rows else None


class MemoryDataset(LocalDataset[list[Rows]]):
    """A dataset that holds all its features in memory, in one `batch`."""

    place = "memory"

    def __init__(
        self, reader: Reader, plan: Plan, monitor: Monitor, on_first_rows: OnFirstRows | None = None
    ) -> None:
        self.waiting_bytes = 0
        self.bytes_at_last_check = 0
        super().__init__(reader, plan, monitor, [], [], on_first_rows)

    def _account(self, added: int, progress: float | None) -> None:
        self.waiting_bytes += added
        may_be_lean = (
            self.plan.has_defaults and self.plan.features.scale and not self.plan.fingerprint
        )
        self.is_lean = may_be_lean and self.waiting_bytes > LEAN_FROM
        # Asking the system how much memory is free takes milliseconds, so it is done seldom.
        if self.waiting_bytes > 1.25 * self.bytes_at_last_check:
            self.bytes_at_last_check = self.waiting_bytes
            if self.waiting_bytes > LEAN_FROM:
                give_back()
            # The features will take about as much again as the cells.
            at_the_end = 2 * self.waiting_bytes / (progress or 1)
            require_room(at_the_end - self.waiting_bytes, "Holding this data", self.plan.way_out)

    def _encode(self, kept: list[Rows], unmatched: Unmatched) -> None:
        is_lean = self.is_lean and not self.encoding.operation("indices")  # those are not scaled
        dtype = np.float32 if is_lean else np.float64
        require_room(
            self.rows * self.row_bytes / (1 + is_lean), "Holding this data", self.plan.way_out
        )
        out = np.zeros((self.rows, self.encoding.width), dtype) if self.encoding.is_dense else None
        targets: list[Targets] = []
        weights: list[np.ndarray] = []
        # For each batch: its first row, and its numbers as the file spells them.
        self.written: list[tuple[int, list[Words]]] = []

        def blocks() -> Iterator[Any]:  # all dense, or all sparse
            leaving = (kept.pop(0) for _ in range(len(kept)))  # frees each batch's cells
            first = 0
            for rows, batch in self._encoded(leaving, unmatched, out):
                targets.append(batch.targets)
                weights.append(batch.sample_weight)
                self.written.append((first, rows.written))
                first += len(rows)
                yield batch.X
                if len(self.written) % 4 == 0:
                    give_back()

        X: Matrix
        if out is None:
            X = stack_as_they_come(blocks(), self.rows, dtype)
        else:
            for _ in blocks():  # each dense block is written straight into `out`
                pass
            X = out
        self.batch = Batch(X, concatenated(targets), np.concatenate(weights), self.keys)
        if self.is_lean:
            pa.default_memory_pool().release_unused()
            give_back()

    def batches(self, rows: Subset, epoch: int = 0, first: int = 0) -> Iterator[Batch]:
        yield restricted(self.batch, rows)

    def numbered_batches(self) -> Iterator[tuple[Batch, np.ndarray]]:
        yield self.batch, np.arange(self.rows)

    def _map(self, change: Callable[[Batch], Batch]) -> None:
        self.batch = change(self.batch)

    def fit(
        self, algorithm: Algorithm, model: Model | None, monitor: Monitor, rows: Subset = ()
    ) -> Model:
        from ..._core.training.fitting import train

        batch = restricted(self.batch, rows)
        return train(algorithm, model or self._new_model(algorithm, batch.X), batch, monitor)

    def digest(self) -> str:
        X: Any = self.batch.X
        targets: Any = self.batch.targets
        arrays = [X] if isinstance(X, np.ndarray) else [X.data, X.indices, X.indptr]
        arrays.append(targets if isinstance(targets, np.ndarray) else targets.labels)
        checksum = 0
        for array in arrays:
            checksum = zlib.crc32(np.ascontiguousarray(array).reshape(-1).data, checksum)
        return f"crc32:{checksum:08x}"

    def written_row(self, row: int) -> dict[int, Decimal]:
        """Return a row's numbers, by feature, as the file spells them.

        The reader must have been asked to keep the digits.
        """
        batch_number = bisect.bisect(self.written, row, key=lambda block: block[0]) - 1
        first, columns = self.written[batch_number]
        cells = [column.words[column.codes[row - first]] for column in columns]
        if (sparse := self.encoding.operation("indices")) is None:
            return {j: Decimal(cell) for j, cell in enumerate(cells) if cell}
        entries = (token.split(":") for token in cells[0].split())
        return {
            int(np.searchsorted(sparse.indices, int(index))): Decimal(digits)
            for index, digits in entries
        }

    def as_written(self) -> np.ndarray:
        """Return all the features as an array of objects, with numbers as the file spells them."""
        X = dense(self.batch.X).astype(object)
        for i, row in enumerate(X):
            for j, value in self.written_row(i).items():
                row[j] = value
        return X


class StreamedDataset(LocalDataset[Queue]):
    """A dataset with its features in a temporary file, so that memory does not grow with it."""

    place = "stream"
    _changes: tuple[Callable[[Batch], Batch], ...] = ()

    def __init__(self, reader: Reader, plan: Plan, monitor: Monitor) -> None:
        super().__init__(reader, plan, monitor, Queue(), Queue())

    def _encode(self, kept: Queue, unmatched: Unmatched) -> None:
        self.spill = Spill(self.plan.seed if self.plan.shuffle else None, self.row_bytes)
        for rows, batch in self._encoded(kept, unmatched):
            self.spill.append(batch, rows.nbytes // len(rows))
        kept.close()

    def batches(self, rows: Subset, epoch: int = 0, first: int = 0) -> Iterator[Batch]:
        for batch, numbers in self.spill.batches(epoch, first):
            for change in self._changes:
                batch = change(batch)
            yield restricted(batch._replace(keys=self.keys_of(numbers)), rows)

    def numbered_batches(self) -> Iterator[tuple[Batch, np.ndarray]]:
        return self.spill.batches()

    def _map(self, change: Callable[[Batch], Batch]) -> None:
        self._changes = (*self._changes, change)

    def source(
        self, algorithm: Algorithm, class_weights: np.ndarray, monitor: Monitor, rows: Subset
    ) -> "EpochSource":
        from ..._core.training.linear import Streamed

        batches = functools.partial(self.batches, rows)
        return Streamed(algorithm, class_weights, self.count(rows), batches, monitor)
