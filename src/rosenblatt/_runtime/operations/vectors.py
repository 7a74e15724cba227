"""Vector columns, such as embeddings: each is centred, and scaled as a whole."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from ..._base.errors import InputError
from ..._base.state import State, Tree
from ..._base.text import quoted
from ..schema import Schema
from .base import Features, Operation, Row


class Vectors(Operation):
    """Gives a vector the features (x − mean) / scale. A missing one is the mean.

    The scale gives a typical vector the length 1, which a text's words have too.
    """

    name = "vector"
    listed = takes_new_columns = False
    means: Sequence[np.ndarray] = ()
    scales = np.empty(0)

    def encode(self, row: Row) -> Features:
        blocks = [self.encode_rows(j, row[name][None]) for j, name in enumerate(self.columns)]
        return range(self.width), np.hstack(blocks)[0].tolist()

    def encode_rows(self, j: int, vectors: np.ndarray) -> np.ndarray:
        """The features of column j. A missing vector is NaN, or has no length if all are."""
        mean = self.means[j]
        if not vectors.shape[1]:
            return np.zeros((len(vectors), len(mean)))
        require_length(self.columns[j], vectors.shape[1], len(mean))
        features = vectors - mean
        features /= self.scales[j]
        features[np.isnan(vectors[:, 0])] = 0
        return features

    def groups(self) -> Iterable[tuple[str, int]]:
        return zip(self.columns, map(len, self.means), strict=False)

    @property
    def width(self) -> int:
        return sum(map(len, self.means))

    def feature_names(self) -> Iterable[str]:
        return (f"{name}[{i}]" for name, length in self.groups() for i in range(length))

    def with_columns(self, schema: Schema) -> Self:
        return self

    def state(self) -> Tree:
        return {"by_column": [{"mean": mean} for mean in self.means], "scales": self.scales}

    def restore(self, state: State) -> None:
        columns = state.children("by_column", len(self.columns))
        self.means = [column.array("mean", "float64", None) for column in columns]
        self.scales = state.array("scales", "float64", len(columns))
        if not (self.scales > 0).all():
            state.refuse("scales", "positive")


def require_length(column: str, length: int, expected: int) -> None:
    if length != expected:
        raise InputError(
            f"column {quoted(column)}: a vector has {length:,} numbers, and the others have "
            f"{expected:,}."
        )
