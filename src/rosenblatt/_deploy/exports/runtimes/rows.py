"""The weights of an export in Python."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any


class SparseRows:
    """A matrix that holds only its entries that are not zero."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.starts, self.places = [0, *accumulate(stored["counts"])], stored["places"]
        self.values = [value * stored["step"] for value in stored["values"]]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def entries(self, row: int) -> Iterable[tuple[int, float]]:
        """The place and the value of each of a row's entries."""
        start, stop = self.starts[row], self.starts[row + 1]
        return zip(self.places[start:stop], self.values[start:stop], strict=True)
