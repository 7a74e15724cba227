"""A model's boundary among its points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from .._base.errors import InputError
from .._base.text import counted
from .._core.models.base import Model
from .._core.models.kernel import KernelModel
from .._core.models.matrices import Matrix, dense
from .._runtime.targets import one_each
from . import style
from .regions import TINT, outline, shade, zero_lines
from .view import Window, main_direction, sampling_note, unit


def _precomputed(model: Model) -> bool:
    return isinstance(model, KernelModel) and model.kernel.name == "precomputed"


def support_of(model: Model, X: Matrix) -> np.ndarray | list[int]:
    """The support vectors' places in X, if X is the training data."""
    if not isinstance(model, KernelModel) or X.shape[0] != model.n_rows:
        return []
    if _precomputed(model):
        return model.support
    # Rows that agree in their product with a random vector are taken to be the same.
    probe = np.random.default_rng(0).random((X.shape[1], 1))
    return model.support if np.allclose(X[model.support] @ probe, model.vectors @ probe) else []


def draw(
    ax: Axes,
    model: Model,
    X: Matrix,
    targets: np.ndarray,
    classes: Sequence[Any],
    names: list[str],
    count: int,
    support: np.ndarray | None = None,
) -> None:
    """Draw a model's boundary among the rows X, which are a sample of `count` rows.

    `support` says which of them are support vectors.
    """
    if len(classes) < 2:
        raise InputError("A boundary needs two classes, and this model has seen only one.")
    if X.shape[1] == 2 and not _precomputed(model):
        points, labels = dense(X), names
        marks = _in_the_plane(ax, model, points)
    else:
        points, labels, marks = _by_score(ax, model, X, targets, names)
    key = style.scatter(ax, points, targets, classes) + marks
    size = style.dot_size(len(points))
    if support is not None and support.any():
        key.append((style.rings(ax, points[support], size, edge=style.GREY), "support vector"))
    wrong = model.classify(X) != targets
    if wrong.any() and (len(classes) == 2 or X.shape[1] == 2):  # else they are all below the line
        key.append((style.rings(ax, points[wrong], size, "s"), "mistake"))
    title = f"{counted(int(wrong.sum()), 'mistake')} in {counted(len(points), 'row')}"
    style.label(ax, labels[0], labels[1], title + sampling_note(len(points), count))
    style.legend(ax, key)


def _threshold_of(model: Model) -> float:
    """The score on the boundary. A threshold on the probability moves it from 0."""
    if not (model.is_binary and model.calibration):
        return 0.0
    return float(np.clip(model.calibration.least_positive, -1e100, 1e100))


def _leads(scores: np.ndarray) -> np.ndarray:
    """Each class's score less its best rival's: (rows, classes)."""
    if scores.shape[1] == 1:
        return np.hstack([-scores, scores])
    second, best = np.hsplit(np.partition(scores, -2, axis=1)[:, -2:], 2)
    return scores - np.where(scores == best, second, best)


def _in_the_plane(ax: Axes, model: Model, points: np.ndarray) -> style.Key:
    """Draw the regions and the boundary of a model of two features, and return their key."""
    planes = model.hyperplanes()
    window = Window.around(points, to_scale=True)
    grid_size = 300 if planes else 120  # any other model costs more to score
    if len(model.classes) > style.NAMED_CLASSES:  # too many to outline one by one
        x, _, nodes = window.grid(grid_size)
        tints = to_rgba_array(style.COLOURS, TINT)[
            one_each(model.classify(nodes)) % len(style.COLOURS)
        ]
        edges = window.low[0], window.high[0], window.low[1], window.high[1]
        ax.imshow(tints.reshape(*x.shape, 4), extent=edges, origin="lower", aspect="auto")
        window.show(ax)
        return []
    straight = planes is not None and len(model.classes) == 2
    x, y, nodes = window.grid(2 if straight else grid_size)
    scores = model.scores(nodes)
    leads = _leads(scores - _threshold_of(model))
    if not straight:  # a vote can tie over a whole area, which belongs to the class predicted
        predicted = model.decide(scores)[:, None] == np.arange(len(model.classes))
        nudges = np.where(predicted, 1e-12, -1e-12) * np.abs(leads).max()
        leads = np.where(leads, leads, nudges)
    for k, lead in enumerate(leads.T):
        shade(ax, x, y, lead, k)
    lines = [line for lead in leads.T[1:] for line in zero_lines(x, y, lead)]
    drawn = outline(ax, lines, linewidth=1.8 if len(model.classes) == 2 else 0.8)
    window.show(ax)
    if planes and straight and lines and window.to_scale:
        w, _ = planes
        height = (window.high - window.low)[1]
        _normal(ax, lines[0], unit(w[0]) * 0.14 * height, points)
    return [(drawn, "boundary")] if lines else []


def _normal(ax: Axes, line: np.ndarray, w: np.ndarray, points: np.ndarray) -> None:
    """Draw w as an arrow from the line, at the place along it that is clearest of points."""
    feet = np.linspace(line[0], line[-1], 11)[3:-3]
    room = np.linalg.norm((feet + w)[:, None] - points, axis=2).min(axis=1)
    foot = feet[room.argmax()]
    arrow = {"arrowstyle": "-|>", "color": style.INK, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tuple(foot + w), tuple(foot), arrowprops=arrow, zorder=5)
    ax.annotate("w", tuple(foot + 1.25 * w), ha="center", va="center", weight="bold", zorder=5)


def _by_score(
    ax: Axes, model: Model, X: Matrix, targets: np.ndarray, names: list[str]
) -> tuple[np.ndarray, list[str], style.Key]:
    """Draw the boundary as a level line, in a picture where each row's height is its score.

    Returns the rows' points in that picture, the axes' labels, and the key.
    """
    is_binary = len(model.classes) == 2
    planes = model.hyperplanes() if is_binary else None
    if X.shape[1] == 1:
        across, x_label = dense(X)[:, 0], names[0]
    else:
        across = X @ main_direction(X, planes[0][0] if planes else None)
        x_label = "main direction at right angles to w" if planes else "main direction of the data"
    heights = np.empty(len(targets))
    for rows, scores in model.scores_in_blocks(X):
        true_classes = np.arange(len(scores)), targets[rows]
        heights[rows] = scores[:, 0] if is_binary else _leads(scores)[true_classes]
    points = np.column_stack([across, heights])
    threshold = _threshold_of(model)
    # A threshold far beyond all the scores is left off the picture.
    reach = np.abs(heights).max() or 1.0
    window = Window.around(
        np.vstack([points, [across[0], np.clip(threshold, -3 * reach, 3 * reach)]])
    )
    x, y, _ = window.grid(2)
    if is_binary:
        shade(ax, x, y, threshold - y, 0)
        shade(ax, x, y, y - threshold, 1)
    else:
        shade(ax, x, y, -y, -1)
    window.show(ax)
    line = outline(ax, zero_lines(x, y, y - threshold))
    if not is_binary:
        return points, [x_label, "true class's lead in score\n(mistakes lie below the line)"], []
    y_label = "score w·x + b" if planes else "score"
    return (
        points,
        [x_label, y_label],
        [(line, f"boundary, at {threshold:.3g}" if threshold else "boundary")],
    )
