"""The usual values of each numeric column. Outside them, a model that may abstain does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..._core.models.batch import Batch
from ..features.encoding import Encoding

Ranges = Mapping[str, Sequence[float]]  # as in `Calibration`
KEPT = 6  # different values, at each end of a column
MARGIN = 0.2  # how far beyond a column's range a value is still usual, as a share of that range


class Extremes(NamedTuple):
    """The lowest and the highest different values of each numeric column, in order."""

    by_column: dict[str, np.ndarray]

    @staticmethod
    def of_numbers(names: Sequence[str], numbers: np.ndarray) -> "Extremes":
        """`numbers` has the shape (rows, columns), and NaN where a cell is missing."""
        pairs = zip(names, numbers.T, strict=True)
        return Extremes({name: _ends(column[~np.isnan(column)]) for name, column in pairs})

    @staticmethod
    def of(encoding: Encoding, batch: Batch) -> "Extremes":
        return Extremes.of_numbers(encoding.schema.columns("numeric"), encoding.numbers_in(batch.X))

    def merge(self, other: "Extremes") -> "Extremes":
        pairs = self.by_column.items()
        return Extremes({name: _ends(np.append(own, other.by_column[name])) for name, own in pairs})

    def ranges(self) -> Ranges:
        """A column's very last values, such as 0 for "not measured", do not stretch its range.

        They are usual only exactly as they are. A constant column has no weight, and no range.
        """
        ranges = {}
        for name, values in self.by_column.items():
            if len(values) > 1:
                least, most = values[[0, -1]].tolist()
                low, high = values[[1, -2]].tolist() if len(values) == 2 * KEPT else (least, most)
                room, rounding = MARGIN * (high - low), 1e-6 * (high - low)
                ranges[name] = [
                    *(low - room, high + room),
                    *(least - rounding, least + rounding),
                    *(most - rounding, most + rounding),
                ]
        return {name: ends for name, ends in ranges.items() if np.isfinite(ends).all()}


def _ends(values: np.ndarray) -> np.ndarray:
    different = np.unique(values)
    return np.append(different[:KEPT], different[KEPT:][-KEPT:])


def widened(old: Ranges, new: Ranges) -> Ranges:
    """The old ranges, stretched to hold the new ones."""
    return dict(new) | {
        name: [min(ends[0], new[name][0]), max(ends[1], new[name][1]), *ends[2:]]
        if name in new
        else ends
        for name, ends in old.items()
    }
