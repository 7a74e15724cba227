"""Sparse numeric columns, such as counts of words, which most records leave out."""

from collections.abc import Iterable

from .base import Features, Operation, Row


class SparseCounts(Operation):
    """Takes each number as its own feature, unscaled. A missing cell is 0."""

    name = "sparse"
    density = "sparse"

    def encode(self, row: Row) -> Features:
        numbers = enumerate(map(row.__getitem__, self.columns))
        present = {j: x for j, x in numbers if x and x == x}  # NaN differs from itself
        return list(present), list(present.values())

    def feature_names(self) -> Iterable[str]:
        return self.columns
