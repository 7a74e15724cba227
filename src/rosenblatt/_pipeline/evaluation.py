"""A model's results on labelled rows, gathered batch by batch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from .._features.base import Unmatched
from .._features.encoding import Encoding, Rows
from .._io.cells import Words
from .._io.limits import MAX_CLASSES
from .._models.base import Model
from .._models.batch import Batch, joined
from .._models.matrices import Matrix

GOLDEN = (5**0.5 - 1) / 2


def evenly(first: int, count: int, seed: int = 0) -> np.ndarray:
    """A value in [0, 1) for each of some consecutive rows. Those below any share are spread
    evenly over the file, and fall in with no period that its classes may have."""
    return (np.arange(first, first + count) * GOLDEN + np.random.default_rng(seed).random()) % 1


class Evaluation:
    """Keeps about `sample_size` of the rows, for drawing."""

    def __init__(self, encoding: Encoding, sample_size: int = 0) -> None:
        self.classes, self.sample_size = encoding.labels, sample_size
        self.counts = Counter[tuple[str, int]]()  # by true label and predicted class
        self.unknown_labels: set[str] = set()
        self.rows = 0
        self.sample: Batch | None = None
        self._draws = np.empty(0)

    def add(
        self, model: Model, X: Matrix, targets: np.ndarray, labels: Words | None = None
    ) -> None:
        """A target of −1 is a label that the model does not know, which `labels` then spells."""
        count, names, truth = len(self.classes), self.classes, targets.astype(np.int64)
        if labels and (targets < 0).any():
            names, truth = (
                [*names, *labels.words],
                np.where(targets < 0, count + labels.codes, truth),
            )
        pairs, sizes = np.unique(truth * count + model.classify(X), return_counts=True)
        for pair, size in zip(pairs.tolist(), sizes.tolist(), strict=True):
            self.counts[names[pair // count], pair % count] += size
            if pair // count >= count:
                self.unknown_labels.add(names[pair // count])
        if len(self.unknown_labels) > MAX_CLASSES:
            raise ValueError(
                f"More than {MAX_CLASSES:,} labels are new to the model. Check `label=`."
            )
        if self.sample_size:
            self._keep(Batch(X, targets), np.where(targets < 0, 2, evenly(self.rows, len(targets))))
        self.rows += len(targets)

    def _keep(self, batch: Batch, draws: np.ndarray) -> None:
        chosen = np.sort(np.argsort(draws)[: min(self.sample_size, (draws < 1).sum())])
        parts = [*([self.sample] if self.sample else []), batch.take(chosen)]
        draws = np.append(self._draws, draws[chosen])
        chosen = np.sort(np.argsort(draws)[: self.sample_size])
        self.sample, self._draws = joined(parts).take(chosen), draws[chosen]

    def merge(self, other: "Evaluation") -> Self:
        self.counts.update(other.counts)
        self.unknown_labels |= other.unknown_labels
        self.rows += other.rows
        return self

    @property
    def labels(self) -> list[str]:
        """The model's classes, then the labels that it does not know."""
        return [*self.classes, *sorted(self.unknown_labels)]

    def confusion(self) -> Iterator[list[int]]:
        """The matrix, a row at a time. Rows are the true `labels`, columns the predicted."""
        labels, entries = self.labels, defaultdict(list)
        for (label, predicted), count in self.counts.items():
            entries[label].append((predicted, count))
        for label in labels:
            row = [0] * len(labels)
            for predicted, count in entries[label]:
                row[predicted] = count
            yield row

    def _totals(self) -> tuple[Counter[str], Counter[str], Counter[str]]:
        """By label: the rows that were right, that had it, and that were predicted to have it."""
        right, true, predicted = Counter[str](), Counter[str](), Counter[str]()
        for (label, at), count in self.counts.items():
            true[label] += count
            predicted[self.classes[at]] += count
            right[label] += count if label == self.classes[at] else 0
        return right, true, predicted

    @property
    def accuracy(self) -> float:
        return sum(self.counts[label, at] for at, label in enumerate(self.classes)) / self.rows

    @property
    def baseline(self) -> float:
        """The accuracy of always guessing the largest class."""
        return max(self._totals()[1].values()) / self.rows

    def per_class(self) -> list[dict[str, Any]]:
        """A figure is None where it would be 0 / 0."""
        totals = self._totals()
        return [
            {
                "label": label,
                "rows": true,
                "precision": right / predicted if predicted else None,
                "recall": right / true if true else None,
                "f1": 2 * right / (true + predicted) if true + predicted else None,
            }
            for label in self.labels
            for right, true, predicted in [(total[label] for total in totals)]
        ]


def evaluate(
    model: Model,
    encoding: Encoding,
    batches: Iterable[Rows],
    sample_size: int,
    unmatched: Unmatched,
) -> Evaluation:
    result = Evaluation(encoding, sample_size)
    for rows in batches:
        X, targets, _ = encoding.batch(rows, unmatched)
        result.add(model, X, targets, rows.labels)
    return result
