"""The problem of `nearest`, in rational arithmetic: slow, and always right."""

import math
import operator
import time
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from ..inputs.frame import PointFrame
from ..inputs.points import Points
from ..results import Hyperplane

MOST_ENTRIES = 1_100_000  # of one exact solve: about 1,000 rows of 1,000 features
MOST_ROWS = 300  # of the iteration, which solves again and again
SECONDS = 3e-8  # a rough time for one solve, per rows² × columns


class Optimum(NamedTuple):
    """An exact answer: a separating hyperplane, or the weights with which the hulls meet."""

    weights: dict[int, Fraction]  # λ by row
    plane: Hyperplane | None  # None when the hulls meet


def fraction_of(value: Any) -> Fraction:
    """One of FLINT's rationals as a `Fraction`."""
    return Fraction(int(value.p), int(value.q))


def by_place(places: list[int], vector: fmpq_mat) -> dict[int, Fraction]:
    """A vector's entries, keyed by the `places` that `matrix_of` gave."""
    return dict(zip(places, map(fraction_of, vector.entries()), strict=True))


def dependence(
    points: Points, rows: list[int], near: np.ndarray, deadline: float
) -> dict[int, Fraction] | None:
    """The λ with Σ λ·y·x̂ = 0 that is closest to `near`, if it is ≥ 0 and affordable."""
    if len(rows) ** 2 > MOST_ENTRIES or time.monotonic() + SECONDS * len(rows) ** 3 > deadline:
        return None
    values = [points.row(i) | {-1: Fraction(points.constant)} for i in rows]
    columns = sorted(set().union(*values))
    entries = len(rows) * len(columns)
    if entries > MOST_ENTRIES or time.monotonic() + SECONDS * entries * len(rows) > deadline:
        return None
    signs = points.signs[rows].astype(int).tolist()
    equations = []
    for j in columns:
        column = [row.get(j, 0) for row in values]
        scale = math.lcm(*{x.denominator for x in column})
        equations.append(
            [y * x.numerator * (scale // x.denominator) for x, y in zip(column, signs, strict=True)]
        )
    basis, nullity = fmpz_mat(equations).nullspace()
    if not nullity:
        return None
    vectors = [[int(basis[s, k]) for s in range(len(rows))] for k in range(nullity)]
    lam = _closest(vectors, near)
    if min(lam) < 0 or not any(lam):
        return None
    return {i: Fraction(x) for i, x in zip(rows, lam, strict=True) if x}


def _closest(vectors: list[list[int]], near: np.ndarray) -> list[int]:
    """A whole multiple of the combination that fits best. Floats only choose its factors."""
    sizes = [1 << max(map(abs, vector)).bit_length() for vector in vectors]
    scaled = [[x / size for x in vector] for vector, size in zip(vectors, sizes, strict=True)]
    fit = np.linalg.lstsq(np.transpose(scaled), near, rcond=None)[0].tolist()
    factors = [Fraction(x) / size for x, size in zip(fit, sizes, strict=True)]
    common = math.lcm(*(x.denominator for x in factors))
    whole = [int(x * common) for x in factors]
    return [sum(map(operator.mul, whole, entries)) for entries in zip(*vectors, strict=True)]


def witness(
    points: Points, rows: np.ndarray, lam: np.ndarray, deadline: float
) -> dict[int, Fraction] | None:
    """The exact λ near a proposed one. Rows whose λ is mere rounding are first left out."""
    is_clear = lam > 1e-11
    weights = None
    if is_clear.any():
        weights = dependence(points, rows[is_clear].tolist(), lam[is_clear], deadline)
    if weights or is_clear.all():
        return weights
    return dependence(points, rows.tolist(), lam, deadline)


def optimum(
    frame: PointFrame, start: dict[int, Fraction], maximise: bool, deadline: float
) -> Optimum | None:
    """Lawson and Hanson's iteration from λ = start. None if it grows too large or too late.

    It ends at the first separating hyperplane, unless it is to `maximise` the margin.
    """
    cost = 16 * SECONDS * len(start) ** 2 * len(frame.columns)
    if len(start) > MOST_ROWS or time.monotonic() + cost > deadline:
        return None
    points = frame.points
    exact_rows = {i: frame.exact_row(i) for i in start or [0]}
    lam = _independent(frame, exact_rows, start)
    while len(lam) <= MOST_ROWS and time.monotonic() < deadline:
        rows = list(lam)
        if time.monotonic() + 8 * SECONDS * len(rows) ** 2 * len(frame.columns) > deadline:
            return None
        places, Z = matrix_of([exact_rows[i] for i in rows])
        target, b = _least_squares(Z, points.signs[rows] * frame.balanced)
        blocked = [(lam[i] / (lam[i] - x), i) for i, x in zip(rows, target, strict=True) if x < 0]
        if blocked:  # go towards the target until a λ reaches zero, and drop that row
            step, dropped = min(blocked)
            pairs = zip(rows, target, strict=True)
            lam = {i: lam[i] + step * (x - lam[i]) for i, x in pairs if i != dropped}
            continue
        lam = dict(zip(rows, target, strict=True))
        level = 1 - sum(target, Fraction(0))
        weights = {i: x for i, x in lam.items() if x}
        if level == 0:
            return Optimum(weights, None)
        w = fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in target]]) * Z
        plane = frame.hyperplane(by_place(places, w), b).scaled(1 / level)
        violators = points.violators(plane, level=int(maximise))
        if not violators:
            return Optimum(weights, plane)
        worst = violators[0]
        lam[worst] = Fraction(0)
        exact_rows[worst] = frame.exact_row(worst)
    return None


def matrix_of(rows: list[dict[int, Fraction]]) -> tuple[list[int], fmpq_mat]:
    """The places that some row uses, and the rows as a matrix with a column for each place."""
    places = sorted(set().union(*rows))
    values = (row.get(place, 0) for row in rows for place in places)
    return places, fmpq_mat(len(rows), len(places), [fmpq(*x.as_integer_ratio()) for x in values])


def _independent(
    frame: PointFrame, exact_rows: dict[int, dict[int, Fraction]], start: dict[int, Fraction]
) -> dict[int, Fraction]:
    """The start, without the rows that depend on earlier ones."""
    rows = list(exact_rows)
    signs = frame.points.signs * frame.balanced  # zeros, unless the classes must weigh the same
    extended = [exact_rows[i] | {-1: Fraction(1), -2: Fraction(signs[i])} for i in rows]
    reduced, rank = matrix_of(extended)[1].transpose().rref()
    pivots = (next(s for s in range(len(rows)) if reduced[r, s] != 0) for r in range(rank))
    return {rows[s]: start.get(rows[s], Fraction(0)) for s in pivots}


def _least_squares(Z: fmpq_mat, signs: np.ndarray) -> tuple[list[Fraction], Fraction]:
    """λ and b with (Z·Zᵀ + 1)·λ + b·y = 1 and yᵀλ = 0. If y is zero, b is."""
    count = Z.nrows()
    y = [int(sign) for sign in signs]
    gram = (Z * Z.transpose()).tolist()
    system = [[x + 1 for x in row] + [sign] for row, sign in zip(gram, y, strict=True)]
    system.append([*y, 0 if any(y) else 1])
    solution = fmpq_mat(system).solve(fmpq_mat(count + 1, 1, [1] * count + [0]))
    *lam, b = map(fraction_of, solution.entries())
    return lam, b
