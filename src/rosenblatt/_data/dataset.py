"""A training file after its one parse: its encoding, and its rows in memory or on disk."""

import bisect
import functools
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._models.base import Model
from .._models.batch import Batch
from .._models.matrices import stack
from .._training.monitor import Monitor
from .cells import Cells, Words
from .encoding import Encoding, Surprises
from .evaluation import Evaluation, evenly
from .memory import require_room
from .reader import Reader, in_order
from .schema import Notify
from .spill import Spill
from .survey import Survey


@dataclass
class Plan:
    """How rows become training data."""

    scale: bool = True
    merge_labels: bool = True
    holdout: float = 0.0
    seed: int = 0
    shuffle: bool = True
    stream: bool = False
    earlier: Encoding | None = None  # of a model that goes on training
    fingerprint: bool = False
    way_out: str = "Use a sample of the rows."  # when memory is short

    def split(self, cells: Cells, first: int) -> tuple[Cells, Cells | None]:
        """The rows to train on, and those held out. `first` rows came before these."""
        if not self.holdout:
            return cells, None
        held = evenly(first, len(cells), self.seed) < self.holdout
        return cells.take(~held), cells.take(held)

    def conclude(self, survey: Survey | None, notify: Notify) -> tuple[Encoding, np.ndarray]:
        """The encoding and the classes."""
        if survey is None or not survey.rows:
            raise ValueError("There is no row with a label to train on.")
        known = self.earlier.labels if self.earlier else ()
        classes, labels = survey.classes(self.merge_labels, notify, known)
        if self.earlier:
            return replace(self.earlier, labels=labels), classes
        return survey.encoding(self.scale, labels, notify), classes


class Dataset:
    def __init__(self, reader: Reader, plan: Plan, monitor: Monitor) -> None:
        self.plan, self.notify, self.fingerprint = plan, reader.notify, 0
        self.kept: Any = Spill(plan.seed if plan.shuffle else None) if plan.stream else []
        self.held: Any = Spill(None) if plan.stream else []
        survey = held_survey = None
        read = size = 0
        self.parts: list[tuple[int, str]] = []  # the first row of each batch, and its file
        for cells in reader:
            assert reader.schema is not None
            survey, held_survey = (
                survey or Survey(reader.schema),
                held_survey or Survey(reader.schema),
            )
            if not plan.stream:  # the cells, and their features beside them
                size += cells.nbytes
                whole = size / (reader.progress or 1)
                require_room(2 * whole - size, "Holding this data", plan.way_out)
            self.parts.append((read, reader.part))
            parts = plan.split(cells, read)
            for part, own, store in zip(
                parts, (survey, held_survey), (self.kept, self.held), strict=True
            ):
                if part:
                    store.append(own.add(part))
            if plan.fingerprint:
                self.fingerprint = fingerprint(cells, self.fingerprint)
            read += len(cells)
            monitor.advance(reader.progress or 0, reader.progress and 1)
        self.unit, self.in_folder = reader.unit, len(reader.parts) > 1
        self.encoding, self.classes = plan.conclude(survey, self.notify)
        assert survey is not None
        self.rows, self.held_rows = survey.rows, read - survey.rows
        self.counts = survey.class_counts(self.encoding)
        self.row_bytes = 8 * self.encoding.width if self.encoding.is_dense else 0
        self.batch: Batch | None = None
        if not plan.stream:
            require_room(self.rows * self.row_bytes, "Holding this data", plan.way_out)
            self._assemble()

    def _assemble(self) -> None:
        """Encode all the rows, letting go of the cells on the way."""
        encoding, surprises = self.encoding, Surprises()
        X = np.zeros((self.rows, encoding.width)) if encoding.is_dense else None
        self.lines = np.empty(self.rows, np.int64)
        self.written: list[tuple[int, list[Words]]] = []

        def encode(cells: Cells, part: slice) -> tuple[Batch, Surprises]:
            block = encoding.matrix(cells, own := Surprises(), None if X is None else X[part])
            return Batch(block, encoding.targets(cells.labels)), own

        def jobs() -> Iterator[Callable[[], tuple[Batch, Surprises]]]:
            done = 0
            while self.kept:
                cells = self.kept.pop(0)
                part = slice(done, done := done + len(cells))
                self.lines[part] = cells.lines
                self.written.append((part.start, cells.written))
                yield functools.partial(encode, cells, part)

        blocks, targets = [], []
        for batch, own in in_order(jobs()):
            blocks.append(batch.X)
            targets.append(batch.targets)
            surprises.merge(own)
        self.batch = Batch(stack(blocks) if X is None else X, np.concatenate(targets))
        for note in surprises.notes():
            self.notify(note)

    def place(self, row: int) -> str:
        """A row's line and, in a folder, its file."""
        part = self.parts[bisect.bisect(self.parts, row, key=lambda part: part[0]) - 1][1]
        return f"{self.lines[row]} of {part}" if self.in_folder else str(self.lines[row])

    def batches(
        self, epoch: int, first: int, surprises: Surprises | None = None
    ) -> Iterator[Batch]:
        if self.batch:
            yield self.batch
            return
        for cells in self.kept.batches(self.row_bytes, epoch, first):
            yield Batch(self.encoding.matrix(cells, surprises), self.encoding.targets(cells.labels))

    def evaluate(self, model: Model, sample_size: int) -> tuple[Evaluation, Evaluation | None]:
        """On the training rows, and on those held out."""
        own, surprises = Evaluation(self.encoding, sample_size), Surprises()
        for batch in self.batches(0, 0, surprises):
            own.add(model, batch.X, batch.targets)
        for note in surprises.notes():
            self.notify(note)
        if not self.held_rows:
            return own, None
        held = self.held.batches(self.row_bytes) if self.plan.stream else self.held
        return own, evaluate(model, self.encoding, held, sample_size, Surprises())


def evaluate(
    model: Model, encoding: Encoding, batches: Any, sample_size: int, surprises: Surprises
) -> Evaluation:
    result = Evaluation(encoding, sample_size)
    for cells in batches:
        result.add(
            model, encoding.matrix(cells, surprises), encoding.targets(cells.labels), cells.labels
        )
    return result


def fingerprint(cells: Cells, so_far: int) -> int:
    """A checksum that tells a checkpoint's data from other data."""
    arrays = [cells.numbers]
    if cells.sparse is not None:
        arrays += [cells.sparse.data, cells.sparse.indices, cells.sparse.indptr]
    for column in (*cells.categories, cells.labels):
        assert column is not None
        arrays += [column.codes, np.frombuffer("\0".join(column.words).encode(), np.uint8)]
    for array in arrays:
        so_far = zlib.crc32(np.ascontiguousarray(array).reshape(-1).data, so_far)
    return so_far
