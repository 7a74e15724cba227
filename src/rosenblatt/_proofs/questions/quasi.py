"""Complete separation, quasi-complete separation or overlap (Albert and Anderson, 1984).

A direction that is wrong on no row must pass through every row of a witness. So keep only the
directions that do, drop the rows that all of those pass through, and ask again of the others.
"""

import contextlib
import math
import time
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz_mat

from ..inputs.integers import integer_columns
from ..inputs.points import Points
from ..results import Hyperplane, QuasiSeparation, Witness
from ..solvers import exact
from .separability import deadline_of, decide


def quasi_separation(
    X: Any,
    y: Any,
    fit_intercept: bool = True,
    time_limit: float | None = None,
    *,
    decimals: bool = False,
) -> QuasiSeparation:
    """Decide whether logistic regression has a finite estimate, and prove it.

    It has none if some hyperplane is wrong on no row and strictly right on some.

    Parameters
    ----------
    X, y, fit_intercept, time_limit, decimals
        As in `check_separability`.

    Returns
    -------
    QuasiSeparation
        Its `kind`, all the `rows` that can be predicted perfectly, and a `direction` that does it.

    Examples
    --------
    >>> from rosenblatt import quasi_separation
    >>> result = quasi_separation([[1], [2], [2], [3]], [0, 0, 1, 1])
    >>> result.kind, result.rows, result.direction
    ('quasi-complete', array([0, 3]), {'x1': 1.0, 'intercept': -2.0})
    """
    deadline = deadline_of(time_limit)
    return classify(Points(X, y, fit_intercept, decimals), deadline)


def classify(points: Points, deadline: float) -> QuasiSeparation:
    """Answer `quasi_separation` for checked points. The kind is None if it cannot be proven."""
    question = points.classes, bool(points.constant), points.decimals, points.names
    witnesses: list[Witness] = []
    with contextlib.suppress(TimeoutError):
        rows, plane = _reduce(points, witnesses, deadline)
        if plane is None:
            kind = "overlap"
        elif witnesses:
            kind = "quasi-complete"
        else:
            kind = "complete"
        return QuasiSeparation(kind, rows, plane, tuple(witnesses), *question)
    return QuasiSeparation(None, np.arange(0), None, (), *question)


def _reduce(
    points: Points, witnesses: list[Witness], deadline: float
) -> tuple[np.ndarray, Hyperplane | None]:
    """The rows that are predicted perfectly, and how. Each round adds to `witnesses`."""
    current = points  # the reduced problem, in which one row can stand for many of the data's
    rows = np.arange(points.count)  # the data's rows that are left
    codes = rows  # for each of those, the row of `current` that stands for it
    firsts = rows  # for each row of `current`, the first of the data's that it stands for
    bases: list[np.ndarray] = []
    while True:
        verdict: Any = decide(current, deadline)
        if verdict.separable:
            if not bases:
                return rows, verdict.certificate
            return rows, _direction(points, bases, verdict.certificate)
        cost = 2 * exact.SECONDS * len(verdict.witness) ** 3
        if not verdict.exact or time.monotonic() + cost > deadline:
            raise TimeoutError
        witnesses.append(Witness(tuple(firsts[verdict.witness].tolist()), verdict.weights))
        current.deadline = deadline
        basis, Z = _projected(current, verdict.witness)
        # Many rows become equal, and share a code. Those that become zero get −1, and are dropped.
        code_of: dict[tuple[int | Fraction, ...], int] = {(0,) * Z.shape[1]: -1}
        codes = np.array([code_of.setdefault(tuple(z), len(code_of) - 1) for z in Z.tolist()])[
            codes
        ]
        is_left = codes >= 0
        rows, codes = rows[is_left], codes[is_left]
        if not len(rows):
            return rows, None
        firsts = rows[np.unique(codes, return_index=True)[1]]
        bases.append(basis)
        distinct = np.array(list(code_of)[1:], object)
        current = Points(distinct, np.ones(len(firsts)), fit_intercept=False, decimals=False)


def _projected(points: Points, witness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis B of the directions through the witness's rows, and y·x̂·B for every row."""
    width = points.width + points.constant
    witness_rows, factors = integer_columns(points.take(witness), np.arange(width))
    vectors, nullity = fmpz_mat(witness_rows.tolist()).nullspace()
    basis = np.array(
        [[int(vectors[j, k]) * factors[j] for k in range(nullity)] for j in range(width)], object
    )
    if not nullity:
        return basis, np.zeros((points.count, 0))
    basis //= np.array([math.gcd(*column) for column in basis.T], object)
    used = np.flatnonzero(basis.any(axis=1))
    whole, factors = integer_columns(points, used)
    columns = []
    for k, column in enumerate(basis[used].T):
        if time.monotonic() > points.deadline:
            raise TimeoutError
        terms = np.flatnonzero(column)
        common = math.lcm(*(factors[j] for j in terms))
        multipliers = np.array([column[j] * (common // factors[j]) for j in terms], object)
        values = whole[:, terms] @ multipliers
        divisor = math.gcd(*values) or 1
        values //= divisor
        excess_bits = int(np.abs(values).max()).bit_length() - 500
        if excess_bits > 0:  # too large for floats
            values = values * Fraction(1, 1 << excess_bits)
            divisor <<= excess_bits
        columns.append(values)
        basis[:, k] *= Fraction(common, divisor)
    return basis, np.column_stack(columns)


def _direction(points: Points, bases: list[np.ndarray], last: Hyperplane) -> Hyperplane:
    """The last round's hyperplane in the data's coordinates, in whole numbers unless too long."""
    w: Any = np.array(last.coef, object)
    for basis in reversed(bases):
        w = basis @ w
    w = w * math.lcm(*(x.denominator for x in w))
    w = w / math.gcd(*(x.numerator for x in w))
    largest = np.abs(w).max()
    if largest > 2**53:
        w = w / largest
    w = [*w, Fraction(0)]  # the zero is the intercept, if w has none
    return Hyperplane(tuple(w[: points.width]), w[points.width])
