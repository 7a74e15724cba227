"""Looking inside a run: its steps, and the book's loss."""

from fractions import Fraction
from typing import Any

import numpy as np
from sklearn.base import clone

from .._base.capabilities import require_compatible
from .._base.catalogue import Language
from .._base.errors import InputError
from .._classroom.traces.exact import has_fractions
from .._classroom.traces.recording import TraceRequest, record
from .._classroom.traces.results import Trace
from .._proofs.inputs.given import numbers_as_given
from .._runtime.targets import LabelSets
from .base import Classifier
from .inputs import as_labels


def trace(
    estimator: Any,
    X: Any,
    y: Any,
    order: Any = None,
    max_steps: int = 1000,
    *,
    coef_init: Any = None,
    intercept_init: Any = None,
    decimals: bool = False,
    visits: bool = False,
    lang: str = "en",
    repeat: bool = False,
    classes: Any = None,
    positive: Any = None,
) -> Trace:
    """Record a run of any rosenblatt estimator, which is itself left as it is.

    Parameters
    ----------
    estimator : a rosenblatt estimator
    X, y : the rows and their labels
        There may be any number of classes, even one. A `Fraction` anywhere makes the run exact.
    order : sequence of int, optional
        Row indices, from 0, to visit once each in place of the epochs or the random draws.
    max_steps : int, default=1000
        The most updates to record. A trace that was cut short says so, and is `truncated`.
    coef_init, intercept_init : optional
        Starting weights, for the estimators whose `fit` takes them.
    decimals : bool, default=False
        Work in exact fractions, where a float means the decimal that was typed.
    visits : bool, default=False
        List every row that was visited, not only those that caused an update.
    lang : "en" or "zh", default="en"
        The language of its tables and of `plot.animate`.
    repeat : bool, default=False
        Take `order` again and again, until a pass makes no update.
    classes : sequence, optional
        All the labels, even those that no row has, in the order of the weights' rows.
    positive : optional
        The label that is +1. All others are then −1. By default it is the last in sorted order.

    Returns
    -------
    Trace
        Averaged and voted runs show their running weights. Unshuffled, it stops at a cycle.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, trace
    >>> run = trace(Perceptron(shuffle=False), *datasets.textbook())
    >>> [step.index + 1 for step in run.steps]
    [1, 3, 3, 3, 1, 3, 3]
    """
    if not isinstance(estimator, Classifier):
        raise TypeError(f"trace needs a rosenblatt estimator, not {type(estimator).__name__}.")
    if not isinstance(max_steps, int | np.integer) or max_steps < 1:
        raise InputError(f"max_steps must be an integer ≥ 1, not {max_steps!r}.")
    fresh = clone(estimator)
    present_classes, batch = fresh._batch(X, y)
    if isinstance(batch.targets, LabelSets):
        require_compatible("trace", "several labels")
    if order is not None:
        order = _checked_order(order, len(batch.targets))
    algorithm = fresh._configured()
    start = estimator._start((coef_init, intercept_init), present_classes)
    settings = [
        value for value in algorithm.values().values() if isinstance(value, Fraction | list | tuple)
    ]
    as_fractions = has_fractions(X, *start, *settings)

    def exact_rows() -> Any:
        return X if hasattr(X, "tocsr") else numbers_as_given(X, True)

    exact = exact_rows if decimals or as_fractions else None
    request = TraceRequest(
        order,
        max_steps,
        start,
        visits,
        exact,
        as_fractions,
        Language(lang),
        repeats=repeat,
        classes=None if classes is None else np.asarray(classes, object).tolist(),
        positive=positive,
    )
    return record(algorithm, present_classes, batch, request)


def _checked_order(order: Any, n_rows: int) -> np.ndarray:
    indices = np.asarray(order)
    are_integers = indices.ndim == 1 and len(indices) and indices.dtype.kind in "iu"
    if not are_integers or indices.min() < 0 or indices.max() >= n_rows:
        raise InputError(f"order must list row indices from 0 to {n_rows - 1}.")
    return indices


def perceptron_loss(estimator: Any, X: Any, y: Any) -> float:
    """The book's loss: −Σ y·s over the rows with y·s ≤ 0.

    Beyond two classes it is summed over the one-vs-rest problems; for a joint model, s is the
    true class's lead over its best rival.

    Parameters
    ----------
    estimator : a fitted rosenblatt estimator
    X, y : rows and their labels

    Returns
    -------
    float

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, perceptron_loss
    >>> model = Perceptron(shuffle=False).fit(*datasets.textbook())
    >>> perceptron_loss(model, [[1, 1], [4, 3]], [1, 1])
    1.0
    """
    scores = np.asarray(estimator.decision_function(X), np.float64)
    truth = as_labels(y, len(scores))[:, None] == estimator.classes_
    if not truth.any(axis=1).all():
        raise InputError(
            f"y has labels outside the model's classes, {estimator.classes_.tolist()}."
        )
    if scores.ndim == 1:
        margins = np.where(truth[:, 0], -scores, scores)
    elif getattr(estimator, "multi_class", "ovr") == "joint":
        margins = scores[truth] - np.where(truth, -np.inf, scores).max(axis=1)
    else:
        margins = np.where(truth, scores, -scores)
    return float(np.maximum(0, -margins).sum()) + 0.0  # adding 0 turns −0.0 into 0.0
