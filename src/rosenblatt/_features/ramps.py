"""Ramps: with them, a linear model gives each numeric column a piecewise linear curve."""

from collections.abc import Iterable

import numpy as np

from .._io.cells import Cells
from .._io.schema import Schema
from .._onnx import Graph
from .._state import State, Tree
from .._text import Notify
from .base import Features, Unmatched
from .sample import FromSample, NumberSample, quantiles


class Ramps(FromSample):
    """Ramp r rises from 0 at lows[r] to 1 at highs[r], in the column `sources[r]`.

    A column's ramps are centred, and scaled together to a total variance of 1. A missing cell
    gives them all 0, which is their mean.
    """

    name = "ramps"
    listed = False

    def select(self, schema: Schema) -> list[str]:
        return schema.columns("numeric") if self.options.bins else []

    def entries(self, cells: Cells) -> int:
        return len(cells) * len(self.columns) * self.options.bins

    def finish(self, notify: Notify) -> None:
        ramps = [np.empty((5, 0))]
        for j, values in enumerate(self.sample.present()):
            knots = quantiles(values, self.options.bins)
            if len(knots) > 2:  # between two values, the column's own feature is already a ramp
                heights = _heights(values[:, None], knots[:-1], knots[1:])
                scale = np.sqrt(heights.var(axis=0).sum())
                own = j, knots[:-1], knots[1:], heights.mean(axis=0), scale
                ramps.append(np.array(np.broadcast_arrays(*own)))
        sources, self.lows, self.highs, self.centres, self.scales = np.hstack(ramps)
        self.sources, self.sample = sources.astype(np.int64), NumberSample(0)

    def transform(self, part: np.ndarray, unmatched: Unmatched) -> Features:
        features = _heights(part.T[:, self.sources], self.lows, self.highs)
        features -= self.centres
        features /= self.scales
        return np.nan_to_num(features, copy=False) if np.isnan(part).any() else features

    def curve(self, column: int, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A column's knots, and what its ramps add to the scores there, given their weights."""
        own = self.sources == column
        knots = np.append(self.lows[own], self.highs[own][-1:])
        heights = _heights(knots[:, None], self.lows[own], self.highs[own])
        return knots, (heights - self.centres[own]) / self.scales[own] @ w[:, own].T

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

    def onnx(self, graph: Graph) -> str:
        numbers = graph.op("Gather", graph.numbers(self.columns), self.sources, axis=1)
        rises = graph.op("Div", graph.op("Sub", numbers, self.lows), self.highs - self.lows)
        heights = graph.op("Min", graph.op("Max", rises, 0.0), 1.0)
        features = graph.op("Div", graph.op("Sub", heights, self.centres), self.scales)
        return graph.op("Where", graph.op("IsNaN", numbers), 0.0, features)


def _heights(values: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        heights = values - lows
        heights /= highs - lows
    return np.clip(heights, 0, 1, out=heights)
