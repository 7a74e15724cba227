"""Drawing the tests of conjunctions, and applying them to whole columns."""

import math
from typing import Any

import numpy as np

from ...._base.text import Notify
from ...._io.columns.cells import Cells
from ...._runtime.operations.conjunctions import MOST_TESTS, Conjunctions
from .base import Block, OneHot, Unmatched
from .mixed import MixedEncoder

CATEGORIES = 30  # of a column, the commonest, that a test can name
ROWS_PER_OUTCOME = 32  # a unit gets as many tests as leave this many training rows to an outcome


class ConjunctionEncoder(MixedEncoder):
    """Trains and applies `Conjunctions`."""

    def __init__(self, operation: Conjunctions, seed: int = 0) -> None:
        super().__init__(operation, seed, operation.columns, CATEGORIES)

    def entries(self, cells: Cells) -> int:
        return len(cells) * self.options.conjunctions

    def finish(self, notify: Notify) -> Conjunctions:
        generator = np.random.default_rng([self.seed, 2])
        columns, words = self.sample.present(), self.words.finish(notify)
        varied = [j for j, values in enumerate(columns) if len(values) and np.ptp(values)]
        sizes = {j: len(known) for j, known in enumerate(words.vocabularies, len(columns))}
        varied += [j for j, size in sizes.items() if size > 1]
        tests = min(max(round(math.log2(self.sample.rows / ROWS_PER_OUTCOME)), 2), MOST_TESTS)
        sources = generator.choice(varied or [0], (tests, self.options.conjunctions))
        thresholds = np.zeros(sources.shape)
        for j in varied:
            chosen = sources == j
            count = int(chosen.sum())
            if j in sizes:  # any set but the empty and the whole one
                thresholds[chosen] = generator.integers(1, 2 ** sizes[j] - 1, count)
            else:
                thresholds[chosen] = _draw_thresholds(columns[j], count, generator)
        return self.operation.changed(sources=sources, thresholds=thresholds, words=words)

    def transform(self, prepared: list[Any], unmatched: Unmatched) -> Block:
        units, numbers, levels = self.operation, prepared[0], self.levels(prepared)
        # Each category as its bit, and an unknown one as none.
        bits = np.array([np.where(x < 0, 0, 1 << np.maximum(x, 0)) for x in levels], np.int32)
        # For each unit and row, a bit for each test. The first test's is the lowest.
        outcomes = np.zeros((units.sources.shape[1], numbers.shape[1]), np.uint16)
        for sources, thresholds in zip(units.sources[::-1], units.thresholds[::-1], strict=True):
            outcomes <<= 1
            is_set = sources >= len(numbers)
            outcomes[~is_set] |= numbers[sources[~is_set]] > thresholds[~is_set, None]
            if is_set.any():
                sets = thresholds[is_set, None].astype(np.int32)
                outcomes[is_set] |= bits[sources[is_set] - len(numbers)] & sets > 0
        return OneHot(outcomes.T + units.firsts)


def _draw_thresholds(values: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Draw thresholds, each between two random values. Those differ, or it would test nothing."""
    values = np.sort(values)
    first = generator.choice(values, count)
    below, above = np.searchsorted(values, first), np.searchsorted(values, first, "right")
    # Draw among the other values, by stepping over the run of those that equal the first.
    rank = generator.integers(len(values) - (above - below))
    second = values[np.where(rank < below, rank, rank + above - below)]
    share = generator.random(count)
    return share * first + (1 - share) * second
