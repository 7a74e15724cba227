"""Conjunctions: Rosenblatt's association units, as random tests of several numeric columns."""

from collections.abc import Iterable

import numpy as np

from ..._base.state import State, Tree
from ..schema import Schema, directions_of
from .base import Features, Operation, Row

MOST_TESTS = 10


class Conjunctions(Operation):
    """Random units, each of which tests several numbers together.

    A unit makes k tests of the form x > threshold, and is one-hot over their 2ᵏ outcomes.

    A missing cell fails its tests. `sources` and `thresholds` have shape (tests, units).
    """

    name = "conjunctions"
    is_derived = True
    density = "one-hot"
    listed = takes_new_columns = False
    sources = np.empty((0, 0), np.int64)  # the column that each test reads
    thresholds = np.empty((0, 0))

    def select(self, schema: Schema) -> list[str]:
        monotone = directions_of(schema, self.options)
        free = [name for name in schema.columns("numeric") if name not in monotone]
        return free if self.options.conjunctions else []

    @property
    def firsts(self) -> np.ndarray:
        """Each unit's first feature."""
        return np.arange(self.sources.shape[1], dtype=np.int32) << len(self.sources)

    def encode(self, row: Row) -> Features:
        numbers = np.array([row[name] for name in self.columns])
        passed = numbers[self.sources] > self.thresholds
        outcomes = (2 ** np.arange(len(passed))) @ passed  # a unit's tests are its outcome's bits
        return (self.firsts + outcomes).tolist(), [1.0] * len(outcomes)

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
