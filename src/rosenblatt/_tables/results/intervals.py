"""95% intervals for an accuracy, and for the difference between two models on the same rows."""

import math
from collections import Counter
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

LEVEL = 0.05  # the chance that an interval misses, or that a test calls a difference wrongly
Z = NormalDist().inv_cdf(1 - LEVEL / 2)
Interval = tuple[float, float]


def wilson(share: float, rows: float) -> Interval:
    """Wilson's score interval for a share of so many independent rows."""
    pull = Z**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    radius = math.sqrt(share * (1 - share) * pull + pull**2 / 4) / (1 + pull)
    return max(0.0, centre - radius), min(1.0, centre + radius)


def _degrees_of_freedom(sizes: np.ndarray) -> float:
    """Those of a variance from groups of these sizes. Unequal groups count as fewer equal ones."""
    return max(1.0, float(sizes.sum() ** 2 / (sizes**2).sum()) - 1)


def _student(sizes: np.ndarray) -> float:
    """What replaces Z when a variance was estimated from groups of these sizes."""
    from scipy.special import stdtrit

    return float(stdtrit(_degrees_of_freedom(sizes), 1 - LEVEL / 2))


def _variance_of_mean(sums: np.ndarray, sizes: np.ndarray) -> float:
    """The variance of a mean over rows that come in two or more independent groups.

    Each residual is corrected for its group's pull on the mean, as Bell and McCaffrey do.
    """
    rows = sizes.sum()
    residuals = sums - sizes * sums.sum() / rows
    return float((residuals**2 / (1 - sizes / rows)).sum() / rows**2)


class Hits:
    """Counts the rows that a model got right, in all and by group."""

    def __init__(self) -> None:
        self.rows = self.right = 0
        self.rows_by_group = Counter[int]()
        self.right_by_group = Counter[int]()

    def add(self, is_right: np.ndarray, groups: np.ndarray | None = None) -> None:
        self.rows += len(is_right)
        self.right += int(is_right.sum())
        if groups is not None:
            self.rows_by_group.update(groups.tolist())
            self.right_by_group.update(groups[is_right].tolist())

    def merge(self, other: "Hits") -> Self:
        self.rows += other.rows
        self.right += other.right
        self.rows_by_group.update(other.rows_by_group)
        self.right_by_group.update(other.right_by_group)
        return self

    @property
    def share(self) -> float:
        return self.right / self.rows

    def interval(self) -> Interval:
        """Wilson's interval. Groups count as the independent rows that would vary as much.

        That is Korn and Graubard's effective sample size.
        """
        share, groups = self.share, len(self.rows_by_group)
        if not groups:
            return wilson(share, self.rows)
        if groups == 1 or share in (0, 1):  # nothing shows how much the groups vary
            return wilson(share, groups)
        sizes = np.array(list(self.rows_by_group.values()))
        sums = np.array([self.right_by_group[group] for group in self.rows_by_group])
        variance = _variance_of_mean(sums, sizes) * (_student(sizes) / Z) ** 2
        return wilson(
            share, min(self.rows, share * (1 - share) / variance if variance else math.inf)
        )


class Difference(NamedTuple):
    """How much more often a new model is right than an old one, on the same rows."""

    rows: int
    fixed: int  # rows that only the new model gets right
    broken: int  # rows that only the old one does
    interval: Interval
    p_value: float

    @staticmethod
    def of(changes: np.ndarray, groups: np.ndarray | None = None) -> "Difference":
        """Test the `changes`, which are 1 for a fixed row, -1 for a broken one, and else 0.

        It uses McNemar's exact test, and Agresti and Min's interval. With groups it also makes a t
        test over those, and gives the more cautious of the two.
        """
        from scipy.special import bdtr, stdtr

        rows, fixed, broken = len(changes), int((changes > 0).sum()), int((changes < 0).sum())
        p_value = min(1.0, 2 * float(bdtr(min(fixed, broken), fixed + broken, 0.5)))
        padded = rows + 2
        centre = (fixed - broken) / padded
        radius = Z * math.sqrt(((fixed + broken + 1) / padded - centre**2) / padded)
        if groups is not None:
            _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
            if len(sizes) == 1:
                radius, p_value = 2.0, 1.0
            elif error := math.sqrt(_variance_of_mean(np.bincount(numbers, changes), sizes)):
                radius = max(radius, _student(sizes) * error)
                t = abs(fixed - broken) / rows / error
                p_value = max(p_value, 2 * float(stdtr(_degrees_of_freedom(sizes), -t)))
        interval = max(-1.0, centre - radius), min(1.0, centre + radius)
        return Difference(rows, fixed, broken, interval, p_value)

    @property
    def size(self) -> float:
        return (self.fixed - self.broken) / self.rows

    @property
    def is_clear(self) -> bool:
        return self.p_value < LEVEL
