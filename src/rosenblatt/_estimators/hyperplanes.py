"""Reading and assigning the weights of an estimator with one hyperplane per class."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_matrix

from .._base.errors import InputError
from .._core.models.base import TrainingRecord
from .._core.models.kernel import KernelModel
from .._core.models.linear import PocketModel
from .._core.models.matrices import dense
from .._core.models.sparsified import SparsifiedModel
from .._core.training.fitting import new_model
from .._core.training.start import first_weights
from .base import Classifier


class Hyperplanes(Classifier):
    """An estimator with one hyperplane per class.

    A new one can be given `coef_`, `intercept_` and `classes_`, in any order. Until they are given,
    b is 0, and the classes are −1 and +1, or 0, 1, 2, ….
    """

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted. Of two, the second is the positive class."""
        return self._fitted.classes

    @classes_.setter
    def classes_(self, value: Any) -> None:
        classes = np.asarray(value)
        if classes.ndim != 1 or len(classes) < 2 or not (classes[:-1] < classes[1:]).all():
            raise InputError("classes_ must be two or more labels, in sorted order.")
        if not self.__sklearn_is_fitted__():
            self.__dict__.setdefault("_assigned", {})["classes"] = classes
        elif len(classes) != len(self._model.classes):
            raise InputError(
                f"coef_ is for {len(self._model.classes)} classes, not {len(classes)}."
            )
        else:
            self._adopt(replace(self._model, classes=classes))

    def _begin(self, w: Any) -> None:
        """Become a model with these weights, and whatever else has been assigned."""
        w = np.atleast_2d(w)
        assigned = self.__dict__.get("_assigned", {})
        algorithm = self._configured()
        if algorithm.obstacle("start"):
            raise AttributeError("The dual form's weights follow from alpha_ and cannot be set.")
        default_classes = np.arange(len(w)) if len(w) > 2 else np.array([-1, 1])
        classes = assigned.get("classes", default_classes)
        blank_row = np.zeros((1, w.shape[-1]))  # it only tells the model its width and type
        model = new_model(algorithm, classes, blank_row, (w, assigned.get("b")))
        history = {"updates": np.zeros(0, np.int64), "loss": np.zeros(0)}
        model.record = TrainingRecord(history, stop_reason="assigned")
        self._adopt(model, algorithm)
        self.__dict__.pop("_assigned", None)
        self._restart(w, self.intercept_)

    def _hyperplanes(self) -> tuple[np.ndarray, np.ndarray]:
        planes = self._fitted.hyperplanes()
        planes = planes and (dense(planes[0]), planes[1])
        if planes is None:
            raise AttributeError("Only the linear kernel has weights in the features' own space.")
        return planes

    @property
    def coef_(self) -> np.ndarray:
        """w: shape (1, features) for two classes, else (classes, features)."""
        model = self._fitted
        if isinstance(model, SparsifiedModel):
            return cast(np.ndarray, csr_matrix(model.coef * model.weights.unit))
        return self._hyperplanes()[0]

    @coef_.setter
    def coef_(self, value: Any) -> None:
        value = dense(value) if hasattr(value, "toarray") else value
        if self.__sklearn_is_fitted__():
            self._restart(value, self.intercept_)
        else:
            self._begin(value)

    @property
    def intercept_(self) -> np.ndarray:
        """b: one value per row of `coef_`."""
        weights = self._fitted.weights
        _, b = weights.output(slice(0))  # with no columns, no mean of w is computed
        return b * weights.unit + getattr(self._model, "threshold", 0.0)

    @intercept_.setter
    def intercept_(self, value: Any) -> None:
        if self.__sklearn_is_fitted__():
            self._restart(self._hyperplanes()[0], value)
        else:
            self.__dict__.setdefault("_assigned", {})["b"] = value

    def _restart(self, w: Any, b: Any) -> None:
        """Replace the weights with w and b. The counters and the seed stay; the history goes."""
        old = self._fitted.densified()
        if isinstance(old, KernelModel):
            raise AttributeError("The dual form's weights follow from alpha_ and cannot be set.")
        dtype = old.weights.w.dtype
        fresh = first_weights(
            self._configured(), len(old.classes), old.n_features, dtype, (w, b), old.multi_label
        )
        fresh.seen = old.weights.seen
        fresh.epochs = old.weights.epochs
        fresh.seed = old.weights.seed
        fresh.norms = old.weights.norms
        empty_history = {key: values[:0] for key, values in old.record.history.items()}
        record = TrainingRecord(empty_history, stop_reason="assigned")
        model = replace(old.with_weights(fresh), record=record)
        if isinstance(model, PocketModel):
            model = replace(model, n_errors=None)
        self._adopt(model)

    def distance(self, X: Any) -> np.ndarray:
        """The signed distance s / ‖w‖ from each row to each hyperplane."""
        norms = np.linalg.norm(self._hyperplanes()[0].astype(np.float64), axis=1)
        if not norms.all():
            raise InputError("There is no hyperplane to measure from, because w = 0.")
        return self.decision_function(X) / norms
