"""The base class of the encoders that combine numeric and categorical columns."""

from typing import Any, Self

import numpy as np

from ...._io.columns.cells import Cells
from ...._runtime.operations.conjunctions import Conjunctions
from ...._runtime.operations.crosses import Crosses
from ..sample import NumberSample
from .base import Encoder
from .categories import CategoryEncoder


class MixedEncoder(Encoder[list[Any]]):
    """Keeps a sample of the `numeric` columns, and the `most` commonest categories of the others.

    A prepared batch is a list: the numeric columns in one array, and then each categorical column.
    """

    def __init__(
        self, operation: Conjunctions | Crosses, seed: int, numeric: list[str], most: int
    ) -> None:
        super().__init__(operation, seed)
        self.words = CategoryEncoder(operation.words, most=most)
        self.numeric = numeric
        self.sample = NumberSample(len(numeric))

    def prepare(self, cells: Cells) -> list[Any]:
        numbers = cells.numbers_of(self.numeric) if self.numeric else np.empty((0, len(cells)))
        return [numbers, *self.words.prepare(cells)]

    def observe(self, prepared: list[Any]) -> None:
        self.sample.add(prepared[0])
        self.words.observe(prepared[1:])

    def merge(self, other: Self) -> None:
        self.sample.merge(other.sample)
        self.words.merge(other.words)

    def levels(self, prepared: list[Any]) -> list[np.ndarray]:
        """For each categorical column, the index of each row's category; negative if unknown."""
        vocabularies = self.operation.words.vocabularies
        return [
            (self.words.find(j, column.words) - vocabularies[j].first)[column.codes]
            for j, column in enumerate(prepared[1:])
        ]
