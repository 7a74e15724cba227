"""The pocket algorithm's estimator."""

from typing import Any, Self, cast

import numpy as np

from .._core.algorithms.pocket import Pocket, PocketSettings
from .._core.models.linear import PocketModel
from .hyperplanes import Hyperplanes


class PocketPerceptron(Hyperplanes, PocketSettings):
    """Draw rows at random, update on mistakes, and keep the weights with the fewest errors.

    It stops early at zero errors. Beyond two classes it is one-vs-rest. In `history_` an epoch is
    as many draws as there are rows, and `record` is the pocket's error count at its end.

    Parameters
    ----------
    n_draws : int, default=10000
        The book's T. The draws are `numpy.random.default_rng(random_state).integers(N, size=T)`.
    refine : int, default=0
        Line searches on the error count, from the pocket. The result is never worse.
    max_updates : int, optional
        Stop each hyperplane after so many updates, if the draws last that long.
    shuffle : bool or "mistakes", default=True
        True draws the rows at random, and False takes them in turn. With "mistakes", each of the
        `n_draws` is a random one of the rows that are wrong then.
    tie : "positive", "negative" or "update", default="positive"
        As in `Perceptron`. The default is the book's sign(0) = +1.
    eta0, fit_intercept, random_state, verbose
        As in `Perceptron`.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The w and b in the pocket.
    n_errors_ : int
        The training rows that they get wrong.
    path_ : dict of ndarray
        The run before refining, at every new record and at up to 100 other updates. After `draw`
        draws, the running weights of hyperplane `plane` made `errors` errors, and the pocket's
        made `record`.
    classes_, n_iter_, n_updates_, converged_, stop_reason_, history_, t_
        As in `Perceptron`.

    References
    ----------
    Li and Lin, Optimizing 0/1 Loss for Perceptrons by Random Coordinate Descent, 2007.

    Examples
    --------
    >>> from rosenblatt import PocketPerceptron, datasets
    >>> PocketPerceptron().fit(*datasets.xor()).n_errors_
    1
    """

    _algorithm = Pocket

    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None) -> Self:
        """Train on dense or sparse X. Given weights start in the pocket, with their own errors."""
        return self._fit(X, y, None, (coef_init, intercept_init))

    @property
    def n_errors_(self) -> int:
        """The training rows that this model gets wrong."""
        n_errors = cast(PocketModel, self._fitted).n_errors
        if n_errors is None:
            raise AttributeError("n_errors_ is not known for weights that were assigned.")
        return n_errors

    @property
    def path_(self) -> dict[str, np.ndarray]:
        """The run before refining, at every new record and at up to 100 other updates.

        After `draw` draws, the running weights of hyperplane `plane` made `errors` errors, and
        the pocket's made `record`.
        """
        return cast(PocketModel, self._fitted).path
