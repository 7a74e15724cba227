"""Finding the levels of crossed columns, and crossing whole columns."""

from typing import Any

import numpy as np

from ...._base.text import Notify
from ...._io.columns.cells import Cells
from ...._runtime.operations.crosses import Crosses
from ..sample import quantiles
from .base import Block, OneHot, Unmatched
from .mixed import MixedEncoder

CATEGORIES, INTERVALS = 256, 10  # the most levels of a categorical and of a numeric column


class CrossEncoder(MixedEncoder):
    """Trains and applies `Crosses`."""

    def __init__(self, operation: Crosses, seed: int = 0) -> None:
        super().__init__(operation, seed, operation.numeric, CATEGORIES)

    def entries(self, cells: Cells) -> int:
        return len(cells) * len(self.operation.pairs)

    def finish(self, notify: Notify) -> Crosses:
        deciles = [quantiles(values, INTERVALS)[:-1] for values in self.sample.present()]
        # With a full set, the minimum is no edge. With fewer, it gets a level of its own.
        edges = [knots[1:] if len(knots) == INTERVALS else knots for knots in deciles]
        return self.operation.changed(words=self.words.finish(notify), edges=edges)

    def transform(self, prepared: list[Any], unmatched: Unmatched) -> Block:
        crosses = self.operation
        numbers = prepared[0]
        # By column: each row's level, which is negative if it has none.
        levels = dict(zip(self.words.columns, self.levels(prepared), strict=True))
        for name, edges, values in zip(self.numeric, crosses.edges, numbers, strict=True):
            levels[name] = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
        places = np.empty((len(crosses.pairs), numbers.shape[1]), np.int32)
        for pair, (a, b, size, first, _) in enumerate(crosses.layout()):
            known = (levels[a] >= 0) & (levels[b] >= 0)
            places[pair] = np.where(known, first + levels[a] * size + levels[b], -1)
        return OneHot(places.T)
