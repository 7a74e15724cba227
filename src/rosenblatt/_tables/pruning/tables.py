"""Pruning a table's model. Words and categories that lose all their weights are dropped."""

import copy
import functools
from dataclasses import dataclass, replace

import numpy as np

from ..._core.models.base import Model, TrainingRecord
from ..._core.models.batch import Batch
from ..._core.models.matrices import squared_norms
from ..._core.training.monitor import Monitor
from ..data.dataset import Dataset
from ..data.subsets import Subset
from ..features.encoding import Encoding
from ..saving.saved import Saved
from .budget import FeatureCosts, WeightRanking, fits, largest_within

_PUNCTUATION = 5  # bytes, for a word's quotes, its comma and its count of rows


@dataclass
class _Sums:
    """The sums of each feature and of its square, over some rows."""

    rows: int
    values: np.ndarray
    squares: np.ndarray

    @staticmethod
    def of(batch: Batch) -> "_Sums":
        values = np.asarray(batch.X.sum(axis=0)).ravel()
        return _Sums(len(batch.targets), values, squared_norms(batch.X.T))

    def merge(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.rows + other.rows, self.values + other.values, self.squares + other.squares
        )


def pruned_table(dataset: Dataset, saved: Saved, rows: Subset = ()) -> Saved:
    """Return the model, which was trained on these rows, within its `max_size`.

    One that is too large is pruned, trained again on the features left, and pruned once more.
    """
    if saved.max_size is None or fits(saved, saved.max_size):
        return saved
    first = _pruned(dataset, saved, rows, saved.max_size)
    narrowed = dataset.encoded_as(first.table_encoding(), first.model.weights.used_features())
    start = replace(copy.deepcopy(first.model), record=TrainingRecord())
    retrained = narrowed.fit(saved.algorithm, start, Monitor(), rows)
    retrained.record = replace(saved.model.record, converged=False)
    return _pruned(narrowed, replace(first, model=retrained), rows, saved.max_size)


def _pruned(dataset: Dataset, saved: Saved, rows: Subset, max_size: int) -> Saved:
    sums = dataset.reduce(_Sums.of, rows)
    assert sums is not None
    mean_squares = sums.squares / sums.rows
    variances = np.maximum(mean_squares - (sums.values / sums.rows) ** 2, 0)
    features = FeatureCosts(mean_squares, variances, _name_bytes(dataset.encoding))
    ranking = WeightRanking(saved.model.weights.output()[0], features)
    return largest_within(max_size, functools.partial(_with_budget, saved, ranking))


def _is_used(w: np.ndarray) -> np.ndarray:
    return np.asarray(abs(w).sum(axis=0)) > 0


def _name_bytes(encoding: Encoding) -> np.ndarray:
    """Return the bytes that dropping each feature's name would save.

    That is zero for a feature that stays in the file even if it has no weight.
    """
    sizes = np.zeros(encoding.width)
    for operation in encoding.operations:
        if operation.vocabularies:
            words = (word for vocabulary in operation.vocabularies for word in vocabulary.words)
            lengths = [len(str(word).encode()) + _PUNCTUATION for word in words]
            sizes[encoding.place_of(operation)] = lengths
    return sizes


def _with_budget(saved: Saved, ranking: WeightRanking, budget: float) -> Saved:
    """Return the model with only the weights that about `budget` bytes can hold."""
    w = ranking.pruned(budget)
    encoding = saved.table_encoding()
    narrow = encoding.keeping(_is_used(w))
    places = encoding.places_in(narrow)
    weights = saved.model.weights.columns(places).frozen(w[:, places])
    model: Model = saved.model.with_weights(weights)
    return replace(saved, model=replace(model, n_features=len(places)), encoding=narrow)
