"""Conjunctions: Rosenblatt's association units, as random tests of several numeric columns."""

import math
from collections.abc import Iterable

import numpy as np

from .._io.cells import Cells
from .._io.schema import Schema
from .._onnx import Graph, Places
from .._state import State, Tree
from .._text import Notify
from .base import Features, OneHot, Unmatched
from .sample import FromSample, NumberSample

ROWS_PER_OUTCOME = 32  # a unit gets as many tests as leave this many training rows to an outcome
MOST_TESTS = 10


class Conjunctions(FromSample):
    """A unit makes k tests of the form x > threshold, and is one-hot over their 2ᵏ outcomes.

    A missing cell fails its tests. `sources` and `thresholds` have shape (tests, units).
    """

    name = "conjunctions"
    density = "one-hot"
    listed = False

    def select(self, schema: Schema) -> list[str]:
        return schema.columns("numeric") if self.options.conjunctions else []

    def entries(self, cells: Cells) -> int:
        return len(cells) * self.options.conjunctions

    def finish(self, notify: Notify) -> None:
        generator, columns = np.random.default_rng([self.seed, 2]), self.sample.present()
        varied = [j for j, values in enumerate(columns) if len(values) and np.ptp(values)]
        tests = min(max(round(math.log2(self.sample.rows / ROWS_PER_OUTCOME)), 2), MOST_TESTS)
        self.sources = generator.choice(varied or [0], (tests, self.options.conjunctions))
        self.thresholds = np.zeros(self.sources.shape)
        for j in varied:
            own = self.sources == j
            self.thresholds[own] = _draw_thresholds(columns[j], int(own.sum()), generator)
        self.sample = NumberSample(0)

    @property
    def _firsts(self) -> np.ndarray:
        """Each unit's first feature."""
        return np.arange(self.sources.shape[1], dtype=np.int32) << len(self.sources)

    def transform(self, part: np.ndarray, unmatched: Unmatched) -> Features:
        outcomes = np.zeros((self.sources.shape[1], part.shape[1]), np.uint16)
        for sources, thresholds in zip(self.sources[::-1], self.thresholds[::-1], strict=True):
            outcomes <<= 1
            outcomes |= part[sources] > thresholds[:, None]
        return OneHot(outcomes.T + self._firsts)

    @property
    def width(self) -> int:
        return self.sources.shape[1] << len(self.sources)

    def feature_names(self) -> Iterable[str]:
        for sources, thresholds in zip(self.sources.T, self.thresholds.T, strict=True):
            names = [""]
            for j, threshold in zip(sources, thresholds, strict=True):
                tests = (f"{self.columns[j]} {sign} {threshold:.6g}" for sign in "≤>")
                names = [f"{name} and {test}" if name else test for test in tests for name in names]
            yield from names

    def groups(self) -> Iterable[tuple[str, int]]:
        return [("(conjunctions)", self.width)]

    def state(self) -> Tree:
        return {"sources": self.sources, "thresholds": self.thresholds}

    def restore(self, state: State) -> None:
        self.sources = state.indices("sources", len(self.columns), None, None)
        self.thresholds = state.array("thresholds", "float64", *self.sources.shape)
        if len(self.sources) > MOST_TESTS:
            state.refuse("sources", f"of at most {MOST_TESTS} tests")

    def onnx(self, graph: Graph) -> Places:
        numbers = graph.op("Gather", graph.numbers(self.columns), self.sources.T, axis=1)
        passed = graph.double(graph.op("Greater", numbers, self.thresholds.T))
        outcomes = graph.op("MatMul", passed, 2.0 ** np.arange(len(self.sources)))
        return Places(graph.op("Add", graph.whole(outcomes), self._firsts.astype(np.int64)))


def _draw_thresholds(values: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Each lies between the values of two random rows. Equal values would test nothing."""
    values = np.sort(values)
    first = generator.choice(values, count)
    below, above = np.searchsorted(values, first), np.searchsorted(values, first, "right")
    at = generator.integers(len(values) - (above - below))
    second, share = values[np.where(at < below, at, at + above - below)], generator.random(count)
    return share * first + (1 - share) * second
