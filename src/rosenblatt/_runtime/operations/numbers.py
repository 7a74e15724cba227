"""Numeric columns: standardised, with the training mean in place of a missing cell."""

import functools
import math
from collections.abc import Iterable
from typing import Self

import numpy as np

from ..._base.errors import InputError
from ..._base.options import FeatureOptions
from ..._base.state import State, Tree
from ..._base.text import quoted
from ..schema import Schema
from .base import Features, Operation, Row


class Numbers(Operation):
    """Standardises numeric columns: a number's feature is (x − offset) / scale.

    `counts` and `squares`, the summed squared deviations from the mean, let the scaling be updated.
    """

    name = "numeric"

    def __init__(self, schema: Schema, options: FeatureOptions) -> None:
        super().__init__(schema, options)
        self.counts, self.means, self.squares, self.offsets = np.zeros((4, self.width))
        self.scales = np.ones(self.width)

    @functools.cached_property
    def _by_column(self) -> list[tuple[str, float, float, float]]:
        arrays = self.means.tolist(), self.offsets.tolist(), self.scales.tolist()
        return list(zip(self.columns, *arrays, strict=True))

    def encode(self, row: Row) -> Features:
        values = [
            ((x if (x := row[name]) == x else mean) - offset) / scale  # NaN differs from itself
            for name, mean, offset, scale in self._by_column
        ]
        return range(len(values)), values

    def knows(self, row: Row) -> bool:
        return not all(math.isnan(row[name]) for name in self.columns)

    def encode_rows(self, numbers: np.ndarray) -> np.ndarray:
        """The features of an array of shape (rows, columns)."""
        absent = np.isnan(numbers)
        if absent.any():
            numbers = np.where(absent, self.means, numbers)
        with np.errstate(over="ignore"):  # scoring reports it
            features = numbers - self.offsets
            features /= self.scales
        return features

    @property
    def width(self) -> int:
        return len(self.columns)

    def feature_names(self) -> Iterable[str]:
        return self.columns

    def state(self) -> Tree:
        moments = {"counts": self.counts, "means": self.means, "squares": self.squares}
        return moments | {"offsets": self.offsets, "scales": self.scales}

    def restore(self, state: State) -> None:
        self.means = state.array("means", "float64", self.width, finite=False)
        self.offsets = state.array("offsets", "float64", self.width)
        self.scales = state.array("scales", "float64", self.width)
        self.counts = state.array("counts", "float64", self.width)
        self.squares = state.array("squares", "float64", self.width, finite=False)
        if not (self.scales > 0).all():
            state.refuse("scales", "positive")

    def with_columns(self, schema: Schema) -> Self:
        wider = super().with_columns(schema)
        for name, values in self.state().items():
            getattr(wider, name)[: self.width] = values
        return wider


class RawNumbers(Numbers):
    """The columns of an estimator that was saved from Python, which knows no means."""

    def encode(self, row: Row) -> Features:
        for name in self.columns:
            if math.isnan(row[name]):
                raise self._no_mean(name)
        return super().encode(row)

    def encode_rows(self, numbers: np.ndarray) -> np.ndarray:
        absent = np.isnan(numbers).any(axis=0)
        if absent.any():
            raise self._no_mean(self.columns[absent.argmax()])
        return numbers

    def _no_mean(self, name: str) -> InputError:
        return InputError(
            f"A row has no {quoted(name)}, and a model saved from Python has no mean to put there."
        )
