"""Small jobs run the training loop as plain Python, which is done before Numba could start.

A process that goes on training switches to the strictly compiled loop. That gives the same result
to the last bit, so a seed gives one model whenever the switch comes.
"""

import functools
from itertools import pairwise
from typing import Any

import numpy as np

from ..compiled import epoch
from ..compiled.rows import Gram, Sparse
from ..models.matrices import Matrix, is_sparse

MOST_ROWS, MOST_ENTRIES, MOST_VISITS = 2048, 2**15, 200_000  # of a small job; a visit is to a row
MOST_PROBLEMS = 32  # each of which Python must visit on every row
# Python makes about 50,000 visits a second. Past either of these, compiled code pays.
JOB_PATIENCE, PROCESS_PATIENCE = 10_000, 150_000
ROWS_PER_CALL = 4096
visits_in_python = 0


def is_small(X: Matrix, n_rows: int, epochs: int, problems: int = 1) -> bool:
    fits = (
        n_rows <= MOST_ROWS
        and X.size <= MOST_ENTRIES
        and n_rows * epochs <= MOST_VISITS
        and problems <= MOST_PROBLEMS
    )
    return fits and X.dtype == np.float64  # NumPy and Numba mix precisions differently


def prefers_python(rows_seen: int) -> bool:
    """Whether a small job that has seen so many rows should go on in Python."""
    is_compiled = "dispatcher" in vars(epoch.run_strictly)
    return not is_compiled and rows_seen < JOB_PATIENCE and visits_in_python < PROCESS_PATIENCE


def expect(visits: int) -> bool:
    """Announce many jobs of so many visits in all. Returns whether Python will make them."""
    global visits_in_python
    if visits_in_python + visits > PROCESS_PATIENCE:
        visits_in_python = PROCESS_PATIENCE
    return prefers_python(0)


class SmallRows:
    """A small job's rows for the loop in Python: `Sparse`, with NumPy in place of its loops.

    Dense rows store every entry. `accumulate` adds them in order, which `sum` does not.
    """

    def __init__(self, X: Matrix) -> None:
        if is_sparse(X):
            values, columns, starts = X.data.copy(), X.indices, X.indptr
        else:
            values, columns = X.flatten(), np.tile(np.arange(X.shape[1]), len(X))
            starts = np.arange(len(X) + 1) * X.shape[1]
        self.compiled = Sparse(values, columns.astype(np.uint32), starts.astype(np.uint32))

    @functools.cached_property
    def rows(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each row's columns and values."""
        values, columns, starts = self.compiled
        return [
            (columns[start:stop].astype(np.intp), values[start:stop])
            for start, stop in pairwise(starts.tolist())
        ]

    @functools.cached_property
    def norms(self) -> list[float]:
        return [float(_sum_in_order(values * values)) for _, values in self.rows]

    def span(self, i: int) -> tuple[int, int]:
        return i, len(self.rows[i][0])

    def entry(self, i: int, p: int) -> tuple[int, float]:
        return self.rows[i][0][p], self.rows[i][1][p]

    def fetch(self, *_: object) -> None:
        """Python gains nothing by fetching ahead."""

    fetch_target = fetch

    def dot(self, i: int, w: np.ndarray, k: int) -> float:
        columns, values = self.rows[i]
        return float(_sum_in_order(w[k][columns] * values))

    def dot_all(
        self, i: int, upcoming: None, w: np.ndarray, chosen: list[int], out: list[float]
    ) -> None:
        columns, values = self.rows[i]
        terms = w.take(columns, 1) * values
        out[:] = np.add.accumulate(terms, 1)[:, -1].tolist() if len(columns) else [0.0] * len(w)

    def add(self, i: int, w: np.ndarray, k: int, step: float) -> float:
        self.add_to_sums(i, w, k, step)
        return self.dot(i, w, k)

    def add_to_sums(self, i: int, sums: np.ndarray, k: int, step: float) -> None:
        columns, values = self.rows[i]
        sums[k][columns] += step * values

    def squared_norm(self, i: int) -> float:
        return self.norms[i]


def run_small(rows: SmallRows | Gram, *arguments: Any) -> tuple[int, int, bool]:
    """Do what `epoch.run` does: in Python while that is preferred, and else strictly compiled."""
    global visits_in_python
    targets, sample_weight, order, seen, planes, scheme, rule, *tail = arguments
    if not prefers_python(seen):
        return epoch.run_strictly(getattr(rows, "compiled", rows), *arguments)
    # Python reads its own lists and floats several times as fast as NumPy's.
    list_planes, list_scheme, list_rule = map(_with_lists, (planes, scheme, rule))
    head = targets.tolist(), sample_weight.tolist(), order.tolist(), seen
    with np.errstate(all="ignore"):
        python_rows = _GramInPython(*rows) if isinstance(rows, Gram) else rows
        result = epoch.run.py_func(python_rows, *head, list_planes, list_scheme, list_rule, *tail)
    # Copy what the loop wrote in the lists back into the arrays.
    for original, changed in zip((*planes, *rule), (*list_planes, *list_rule), strict=True):
        if isinstance(changed, list):
            original[:] = changed
    visits_in_python += result[0] - seen
    return result


def _with_lists(fields: Any) -> Any:
    """A copy of a named tuple, with a list for each of its vectors."""
    return fields._make(
        field.tolist() if getattr(field, "ndim", 0) == 1 else field for field in fields
    )


class _GramInPython(Gram):
    """`Gram`, with NumPy in place of its loop."""

    def add(self, i: int, w: np.ndarray, k: int, step: float) -> float:
        w[k, i] += step
        self.scores[k] += step * self.products[i]
        return self.scores[k, i]

    def fetch_target(self, *_: object) -> None:
        """Python gains nothing by fetching ahead."""


def _sum_in_order(terms: np.ndarray) -> float:
    return np.add.accumulate(terms)[-1] if len(terms) else 0.0
