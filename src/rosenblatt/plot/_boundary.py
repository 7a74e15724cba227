"""A fitted estimator's boundary among its points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._base.capabilities import require_compatible
from .._base.errors import InputError
from .._base.text import listed
from .._core.models.base import Model
from .._drawing import style
from .._drawing.boundary import draw, support_of
from .._drawing.regions import outline, zero_lines
from .._drawing.view import MAX_POINTS, Window, axis_names, sample
from .._estimators.base import Classifier
from .._estimators.inputs import as_labels
from .._estimators.linear import Perceptron
from .._estimators.table import TableModel
from .._proofs.results import MaxMargin
from .._tables.results.report import encoded_names


def boundary(
    estimator: Any,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    max_points: int = MAX_POINTS,
) -> Axes:
    """Draw the points, each class's region, the boundary, its normal w, and the mistakes.

    With other than two features the vertical axis is the score, so the boundary drawn is still
    the true one. With more than two classes too, it is the true class's lead over its best rival.

    Parameters
    ----------
    estimator : a fitted estimator, or the result of `max_margin` or `datasets.bayes_classifier`
        The dual forms' support vectors are ringed, if X is what they were trained on.
    X, y : rows as `predict` takes them, and their labels
    ax : Matplotlib axes, optional
    feature_names : sequence of str, optional
        By default, a data frame's own.
    max_points : int, default=1500
        More rows are sampled, and the title says so.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from rosenblatt import KernelPerceptron, datasets, plot
    >>> X, y = datasets.xor()
    >>> plot.boundary(KernelPerceptron(max_iter=20).fit(X, y), X, y).get_title()
    '0 mistakes in 4 rows'
    """
    # A bare hyperplane, such as `max_margin` gives, is drawn as a perceptron with its weights.
    line = estimator if getattr(estimator, "coef", None) is not None else None
    if line is not None:
        estimator = Perceptron()
        estimator.coef_, estimator.intercept_ = line.coef, line.intercept
        estimator.classes_ = np.unique(as_labels(y, None))
    model = model_of(estimator)
    if model.multi_label:
        require_compatible("boundary", "several labels")
    if isinstance(estimator, TableModel):
        matrix = estimator._features(X)
        if feature_names is None and model.n_features <= 2:
            feature_names = encoded_names(estimator._saved.table_encoding())
    else:
        matrix = estimator._matrix(X)
    names = axis_names(feature_names, model.n_features, X)
    count = matrix.shape[0]
    labels = as_labels(y, count)
    rows = sample(count, max_points)
    places = {label: k for k, label in enumerate(model.classes.tolist())}
    drawn = labels[rows].tolist()
    if unknown := [label for label in dict.fromkeys(drawn) if label not in places]:
        raise InputError(f"y has labels outside the model's classes: {listed(unknown)}.")
    targets = np.array([places[label] for label in drawn])
    support = getattr(line, "support", support_of(model, matrix))
    ax = style.axes(ax)
    draw(ax, model, matrix[rows], targets, list(places), names, count, np.isin(rows, support))
    if isinstance(line, MaxMargin):
        _margins(ax, model)
    return ax


def _margins(ax: Axes, model: Model) -> None:
    """Draw the lines on which the score is ±1."""
    corners = np.transpose([ax.get_xlim(), ax.get_ylim()])
    x, y, nodes = Window(corners[0], corners[1], False).grid(2)
    scores = model.scores(nodes) if model.n_features == 2 else y
    edges = zero_lines(x, y, scores - 1) + zero_lines(x, y, scores + 1)
    outline(ax, edges, linewidth=0.9, linestyle="--")


def model_of(estimator: Any) -> Model:
    """The model inside a fitted estimator or `TableModel`."""
    estimator = estimator.estimator_ if isinstance(estimator, TableModel) else estimator
    if not isinstance(estimator, Classifier):
        raise TypeError(f"This plot needs a rosenblatt estimator, not {type(estimator).__name__}.")
    return estimator._fitted
