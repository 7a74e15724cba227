"""Two classes of points: as floats for speed, and as the exact numbers that the user meant."""

import math
import time
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..._base.capabilities import require_compatible
from ..._base.errors import InputError
from ..._core.models.labels import encode_labels
from ..._core.models.linear import products
from ..._core.models.matrices import (
    FLOATS,
    Matrix,
    canonical,
    check_structure,
    dense,
    is_sparse,
    require_finite,
)
from ..results import Hyperplane, Written
from ..rounding import to_float
from .given import numbers_as_given

TIES = 200  # the most rows to compare exactly for a minimum or a maximum
TINY = 2.0**-1021  # covers underflow, even where subnormals are flushed to zero


class Points:
    """Checked rows, each with the sign of its class.

    `source` has the numbers as they were given, and `X` has them as floats. `constant` is 1 with
    an intercept and 0 without. `written(i)` may give row i's cells as a file spelt them, by column.
    """

    deadline = math.inf  # past which a long exact check raises `TimeoutError`

    def __init__(
        self, X: Any, y: Any, fit_intercept: bool, decimals: bool, written: Written | None = None
    ) -> None:
        names = list(getattr(X, "column_names", getattr(X, "columns", ())))
        self.names = names if names and all(isinstance(name, str) for name in names) else None
        X = _checked_matrix(X, decimals)
        self.source, self.decimals, self.written = X, decimals, written
        self.X = _as_floats(X, decimals)
        self.constant = int(fit_intercept)
        self.count, self.width = X.shape
        self.classes, targets = _checked_labels(y, self.count)
        self.signs = np.where(targets == len(self.classes) - 1, 1.0, -1.0)
        self.low, self.high = self._extreme("min"), self._extreme("max")
        self.reach = np.maximum(-self.low, self.high)  # each column's largest magnitude
        if not np.isfinite(self.reach).all():
            require_finite(self.X)
        # A column that is constant as floats may vary in the numbers meant, so dense ones all stay.
        self.used = np.full(self.width, not is_sparse(X))
        if is_sparse(X):
            self.used[X.indices] = True

    def _extreme(self, name: str) -> np.ndarray:
        """Each column's "min" or "max"."""
        X = self.X
        if is_sparse(X):
            return dense(getattr(X, name)(axis=0)).ravel().astype(np.float64)
        # NumPy reduces long rows much faster than short ones, so fold several into one.
        fold = max(1, min(self.count, 2048 // self.width))
        whole = self.count // fold * fold
        folded = getattr(X[:whole].reshape(-1, fold * self.width), name)(axis=0)
        rest = np.vstack([folded.reshape(fold, -1), X[whole:]])
        return getattr(rest, name)(axis=0).astype(np.float64)

    def take(self, rows: np.ndarray) -> "Points":
        """Some of the rows, with the signs that they have here."""
        written = self.written
        renumbered = (lambda i: written(int(rows[i]))) if written else None
        subset = Points(
            self.source[rows], self.signs[rows], bool(self.constant), self.decimals, renumbered
        )
        subset.signs, subset.classes = self.signs[rows], self.classes
        return subset

    def exactly(self, value: Any) -> Fraction:
        """The number that the user meant by a value."""
        if isinstance(value, float | np.floating):
            number = Decimal(str(value)) if self.decimals else value
            return Fraction(*number.as_integer_ratio())
        return Fraction(value.item() if isinstance(value, np.generic) else value)

    def row(self, i: int) -> dict[int, Fraction]:
        """Row i's non-zero values, exactly."""
        columns: np.ndarray
        if is_sparse(self.source):
            entries = slice(*self.source.indptr[i : i + 2])
            columns, values = self.source.indices[entries], self.source.data[entries]
        else:
            columns = np.flatnonzero(self.source[i])
            values = self.source[i][columns]
        row = dict(zip(columns.tolist(), map(self.exactly, values), strict=True))
        if self.written:
            row |= {j: Fraction(text) for j, text in self.written(i).items()}
        return row

    def rounded_margins(self, plane: Hyperplane) -> tuple[np.ndarray, float]:
        """y·s for every row in floats, and a proven upper bound on their error."""
        w = np.array([to_float(x) if x else 0.0 for x in plane.coef])
        b = to_float(plane.intercept)
        with np.errstate(all="ignore"):
            margins = products(self.X, w[None])[:, 0]
            margins += b
            margins *= self.signs
            size = np.abs(w) @ self.reach + abs(b)
            underflow = (TINY * self.reach).sum() + (TINY * np.abs(w)).sum() + TINY * (len(w) + 2)
            doubt = float((len(w) + 4) * 2.0**-52 * size + 2 * underflow)
        if not doubt < 1e290:
            return np.zeros(self.count), math.inf
        return margins, doubt

    def exact_margins(self, plane: Hyperplane, rows: np.ndarray) -> Iterator[tuple[Fraction, int]]:
        """Yield the exact y·s of each of these rows, with the row's index."""
        if not len(rows):
            return
        # Whole-number weights spare most of the cost of reducing fractions.
        scale = math.lcm(plane.intercept.denominator, *{x.denominator for x in plane.coef})
        w = {j: x.numerator * (scale // x.denominator) for j, x in enumerate(plane.coef) if x}
        b = plane.intercept * scale
        for done, i in enumerate(rows.tolist(), 1):
            if done % 16 == 0 and time.monotonic() > self.deadline:
                raise TimeoutError
            row = self.row(i)
            common = math.lcm(*{x.denominator for x in row.values()})
            dot = sum(
                w.get(j, 0) * (x.numerator * (common // x.denominator)) for j, x in row.items()
            )
            yield int(self.signs[i]) * (Fraction(dot, common) + b) / scale, i

    def least_margin(self, plane: Hyperplane, ties: int = TIES) -> Fraction:
        """min y·s; or, where more than so many rows tie, a floor within rounding of it."""
        margins, doubt = self.rounded_margins(plane)
        least = float(margins.min())
        close = np.flatnonzero(margins <= least + 2 * doubt)
        tolerance = 1e-9 if ties else 1e-3
        if len(close) > ties and doubt < tolerance * abs(least):
            return Fraction(least) - Fraction(doubt)
        return min(self.exact_margins(plane, close))[0]

    @property
    def precision(self) -> float:
        """How far, relatively, rounding may have moved a value. A sample of the rows decides."""
        if self.source.dtype.kind != "f":
            return 0.0
        rows = self.X[:: 1 + self.count // 16]
        values = np.ravel(rows.data if is_sparse(rows) else rows)
        values = values[:: 1 + len(values) // 256]
        with np.errstate(over="ignore"):
            single = values.astype(np.float32)
        typed = single if (single == values).all() else values
        digits = max((len(Decimal(str(x)).normalize().as_tuple().digits) for x in typed), default=0)
        if self.source.dtype == np.float16:
            return 2.0**-11
        if digits < 6 or (values % 1 == 0).all():  # as typed, and not the result of any rounding
            return 2.0**-53
        return max(2.0**-24 if digits <= 9 else 2.0**-53, 10.0**-digits)

    def violators(self, plane: Hyperplane, level: int = 0, enough: int = 1) -> list[int]:
        """Some rows with y·s < level or y·s ≤ 0, worst first. If none, there is none."""
        margins, doubt = self.rounded_margins(plane)
        doubtful = np.flatnonzero(margins <= math.nextafter(level + doubt, math.inf))
        doubtful = doubtful[np.argsort(margins[doubtful], kind="stable")]
        violations = []
        for checked, (margin, row) in enumerate(self.exact_margins(plane, doubtful), 1):
            if margin < level or margin <= 0:
                violations.append((margin, row))
            if len(violations) >= enough and checked % 64 == 0:
                break
        return [row for _, row in sorted(violations)]


def _checked_matrix(X: Any, decimals: bool) -> Any:
    """The user's X as a 2-D array, or as CSR without duplicates, with no number rounded."""
    if bool(issparse(X)):
        check_structure(X)
        X = X.tocsr(copy=X.format == "csr" and not X.has_canonical_format)
        X.sum_duplicates()
    elif np.ma.is_masked(X):
        raise InputError("X has masked values. Fill them in or drop their rows first.")
    else:
        X = numbers_as_given(X, decimals)
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biufO":
        raise InputError(f"X must be a 2-D array of real numbers, not {X.dtype} {X.shape}.")
    return X


def _checked_labels(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The one or two classes in y, and each row's place among them."""
    if isinstance(y, list) and any(isinstance(row, list | set) and len(row) != 1 for row in y):
        y = np.fromiter(y, object)  # NumPy refuses lists of different lengths
    y = np.asarray(y)
    if y.shape not in ((count,), (count, 1)):
        raise InputError(f"y must hold {count} labels, one per row, not shape {y.shape}.")
    if y.dtype == object and any(isinstance(row, list | set | frozenset) for row in y.tolist()):
        require_compatible("proof", "several labels")
    classes, targets = encode_labels(y.ravel())
    if len(classes) > 2:
        raise InputError(
            f"One hyperplane parts two classes, and y has {len(classes)}. "
            "Ask about one against the rest, as `y == label`, or all at once with "
            "multi_class='joint'."
        )
    return classes, targets


def _as_floats(X: Matrix, decimals: bool) -> Matrix:
    """Floats that are within float64's rounding of the numbers meant."""
    values = X.data if is_sparse(X) else X
    if decimals and X.dtype.kind == "f" and X.dtype.itemsize < 8:
        values = values.astype(str).astype(np.float64)
    elif X.dtype not in FLOATS:
        try:
            values = values.astype(np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"X must hold real numbers within float64's range: {error}") from None
    if is_sparse(X):
        return canonical(type(X)((values, X.indices, X.indptr), shape=X.shape))
    return np.ascontiguousarray(values)
