"""Noticing rows that are sorted by class.

Learnt in that order they give a model of the last class, which has been right on nearly every row.
"""

from collections.abc import Hashable, Sequence
from itertools import groupby

import numpy as np

LONG = 5  # rows in a run of one label, from which it is no accident
COVERED = 0.9  # the share of a sorted file's rows that lie in such runs
PASSES = 3  # the most sorted files, end to end, that still count as sorted


class LabelOrder:
    """Counts the runs of equal labels in a stream."""

    def __init__(self) -> None:
        self.rows = self.runs = 0
        self._last: Hashable = None
        self._length = 0  # of the last run
        self._long_rows = self._blocks = 0
        self._last_long: Hashable = None
        self._classes: set[Hashable] = set()  # that have had a long run

    def add(self, labels: Sequence[Hashable]) -> None:
        for label, run in groupby(label for label in labels if label is not None):
            before = self._length if label == self._last else 0
            self._last, self._length = label, before + len(list(run))
            self.rows += self._length - before
            self.runs += not before
            if self._length >= LONG:
                self._long_rows += self._length - (before if before >= LONG else 0)
                self._blocks += label != self._last_long
                self._last_long = label
                self._classes.add(label)

    @property
    def repeat_accuracy(self) -> float | None:
        """How often the label before was the right answer."""
        return 1 - self.runs / self.rows if self.rows else None

    @property
    def may_be_sorted(self) -> bool:
        classes = len(self._classes)
        most_blocks = classes * (PASSES if classes > 2 else 1)
        return self._long_rows >= COVERED * self.rows and self._blocks <= most_blocks

    @property
    def is_sorted(self) -> bool:
        return len(self._classes) > 1 and self.may_be_sorted


def mixing_order(labels: Sequence[Hashable]) -> np.ndarray | None:
    """A random order for a batch that is sorted by class. None for any other batch."""
    order = LabelOrder()
    order.add(labels if len(labels) >= 2 * LONG else ())
    return np.random.default_rng(0).permutation(len(labels)) if order.is_sorted else None
