"""What all the estimators share."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter, is_
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import validate_data

from .._models.base import Model
from .._models.batch import Batch
from .._models.matrices import Matrix, dense, is_sparse
from .._settings import ALGORITHMS
from .._training.epochs import unconverged_advice
from .._training.fitting import fit
from .._training.linear import new_model
from .._training.monitor import Monitor
from .._training.online import Session
from .._training.recipes import Start
from .inputs import as_importance, as_labels, as_matrix, encode, joined_classes


class Classifier(ClassifierMixin, BaseEstimator):
    """Holds a plain model in `_model`. The fitted attributes are views of it."""

    _algorithm: ClassVar[str]
    _model: Model
    n_features_in_: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_ready"}

    @property
    def _fitted(self) -> Any:
        try:
            return self._model
        except AttributeError:
            message = f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            raise NotFittedError(message) from None

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted. Of two, the second is the positive class."""
        return self._fitted.classes

    @property
    def n_iter_(self) -> int:
        """Epochs of the last call; the maximum over one-vs-rest problems."""
        return self._fitted.record.n_iter

    @property
    def n_updates_(self) -> int:
        """Updates so far; the sum over one-vs-rest problems."""
        return self._fitted.record.n_updates

    @property
    def converged_(self) -> bool:
        """Whether the last pass made no update and this model gets every training row right."""
        return self._fitted.record.converged

    @property
    def stop_reason_(self) -> str:
        """converged, tol, early_stopping, max_iter, budget or partial_fit."""
        return self._fitted.record.stop_reason

    @property
    def history_(self) -> dict[str, np.ndarray]:
        """Per epoch of the last call: `updates`, and `loss` summed as each row was met."""
        return self._fitted.record.history

    @property
    def t_(self) -> float:
        """One more than the number of rows seen, as in scikit-learn."""
        return self._fitted.weights.seen + 1.0

    def _settings(self) -> Any:
        """A checked copy of the settings, which later changes to the estimator do not reach."""
        kind = ALGORITHMS[self._algorithm]
        return kind(**{item.name: getattr(self, item.name) for item in fields(kind)})._checked()

    def _adopt(self, model: Model) -> Self:
        self._model, self.n_features_in_ = model, model.n_features
        self.__dict__.pop("_ready", None)
        self.__dict__.pop("_sparse_coef", None)
        return self

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _matrix(self, X: Any, reset: bool = False) -> Matrix:
        matrix = as_matrix(X, self)
        unnamed = matrix is X and "feature_names_in_" not in self.__dict__
        if reset or not unnamed or X.shape[1] != self.n_features_in_:
            named = X if hasattr(X, "columns") else matrix
            validate_data(self, named, reset=reset, skip_check_array=True)
        return matrix

    def _batch(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[np.ndarray, Batch]:
        X = self._matrix(X, reset=True)
        classes, targets = encode(as_labels(y, X.shape[0], self))
        importance = as_importance(sample_weight, X.shape[0])
        if len(importance) and not importance.any():
            raise ValueError("Sample weights must contain at least one non-zero number.")
        return classes, Batch(X, targets, importance)

    def _fit(self, X: Any, y: Any, sample_weight: Any = None, start: Start = (None, None)) -> Self:
        settings = self._settings()
        with self._all_or_nothing(), Monitor(delay=0 if settings.verbose else None) as monitor:
            classes, batch = self._batch(X, y, sample_weight)
            self._adopt(fit(settings, classes, batch, monitor, self._start(start, classes)))
        if advice := unconverged_advice(settings, self._model):
            warnings.warn(advice, ConvergenceWarning, stacklevel=3)
        return self

    def _start(self, given: Start, classes: np.ndarray) -> Start:
        return given

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores: shape (rows,) for two classes, else (rows, classes)."""
        scores = self._fitted.scores(self._matrix(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label."""
        return self._fitted.predict(self._matrix(X))


class Hyperplanes(Classifier):
    """For estimators with one hyperplane per class."""

    def _hyperplanes(self) -> tuple[np.ndarray, np.ndarray]:
        planes = self._fitted.hyperplanes()
        if planes is None:
            raise AttributeError("Only the linear kernel has weights in the features' own space.")
        return planes

    @property
    def coef_(self) -> Any:
        """w: shape (1, features) for two classes, else (classes, features)."""
        w = self._hyperplanes()[0]
        return csr_matrix(w) if "_sparse_coef" in self.__dict__ else w

    @coef_.setter
    def coef_(self, value: Any) -> None:
        self._restart(dense(value) if hasattr(value, "toarray") else value, self.intercept_)

    @property
    def intercept_(self) -> np.ndarray:
        """b: one value per row of `coef_`."""
        weights = self._fitted.weights
        return weights.output(slice(0))[1] * weights.unit + getattr(self._model, "cut", 0.0)

    @intercept_.setter
    def intercept_(self, value: Any) -> None:
        self._restart(self._hyperplanes()[0], value)

    def _restart(self, w: Any, b: Any) -> None:
        old = self._fitted
        if self._algorithm in ("dual", "kernel"):
            raise AttributeError("The dual form's weights follow from alpha_ and cannot be set.")
        fresh = new_model(
            self._settings(), old.classes, old.n_features, old.weights.w.dtype, (w, b)
        )
        fresh.weights.seen, fresh.weights.epochs = old.weights.seen, old.weights.epochs
        fresh.weights.seed, fresh.weights.norms = old.weights.seed, old.weights.norms
        self._adopt(old.with_weights(fresh.weights))

    def distance(self, X: Any) -> np.ndarray:
        """The signed distance s / ‖w‖ from each row to each hyperplane."""
        norms = np.linalg.norm(self._hyperplanes()[0].astype(np.float64), axis=1)
        if not norms.all():
            raise ValueError("There is no hyperplane to measure from, because w = 0.")
        return self.decision_function(X) / norms


class Online(Classifier):
    """For estimators that learn from one batch after another."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over a batch. A new class may appear at any time; `classes` is optional.

        If the call fails, the model is as it was.
        """
        ready = self.__dict__.get("_ready")
        if ready and (batch := ready.admit(self, X, y, classes, sample_weight)):
            ready.session.learn(batch)
            return self
        settings, first = self._settings(), not self.__sklearn_is_fitted__()
        with self._all_or_nothing():
            X = self._matrix(X, reset=first)
            present, targets = encode(as_labels(y, X.shape[0], self))
            known = present
            if classes is not None:
                known = joined_classes(encode(as_labels(classes, None))[0], present)
            if not first:
                known = joined_classes(self._model.classes, known)
            targets = np.searchsorted(known, present).astype(np.int32)[targets]
            model = self._new_model(settings, known, X) if first else self._model
            if len(known) > len(model.classes):
                model = model.with_classes(known)
            self._learn(
                settings, model, Batch(X, targets, as_importance(sample_weight, len(targets)))
            )
        return self

    def _new_model(self, settings: Any, classes: np.ndarray, X: Matrix) -> Model:
        return new_model(settings, classes, X.shape[1], X.dtype)

    def _learn(self, settings: Any, model: Any, batch: Batch) -> None:
        # Laying the weights out for this batch may convert them, so that is done to a copy.
        model = model.with_weights(model.weights.copy())
        session = Session(settings, model, batch.X)
        session.learn(batch)
        self._adopt(model)
        self._ready = _Ready(self, session, batch.X)


class _Ready:
    """The short way through `partial_fit`, for a batch that is like the last one."""

    def __init__(self, estimator: Online, session: Session, X: Matrix) -> None:
        self.session, self.form = session, (is_sparse(X), X.dtype)
        self.read = attrgetter(*(item.name for item in fields(session.settings)))
        self.values = self.read(estimator)
        self.places = {label: at for at, label in enumerate(session.model.classes.tolist())}
        self.singles = {label: np.array([at], np.int32) for label, at in self.places.items()}

    def admit(self, estimator: Online, X: Any, y: Any, classes: Any, weights: Any) -> Batch | None:
        """The checked batch; or None if a setting, a class or the layout is new."""
        if not all(map(is_, self.read(estimator), self.values)):
            return None
        X = estimator._matrix(X)
        count = X.shape[0]
        if (is_sparse(X), X.dtype) != self.form:
            return None
        try:
            if classes is not None and not all(map(self.places.__contains__, classes)):
                return None
            if count == 1 and type(y) in (list, np.ndarray) and len(y) == 1:
                targets = self.singles[y[0]]
            else:
                labels = as_labels(y, count, estimator).tolist()
                targets = np.fromiter(map(self.places.__getitem__, labels), np.int32, count)
        except (KeyError, TypeError):
            return None
        return Batch(X, targets, as_importance(weights, count))
