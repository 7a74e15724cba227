"""`TableModel`: scikit-learn's interface to the owner of a table's model."""

import copy
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from .._base.errors import InputError
from .._base.options import DecisionOptions, FeatureOptions, needs_calibration
from .._base.settings import check_settings, settings_of, values_of, with_plain_signature
from .._base.text import warn
from .._core.models.base import Model
from .._core.models.matrices import Matrix, canonical, is_sparse, stack
from .._io.frames import Frame, SparseMatrix
from .._io.reader import Reader
from .._io.schema import names_of
from .._runtime.calibration import Calibration
from .._runtime.records import Record, is_record, is_record_but_for, records_in
from .._runtime.schema import find_column
from .._runtime.targets import LabelSets, labels_of
from .._tables.console import PYTHON
from .._tables.data.frames import labelled_reader
from .._tables.data.sources import Data, FrameData
from .._tables.features.column_types import label_sep_of
from .._tables.model import TableClassifier
from .._tables.recipe import Recipe
from .._tables.results.explain import Explainer
from .._tables.run import Run, RunOptions
from .._tables.saving.saved import Saved
from .base import Classifier, if_calibrated, warn_if_unconverged
from .label_inputs import share_of_exact
from .linear import AveragedPerceptron
from .registry import estimator_for
from .table_inputs import (
    as_source,
    check_width,
    labels_for,
    missing_spellings,
    row_weights,
    table_labels,
)
from .table_stream import (
    LABEL_TYPES,
    are_labels_of_one_row,
    as_batch,
    first_stream,
    learn_records,
    learn_table,
)

T = TypeVar("T")
_STARTING = threading.RLock()  # stands in for the owner's lock, until a model has an owner


class _View(NamedTuple):
    """The `estimator_` that was handed out, and the model that it then showed."""

    estimator: Classifier
    saved: Saved


@with_plain_signature
@dataclass(eq=False, repr=False)
class _Arguments(FeatureOptions):
    """The arguments of `TableModel`'s constructor, beside the options of features."""

    estimator: Classifier | None = None
    missing: Sequence[str | float] | str | float | None = field(default=None, kw_only=True)


class TableModel(ClassifierMixin, TransformerMixin, BaseEstimator, _Arguments):
    """A perceptron for a table with numeric, categorical and text columns.

    It is what `rosenblatt train` saves, and on the same cells `fit` gives the same model. X is a
    pandas or Polars frame, an Arrow table, a dict of columns, a list of records, an array or a
    sparse matrix. Columns match by name, and an array's by place. A model of one text column also
    predicts from a list or a series of strings.

    Parameters
    ----------
    estimator : a rosenblatt estimator, default=None
        It is cloned, and trained on the features. None is `AveragedPerceptron()`. Any setting
        that you give it is kept. The others follow from the data's shape, or `auto` chooses them.
    ignore, numeric, categorical, text, sparse, date, vector : list of str or int, default=()
        Columns to leave out, and columns whose type is not to be decided from the data. Otherwise
        numbers are numeric; a `Categorical`, an `Enum` and booleans are categories; and strings
        are categories or text. Row ids and dates are left out, with a warning. In records, counts
        that many leave out are sparse: they are not scaled, and a missing one is 0. Lists of
        numbers of one length are vectors. `date` gives the hour, weekday and month, and the days
        between two such columns.
    day_first : bool, default=None
        Whether 01/02/2024 is in February. By default the other dates must show it.
    missing : list of str or numbers, default=None
        The values that mean a missing cell, such as [-999], in place of "NA" and the other usual
        spellings. None and NaN are always missing.
    multi_label : bool, default=False
        Split each label at its commas, as a row may have several. Lists or sets need no flag.
    scale : bool, default=True
        Standardise the numeric columns. A sparse matrix is never scaled.
    bins : int, default=0
        Ramps for each numeric column, which give it a piecewise linear curve.
    levels : list of columns, default=()
        Numeric columns whose recurring values each also get a feature, as categories do.
    conjunctions : int, default=0
        Random units that each test several numeric columns at once.
    cross : "all" or list of pairs of columns, default=()
        A feature for each pair of their levels. "all" is every pair of categorical columns.
    word_ngrams : int, default=1
        The longest word n-gram that is a feature.
    char_ngrams : pair of int, default=None
        The shortest and longest character n-gram within a word, such as (2, 5).
    min_count : int, default=1
        Leave out the terms of a text that fewer training rows have.
    tfidf : bool, default=None
        Weigh the terms of a text by TF-IDF. With None, `fit` does so for the averaged perceptron.
    auto : bool, default=False
        Choose those features, the margin and the epochs by cross-validation on the training rows.
    probability : bool, default=False
        Calibrate the scores on three folds, for `predict_proba`. `predict` then follows that.
    positive : a label, default=None
        Of two classes, the one that matters to a threshold. By default it is the rarer.
    threshold : float or str, default=None
        The probability from which `positive`, or else the second class, is predicted. Or what to
        choose it for: "f1", "balanced", "cost=20", "precision=0.9" or "recall=0.9".
    abstain : float, default=None
        How often the answers that `confident` marks must be right, on held-out rows.
    increasing, decreasing : list of str or int, default=()
        Numeric columns that may only raise, or only lower, the score of the second class.
    weight, group, time : str or int, default=None
        The column of the rows' weights; one whose equal values stay in the same fold; and one by
        which a fold's test rows come after its training rows. None of them is a feature.
    max_size : int or str, default=None
        Prune a linear model until its file takes at most so many bytes, or a size such as "250kB".

    Attributes
    ----------
    estimator_ : a rosenblatt estimator
        The fitted clone, whose features `get_feature_names_out` names.
    chosen_ : dict
        The arguments that `auto` chose.
    pruning_ : dict or None
        What `max_size` cost in `fit`: `full_size` and `size` in bytes, and `full_accuracy` and
        `accuracy` in a trial on some held-out `rows`. None if nothing was pruned.
    classes_ : ndarray
        The labels, sorted.
    n_features_in_, feature_names_in_
        The number and the names of the columns that `fit` was given, less the label.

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

    chosen_: dict[str, Any]
    pruning_: dict[str, Any] | None
    _classifier: TableClassifier | None = None  # the owner of the fitted model
    _view: _View | None = None
    _sparse_width: int | None = None  # the number of columns, if X was a sparse matrix
    _stream_settings: Sequence[object] = ()  # the `_settings` that the owner's stream was made for

    @classmethod
    def _of(cls, saved: Saved, estimator: Classifier) -> Self:
        """The fitted model for a saved one, which `estimator` already holds."""
        encoding = saved.table_encoding()
        model = cls(estimator, missing=encoding.schema.missing, **values_of(encoding.options))
        model._classifier, model._view = TableClassifier(saved), _View(estimator, saved)
        model.chosen_, model.pruning_ = {}, None  # a file keeps neither
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self._classifier is not None

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self._classifier:  # a copy must not share an owner that goes on learning
            state = state | {"_classifier": copy.copy(self._owner), "_stream_settings": ()}
        return state

    @property
    def _owner(self) -> TableClassifier:
        """The owner of the model, which first takes on any change by hand to `estimator_`."""
        owner, view = self._classifier, self._view
        if owner is None:
            raise NotFittedError("This TableModel instance is not fitted yet. Call 'fit' first.")
        if view and view.estimator._model is not view.saved.model:
            estimator = view.estimator
            edited = replace(view.saved, algorithm=estimator._trained_with, model=estimator._model)
            owner.adopt(edited)
            self._view = _View(estimator, edited)
        return owner

    @property
    def _saved(self) -> Saved:
        return self._owner.saved

    @property
    def estimator_(self) -> Classifier:
        """The fitted clone of the estimator."""
        saved = self._saved
        view = self._view
        if not (view and view.saved is saved):
            estimator = estimator_for(saved.algorithm, like=self.estimator)
            view = self._view = _View(estimator._adopt(saved.model, saved.algorithm), saved)
        return view.estimator

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted. From a file they are integers if all are whole, else strings."""
        return self._owner.classes

    @property
    def _width(self) -> int | None:
        schema = self._owner.schema
        return self._sparse_width or sum(name != schema.label for name in schema.names) or None

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training, less the label."""
        if self._width is None:
            raise AttributeError("A model of svmlight's indices has no fixed number of columns.")
        return self._width

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns in training, less the label, if they had any."""
        schema = self._owner.schema
        if not schema.has_header:
            raise AttributeError("The columns had no names in training.")
        return np.array([name for name in schema.names if name != schema.label], object)

    def _recipe(self) -> Recipe:
        """A checked copy of the arguments, which later changes to them do not reach."""
        estimator = AveragedPerceptron() if self.estimator is None else self.estimator
        if not isinstance(estimator, Classifier):
            raise TypeError(
                f"estimator must be one of rosenblatt's, not {type(estimator).__name__}."
            )
        options = FeatureOptions(**copy.deepcopy(values_of(self, FeatureOptions)))
        check_settings(options)
        return Recipe(estimator._configured(), options, estimator._named)

    def _data(self, X: Any, y: Any, sample_weight: Any = None) -> FrameData:
        """The checked rows and labels, for a new model."""
        source, missing = as_source(X, self), missing_spellings(self.missing)
        label = None
        if isinstance(y, str) and isinstance(source, Frame):
            label = find_column(y, names_of(source), "label")
        label_sep = label_sep_of(source, label, self)
        classes, targets = table_labels(source, y, self, label_sep, missing)
        weights = row_weights(sample_weight, source, self)
        return FrameData(source, y, classes, targets, weights, missing)

    def _labelled_reader(self, X: Any, y: Any) -> Reader:
        """A reader of labelled rows, for the fitted model."""
        schema = self._owner.schema
        source = as_source(X, self, schema)
        if not isinstance(y, str):
            check_width(source, self._width)
        return labelled_reader(source, schema, *labels_for(source, y, self, schema), PYTHON.inform)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the encoding and the weights. `y` holds the labels, or names their column in X.

        Only the ratios of `sample_weight` count. If the call fails, the model is as it was.
        """
        self._recipe()  # refuses bad arguments before the table is read
        data = self._data(X, y, sample_weight)
        self._fit(data)
        if isinstance(data.source, SparseMatrix):
            self._sparse_width = data.source.X.shape[1]
        return self

    def _fit(self, data: Data) -> Run:
        owner = TableClassifier()
        run = owner.fit(self._recipe(), data, RunOptions(), PYTHON)
        self._classifier, self._view, self._sparse_width = owner, None, None
        self.chosen_ = run.choice or {}
        self.pruning_ = run.saved.pruning._asdict() if run.saved.pruning else None
        warn_if_unconverged(run.saved.model, stacklevel=4)
        return run

    def calibrate(self, X: Any, y: Any) -> Self:
        """Set the probabilities, the threshold and the abstaining again, from fresh labelled rows.

        The weights stay as they are. It follows the present `positive`, `threshold` and `abstain`.
        """
        decisions = values_of(self._recipe().options, DecisionOptions)
        self._owner.calibrate(self._labelled_reader(X, y), decisions, PYTHON)
        return self

    def relabel(self, changes: Mapping[Any, Any]) -> Self:
        """Rename and retire classes, with no training, as in `{"old": "new", "retired": None}`."""
        owner = self._owner
        before = owner.saved.table_encoding().options
        owner.relabel(changes, PYTHON)
        after = owner.saved.table_encoding().options
        for name in ("positive", "increasing", "decreasing"):  # these refer to the classes
            if getattr(before, name) is not getattr(after, name):
                setattr(self, name, getattr(after, name))
        if isinstance(getattr(self.estimator, "class_weight", None), dict):
            self.estimator = estimator_for(owner.saved.algorithm, like=self.estimator)
        return self

    def set_params(self, **params: Any) -> Self:
        """Set arguments. `positive`, `threshold` and `abstain` also change a fitted model."""
        super().set_params(**params)
        if self._classifier and params.keys() & settings_of(DecisionOptions).keys():
            try:
                self._owner.decide(values_of(self._recipe().options, DecisionOptions), PYTHON)
            except InputError as error:  # they may be meant for the next `fit`
                warn(f"This takes effect only at the next fit. {error}")
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn one record or a batch, in order, with any new categories, words, keys and classes.

        `y` holds the labels or names their column, and for one record it may be the label itself.
        A batch that is sorted by class is shuffled first.
        `classes` is not needed. If the call fails or is interrupted, the model is as it was.
        """
        owner = self._classifier and self._owner
        stream = owner and owner.stream
        is_record_and_label = type(X) is dict and isinstance(y, LABEL_TYPES) and y not in X
        if stream and is_record_and_label and self._has_same_settings() and stream.learn_one(X, y):
            return self
        with owner.lock if owner else _STARTING:
            self._learn(X, y)
        return self

    def _learn(self, X: Any, y: Any) -> None:
        """Do all of `partial_fit` but its quick case, starting a stream if need be."""
        owner = self._owner if self._classifier else TableClassifier()
        records: Sequence[Record] | None
        if type(X) is dict and isinstance(y, str) and is_record_but_for(X, y):
            records = [X]
        else:
            records = records_in(X, owner.schema if owner.is_trained else None)
        if type(X) is dict and records and are_labels_of_one_row(y):
            y = [set(y)]
        stream = owner.stream if self._has_same_settings() else None
        if stream is None:
            recipe = self._recipe()
            if owner.is_trained:  # the options of features are those that it was fitted with
                recipe = replace(recipe, options=FeatureOptions())
            if recipe.keeps_rows:
                owner.learn_batch(recipe, self._more_data(owner, *as_batch(X, records, y)), PYTHON)
                self._classifier = owner
                return
            if owner.is_trained:
                stream = owner.next_stream(recipe, warn)
            else:
                stream = first_stream(owner, recipe, X, records, y, self)
        with owner.learning(stream):
            if records is None:
                learn_table(stream, X, y, self)
            else:
                learn_records(stream, records, y, self)
        # A dict is copied, so that an edit of it will be noticed.
        self._stream_settings = [
            dict(value) if isinstance(value, dict) else value for value in self._settings()
        ]
        self._classifier = owner

    def _more_data(self, owner: TableClassifier, X: Any, y: Any) -> FrameData:
        if not owner.is_trained:
            return self._data(X, y)
        source = as_source(X, self, owner.schema)
        return FrameData(source, y, *labels_for(source, y, self, owner.schema))

    def _settings(self) -> list[object]:
        """The `estimator` argument, followed by the values of its attributes."""
        return [self.estimator, *getattr(self.estimator, "__dict__", {}).values()]

    def _has_same_settings(self) -> bool:
        """Whether the estimator and its settings are still those that the stream was made for."""
        settings = self._stream_settings
        if not settings or settings[0] is not self.estimator:
            return False
        if self.estimator is None:
            return True
        pairs = zip(settings, self._settings(), strict=False)
        return all(then is now or (isinstance(now, dict) and then == now) for then, now in pairs)

    def _record_scores(self, X: Any) -> tuple[Model, np.ndarray] | None:
        """A linear model and its scores, if X is one record. It skips the cost of a table."""
        return self._owner.scores_of_record(X) if type(X) is dict and is_record(X) else None

    def _reader(self, X: Any, saved: Saved) -> Reader:
        """A reader of rows that need no labels."""
        schema = saved.table_encoding().schema
        source = as_source(X, self, schema)
        check_width(source, self._width)
        return Reader(source, schema, needs_label=False)

    def _map(self, function: Callable[[Matrix], T], X: Any, saved: Saved) -> Iterator[T]:
        """The function of the features, for a batch of rows at a time. It runs on other threads."""
        reader = self._reader(X, saved)
        for _, result in TableClassifier(saved).map_features(function, reader, PYTHON):
            yield result

    def _features(self, X: Any) -> Matrix:
        features = stack(list(self._map(lambda features: features, X, self._saved)))
        return canonical(features) if is_sparse(features) else features

    def transform(self, X: Any) -> Matrix:
        """The estimator's features for each row: an array, or a sparse matrix if they are many."""
        return self._features(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each column of `transform`, and of `estimator_.coef_`."""
        return np.array(list(self._saved.table_encoding().feature_names()), object)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label, or its list of labels. One record, as a dict, counts as one row."""
        if scored := self._record_scores(X):
            model, scores = scored
            return model.answers(scores)
        saved = self._saved
        return np.concatenate(list(self._map(saved.model.predict, X, saved)))

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores: shape (rows,) for two classes, else (rows, classes)."""
        scores = np.concatenate(list(self._scores(X, self._saved)))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _gives_probabilities(self) -> bool:
        if self._classifier:
            return self._saved.calibration is not None
        return (
            needs_calibration(self) or self.multi_label or hasattr(self.estimator, "predict_proba")
        )

    @if_calibrated(
        _gives_probabilities,
        "Fit it with probability=True, or call calibrate(X, y) with fresh rows.",
    )
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, of shape (rows, classes). It needs `probability=True`."""
        saved = self._saved
        calibration = cast(Calibration, saved.calibration)
        return np.concatenate(list(map(calibration.probabilities, self._scores(X, saved))))

    def confident(self, X: Any) -> np.ndarray:
        """Whether the model stands by each row's answer, as often rightly as `abstain` asked.

        It never does for a number far outside its training range, or a row with nothing it knows.
        """
        saved = self._saved

        def confident(features: Matrix) -> np.ndarray:
            return saved.is_confident(features, saved.model.scores(features))

        return np.concatenate(list(self._map(confident, X, saved)))

    def _scores(self, X: Any, saved: Saved) -> Iterable[np.ndarray]:
        """The scores, a batch of rows at a time."""
        if scored := self._record_scores(X):
            _, scores = scored
            return [scores]
        return self._map(saved.model.scores, X, saved)

    def explain(self, X: Any) -> list[dict[str, Any]]:
        """For each row: its `prediction`, its `score`, the `intercept` and the `contributions`.

        Those are by column or word, largest first, and with the intercept they sum to the score.
        Beyond two classes it is the best class's score; with several labels, `label` names that
        one. The model must be linear.
        """
        saved = self._saved
        model = saved.model
        explainer = Explainer(model, saved.table_encoding())
        explanations = []
        for features in self._map(lambda features: features, X, saved):
            for rows, scores in model.scores_in_blocks(features):
                labels = model.answers(scores).tolist()
                reasons = zip(labels, explainer(features[rows], scores), strict=True)
                explanations += [{"prediction": label, **reason} for label, reason in reasons]
        return explanations

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that get exactly their labels. `y` holds or names those."""
        schema = self._owner.schema
        if not (isinstance(y, str) or schema.multi_label):
            return super().score(X, y, sample_weight)
        classes, targets = labels_for(
            as_source(X, self, schema if schema.multi_label else None), y, self, schema
        )
        if isinstance(targets, LabelSets):
            is_labelled = [row != [-1] for row in targets.tolist()]
            set_weights = np.multiply(is_labelled, 1 if sample_weight is None else sample_weight)
            return share_of_exact(self.predict(X), labels_of(targets, classes), set_weights)
        has_label = targets >= 0
        is_right = self.predict(X)[has_label] == classes[targets[has_label]]
        weights = None if sample_weight is None else np.asarray(sample_weight)[has_label]
        return float(np.average(is_right, weights=weights))
