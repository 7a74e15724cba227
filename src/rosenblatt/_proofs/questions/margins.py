"""The maximum margin, and Novikoff's bound on the number of updates."""

import math
import operator
import time
import warnings
from fractions import Fraction
from typing import Any

import numpy as np

from ..._base.errors import InputError, checking_input
from ..._core.models.matrices import slices, squared_norms
from ..inputs.frame import PointFrame
from ..inputs.points import TIES, TINY, Points
from ..results import Hyperplane, MaxMargin, NotSeparableError, NovikoffBound
from ..rounding import root, root_of, rounded, to_float
from ..solvers import exact
from ..solvers.nearest import nearest
from .separability import deadline_of, decide, plane_of, weights_of

CHEAP = 12  # with this few support rows, solve exactly anyway: the books' answers come out whole
TRUSTED = 1e-7  # the narrowest margin, relative to the data, that floats measure to 1e-8


def max_margin(
    X: Any,
    y: Any,
    fit_intercept: bool = True,
    *,
    time_limit: float | None = None,
    decimals: bool = False,
) -> MaxMargin:
    """The hard-margin SVM: the one separating hyperplane that is farthest from the nearest row.

    Parameters
    ----------
    X, y, fit_intercept, decimals
        As in `check_separability`, with two classes.
    time_limit : float, optional
        Seconds. If they run out, it warns and gives the best hyperplane so far, or raises
        `ArithmeticError` if it has none.

    Returns
    -------
    MaxMargin
        Its `coef`, `intercept`, `margin` and `support`.

    Raises
    ------
    NotSeparableError
        If no hyperplane separates the classes.

    Examples
    --------
    >>> from rosenblatt import datasets, max_margin
    >>> plane = max_margin(*datasets.textbook())
    >>> plane.coef, plane.intercept, plane.support
    (array([0.5, 0.5]), -2.0, array([0, 2]))
    """
    deadline = deadline_of(time_limit)
    points = Points(X, y, fit_intercept, decimals)
    known = None if time_limit is None else _some_hyperplane(points, deadline)
    return max_margin_of(points, deadline, known)


def novikoff_bound(
    X: Any,
    y: Any,
    fit_intercept: bool = True,
    *,
    coef: Any = None,
    intercept: Any = 0.0,
    coef_init: Any = None,
    intercept_init: Any = 0.0,
    decimals: bool = False,
) -> NovikoffBound:
    """Novikoff's bound: from zero, in any order, the perceptron makes at most (R / γ)² updates.

    R is max ‖x̂‖, and γ is the largest min y·(ŵ·x̂) over ‖ŵ‖ = 1, where x̂ = (x, 1). Rounding errs
    only on the safe side.

    Parameters
    ----------
    X, y, fit_intercept, decimals
        As in `check_separability`.
    coef, intercept : optional
        A separating hyperplane ŵ₀. The figures are then for that one, as in Haykin's book.
    coef_init, intercept_init : optional
        A start ŵ(0). The bound is then for a run from there at η = 1; for another η, divide the
        start by it. It is the largest k for which (ŵ(0)·ŵ + k·γ)² ≤ ‖ŵ(0)‖² + k·R².

    Returns
    -------
    NovikoffBound
        Its `radius`, `margin` and `bound`.

    Raises
    ------
    NotSeparableError
        If no hyperplane separates the classes.

    Examples
    --------
    >>> from rosenblatt import datasets, novikoff_bound
    >>> X, y = datasets.textbook()
    >>> novikoff_bound(X, y).bound, novikoff_bound(X, y, coef=[1, 1], intercept=-3).n_max
    (117.0, 286.0)
    """
    points = Points(X, y, fit_intercept, decimals)
    start = None
    if coef_init is not None or np.any(intercept_init):
        w = np.zeros(points.width) if coef_init is None else coef_init
        start = _checked_hyperplane(points, w, intercept_init, "_init")
    if coef is None:
        return _bound(points, _optimal(points, "novikoff", math.inf)[0], start)
    plane = _checked_hyperplane(points, coef, intercept, "")
    if wrong := points.violators(plane):
        _some_hyperplane(points, math.inf)  # raises a better error if no hyperplane would do
        raise InputError(
            f"The given hyperplane does not separate the data: y·s ≤ 0 in row {wrong[0]}."
        )
    return _bound(points, plane, start)


def _checked_hyperplane(points: Points, coef: Any, intercept: Any, suffix: str) -> Hyperplane:
    """The user's hyperplane, exactly. `suffix` ends the parameters' names in an error."""
    with checking_input():
        numbers = [*np.array(coef, object).flat, *np.array(intercept, object).flat]
        is_finite = np.isfinite(np.array(numbers, np.float64)).all()
    if len(numbers) != points.width + 1 or not is_finite:
        raise InputError(
            f"coef{suffix} must hold {points.width} finite numbers, and intercept{suffix} one."
        )
    if numbers[-1] and not points.constant:
        raise InputError(f"With fit_intercept=False the intercept{suffix} must be 0.")
    return Hyperplane(tuple(map(points.exactly, numbers[:-1])), points.exactly(numbers[-1]))


def max_margin_of(
    points: Points, deadline: float = math.inf, known: Hyperplane | None = None
) -> MaxMargin:
    """Answer `max_margin` for checked points. `known` is a hyperplane to fall back on."""
    if len(points.classes) == 1 and points.constant:
        raise InputError(
            "One class has no maximum margin: the hyperplane can be any distance away."
        )
    plane, rows = _optimal(points, "svm", deadline, known)
    plane = plane.scaled(1 / points.least_margin(plane))
    nearest_rows = np.flatnonzero(np.abs(points.rounded_margins(plane)[0] - 1) <= 1e-8)
    return MaxMargin(
        coef=np.array([to_float(x) for x in plane.coef]),
        intercept=to_float(plane.intercept),
        margin=root(1 / sum((x * x for x in plane.coef if x), Fraction(0)), up=False),
        support=np.union1d(nearest_rows, rows).astype(np.intp),
    )


def bound_of(points: Points, deadline: float = math.inf) -> NovikoffBound:
    """Novikoff's bound for checked points, from a zero start."""
    return _bound(points, _optimal(points, "novikoff", deadline)[0])


def _some_hyperplane(points: Points, deadline: float) -> Hyperplane:
    """Any separating hyperplane. It raises an error if there is none, or if that is undecided."""
    verdict = decide(points, deadline)
    if verdict.separable is False:
        raise NotSeparableError(verdict)
    if verdict.certificate is None:
        raise ArithmeticError(str(verdict))
    return verdict.certificate


def _optimal(
    points: Points, goal: str, deadline: float, known: Hyperplane | None = None
) -> tuple[Hyperplane, list[int]]:
    """The best hyperplane, proven to separate, and the rows that hold it."""
    frame = PointFrame(points, goal)
    proposal = nearest(frame, 1, deadline)
    weights = weights_of(proposal)
    plane = None
    if proposal.level > 0 and proposal.outcome != "meet" and np.isfinite(proposal.w).all():
        plane = plane_of(frame, proposal)
        if points.violators(plane):
            plane = None
    trusted = plane and proposal.outcome == "apart" and np.linalg.norm(proposal.w) > TRUSTED
    plane = plane or known or _some_hyperplane(points, deadline)
    is_late = time.monotonic() >= deadline
    is_cheap = len(weights) <= CHEAP and points.count <= TIES
    if not is_late and (not trusted or is_cheap):
        optimum = exact.optimum(frame, weights, maximise=True, deadline=deadline)
        if optimum and optimum.plane:
            return optimum.plane, list(optimum.weights)
    if not trusted:
        warnings.warn(
            "The margin is too narrow, or time too short, to find the maximum. The results are for "
            "a hyperplane that separates, so the true margin is at least this.",
            RuntimeWarning,
            stacklevel=4,
        )
    return plane, list(weights) if trusted else []


def _squared_radius(points: Points) -> Fraction:
    """max ‖x̂‖²; or, where very many rows tie, an upper bound within rounding of it."""
    scale = 2.0 ** -max(int(np.frexp(points.reach.max())[1]), -1000)
    blocks = slices(points.count, 2**20 * points.count // max(1, points.X.size))
    norms = np.concatenate(
        [squared_norms(points.X[block].astype(np.float64) * scale) for block in blocks]
    )
    doubt = (points.width + 4) * (2.0**-51 * norms.max() + TINY)
    close = np.flatnonzero(norms >= norms.max() - 2 * doubt)
    if len(close) > TIES:
        return (Fraction(norms.max()) + Fraction(doubt)) / Fraction(scale) ** 2 + points.constant
    exactly = (sum((x * x for x in points.row(i).values()), Fraction(0)) for i in close.tolist())
    return max(exactly) + points.constant


def _bound(points: Points, plane: Hyperplane, start: Hyperplane | None = None) -> NovikoffBound:
    """Novikoff's figures for a separating hyperplane, and a run from `start` or from zero."""
    alpha, beta = points.least_margin(plane), _squared_radius(points)
    squared_norm = sum((x * x for x in plane.coef if x), plane.intercept**2)
    bound = beta * squared_norm / alpha**2
    if start:
        w_start, w = (*start.coef, start.intercept), (*plane.coef, plane.intercept)
        along = sum(map(operator.mul, w_start, w))
        squared_start = sum(map(operator.mul, w_start, w_start))
        # The bound is the largest k with k² − 2·half·k + rest ≤ 0.
        half = bound / 2 - along / alpha
        rest = (along**2 - squared_norm * squared_start) / alpha**2
        bound = half + root_of(half**2 - rest, up=True)
    return NovikoffBound(
        radius=root(beta, up=True),
        margin=root(alpha**2 / squared_norm, up=False),
        bound=rounded(bound, up=True),
        alpha=rounded(alpha, up=False),
        beta=rounded(beta, up=True),
    )
