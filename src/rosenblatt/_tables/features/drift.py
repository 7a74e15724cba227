"""Noticing that a column has moved far from what it was in training."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from ..._base.text import quoted
from ..._runtime.operations.categories import Categories
from ..._runtime.operations.numbers import Numbers

FEW_ROWS = 30  # in fewer, chance alone moves a column far
SAMPLED_ROWS = 2000  # of a batch
FAR = 10  # standard deviations. At most a hundredth of the training rows can lie so far out.


class Drift:
    """Keeps sums, by column, over the rows that a model is given, to compare with training's."""

    def __init__(self) -> None:
        self.numbers: Numbers | None = None
        self.sums: np.ndarray | float = 0.0  # rows, z, z², far rows, and rows that are not 0
        self.categories: dict[str, np.ndarray] = {}  # rows, unseen ones, and those expected

    def observe_numbers(self, operation: Numbers, columns: np.ndarray) -> None:
        columns = columns[:, :: 1 + columns.shape[1] // SAMPLED_ROWS]
        with np.errstate(all="ignore"):
            z = (columns - operation.means[:, None]) / _spreads(operation)[:, None]
            terms = ~np.isnan(z), z, z * z, np.abs(z) > FAR, np.abs(columns) > 0
            self.sums = self.sums + np.nansum(terms, axis=2)
        self.numbers = operation

    def observe_categories(self, operation: Categories, j: int, rows: int, unseen: int) -> None:
        """Count a batch's rows in column j, and those whose category training never saw."""
        trained = operation.vocabularies[j].rows
        if trained.sum() >= FEW_ROWS and not operation.options.max_size:
            # By Good and Turing, new categories come about as often as training had single ones.
            expected = rows * (trained == 1).sum() / trained.sum()
            self._add(operation.columns[j], np.array([rows, unseen, expected]))

    def _add(self, name: str, counts: np.ndarray) -> None:
        self.categories[name] = counts + self.categories.get(name, 0)

    def merge(self, other: "Drift") -> Self:
        self.numbers = self.numbers or other.numbers
        self.sums = self.sums + other.sums
        for name, counts in other.categories.items():
            self._add(name, counts)
        return self

    def warning(self) -> str | None:
        """A sentence that names the columns which have moved, if any have."""
        moved = [*self._moved_numbers(), *self._moved_categories()]
        if not moved:
            return None
        rest = f"; and {len(moved) - 8} more" if len(moved) > 8 else ""
        return (
            "These columns are far from what training saw, so the answers may be wrong: "
            f"{'; '.join(moved[:8])}{rest}."
        )

    def _moved_numbers(self) -> Iterator[str]:
        if (numbers := self.numbers) is None:
            return
        rows, total, squares, far, filled = np.asarray(self.sums)
        with np.errstate(all="ignore"):
            spreads = _spreads(numbers)
            # The new mean's shift and the new spread, both in units of training's spread.
            shifts = total / rows
            ratios = np.sqrt(np.maximum(squares / rows - shifts**2, 0))
            has_shrunk = (ratios > 1e-6) & (ratios < 0.02) & (filled >= FEW_ROWS)
            has_moved = (np.abs(shifts) > 2.5) | (far >= 5 + 0.03 * rows) | has_shrunk
        for j in np.flatnonzero(has_moved & (np.minimum(rows, numbers.counts) >= FEW_ROWS)):
            mean = numbers.means[j] + shifts[j] * spreads[j]
            yield (
                f"{quoted(numbers.columns[j])} is {mean:.3g} ± {ratios[j] * spreads[j]:.3g}, "
                f"and was {numbers.means[j]:.3g} ± {spreads[j]:.3g}"
            )

    def _moved_categories(self) -> Iterator[str]:
        for name, (rows, unseen, expected) in self.categories.items():
            if rows >= FEW_ROWS and unseen > (rows + expected) / 2:
                yield f"{quoted(name)} has an unseen category in {unseen / rows:.0%} of the rows"


def _spreads(operation: Numbers) -> np.ndarray:
    """Each column's standard deviation in training. NaN for a constant one, as it has no say."""
    with np.errstate(all="ignore"):
        return np.where(
            operation.squares > 0, np.sqrt(operation.squares / operation.counts), np.nan
        )
