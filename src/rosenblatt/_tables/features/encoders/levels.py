"""Finding the recurring values of numeric columns, and encoding whole columns by them."""

import numpy as np

from ...._base.text import Notify
from ...._runtime.operations.levels import Levels
from ..sample import FromSample, lowest
from .base import Block, OneHot, Unmatched

MOST_LEVELS = 1000  # of a column: its commonest values


class LevelEncoder(FromSample):
    """Trains and applies `Levels`."""

    def finish(self, notify: Notify) -> Levels:
        by_column = []
        for column in self.sample.present():
            values, rows = np.unique(column if len(column) else [0.0], return_counts=True)
            count = min(max(int((rows > 1).sum()), 1), MOST_LEVELS)
            by_column.append(values[lowest(-rows, count)])
        return self.operation.changed(values=by_column)

    def transform(self, prepared: np.ndarray, unmatched: Unmatched) -> Block:
        places = [
            np.where(np.isnan(numbers), -1, first + np.searchsorted(edges, numbers))
            for numbers, (_, edges, first) in zip(prepared, self.operation.layout(), strict=True)
        ]
        return OneHot(np.array(places, np.int32).T)
