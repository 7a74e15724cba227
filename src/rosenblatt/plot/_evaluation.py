"""The pictures of a report, each on axes of its own."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._base.capabilities import require_compatible
from .._base.errors import InputError
from .._drawing import curves, style
from .._estimators.results import results_of
from .._runtime.calibration import no_probabilities
from .._tables.results.evaluation import Evaluation


def _evaluation(model: Any, X: Any, y: Any) -> Evaluation:
    result = results_of(model, X, y)
    if not isinstance(result, Evaluation):
        require_compatible("curves", "several labels")
    assert isinstance(result, Evaluation)
    return result


def _ranking(result: Evaluation) -> tuple[np.ndarray, np.ndarray]:
    """The counts of false and true positives as the threshold falls."""
    counts = result.ranking.curve(result.positive) if len(result.classes) == 2 else None
    if counts is None:
        raise InputError("This curve needs a model of two classes, and some rows of each.")
    return counts


def roc(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Draw the ROC curve of the positive class, which by default is the rarer.

    Parameters
    ----------
    model : a fitted estimator or `TableModel`, of two classes
    X, y
        Labelled rows, as for `evaluate`.
    ax : Matplotlib axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from rosenblatt import TableModel, datasets, plot
    >>> X, y = datasets.double_moon(distance=-4)
    >>> ax = plot.roc(TableModel().fit(X, y), X, y)
    """
    result = _evaluation(model, X, y)
    counts = _ranking(result)
    ax = style.axes(ax)
    curves.roc(ax, *counts, result.ranking.auc or 0.0)
    return ax


def precision_recall(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Draw precision against recall for the positive class, which by default is the rarer.

    Parameters
    ----------
    model : a fitted estimator or `TableModel`, of two classes
    X, y
        Labelled rows, as for `evaluate`.
    ax : Matplotlib axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from rosenblatt import TableModel, datasets, plot
    >>> X, y = datasets.double_moon(distance=-4)
    >>> ax = plot.precision_recall(TableModel().fit(X, y), X, y)
    """
    result = _evaluation(model, X, y)
    counts = _ranking(result)
    ax = style.axes(ax)
    curves.precision_recall(ax, *counts)
    return ax


def calibration(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Draw how often each stated probability came true.

    Of two classes it is the second's probability, and of more the likeliest class's.

    Parameters
    ----------
    model : a fitted estimator or `TableModel`, which gives probabilities
    X, y
        Labelled rows, as for `evaluate`.
    ax : Matplotlib axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from rosenblatt import TableModel, datasets, plot
    >>> X, y = datasets.double_moon(distance=-4)
    >>> ax = plot.calibration(TableModel(probability=True).fit(X, y), X, y)
    """
    result = _evaluation(model, X, y)
    if not result.reliability.any():
        raise no_probabilities()
    ax = style.axes(ax)
    curves.calibration(ax, *result.reliability)
    return ax


def confusion(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Draw the confusion matrix. Its rows are the true classes, and its columns the predicted.

    Parameters
    ----------
    model : a fitted estimator or `TableModel`
    X, y
        Labelled rows, as for `evaluate`.
    ax : Matplotlib axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from rosenblatt import TableModel, datasets, plot
    >>> X, y = datasets.double_moon(distance=-4)
    >>> ax = plot.confusion(TableModel().fit(X, y), X, y)
    """
    result = _evaluation(model, X, y)
    ax = style.axes(ax)
    curves.confusion(ax, np.array(list(result.confusion())), result.labels)
    return ax
