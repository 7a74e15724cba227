"""One hyperplane per class, or one for two."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ..._runtime.heads import LinearHead, SparseHead
from .base import SCORES, Model
from .matrices import Csr, Matrix, csr, is_sparse
from .weights import Weights

WIDE = 1024  # with more features than this, the mean weights are stored feature by feature
_ONE_ROW_TARGETS = (np.array([0]), np.array([1]))  # for the negative and the positive class


@dataclass(eq=False, kw_only=True)
class LinearModel(Model):
    """A model whose scores are X·wᵀ + b."""

    threshold: float = 0.0  # the neuron's v at the boundary; the weights hold b − threshold
    # A cache: the weights that were averaged, the rows that they had seen, and their mean w and b.
    _mean: tuple[Weights, int, np.ndarray, np.ndarray] | None = field(
        default=None, init=False, repr=False
    )

    def output(self) -> tuple[np.ndarray, np.ndarray]:
        """The w and b that predict, before `unit`. A mean is kept until training goes on."""
        weights = self.weights
        if weights.w_sums is None:
            return weights.w, weights.b
        if kept := self._kept_mean():
            return kept
        w, b = weights.output()
        if self.n_features > WIDE and not is_sparse(w):
            w = np.asfortranarray(w)  # a row then reads a few features of every class
        self._mean = (weights, weights.seen, w, b)
        return w, b

    def _kept_mean(self) -> tuple[np.ndarray, np.ndarray] | None:
        cached = self._mean  # read once, as another thread may clear it
        if cached is None:
            return None
        averaged, seen, w, b = cached
        return (w, b) if averaged is self.weights and seen == averaged.seen else None

    def head(self) -> LinearHead:
        w, b = self.output()
        sparse: Any = w
        if is_sparse(w):
            return SparseHead(sparse.indptr, sparse.indices, sparse.data, b, self.weights.unit)
        return LinearHead(w.T, b, self.weights.unit)

    def forget_mean(self) -> None:
        self._mean = None

    def hyperplanes(self) -> tuple[np.ndarray, np.ndarray]:
        w, b = self.output()
        unit = self.weights.unit
        return (w, b) if unit == 1 else (w * unit, b * unit)

    def raw_scores(self, X: Matrix) -> np.ndarray:
        kept = self._kept_mean()
        has_lists = kept is not None and is_sparse(kept[0])
        if is_sparse(X) and 8 * X.nnz < self.n_features and not has_lists:
            # A few rows must not pay for every column, so w is cut down to one column for each
            # entry of X, and the entries are renumbered to match.
            w, b = self.weights.output(X.indices[: X.nnz])
            X = csr((X.data[: X.nnz], np.arange(X.nnz), X.indptr), shape=(X.shape[0], X.nnz))
        else:
            w, b = self.output()
        scores = _sparse_products(csr(X), w, b) if is_sparse(w) else products(X, w) + b
        return scores if self.weights.unit == 1 else scores * self.weights.unit

    def scores_in_blocks(self, X: Matrix) -> Iterator[tuple[slice, np.ndarray]]:
        if X.shape[0] * len(self.weights.b) > SCORES:
            self.output()  # the blocks then share one mean
        return super().scores_in_blocks(X)

    def predict(self, X: Matrix) -> np.ndarray:
        if self.is_binary and type(X) is np.ndarray and len(X) == 1 and not self.calibration:
            # The time for one row is all overhead, and scalars have less of that than arrays.
            # `vdot` raises no floating-point warnings.
            w, b = self.output()
            score = float(np.vdot(X, w)) + b.item()
            if math.isfinite(score):
                return self.classes[_ONE_ROW_TARGETS[self.positive(score)]]
        return super().predict(X)

    def with_classes(self, classes: np.ndarray) -> Self:
        model = super().with_classes(classes)
        is_new = ~np.isin(classes, self.classes)
        if self.multi_label:  # a new label starts as unlikely as the rarest
            _, b = self.weights.output(slice(0))
            model.weights.b[is_new] = min(b.min(), 0)
        elif len(classes) > 2:
            model.weights.b[is_new] = -self.threshold
        return model


def _sparse_products(X: Csr, w: Any, b: np.ndarray) -> np.ndarray:
    """X·wᵀ + b, where w is in compressed columns."""
    from ..compiled.lists import multiply
    from ..compiled.rows import Sparse

    scores = np.tile(b, (X.shape[0], 1))
    rows = Sparse(X.data.astype(float), X.indices.astype(np.uint32), X.indptr.astype(np.uint32))
    multiply(rows, w.indptr, w.indices, w.data, scores)
    return scores


def products(X: Matrix, w: np.ndarray) -> np.ndarray:
    """X·wᵀ, without the full copy of X that mixed precisions would make."""
    if is_sparse(X) or X.dtype.itemsize >= w.dtype.itemsize or len(X) <= 4096:
        return X @ w.T
    return np.concatenate([X[start : start + 4096] @ w.T for start in range(0, len(X), 4096)])


@dataclass(eq=False, kw_only=True)
class PocketModel(LinearModel):
    """The weights in the pocket, with their count of errors and the run that led to them."""

    n_errors: int | None = 0  # None once the weights have been assigned
    path: dict[str, np.ndarray] = field(default_factory=dict)  # errors and record, by draw
