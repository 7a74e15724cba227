"""Training and encoding whole vector columns."""

from typing import Self

import numpy as np

from ...._base.errors import InputError
from ...._base.text import Notify, quoted
from ...._io.columns.cells import Cells
from ...._runtime.operations.vectors import Vectors, require_length
from .base import Block, Encoder, Unmatched


class _Moments:
    """A column's count, its mean, and its summed squared distances from the mean."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.count, self.mean, self.squares = 0, np.empty(0), 0.0

    def add(self, count: int, mean: np.ndarray, squares: float) -> None:
        """Take in the moments of more rows, by Chan, Golub and LeVeque's update."""
        if not count:
            return
        if not self.count:
            self.count, self.mean, self.squares = count, mean, squares
            return
        require_length(self.name, len(mean), len(self.mean))
        share = count / (self.count + count)
        gap = mean - self.mean
        self.squares += squares + gap @ gap * self.count * share
        self.mean = self.mean + gap * share
        self.count += count


class VectorEncoder(Encoder[list[np.ndarray]]):
    """Trains and applies `Vectors`. A prepared batch has a (rows, length) array for each column."""

    def __init__(self, operation: Vectors, seed: int = 0) -> None:
        super().__init__(operation, seed)
        self.moments = list(map(_Moments, self.columns))

    def prepare(self, cells: Cells) -> list[np.ndarray]:
        return [cells.vectors[name] for name in self.columns]

    def observe(self, prepared: list[np.ndarray]) -> None:
        for moments, vectors in zip(self.moments, prepared, strict=True):
            is_missing = np.isnan(vectors[:, :1]).all(axis=1)
            present = vectors[~is_missing]
            if present.size:
                mean = present.mean(axis=0, dtype=float)
                deviations = present - mean
                moments.add(len(present), mean, float(np.vdot(deviations, deviations)))

    def merge(self, other: Self) -> None:
        for moments, theirs in zip(self.moments, other.moments, strict=True):
            moments.add(theirs.count, theirs.mean, theirs.squares)

    def finish(self, notify: Notify) -> Vectors:
        for moments in self.moments:
            if not moments.count or not np.isfinite(moments.squares):
                raise InputError(
                    f"The column {quoted(moments.name)} has no vectors of usable size."
                )
        means = [moments.mean * self.options.scale for moments in self.moments]  # 0 if unscaled
        lengths = [(moments.squares / moments.count) ** 0.5 for moments in self.moments]
        scales = [length if length and self.options.scale else 1.0 for length in lengths]
        return self.operation.changed(means=means, scales=np.array(scales))

    def transform(self, prepared: list[np.ndarray], unmatched: Unmatched) -> Block:
        blocks = [self.operation.encode_rows(j, vectors) for j, vectors in enumerate(prepared)]
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)
