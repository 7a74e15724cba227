"""Training and encoding whole numeric columns."""

from typing import NamedTuple, Self

import numpy as np

from ...._base.errors import InputError
from ...._base.text import Notify, quoted
from ...._io.columns.cells import Cells
from ...._runtime.operations.numbers import Numbers
from .base import Block, Encoder, Unmatched


class Deviations(NamedTuple):
    """A batch's numbers in float32, measured from a usual value of each column."""

    origins: np.ndarray
    deviations: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.deviations.nbytes


class NumberEncoder(Encoder[np.ndarray]):
    """Trains and applies `Numbers`, by keeping each column's mean and variance up to date.

    A prepared batch has shape (columns, rows).
    """

    def __init__(self, operation: Numbers, seed: int = 0) -> None:
        super().__init__(operation, seed)
        self.counts, self.means, self.squares = operation.counts, operation.means, operation.squares

    def prepare(self, cells: Cells) -> np.ndarray:
        return cells.numbers_of(self.columns)

    def observe(self, prepared: np.ndarray) -> None:
        # Measured from a value of its own, a constant column has a variance of exactly zero.
        with np.errstate(all="ignore"):
            if np.isnan(prepared.sum()):
                present = ~np.isnan(prepared)
                counts = present.sum(axis=1)
                first = np.nan_to_num(prepared[np.arange(len(prepared)), present.argmax(axis=1)])
                moved = np.where(present, prepared - first[:, None], 0)
            else:
                counts = np.full(len(prepared), prepared.shape[1])
                first = prepared[:, 0]
                moved = prepared - first[:, None]
            sums = moved.sum(axis=1)
            mean_moved = sums / np.maximum(counts, 1)
            squares = np.einsum("ij,ij->i", moved, moved) - sums * mean_moved
            self._add(counts, first + mean_moved, squares)

    def lean(self, prepared: np.ndarray) -> np.ndarray | Deviations:
        if not np.isfinite(self.squares).all() or self.squares.max() > 1e70:  # too large for it
            return prepared
        origins = np.nan_to_num(
            np.sort(prepared[:, :9], axis=1)[:, min(4, prepared.shape[1] - 1), None]
        )
        deviations = np.empty(prepared.shape, np.float32)
        return Deviations(
            origins, np.subtract(prepared, origins, out=deviations, casting="same_kind")
        )

    def merge(self, other: Self) -> None:
        with np.errstate(all="ignore"):
            self._add(other.counts, other.means, other.squares)

    def _add(self, counts: np.ndarray, means: np.ndarray, squares: np.ndarray) -> None:
        """Chan, Golub and LeVeque's update of the mean and the summed squared deviations."""
        share = counts / np.maximum(self.counts + counts, 1)
        gap = means - self.means
        self.squares = self.squares + squares + gap * (gap * (self.counts * share))
        self.means = self.means + gap * share
        self.counts = self.counts + counts

    @property
    def variances(self) -> np.ndarray:
        return np.maximum(self.squares, 0) / np.maximum(self.counts, 1)

    def with_moments(self) -> Numbers:
        """The operation with its old scaling, and the moments of all the rows so far."""
        return self.operation.changed(counts=self.counts, means=self.means, squares=self.squares)

    def finish(self, notify: Notify) -> Numbers:
        if not self.options.scale:
            return self.with_moments()
        if not (finite := np.isfinite(self.squares + self.means)).all():
            name = quoted(self.columns[finite.argmin()])
            raise InputError(f"The numbers in the column {name} are too large to standardise.")
        scales = np.where(self.variances > 0, np.sqrt(self.variances), 1.0)
        return self.with_moments().changed(offsets=self.means, scales=scales)

    def transform(self, prepared: np.ndarray | Deviations, unmatched: Unmatched) -> Block:
        if isinstance(prepared, Deviations):
            prepared = prepared.deviations + prepared.origins
        if (absent := np.isnan(prepared)).any():
            counts = absent.sum(axis=1).tolist()
            unmatched.missing.update(dict(zip(self.columns, counts, strict=True)))
        if unmatched.drift:
            unmatched.drift.observe_numbers(self.operation, prepared)
        return self.operation.encode_rows(prepared.T)
