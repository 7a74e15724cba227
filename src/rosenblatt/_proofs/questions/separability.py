"""Is there a hyperplane with one class strictly on each side?"""

import contextlib
import math
import time
import warnings
from fractions import Fraction
from typing import Any

import numpy as np

from ..._base.catalogue import ENGLISH
from ..._base.errors import InputError
from ..._core.models.labels import encode_labels
from ..inputs.frame import PointFrame
from ..inputs.kesler import KeslerFrame, KeslerPoints
from ..inputs.points import TIES, Points
from ..inputs.whiten import whitened
from ..inputs.zoom import zoom
from ..results import Hyperplane, Separability, Written
from ..solvers import exact
from ..solvers.enclosure import LateWeights, encloses
from ..solvers.nearest import ENOUGH, Proposal, nearest
from ..solvers.whole import in_whole_numbers
from ..verdicts import apart, as_joint, near, together, witnessed
from .chance import with_chance

LARGE_WITNESS = 120  # rows, from which its weights are found only when they are asked for


def check_separability(
    X: Any,
    y: Any,
    fit_intercept: bool = True,
    time_limit: float | None = None,
    *,
    decimals: bool = False,
    multi_class: str | None = None,
    permutations: int = 0,
    groups: Any = None,
) -> Separability:
    """Decide whether two classes are linearly separable, and prove it.

    Parameters
    ----------
    X : array or sparse matrix
        Floats mean their exact binary values. Integers, fractions and decimals are exact too.
    y : labels of one or two classes, or with `multi_class` of any number
    fit_intercept : bool, default=True
        If False, the hyperplane must pass through the origin.
    time_limit : float, optional
        Seconds, after which the answer may be undecided.
    decimals : bool, default=False
        Let each float mean its shortest decimal, which is what a person typed.
    multi_class : None or "joint", default=None
        "joint" asks for a weight vector per class, such that each row's own class scores highest.
    permutations : int, default=0
        Also decide so many random relabellings, and give the share that are separable as `chance`.
    groups : array, optional
        Each row's group, such as its stimulus. Whole groups are then relabelled.

    Returns
    -------
    Separability
        `separable` is True, False or None, and `verify(X, y)` checks the proof.

        True has a `certificate`, a rational hyperplane that is strictly right on every row;
        `coef` and `intercept` are its float64 rounding. It has small whole numbers where it can.
        A `RuntimeWarning` says if its `margin` is within the precision of X.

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
    if multi_class not in (None, "joint"):
        raise InputError(f"multi_class must be None or 'joint', not {multi_class!r}.")

    def decide_for(labels: Any) -> Separability:
        deadline = deadline_of(time_limit)
        if multi_class:
            return decide_jointly(X, labels, fit_intercept, decimals, None, deadline)
        return decide(Points(X, labels, fit_intercept, decimals), deadline)

    groups = None if groups is None else np.asarray(groups)
    result = with_chance(decide_for(y), decide_for, np.ravel(y), permutations, groups)
    if result.within_precision:
        margin = ENGLISH("own_margin", margin=f"{result.margin:.4g}")
        warnings.warn(f"{margin} {ENGLISH('within_precision')}", RuntimeWarning, stacklevel=2)
    return result


def deadline_of(time_limit: float | None) -> float:
    """When a limit that starts now runs out, by `time.monotonic`."""
    if time_limit is not None and not time_limit >= 0:
        raise InputError(f"time_limit must be a number of seconds ≥ 0, not {time_limit!r}.")
    return math.inf if time_limit is None else time.monotonic() + time_limit


def decide_jointly(
    X: Any, y: Any, fit_intercept: bool, decimals: bool, written: Written | None, deadline: float
) -> Separability:
    """Decide whether all the classes are separable at once. For two, it is the usual question."""
    classes, targets = encode_labels(np.asarray(y).ravel())
    if len(classes) <= 2:
        return decide(Points(X, y, fit_intercept, decimals, written), deadline)
    base = Points(X, np.ones(np.shape(y)), fit_intercept, decimals, written)
    points = KeslerPoints(base, classes, targets)
    return as_joint(points, decide(points, deadline))


def decide(points: Points, deadline: float = math.inf) -> Separability:
    """Answer `check_separability` for checked points: floats propose, and fractions confirm."""
    if points.constant and not np.ptp(points.signs):  # with one class, the intercept is enough
        plane = Hyperplane((Fraction(0),) * points.width, Fraction(points.signs[0]))
        return apart(points, plane, Fraction(1))
    frame = (
        KeslerFrame(points) if isinstance(points, KeslerPoints) else PointFrame(points, "verdict")
    )
    # The maximum-margin hyperplane rounds to the smallest numbers, and is cheap on a few rows.
    proposal = nearest(frame, 0.9 if points.count <= TIES else ENOUGH, deadline)
    points.deadline = deadline + 0.2
    try:
        with contextlib.suppress(TimeoutError):
            if (verdict := _settle(frame, proposal, deadline)) is not None:
                return verdict
    finally:
        points.deadline = math.inf
    return near(points, weights_of(proposal), False if proposal.outcome == "meet" else None)


def _settle(frame: PointFrame, proposal: Proposal, deadline: float) -> Separability | None:
    """Check the proposal, and if it fails, try ever more careful ways."""
    if (verdict := _checked(frame, proposal, deadline)) is not None or proposal.outcome == "late":
        return verdict
    if second_proposal := whitened(frame, deadline):
        verdict = _checked(frame, second_proposal, deadline)
        if verdict is not None:
            return verdict
    optimum = None
    if proposal.outcome != "apart":
        optimum = zoom(frame, proposal.rows.tolist(), deadline)
    if optimum is None:
        optimum = exact.optimum(frame, weights_of(proposal), maximise=False, deadline=deadline)
    if optimum is None:
        return None
    points = frame.points
    return apart(points, optimum.plane) if optimum.plane else together(points, optimum.weights)


def _checked(frame: PointFrame, proposal: Proposal, deadline: float) -> Separability | None:
    """The verdict that a proposal suggests, if it can be proven."""
    points = frame.points
    is_plain = type(frame) is PointFrame  # and not Kesler's
    if proposal.close is not None:
        plane = plane_of(frame, proposal)
        if is_plain and (whole := in_whole_numbers(points, plane, proposal.close)):
            return apart(points, *whole)
        return None if points.violators(plane) else apart(points, plane)
    if proposal.outcome == "late":
        return None
    rows = np.sort(proposal.rows)
    if is_plain and len(rows) >= LARGE_WITNESS and encloses(points, rows, deadline):
        return witnessed(points, rows.tolist(), LateWeights(points, rows))
    lam = exact.witness(points, proposal.rows, proposal.lam, deadline)
    return together(points, lam) if lam else None


def plane_of(frame: PointFrame, proposal: Proposal) -> Hyperplane:
    """The proposal in the user's units, with its nearest rows at about ±1."""
    w, b = proposal.w / proposal.level, proposal.b / proposal.level
    return frame.hyperplane({int(j): float(w[j]) for j in np.flatnonzero(w)}, b)


def weights_of(proposal: Proposal) -> dict[int, Fraction]:
    """The proposal's positive, finite λ, by row."""
    pairs = zip(proposal.rows.tolist(), proposal.lam.tolist(), strict=True)
    return {row: Fraction(weight) for row, weight in pairs if 0 < weight < math.inf}
