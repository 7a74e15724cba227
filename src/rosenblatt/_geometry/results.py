"""What the geometry returns, and rounding that errs on a chosen side."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._text import counted
from .verify import holds

Written = Callable[[int], dict[int, Decimal]]


def to_float(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def rounded(value: Fraction, up: bool) -> float:
    """The nearest float above, or below."""
    near = to_float(value)
    wrong = near < value if up else near > value
    return math.nextafter(near, math.inf if up else -math.inf) if wrong else near


def root(value: Fraction, up: bool) -> float:
    """A float just above, or just below, the square root."""
    square, unit = (value.numerator * value.denominator) << 128, value.denominator << 64
    whole = math.isqrt(square)
    return rounded(Fraction(whole + (up and whole * whole < square), unit), up)


class Hyperplane(NamedTuple):
    """w and b, as fractions.

    >>> from rosenblatt import check_separability
    >>> (w,), b = check_separability([[0], [1]], [0, 1]).certificate
    >>> b < 0 < w + b
    True
    """

    coef: tuple[Fraction, ...]
    intercept: Fraction

    def scaled(self, factor: Fraction) -> "Hyperplane":
        return Hyperplane(tuple(x and x * factor for x in self.coef), self.intercept * factor)


@dataclass(frozen=True, eq=False, repr=False)
class Separability:
    """A verdict and its proof. See `check_separability`.

    >>> from rosenblatt import check_separability, datasets
    >>> check_separability(*datasets.xor()).separable
    False
    """

    separable: bool | None
    exact: bool
    classes: np.ndarray
    fit_intercept: bool
    decimals: bool
    certificate: Hyperplane | None = None
    witness: np.ndarray | None = None
    weights: tuple[Fraction, ...] | None = None
    margin_bound: float | None = None

    @property
    def coef(self) -> np.ndarray | None:
        """The certificate's w, rounded to float64."""
        if self.certificate is None:
            return None
        return np.array([to_float(x) for x in self.certificate.coef])

    @property
    def intercept(self) -> float | None:
        """The certificate's b, rounded to float64."""
        return None if self.certificate is None else to_float(self.certificate.intercept)

    def verify(self, X: Any, y: Any) -> bool:
        """Check the proof against the data, in exact arithmetic. An undecided result has none."""
        return holds(self, X, y)

    def __bool__(self) -> NoReturn:
        raise TypeError("A verdict can be True, False or None: test `result.separable is True`.")

    def __repr__(self) -> str:
        if self.separable:
            return "Separable: a rational hyperplane is strictly right on every row."
        ceiling = f"no hyperplane has a margin above {self.margin_bound!r}"
        if self.separable is None:
            return f"Undecided. So far it is proven that {ceiling}."
        if not self.exact:
            return f"No exact verdict: it is proven only that {ceiling}."
        rows = counted(len(self.weights or ()), "row")
        if self.fit_intercept:
            return f"Not separable: the classes' convex hulls meet, as {rows} show."
        return f"Not separable through the origin: a convex combination of y·x on {rows} is zero."


class NotSeparableError(ValueError):
    """There is no margin to measure. `result` is the verdict; `witness` and `weights` its proof.

    >>> from rosenblatt import NotSeparableError, datasets, max_margin
    >>> try:
    ...     max_margin(*datasets.xor())
    ... except NotSeparableError as error:
    ...     print(error.witness)
    [0 1 2 3]
    """

    def __init__(self, result: Separability) -> None:
        super().__init__(result)
        self.result, self.witness, self.weights = result, result.witness, result.weights


@dataclass(frozen=True, eq=False)
class MaxMargin:
    """The hard-margin SVM. See `max_margin`.

    >>> from rosenblatt import max_margin
    >>> max_margin([[0], [4]], [0, 1]).margin
    2.0
    """

    coef: np.ndarray
    intercept: float
    margin: float
    support: np.ndarray


@dataclass(frozen=True)
class NovikoffBound:
    """Novikoff's quantities, and Haykin's names for them. See `novikoff_bound`.

    >>> from rosenblatt import datasets, novikoff_bound
    >>> novikoff_bound(*datasets.textbook()).bound
    117.0
    """

    radius: float
    margin: float
    bound: float
    alpha: float
    beta: float

    @property
    def n_max(self) -> float:
        """β·‖ŵ‖² / α², which is `bound`."""
        return self.bound
