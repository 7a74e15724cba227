"""From a checked hyperplane, or a witness, to a verdict with its figures."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp

from .._core.models.matrices import dense
from .inputs.kesler import KeslerPoints
from .inputs.points import TINY, Points
from .results import Hyperplane, Separability, floats_of
from .rounding import root

FEW_VALUES = 50_000  # in a near witness whose gap is measured exactly

MOST_RANKED = 2**22  # cells, beyond which the rank is taken to be full
NEGLIGIBLE_SIZE = 1e-6  # of a singular value beside the largest, which is then only rounding


def _verdict(points: Points, separable: bool | None, is_exact: bool, **proof: Any) -> Separability:
    question = points.classes, bool(points.constant), points.decimals
    return Separability(separable, is_exact, *question, feature_names=points.names, **proof)


def apart(points: Points, plane: Hyperplane, least: Fraction | None = None) -> Separability:
    """The verdict for a hyperplane that separates. `least` is a floor under y·s, if known."""
    largest = max(abs(x) for x in (*plane.coef, plane.intercept) if x)
    if largest > 2**1000:  # bring the float rounding into range
        plane = plane.scaled(Fraction(2) ** (1000 - int(largest).bit_length()))
    least = least or points.least_margin(plane, ties=0)
    if isinstance(points, KeslerPoints):
        base = points.base
        weights = [class_plane.coef for class_plane in points.planes(plane)]
        chance = None
    else:
        base = points
        weights = [plane.coef]
        chance = _chance_for(points)
    squared_norm = sum((x * x for w in weights for x in w if x), Fraction(0))
    with np.errstate(all="ignore"):  # how far the rounding of the input could move a score
        noise = (np.abs(floats_of(weights)) @ (base.reach * base.precision)).max()
    return _verdict(
        points,
        separable=True,
        is_exact=True,
        certificate=plane,
        margin=root(least**2 / squared_norm, up=False) if squared_norm else math.inf,
        within_precision=bool(least <= float(noise)),
        chance=chance,
    )


def _chance_for(points: Points) -> float:
    """`_chance` for the different rows, in as many dimensions as they span."""
    dimension = int(np.count_nonzero(points.reach))
    if points.constant:
        dimension = int(np.count_nonzero(points.low != points.high)) + 1
    X, signs = points.X, points.signs
    if X.shape[0] * X.shape[1] <= MOST_RANKED:
        rows, firsts = np.unique(dense(X), axis=0, return_index=True)
        signs = signs[firsts]
        rows = rows / np.where(points.reach[: rows.shape[1]] > 0, points.reach[: rows.shape[1]], 1)
        if points.constant:
            rows = rows - rows.mean(axis=0)
        sizes = np.linalg.svd(rows, compute_uv=False)
        rank = int((sizes > NEGLIGIBLE_SIZE * sizes.max(initial=0)).sum())
        dimension = min(dimension, rank + bool(points.constant))
    return _chance(len(signs), int((signs > 0).sum()), dimension)


def _chance(count: int, positives: int, dimension: int) -> float:
    """An upper bound on the share that are separable, among the labellings with so many positives.

    Cover counts the separable labellings of all sizes, and at worst they all have this size.
    """

    def log_choose(n: int, k: int | np.ndarray) -> Any:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    log_separable = math.log(2) + logsumexp(log_choose(count - 1, np.arange(min(dimension, count))))
    return math.exp(min(0.0, log_separable - log_choose(count, positives)))


def _normalised(points: Points, lam: dict[int, Fraction]) -> dict[int, Fraction]:
    """λ, scaled to sum to 1 in each class; or without an intercept, over all the rows."""
    groups = [points.signs < 0, points.signs > 0] if points.constant else [points.signs != 0]
    weights: dict[int, Fraction] = {}
    for is_member in groups:
        members = {row: weight for row, weight in lam.items() if is_member[row]}
        if not members:  # any row of the group will do
            members = {int(is_member.argmax()): Fraction(1)}
        total = sum(members.values())
        weights |= {row: weight / total for row, weight in members.items()}
    return dict(sorted(weights.items()))


def together(points: Points, lam: dict[int, Fraction]) -> Separability:
    """The verdict for an exact witness, given as λ by row."""
    weights = _normalised(points, lam)
    return witnessed(points, list(weights), tuple(weights.values()))


def witnessed(
    points: Points,
    rows: list[int],
    weights: tuple[Fraction, ...] | Callable[[], tuple[Fraction, ...]],
) -> Separability:
    """The verdict for an exact witness's rows, and their final weights or a function for those."""
    proof = {"witness": np.array(rows), "weights": weights}
    return _verdict(points, separable=False, is_exact=True, margin_bound=0.0, **proof)


def near(points: Points, lam: dict[int, Fraction], separable: bool | None) -> Separability:
    """The verdict for a λ that may only bring the hulls near. Their gap bounds the margin."""
    weights = _normalised(points, lam)
    if len(weights) * points.width <= FEW_VALUES:
        squared_gap = _squared_gap(points, weights)
    else:
        squared_gap = _squared_gap_above(points, weights)
    hulls_meet = not squared_gap
    return _verdict(
        points,
        separable=False if hulls_meet else separable,
        is_exact=hulls_meet,
        witness=np.array(list(weights)),
        weights=tuple(weights.values()),
        margin_bound=root(squared_gap / (1 + points.constant) ** 2, up=True),
    )


def _squared_gap(points: Points, weights: dict[int, Fraction]) -> Fraction:
    """‖Σ λ·y·x‖², exactly."""
    scale = math.lcm(*{x.denominator for x in weights.values()})
    sums: dict[tuple[int, int], int] = defaultdict(int)  # by column and denominator
    for row, weight in weights.items():
        factor = int(points.signs[row]) * weight.numerator * (scale // weight.denominator)
        for j, x in points.row(row).items():
            sums[j, x.denominator] += factor * x.numerator
    common = math.lcm(*{q for _, q in sums})
    gap: dict[int, int] = defaultdict(int)  # by column
    for (j, q), value in sums.items():
        gap[j] += value * (common // q)
    return Fraction(sum(x * x for x in gap.values()), (scale * common) ** 2)


def _squared_gap_above(points: Points, weights: dict[int, Fraction]) -> Fraction:
    """An upper bound on ‖Σ λ·y·x‖², from floats and a bound on their rounding."""
    rows = np.array(list(weights))
    lam = np.array(list(map(float, weights.values())))
    factors = (lam * points.signs[rows])[:, None]
    squares = Fraction(0)  # of the gap in the constants' columns, which only Kesler's rows have
    if isinstance(points, KeslerPoints):  # `factors` gets a column for each class
        rows, rivals = points.pairs(rows)
        one_hot = np.eye(len(points.labels))
        factors = factors * (one_hot[points.targets[rows]] - one_hot[rivals])
        points = points.base
        constants = np.abs(factors.sum(axis=0)) + (len(rows) + 4) * 2.0**-51
        squares = points.constant * sum((Fraction(x) ** 2 for x in constants.tolist()), squares)
    X = points.X[rows].astype(float) / 4  # the weights sum to 2, and this must not overflow
    doubt = 2.0**-52 * (abs(X).T @ np.abs(factors)) + TINY * (1 + points.reach[:, None])
    gap = (np.abs(X.T @ factors) + 2 * (len(rows) + 4) * doubt)[points.used]
    top = float(gap.max(initial=TINY))
    relative = float(np.square(gap / top).sum()) * (1 + (gap.size + 4) * 2.0**-51)
    return squares + 16 * Fraction(top) ** 2 * Fraction(max(relative, 1))


def as_joint(points: KeslerPoints, verdict: Separability) -> Separability:
    """The same verdict in terms of the data's rows and classes, not Kesler's."""
    verdict = replace(
        verdict,
        multi_class="joint",
        fit_intercept=bool(points.base.constant),
        classes=points.labels,
    )
    if verdict.certificate:
        coefs_and_intercepts = zip(*points.planes(verdict.certificate), strict=True)
        return replace(verdict, certificate=Hyperplane._make(coefs_and_intercepts))
    rows, rivals = points.pairs(verdict.witness)
    return replace(verdict, witness=rows, rivals=rivals)
