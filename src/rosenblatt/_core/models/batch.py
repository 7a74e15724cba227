"""Labelled rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._runtime.targets import Targets, concatenated, one_each
from .matrices import Index, Matrix, stack

NO_WEIGHTS = np.empty(0)


class Batch(NamedTuple):
    """Some rows of features, with their targets and any sample weights."""

    X: Matrix
    targets: Targets
    sample_weight: np.ndarray = NO_WEIGHTS  # float64 sample weights, or empty
    keys: np.ndarray | None = None  # by which the rows are split, unless those are their numbers

    def take(self, chosen: Index) -> "Batch":
        """A batch of only the chosen rows."""
        sample_weight = (
            self.sample_weight[chosen] if len(self.sample_weight) else self.sample_weight
        )
        keys = None if self.keys is None else self.keys[chosen]
        return Batch(self.X[chosen], self.targets[chosen], sample_weight, keys)

    @property
    def row_classes(self) -> np.ndarray:
        """Each row's class, where rows have one each."""
        return one_each(self.targets)

    @property
    def row_weights(self) -> np.ndarray:
        """Each row's weight, which is 1 if none were given."""
        return self.sample_weight if len(self.sample_weight) else np.ones(len(self.targets))

    def counted(self, class_weights: np.ndarray) -> np.ndarray:
        """Which rows have a say: a row of weight zero is as good as absent."""
        has_one_label = isinstance(self.targets, np.ndarray)
        counted = (class_weights > 0)[self.row_classes] if has_one_label else self.row_weights > 0
        return counted & (self.sample_weight > 0) if len(self.sample_weight) else counted


def joined(batches: Sequence[Batch]) -> Batch:
    """One batch of all their rows."""
    matrices, targets, weights, keys = zip(*batches, strict=True)
    all_keys = None if keys[0] is None else np.concatenate(keys)
    return Batch(stack(list(matrices)), concatenated(targets), np.concatenate(weights), all_keys)
