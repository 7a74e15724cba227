"""An even sample of rows, of bounded size, that does not depend on where batches end."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..._io.columns.cells import Cells
from ..._runtime.operations.base import Operation
from .encoders.base import Encoder

GOLDEN = (5**0.5 - 1) / 2
ROWS, CELLS = 2**14, 2**22  # the most in a sample of numeric columns


def evenly(first: int, count: int, seed: int = 0) -> np.ndarray:
    """A value in [0, 1) for each of some consecutive rows. Those below any share are spread
    evenly over the file, and fall in with no period that its classes may have."""
    return draws_of(np.arange(first, first + count), seed)


def draws_of(numbers: np.ndarray, seed: int) -> np.ndarray:
    """As `evenly`, for the rows with these numbers."""
    return (numbers * GOLDEN + np.random.default_rng(seed).random()) % 1


def lowest(draws: np.ndarray, count: int) -> np.ndarray:
    """The places of the lowest draws, in their own order."""
    return np.sort(np.argsort(draws, kind="stable")[:count])


class NumberSample:
    """The rows of some numeric columns that have had the lowest draws so far.

    `values` has shape (columns, rows). `rows` counts all that were seen.
    """

    def __init__(self, columns: int) -> None:
        self.size = max(256, min(ROWS, CELLS // max(columns, 1)))
        self.values, self.draws = np.empty((columns, 0)), np.empty(0)
        self.rows = 0

    def add(self, values: np.ndarray) -> None:
        draws = evenly(self.rows, values.shape[1], seed=1)
        self.rows += len(draws)
        is_full = len(self.draws) == self.size
        wanted = draws < (self.draws.max() if is_full else 1)
        self._keep(values[:, wanted], draws[wanted])

    def merge(self, other: "NumberSample") -> None:
        self.rows += other.rows
        self._keep(other.values, other.draws)

    def _keep(self, values: np.ndarray, draws: np.ndarray) -> None:
        draws = np.append(self.draws, draws)
        chosen = lowest(draws, self.size)
        self.values = np.hstack([self.values, values])[:, chosen]
        self.draws = draws[chosen]

    def present(self) -> Sequence[np.ndarray]:
        """Each column's values that are not missing."""
        return [column[~np.isnan(column)] for column in self.values]


def quantiles(values: np.ndarray, bins: int) -> np.ndarray:
    """At most bins + 1 rising values, from the least to the greatest.

    A common value, such as 0, counts for no more than one bin's share of the rows.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= bins + 1:
        return distinct
    weights = counts.astype(float)
    for _ in range(20):  # the cap depends on the total, which it lowers
        weights = np.minimum(weights, weights.sum() / bins)
    middles = weights.cumsum() - weights / 2
    wanted = np.linspace(middles[0], middles[-1], bins + 1)
    return np.unique(distinct[np.minimum(np.searchsorted(middles, wanted), len(distinct) - 1)])


class FromSample(Encoder[np.ndarray]):
    """An encoder of the numeric columns, whose features are placed by a sample of their rows."""

    def __init__(self, operation: Operation, seed: int = 0) -> None:
        super().__init__(operation, seed)
        self.sample = NumberSample(len(self.columns))

    def prepare(self, cells: Cells) -> np.ndarray:
        return cells.numbers_of(self.columns)

    def observe(self, prepared: np.ndarray) -> None:
        self.sample.add(prepared)

    def merge(self, other: Self) -> None:
        self.sample.merge(other.sample)
