"""Resolve columns that are dependent but for rounding, such as a total beside its parts.

Floats see no difference between such a column and a combination of the others, yet an exact
verdict depends on it. So compute the difference exactly, magnify it, and let floats try again.
"""

import time
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat
from scipy.linalg import qr, solve_triangular

from ..solvers import exact
from ..solvers.nearest import ENOUGH, nearest
from .frame import PointFrame
from .points import Points

RANK = 1e-8  # a column is magnified if less than this of it is independent of the others
ROUNDS = 30


def zoom(frame: PointFrame, start: list[int], deadline: float) -> exact.Optimum | None:
    """A proof either way, from a growing set of rows; or None."""
    points = frame.points
    dimension = len(frame.columns) + 1
    cost = 10 * exact.SECONDS * dimension**3  # of a round, roughly
    if dimension > exact.MOST_ROWS or time.monotonic() + cost > deadline:
        return None
    spread = np.linspace(0, points.count - 1, 3 * dimension).astype(int).tolist()
    exact_rows: dict[int, dict[int, Fraction]] = {}
    newcomers = start + spread
    for _ in range(ROUNDS):
        exact_rows |= {i: frame.exact_row(i) for i in newcomers if i not in exact_rows}
        places, Z = exact.matrix_of(list(exact_rows.values()))
        if not places or time.monotonic() + cost >= deadline:
            return None
        basis = _basis(_floats(Z))
        magnified = Points(_floats(Z * basis), np.ones(len(exact_rows)), False, decimals=False)
        inner = PointFrame(magnified, "verdict")
        proposal = nearest(inner, ENOUGH, deadline)
        if proposal.outcome != "apart":
            rows = np.array(list(exact_rows))[proposal.rows]
            weights = exact.witness(points, rows, proposal.lam, deadline)
            return exact.Optimum(weights, None) if weights else None
        v = inner.hyperplane(dict(enumerate(proposal.w.tolist())), 0).coef
        w = basis * fmpq_mat(len(v), 1, [fmpq(*x.as_integer_ratio()) for x in v])
        plane = frame.hyperplane(exact.by_place(places, w), 0)
        newcomers = points.violators(plane, enough=dimension)
        if not newcomers:
            return exact.Optimum({}, plane)
        if exact_rows.keys() >= set(newcomers):
            return None
    return None


def _floats(matrix: fmpq_mat) -> np.ndarray:
    return np.array([int(x.p) / int(x.q) for x in matrix.entries()]).reshape(matrix.nrows(), -1)


def _basis(Z: np.ndarray) -> fmpq_mat:
    """B such that Z·B keeps the independent columns, and has the others' remainders."""
    R, order = qr(Z, mode="r", pivoting=True)
    rank = int((np.abs(np.diag(R)) > RANK * abs(R[0, 0])).sum())
    B = np.eye(Z.shape[1])
    B[np.ix_(order[:rank], order[rank:])] = -solve_triangular(R[:rank, :rank], R[:rank, rank:])
    return fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in row] for row in B.tolist()])
