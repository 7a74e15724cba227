"""What the geometry returns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._base.catalogue import ENGLISH, Language
from .._base.errors import InputError
from .._base.lazy import Computed
from .._base.text import printable, quoted
from .rounding import to_float
from .verify import holds

NEGLIGIBLE = 0.01  # a chance that is not worth a mention
Written = Callable[[int], dict[int, Decimal]]  # gives a row's cells by column, as a file spelt them


class Hyperplane(NamedTuple):
    """w and b, as fractions.

    Attributes
    ----------
    coef : tuple of Fraction
        w. For a joint question, there is one tuple for each class.
    intercept : Fraction
        b. For a joint question, there is one for each class.

    Examples
    --------
    >>> from rosenblatt import check_separability
    >>> (w,), b = check_separability([[0], [1]], [0, 1]).certificate
    >>> b < 0 < w + b
    True
    """

    coef: tuple[Fraction, ...]
    intercept: Fraction

    def scaled(self, factor: Fraction) -> "Hyperplane":
        """The same hyperplane, with w and b multiplied by `factor`."""
        return Hyperplane(tuple(x and x * factor for x in self.coef), self.intercept * factor)


def floats_of(values: Any) -> Any:
    """A fraction as a float, or nested sequences of fractions as an array."""
    if isinstance(values, Fraction):
        return to_float(values)
    return np.array([floats_of(x) if x else 0.0 for x in values])


def formula(plane: Hyperplane, names: Sequence[str] | None, most: int = 6) -> str | None:
    """The hyperplane as text, such as "2·age − height + 3".

    None if it has no w, more than `most` terms, or numbers that are long or not whole.
    """
    terms = [(x, names[j] if names else f"x{j + 1}") for j, x in enumerate(plane.coef) if x]
    if plane.intercept:
        terms.append((plane.intercept, ""))
    if not any(plane.coef) or len(terms) > most:
        return None
    if any(factor.denominator > 1 or abs(factor) > 99_999 for factor, _ in terms):
        return None
    text = "".join(
        f" {'−' if factor < 0 else '+'} {_term(abs(factor), name)}" for factor, name in terms
    )
    # The first term has no plus, and no space after a minus.
    return text[3:] if text.startswith(" + ") else f"−{text[3:]}"


def _term(size: Fraction, name: str) -> str:
    """A term without its sign, such as "2·age", "[shoe size]" or "3"."""
    if not name:
        return str(size)
    if not name.isidentifier():
        name = f"[{printable(name)}]"
    return name if size == 1 else f"{size}·{name}"


class Proof:
    """What the results of all three questions have."""

    classes: np.ndarray
    certificate: Any

    @property
    def coef(self) -> np.ndarray | None:
        """The certificate's w, rounded to float64."""
        return self.certificate and floats_of(self.certificate.coef)

    @property
    def intercept(self) -> Any:
        """The certificate's b, rounded to float64."""
        return self.certificate and floats_of(self.certificate.intercept)

    def verify(self, X: Any, y: Any) -> bool:
        """Check the proof against the data, in exact arithmetic. An undecided result has none."""
        return holds(self, X, y)

    def __repr__(self) -> str:
        return " ".join(self._sentences(ENGLISH, quoted(self.classes[-1])))

    def _sentences(self, say: Language, positive: str) -> list[str]:
        """The verdict, and then its details. `positive` names the second class."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class Separability(Proof):
    """A verdict and its proof. See `check_separability`.

    Attributes
    ----------
    separable : bool or None
        None means undecided.
    exact : bool
        False if all that is proven is `margin_bound`.
    certificate : Hyperplane or None
        If separable, a hyperplane that is strictly right on every row.
    coef, intercept : ndarray and float
        The certificate, rounded to float64.
    margin : float or None
        That hyperplane's distance from the nearest row, rounded down.
    within_precision : bool
        Whether rounding the input could account for that margin.
    chance : float or None
        An upper bound on the chance that the rows are separable with their labels shuffled: Cover's
        count of separable labellings, over the number that have these classes' sizes. It uses
        the rank of the rows, counts copies once, and assumes that the rows are independent.
        With `permutations`, it is instead the share of that many relabellings that are separable.
    witness : ndarray or None
        If not separable, the indices of rows that conflict.
    weights : tuple of Fraction or None
        The weights of those rows, with which the two classes' means meet.
    rivals : ndarray or None
        For a joint question, the place in `classes` that each of those rows is set against.
    margin_bound : float or None
        No hyperplane has a wider margin.
    classes, fit_intercept, decimals, multi_class, feature_names, permutations
        The question that was asked.

    Examples
    --------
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
    margin: float | None = None
    within_precision: bool = False
    chance: float | None = None
    multi_class: str | None = None
    rivals: np.ndarray | None = None
    feature_names: Sequence[str] | None = None
    permutations: int = 0

    def __bool__(self) -> NoReturn:
        raise TypeError("A verdict can be True, False or None: test `result.separable is True`.")

    def _sentences(self, say: Language, positive: str) -> list[str]:
        sentences = self._verdict_sentences(say, positive)
        if self.permutations:
            sentences.append(
                say("permuted", count=f"{self.permutations:,}", chance=f"{self.chance:.1%}")
            )
        return sentences

    def _verdict_sentences(self, say: Language, positive: str) -> list[str]:
        if self.certificate is None:
            if not self.exact:
                key = "undecided" if self.separable is None else "inexact"
                return [say(key, bound=repr(self.margin_bound))]
            key = "hulls_meet" if self.fit_intercept else "origin_meets"
            rows = len(set(np.asarray(self.witness).ravel().tolist()))
            return [say("joint_meets" if self.multi_class else key, rows=rows)]
        sentences = [say("joint_separable" if self.multi_class else "separable")]
        if not self.multi_class and (text := formula(self.certificate, self.feature_names)):
            sentences.append(say("inequality", positive=positive, inequality=f"{text} > 0"))
        if self.margin is not None and self.margin < math.inf:
            sentences.append(say("own_margin", margin=f"{self.margin:.4g}"))
        if self.within_precision:
            sentences.append(say("within_precision"))
        if (self.chance or 0) >= NEGLIGIBLE and not self.permutations:
            sentences.append(say("chance", chance=f"{self.chance:.0%}"))
        return sentences


# A large witness's weights are solved for when they are first read.
Separability.weights = Computed("weights")  # type: ignore[assignment, misc]


class Witness(NamedTuple):
    """Rows, and positive weights for them, such that Σ weight·y·x̂ is zero."""

    rows: tuple[int, ...]
    weights: tuple[Fraction, ...]


@dataclass(frozen=True, eq=False, repr=False)
class QuasiSeparation(Proof):
    """Whether logistic regression has a finite estimate, and the proof. See `quasi_separation`.

    Attributes
    ----------
    kind : "complete", "quasi-complete", "overlap" or None
        The estimate is finite only with "overlap". None means undecided.
    rows : ndarray
        The indices of the rows that are predicted perfectly.
    certificate : Hyperplane or None
        It is strictly right on those rows, and passes through all the others.
    coef, intercept : ndarray and float
        The certificate, rounded to float64.
    direction : dict or None
        The certificate's entries that are not zero, by column name, and under "intercept".
    witnesses : tuple of (rows, weights)
        The proof that no other row can be predicted perfectly. Each one's weighted sum lies in
        the span of the earlier ones' rows, and all the other rows lie in the span of them all.
    classes, fit_intercept, decimals, feature_names
        The question that was asked.

    Examples
    --------
    >>> from rosenblatt import quasi_separation
    >>> quasi_separation([[0], [0], [1]], [0, 1, 1]).rows
    array([2])
    """

    kind: str | None
    rows: np.ndarray
    certificate: Hyperplane | None
    witnesses: tuple[Witness, ...]
    classes: np.ndarray
    fit_intercept: bool
    decimals: bool
    feature_names: Sequence[str] | None = None

    @property
    def direction(self) -> dict[str, float] | None:
        if self.certificate is None:
            return None
        names = self.feature_names or [f"x{j + 1}" for j in range(len(self.certificate.coef))]
        constant = "(intercept)" if "intercept" in names else "intercept"
        values = *self.certificate.coef, self.certificate.intercept
        return {name: to_float(x) for name, x in zip([*names, constant], values, strict=True) if x}

    def _sentences(self, say: Language, positive: str) -> list[str]:
        sentences = [say(self.kind or "kind_unknown", rows=len(self.rows))]
        if self.certificate and (entries := self.direction):
            pairs = [f"{quoted(name)} {x:+.4g}" for name, x in entries.items()]
            text = formula(self.certificate, self.feature_names, most=12)
            if not text:
                text = ", ".join(pairs[:12]) + (", …" if len(pairs) > 12 else "")
            sentences.append(say("direction", direction=text))
        return sentences


@dataclass(frozen=True, eq=False, repr=False)
class FewestErrors(Proof):
    """The rows that spoil separability, and how few could. See `fewest_errors`.

    Attributes
    ----------
    rows : ndarray
        The indices of the smallest set that was found.
    n_errors : int
        Their number.
    certificate : Hyperplane
        It is strictly right on all the other rows.
    coef, intercept : ndarray and float
        The certificate, rounded to float64.
    lower_bound : int
        No hyperplane makes fewer errors.
    proven : bool
        Whether `n_errors` equals `lower_bound`.
    witnesses, shares : tuple of (rows, weights), and tuple of Fraction
        The proof of the bound. Any hyperplane is wrong on a row of each witness, and the shares
        of the witnesses that hold a row sum to at most 1.
    classes, fit_intercept, decimals, feature_names
        The question that was asked.

    Examples
    --------
    >>> from rosenblatt import datasets, fewest_errors
    >>> fewest_errors(*datasets.xor()).proven
    True
    """

    rows: np.ndarray
    certificate: Hyperplane
    lower_bound: int
    witnesses: tuple[Witness, ...]
    shares: tuple[Fraction, ...]
    classes: np.ndarray
    fit_intercept: bool
    decimals: bool
    feature_names: Sequence[str] | None = None

    @property
    def n_errors(self) -> int:
        return len(self.rows)

    @property
    def proven(self) -> bool:
        return self.n_errors == self.lower_bound

    def _sentences(self, say: Language, positive: str) -> list[str]:
        if not self.n_errors:
            key = "fewest_none"
        elif self.proven:
            key = "fewest_proven"
        else:
            key = "fewest_found"
        sentences = [say(key, count=f"{self.n_errors:,}", bound=f"{self.lower_bound:,}")]
        if text := formula(self.certificate, self.feature_names):
            key = "rest_inequality" if self.n_errors else "inequality"
            sentences.append(say(key, positive=positive, inequality=f"{text} > 0"))
        return sentences


class NotSeparableError(InputError):
    """The classes are not separable, so there is no margin to measure.

    Attributes
    ----------
    result : Separability
        The verdict.
    witness, weights
        Its proof, as in `Separability`.

    Examples
    --------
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

    Attributes
    ----------
    coef, intercept : ndarray and float
        w and b, scaled so that the nearest rows score ±1.
    margin : float
        The distance of those rows from the hyperplane.
    support : ndarray
        Their indices.

    Examples
    --------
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

    Attributes
    ----------
    radius : float
        R = max ‖x̂‖.
    margin : float
        γ = min y·(ŵ·x̂) / ‖ŵ‖.
    bound : float
        The most updates that a run can make. From a zero start it is (R / γ)².
    alpha, beta, n_max : float
        Haykin's α = min y·(ŵ·x̂), β = R², and his name for `bound`.

    Examples
    --------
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
