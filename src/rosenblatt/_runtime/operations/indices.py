"""Sparse rows, as in svmlight: one feature for each index that training saw, never scaled."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from ..._base.options import FeatureOptions
from ..._base.state import State, Tree
from ..schema import INDEXED, Schema
from ..vocabulary import NOWHERE, Vocabulary
from .base import AddWord, Features, Row, WordOperation


class Indices(WordOperation):
    """Gives each index of the sparse training rows a feature.

    An index is a name and not a position, so a huge one costs no memory.

    Its rows hold values by index. Its one vocabulary is an array of the indices, rising.
    """

    name = "indices"
    density = "sparse"
    longest_word = 19

    def __init__(self, schema: Schema, options: FeatureOptions) -> None:
        super().__init__(schema, options)
        self.applies = schema == INDEXED
        self.vocabularies = [Vocabulary(np.empty(0, np.int64))]

    @property
    def indices(self) -> np.ndarray:
        return self.vocabularies[0].words

    def encode(self, row: Row, add: AddWord | None = None) -> Features:
        places = self.look_up(self.vocabularies[0], row, add)
        known = dict(zip(places, row.values(), strict=True))
        known.pop(NOWHERE, None)
        return list(known), list(known.values())

    def keeping(self, wanted: np.ndarray) -> Self:
        kept = self.indices[wanted] if wanted.any() else self.indices[:1]  # a file needs one
        return self.with_words([(kept, None)])

    def in_order(self, words: Iterable[int]) -> np.ndarray:
        return np.array(sorted(words), np.int64)

    def feature_names(self) -> Iterable[str]:
        return map("index {}".format, self.indices.tolist())

    def groups(self) -> Iterable[tuple[str, int]]:
        return [("(indices)", self.width)]

    def explain(self, added: dict[int, float], totals: dict[str, float]) -> None:
        totals.update({f"index {self.indices[place]}": amount for place, amount in added.items()})

    def state(self) -> Tree:
        return {"indices": self.indices}

    def restore(self, state: State) -> None:
        indices = state.indices("indices", 2**63 - 1, None).astype(np.int64)
        if not len(indices) or (np.diff(indices) <= 0).any():
            state.refuse("indices", "a rising list")
        self.vocabularies = [Vocabulary(indices)]
