"""Conjunctions: Rosenblatt's association units, as random tests of several columns."""

from collections.abc import Iterable

import numpy as np

from ..._base.options import FeatureOptions
from ..._base.state import State, Tree
from ..schema import Schema, directions_of
from .base import Features, Operation, Row
from .categories import Categories

MOST_TESTS = 10


def is_in_set(levels: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Whether each category's bit is in its set. An unknown one has a negative level."""
    return (sets.astype(np.int64) >> np.maximum(levels, 0).astype(np.int64) & 1 > 0) & (levels >= 0)


class Conjunctions(Operation):
    """Random units, each of which tests several cells together.

    A unit makes k tests, and is one-hot over their 2ᵏ outcomes. A number's test is x > threshold,
    which a missing cell fails. A category must be in the set whose bits are the threshold.

    `sources` and `thresholds` have shape (tests, units).
    """

    name = "conjunctions"
    is_derived = True
    density = "one-hot"
    listed = takes_new_columns = False
    # Each test's index in `columns`, or after those in `words`.
    sources = np.empty((0, 0), np.int64)
    thresholds = np.empty((0, 0))

    def __init__(self, schema: Schema, options: FeatureOptions) -> None:
        super().__init__(schema, options)
        self.words = Categories(schema, options)
        self.applies = bool(options.conjunctions and (self.columns or self.words.columns))

    def select(self, schema: Schema) -> list[str]:
        monotone = directions_of(schema, self.options)
        free = [name for name in schema.columns("numeric") if name not in monotone]
        return free if self.options.conjunctions else []

    @property
    def firsts(self) -> np.ndarray:
        """Each unit's first feature."""
        return np.arange(self.sources.shape[1], dtype=np.int32) << len(self.sources)

    def encode(self, row: Row) -> Features:
        values = [row[name] for name in self.columns]
        for name, known in zip(self.words.columns, self.words.vocabularies, strict=True):
            values.append(known.find([row[name]])[0] - known.first)
        chosen = np.array(values, float)[self.sources]
        passed = chosen > self.thresholds
        is_set = self.sources >= len(self.columns)
        passed[is_set] = is_in_set(chosen[is_set], self.thresholds[is_set])
        outcomes = (2 ** np.arange(len(passed))) @ passed  # a unit's tests are its outcome's bits
        return (self.firsts + outcomes).tolist(), [1.0] * len(outcomes)

    @property
    def width(self) -> int:
        return self.sources.shape[1] << len(self.sources)

    def feature_names(self) -> Iterable[str]:
        for sources, thresholds in zip(self.sources.T, self.thresholds.T, strict=True):
            names = [""]
            for j, threshold in zip(sources, thresholds, strict=True):
                tests = self._tests(j, threshold)
                names = [f"{name} and {test}" if name else test for test in tests for name in names]
            yield from names

    def _tests(self, source: int, threshold: float) -> list[str]:
        """What it means to fail a test, and to pass it."""
        if source < len(self.columns):
            return [f"{self.columns[source]} {sign} {threshold:.6g}" for sign in "≤>"]
        j = source - len(self.columns)
        words = self.words.vocabularies[j].words
        members = ", ".join(word for bit, word in enumerate(words) if int(threshold) >> bit & 1)
        return [f"{self.words.columns[j]} {sign} {{{members}}}" for sign in "∉∈"]

    def groups(self) -> Iterable[tuple[str, int]]:
        return [("(conjunctions)", self.width)]

    def state(self) -> Tree:
        return {
            "sources": self.sources,
            "thresholds": self.thresholds,
            "words": self.words.state() if self.words.width else None,
        }

    def restore(self, state: State) -> None:
        if state.has("words"):
            self.words.restore(state.child("words"))
        columns = len(self.columns) + len(self.words.columns)
        self.sources = state.indices("sources", columns, None, None)
        self.thresholds = state.array("thresholds", "float64", *self.sources.shape)
        if len(self.sources) > MOST_TESTS:
            state.refuse("sources", f"of at most {MOST_TESTS} tests")
