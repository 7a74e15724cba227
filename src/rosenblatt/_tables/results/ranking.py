"""How well two classes' scores rank them, from a histogram of bounded size."""

from typing import Self

import numpy as np

MOST_BINS = 2**17


class ScoreHistogram:
    """A histogram of the scores of the negative rows and of the positive ones.

    Each different score has a bin. Past `MOST_BINS`, scores lose low bits until they fit.
    """

    def __init__(self) -> None:
        self.keys = np.empty(0, np.int64)  # by bin: an integer that sorts as its scores do
        self.counts = np.empty((2, 0))  # by class and bin
        self.shift = 0  # how many low bits the keys have lost

    def add(self, scores: np.ndarray, positive: np.ndarray) -> None:
        bits = (scores.astype(np.float64) + 0.0).view(np.int64)  # adding 0 turns −0 into 0
        keys = np.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)  # in the order of the scores
        self._include(keys, np.array([~positive, positive]), 0)

    def merge(self, other: "ScoreHistogram") -> Self:
        self._include(other.keys, other.counts, other.shift)
        return self

    def _include(self, keys: np.ndarray, counts: np.ndarray, shift: int) -> None:
        """Add bins whose keys have lost `shift` bits, and join bins until there are few enough."""
        common = max(shift, self.shift)
        keys = np.append(self.keys >> (common - self.shift), keys >> (common - shift))
        order = np.argsort(keys)
        keys, counts = keys[order], np.hstack([self.counts, counts])[:, order]
        gaps = keys[1:] ^ keys[:-1]  # the bits in which neighbours differ
        extra = next(n for n in range(0, 64, 4) if np.count_nonzero(gaps >> n) < MOST_BINS)
        # A bin starts at the first key, and wherever neighbours differ in more than `extra` bits.
        firsts = np.flatnonzero(np.append(len(keys) > 0, gaps >> extra != 0))
        self.keys = keys[firsts] >> extra
        self.shift = common + extra
        self.counts = np.add.reduceat(counts, firsts, axis=1) if len(keys) else counts

    def curve(self, positive: int = 1) -> tuple[np.ndarray, np.ndarray] | None:
        """Count the false and true positives as the threshold falls. None if a class is absent."""
        counts = self.counts[:, ::-1] if positive else self.counts[::-1]
        false, true = np.pad(counts.cumsum(axis=1), [(0, 0), (1, 0)])
        return (false, true) if false[-1] and true[-1] else None

    def average_precision(self, positive: int) -> float | None:
        """Return the mean, over the positive rows, of the precision at each one's score."""
        if (curve := self.curve(positive)) is None:
            return None
        false, true = curve
        precisions = true[1:] / (true + false)[1:]
        return float(np.diff(true) @ precisions / true[-1])

    @property
    def auc(self) -> float | None:
        if (curve := self.curve()) is None:
            return None
        false, true = curve
        return float(np.trapezoid(true / true[-1], false / false[-1]))
