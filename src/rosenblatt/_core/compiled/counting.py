"""Count the errors of many hyperplanes at once, or the rows that a rule would correct."""

from typing import Any

from numpy import ndarray

from .compiler import compiled
from .rules import error

FEW_ROWS = 512  # up to which Python is done before Numba could start


def count_few_errors(dots: ndarray, b: ndarray, positive: ndarray, errors: ndarray) -> None:
    """errors[c] += the rows i with sign(dots[i, c] + b[c]) ≠ y, where sign(0) = +1."""
    errors += ((dots + b >= 0) != positive[:, None]).sum(axis=0)


@compiled
def count_errors(dots: ndarray, b: ndarray, positive: ndarray, errors: ndarray) -> None:
    """As `count_few_errors`, compiled for many rows."""
    for i in range(len(dots)):
        is_positive, row = positive[i], dots[i]
        for c in range(len(b)):
            errors[c] += (row[c] + b[c] >= 0) != is_positive


def count_corrections(rule: Any, y: ndarray, scores: ndarray) -> int:
    """Count the rows on which the rule would update. Both arrays are (rows, subproblems)."""
    count = _count_corrections.py_func if y.size <= FEW_ROWS else _count_corrections
    return count(rule, y, scores)


@compiled
def _count_corrections(rule: Any, y: ndarray, scores: ndarray) -> int:
    count = 0
    for i in range(len(y)):
        for c in range(y.shape[1]):
            if error(rule, y[i, c], scores[i, c]) != 0:
                count += 1
                break
    return count
