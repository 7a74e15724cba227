"""Ramps: with them, a linear model gives each numeric column a piecewise linear curve."""

from collections.abc import Iterable

import numpy as np

from ..._base.state import State, Tree
from ..schema import Schema
from .base import Features, Operation, Row


class Ramps(Operation):
    """Gives each numeric column some ramps, whose weighted sum is a piecewise linear curve.

    Ramp r rises from 0 at lows[r] to 1 at highs[r], in the column `sources[r]`.

    A column's ramps are centred, and scaled together to a total variance of 1. A missing cell
    gives them all 0, which is their mean.
    """

    name = "ramps"
    is_derived = True
    listed = takes_new_columns = False
    sources = np.empty(0, np.int64)
    lows = highs = centres = scales = np.empty(0)

    def select(self, schema: Schema) -> list[str]:
        return schema.columns("numeric") if self.options.bins else []

    def encode(self, row: Row) -> Features:
        numbers = np.array([[row[name] for name in self.columns]])
        return range(self.width), self.encode_rows(numbers)[0].tolist()

    def encode_rows(self, numbers: np.ndarray) -> np.ndarray:
        """The features of an array of shape (rows, columns)."""
        features = heights_of(numbers[:, self.sources], self.lows, self.highs)
        features -= self.centres
        features /= self.scales
        return np.nan_to_num(features, copy=False) if np.isnan(numbers).any() else features

    def curve(self, column: int, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A column's knots, and what its ramps add to the scores there, given their weights."""
        chosen = self.sources == column
        knots = np.append(self.lows[chosen], self.highs[chosen][-1:])
        heights = heights_of(knots[:, None], self.lows[chosen], self.highs[chosen])
        return knots, (heights - self.centres[chosen]) / self.scales[chosen] @ w[:, chosen].T

    @property
    def width(self) -> int:
        return len(self.sources)

    def feature_names(self) -> Iterable[str]:
        ramps = zip(self.sources.tolist(), self.lows.tolist(), self.highs.tolist(), strict=True)
        return (f"{self.columns[j]} from {low:.15g} to {high:.15g}" for j, low, high in ramps)

    def groups(self) -> Iterable[tuple[str, int]]:
        sizes = np.bincount(self.sources, minlength=len(self.columns))
        return zip(self.columns, sizes.tolist(), strict=True)

    def state(self) -> Tree:
        placing = {"sources": self.sources, "lows": self.lows, "highs": self.highs}
        return placing | {"centres": self.centres, "scales": self.scales}

    def restore(self, state: State) -> None:
        self.sources = state.indices("sources", len(self.columns), None)
        self.lows, self.highs, self.centres, self.scales = (
            state.array(key, "float64", self.width)
            for key in ("lows", "highs", "centres", "scales")
        )
        if not ((self.lows < self.highs).all() and (self.scales > 0).all()):
            state.refuse("highs", "above the lows, with positive scales")


def heights_of(values: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """How far up its ramp each value is, from 0 to 1."""
    with np.errstate(over="ignore"):
        heights = values - lows
        heights /= highs - lows
    return np.clip(heights, 0, 1, out=heights)
