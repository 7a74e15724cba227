"""The estimators that learn one α per row, and the Gram matrix."""

from typing import Any, Self, cast

import numpy as np

from .._base.errors import InputError
from .._core.algorithms.base import Algorithm
from .._core.algorithms.dual import (
    Dual,
    DualSettings,
    Gamma,
    KernelChoice,
    KernelDual,
    KernelSettings,
)
from .._core.models.base import Model
from .._core.models.batch import Batch
from .._core.models.kernel import KernelModel, choose_kernel
from .._core.models.matrices import Matrix, dense, require_finite
from .._core.training.dual import continue_dual
from .base import Online
from .hyperplanes import Hyperplanes
from .inputs import as_matrix


class _Dual(Hyperplanes):
    """An estimator whose model is a weighted sum over its support vectors."""

    kernel: KernelChoice

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on dense or sparse X, or on its Gram matrix if the kernel is "precomputed"."""
        return self._fit(X, y, sample_weight)

    @property
    def support_(self) -> np.ndarray:
        """The indices of the training rows with α ≠ 0."""
        return cast(KernelModel, self._fitted).support

    @property
    def support_vectors_(self) -> Matrix:
        """The training rows with α ≠ 0."""
        return cast(KernelModel, self._fitted).vectors

    @property
    def dual_coef_(self) -> np.ndarray:
        """αⱼ·yⱼ, of shape (hyperplanes, support vectors)."""
        weights = self._fitted.weights
        w, _ = weights.output()
        return w * weights.unit

    @property
    def alpha_(self) -> np.ndarray:
        """α for every training row: shape (rows,) for two classes, else (classes, rows)."""
        n_rows = cast(KernelModel, self._fitted).n_rows
        alpha = np.zeros((len(self.intercept_), n_rows))
        alpha[:, self.support_] = np.abs(self.dual_coef_)
        return alpha[0] if len(alpha) == 1 else alpha


class DualPerceptron(_Dual, DualSettings):
    """The dual form: whenever yᵢ·(Σⱼ αⱼ·yⱼ·G[j, i] + b) ≤ 0, αᵢ += η and b += η·yᵢ.

    With the linear kernel it makes the primal form's updates, and has `coef_`.

    Parameters
    ----------
    kernel : "linear", "poly", "rbf", "precomputed" or function, default="linear"
        "poly" is (γ·x·z + coef0)^degree, and "rbf" is exp(−γ‖x − z‖²). A function takes two
        matrices and returns the kernel of each pair of rows; its model cannot be saved.
    gamma : "scale", "auto" or float, default="scale"
        "scale" is 1 / (features · X.var()), and "auto" is 1 / features.
    degree : int, default=3
        The polynomial kernel's degree.
    coef0 : float, default=1.0
        The polynomial kernel's constant.
    cache_size : float, default=512
        The most megabytes for the Gram matrix. Rows of it that are not kept are computed again.
    average : bool, default=False
        Return the mean α after every row, and run all the epochs.
    max_iter, margin, multi_class, eta0, fit_intercept, shuffle, random_state, class_weight, verbose
        As in `Perceptron`.

    Attributes
    ----------
    alpha_ : ndarray of shape (rows,), or (classes, rows) beyond two classes
        α for every training row.
    support_, support_vectors_
        The indices of the training rows with α ≠ 0, and those rows.
    dual_coef_ : ndarray of shape (hyperplanes, support vectors)
        αⱼ·yⱼ.
    coef_, intercept_ : ndarray
        w, with the linear kernel only, and b.
    classes_, n_iter_, n_updates_, converged_, stop_reason_, history_, t_
        As in `Perceptron`.

    References
    ----------
    Li Hang, Statistical Learning Methods, chapter 2.

    Examples
    --------
    >>> from rosenblatt import DualPerceptron, datasets
    >>> DualPerceptron(shuffle=False).fit(*datasets.textbook()).alpha_
    array([2., 0., 5.])
    """

    _algorithm = Dual


class KernelPerceptron(_Dual, Online, KernelSettings):
    """The dual form, set up for real data: rbf, averaged, joint multiclass, four epochs.

    It keeps only its support vectors. In `partial_fit`, gamma="scale" is measured on the first
    batch.

    Parameters
    ----------
    kernel : "linear", "poly", "rbf", "precomputed" or function, default="rbf"
        As in `DualPerceptron`.
    max_iter : int, default=4
        The number of epochs. With many classes, ten can be a point or two more accurate.
    average : bool, default=True
        Return the mean α after every row.
    multi_class : "joint" or "ovr", default="joint"
        The true class against its best rival, or one problem per class.
    gamma, degree, coef0, cache_size
        As in `DualPerceptron`.
    margin, eta0, fit_intercept, shuffle, random_state, class_weight, verbose
        As in `Perceptron`.

    Attributes
    ----------
    alpha_, support_, support_vectors_, dual_coef_, coef_, intercept_
        As in `DualPerceptron`.
    classes_, n_iter_, n_updates_, converged_, stop_reason_, history_, t_
        As in `Perceptron`.

    Examples
    --------
    >>> from rosenblatt import KernelPerceptron, datasets
    >>> X, y = datasets.double_moon(distance=-4)
    >>> KernelPerceptron().fit(X, y).score(X, y) > 0.97
    True
    """

    _algorithm = KernelDual

    def _learn(self, algorithm: Algorithm, model: Model, batch: Batch) -> None:
        trained = continue_dual(cast(Dual, algorithm), cast(KernelModel, model), batch)
        self._adopt(trained, algorithm)


def gram_matrix(
    X: Any,
    Y: Any = None,
    *,
    kernel: KernelChoice = "linear",
    gamma: Gamma = "scale",
    degree: int = 3,
    coef0: float = 1.0,
) -> np.ndarray:
    """The kernel of each pair of rows: G[i, j] = K(X[i], Y[j]).

    Parameters
    ----------
    X : array or sparse matrix
    Y : array or sparse matrix, optional
        By default, X.
    kernel, gamma, degree, coef0
        As in `DualPerceptron`. gamma="scale" is measured on Y, so `gram_matrix(test, train)` goes
        with `gram_matrix(train)`.

    Returns
    -------
    ndarray of shape (rows of X, rows of Y)

    Examples
    --------
    >>> from rosenblatt import gram_matrix
    >>> gram_matrix([[3, 3], [4, 3], [1, 1]])
    array([[18., 21.,  6.],
           [21., 25.,  7.],
           [ 6.,  7.,  2.]])
    """
    Dual(kernel=kernel, gamma=gamma, degree=degree, coef0=coef0).checked()
    X = as_matrix(X)
    Y = X if Y is None else as_matrix(Y)
    require_finite(X)
    require_finite(Y)
    if kernel == "precomputed":
        return dense(X)
    if X.shape[1] != Y.shape[1]:
        raise InputError(f"X has {X.shape[1]} features, but Y has {Y.shape[1]}.")
    return choose_kernel(Y, kernel, gamma, degree, coef0).against(Y)(X)
