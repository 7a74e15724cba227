"""The signed rows y·x̂ as whole numbers, a column at a time."""

import math
import time
from fractions import Fraction

import numpy as np

from ..._base.memory import require_room
from ..._core.models.matrices import dense
from .points import Points


def integer_columns(points: Points, columns: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """These columns of y·x̂ as Python's integers, and what each was multiplied by.

    The constant's column is the last.
    """
    require_room(50.0 * points.count * len(columns), "Exact arithmetic on this data", "Use less.")
    Z = np.ones((points.count, len(columns)), object)
    factors = [1] * len(columns)
    long_cells = _long_cells(points)
    source = dense(points.source[:, columns[columns < points.width]])
    for place, (j, column) in enumerate(zip(columns.tolist(), source.T, strict=False)):
        if time.monotonic() > points.deadline:
            raise TimeoutError
        distinct, codes = np.unique(column, return_inverse=True)
        if column.dtype.kind == "f" and not points.decimals:
            ratios = [x.as_integer_ratio() for x in distinct.tolist()]
        else:
            ratios = [points.exactly(x).as_integer_ratio() for x in distinct]
        for i, value in long_cells.get(j, {}).items():
            codes[i] = len(ratios)
            ratios.append(value.as_integer_ratio())
        factors[place] = factor = math.lcm(*{q for _, q in ratios})
        Z[:, place] = np.array([p * (factor // q) for p, q in ratios], object)[codes]
    Z[points.signs < 0] *= -1
    return Z, factors


def _long_cells(points: Points) -> dict[int, dict[int, Fraction]]:
    """By column and row, what a file wrote that a float's shortest decimal may not give back."""
    if not points.written:
        return {}
    cells: dict[int, dict[int, Fraction]] = {}
    for i in range(points.count):
        if time.monotonic() > points.deadline:
            raise TimeoutError
        for j, value in points.written(i).items():
            if len(value.as_tuple().digits) > 15 or value.adjusted() < -300:
                cells.setdefault(j, {})[i] = Fraction(value)
    return cells
