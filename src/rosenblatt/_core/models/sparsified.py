"""A linear model that holds only the weights that are not zero."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Model
from .linear import LinearModel
from .matrices import Csr, Matrix, csr, dense, require_finite
from .weights import PER_FEATURE


@dataclass(eq=False, kw_only=True)
class SparsifiedModel(Model):
    """A linear model whose weights are sparse matrices.

    Its `weights` has no columns. Each array that has them is in `stored`, under its name.
    """

    threshold: float
    coef: Csr  # the weights that predict, before `unit`
    stored: dict[str, Csr]

    @staticmethod
    def of(model: LinearModel) -> "SparsifiedModel":
        """The sparse form of a linear model."""
        stored = {name: csr(array) for name, array in model.weights.arrays(PER_FEATURE).items()}
        coef = csr(model.output()[0]) if "w_sums" in stored else stored["w"]
        weights = model.weights.columns([]).copy()
        return SparsifiedModel(**_shared(model), weights=weights, coef=coef, stored=stored)

    def densified(self) -> LinearModel:
        arrays = {name: matrix.toarray() for name, matrix in self.stored.items()}
        return LinearModel(**_shared(self), weights=self.weights.copy().with_arrays(arrays))

    def hyperplanes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.densified().hyperplanes()

    def raw_scores(self, X: Matrix) -> np.ndarray:
        require_finite(X)  # a NaN that meets no weight would go unseen
        return (dense(X @ self.coef.T) + self.weights.output()[1]) * self.weights.unit


def _shared(model: LinearModel | SparsifiedModel) -> dict[str, Any]:
    """The fields that the dense and the sparse form have in common, by name."""
    names = (
        "classes",
        "n_features",
        "record",
        "zero_is_positive",
        "threshold",
        "calibration",
        "effects",
        "rare_classes",
        "indicator",
    )
    return {name: getattr(model, name) for name in names}
