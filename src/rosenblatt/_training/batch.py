"""Labelled rows, ready for the engine."""

from typing import Any, NamedTuple

import numpy as np

from .._kernels.rows import Dense, Sparse
from .._models.matrices import Matrix, is_sparse

NO_WEIGHTS = np.empty(0)
CACHED_BYTES = 2**19  # data this small stays in the CPU's cache, and fetching it only costs time
LEAD_BYTES = 2**12  # how far ahead to fetch larger data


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


def rows_of(X: Matrix) -> Dense | Sparse:
    """Views of X's memory. They are read-only, so that read-only input compiles nothing new."""
    if is_sparse(X):
        unsigned = f"u{X.indices.itemsize}"
        parts = X.data.view(), X.indices.view(unsigned), X.indptr.view(f"u{X.indptr.itemsize}")
        for part in parts:
            part.setflags(False)
        return Sparse(*parts)
    values = X.ravel()
    values.setflags(False)
    lead = 0 if X.nbytes < CACHED_BYTES else min(1 + LEAD_BYTES // X[0].nbytes, 32)
    return Dense(values, X.shape[1], lead)
