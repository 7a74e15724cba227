"""What an operation is."""

import bisect
import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ..._base.options import FeatureOptions
from ..._base.state import State, Tree
from ..schema import Schema
from ..vocabulary import NOWHERE, Vocabulary

Row = dict[Any, Any]  # clean cells by column: a float, NaN if missing; or a string, "" if missing
Features = tuple[Sequence[int], Sequence[float]]  # a row's features: their places, and values
AddWord = Callable[[Vocabulary, Any], int]  # gives a new word a place, or returns `NOWHERE`


class Operation:
    """Turns all the columns of one kind into a block of features.

    The constructor makes one that has learnt nothing, and training makes a `changed` copy. An
    operation that needs no training has only `name`, `encode` and `feature_names`.
    """

    name: ClassVar[str]  # in model files; for a column type, its name in `ColumnOptions`
    density: ClassVar[Literal["dense", "one-hot", "sparse"]] = "dense"  # of its features
    listed: ClassVar[bool] = True  # whether one of its features means something to a reader
    takes_new_columns: ClassVar[bool] = True  # in online learning
    is_derived: ClassVar[bool] = False  # whether it only adds to other operations' columns
    # Whether each column's features are scaled to length 1 among themselves.
    has_unit_length = False
    vocabularies: Sequence[Vocabulary] = ()  # those that further training may add words to

    def __init__(self, schema: Schema, options: FeatureOptions) -> None:
        self.options = options
        self.columns = self.select(schema)
        self.applies = bool(self.columns)

    def select(self, schema: Schema) -> list[str]:
        """The columns that it reads. With none, it is left out of the encoding."""
        return schema.columns(self.name)

    def encode(self, row: Row) -> Features:
        """The row's features. Their places count from the start of this operation's block."""
        raise NotImplementedError

    def knows(self, row: Row) -> bool:
        """Whether the row has a cell that it reads, and that says something to it."""
        return not self.is_derived and any(self.encode(row)[1])

    @property
    def width(self) -> int:
        """How many features it has. An operation with many counts them without naming them."""
        return sum(1 for _ in self.feature_names())

    def feature_names(self) -> Iterable[str]:
        raise NotImplementedError

    def groups(self) -> Iterable[tuple[str, int]]:
        """What each run of its features is about, usually a column, and the run's length."""
        return [(name, self.width // len(self.columns)) for name in self.columns]

    @functools.cached_property
    def _group_ends(self) -> tuple[list[str], list[int]]:
        names, sizes = zip(*self.groups(), strict=True)
        return list(names), list(accumulate(sizes))

    def group_of(self, place: int) -> str:
        """The name of the group that the feature at this place belongs to."""
        names, ends = self._group_ends
        return names[bisect.bisect(ends, place)]

    def explain(self, added: dict[int, float], totals: dict[str, float]) -> None:
        """Add to `totals`, by column or word, what the features at these places add to a score."""
        for place, amount in added.items():
            totals[self.group_of(place)] += amount

    def rows_covered(self) -> np.ndarray | None:
        """For each feature, the training rows that had it, if they were counted."""
        return None

    def state(self) -> Tree:
        """What a model file keeps of it."""
        return {}

    def restore(self, state: State) -> None:
        """Take on what `state` gave. This is called once, straight after the constructor."""

    def changed(self, **values: Any) -> Self:
        """A copy with these attributes."""
        operation = copy.copy(self)
        vars(operation).update(values)
        return operation

    def with_columns(self, schema: Schema) -> Self:
        """A copy for a schema with more columns, whose features come after the present ones."""
        return type(self)(schema, self.options)

    def keeping(self, wanted: np.ndarray) -> Self:
        """The operation without the features that are not wanted, as far as it can drop any."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        """The attributes without the caches, whose names start with an underscore."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class WordOperation(Operation):
    """An operation with a vocabulary for each column, and a feature for each word in it."""

    vocabulary_class: ClassVar[type[Vocabulary]] = Vocabulary
    longest_word: ClassVar[int]  # in UTF-8 bytes; a longer one is given no feature

    def __init__(self, schema: Schema, options: FeatureOptions) -> None:
        super().__init__(schema, options)
        self.vocabularies = [self.vocabulary_class([]) for _ in self.columns]

    def encode(self, row: Row, add: AddWord | None = None) -> Features:
        """The row's features. In online learning, `add` is offered each word that is not known."""
        raise NotImplementedError

    def look_up(
        self, vocabulary: Vocabulary, words: Iterable[Any], add: AddWord | None
    ) -> list[int]:
        """The place of each of some different words."""
        places = vocabulary.find(words)
        if add is None or NOWHERE not in places:
            return places
        for i, word in enumerate(words):
            if places[i] == NOWHERE and len(str(word).encode()) <= self.longest_word:
                (place,) = vocabulary.find([word])  # another spelling may just have been added
                places[i] = add(vocabulary, word) if place == NOWHERE else place
        return places

    def with_words(self, by_column: Iterable[tuple[Any, np.ndarray | None]]) -> Self:
        """A copy with these words for each column, and the training rows that had them."""
        vocabularies = []
        first = 0
        for words, rows in by_column:
            vocabularies.append(self.vocabulary_class(words, rows, first))
            first += len(words)
        return self.changed(vocabularies=vocabularies)

    def with_columns(self, schema: Schema) -> Self:
        wider = super().with_columns(schema)
        added = wider.vocabularies[len(self.vocabularies) :]
        return self.changed(columns=wider.columns, vocabularies=[*self.vocabularies, *added])

    def keeping(self, wanted: np.ndarray) -> Self:
        by_column = []
        for vocabulary in self.vocabularies:
            block = wanted[vocabulary.first : vocabulary.first + len(vocabulary)]
            kept = np.flatnonzero(block).tolist()
            by_column.append(([vocabulary.words[i] for i in kept], vocabulary.rows[kept]))
        return self.with_words(by_column)

    def in_order(self, words: Iterable[Any]) -> list[Any] | np.ndarray:
        """The words of a vocabulary that has grown, in the order in which to keep them."""
        return list(words)

    @property
    def width(self) -> int:
        return sum(map(len, self.vocabularies))

    def groups(self) -> Iterable[tuple[str, int]]:
        return zip(self.columns, map(len, self.vocabularies), strict=True)

    def rows_covered(self) -> np.ndarray:
        return np.concatenate([vocabulary.rows for vocabulary in self.vocabularies])

    def describe_words(self, key: str) -> list[Tree]:
        """What a model file keeps of each vocabulary, with its words under `key`."""
        return [
            {key: vocabulary.words, "rows": vocabulary.rows} for vocabulary in self.vocabularies
        ]

    def restore_words(self, state: State, key: str) -> None:
        """Take on the vocabularies that `describe_words` gave."""
        by_column = []
        for column in state.children("by_column", len(self.columns)):
            words = column.strings(key)
            rows = column.indices("rows", 2**63, len(words))
            by_column.append((words, rows))
        self.vocabularies = self.with_words(by_column).vocabularies
