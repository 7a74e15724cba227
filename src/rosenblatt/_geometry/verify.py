"""An independent check of a proof, in exact arithmetic. It shares no code with the solver."""

from decimal import Decimal
from fractions import Fraction
from itertools import count
from math import isfinite, lcm
from typing import Any

import numpy as np


def holds(result: Any, X: Any, y: Any, written: Any = None) -> bool:
    """`written(i)` may give row i's cells, by column, as a file spelt them."""
    sparse = hasattr(X, "tocsr")
    X, labels = X.tocsr(copy=True) if sparse else np.asarray(X), np.ravel(y).tolist()
    classes = result.classes.tolist()
    if X.ndim != 2 or X.shape[0] != len(labels) or not set(labels) <= set(classes):
        return False
    if sparse:
        X.sum_duplicates()
    signs = [1 if label == classes[-1] else -1 for label in labels]

    def row(i: int) -> dict[int, tuple[int, int]]:
        """Numerators and denominators by column."""
        part = slice(X.indptr[i], X.indptr[i + 1]) if sparse else i
        values = X.data[part] if sparse else X[i]
        if result.decimals or X.dtype == object:
            numbers = [_number(x, result.decimals) for x in values]
        else:
            numbers = values.tolist()
        cells = dict(zip(X.indices[part].tolist() if sparse else count(), numbers, strict=False))
        return {
            j: x.as_integer_ratio() for j, x in (cells | (written(i) if written else {})).items()
        }

    try:
        if result.separable is True:
            return _separates(result, row, signs, X.shape[1])
        return result.separable is False and _meets(result, row, signs)
    except (
        ValueError,
        OverflowError,
        TypeError,
        AttributeError,
    ):  # NaN or infinity, or a part is missing
        return False


def _number(value: Any, decimals: bool) -> Any:
    if decimals and isinstance(value, float | np.floating):
        return Decimal(str(value))
    return value.item() if isinstance(value, np.generic) else value


def _separates(result: Any, row: Any, signs: list[int], width: int) -> bool:
    """y·(w·x + b) > 0 on every row."""
    coef, intercept = result.certificate
    numbers = [Fraction(x) for x in (*coef, intercept)]
    scale = lcm(*{x.denominator for x in numbers})
    *w, b = (x.numerator * (scale // x.denominator) for x in numbers)
    if len(w) != width or (b and not result.fit_intercept):
        return False
    for i, sign in enumerate(signs):
        cells = row(i)
        common = lcm(*{q for _, q in cells.values()})
        score = b * common + sum(w[j] * (p * (common // q)) for j, (p, q) in cells.items())
        if sign * score <= 0:
            return False
    return True


def _meets(result: Any, row: Any, signs: list[int]) -> bool:
    """Σ λ·y·x is zero or, for an inexact result, short enough to prove the margin bound."""
    terms = [(int(i), Fraction(x)) for i, x in zip(result.witness, result.weights, strict=True)]
    if any(x < 0 or not 0 <= i < len(signs) for i, x in terms):
        return False
    totals = [sum(x for i, x in terms if signs[i] == sign) for sign in (-1, 1)]
    if totals != [1, 1] if result.fit_intercept else sum(totals) != 1:
        return False
    scale = lcm(*{x.denominator for _, x in terms})
    rows = [(signs[i] * x.numerator * (scale // x.denominator), row(i)) for i, x in terms]
    common = lcm(*{q for _, cells in rows for _, q in cells.values()})
    gap: dict[int, int] = {}
    for factor, cells in rows:
        for j, (p, q) in cells.items():
            gap[j] = gap.get(j, 0) + factor * (p * (common // q))
    bound = 0 if result.exact else result.margin_bound
    if not (isfinite(bound) and bound >= 0):
        return False
    return sum(x * x for x in gap.values()) <= (Fraction(bound) * sum(totals) * scale * common) ** 2
