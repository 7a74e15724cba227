"""An independent check of a proof, in exact arithmetic. It shares no code with the solver."""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import count
from math import ceil, isfinite, lcm
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import fmpz, fmpz_mat

if TYPE_CHECKING:
    from .results import FewestErrors, Written

ExactRow = dict[int, tuple[int, int]]  # numerators and denominators, by column
_PRECISION = 40  # binary places of an approximate inverse


def holds(result: Any, X: Any, y: Any, written: "Written | None" = None) -> bool:
    """Whether a result's proof is true of this data. Any field of the result may be damaged.

    `written(i)` may give row i's cells, by column, as a file spelt them.
    """
    try:
        data = _Data(result, X, y, written)
        if hasattr(result, "kind"):
            return _has_kind(result, data)
        if hasattr(result, "lower_bound"):
            return _has_errors(result, data)
        if result.multi_class:
            return _is_joint(result, data)
        if result.separable is True:
            return all(side > 0 for side in data.sides(*result.certificate))
        return result.separable is False and (_has_weights(result, data) or _meets(result, data))
    except (ValueError, ArithmeticError, TypeError, AttributeError, LookupError):
        return False  # NaN or infinity, a wrong shape, or a part is missing


class _Data:
    """The user's rows and labels, read exactly, and as the result says that they were meant."""

    def __init__(self, result: Any, X: Any, y: Any, written: "Written | None") -> None:
        self.result, self.written = result, written
        self.sparse = hasattr(X, "tocsr")
        if self.sparse:
            X = X.tocsr(copy=True)
            X.sum_duplicates()
        else:
            X = _cells(X)
        self.X = X
        self.count, self.width = X.shape
        classes = result.classes.tolist()
        place_of = {label: k for k, label in enumerate(classes)}
        self.targets = [place_of[label] for label in np.ravel(y).tolist()]
        self.signs = [1 if k == len(classes) - 1 else -1 for k in self.targets]
        if len(self.targets) != self.count:
            raise ValueError

    def row(self, i: int) -> ExactRow:
        """x̂, whose constant is in the column after the last."""
        X, decimals = self.X, self.result.decimals
        if not 0 <= i < self.count:
            raise IndexError
        if self.sparse:
            entries = slice(X.indptr[i], X.indptr[i + 1])
            columns, values = X.indices[entries].tolist(), X.data[entries]
        else:
            columns, values = count(), X[i]
        is_plain = not decimals and X.dtype != object
        numbers = values.tolist() if is_plain else [_number(x, decimals) for x in values]
        cells = dict(zip(columns, numbers, strict=False))
        if self.written:
            cells |= self.written(i)
        cells[self.width] = int(self.result.fit_intercept)
        return {j: x.as_integer_ratio() for j, x in cells.items()}

    def whole_row(self, i: int) -> dict[int, int]:
        """A positive multiple of x̂."""
        cells = self.row(i)
        common = lcm(*{q for _, q in cells.values()})
        return {j: p * (common // q) for j, (p, q) in cells.items() if p}

    def scores(self, coefs: Any, intercepts: Any) -> Iterable[list[int]]:
        """For each row, a positive multiple of its scores."""
        planes = [[*w, b] for w, b in zip(coefs, intercepts, strict=True)]
        for w in planes:
            if len(w) != self.width + 1 or (w[-1] and not self.result.fit_intercept):
                raise ValueError
        numbers = iter(_whole([x for w in planes for x in w])[0])
        planes = [[next(numbers) for _ in w] for w in planes]
        for row in map(self.whole_row, range(self.count)):
            yield [sum(w[j] * x for j, x in row.items()) for w in planes]

    def sides(self, coef: Any, intercept: Any) -> list[int]:
        """Numbers with the signs of y·(w·x + b)."""
        pairs = zip(self.signs, self.scores([coef], [intercept]), strict=True)
        return [sign * score for sign, (score,) in pairs]

    def total(self, rows: Any, weights: Any) -> tuple[dict[int, int], int]:
        """Σ weight·y·x̂, as numerators and their denominator."""
        pairs = zip(map(int, rows), weights, strict=True)
        return _sum([(self.signs[i], weight, self.row(i)) for i, weight in pairs])


def _cells(X: Any) -> np.ndarray:
    """An array as it is; anything else cell by cell, so that no integer is rounded to a float."""
    if isinstance(X, np.ndarray):
        return np.asarray(X)
    if hasattr(X, "iloc"):
        X = zip(*(column.to_numpy() for _, column in X.items()), strict=True)
    elif hasattr(X, "columns"):
        X = zip(*(_column(X[name]) for name in getattr(X, "column_names", X.columns)), strict=True)
    return np.array([list(row) for row in X], object)


def _column(column: Any) -> Any:
    """A column's cells in NumPy, which keeps a narrow float's type, but has no 128-bit integer."""
    return column.to_list() if "Int128" in str(getattr(column, "dtype", "")) else np.asarray(column)


def _number(value: Any, decimals: bool) -> Any:
    """The Python number that a cell means."""
    if decimals and isinstance(value, float | np.floating):
        return Decimal(str(value))
    return value.item() if isinstance(value, np.generic) else value


def _whole(values: Any) -> tuple[list[int], int]:
    """The values as numerators over one denominator. FLINT is far faster on long integers."""
    numbers = [x if isinstance(x, Fraction) else Fraction(x) for x in values]
    scale = reduce(fmpz.lcm, {int(x.denominator) for x in numbers}, fmpz(1))
    return [int(int(x.numerator) * (scale // int(x.denominator))) for x in numbers], int(scale)


def _sum(terms: list[tuple[int, Any, ExactRow]]) -> tuple[dict[int, int], int]:
    """Σ sign·weight·row. No weight may be negative."""
    factors, scale = _whole([weight for _, weight, _ in terms])
    if min(factors) < 0:
        raise ValueError
    common = lcm(*{q for *_, cells in terms for _, q in cells.values()})
    total: dict[int, fmpz] = {}
    for factor, (sign, _, cells) in zip(map(fmpz, factors), terms, strict=True):
        for j, (p, q) in cells.items():
            total[j] = total.get(j, 0) + factor * (sign * p * (common // q))
    return {j: int(x) for j, x in total.items()}, scale * common


def _is_short(result: Any, gap: dict[int, int], denominator: int, weight: int) -> bool:
    """Whether the weights sum to `weight`, and the gap is zero or proves the margin bound."""
    bound = 0 if result.exact else result.margin_bound
    factors, scale = _whole(result.weights)
    if not (isfinite(bound) and bound >= 0 and sum(factors) == weight * scale):
        return False
    return sum(x * x for x in gap.values()) <= (Fraction(bound) * weight * denominator) ** 2


def _meets(result: Any, data: _Data) -> bool:
    """Whether the witness brings the two hulls together, or as near as is claimed."""
    gap, denominator = data.total(result.witness, result.weights)
    # With an intercept, the constant's entry is zero only if the classes weigh the same.
    return not gap[data.width] and _is_short(result, gap, denominator, 1 + result.fit_intercept)


def _has_weights(result: Any, data: _Data) -> bool:
    """Whether a large witness surely has positive weights, if they have not been solved for yet.

    Their fractions would have thousands of digits. They solve A·λ = e, so take any whole matrix R
    for which R·A = u·I − E with ‖E‖ = α·u and α < 1. Then u·λ = R·e + E·λ, and no entry of u·λ is
    further from that of R·e than ‖R·e‖·α / (1 − α). Floats only propose R. False proves nothing.
    """
    if not (result.exact and callable(vars(result).get("weights"))):
        return False
    A = _equations(result.witness, data)
    if len(A) != len(result.witness):
        return False
    bits = max(map(_bits, A))
    for row in A:  # so that all the equations are of one size
        shift = bits - _bits(row)
        row[:] = [x << shift for x in row]
    try:
        inverse = np.ldexp(np.linalg.inv(np.ldexp(np.array(A, float), -bits)), _PRECISION)
        R = [list(map(int, row)) for row in inverse.tolist()]
    except (ValueError, OverflowError):  # it is singular, or beyond floats
        return False
    unit, product = 1 << (bits + _PRECISION), (fmpz_mat(R) * fmpz_mat(A)).tolist()
    for i, row in enumerate(product):
        row[i] -= unit
    miss = max(sum(map(abs, row)) for row in product)  # ‖E‖, as the largest sum of a row
    estimates = [row[-1] for row in R]
    return miss < unit and min(estimates) * (unit - miss) > max(map(abs, estimates)) * miss


def _equations(witness: Any, data: _Data) -> list[list[int]]:
    """Σ λ·y·x̂ = 0 in whole numbers, for each column that is in use; and lastly Σ λ = 1."""
    rows = [(data.signs[i], data.row(i)) for i in map(int, witness)]
    equations = []
    for j in sorted(set().union(*(cells for _, cells in rows))):
        column = [(sign, *cells.get(j, (0, 1))) for sign, cells in rows]
        common = lcm(*{q for _, _, q in column})
        equations.append([sign * p * (common // q) for sign, p, q in column])
    return [*filter(any, equations), [1] * len(rows)]


def _bits(numbers: list[int]) -> int:
    return max(map(abs, numbers)).bit_length()


def _is_joint(result: Any, data: _Data) -> bool:
    """Whether each row's class alone scores highest, or the witness shows that it cannot."""
    classes = len(result.classes)
    if result.separable is True:
        return len(result.certificate[0]) == classes and all(
            sum(score >= scores[k] for score in scores) == 1
            for k, scores in zip(data.targets, data.scores(*result.certificate), strict=True)
        )
    terms = []
    for i, rival, weight in zip(result.witness, result.rivals, result.weights, strict=True):
        row, target = data.row(int(i)), data.targets[i]
        if rival == target or not 0 <= rival < classes:
            return False
        blocks = (target, 1), (int(rival), -1)
        cells = {j * classes + k: (sign * p, q) for k, sign in blocks for j, (p, q) in row.items()}
        terms.append((1, weight, cells))
    return result.separable is False and _is_short(result, *_sum(terms), 1)


def _has_kind(result: Any, data: _Data) -> bool:
    """Whether the direction does what is claimed, and the witnesses show that none does more."""
    perfect = set(map(int, result.rows))
    if len(perfect) == data.count:
        kind = "complete"
    elif perfect:
        kind = "quasi-complete"
    else:
        kind = "overlap"
    if result.kind != kind or len(perfect) != len(result.rows):
        return False
    if perfect:
        sides = data.sides(*result.certificate)
        if min(sides) < 0 or {i for i, side in enumerate(sides) if side} != perfect:
            return False
    columns = range(data.width + result.fit_intercept)
    pinned: list[list[int]] = []  # the rows that every such direction must pass through
    free = [{j: 1} for j in columns]  # a basis of the directions that do

    def is_pinned(vector: dict[int, int]) -> bool:
        return not any(sum(x * vector.get(j, 0) for j, x in w.items()) for w in free)

    for rows, weights in result.witnesses:
        if min(weights) <= 0 or not is_pinned(data.total(rows, weights)[0]):
            return False
        pinned += [[row.get(j, 0) for j in columns] for row in map(data.whole_row, rows)]
        basis, size = fmpz_mat(pinned).nullspace()
        free = [{j: int(basis[j, k]) for j in columns if basis[j, k]} for k in range(size)]
    others = (i for i in range(data.count) if i not in perfect)
    return not free or all(is_pinned(data.whole_row(i)) for i in others)


def _has_errors(result: "FewestErrors", data: _Data) -> bool:
    """Whether the hyperplane errs on just the claimed rows, and the witnesses prove the bound."""
    wrong = [i for i, side in enumerate(data.sides(*result.certificate)) if side <= 0]
    loads: dict[int, Fraction] = {}  # by row: the shares of the witnesses that hold it
    for (rows, weights), share in zip(result.witnesses, result.shares, strict=True):
        if share < 0 or not any(weights) or any(data.total(rows, weights)[0].values()):
            return False
        for row in set(rows):
            loads[row] = loads.get(row, 0) + Fraction(share)
    is_bound = 0 <= result.lower_bound <= ceil(sum(map(Fraction, result.shares)))
    return wrong == list(result.rows) and is_bound and max(loads.values(), default=0) <= 1
