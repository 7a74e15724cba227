"""The textbooks' data sets. Each function returns (X, y), with y = ±1.

>>> from rosenblatt import datasets
>>> X, y = datasets.double_moon(200, distance=1)
>>> X.shape
(200, 2)
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ._base.errors import InputError

__all__ = [
    "bayes_classifier",
    "double_moon",
    "logic_gate",
    "separable",
    "textbook",
    "two_gaussians",
    "xor",
]

_Data = tuple[np.ndarray, np.ndarray]
_GATES = {
    "and": (0, 0, 0, 1),
    "or": (0, 1, 1, 1),
    "nand": (1, 1, 1, 0),
    "nor": (1, 0, 0, 0),
    "xor": (0, 1, 1, 0),
    "xnor": (1, 0, 0, 1),
}
_MEANS = ((-1.0, 0.0), (1.0, 0.0))


def textbook() -> _Data:
    """Li Hang's example: (3, 3) and (4, 3) against (1, 1).

    Returns
    -------
    X : ndarray of shape (3, 2)
    y : ndarray of −1 and +1

    Examples
    --------
    >>> textbook()[1]
    array([ 1,  1, -1])
    """
    return np.array([[3.0, 3.0], [4.0, 3.0], [1.0, 1.0]]), np.array([1, 1, -1])


def logic_gate(name: str) -> _Data:
    """The truth table of a gate on the inputs 0 and 1. True is +1.

    Parameters
    ----------
    name : "and", "or", "nand", "nor", "xor" or "xnor"

    Returns
    -------
    X : ndarray of shape (4, 2)
    y : ndarray of −1 and +1

    Examples
    --------
    >>> logic_gate("or")[1]
    array([-1,  1,  1,  1])
    """
    if name.lower() not in _GATES:
        raise InputError(f"There is no gate {name!r}. Choose from {', '.join(_GATES)}.")
    inputs = np.array(list(itertools.product([0.0, 1.0], repeat=2)))
    return inputs, 2 * np.array(_GATES[name.lower()]) - 1


def xor() -> _Data:
    """The four points that no line separates.

    Returns
    -------
    X : ndarray of shape (4, 2)
    y : ndarray of −1 and +1

    Examples
    --------
    >>> xor()[1]
    array([-1,  1,  1, -1])
    """
    return logic_gate("xor")


def _labels(n_samples: int, random_state: Any) -> tuple[np.ndarray, np.random.Generator]:
    """Shuffled labels, half +1 and half −1, and the generator from which to draw their rows."""
    if n_samples < 2:
        raise InputError(f"Two classes need n_samples ≥ 2, not {n_samples}.")
    generator = np.random.default_rng(random_state)
    return generator.permutation(np.resize([1, -1], n_samples)), generator


def double_moon(
    n_samples: int = 1000,
    *,
    distance: float = 1.0,
    radius: float = 10.0,
    width: float = 6.0,
    random_state: Any = 0,
) -> _Data:
    """Haykin's two half rings. The lower, class −1, is moved by (+radius, −distance).

    Parameters
    ----------
    n_samples : int, default=1000
        The rows, half in each ring.
    distance : float, default=1.0
        The vertical gap between the rings. Below zero they reach into each other.
    radius : float, default=10.0
        From a ring's centre to the middle of its band.
    width : float, default=6.0
        The band's width.
    random_state : int, generator or None, default=0
        The seed.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
    y : ndarray of −1 and +1

    Examples
    --------
    >>> X, y = double_moon(distance=1)
    >>> bool(X[y == 1, 1].min() - X[y == -1, 1].max() >= 1)
    True
    """
    y, generator = _labels(n_samples, random_state)
    r = generator.uniform(radius - width / 2, radius + width / 2, n_samples)
    angle = generator.uniform(0, np.pi, n_samples)
    X = np.column_stack([r * np.cos(angle), y * r * np.sin(angle)])
    X[y < 0] += (radius, -distance)
    return X, y


def _gaussians(means: Any, covariance: Any) -> tuple[np.ndarray, np.ndarray]:
    """The two means and their covariance, as checked arrays."""
    means = np.asarray(means, float)
    if means.ndim != 2 or len(means) != 2:
        raise InputError("means must hold two points: the mean of class −1, then that of +1.")
    width = means.shape[1]
    if covariance is None:
        return means, np.eye(width)
    covariance = np.asarray(covariance, float)
    if covariance.shape != (width, width) or not np.isfinite(covariance).all():
        raise InputError(f"covariance must be a {width} by {width} matrix of finite numbers.")
    is_symmetric = np.allclose(covariance, covariance.T, rtol=1e-9, atol=0)
    if not is_symmetric or np.linalg.eigvalsh(covariance).min() <= 0:
        raise InputError("covariance must be symmetric and positive definite.")
    return means, covariance


def _positive_pair(name: str, values: Any) -> np.ndarray:
    """The argument `name` as two positive numbers, which are 1 by default."""
    pair = np.ones(2) if values is None else np.asarray(values, float)
    if pair.shape != (2,) or not (np.isfinite(pair) & (pair > 0)).all():
        raise InputError(f"{name} must be two positive numbers: for class −1, then for +1.")
    return pair


def two_gaussians(
    n_samples: int = 1000, *, means: Any = _MEANS, covariance: Any = None, random_state: Any = 0
) -> _Data:
    """Two equally likely Gaussian classes with one covariance.

    Parameters
    ----------
    n_samples : int, default=1000
        The rows, half in each class.
    means : two points, default=((-1, 0), (1, 0))
        The mean of class −1, then that of class +1.
    covariance : square matrix, optional
        By default, the identity.
    random_state : int, generator or None, default=0
        The seed.

    Returns
    -------
    X : ndarray of shape (n_samples, features)
    y : ndarray of −1 and +1

    Examples
    --------
    >>> two_gaussians(10)[0].shape
    (10, 2)
    """
    means, covariance = _gaussians(means, covariance)
    y, generator = _labels(n_samples, random_state)
    noise = generator.standard_normal((n_samples, means.shape[1]))
    class_indices = (y + 1) // 2
    return means[class_indices] + noise @ np.linalg.cholesky(covariance).T, y


class _BayesClassifier(NamedTuple):
    """A hyperplane, and the share of the rows that it is expected to get wrong."""

    coef: np.ndarray
    intercept: float
    error: float

    def predict(self, X: Any) -> np.ndarray:
        return np.where(np.asarray(X) @ self.coef + self.intercept >= 0, 1, -1)


def bayes_classifier(
    *, means: Any = _MEANS, covariance: Any = None, priors: Any = None, costs: Any = None
) -> _BayesClassifier:
    """The best possible classifier for `two_gaussians`.

    Parameters
    ----------
    means, covariance
        As in `two_gaussians`.
    priors : two numbers, optional
        How likely class −1 is, and class +1. They must sum to 1. By default they are equal.
    costs : two numbers, optional
        What a mistake costs on a row of class −1, and on one of +1. By default they are equal.

    Returns
    -------
    classifier
        It has the hyperplane's `coef` and `intercept`, its expected `error`, and `predict(X)`.

    Examples
    --------
    >>> round(bayes_classifier().error, 4)
    0.1587
    """
    (negative, positive), covariance = _gaussians(means, covariance)
    w = np.linalg.solve(covariance, positive - negative)
    if not w.any():
        raise InputError("The two means are the same point, so no hyperplane tells them apart.")
    chances = _positive_pair("priors", (0.5, 0.5) if priors is None else priors)
    if not math.isclose(chances.sum(), 1):
        raise InputError("priors must sum to 1.")
    risks = chances * _positive_pair("costs", costs)
    shift = math.log(risks[1] / risks[0])
    # In each class the score is normal, with this deviation and a mean of shift ± deviation² / 2.
    deviation = math.sqrt(w @ (positive - negative))
    # A class's lead is how many deviations its mean score lies on its side of the boundary.
    leads = deviation / 2 + np.array([-shift, shift]) / deviation
    error = chances @ [math.erfc(lead / math.sqrt(2)) / 2 for lead in leads]
    b = shift - w @ (positive + negative) / 2
    return _BayesClassifier(w, float(b), float(error))


def separable(
    n_samples: int = 100, n_features: int = 2, *, margin: float = 0.1, random_state: Any = 0
) -> _Data:
    """Gaussian points whose maximum margin is `margin`, about a hyperplane through the origin.

    Parameters
    ----------
    n_samples : int, default=100
        The rows, half in each class.
    n_features : int, default=2
    margin : float, default=0.1
        The distance from the hyperplane to the nearest rows.
    random_state : int, generator or None, default=0
        The seed.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
    y : ndarray of −1 and +1

    Examples
    --------
    >>> from rosenblatt import max_margin
    >>> round(max_margin(*separable(margin=0.25)).margin, 9)
    0.25
    """
    if not margin > 0 or n_features < 1:
        raise InputError("margin must be positive, and n_features at least 1.")
    y, generator = _labels(n_samples, random_state)
    normal = generator.standard_normal(n_features)
    normal /= np.linalg.norm(normal)
    X = generator.standard_normal((n_samples, n_features))
    # Move each row along the normal to its class's side, at least `margin` from the hyperplane.
    heights = X @ normal
    X += np.outer(y * (np.abs(heights) + margin) - heights, normal)
    # Two rows face each other across the hyperplane, so that no other has a wider margin.
    up, down = y.argmax(), y.argmin()
    X[up] -= (X[up] @ normal - margin) * normal
    X[down] = X[up] - 2 * margin * normal
    return X, y
