"""Labelled rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .matrices import Matrix, stack

NO_WEIGHTS = np.empty(0)


class Batch(NamedTuple):
    X: Matrix
    targets: np.ndarray  # int32 indices into the classes
    importance: np.ndarray = NO_WEIGHTS  # float64 sample weights, or empty

    def take(self, chosen: Any) -> "Batch":
        importance = self.importance[chosen] if len(self.importance) else self.importance
        return Batch(self.X[chosen], self.targets[chosen], importance)

    def counted(self, costs: np.ndarray) -> np.ndarray:
        """Which rows have a say: a row of weight zero is as good as absent."""
        counted = (costs > 0)[self.targets]
        return counted & (self.importance > 0) if len(self.importance) else counted


def joined(batches: Sequence[Batch]) -> Batch:
    """One batch of unweighted rows."""
    return Batch(stack([b.X for b in batches]), np.concatenate([b.targets for b in batches]))
