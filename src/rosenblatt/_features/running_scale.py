"""Standardising numbers that keep coming."""

import copy
from collections.abc import Sequence
from operator import gt, lt
from typing import Any

import numpy as np

from .numbers import Numbers

PERIOD = 1024  # rows between two updates of the scaling; at first they double up to this
LARGEST = 1e100


class RunningScale:
    """The scaling is brought up to date from time to time, and for a row far outside it."""

    def __init__(self, numbers: Numbers) -> None:
        self.numbers, self.unseen = copy.copy(numbers), list[Any]()
        self._measure()

    def _measure(self) -> None:
        own = self.numbers
        self.variances = np.maximum(own.squares, 0) / np.maximum(own.counts, 1)
        # A row beyond this would double its column's variance.
        reach = np.sqrt(self.variances * np.maximum(own.counts, 16))
        reach[own.counts == 0] = -1
        self.low, self.high = own.means - reach, own.means + reach
        self.for_missing = (own.means - own.offsets) / own.scales
        self._bounds = self.low.tolist(), self.high.tolist()
        self._columns = np.column_stack([own.offsets, own.scales, self.for_missing]).tolist()

    def add_column(self) -> None:
        self._observe()
        own = self.numbers
        for name in ("counts", "means", "squares", "offsets", "scales"):
            setattr(own, name, np.append(getattr(own, name), float(name == "scales")))
        self._measure()

    def _observe(self) -> None:
        if self.unseen:
            self.numbers.observe(np.concatenate(self.unseen).T)
        self.unseen = []

    def features(self, rows: np.ndarray) -> np.ndarray:
        features = rows - self.numbers.offsets
        features /= self.numbers.scales
        np.copyto(features, self.for_missing, where=np.isnan(rows))
        return features

    def rows_that_fit(self, rows: np.ndarray, seen: int) -> int:
        """How many of the next rows can be learnt before an update."""
        rows = rows[: _until_update(seen)]
        far = (rows < self.low) | (rows > self.high)
        return int(far.argmax()) // rows.shape[1] if np.count_nonzero(far) else len(rows)

    def one_row(self, row: Sequence[float]) -> list[float]:
        """As `features`. For a few numbers, Python is faster than NumPy."""
        pairs = zip(row, self._columns, strict=False)
        return [(x - offset) / scale if x == x else mean for x, (offset, scale, mean) in pairs]

    def fits(self, row: Sequence[float], seen: int) -> bool:
        """As `rows_that_fit`, for one row."""
        low, high = self._bounds
        return bool(_until_update(seen)) and not (any(map(lt, row, low)) or any(map(gt, row, high)))

    def update(self, centre: bool) -> tuple[np.ndarray, np.ndarray]:
        """Take in the `unseen` rows. An old feature is `factor` times the new one plus `shift`."""
        self._observe()
        self._measure()
        own = self.numbers
        offsets, scales = own.offsets, own.scales
        if own.options.scale:
            # A few rows may lie close by chance, and too small a scale would give wild weights.
            cautious = np.sqrt(self.variances + own.means**2 * 0.5**own.counts)
            own.scales = np.where(self.variances > 0, cautious, scales)
            own.offsets = own.means if centre else offsets
            self._measure()
        return own.scales / scales, (own.offsets - offsets) / scales


def _until_update(seen: int) -> int:
    return -seen % min(PERIOD, 1 << seen.bit_length() >> 1 or 1)
