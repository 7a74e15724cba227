"""A classifier for tables: the encoders and an estimator, over the same code as `train`."""

import contextlib
import copy
import logging
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.metadata_routing import UNUSED

from .._algorithms.base import Algorithm
from .._features.encoding import Encoding
from .._io.frames import Frame, SparseMatrix
from .._io.reader import Reader
from .._models.matrices import Matrix, stack
from .._options import FeatureOptions
from .._persist.saved import Saved
from .._pipeline.dataset import Dataset, MemoryDataset
from .._pipeline.frames import frame_schema, labelled_reader
from .._pipeline.plan import Plan
from .._pipeline.training import train_on
from .._settings import check_settings, values_of
from .._training.monitor import Monitor
from .base import Classifier, warn_if_unconverged
from .linear import AveragedPerceptron
from .table_inputs import as_source, table_labels


@dataclass(eq=False, repr=False)
class _Arguments(FeatureOptions):
    estimator: Classifier | None = None


class TableModel(
    ClassifierMixin,
    TransformerMixin,
    BaseEstimator,
    _Arguments,
    auto_wrap_output_keys=None,  # type: ignore[call-arg]
):
    """A perceptron for a table with numeric, categorical and text columns.

    It is what `rosenblatt train` saves, and on the same cells `fit` gives the same model. X is a
    pandas or Polars frame, an Arrow table, a dict of columns, a list of records, an array or a
    sparse matrix. Columns match by name, and an array's by place.

    Parameters
    ----------
    estimator : a rosenblatt estimator, default=None
        It is cloned, and trained on the features. None is `AveragedPerceptron()`.
    ignore, numeric, categorical, text : list of str or int, default=()
        Columns to leave out, and columns whose kind is not to be decided from the data. Otherwise
        numbers are numeric; a `Categorical`, an `Enum` and booleans are categories; and strings
        are categories or text. Row ids and dates are left out, with a warning.
    scale : bool, default=True
        Standardise the numeric columns. A sparse matrix is never scaled.

    Attributes
    ----------
    estimator_ : the fitted estimator
    classes_ : the labels, sorted
    n_features_in_, feature_names_in_ : the columns that `fit` was given, less the label

    Examples
    --------
    >>> from rosenblatt import TableModel
    >>> fruit = {
    ...     "grams": [150, 170, 5, 7],
    ...     "colour": ["green", "red", "green", "red"],
    ...     "kind": ["apple", "apple", "grape", "grape"],
    ... }
    >>> model = TableModel().fit(fruit, "kind")
    >>> model.predict({"grams": 6, "colour": "red"}).tolist()
    ['grape']
    >>> model.get_feature_names_out().tolist()
    ['grams', 'colour = green', 'colour = red']
    """

    estimator_: Classifier
    _encoding: Encoding

    # The table's argument is called `frame`, which scikit-learn would take for metadata.
    __metadata_request__predict: ClassVar[dict[str, Any]] = {"frame": UNUSED}
    __metadata_request__transform = __metadata_request__predict
    __metadata_request__decision_function = __metadata_request__predict

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_encoding" in self.__dict__

    @property
    def _fitted(self) -> Classifier:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This TableModel instance is not fitted yet. Call 'fit' first.")
        return self.estimator_

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted. From a file they are integers if all are whole, else strings."""
        return self._fitted.classes_

    def _fresh_estimator(self) -> Classifier:
        if not isinstance(self.estimator, Classifier | None):
            raise TypeError(
                f"estimator must be one of rosenblatt's, not {type(self.estimator).__name__}."
            )
        return AveragedPerceptron() if self.estimator is None else clone(self.estimator)

    def _configured(self) -> Algorithm:
        return self._fresh_estimator()._configured()

    def _options(self) -> FeatureOptions:
        """A checked copy, which later changes to this model's arguments do not reach."""
        options = FeatureOptions(**copy.deepcopy(values_of(self, FeatureOptions)))
        check_settings(options)
        return options

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the encoding and the weights. `y` holds the labels, or names their column in X.

        If the call fails, the model is as it was.
        """
        options, _ = self._options(), self._configured()
        with python_errors():
            source = as_source(X, self)
            classes, targets = table_labels(source, y, self)
            schema = frame_schema(source, y, options, warn)
            reader = labelled_reader(source, schema, classes, targets, log)
            self._train(MemoryDataset(reader, Plan(options, classes=classes), Monitor()))
        if isinstance(source, SparseMatrix):
            self.n_features_in_ = source.X.shape[1]
        return self

    def _train(self, dataset: Dataset) -> None:
        estimator, algorithm = self._fresh_estimator(), self._configured()
        with Monitor(delay=0 if algorithm.verbose else None) as monitor:
            saved = train_on(dataset, algorithm, monitor)
        self._adopt(estimator, saved)
        warn_if_unconverged(saved.model, stacklevel=4)

    def _adopt(self, estimator: Classifier, saved: Saved) -> Self:
        assert saved.encoding is not None
        self.estimator_, self._encoding = (
            estimator._adopt(saved.model, saved.algorithm),
            saved.encoding,
        )
        schema = saved.encoding.schema
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if names := [name for name in schema.names if name != schema.label]:
            self.n_features_in_ = len(names)
            if schema.has_header:
                self.feature_names_in_ = np.array(names, object)
        return self

    def _matrices(self, frame: Any) -> Iterator[Matrix]:
        """The features, a batch of rows at a time."""
        _ = self._fitted
        encoding, width = self._encoding, getattr(self, "n_features_in_", None)
        with python_errors():
            source = as_source(frame, self, encoding.schema)
            if isinstance(source, SparseMatrix) or not source.has_header:
                given = len(source.names) if isinstance(source, Frame) else source.X.shape[1]
                if width not in (None, given):
                    raise ValueError(
                        f"X has {given} features, but TableModel is expecting {width} features "
                        "as input."
                    )
            for cells in Reader(source, encoding.schema, needs_label=False):
                yield encoding.matrix(encoding.prepare(cells))

    def transform(self, frame: Any) -> Matrix:
        """The estimator's features for each row: an array, or a sparse matrix if they are many."""
        return stack(list(self._matrices(frame)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each column of `transform`, and of `estimator_.coef_`."""
        _ = self._fitted
        return np.array(list(self._encoding.feature_names()), object)

    def predict(self, frame: Any) -> np.ndarray:
        """Each row's label. One record, as a dict of scalars, counts as one row."""
        return np.concatenate([self.estimator_.predict(X) for X in self._matrices(frame)])

    def decision_function(self, frame: Any) -> np.ndarray:
        """The scores: shape (rows,) for two classes, else (rows, classes)."""
        return np.concatenate([self.estimator_.decision_function(X) for X in self._matrices(frame)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. `y` holds the labels, or names their column in X."""
        if not isinstance(y, str):
            return super().score(X, y, sample_weight)
        with python_errors():
            classes, targets = table_labels(as_source(X, self), y, self)
        known = targets >= 0
        right = self.predict(X)[known] == classes[targets[known]]
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(right, weights=weights))


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)


def log(message: str) -> None:
    logging.getLogger("rosenblatt").info("%s", message)


@contextlib.contextmanager
def python_errors() -> Iterator[None]:
    """In Python the label is the argument `y`."""
    try:
        yield
    except ValueError as error:
        if "`label=`" not in str(error):
            raise
        raise ValueError(str(error).replace("`label=`", "y")) from None
