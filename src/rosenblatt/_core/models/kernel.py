"""Kernels, and the model that is a weighted sum over its support vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._base.errors import InputError
from .base import Model
from .matrices import (
    Index,
    Matrix,
    csr,
    dense,
    is_sparse,
    require_finite,
    slices,
    spread,
    squared_norms,
)

BLOCK = 2**23  # kernel values held at a time while predicting
WIDE = 256  # from this many dense features on, a kernel's time goes to its matrix product


KernelName = str | Callable[[Any, Any], Any]


def is_wide(X: Matrix) -> bool:
    return not is_sparse(X) and X.shape[1] >= WIDE


@dataclass(eq=False)
class Kernel:
    """An inner product of rows, with its parameters resolved to numbers."""

    name: KernelName  # "linear", "poly", "rbf", "precomputed" or a function of two matrices
    gamma: float
    degree: int
    coef0: float

    def against(self, Y: Matrix) -> Callable[[Matrix], np.ndarray]:
        """The function X → K(X, Y), of shape (len X, len Y), with Y's share of the work done."""
        if callable(self.name):
            function = self.name
            return lambda X: _checked(function(X, Y), (X.shape[0], Y.shape[0]))
        if self.name == "rbf":
            return self._sparse_rbf(Y) if is_sparse(Y) else self._dense_rbf(Y)
        transposed = Y.T.tocsr() if is_sparse(Y) else Y.T
        if self.name == "poly":
            return lambda X: (self.gamma * dense(X @ transposed) + self.coef0) ** self.degree
        return lambda X: dense(X @ transposed)

    def among(self, X: Matrix) -> np.ndarray:
        """K(X, X). BLAS takes half the time for a matrix's product with its own transpose."""
        if self.name != "rbf" or not is_wide(X):
            return self.against(X)(X)
        # With u = √(2γ)·x and v = √(2γ)·y, −γ‖x − y‖² = u·v − ½‖u‖² − ½‖v‖².
        scaled = (X - X.mean(axis=0)) * (2 * self.gamma) ** 0.5
        exponent = scaled @ scaled.T
        half_norms = exponent.diagonal() / 2
        exponent -= half_norms
        exponent -= half_norms[:, None]
        return np.exp(exponent, out=exponent)

    def _dense_rbf(self, Y: np.ndarray) -> Callable[[Matrix], np.ndarray]:
        # −γ‖x − y‖² = 2γ·x·y − γ‖x‖² − γ‖y‖² is one matrix product, given two more columns.
        # Centring keeps the three terms from cancelling on data far from the origin.
        centre = Y.mean(axis=0)

        def lift(rows: np.ndarray, norm_column: int, one_column: int) -> np.ndarray:
            """The centred and scaled rows, with a column for −½ their squared norm, and a 1."""
            lifted = np.empty((len(rows), rows.shape[1] + 2), np.result_type(rows, Y))
            scaled = np.subtract(rows, centre, out=lifted[:, :-2])
            scaled *= (2 * self.gamma) ** 0.5
            lifted[:, norm_column] = squared_norms(scaled) / -2
            lifted[:, one_column] = 1
            return lifted

        # The two columns are swapped between the sides, so that each norm meets the other's 1.
        right = lift(Y, norm_column=-1, one_column=-2).T

        def evaluate(X: Matrix) -> np.ndarray:
            exponent = lift(dense(X), norm_column=-2, one_column=-1) @ right
            return np.exp(exponent, out=exponent)

        return evaluate

    def _sparse_rbf(self, Y: Matrix) -> Callable[[Matrix], np.ndarray]:
        transposed = csr(Y.T)
        norms = squared_norms(Y)

        def evaluate(X: Matrix) -> np.ndarray:
            distances = squared_norms(X)[:, None] + norms - 2 * dense(X @ transposed)
            return np.exp(-self.gamma * np.maximum(distances, 0))

        return evaluate


def _checked(values: Any, shape: tuple[int, int]) -> np.ndarray:
    """What a user's kernel function returned, as an array, which must have this shape."""
    values = np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)
    if values.shape != shape:
        raise InputError(
            f"The kernel function must take two matrices and return shape {shape}, "
            f"not {values.shape}."
        )
    return values


def choose_kernel(
    X: Matrix, name: KernelName, gamma: float | str, degree: int, coef0: float
) -> Kernel:
    """The kernel for X. As in scikit-learn, gamma "scale" is 1 / (d·Var X), and "auto" is 1 / d."""
    if not isinstance(gamma, str):
        return Kernel(name, float(gamma), int(degree), float(coef0))
    variance = _variance(X) if gamma == "scale" and name in ("poly", "rbf") else 1.0
    return Kernel(name, 1 / (X.shape[1] * (variance or 1.0)), int(degree), float(coef0))


def _variance(X: Matrix) -> float:
    """The variance of all the cells of X, including the zeros that a sparse matrix leaves out."""
    values = X.data if is_sparse(X) else X.reshape(-1)
    n_cells = X.shape[0] * X.shape[1]
    mean = values.sum(dtype=np.float64) / n_cells
    squares = sum(np.square(values[block] - mean).sum() for block in slices(len(values), 2**16))
    n_left_out = n_cells - len(values)
    return float(squares + n_left_out * mean**2) / n_cells


@dataclass(eq=False, kw_only=True)
class KernelModel(Model):
    """A model whose score is a weighted sum of the kernel with each support vector.

    `weights.w` has shape (planes, support vectors), and holds αⱼ·yⱼ.
    """

    kernel: Kernel
    vectors: Matrix  # the support vectors; no columns if the kernel is precomputed
    support: np.ndarray  # their places among the training rows
    n_rows: int  # the number of training rows

    def hyperplanes(self) -> tuple[np.ndarray, np.ndarray] | None:
        if self.kernel.name != "linear":
            return None
        w, b = self.weights.output()
        unit = self.weights.unit
        return (self.vectors.T @ w.T).T * unit, b * unit

    def widened(self, places: Index, width: int) -> Self:
        """The support vectors gain the new features, as zeros. The weights are not by feature."""
        vectors = spread(self.vectors, places, width) if len(self.support) else self.vectors
        return replace(self.with_weights(self.weights.copy()), vectors=vectors, n_features=width)

    def sums(self, X: Matrix, w: np.ndarray) -> np.ndarray:
        """Σⱼ w[k, j]·K(xⱼ, x) for each row x and plane k."""
        if not len(self.support):
            return np.zeros((X.shape[0], len(w)))
        if self.kernel.name == "precomputed":
            return X[:, self.support] @ w.T
        if self.kernel.name == "linear":
            return X @ (self.vectors.T @ w.T)
        evaluate = self.kernel.against(self.vectors)
        sums = np.empty((X.shape[0], len(w)))
        for rows in slices(X.shape[0], BLOCK // len(self.support)):
            values = evaluate(X[rows])
            sums[rows] = values @ w.T.astype(values.dtype)
        return sums

    def raw_scores(self, X: Matrix) -> np.ndarray:
        require_finite(X)
        w, b = self.weights.output()
        return (self.sums(X, w) + b) * self.weights.unit
