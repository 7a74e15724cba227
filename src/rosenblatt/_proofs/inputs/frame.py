"""Well-scaled coordinates for the solvers, with an exact way back to the user's own."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from ..._core.models.linear import products
from ..._core.models.matrices import Matrix, csr, is_sparse, slices, squared_norms
from ..results import Hyperplane
from .points import Points

SAMPLE = 1024  # rows that place the centre and set the overall size


class PointFrame:
    """Row i becomes z = y·((x − centre)·2^shifts, constant), over the columns that matter.

    `goal` says what must be preserved. A "verdict" allows each column its own scale; the "svm"
    margin allows one scale and a move; "novikoff" allows one scale, shared by the constant.
    """

    def __init__(self, points: Points, goal: str) -> None:
        X = points.X
        self.points = points
        # The SVM's intercept is free, so the solver must give both classes the same weight.
        self.balanced = goal == "svm" and bool(points.constant)
        movable = points.constant and goal != "novikoff" and not is_sparse(X)
        self.columns = np.flatnonzero(points.used)
        low, high = points.low[self.columns], points.high[self.columns]
        sample = X[:: 1 + points.count // SAMPLE][:, self.columns].astype(np.float64)
        self.centre = np.zeros(len(low))
        if movable:
            self.centre = np.clip((sample / sample.shape[0]).sum(axis=0), low, high)
        with np.errstate(over="ignore"):
            self.centre[~np.isfinite(high - low)] = 0

        # Scale each column, or all alike, by a power of two: that rounds nothing.
        spreads = np.maximum(high - self.centre, self.centre - low)
        self.shifts = -np.frexp(spreads)[1].astype(np.int64)
        if goal != "verdict":
            widest = spreads.max(initial=points.constant if goal == "novikoff" else 0)
            common_shift = -np.frexp(widest)[1]
            self.shifts[:] = common_shift
        # Then scale them all again, so that a typical row has a norm near 1.
        typical_norm = np.sqrt(squared_norms(self._placed(sample)).mean())
        overall_shift = -int(np.frexp(max(typical_norm, 0.25))[1])
        self.shifts += overall_shift
        self.constant = 0.0 if self.balanced else float(points.constant)
        if goal == "novikoff":
            self.constant = float(np.ldexp(self.constant, common_shift + overall_shift))

        # Scoring in the user's units saves a copy, if it neither cancels nor overflows.
        is_near_origin = ((np.abs(self.centre) / 64 <= spreads) | (spreads == 0)).all()
        self.scores_in_user_units = bool(
            is_near_origin and np.abs(self.shifts).max(initial=0) < 300
        )

    def _placed(self, X: Matrix) -> Matrix:
        """(x − centre)·2^shifts for each row."""
        if is_sparse(X):
            return csr((np.ldexp(X.data, self.shifts[X.indices]), X.indices, X.indptr), X.shape)
        moved = X - self.centre
        if np.abs(self.shifts).max() > 1000:  # the factor itself would overflow
            return np.ldexp(moved, self.shifts)
        return np.multiply(moved, 2.0**self.shifts, out=moved)

    def rows(self, chosen: np.ndarray | slice) -> Matrix:
        """z for some rows."""
        X, signs = self.points.X[chosen], self.points.signs[chosen, None]
        placed = self._placed(X[:, self.columns].astype(np.float64) if is_sparse(X) else X)
        if not is_sparse(placed):
            return np.hstack([placed * signs, self.constant * signs])
        from scipy.sparse import hstack

        return hstack([placed.multiply(signs), csr(self.constant * signs)], format="csr")

    def margins(self, w: np.ndarray, b: float) -> np.ndarray:
        """z·w + y·b for all rows."""
        points = self.points
        if not self.scores_in_user_units:
            blocks = slices(points.count, 2**20 * points.count // max(1, points.X.size))
            return np.concatenate([self.rows(block) @ w for block in blocks]) + b * points.signs
        coef = np.zeros((1, points.width))
        coef[0, self.columns] = np.ldexp(w[:-1], self.shifts)
        margins = products(points.X, coef)[:, 0]
        margins += b + w[-1] * self.constant - coef[0, self.columns] @ self.centre
        return np.multiply(margins, points.signs, out=margins)

    def exact_row(self, i: int) -> dict[int, Fraction]:
        """z's non-zero entries, by their place in the frame."""
        row, sign = self.points.row(i), int(self.points.signs[i])
        z = {len(self.columns): sign * Fraction(self.constant)}
        if is_sparse(self.points.X):
            places = np.searchsorted(self.columns, list(row)).tolist()
        else:
            places = range(len(self.columns))
        for place in places:
            x = row.get(self.columns[place], 0) - Fraction(self.centre[place])
            z[place] = sign * x * Fraction(2) ** int(self.shifts[place])
        return {place: x for place, x in z.items() if x}

    def hyperplane(self, w: Mapping[int, Fraction | float], b: Fraction | float) -> Hyperplane:
        """The hyperplane in the user's units whose y·s is exactly z·w + y·b."""
        coef = [Fraction(0)] * self.points.width
        constant_place = len(self.columns)
        intercept = Fraction(b) + Fraction(w.get(constant_place, 0)) * Fraction(self.constant)
        for place, value in w.items():
            if value and place != constant_place:
                weight = Fraction(value) * Fraction(2) ** int(self.shifts[place])
                coef[self.columns[place]] = weight
                if self.centre[place]:
                    intercept -= weight * Fraction(self.centre[place])
        return Hyperplane(tuple(coef), intercept)
