"""What all the estimators share."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter, is_
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import validate_data

from .._base.errors import InputError, checking_input
from .._base.options import NEURON_SLOPES
from .._base.settings import values_of
from .._core.algorithms.base import Algorithm
from .._core.models.base import Model
from .._core.models.batch import Batch
from .._core.models.labels import joined_classes, places_among
from .._core.models.matrices import Matrix, is_sparse
from .._core.training.fitting import fit, new_model
from .._core.training.monitor import Monitor
from .._core.training.online import Session
from .._core.training.start import Start, reseeded
from .._runtime.calibration import Calibration
from .._runtime.provenance import Provenance
from .._runtime.targets import LabelSets, Targets, as_sets, renumbered, rows_by_class
from .inputs import as_labels, as_matrix, as_sample_weight, encode
from .label_inputs import (
    ONE_LABEL_ONLY,
    as_indicator,
    encode_lists,
    indicator_kind,
    label_lists,
    label_sets_in,
    share_of_exact,
)

SORTED_FROM = 10  # a batch of this many rows does not have a single class by chance
EDITABLE = (dict, list, np.ndarray)  # settings of these types can change without being assigned


def warn_if_unconverged(model: Model, stacklevel: int) -> None:
    if model.record.ran_out:
        warnings.warn(
            f"The perceptron did not converge in {model.record.n_iter} epochs. The classes may "
            "not be linearly separable: check_separability(X, y) will say. If they are, scale the "
            "features or raise max_iter. If not, try AveragedPerceptron, PocketPerceptron or "
            "KernelPerceptron.",
            ConvergenceWarning,
            stacklevel=stacklevel,
        )


class _IfCalibrated:
    """A method that only a model with probabilities has, as scikit-learn's tools expect."""

    def __init__(
        self, check: Callable[[Any], bool], remedy: str, method: Callable[..., Any]
    ) -> None:
        self.check, self.remedy, self.method = check, remedy, method

    def __get__(self, estimator: object, kind: type) -> Callable[..., Any]:
        if estimator is not None and not self.check(estimator):
            raise AttributeError(f"This {kind.__name__} gives no probabilities. {self.remedy}")
        return self.method.__get__(estimator, kind)


def if_calibrated(check: Callable[[Any], bool], remedy: str) -> Callable[[Callable[..., Any]], Any]:
    """Decorate `predict_proba`, so that asking a model without it names the remedy."""
    return functools.partial(_IfCalibrated, check, remedy)


def _noting_names(constructor: Callable[..., None]) -> Callable[..., None]:
    """Make a constructor note which settings it was given, so that `TableModel` keeps them."""

    @functools.wraps(constructor)
    def construct(self: "Classifier", *arguments: Any, **settings: Any) -> None:
        constructor(self, *arguments, **settings)
        self._named = frozenset(settings)

    return construct


class Classifier(ClassifierMixin, BaseEstimator):
    """The base of the estimators that take a matrix.

    It holds a plain model in `_model`, and the fitted attributes are views of that.
    """

    # If it came from a file: the count of updates then, the provenance, and the checksum.
    _loaded: tuple[int, Provenance, str | None] | None = None
    _algorithm: ClassVar[type[Algorithm]]
    _model: Model
    _trained_with: Algorithm
    _named: frozenset[str] = frozenset()  # the settings that the user gave, even at their defaults
    n_features_in_: int

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hasattr(cls, "_algorithm"):
            cls.__init__ = _noting_names(cls.__init__)  # type: ignore[method-assign]

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin._named = self._named
        return twin

    def set_params(self, **params: Any) -> Self:
        """Change some settings, and return the estimator."""
        super().set_params(**params)
        self._named = self._named.union(params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __getstate__(self) -> dict[str, Any]:
        state = {key: value for key, value in super().__getstate__().items() if key != "_fast_path"}
        if "_model" in state:
            state["_model"] = self._snapshot()
        return state

    def _snapshot(self) -> Model:
        """The model; or a copy of it, if `partial_fit` may be changing it on another thread."""
        fast_path = self.__dict__.get("_fast_path")
        if not fast_path:
            return self._fitted
        with fast_path.lock:
            model = fast_path.session.model
            copy = model.with_weights(model.weights.copy())
            return replace(copy, calibration=model.calibration, effects=model.effects)

    @property
    def _fitted(self) -> Model:
        """The model. It raises `NotFittedError` if there is none yet."""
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
        """converged, tol, early_stopping, max_iter, max_updates, budget, partial_fit, assigned."""
        return self._fitted.record.stop_reason

    @property
    def history_(self) -> dict[str, np.ndarray]:
        """Per epoch of the last call: `updates`, and `loss` summed as each row was met."""
        return self._fitted.record.history

    @property
    def t_(self) -> float:
        """One more than the number of rows seen, as in scikit-learn."""
        return self._fitted.weights.seen + 1.0

    def _configured(self) -> Algorithm:
        """The algorithm with a checked copy of the settings, which later changes do not reach."""
        copies: dict[str, Any] = {
            name: value.copy() if isinstance(value, EDITABLE) else value
            for name, value in values_of(self, self._algorithm).items()
        }
        return self._algorithm(**copies).checked()

    def _adopt(self, model: Model, algorithm: Algorithm | None = None) -> Self:
        """Make `model` the fitted model.

        `algorithm` is what trained it, and may be left out if it also trained the last model.
        """
        self._trained_with = algorithm or self._trained_with
        self.__dict__.pop("_fast_path", None)
        self._model, self.n_features_in_ = model, model.n_features
        return self

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Put the estimator's attributes back as they were if the block fails."""
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _matrix(self, X: Any, reset: bool = False) -> Matrix:
        """X as a matrix, whose width and column names are checked or, with `reset`, recorded."""
        matrix = as_matrix(X, self)
        has_no_names = matrix is X and "feature_names_in_" not in self.__dict__
        if reset or not has_no_names or X.shape[1] != self.n_features_in_:
            named = X if hasattr(X, "columns") else matrix
            with checking_input():
                validate_data(self, named, reset=reset, skip_check_array=True)
        return matrix

    def _targets(self, y: Any, n_rows: int) -> tuple[np.ndarray, Targets]:
        """The sorted classes in y, and each row's index among them, or its set of indices."""
        return label_sets_in(y, n_rows) or encode(as_labels(y, n_rows, self))

    def _batch(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[np.ndarray, Batch]:
        """The sorted classes and the checked rows, for a fit from the beginning."""
        X = self._matrix(X, reset=True)
        classes, targets = self._targets(y, X.shape[0])
        sample_weight = as_sample_weight(sample_weight, X.shape[0])
        if len(sample_weight) and not sample_weight.any():
            raise InputError("Sample weights must contain at least one non-zero number.")
        return classes, Batch(X, targets, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any = None, start: Start = (None, None)) -> Self:
        algorithm = self._configured()
        with self._all_or_nothing(), Monitor(delay=0 if algorithm.verbose else None) as monitor:
            classes, batch = self._batch(X, y, sample_weight)
            model = fit(algorithm, classes, batch, monitor, self._start(start, classes))
            model.indicator = indicator_kind(y)
            self._adopt(model, algorithm)
            self.__dict__.pop("_loaded", None)
        warn_if_unconverged(self._model, stacklevel=4)
        return self

    def _start(self, requested: Start, classes: np.ndarray) -> Start:
        """The w and b that a fit starts from. A warm start overrides this."""
        return requested

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores: shape (rows,) for two classes, else (rows, classes)."""
        scores = self._fitted.scores(self._matrix(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label. Several labels come as they were given: as lists, or as a matrix."""
        model = self._fitted
        if model.indicator:
            return as_indicator(as_sets(model.classify(self._matrix(X))), model)
        return model.predict(self._matrix(X))

    @if_calibrated(
        lambda estimator: getattr(estimator, "activation", None) in NEURON_SLOPES,
        "To calibrate its scores, fit TableModel(estimator, probability=True).",
    )
    def predict_proba(self, X: Any) -> np.ndarray:
        """A sigmoid or tanh neuron's outputs as probabilities: σ(v), or (1 + tanh v) / 2.

        Each row sums to 1. Other estimators lack this method.
        """
        scores = self._fitted.scores(self._matrix(X))
        if len(self.classes_) == 1:
            return np.ones((len(scores), 1))
        slope = self._configured().probability_slope or 1.0
        return Calibration(slope, neurons=True).probabilities(scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With several labels, it is the share of rows that get exactly theirs."""
        if self._fitted.multi_label and not self._fitted.indicator:
            return share_of_exact(self.predict(X), label_lists(y), sample_weight)
        return super().score(X, y, sample_weight)


class Online(Classifier):
    """An estimator that can also learn from one batch after another."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over a batch. A new class may appear at any time; `classes` is optional.

        If the call fails, the model is as it was.
        """
        fast_path = self.__dict__.get("_fast_path")
        if fast_path and (batch := fast_path.admit(self, X, y, classes, sample_weight)):
            with fast_path.lock:
                fast_path.session.learn(batch)
            if len(batch.targets) >= SORTED_FROM:
                self._warn_if_sorted(batch.row_classes)
            return self
        algorithm = self._configured()
        algorithm.require("online")
        with self._all_or_nothing():
            X = self._matrix(X, reset=not self.__sklearn_is_fitted__())
            all_classes, targets = self._online_targets(y, X.shape[0], classes)
            if self.__sklearn_is_fitted__():
                algorithm.check_change(self._trained_with)
                model = reseeded(self._model.densified(), self._trained_with, algorithm)
            else:
                multi_label = isinstance(targets, LabelSets)
                model = new_model(algorithm, all_classes, X, multi_label=multi_label)
                model.indicator = indicator_kind(y)
            if len(all_classes) > len(model.classes):
                model = model.with_classes(all_classes)
            if model.rare_classes:
                row_counts = rows_by_class(targets, 0).tolist()
                model = model.met(dict(zip(all_classes.tolist(), row_counts, strict=False)))
            sample_weight = as_sample_weight(sample_weight, len(targets))
            self._learn(algorithm, model, Batch(X, targets, sample_weight))
        if len(targets) >= SORTED_FROM and isinstance(targets, np.ndarray):
            self._warn_if_sorted(targets)
        return self

    def _online_targets(self, y: Any, n_rows: int, declared: Any) -> tuple[np.ndarray, Targets]:
        """All the classes so far, sorted, and each row's target among them.

        The classes are those of y, those that the caller `declared`, and those of the model.
        """
        is_fitted = self.__sklearn_is_fitted__()
        batch_classes, targets = self._targets(y, n_rows)
        has_sets = isinstance(targets, LabelSets)
        if is_fitted and has_sets and not self._model.multi_label:
            raise InputError(ONE_LABEL_ONLY)
        if is_fitted and self._model.multi_label and not has_sets:
            batch_classes, targets = encode_lists(label_lists(y))  # each label is a set of one
        classes = batch_classes
        if declared is not None:
            declared_classes, _ = encode(as_labels(declared, None))
            classes = joined_classes(declared_classes, classes)
        if is_fitted:
            classes = joined_classes(self._model.classes, classes)
        if not len(classes):
            raise InputError("The first rows must have some label, unless `classes` is given.")
        return classes, renumbered(targets, places_among(classes, batch_classes))

    def _warn_if_sorted(self, targets: np.ndarray) -> None:
        """Warn if this batch has only one class, and the last batch had only another."""
        only_class = self._model.classes[targets[0]] if (targets == targets[0]).all() else None
        previous = self.__dict__.get("_only_class")
        self._only_class = only_class
        if only_class is not None and previous is not None and only_class != previous:
            warnings.warn(
                "Each of the last two batches has only one class, so the model follows the later. "
                "If the rows are sorted by class, shuffle them first.",
                stacklevel=3,
            )

    def _learn(self, algorithm: Algorithm, model: Model, batch: Batch) -> None:
        """Make one pass over the batch, adopt the result, and prepare for more batches like it."""
        # Laying the weights out for this batch may convert them, so that is done to a copy.
        model = model.with_weights(model.weights.copy())
        session = Session(algorithm, model, batch.X)
        session.learn(batch)
        adopted = {"_model": model, "_trained_with": algorithm, "n_features_in_": model.n_features}
        self.__dict__.update(adopted, _fast_path=_FastPath(self, session, batch.X))  # in one step


class _FastPath:
    """The short way through `partial_fit`, for a batch that is like the last one."""

    def __init__(self, estimator: Online, session: Session, X: Matrix) -> None:
        self.session = session
        self.multi_label = session.model.multi_label
        self.layout = (is_sparse(X), X.dtype)
        self.lock = threading.Lock()  # held while the weights change in place
        self.read_settings = attrgetter(*session.algorithm.values())
        self.settings = self.read_settings(estimator)
        # A setting that can be edited in place must be compared with the algorithm's copy of it.
        pairs = zip(self.settings, self.read_settings(session.algorithm), strict=True)
        self.editable = [(live, copy) for live, copy in pairs if isinstance(live, EDITABLE)]
        # A rare class is left out, so that its rows take the long way and are counted.
        self.places = {
            label: place
            for place, label in enumerate(session.model.classes.tolist())
            if label not in session.model.rare_classes
        }
        self.one_row_targets = {
            label: np.array([place], np.int32) for label, place in self.places.items()
        }

    def admit(
        self, estimator: Online, X: Any, y: Any, classes: Any, sample_weight: Any
    ) -> Batch | None:
        """The checked batch; or None if a setting, a class or the layout is new."""
        if self.multi_label or not all(map(is_, self.read_settings(estimator), self.settings)):
            return None
        for live, copy in self.editable:
            is_unchanged = live == copy if isinstance(live, dict) else np.array_equal(live, copy)
            if not is_unchanged:
                return None
        X = estimator._matrix(X)
        n_rows = X.shape[0]
        if (is_sparse(X), X.dtype) != self.layout:
            return None
        try:
            if classes is not None and not all(map(self.places.__contains__, classes)):
                return None
            if n_rows == 1 and type(y) in (list, np.ndarray) and len(y) == 1:
                targets = self.one_row_targets[y[0]]
            else:
                labels = as_labels(y, n_rows, estimator).tolist()
                targets = np.fromiter(map(self.places.__getitem__, labels), np.int32, n_rows)
        except (KeyError, TypeError, InputError):
            return None
        return Batch(X, targets, as_sample_weight(sample_weight, n_rows))
