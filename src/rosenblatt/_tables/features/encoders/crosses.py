"""Finding the levels of crossed columns, and crossing whole columns."""

from typing import Any, Self

import numpy as np

from ...._base.text import Notify
from ...._io.columns.cells import Cells
from ...._runtime.operations.crosses import Crosses
from ..sample import NumberSample, quantiles
from .base import Block, Encoder, OneHot, Unmatched
from .categories import CategoryEncoder

CATEGORIES, INTERVALS = 256, 10  # the most levels of a categorical and of a numeric column


class CrossEncoder(Encoder[list[Any]]):
    """Trains and applies `Crosses`.

    A prepared batch is a list: the numeric columns in one array, and then each categorical column.
    """

    def __init__(self, operation: Crosses, seed: int = 0) -> None:
        super().__init__(operation, seed)
        self.words = CategoryEncoder(operation.words, most=CATEGORIES)
        self.numeric = operation.numeric
        self.sample = NumberSample(len(self.numeric))

    def entries(self, cells: Cells) -> int:
        return len(cells) * len(self.operation.pairs)

    def prepare(self, cells: Cells) -> list[Any]:
        numbers = cells.numbers_of(self.numeric) if self.numeric else np.empty((0, len(cells)))
        return [numbers, *self.words.prepare(cells)]

    def observe(self, prepared: list[Any]) -> None:
        self.sample.add(prepared[0])
        self.words.observe(prepared[1:])

    def merge(self, other: Self) -> None:
        self.sample.merge(other.sample)
        self.words.merge(other.words)

    def finish(self, notify: Notify) -> Crosses:
        deciles = [quantiles(values, INTERVALS)[:-1] for values in self.sample.present()]
        # With a full set, the minimum is no edge. With fewer, it gets a level of its own.
        edges = [knots[1:] if len(knots) == INTERVALS else knots for knots in deciles]
        return self.operation.changed(words=self.words.finish(notify), edges=edges)

    def transform(self, prepared: list[Any], unmatched: Unmatched) -> Block:
        crosses = self.operation
        numbers, *categorical = prepared
        levels = {}  # by column: each row's level, which is negative if it has none
        for j, (name, column) in enumerate(zip(self.words.columns, categorical, strict=True)):
            first = crosses.words.vocabularies[j].first
            levels[name] = (self.words.find(j, column.words) - first)[column.codes]
        for name, edges, values in zip(self.numeric, crosses.edges, numbers, strict=True):
            levels[name] = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
        places = np.empty((len(crosses.pairs), numbers.shape[1]), np.int32)
        for pair, (a, b, size, first, _) in enumerate(crosses.layout()):
            known = (levels[a] >= 0) & (levels[b] >= 0)
            places[pair] = np.where(known, first + levels[a] * size + levels[b], -1)
        return OneHot(places.T)
