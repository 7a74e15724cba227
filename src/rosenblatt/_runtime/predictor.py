"""A saved model that answers, and cannot be trained."""

import functools
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.errors import InputError
from .._base.options import NEURON_SLOPES
from .calibration import Calibration, Decision, no_probabilities
from .encoding import RowEncoding
from .heads import Head, LinearHead, head_of
from .model_file import read_with
from .operations.base import Features, Row
from .records import columns_in, entries_of, indexed_row, is_record, records_in, records_of
from .schema import INDEXED
from .stored import Stored, StoredModel

if TYPE_CHECKING:
    from .tagging.stored import StoredTagger

NOT_LINEAR = "Only a linear model's score is a sum over its columns and words."
OVERFLOW = "The scores overflow: a value in the row is too large for this model."


class Predictor:
    """A saved model that only predicts, from `load_predictor`. Many threads can use one at once.

    X is one record as a dict, a list of records, a pandas or Polars frame, an Arrow table, a dict
    of columns, an array or a sparse matrix. A model of one text column also takes a list or a
    series of strings, and a tagger takes a list of sentences.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.

    Examples
    --------
    >>> from rosenblatt import TableModel, load_predictor, save
    >>> save(TableModel(text="t").fit({"t": ["win cash", "see you"]}, ["spam", "ham"]), "m")
    >>> load_predictor("m").predict(["cash now"]).tolist()
    ['spam']
    """

    classes_: np.ndarray

    def predict(self, X: Any) -> Any:
        """Each row's label or list of labels, in an array. A tagger gives a list of tag lists."""
        raise NotImplementedError

    def decision_function(self, X: Any) -> Any:
        """The scores: shape (rows,) for two classes, else (rows, classes).

        A tagger gives an array of shape (tokens, tags) for each sentence, without the transitions.
        """
        raise NotImplementedError

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, of shape (rows, classes), if the model is calibrated."""
        raise InputError("A tagger gives no probabilities.")

    def confident(self, X: Any) -> np.ndarray:
        """Whether each row's answer is above the threshold that `abstain` set."""
        raise InputError("A tagger does not abstain.")

    def explain(self, X: Any) -> list[Any]:
        """For each row: its `prediction`, its `score`, the `intercept` and the `contributions`.

        They are as in `TableModel.explain`. A tagger gives a list of them for each sentence.
        """
        raise NotImplementedError

    def segment(self, text: str) -> list[str]:
        """The words of a text, if the model was trained on segmented text."""
        raise InputError("This model was not trained on segmented text.")


class RowPredictor(Predictor, Decision):
    """The predictor of a table or a matrix: its columns, their operations and a head."""

    def __init__(self, stored: Stored, model: StoredModel) -> None:
        self.classes = self.classes_ = model.classes
        self.multi_label = model.weights.multi_label
        self.head = head_of(model)
        self.width = model.n_features
        self.zero_is_positive = model.zero_is_positive
        # `calibration` moves the decision too. A sigmoid or tanh neuron has none, and yet gives
        # `probabilities`.
        self.calibration = model.calibration
        slope = NEURON_SLOPES.get(stored.settings.get("activation", ""))
        of_neurons = Calibration(slope, neurons=True) if slope else None
        self.probabilities = self.calibration or of_neurons
        self.takes_matrix = stored.encoding is None
        if stored.encoding:
            self.encoding = stored.encoding
        self.names = stored.feature_names

    @functools.cached_property
    def encoding(self) -> RowEncoding:
        """The encoding of a model that was fitted on a matrix, and so saved none."""
        encoding = RowEncoding.identity(self.width, self.names, [*map(str, self.classes.tolist())])
        encoding.schema.label_sep = "," if self.multi_label else None
        return encoding

    def _features(self, X: Any) -> Iterator[Features]:
        """Each row's features, from X in any of its forms."""
        if self.takes_matrix and records_in(X) is None and columns_in(X) is None:
            return entries_of(X, self.width)
        return map(self.encoding.features, self._rows(X))

    def _rows(self, X: Any) -> Iterator[Row]:
        """Each row's clean cells."""
        schema, reader = self.encoding.schema, self.encoding.reader
        records = records_in(X, None if self.takes_matrix else schema)
        if schema == INDEXED:
            entries = (dict(zip(*row, strict=True)) for row in entries_of(X, None))
            return map(indexed_row, records or entries)
        return map(reader.row, reader.matched(records) if records else records_of(X, schema))

    def _scores(self, X: Any) -> np.ndarray:
        """The scores, of shape (rows, hyperplanes)."""
        # One record is the usual case, and goes without the loops.
        if type(X) is dict and is_record(X) and self.encoding.schema.column_types:
            features = self.encoding.features(self.encoding.reader.row_of(X))
            return checked_scores(self.head, features)[None]
        scores = [checked_scores(self.head, features) for features in self._features(X)]
        if not scores:
            raise InputError("X has no rows.")
        return np.array(scores)

    def predict(self, X: Any) -> np.ndarray:
        return self.answers(self._scores(X))

    def decision_function(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        if self.probabilities is None:
            raise no_probabilities()
        return self.probabilities.probabilities(self._scores(X))

    def confident(self, X: Any) -> np.ndarray:
        is_confident = self.is_confident(self._scores(X))
        return is_confident & np.array(list(map(self.is_familiar, self._rows(X))))

    def is_familiar(self, row: Row) -> bool:
        return self.encoding.is_familiar(row, self.calibration.ranges if self.calibration else {})

    def explain(self, X: Any) -> list[dict[str, Any]]:
        if not isinstance(self.head, LinearHead):
            raise InputError(NOT_LINEAR)
        reasons = []
        for features in self._features(X):
            scores = checked_scores(self.head, features)
            (label,) = self.answers(scores[None]).tolist()
            reasons.append(
                {"prediction": label} | self.encoding.explain(self.head, features, scores)
            )
        return reasons


@np.errstate(over="ignore", invalid="ignore")
def checked_scores(head: Head, features: Features) -> np.ndarray:
    """One row's scores. A row whose scores overflow is refused."""
    scores = head.scores(*features)
    if not math.isfinite(sum(scores.tolist())):
        raise InputError(OVERFLOW)
    return scores


class TagPredictor(Predictor):
    """The predictor of a tagger."""

    def __init__(self, tagger: "StoredTagger") -> None:
        from .tagging.chain import ChainHead

        self.head = ChainHead(
            tagger.classes, tagger.lexicon, tagger.scheme, tagger.keys, *tagger.weights.mean()
        )
        self.classes_ = self.head.classes

    def predict(self, X: Any) -> list[list[Any]]:
        return self.head.tag(self.head.lexicon.checked(X))

    def decision_function(self, X: Any) -> list[np.ndarray]:
        return list(map(self.head.scores, self.head.lexicon.checked(X)))

    def segment(self, text: str) -> list[str]:
        return self.head.segment_one(text)

    def explain(self, X: Any) -> list[list[dict[str, Any]]]:
        sentences = self.head.lexicon.checked(X)
        return [list(self._reasons(sentence)) if len(sentence) else [] for sentence in sentences]

    def _reasons(self, sentence: Any) -> Iterator[dict[str, Any]]:
        """Each token's explanation."""
        head = self.head
        tags = self.classes_.tolist()
        keys, rows = head.features(sentence)
        scores = head.scores(sentence)
        # Row 0 is for unknown features. The known ones' names come in the order of the loops below.
        names = iter(head.lexicon.names(head.keys[rows[rows > 0]].tolist()))
        bounds = pairwise(keys.entries.tolist())
        for t, (tag, (start, stop)) in enumerate(zip(head.best_path(scores), bounds, strict=True)):
            totals = defaultdict[str, float](float)
            for entry in start + np.flatnonzero(rows[start:stop]):
                totals[next(names)] += float(head.w[rows[entry], tag] * keys.values[entry])
            yield {
                "prediction": tags[tag],
                "score": float(scores[t, tag]),
                "intercept": float(head.b[tag]),
                "contributions": dict(sorted(totals.items(), key=lambda pair: -abs(pair[1]))),
            }


def restore_predictor(stored: Stored) -> Predictor:
    model = stored.model
    return RowPredictor(stored, model) if isinstance(model, StoredModel) else TagPredictor(model)


def load_predictor(path: str | os.PathLike[str]) -> Predictor:
    """Open a model only to predict. It needs nothing but NumPy and safetensors.

    Parameters
    ----------
    path : str or path
        Any model or checkpoint, of this release or an earlier one.

    Returns
    -------
    Predictor

    Raises
    ------
    InputError
        If the file is truncated, altered, foreign or from a newer release.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, load_predictor, save
    >>> save(Perceptron().fit(*datasets.textbook()), "book.model")
    >>> load_predictor("book.model").predict([[5, 5]])
    array([1])
    """
    return read_with(restore_predictor, path)
