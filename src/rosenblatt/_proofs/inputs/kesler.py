"""Joint separability as one problem through the origin, on rows that are never all built.

Kesler's row (i, k) is x̂ᵢ in the block of row i's class, and −x̂ᵢ in the block of its k-th rival.
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from ..._base.memory import require_room
from ..._core.models.matrices import Matrix, csr, dense, is_sparse
from ..results import Hyperplane
from .frame import PointFrame
from .points import Points

DENSE_WIDTH = 4096  # up to which a few of those rows are quicker as an array


class KeslerPoints(Points):
    """Kesler's rows: one for each row of the data and each class that is not its own."""

    def __init__(self, base: Points, classes: np.ndarray, targets: np.ndarray) -> None:
        """`base` has the rows, all with the sign +1."""
        self.base, self.labels, self.targets = base, classes, targets
        self.block = base.width + 1  # the columns for one class
        self.n_rivals = len(classes) - 1
        self.count, self.width = base.count * self.n_rivals, self.block * len(classes)
        require_room(50.0 * self.count + 200.0 * self.width, "The joint question", "Ask of pairs.")
        self.signs = np.ones(self.count)
        self.constant = 0
        self.classes = classes[-1:]
        self.decimals, self.names = base.decimals, base.names
        self.is_rival = targets[:, None] != np.arange(len(classes))

    def pairs(self, rows: Any) -> tuple[Any, Any]:
        """The data's row and the rival class, for each of Kesler's rows."""
        i, k = np.divmod(rows, self.n_rivals)
        return i, k + (k >= self.targets[i])

    def leads(self, scores: np.ndarray) -> np.ndarray:
        """For each of Kesler's rows, how far the true class's score is above the rival's."""
        return (scores[~self.is_rival][:, None] - scores)[self.is_rival]

    def planes(self, plane: Hyperplane) -> list[Hyperplane]:
        """Cut a hyperplane for Kesler's rows into one for each class."""
        starts = range(0, self.width, self.block)
        blocks = (plane.coef[start : start + self.block] for start in starts)
        return [Hyperplane(block[:-1], block[-1]) for block in blocks]

    def row(self, i: int) -> dict[int, Fraction]:
        data_row, rival = map(int, self.pairs(i))
        x = self.base.row(data_row)
        if self.base.constant:
            x[self.block - 1] = Fraction(1)
        blocks = (int(self.targets[data_row]), 1), (rival, -1)
        return {k * self.block + j: sign * value for k, sign in blocks for j, value in x.items()}

    def rounded_margins(self, plane: Hyperplane) -> tuple[np.ndarray, float]:
        scores, doubts = zip(*map(self.base.rounded_margins, self.planes(plane)), strict=True)
        doubt = 3 * max(doubts)  # of two scores, and of their difference
        if doubt < math.inf:
            return self.leads(np.column_stack(scores)), doubt
        return np.zeros(self.count), doubt


class KeslerFrame(PointFrame):
    """Kesler's rows, built on the data's frame. Moving and scaling changes no joint verdict."""

    points: KeslerPoints

    def __init__(self, points: KeslerPoints) -> None:
        self.points = points
        self.inner = PointFrame(points.base, "verdict")
        self.balanced = False
        self.block = len(self.inner.columns) + 1
        # The solver counts one more column than these, as it would for a constant.
        self.columns = np.arange(self.block * len(points.labels) - 1)

    def rows(self, chosen: np.ndarray | slice) -> Matrix:
        i, rivals = self.points.pairs(np.arange(self.points.count)[chosen])
        z = self.inner.rows(i)
        targets = self.points.targets[i]
        n_classes = len(self.points.labels)
        if not is_sparse(z) and (n_classes <= 10 or self.block * n_classes <= DENSE_WIDTH):
            Z = np.zeros((len(i), n_classes, self.block))
            Z[np.arange(len(i)), targets] = dense(z)
            Z[np.arange(len(i)), rivals] = -dense(z)
            return Z.reshape(len(i), -1)
        z = csr(z)
        shape = len(i), self.block * n_classes
        shifts = (np.repeat(k * self.block, np.diff(z.indptr)) for k in (targets, rivals))
        gained, lost = (csr((z.data, z.indices + shift, z.indptr), shape) for shift in shifts)
        return gained - lost

    def margins(self, w: np.ndarray, b: float) -> np.ndarray:
        scores = [self.inner.margins(class_w, 0) for class_w in w.reshape(-1, self.block)]
        return self.points.leads(np.column_stack(scores))

    def exact_row(self, i: int) -> dict[int, Fraction]:
        data_row, rival = map(int, self.points.pairs(i))
        z = self.inner.exact_row(data_row)
        blocks = (int(self.points.targets[data_row]), 1), (rival, -1)
        return {k * self.block + j: sign * value for k, sign in blocks for j, value in z.items()}

    def hyperplane(self, w: Mapping[int, Fraction | float], b: Fraction | float) -> Hyperplane:
        by_class: list[dict[int, Fraction | float]] = [{} for _ in self.points.labels]
        for place, value in w.items():
            by_class[place // self.block][place % self.block] = value
        planes = (self.inner.hyperplane(class_w, 0) for class_w in by_class)
        coef = tuple(x for plane in planes for x in (*plane.coef, plane.intercept))
        return Hyperplane(coef, Fraction(0))
