"""Is there a hyperplane with one class strictly on each side?"""

import math
import time
from collections import defaultdict
from fractions import Fraction
from typing import Any

import numpy as np

from . import exact
from .frame import Frame
from .nearest import ENOUGH, Proposal, nearest
from .points import Points
from .results import Hyperplane, Separability, root
from .zoom import zoom


def check_separability(
    X: Any,
    y: Any,
    fit_intercept: bool = True,
    time_limit: float | None = None,
    *,
    decimals: bool = False,
) -> Separability:
    """Decide whether two classes are linearly separable, and prove it.

    Parameters
    ----------
    X : array or sparse matrix
        Floats mean their exact binary values. Integers, fractions and decimals are exact too.
    y : labels of one or two classes
    fit_intercept : bool, default=True
        If False, the hyperplane must pass through the origin.
    time_limit : float, optional
        Seconds, after which the answer may be undecided. It is checked between steps.
    decimals : bool, default=False
        Let each float mean its shortest decimal, which is what a person typed.

    Returns
    -------
    Separability
        `separable` is True, False or None, and `verify(X, y)` checks the proof.

        True has a `certificate`, a rational hyperplane that is strictly right on every row;
        `coef` and `intercept` are its float64 rounding.

        False has `witness`, at most d + 2 row indices, and their rational `weights`. Each
        class's weights sum to 1, and the two weighted means are the same point. Without an
        intercept all the weights sum to 1, and Σ weight·y·x = 0. If `exact` is False the two
        only come close, and all that is proven is that no margin exceeds `margin_bound`.

        None is undecided, with the `margin_bound` proven so far.

    Examples
    --------
    >>> from rosenblatt import check_separability, datasets
    >>> X, y = datasets.xor()
    >>> result = check_separability(X, y)
    >>> result.separable, result.witness, result.verify(X, y)
    (False, array([0, 1, 2, 3]), True)
    """
    if time_limit is not None and not time_limit >= 0:
        raise ValueError(f"time_limit must be a number of seconds ≥ 0, not {time_limit!r}.")
    deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    return decide(Points(X, y, fit_intercept, decimals), deadline)


def decide(points: Points, deadline: float = math.inf) -> Separability:
    if len(points.classes) == 1 and points.constant:
        return _apart(points, Hyperplane((Fraction(0),) * points.width, Fraction(1)))
    frame = Frame(points, "verdict")
    proposal = nearest(frame, ENOUGH, deadline)
    found, weights = None, weights_of(proposal)
    if proposal.outcome == "apart":
        plane = plane_of(frame, proposal)
        if not points.violators(plane):
            return _apart(points, plane)
    elif proposal.outcome != "late":
        if lam := exact.witness(points, proposal.rows, proposal.lam, deadline):
            return _together(points, lam, False)
        found = zoom(frame, proposal.rows.tolist(), deadline)
    if found := found or exact.optimum(frame, weights, False, deadline):
        return (
            _apart(points, found.plane) if found.plane else _together(points, found.weights, False)
        )
    return _together(points, weights, False if proposal.outcome == "meet" else None)


def plane_of(frame: Frame, proposal: Proposal) -> Hyperplane:
    """The proposal in the user's units, with its nearest rows at about ±1."""
    w, level = proposal.w / proposal.level, proposal.level
    return frame.hyperplane({int(j): float(w[j]) for j in np.flatnonzero(w)}, proposal.b / level)


def weights_of(proposal: Proposal) -> dict[int, Fraction]:
    pairs = zip(proposal.rows.tolist(), proposal.lam.tolist(), strict=True)
    return {row: Fraction(x) for row, x in pairs if 0 < x < math.inf}


def _verdict(points: Points, separable: bool | None, is_exact: bool, **proof: Any) -> Separability:
    return Separability(
        separable, is_exact, points.classes, bool(points.constant), points.decimals, **proof
    )


def _apart(points: Points, plane: Hyperplane) -> Separability:
    largest = max(abs(x) for x in (*plane.coef, plane.intercept) if x)
    if largest > 2**1000:  # bring the float rounding into range
        plane = plane.scaled(Fraction(2) ** (1000 - int(largest).bit_length()))
    return _verdict(points, True, True, certificate=plane)


def _together(points: Points, lam: dict[int, Fraction], separable: bool | None) -> Separability:
    """Normalise λ, and measure exactly how near it brings the two hulls."""
    groups = [points.signs < 0, points.signs > 0] if points.constant else [points.signs != 0]
    weights: dict[int, Fraction] = {}
    for group in groups:
        own = {row: x for row, x in lam.items() if group[row]} or {int(group.argmax()): Fraction(1)}
        total = sum(own.values())
        weights |= {row: x / total for row, x in own.items()}
    weights = dict(sorted(weights.items()))

    scale = math.lcm(*{x.denominator for x in weights.values()})
    sums: dict[tuple[int, int], int] = defaultdict(int)  # by column and denominator
    for row, weight in weights.items():
        factor = int(points.signs[row]) * weight.numerator * (scale // weight.denominator)
        for j, x in points.row(row).items():
            sums[j, x.denominator] += factor * x.numerator
    common, gap = math.lcm(*{q for _, q in sums}), defaultdict[int, int](int)
    for (j, q), value in sums.items():
        gap[j] += value * (common // q)
    squared = Fraction(sum(x * x for x in gap.values()), (scale * common * len(groups)) ** 2)
    return _verdict(
        points,
        separable if squared else False,
        not squared,
        witness=np.array(list(weights)),
        weights=tuple(weights.values()),
        margin_bound=root(squared, up=True),
    )
