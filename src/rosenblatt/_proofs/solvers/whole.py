"""Rounding a separating hyperplane to small whole numbers that still separate."""

from fractions import Fraction

import numpy as np

from ..._core.models.matrices import dense
from ..inputs.points import Points
from ..results import Hyperplane, floats_of

# The sizes that are tried for the largest weight.
SIZES = np.concatenate([np.arange(1, 48), np.round(48 * 1.3 ** np.arange(115))])
KEPT = 1 / 3  # the least share of the margin that rounding must keep
TRIES = 6  # the most candidates that are checked on all the rows
MOST_WEIGHTS = 20_000


def in_whole_numbers(
    points: Points, plane: Hyperplane, close: np.ndarray
) -> tuple[Hyperplane, Fraction] | None:
    """The new hyperplane, and a proven floor under its y·s. The `close` rows screen the sizes."""
    if points.width > MOST_WEIGHTS:
        return None
    w, b = floats_of(plane.coef), floats_of(plane.intercept)
    with np.errstate(all="ignore"):
        factors = SIZES / np.abs(w).max()
        W = np.round(factors[:, None] * w)  # a candidate in each row, the smallest first
        for _ in range(TRIES):
            signs, rows = points.signs[close], dense(points.X[close]).astype(float)
            wanted = KEPT * (signs * (rows @ w + b)).min() / np.linalg.norm(w)
            dots = rows @ W.T
            B = np.round(factors * b)
            if points.constant and np.ptp(signs):  # put each intercept midway between the classes
                B = np.round(-(dots[signs > 0].min(axis=0) + dots[signs < 0].max(axis=0)) / 2)
            floors = wanted * np.linalg.norm(W, axis=1)
            is_good = ((signs[:, None] * (dots + B)).min(axis=0) > floors) & (np.abs(B) < 2**53)
            if not (wanted > 0 and is_good.any()):
                return None
            first = is_good.argmax()
            whole = Hyperplane(tuple(map(Fraction, W[first].tolist())), Fraction(B[first]))
            margins, doubt = points.rounded_margins(whole)
            if margins.min() - doubt > floors[first] / 2:
                return whole, Fraction(margins.min()) - Fraction(doubt)
            # Screen the larger candidates on the rows that this one did worst on, too.
            worst = np.argpartition(margins, min(256, len(margins) - 1))[:256]
            close = np.union1d(close, worst)
            is_left = np.arange(len(W)) > first
            factors, W = factors[is_left], W[is_left]
    return None
