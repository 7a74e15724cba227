"""Standardising numbers that keep coming."""

from collections.abc import Sequence
from operator import gt, lt

import numpy as np

from ..._runtime.operations.numbers import Numbers
from ..features.encoders.numbers import NumberEncoder

# A scale is widened if all the `RECENT` latest rows would be more than `FARTHEST` from the mean.
FARTHEST, RECENT = 2, 8
UNUSUAL = 6  # standard deviations. A column has jumped if all the recent rows lie so far out.
STEADY = 16  # rows, from which a column's spread is known
PERIOD = 1024  # rows between two updates of the scaling; at first they double up to this


class RunningScale:
    """Says when the scaling is due for an update: from time to time, for a row far outside it, and
    when a column has jumped to another level.

    `waiting` holds the rows that have come since the last update, and `past` some before those.
    """

    def __init__(self, numbers: Numbers, past: np.ndarray | None = None) -> None:
        self.numbers = numbers
        self.waiting: list[np.ndarray | list[list[float]]] = []
        self.past = np.empty((0, numbers.width)) if past is None else past
        variances = NumberEncoder(numbers).variances
        self.is_steady = (numbers.counts >= STEADY) & (variances > 0) & numbers.options.scale
        # A row beyond `reach` would double its column's variance. One beyond `near` is unusual.
        reach = np.sqrt(variances * np.maximum(numbers.counts, STEADY))
        reach[numbers.counts == 0] = -1  # any first value is beyond it
        self.near = np.where(self.is_steady, UNUSUAL * numbers.scales, reach)
        self.reach = np.fmax(reach, self.near)
        self._bounds = (numbers.means - self.near).tolist(), (numbers.means + self.near).tolist()

    def recent(self, count: int = RECENT) -> np.ndarray:
        blocks = [block[-count:] for block in (self.past, *self.waiting[-count:])]
        return np.concatenate(blocks)[-count:]

    def rows_that_fit(self, rows: np.ndarray, seen: int) -> int:
        """Return how many of the next rows can be learnt before an update."""
        rows = rows[: _rows_until_update(seen)]
        distances = np.abs(rows - self.numbers.means)
        is_unusual = distances > self.near
        if not np.count_nonzero(is_unusual):
            return len(rows)
        columns = is_unusual.any(axis=0)
        earlier = (np.abs(self.recent(RECENT - 1) - self.numbers.means) > self.near)[:, columns]
        padding = np.zeros((RECENT - len(earlier), columns.sum()), bool)
        totals = np.vstack([padding, earlier, is_unusual[:, columns]]).cumsum(axis=0)
        ends_a_run = totals[RECENT:] - totals[:-RECENT] == RECENT
        is_due = ends_a_run.any(axis=1) | (distances > self.reach).any(axis=1)
        return int(is_due.argmax()) if is_due.any() else len(rows)

    def fits(self, row: Sequence[float], seen: int) -> bool:
        """Whether one row can be learnt before an update, as `rows_that_fit` would find."""
        low, high = self._bounds
        if any(map(lt, row, low)) or any(map(gt, row, high)):
            return bool(self.rows_that_fit(np.array([row]), seen))
        return bool(_rows_until_update(seen))

    def reined(self, rows: np.ndarray) -> np.ndarray | None:
        """Return the rows with any far values pulled in, or None if they have none."""
        means = self.numbers.means
        is_far = self.is_steady & (np.abs(rows - means) > self.reach)
        if not is_far.any():
            return None
        return np.where(is_far, means + np.sign(rows - means) * self.near, rows)

    def observed(self) -> NumberEncoder:
        """Return an encoder that has seen all the rows. No row more than doubles a variance."""
        encoder = NumberEncoder(self.numbers)
        if self.waiting:
            means, most = self.numbers.means, np.where(self.is_steady, self.reach, np.inf)
            rows = np.concatenate(self.waiting)
            encoder.observe(
                np.where(
                    np.abs(rows - means) > most, means + np.copysign(most, rows - means), rows
                ).T
            )
        return encoder

    def updated(self, centre: bool) -> tuple["RunningScale", np.ndarray]:
        """Return the scaling for all the rows so far, and whether each column has jumped."""
        encoder = self.observed()
        numbers = encoder.with_moments()
        variances = encoder.variances
        past = self.recent(PERIOD)
        recent = past[-RECENT:]
        if not numbers.options.scale:
            return RunningScale(numbers, past), np.zeros(numbers.width, bool)
        # A few rows may lie close by chance, and too small a scale would give wild weights.
        cautious = np.sqrt(variances + numbers.means**2 * 0.5**numbers.counts)
        scales = np.where(variances > 0, cautious, numbers.scales)
        # After a jump, the rows to come are like the latest, and would swamp the other columns.
        distances = np.abs(recent - numbers.means)
        lasting = distances.min(axis=0) if len(recent) == RECENT else np.zeros(numbers.width)
        was_constant = ~self.is_steady & (self.numbers.counts >= STEADY)
        jumps = np.where(was_constant & (distances[-1] > self.reach), distances[-1], lasting)
        numbers = numbers.changed(
            scales=np.fmax(scales, jumps / FARTHEST),
            offsets=numbers.means if centre else numbers.offsets,
        )
        has_jumped = (np.abs(recent - self.numbers.means) > self.near).sum(axis=0) == RECENT
        return RunningScale(numbers, past), has_jumped & self.is_steady


def _rows_until_update(seen: int) -> int:
    """Count the rows to the next update. They come after 1, 2, 4, … rows, then every `PERIOD`."""
    last_power_of_two = 1 << max(seen.bit_length() - 1, 0)
    return -seen % min(PERIOD, last_power_of_two)
