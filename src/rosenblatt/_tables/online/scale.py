"""Standardising numbers that keep coming."""

from collections.abc import Sequence
from operator import gt, lt

import numpy as np

from ..._runtime.operations.numbers import Numbers
from ..features.encoders.numbers import NumberEncoder

# A scale is widened if all the `RECENT` latest rows would be more than `FARTHEST` from the mean.
FARTHEST, RECENT = 2, 16
PERIOD = 1024  # rows between two updates of the scaling; at first they double up to this


class RunningScale:
    """Says when the scaling is due for an update: from time to time, and for a row far outside it.

    `waiting` holds the rows that have come since the last update.
    """

    def __init__(self, numbers: Numbers) -> None:
        self.numbers = numbers
        self.waiting: list[np.ndarray | list[list[float]]] = []
        # A row beyond this would double its column's variance.
        reach = np.sqrt(NumberEncoder(numbers).variances * np.maximum(numbers.counts, 16))
        reach[numbers.counts == 0] = -1  # any first value is beyond it
        self.reach = reach
        self.low, self.high = numbers.means - reach, numbers.means + reach
        self._bounds = self.low.tolist(), self.high.tolist()

    def rows_that_fit(self, rows: np.ndarray, seen: int) -> int:
        """Return how many of the next rows can be learnt before an update."""
        rows = rows[: _rows_until_update(seen)]
        far = (rows < self.low) | (rows > self.high)
        if not np.count_nonzero(far):
            return len(rows)
        first_far_cell = int(far.argmax())
        return first_far_cell // rows.shape[1]

    def fits(self, row: Sequence[float], seen: int) -> bool:
        """Whether one row can be learnt before an update, as `rows_that_fit` would find."""
        low, high = self._bounds
        is_far = any(map(lt, row, low)) or any(map(gt, row, high))
        return bool(_rows_until_update(seen)) and not is_far

    def observed(self) -> NumberEncoder:
        """Return an encoder that has seen all the rows so far."""
        encoder = NumberEncoder(self.numbers)
        if self.waiting:
            encoder.observe(np.concatenate(self.waiting).T)
        return encoder

    def updated(self, centre: bool) -> Numbers:
        """Return the scaling for all the rows so far."""
        encoder = self.observed()
        numbers = encoder.with_moments()
        variances = encoder.variances
        if not numbers.options.scale:
            return numbers
        # A few rows may lie close by chance, and too small a scale would give wild weights.
        cautious = np.sqrt(variances + numbers.means**2 * 0.5**numbers.counts)
        scales = np.where(variances > 0, cautious, numbers.scales)
        # After a jump, the rows to come are like the latest, and would swamp the other columns.
        recent = np.concatenate(self.waiting)[-RECENT:]
        has_jumped = (np.abs(recent[-1] - numbers.means) > self.reach) & (self.numbers.counts >= 16)
        distances = np.abs(recent - numbers.means)
        lasting = distances.min(axis=0) if len(recent) == RECENT else 0
        jumps = np.where(has_jumped, distances[-1], lasting)
        return numbers.changed(
            scales=np.fmax(scales, jumps / FARTHEST),
            offsets=numbers.means if centre else numbers.offsets,
        )


def _rows_until_update(seen: int) -> int:
    """Count the rows to the next update. They come after 1, 2, 4, … rows, then every `PERIOD`."""
    last_power_of_two = 1 << max(seen.bit_length() - 1, 0)
    return -seen % min(PERIOD, last_power_of_two)
