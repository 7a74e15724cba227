"""The picture of a proof: the maximum margin, or the place where two hulls meet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from scipy.spatial import ConvexHull, QhullError

from .._base.catalogue import ENGLISH, Language
from .._base.errors import InputError
from .._core.models.matrices import Matrix, dense
from .._drawing import style
from .._drawing.regions import outline, shade, zero_lines
from .._drawing.view import (
    MAX_POINTS,
    NAMED_POINTS,
    Window,
    axis_names,
    main_direction,
    row_name,
    sample,
    unit,
)
from .inputs.points import Points
from .questions.margins import max_margin_of
from .questions.separability import decide
from .results import FewestErrors, MaxMargin, QuasiSeparation, Separability

Verdict = Separability | QuasiSeparation | FewestErrors


def separability(
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    fit_intercept: bool = True,
    feature_names: Sequence[str] | None = None,
    max_points: int = MAX_POINTS,
) -> Axes:
    """Draw two classes' maximum margin; or their convex hulls and the witness where they meet.

    The verdict is `check_separability`'s, on all the rows. Beyond two features the picture is a
    projection that keeps the margin, or the meeting point.

    Parameters
    ----------
    X, y, fit_intercept
        As in `check_separability`. For one class of many, pass `y == label`.
    ax, feature_names, max_points
        As in `boundary`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from rosenblatt import datasets, plot
    >>> plot.separability(*datasets.textbook()).get_title()
    'Separable: the maximum margin is 1.414'
    >>> plot.separability(*datasets.xor()).get_title()
    'Not separable: the convex hulls meet'
    """
    points = Points(X, y, fit_intercept, decimals=False)
    if len(points.classes) < 2:
        raise InputError("A picture of separability needs two classes, and y has only one.")
    names = axis_names(feature_names, points.width, X)
    verdict = decide(points)
    optimum = max_margin_of(points) if verdict.separable else None
    ax = style.axes(ax)
    draw(ax, points.X, points.signs > 0, list(points.classes), names, verdict, optimum, max_points)
    return ax


def draw(
    ax: Axes,
    X: Matrix,
    positive: np.ndarray,
    classes: Sequence[Any],
    names: list[str],
    verdict: Verdict,
    optimum: MaxMargin | None,
    max_points: int = MAX_POINTS,
    say: Language = ENGLISH,
    row_names: Sequence[str] | None = None,
) -> None:
    """Draw a verdict on two classes: its hyperplane, or else their hulls.

    The rows that the verdict points to are ringed, and `row_names` label them.
    """
    plane: Any = optimum or (verdict if verdict.certificate else None)
    marked = _marked_rows(verdict, optimum, len(positive))
    rows = sample(len(positive), max_points, marked[:max_points])
    w = plane.coef if plane is not None else X.T @ np.where(positive, 1, -1) - _drift(X, positive)
    if X.shape[1] <= 2:
        points = np.pad(dense(X), [(0, 0), (0, 2 - X.shape[1])])
        normal = np.append(w, 0)[:2]
        offset = plane.intercept if plane is not None else 0.0
        labels = [*names, ""]
    else:  # w points up the page
        w = w if w.any() else main_direction(X[rows])
        points = np.column_stack([X @ main_direction(X[rows], w), X @ unit(w)])
        normal = np.array([0, w @ unit(w)])
        offset = 0.0
        labels = [say("other_direction"), say("between_means")]
        if plane is not None:
            points[:, 1] += plane.intercept / (normal[1] or 1)
            labels = [say("across_w"), say("distance")]
    origin = np.zeros((0 if verdict.fit_intercept else 1, 2))  # shown if the plane must pass it
    window = Window.around(np.vstack([points, origin]), to_scale=X.shape[1] == 2)
    key = style.scatter(ax, points[rows], positive[rows], classes)
    if plane is not None:
        key += _margin(ax, window, normal, offset, optimum is not None, say)
    else:
        key += _hulls(ax, points, positive, verdict, say)
    if len(marked):
        rings = style.rings(ax, points[marked[:max_points]], 1.3 * style.dot_size(len(rows)))
        role = "witness" if isinstance(verdict, Separability) else "marked"
        key.append((rings, say("support_vector" if optimum else role)))
    window.show(ax)
    if not optimum and 0 < len(marked) <= NAMED_POINTS:
        style.name_points(ax, points[marked], row_names or list(map(row_name, marked)))
    if X.shape[1] == 1:
        ax.set_yticks([])
    title = _title(verdict, optimum, say) if isinstance(verdict, Separability) else ""
    if len(rows) < len(positive):
        title += "\n" + say("sampled", shown=f"{len(rows):,}", rows=len(positive)).rstrip(".")
    style.label(ax, labels[0], labels[1], title)
    style.legend(ax, key)


def _marked_rows(
    verdict: Verdict, optimum: MaxMargin | None, n_rows: int
) -> np.ndarray | list[int]:
    """The rows to ring: the support vectors, or those that the verdict points to.

    There are none if it has a hyperplane and points to every row.
    """
    if optimum:
        return optimum.support
    rows = verdict.witness if isinstance(verdict, Separability) else verdict.rows
    if rows is None or (verdict.certificate and len(rows) == n_rows):
        return []
    return rows


def _drift(X: Matrix, positive: np.ndarray) -> np.ndarray:
    """ȳ·Σx, which taken from Σ y·x leaves a multiple of the difference of the class means."""
    return X.T @ np.full(len(positive), 2 * positive.mean() - 1)


def _title(verdict: Separability, optimum: MaxMargin | None, say: Language) -> str:
    if verdict.separable:
        if optimum:
            return say("short_widest", margin=f"{optimum.margin:.4g}")
        return say("short_separable")
    if not verdict.exact:
        return say("short_inexact")
    return say("short_meet" if verdict.fit_intercept else "short_origin")


def _margin(
    ax: Axes, window: Window, w: np.ndarray, b: float, is_max_margin: bool, say: Language
) -> style.Key:
    """Draw a hyperplane and its two sides. A maximum margin is drawn too, in white."""
    x, y, nodes = window.grid(2)
    scores = nodes @ w + b
    margin = 1 if is_max_margin else 0
    shade(ax, x, y, -scores - margin, 0)
    shade(ax, x, y, scores - margin, 1)
    key: style.Key = [(outline(ax, zero_lines(x, y, scores)), say("hyperplane"))]
    if is_max_margin:
        edges = zero_lines(x, y, scores - 1) + zero_lines(x, y, scores + 1)
        key.append((outline(ax, edges, linewidth=0.9, linestyle="--"), say("margin")))
    return key


def _corners(points: np.ndarray) -> np.ndarray:
    """The corners of the points' convex hull."""
    try:
        return points[ConvexHull(points).vertices]
    except QhullError:  # the points lie on a line
        return points[np.lexsort(points.T)[[0, -1]]]


def _hulls(
    ax: Axes, points: np.ndarray, positive: np.ndarray, verdict: Verdict, say: Language
) -> style.Key:
    """Draw each class's convex hull, and mark the origin or a point that lies in both."""
    for k in (0, 1):
        corners, colour = _corners(points[positive == k]), style.colour(k)
        ax.fill(*corners.T, facecolor=to_rgba(colour, 0.12), edgecolor=colour, linewidth=1.5)
    if not verdict.fit_intercept:
        return [(ax.scatter(0, 0, s=120, marker="+", color=style.INK, zorder=6), say("origin"))]
    if not (isinstance(verdict, Separability) and verdict.exact and verdict.weights):
        return []
    # Each class's weights sum to 1, and the two weighted means are one point.
    x, y = np.array(verdict.weights, float) @ points[verdict.witness] / 2
    star = ax.scatter(x, y, s=260, marker="*", color="#F0E442", edgecolors=style.INK, zorder=6)
    return [(star, say("both_hulls"))]
