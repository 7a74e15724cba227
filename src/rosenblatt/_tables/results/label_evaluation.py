"""A model's results on rows with several labels, gathered batch by batch."""

from collections import Counter
from statistics import fmean
from typing import Any, Self

import numpy as np

from ..._base.errors import InputError
from ..._base.text import Option
from ..._core.models.batch import Batch
from ..._io.columns.labels import Labels
from ..._io.limits import MAX_CLASSES
from ..._runtime.targets import LabelSets, Targets, as_sets, concatenated
from ..data.subsets import NUMBER
from ..features.encoding import Encoding
from ..saving.saved import Saved
from .intervals import Hits


def class_metrics(label: str, right: int, true: int, predicted: int) -> dict[str, Any]:
    """Return a label's precision, recall and F1. A metric is None where it would be 0 / 0."""
    return {
        "label": label,
        "rows": true,
        "precision": right / predicted if predicted else None,
        "recall": right / true if true else None,
        "f1": 2 * right / (true + predicted) if true + predicted else None,
    }


def groups_in(batch: Batch, encoding: Encoding | None) -> np.ndarray | None:
    """The number of each row's group, if the model was trained with groups that these rows have."""
    if batch.keys is None or not encoding or encoding.options.group is None:
        return None
    return batch.keys if batch.keys.ndim == 1 else batch.keys[:, NUMBER]


class LabelEvaluation:
    """A model's results on rows with several labels.

    A label that the model does not know counts as one that it missed.
    """

    sample = None  # no rows are kept for drawing
    seen_share = 0.0  # of the rows, if the model was trained on many of them

    def __init__(self, classes: list[str]) -> None:
        self.classes = classes
        self.unknown_labels = Counter[str]()
        self.rows = 0
        self.hits = Hits()  # of the rows that were given exactly their labels
        self.top_hits = Hits()  # of the rows that have their best-scoring label
        # By label: the rows that were rightly given it, that have it, and that were given it.
        self.counts = np.zeros((3, len(classes)), np.int64)

    def add(
        self, saved: Saved, batch: Batch, labels: Labels | None = None, ranked: bool = True
    ) -> tuple[Targets, np.ndarray]:
        """Score a batch, add it to the results, and return the predictions and which are right.

        `labels` spells the rows' labels, if some may be missing from the targets.
        """
        if labels:
            is_known = self._count_unknown(saved, labels)
        else:
            is_known = np.ones(len(batch.targets), bool)
        predictions: list[Targets] = []
        is_exact, is_first_right = np.empty((2, len(batch.targets)), bool)
        for block, scores in saved.model.scores_in_blocks(batch.X):
            truth = as_sets(batch.targets)[block]
            predicted = as_sets(saved.model.decide(scores))
            right = predicted.labels[predicted.are_in(truth)]
            for total, places in zip(
                self.counts, (right, truth.labels, predicted.labels), strict=True
            ):
                total += np.bincount(places, minlength=len(total))
            best = LabelSets.of_sizes(np.ones(len(scores), int), scores.argmax(axis=1))
            is_first_right[block] = best.are_in(truth)
            is_exact[block] = (predicted == truth) & is_known[block]
            predictions.append(predicted)
        self.rows += len(batch.targets)
        self.hits.add(is_exact, groups_in(batch, saved.encoding))
        self.top_hits.add(is_first_right, groups_in(batch, saved.encoding))
        return concatenated(predictions), is_exact

    def _count_unknown(self, saved: Saved, labels: Labels) -> np.ndarray:
        """Count the labels that the model does not know, and return which rows have none."""
        find_class = saved.table_encoding().find_class
        rows = labels.counts()  # of each different list of labels
        is_known = np.ones(len(rows), bool)
        for code in np.flatnonzero(rows).tolist():
            unknown = [label for label in labels.sets[code] or () if find_class(label) < 0]
            self.unknown_labels.update(dict.fromkeys(unknown, int(rows[code])))
            is_known[code] = not unknown
        if len(self.unknown_labels) > MAX_CLASSES:
            raise InputError(
                f"More than {MAX_CLASSES:,} labels are new to the model. Check {Option('label')}."
            )
        return is_known[labels.codes]

    def merge(self, other: "LabelEvaluation") -> Self:
        self.unknown_labels += other.unknown_labels
        self.rows += other.rows
        self.hits.merge(other.hits)
        self.top_hits.merge(other.top_hits)
        self.counts += other.counts
        return self

    @property
    def accuracy(self) -> float:
        """The share of the rows that get exactly their labels."""
        return self.hits.share

    @property
    def top_accuracy(self) -> float:
        """Precision at 1: the share of the rows that have their best-scoring label."""
        return self.top_hits.share

    @property
    def baseline(self) -> float:
        """The precision at 1 of always guessing the commonest label."""
        return int(self.counts[1].max()) / self.rows

    def per_class(self) -> list[dict[str, Any]]:
        known = map(class_metrics, self.classes, *self.counts.tolist())
        unknown = sorted(self.unknown_labels.items())
        return [*known, *(class_metrics(label, 0, rows, 0) for label, rows in unknown)]

    def metrics(self) -> dict[str, Any]:
        """Return the measures other than accuracy, by name.

        Macro F1 is over the labels that some row has, or is given.
        """
        right, true, predicted = self.counts.sum(axis=1).tolist()
        pooled = class_metrics("", right, true + self.unknown_labels.total(), predicted)
        f1s = [line["f1"] for line in self.per_class() if line["f1"] is not None]
        return {
            "accuracy_interval": list(self.hits.interval()),
            "precision_at_1": self.top_accuracy,
            "micro_f1": pooled["f1"],
            "macro_f1": fmean(f1s) if f1s else None,
        }

    def as_json(self) -> dict[str, Any]:
        """Return all that `evaluate --json` gives."""
        totals = {"rows": self.rows, "accuracy": self.accuracy, "baseline": self.baseline}
        if self.seen_share:
            totals["seen_in_training"] = self.seen_share
        lines = self.per_class()
        by_class = {"classes": [line["label"] for line in lines], "per_class": lines}
        return totals | self.metrics() | by_class

    def warning(self) -> str | None:
        is_better = self.top_accuracy > self.baseline or self.top_accuracy == 1
        return None if is_better else "This model does no better than guessing on these rows."
