"""Proving that a large witness exists, without finding its fractions of thousands of digits.

The witness solves a square system A·λ = e. For any matrix R with ‖I − R·A‖ = α < 1, the solution
exists, and lies within ‖R·(e − A·x)‖ / (1 − α) of any x (Rump, Verification Methods, 2010). If that
keeps every λ positive, the hulls meet. Each bound here allows for all the rounding in it.
"""

import time
from fractions import Fraction
from numbers import Rational
from typing import Any, NamedTuple, cast

import numpy as np
from flint import fmpz_mat

from ..._core.models.matrices import dense
from ..inputs.integers import integer_columns
from ..inputs.points import Points

SECONDS = 1.5e-10  # a rough time for the proof, per rows³


def encloses(points: Points, rows: np.ndarray, deadline: float) -> bool:
    """Whether it is proven that these rows are a witness. False proves nothing."""
    size = len(rows)
    X = dense(points.X[rows]).astype(float)
    X = X[:, X.any(axis=0)]
    signs = points.signs[rows, None]
    # The equations are Σ λ·y·x̂ = 0, and lastly Σ λ = 1.
    A = np.hstack([X * signs, signs[:, : points.constant], np.ones((size, 1))]).T
    if A.shape != (size, size) or time.monotonic() + SECONDS * size**3 > deadline:
        return False
    # A zero that stands for a number too small for a float would be an equation left out.
    may_hide = (points.written or points.source.dtype == object) and X.shape[1] < points.width
    if may_hide and len(set().union(*map(points.row, rows.tolist()))) > X.shape[1]:
        return False
    try:
        R = np.linalg.inv(A)
    except np.linalg.LinAlgError:
        return False
    rounding = (size + 4) * 2.0**-52
    e = np.eye(size)[-1]
    abs_A, abs_R = np.abs(A), np.abs(R)
    if not max(abs_A.max(), abs_R.max()) < 1e100:  # which also makes underflow negligible
        return False
    x = R[:, -1] + R @ (e - A @ R[:, -1])  # R·e, refined once
    # Upper bounds on the row sums of |I − R·A|, of which α is the largest, and on |e − A·x|.
    misses = np.abs(np.eye(size) - R @ A).sum(axis=1) + rounding * (abs_R @ abs_A.sum(axis=1) + 1)
    residual = np.abs(e - A @ x) + rounding * (abs_A @ np.abs(x) + e) + 1e-200
    return bool(misses.max() < 0.25 and x.min() > 2 * (abs_R @ residual).max())


@Rational.register
class _Reduced(NamedTuple):
    """A fraction in lowest terms, which `Fraction` copies without seconds spent on reducing it."""

    numerator: int
    denominator: int


class LateWeights:
    """Solves for an enclosed witness's exact weights, when they are first asked for."""

    def __init__(self, points: Points, rows: np.ndarray) -> None:
        written = [points.written(i) for i in rows.tolist()] if points.written else None
        self.points = points.take(rows)  # a copy, as the caller's array may change
        self.points.written = written.__getitem__ if written else None
        self.weights: tuple[Fraction, ...] | None = None

    def __call__(self) -> tuple[Fraction, ...]:
        if self.weights is None:
            points = self.points
            Z = integer_columns(points, np.arange(points.width + points.constant))[0]
            equations = [*Z.T[Z.any(axis=0)].tolist(), [1] * points.count]
            total = fmpz_mat([[0]] * (points.count - 1) + [[1 + points.constant]])
            solution: Any = fmpz_mat(equations).solve(total).entries()
            pairs = (_Reduced(int(x.p), int(x.q)) for x in solution)
            self.weights = tuple(Fraction(cast(Rational, pair)) for pair in pairs)
        return self.weights
