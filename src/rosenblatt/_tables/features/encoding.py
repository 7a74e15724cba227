"""An encoding: the encoders that turn a table into features, and its labels into classes."""

import functools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any, TypeVar

import numpy as np

from ..._base import threads
from ..._core.models.batch import Batch
from ..._core.models.matrices import (
    ENTRY_BYTES,
    Csr,
    Matrix,
    csr,
    csr_of,
    dense,
    is_sparse,
    side_by_side,
    slices,
)
from ..._io.columns.cells import Cells, Words
from ..._io.columns.labels import Labels
from ..._runtime.encoding import RowEncoding
from ..._runtime.operations.base import Operation
from ..._runtime.schema import directions_of
from ..._runtime.spelling import Lookup
from ..._runtime.targets import LabelSets, Targets
from .drift import Drift
from .encoders.base import Block, Encoder, OneHot, Unmatched
from .encoders.categories import CategoryEncoder
from .encoders.conjunctions import ConjunctionEncoder
from .encoders.crosses import CrossEncoder
from .encoders.dates import DateEncoder
from .encoders.indices import IndexEncoder
from .encoders.levels import LevelEncoder
from .encoders.numbers import NumberEncoder
from .encoders.ramps import RampEncoder
from .encoders.text import TextEncoder
from .encoders.vectors import VectorEncoder

T = TypeVar("T")
DENSE_UP_TO = 128  # one-hot features; with more, and more than the dense ones, rows are sparse
ROW_BYTES = 12  # a row's line and label
MOST_ENTRIES = 2**20  # that encoders may add to one batch

# By operation. One that is not here needs no training, and is applied a row at a time.
ENCODERS: dict[str, type[Encoder]] = {
    "numeric": NumberEncoder,
    "categorical": CategoryEncoder,
    "text": TextEncoder,
    "date": DateEncoder,
    "vector": VectorEncoder,
    "characters": TextEncoder,
    "ramps": RampEncoder,
    "levels": LevelEncoder,
    "crosses": CrossEncoder,
    "conjunctions": ConjunctionEncoder,
    "indices": IndexEncoder,
}


def encoder_for(operation: Operation, seed: int = 0) -> Encoder:
    return ENCODERS.get(operation.name, Encoder)(operation, seed)


@dataclass(eq=False)
class Rows:
    """A batch that each encoder has prepared."""

    lines: np.ndarray
    parts: list[Any]  # what each encoder's `prepare` gave, which is of a type of its choosing
    labels: Labels | None
    kept: list[Words]  # columns that `predict` passes through
    written: list[Words]  # the numbers' digits, if the reader was asked for them
    weights: np.ndarray  # empty if all are 1
    keys: np.ndarray | None  # by which the rows are split, unless those are their numbers
    added: int  # about how many values the encoders will add to what the parts hold

    def __len__(self) -> int:
        return len(self.lines)

    def __sizeof__(self) -> int:
        return self.nbytes  # Dask decides by it what to move to disk

    @property
    def nbytes(self) -> int:
        as_lists = (part if isinstance(part, list) else [part] for part in self.parts)
        prepared = sum(piece.nbytes for piece in chain.from_iterable(as_lists))
        return ROW_BYTES * len(self) + ENTRY_BYTES * self.added + prepared


@dataclass(eq=False)
class Encoding(RowEncoding):
    """The runtime's encoding, which here also takes whole batches of cells."""

    @functools.cached_property
    def encoders(self) -> list[Encoder]:
        return list(map(encoder_for, self.operations))

    @functools.cached_property
    def is_dense(self) -> bool:
        if any(operation.density == "sparse" for operation in self.operations):
            return False
        one_hot = sum(
            operation.width for operation in self.operations if operation.density == "one-hot"
        )
        return one_hot <= max(DENSE_UP_TO, self.width - one_hot)

    @property
    def standardised(self) -> list[str]:
        """The columns that are not in their own units. Their features come first."""
        return self.schema.columns("numeric") if self.options.scale else []

    def places_of(self, earlier: "Encoding") -> np.ndarray:
        """Where the features are of an encoding that this one grew from."""
        triples = zip(self.starts, self.encoders, earlier.operations, strict=False)
        return np.concatenate([start + encoder.places_of(old) for start, encoder, old in triples])

    def keeping(self, wanted: np.ndarray) -> "Encoding":
        """A copy without the words, categories and indices whose features are not wanted."""
        operations = [
            operation.keeping(wanted[self.place_of(operation)]) for operation in self.operations
        ]
        return replace(self, operations=operations)

    def places_in(self, narrow: "Encoding") -> np.ndarray:
        """Where the features are, in this encoding, of one that `keeping` made."""
        places: list[int] = []
        for start, wide, kept in zip(self.starts, self.operations, narrow.operations, strict=False):
            if wide.vocabularies:
                for vocabulary, narrowed in zip(wide.vocabularies, kept.vocabularies, strict=True):
                    places += [start + place for place in vocabulary.find(narrowed.words)]
            else:
                places += range(start, start + wide.width)
        return np.array(places, np.intp)

    def narrowed(self, X: Matrix, places: np.ndarray, used: np.ndarray | None) -> Matrix:
        """This encoding's features, from those of a wider one. Those not `used` become zero."""
        X = X[:, places]
        if not is_sparse(X):
            return np.ascontiguousarray(X if used is None else X * used)
        rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
        for operation, _, span in self.blocks():
            if operation.has_unit_length:  # restore that length among the features that are left
                inside = (span.start <= X.indices) & (X.indices < span.stop)
                lengths = np.sqrt(np.bincount(rows[inside], X.data[inside] ** 2))
                X.data[inside] /= lengths[rows[inside]]
        if used is not None:
            X.data *= used[X.indices]
            X.eliminate_zeros()
        return X

    def blocks(self) -> Iterator[tuple[Operation, str, slice]]:
        """Each run of features that is about one thing: its operation, the thing, and its place."""
        first = 0
        for operation in self.operations:
            for name, size in operation.groups():
                if size:
                    yield operation, name, slice(first, first + size)
                    first += size

    def numbers_in(self, X: Matrix) -> np.ndarray:
        """The numeric columns in their own units, from their features. A missing cell is NaN."""
        if not (numbers := self.operation("numeric")):
            return np.empty((X.shape[0], 0))
        features = dense(X[:, self.place_of(numbers)])
        is_missing = features == (numbers.means - numbers.offsets) / numbers.scales
        return np.where(is_missing, np.nan, features * numbers.scales + numbers.offsets)

    def are_familiar(self, X: Matrix, ranges: Mapping[str, Sequence[float]]) -> np.ndarray:
        """As `is_familiar`, for rows with these features."""
        numbers = self.numbers_in(X)
        says_something = np.zeros(self.width)
        for operation in self.operations:
            if not operation.is_derived and operation.name != "numeric":
                says_something[self.place_of(operation)] = 1
            if operation.name == "categorical":
                for vocabulary in operation.vocabularies:
                    if "" in vocabulary.places:
                        says_something[self.place_of(operation).start + vocabulary.places[""]] = 0
        is_familiar = (abs(csr(X)) @ says_something > 0) | ~np.isnan(numbers).all(axis=1)
        for name, x in zip(self.schema.columns("numeric"), numbers.T, strict=True):
            if name in ranges:
                lows, highs = np.reshape(ranges[name], (3, 2)).T[:, :, None]
                is_familiar &= np.isnan(x) | ((lows <= x) & (x <= highs)).any(axis=0)
        return is_familiar

    def signs(self) -> np.ndarray | None:
        """For each feature, the sign that its weight must keep, or 0. None if all are free."""
        if not (directions := directions_of(self.schema, self.options)):
            return None
        signs = np.zeros(self.width)
        for _, name, span in self.blocks():  # a number and its ramps all rise with it
            signs[span] = directions.get(name, 0)
        return signs

    def features_by_column(self) -> dict[str, list[slice]]:
        """Where each column's features are.

        A cross counts as a column, and so do all the conjunctions together.
        """
        spans: dict[str, list[slice]] = {}
        for _, name, span in self.blocks():
            spans.setdefault(name, []).append(span)
        return spans

    def describe(self, features: Collection[int]) -> dict[int, dict[str, Any]]:
        """For each feature: its name as `feature`, its `column`, and its training `rows`."""
        about = {}
        for operation in self.operations:
            block, rows = self.place_of(operation), operation.rows_covered()
            places = [j - block.start for j in features if block.start <= j < block.stop]
            names = list(operation.feature_names()) if places else []
            for j in places:
                count = int(rows[j]) if rows is not None and rows[j] else None
                column = operation.group_of(j)
                about[block.start + j] = {"feature": names[j], "column": column, "rows": count}
        return about

    @functools.cached_property
    def find_class(self) -> Lookup:
        return Lookup(self.labels)

    def targets(self, labels: Labels | None) -> Targets:
        """Each row's class, or −1 for a label that is not one. A set leaves such a label out."""
        assert labels is not None
        if not self.schema.multi_label:
            return np.fromiter(map(self.find_class, labels.only_labels()), np.int32)[labels.codes]
        used, codes = np.unique(labels.codes, return_inverse=True)
        places = (map(self.find_class, labels.sets[code] or ()) for code in used.tolist())
        return LabelSets.of(set(row) - {-1} for row in places)[codes]

    def _entries(self, cells: Cells) -> int:
        return sum(encoder.entries(cells) for encoder in self.encoders)

    def split(self, cells: Cells) -> Iterator[Cells]:
        """The cells in batches whose features stay small."""
        if (entries := self._entries(cells)) <= MOST_ENTRIES:
            return iter([cells])
        return map(cells.take, slices(len(cells), len(cells) * MOST_ENTRIES // entries))

    def prepare(self, cells: Cells) -> Rows:
        """Do the work on a batch that needs no training."""
        parts = [encoder.prepare(cells) for encoder in self.encoders]
        passed_on = cells.labels, cells.kept, cells.written, cells.weights, cells.keys
        return Rows(cells.lines, parts, *passed_on, self._entries(cells))

    def matrix(
        self, rows: Rows, unmatched: Unmatched | None = None, out: np.ndarray | None = None
    ) -> Matrix:
        """The features. `out` may be zeros to write them in, if they are dense."""
        unmatched = unmatched or Unmatched()
        blocks = [
            (encoder.transform(prepared, unmatched), encoder.operation.width)
            for encoder, prepared in zip(self.encoders, rows.parts, strict=True)
        ]
        if not self.is_dense:
            return as_sparse(blocks)
        return _as_dense(blocks, np.zeros((len(rows), self.width)) if out is None else out)

    def map_features(
        self, function: Callable[[Matrix], T], batches: Iterable[Cells], unmatched: Unmatched
    ) -> Iterator[tuple[Rows, T]]:
        """The function of these cells' features, a batch at a time, made ahead on other threads."""

        def run(cells: Cells) -> tuple[Rows, T, Unmatched]:
            rows = self.prepare(cells)
            in_batch = Unmatched(Drift() if unmatched.drift else None)
            return rows, function(self.matrix(rows, in_batch)), in_batch

        small_batches = chain.from_iterable(map(self._split_evenly, batches))
        for rows, result, in_batch in threads.map_in_order(run, small_batches):
            unmatched.merge(in_batch)
            yield rows, result

    def _split_evenly(self, cells: Cells) -> Iterator[Cells]:
        """As `split`, into batches with equally many rows, and as many of them for each thread."""
        if (count := math.ceil(self._entries(cells) / MOST_ENTRIES)) <= 1:
            return iter([cells])
        count += -count % threads.THREADS
        return map(cells.take, slices(len(cells), math.ceil(len(cells) / count)))

    def batch(
        self, rows: Rows, unmatched: Unmatched | None = None, out: np.ndarray | None = None
    ) -> Batch:
        X = self.matrix(rows, unmatched, out)
        return Batch(X, self.targets(rows.labels), rows.weights, rows.keys)


def _as_dense(blocks: Sequence[tuple[Block, int]], X: np.ndarray) -> np.ndarray:
    """Write the blocks, each given with its width, side by side into X, which holds zeros."""
    first = 0
    for block, width in blocks:
        if isinstance(block, OneHot):
            rows, slots = np.nonzero(block.places >= 0)
            X[rows, first + block.places[rows, slots]] = 1
        else:
            X[:, first : first + width] = block
        first += width
    return X


def as_sparse(blocks: Sequence[tuple[Any, int]]) -> Csr:
    """The blocks, each given with its width, side by side in one sparse matrix."""
    matrices: list[Csr] = []
    for is_even, group in groupby(blocks, lambda pair: isinstance(pair[0], OneHot | np.ndarray)):
        if is_even:
            matrices.append(_even_rows(list(group)))
        else:
            matrices += [block for block, _ in group]
    return side_by_side(matrices)


def _even_rows(blocks: Sequence[tuple[OneHot | np.ndarray, int]]) -> Csr:
    """Blocks that give every row the same number of entries, joined in one pass."""
    arrays = [block.places if isinstance(block, OneHot) else block for block, _ in blocks]
    shape = len(arrays[0]), sum(array.shape[1] for array in arrays)
    values, columns = np.ones(shape), np.empty(shape, np.int32)
    first_slot, first = 0, 0  # where the next block starts: in a row's entries, and in the features
    for array, (block, width) in zip(arrays, blocks, strict=True):
        slots = slice(first_slot, first_slot + array.shape[1])
        if isinstance(block, OneHot):
            columns[:, slots] = np.where(array < 0, -1, first + array)
        else:
            values[:, slots] = array
            columns[:, slots] = np.where(array == 0, -1, np.arange(first, first + width))
        first_slot = slots.stop
        first += width
    return csr_of(values.ravel(), columns.ravel(), np.arange(shape[0] + 1) * shape[1], first)
