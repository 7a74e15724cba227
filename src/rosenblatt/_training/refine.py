"""Exact line searches on the error count, after Li and Lin (2007)."""

import numpy as np

from .._models.linear import products
from .._models.matrices import Matrix, dense, is_sparse, squared_norms

PATIENCE = 4  # searches without progress, per dimension, before a kick
NEAR = 3  # rows per dimension that count as near the boundary


def refine(
    X: Matrix,
    positive: np.ndarray,
    start: np.ndarray,
    fit_intercept: bool,
    searches: int,
    generator: np.random.Generator,
) -> np.ndarray:
    raise NotImplementedError
