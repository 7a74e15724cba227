"""Drawing the tests of conjunctions, and applying them to whole columns."""

import math

import numpy as np

from ...._base.text import Notify
from ...._io.columns.cells import Cells
from ...._runtime.operations.conjunctions import MOST_TESTS, Conjunctions
from ..sample import FromSample
from .base import Block, OneHot, Unmatched

ROWS_PER_OUTCOME = 32  # a unit gets as many tests as leave this many training rows to an outcome


class ConjunctionEncoder(FromSample):
    """Trains and applies `Conjunctions`."""

    def entries(self, cells: Cells) -> int:
        return len(cells) * self.options.conjunctions

    def finish(self, notify: Notify) -> Conjunctions:
        generator = np.random.default_rng([self.seed, 2])
        columns = self.sample.present()
        varied = [j for j, values in enumerate(columns) if len(values) and np.ptp(values)]
        tests = min(max(round(math.log2(self.sample.rows / ROWS_PER_OUTCOME)), 2), MOST_TESTS)
        sources = generator.choice(varied or [0], (tests, self.options.conjunctions))
        thresholds = np.zeros(sources.shape)
        for j in varied:
            chosen = sources == j
            thresholds[chosen] = _draw_thresholds(columns[j], int(chosen.sum()), generator)
        return self.operation.changed(sources=sources, thresholds=thresholds)

    def transform(self, prepared: np.ndarray, unmatched: Unmatched) -> Block:
        units = self.operation
        # For each unit and row, a bit for each test. The first test's is the lowest.
        outcomes = np.zeros((units.sources.shape[1], prepared.shape[1]), np.uint16)
        for sources, thresholds in zip(units.sources[::-1], units.thresholds[::-1], strict=True):
            outcomes <<= 1
            outcomes |= prepared[sources] > thresholds[:, None]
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
