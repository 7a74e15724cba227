"""The estimators that learn in the primal, row by row."""

from typing import Any, Self, cast

import numpy as np

from .._base.errors import InputError
from .._core.algorithms.batch import BatchRule, BatchSettings
from .._core.algorithms.error_correction import ErrorCorrection, ErrorCorrectionSettings
from .._core.algorithms.primal import (
    Averaged,
    AveragedSettings,
    Primal,
    PrimalSettings,
    Voted,
    VotedSettings,
)
from .._core.models.linear import LinearModel
from .._core.models.sparsified import SparsifiedModel
from .._core.training.start import Start
from .base import Online
from .hyperplanes import Hyperplanes


class Linear(Hyperplanes):
    """An estimator that learns one hyperplane per class, from zero or from given weights."""

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Train from zero, or from the given weights. If the call fails, the model is as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, features)
        y : array of shape (rows,)
            The labels, of any type that sorts.
        coef_init, intercept_init : optional
            The starting w and b, shaped as `coef_` and `intercept_`.
        sample_weight : array of shape (rows,), optional
            It multiplies each row's step.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, (coef_init, intercept_init))


class LinearClassifier(Linear, Online):
    """A linear estimator that learns row by row, and so can go on with `partial_fit`."""

    def sparsify(self) -> Self:
        """Keep only the weights that are not zero, and give `coef_` as a sparse matrix.

        Training makes them dense again.
        """
        model = cast(LinearModel, self._fitted.densified())
        return self._adopt(SparsifiedModel.of(model))

    def densify(self) -> Self:
        """Keep the weights in arrays again."""
        return self._adopt(self._fitted.densified())


class Perceptron(LinearClassifier, PrimalSettings):
    """The primal form: whenever y·(w·x + b) ≤ 0, w += η·y·x and b += η·y.

    It takes scikit-learn's arguments, with the same meaning.

    Parameters
    ----------
    eta0 : float, default=1.0
        The learning rate η.
    max_iter : int, default=1000
        The most epochs. Reaching it unconverged warns.
    max_updates : int, optional
        Stop `fit` after so many updates. One-vs-rest first finishes the row that it is on.
    tol : "auto", float or None, default="auto"
        "auto" stops data of 10,000 rows or more once the updates per epoch stop falling, and
        never cuts smaller data short. A number is scikit-learn's rule on the loss. None is no
        rule. Without a penalty, training always stops at the first pass with no update.
    n_iter_no_change : int, default=5
        Epochs without progress before `tol` or `early_stopping` stops training.
    early_stopping : bool, default=False
        Judge progress by accuracy on rows set aside. Then tol="auto" means 1e-3.
    validation_fraction : float, default=0.1
        The share of rows set aside.
    penalty : None, "l2", "l1" or "elasticnet", default=None
        Shrink the weights after each row.
    alpha : float, default=0.0001
        The penalty's strength.
    l1_ratio : float, default=0.15
        L1's share of the elastic net.
    margin : float or "auto", default=0.0
        Update while y·s ≤ margin. "auto" is relative to the rows seen so far.
    multi_class : "ovr" or "joint", default="ovr"
        One problem per class, or the true class against its best rival.
    init : "zeros" or "random", default="zeros"
        Random weights are normal, with deviation 0.01.
    fit_intercept : bool, default=True
        If False, b stays 0.
    shuffle : bool, "blocks" or "mistakes", default=True
        Visit the rows in a new order each epoch. "blocks" is faster on large data: it visits
        short runs of rows in random order, and mixes them within a window. Data under 8 MB, the
        dual form and `trace` get the full shuffle. With "mistakes", each update takes a random
        one of the rows that are wrong then, and an epoch is as many draws as there are rows.
    tie : "update", "positive" or "negative", default="update"
        What a score of exactly 0 means. "update" always updates, and predicts +1. The others
        predict that sign, and update only if it is wrong.
    random_state : int, generator or None, default=0
        The seed of that order, and of random starting weights.
    class_weight : dict, "balanced" or None, default=None
        Multiply each class's steps. "balanced" gives the rarer classes longer ones.
    warm_start : bool, default=False
        Start each `fit` from the last one's weights. Each `fit` shuffles as a first one does.
    n_jobs : int or None, default=None
        The most threads for one-vs-rest on dense data, each with at least eight classes. The
        result does not depend on it, beyond the rounding of an L1 penalty.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    coef_ : ndarray of shape (hyperplanes, features)
        w. Two classes have one hyperplane, and more have one each. It can be assigned.
    intercept_ : ndarray of shape (hyperplanes,)
        b. It can be assigned.
    classes_ : ndarray
        The labels, sorted. Of two, the second is the positive class.
    n_iter_ : int
        The epochs of the last call.
    n_updates_ : int
        The updates so far.
    converged_ : bool
        Whether the last pass made no update, and the model gets every training row right.
    stop_reason_ : str
        "converged", "tol", "early_stopping", "max_iter", "max_updates", "budget", "partial_fit"
        or "assigned".
    history_ : dict of ndarray
        For each epoch of the last call: the `updates`, and the `loss` summed as each row was met.
    t_ : float
        One more than the number of rows seen, as in scikit-learn.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if it has any.

    References
    ----------
    Li Hang, Statistical Learning Methods, chapter 2.

    Examples
    --------
    >>> from rosenblatt import Perceptron
    >>> model = Perceptron(shuffle=False).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_, model.intercept_, model.n_updates_, model.converged_
    (array([[1., 1.]]), array([-3.]), 7, True)
    """

    _algorithm = Primal

    def _start(self, requested: Start, classes: np.ndarray) -> Start:
        """The requested w and b. With `warm_start`, the last fit's stand in for any not given."""
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return requested
        if not np.array_equal(classes, self.classes_):
            raise InputError(
                f"warm_start needs the classes of the last fit, {self.classes_.tolist()}, not "
                f"{classes.tolist()}. partial_fit can add classes."
            )
        if self.n_features_in_ != self._model.n_features:
            raise InputError(
                f"X has {self.n_features_in_} features, but warm_start needs the "
                f"{self._model.n_features} of the last fit."
            )
        w, b = requested
        if w is None:
            w, _ = self._hyperplanes()
        if b is None:
            b = self.intercept_
        return w, b


class AveragedPerceptron(LinearClassifier, AveragedSettings):
    """The mean of the perceptron's weights after every row: the one to use on noisy data.

    It runs all its epochs, and ends with `stop_reason_` "budget".

    Parameters
    ----------
    max_iter : int, default=30
        The number of epochs.
    margin : "auto" or float, default="auto"
        Update while y·s ≤ margin. "auto" is half of η times the mean ‖x̂‖² of the rows so far.
    multi_class : "joint" or "ovr", default="joint"
        The true class against its best rival, or one problem per class.
    half_life : float, default=None
        Let the mean fade: the weights after a row count half as much so many rows later.
    rivals : int, default=1
        The most wrong classes that share a joint update, among those inside the margin.
    relative_margin : float, default=None
        With `margin="auto"`, the margin in multiples of η times the mean ‖x̂‖². None is 0.5, or 2
        for several labels on a row.
    intercept_step : float, default=1.0
        How far an update moves b, beside a step of η. Rows of length 1 learn better with 0.1.
    eta0, fit_intercept, shuffle, random_state, class_weight, init, n_jobs, verbose
        As in `Perceptron`.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The mean w and b.
    classes_, n_iter_, n_updates_, converged_, stop_reason_, history_, t_
        As in `Perceptron`.

    References
    ----------
    Freund and Schapire, Large Margin Classification Using the Perceptron Algorithm, 1999.

    Examples
    --------
    >>> from rosenblatt import AveragedPerceptron
    >>> model = AveragedPerceptron().partial_fit([[1, 0]], ["cat"])
    >>> model.partial_fit([[0, 1], [-1, -1]], ["dog", "ant"]).classes_.tolist()
    ['ant', 'cat', 'dog']
    """

    _algorithm = Averaged


class VotedPerceptron(Online, VotedSettings):
    """Every weight vector of the run votes sign(s), weighted by the rows it survived.

    `decision_function` is the vote, from −1 to 1. Beyond two classes it is one-vs-rest. Memory
    and the time to predict grow with the number of updates.

    Parameters
    ----------
    max_iter : int, default=10
        The number of epochs.
    margin, eta0, fit_intercept, shuffle, random_state, class_weight, verbose
        As in `Perceptron`.

    Attributes
    ----------
    classes_, n_iter_, n_updates_, converged_, stop_reason_, history_, t_
        As in `Perceptron`.

    References
    ----------
    Freund and Schapire, Large Margin Classification Using the Perceptron Algorithm, 1999.

    Examples
    --------
    >>> from rosenblatt import VotedPerceptron
    >>> VotedPerceptron().fit([[2, 1], [-1, -2]], ["up", "down"]).predict([[3, 3]]).tolist()
    ['up']
    """

    _algorithm = Voted

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on dense or sparse X."""
        return self._fit(X, y, sample_weight)


class ErrorCorrectionPerceptron(LinearClassifier, ErrorCorrectionSettings):
    """Haykin's neuron: ŵ += η(n)·(d − φ(v))·x̂. With the threshold, v = 0 is negative.

    `history_["mse"]` is each epoch's mean of (d − φ(v))². Beyond two classes there is one neuron
    per class. A smooth activation runs all its epochs.

    Parameters
    ----------
    rule : "error", "fixed", "absolute" or "normalized", default="error"
        Error correction; fixed increment (η·d·x̂ on a wrong output); absolute correction (the
        least whole η that puts the row right); or error correction with x̂ / ‖x̂‖. "fixed" and
        "absolute" need the threshold.
    activation : "threshold", "tanh", "sigmoid", "relu" or "linear", default="threshold"
        "linear" is least mean squares, with d = ±1.
        ReLU's boundary is v = ½, so its `decision_function` is v − ½.
    eta0 : float or "auto", default="auto"
        "auto" is 1 for the threshold and 0.01 for the others.
    learning_rate : "constant", "annealed", list or function, default="constant"
        "annealed" goes linearly from `eta0` to `eta_end`. A function is given n = 1, 2, … for
        each row seen. A list gives η(1), η(2), …, and its last value holds from then on.
    eta_end : float, default=1e-5
        Where an annealed rate ends.
    anneal_steps : int or None, default=None
        The rows over which to anneal; by default, those of all `max_iter` epochs.
    max_iter, init, fit_intercept, shuffle, random_state, class_weight, verbose
        As in `Perceptron`.

    Attributes
    ----------
    coef_, intercept_, classes_, n_iter_, n_updates_, converged_, stop_reason_, history_, t_
        As in `Perceptron`.

    References
    ----------
    Haykin, Neural Networks and Learning Machines, chapter 1.

    Examples
    --------
    >>> from rosenblatt import ErrorCorrectionPerceptron, datasets
    >>> X, y = datasets.logic_gate("and")
    >>> ErrorCorrectionPerceptron(rule="fixed").fit(X, y).predict(X)
    array([-1, -1, -1,  1])
    """

    _algorithm = ErrorCorrection


class BatchPerceptron(Linear, BatchSettings):
    """Haykin's batch rule: score all the rows, then ŵ += η·Σ y·x̂ over those with y·s ≤ 0.

    It stops when there are none. A step counts as one update, and a score of 0 is negative.
    Beyond two classes it is one-vs-rest.

    Parameters
    ----------
    max_iter : int, default=1000
        The most passes over the rows, each of which makes one step.
    eta0, fit_intercept, init, random_state, class_weight, verbose
        As in `Perceptron`.

    Attributes
    ----------
    coef_, intercept_, classes_, n_iter_, n_updates_, converged_, stop_reason_, history_, t_
        As in `Perceptron`.

    References
    ----------
    Haykin, Neural Networks and Learning Machines, chapter 1.

    Examples
    --------
    >>> from rosenblatt import BatchPerceptron, datasets
    >>> model = BatchPerceptron().fit(*datasets.textbook())
    >>> model.coef_, model.intercept_, model.n_updates_
    (array([[3., 1.]]), array([-7.]), 12)
    """

    _algorithm = BatchRule
