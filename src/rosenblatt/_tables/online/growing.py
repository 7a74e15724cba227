"""An encoding that gains words and columns.

A frozen encoding keeps each column's features together. Here a new feature takes the next free
slot among the weights, so that none has to move. The slots start in the encoding's order.
"""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._core.models.matrices import Csr
from ..._io.columns.cells import Cells
from ..._runtime.operations.base import AddWord, Features, Operation, Row
from ..._runtime.operations.numbers import Numbers
from ..._runtime.schema import Schema
from ..._runtime.vocabulary import NOWHERE, Vocabulary
from ..features.encoders.base import Unmatched
from ..features.encoding import Encoding, as_sparse


class Slots:
    """Hands out slots, and takes back those of a change that failed."""

    def __init__(self, most: int) -> None:
        self.taken = 0
        self.most = most
        self.ran_out = False
        # For each word of the present change: its operation's slots, how many those were before
        # it, its vocabulary, and the word.
        self.recent: list[tuple[list[int], int, Vocabulary, Any]] = []

    def allocate(self, count: int) -> list[int]:
        self.taken += count
        return list(range(self.taken - count, self.taken))

    def add_word(self, slots: list[int], vocabulary: Vocabulary, word: Any) -> int:
        """Give a new word a slot, and return its place among `slots`, those of its operation."""
        if self.taken >= self.most:
            self.ran_out = True
            return NOWHERE
        self.recent.append((slots, len(slots), vocabulary, word))
        vocabulary.add(word, len(slots))
        slots += self.allocate(1)
        return len(slots) - 1

    def take_back(self, taken: int) -> None:
        """Forget the `recent` words, and go back to so many slots."""
        for slots, count, vocabulary, word in reversed(self.recent):
            vocabulary.discard(word)
            del slots[count:]
        self.taken = taken


@dataclass(eq=False)
class GrowingEncoding(Encoding):
    """An encoding whose features have slots, so that it can gain more.

    Its first operation is the numbers, even if there are none yet.
    """

    slots: Slots
    slots_of: list[list[int]]  # by operation: the slot of each of its features

    @staticmethod
    def of(encoding: Encoding, most: int) -> "GrowingEncoding":
        """Return a copy of a frozen encoding, whose words may grow to `most` features in all."""
        operations = list(map(_growing_copy, encoding.operations))
        if not encoding.operation(Numbers.name):
            operations.insert(0, Numbers(encoding.schema, encoding.options))
        slots = Slots(most)
        slots_of = [slots.allocate(operation.width) for operation in operations]
        return GrowingEncoding(
            encoding.schema,
            encoding.options,
            operations,
            [],
            slots,
            slots_of,
            positive=encoding.positive,
        )

    @property
    def numbers(self) -> Numbers:
        return self.operations[0]  # type: ignore[return-value]  # a cast would cost a call a row

    @property
    def takes_new_columns(self) -> bool:
        return all(operation.takes_new_columns for operation in self.operations)

    def with_numbers(self, numbers: Numbers) -> Self:
        changed = replace(self, operations=[numbers, *self.operations[1:]])
        changed.reader = self.reader
        return changed

    def with_columns(self, schema: Schema) -> Self:
        """Return the encoding for a schema that has more columns after the present ones.

        Their slots are allocated from `self.slots`, which both encodings share.
        """
        present = {
            operation.name: (operation, slots)
            for operation, slots in zip(self.operations, self.slots_of, strict=True)
        }
        operations, slots_of = [], []
        for fresh in GrowingEncoding.of(Encoding.unfitted(schema, self.options), 0).operations:
            old, slots = present.get(fresh.name, (None, []))
            wider = old.with_columns(schema) if old else fresh
            operations.append(wider)
            slots_of.append([*slots, *self.slots.allocate(wider.width - len(slots))])
            for vocabulary in wider.vocabularies:
                vocabulary.is_growing = True
        return replace(self, schema=schema, operations=operations, slots_of=slots_of)

    @functools.cached_property
    def _steps(self) -> list[tuple[Any, list[int], AddWord | None]]:
        """Each operation, its slots, and what gives it a new word."""
        pairs = zip(self.operations, self.slots_of, strict=True)
        add = self.slots.add_word
        return [
            (operation, slots, functools.partial(add, slots) if operation.vocabularies else None)
            for operation, slots in pairs
        ]

    def features(self, row: Row, grow: bool = False) -> Features:
        """Return a row's features, by slot. With `grow`, new words get slots."""
        all_slots: list[int] = []
        all_values: list[float] = []
        for operation, slots, add in self._steps:
            places, values = operation.encode(row, add) if grow and add else operation.encode(row)
            all_slots += map(slots.__getitem__, places)
            all_values += values
        return all_slots, all_values

    def features_of(self, cells: Cells, growing: np.ndarray) -> Csr:
        """Return a batch's features, by slot, with ones in place of the numbers.

        Only the new words of the rows that are `growing` get slots.
        """
        blocks: list[Any] = [(np.ones((len(cells), self.numbers.width)), self.numbers.width)]
        for (operation, _, add), encoder in zip(self._steps[1:], self.encoders[1:], strict=True):
            prepared = encoder.prepare(cells)
            if add and growing.any():
                words = encoder.words_in(
                    prepared if growing.all() else encoder.prepare(cells.take(growing))
                )
                for vocabulary, different in zip(operation.vocabularies, words, strict=True):
                    operation.look_up(vocabulary, different, add)
            blocks.append((encoder.transform(prepared, Unmatched()), operation.width))
        X = as_sparse(blocks)
        slot_of_feature = np.concatenate([np.array(slots, np.int32) for slots in self.slots_of])
        X.indices = slot_of_feature[X.indices]
        return X

    def frozen(self, labels: list[str]) -> tuple[Encoding, list[int]]:
        """Return the same features as a frozen encoding, and the slot of each."""
        operations: list[Operation] = []
        order: list[int] = []
        for operation, slots, add in self._steps:
            if add:
                by_column = []
                for vocabulary in operation.vocabularies:
                    words = operation.in_order(vocabulary.places)
                    # The rows of the words that came online were not counted.
                    rows = np.pad(vocabulary.rows, (0, len(words) - len(vocabulary.rows)))
                    by_column.append((words, rows))
                    order += [slots[vocabulary.places[word]] for word in words]
                operations.append(operation.with_words(by_column))
            elif operation.columns:
                operations.append(operation)
                order += slots
        encoding = Encoding(self.schema, self.options, operations, labels, positive=self.positive)
        return encoding, order


def _growing_copy(operation: Any) -> Operation:
    """Return a copy whose vocabularies can grow, or the operation itself if it has none."""
    if not operation.vocabularies:
        return operation
    copy = operation.with_words(
        (vocabulary.words, vocabulary.rows) for vocabulary in operation.vocabularies
    )
    for vocabulary in copy.vocabularies:
        vocabulary.is_growing = True
    return copy
