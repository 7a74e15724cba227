"""A model's results on labelled rows, gathered batch by batch."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from ..._base.errors import InputError
from ..._base.text import Option
from ..._core.models.batch import Batch, joined
from ..._io.columns.cells import Words
from ..._io.columns.labels import Labels
from ..._io.limits import MAX_CLASSES
from ..._runtime.targets import Targets, one_each
from ..features.encoders.base import Unmatched
from ..features.encoding import Encoding, Rows
from ..features.sample import evenly, lowest
from ..saving.saved import Saved
from .intervals import Hits
from .label_evaluation import LabelEvaluation, class_metrics, groups_in
from .ranking import ScoreHistogram

MOST_CONFUSED = 10_000  # classes, beyond which the whole confusion matrix is not given
CALIBRATION_BINS = 10
TOP = 5  # classes, for top-5 accuracy
MOST_SLICES = 1000
SAMPLE_SIZE = 1500  # rows kept for a report's pictures


class Evaluation:
    """A model's results on rows with one label each.

    It keeps about `sample_size` of the rows, for drawing.
    """

    seen_share = 0.0  # of the rows, if the model was trained on many of them

    def __init__(
        self, classes: list[str], sample_size: int = 0, positive: int | None = None
    ) -> None:
        self.classes = classes
        self.sample_size = sample_size
        self._positive = positive
        self.confidences = ScoreHistogram()  # of the right answers against the wrong
        # If the model may abstain: how many of its confident answers were wrong, and right.
        self.confident: np.ndarray | None = None
        self.counts = Counter[tuple[str, int]]()  # by true label and predicted class
        self.unknown_labels: set[str] = set()
        self.rows = 0
        self.hits = self.top_hits = Hits()
        self.within_top = 0  # rows whose class has one of the `TOP` best scores
        self.ranking = ScoreHistogram()
        self.log_losses = 0.0
        # By bin of probability: the rows, their stated probabilities, and how many came true.
        self.reliability = np.zeros((3, CALIBRATION_BINS))
        self.sample: Batch | None = None
        self._draws = np.empty(0)  # of the sample's rows; those with the lowest draws are kept

    def add(
        self, saved: Saved, batch: Batch, labels: Labels | None = None, ranked: bool = True
    ) -> tuple[Targets, np.ndarray]:
        """Score a batch, add it to the results, and return the predictions and which are right.

        A target of −1 is a label that the model does not know, which `labels` then spells. Unless
        `ranked`, it leaves out what AUC and log loss need.
        """
        model = saved.model
        X, targets = batch.X, batch.row_classes
        predicted = np.empty(len(targets), np.int64)
        for block, scores in model.scores_in_blocks(X):
            predicted[block] = one_each(model.decide(scores))
            if model.calibration and model.calibration.least_confidence is not None:
                is_right = predicted[block] == targets[block]
                self.confidences.add(model.calibration.confidence(scores), is_right)
                self._add_confident(
                    np.bincount(is_right[saved.is_confident(X[block], scores)], minlength=2)
                )
            is_known = targets[block] >= 0
            truth = targets[block][is_known]
            scores = scores if is_known.all() else scores[is_known]
            if len(self.classes) > TOP:
                is_wrong = predicted[block][is_known] != truth
                ranks = _ranks(scores[is_wrong], truth[is_wrong])
                self.within_top += len(truth) - int((ranks >= TOP).sum())
            if ranked and len(self.classes) == 2:
                self.ranking.add(scores[:, 0], truth == 1)
            if ranked and (calibration := saved.calibration) and len(self.classes) > 1:
                self._add_probabilities(calibration.log_probabilities(scores), truth)
        self._count(targets, predicted, labels)
        if self.sample_size:
            # A draw of 2 keeps a row with an unknown label out of the sample.
            self._keep(batch, np.where(targets < 0, 2, evenly(self.rows, len(targets), seed=2)))
        self.rows += len(targets)
        self.hits.add(predicted == targets, groups_in(batch, saved.encoding))
        return predicted, predicted == targets

    def _add_confident(self, counts: np.ndarray | None) -> None:
        if counts is not None:
            self.confident = counts if self.confident is None else self.confident + counts

    @property
    def positive(self) -> int:
        """Of two classes, the one that matters. For a model that does not say, the rarer here."""
        if self._positive is not None:
            return self._positive
        _, rows, _ = self._totals()
        return int(rows[self.classes[1]] <= rows[self.classes[0]])

    @property
    def positive_label(self) -> str | None:
        return self.classes[self.positive] if len(self.classes) == 2 else None

    def _add_probabilities(self, logs: np.ndarray, truth: np.ndarray) -> None:
        """Add some rows' log probabilities to the log loss and to the `reliability`.

        Of two classes the second's probability is checked, and else the likeliest class's.
        """
        rows = np.arange(len(truth))
        self.log_losses -= logs[rows, truth].sum()
        checked = np.ones_like(truth) if logs.shape[1] == 2 else logs.argmax(axis=1)
        stated = np.exp(logs[rows, checked])
        bins = np.minimum(stated * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        for total, values in zip(self.reliability, (None, stated, checked == truth), strict=True):
            total += np.bincount(bins, values, CALIBRATION_BINS)

    def _count(self, targets: np.ndarray, predicted: np.ndarray, labels: Labels | None) -> None:
        """Count the rows by their true label and their predicted class."""
        n_classes = len(self.classes)
        names = self.classes
        truth = targets.astype(np.int64)
        if labels and (targets < 0).any():  # unknown labels are numbered after the classes
            names = [*names, *labels.only_labels()]
            truth = np.where(targets < 0, n_classes + labels.codes, truth)
        pairs, sizes = np.unique(truth * n_classes + predicted, return_counts=True)
        for pair, size in zip(pairs.tolist(), sizes.tolist(), strict=True):
            true_place, predicted_place = divmod(pair, n_classes)
            self.counts[names[true_place], predicted_place] += size
            if true_place >= n_classes:
                self.unknown_labels.add(names[true_place])
        if len(self.unknown_labels) > MAX_CLASSES:
            raise InputError(
                f"More than {MAX_CLASSES:,} labels are new to the model. Check {Option('label')}."
            )

    def _keep(self, batch: Batch, draws: np.ndarray) -> None:
        """Let the sample be the rows with the lowest draws, among its own and this batch's."""
        chosen = lowest(draws, min(self.sample_size, int((draws < 1).sum())))
        batches = [self.sample] if self.sample else []
        batches.append(batch.take(chosen))
        draws = np.append(self._draws, draws[chosen])
        chosen = lowest(draws, self.sample_size)
        self.sample = joined(batches).take(chosen)
        self._draws = draws[chosen]

    def merge(self, other: "Evaluation") -> Self:
        self.counts.update(other.counts)
        self.unknown_labels |= other.unknown_labels
        self.rows += other.rows
        self.hits.merge(other.hits)
        self.within_top += other.within_top
        self.ranking.merge(other.ranking)
        self.confidences.merge(other.confidences)
        self._add_confident(other.confident)
        self.log_losses += other.log_losses
        self.reliability += other.reliability
        if other.sample:
            self._keep(other.sample, other._draws)
        return self

    @property
    def labels(self) -> list[str]:
        """The model's classes, then the labels that it does not know."""
        return [*self.classes, *sorted(self.unknown_labels)]

    def confusion(self) -> Iterator[list[int]]:
        """Yield the confusion matrix by rows. Rows are the true `labels`, columns the predicted."""
        labels = self.labels
        entries = defaultdict(list)
        for (label, predicted), count in self.counts.items():
            entries[label].append((predicted, count))
        for label in labels:
            row = [0] * len(labels)
            for predicted, count in entries[label]:
                row[predicted] = count
            yield row

    def _totals(self) -> tuple[Counter[str], Counter[str], Counter[str]]:
        """Count, by label, the rows that were right, that had it, and that were given it."""
        right, true, predicted = Counter[str](), Counter[str](), Counter[str]()
        for (label, place), count in self.counts.items():
            true[label] += count
            predicted[self.classes[place]] += count
            right[label] += count if label == self.classes[place] else 0
        return right, true, predicted

    @property
    def accuracy(self) -> float:
        return self.hits.share

    top_accuracy = accuracy  # of each row's best-scoring class

    @property
    def baseline(self) -> float:
        """The accuracy of always guessing the largest class."""
        _, rows_by_label, _ = self._totals()
        return max(rows_by_label.values()) / self.rows

    def metrics(self) -> dict[str, Any]:
        """Return the measures other than accuracy, by name.

        AUC and log loss leave out the rows whose label the model does not know.
        """
        lines = self.per_class()
        metrics: dict[str, Any] = {
            "accuracy_interval": list(self.hits.interval()),
            "balanced_accuracy": fmean(line["recall"] for line in lines if line["rows"]),
            "macro_f1": fmean(line["f1"] for line in lines if line["f1"] is not None),
        }
        if len(self.classes) > TOP:
            metrics["top_5_accuracy"] = self.within_top / self.rows
        if len(self.classes) == 2:
            metrics["auc"] = self.ranking.auc
            metrics["average_precision"] = self.ranking.average_precision(self.positive)
        if rows := self.reliability[0].sum():
            metrics["log_loss"] = float(self.log_losses / rows)
        if self.confident is not None:
            answered, right = int(self.confident.sum()), int(self.confident[1])
            metrics["coverage"] = answered / self.rows
            metrics["confident_accuracy"] = right / answered if answered else None
        return metrics

    def as_json(self) -> dict[str, Any]:
        """Return all that `evaluate --json` gives."""
        totals = {"rows": self.rows, "accuracy": self.accuracy, "baseline": self.baseline}
        if self.seen_share:
            totals["seen_in_training"] = self.seen_share
        by_class: dict[str, Any] = {"classes": self.labels, "per_class": self.per_class()}
        if len(self.classes) == 2:
            by_class["positive"] = self.positive_label
        return (
            totals
            | self.metrics()
            | by_class
            | {"confusion": self.confusion() if len(self.classes) <= MOST_CONFUSED else None}
        )

    def confusions(self, count: int) -> list[tuple[str, str, int]]:
        """Return the commonest mistakes: the true label, the predicted one, and how often."""
        mistakes = [
            (label, self.classes[place], rows)
            for (label, place), rows in self.counts.most_common()
            if rows and label != self.classes[place]
        ]
        return mistakes[:count]

    def warning(self) -> str | None:
        """Return a warning if neither accuracy nor balanced accuracy clearly beats a guess."""
        recalls = [(line["recall"], line["rows"]) for line in self.per_class() if line["rows"]]
        # The standard errors of the sum of the recalls, and of the accuracy.
        recalls_error = math.sqrt(sum(recall * (1 - recall) / rows for recall, rows in recalls))
        accuracy_error = math.sqrt(self.accuracy * (1 - self.accuracy) / self.rows)
        if len(recalls) < 2 or self.accuracy > self.baseline + 2 * accuracy_error:
            return None
        if sum(recall for recall, _ in recalls) > 1 + 2 * recalls_error:  # a guess's sum is 1
            return None
        auc_error = math.sqrt(sum(1 / rows for _, rows in recalls) / 12)  # that of a guess's AUC
        if (self.ranking.auc or 0) > 0.5 + 2 * auc_error:
            return (
                "Its predictions are no better than guessing, although its scores do rank the "
                f"classes. Train it with {Option('threshold', 'f1')} or "
                f"{Option('threshold', 'balanced')}."
            )
        return "This model does no better than guessing on these rows."

    def per_class(self) -> list[dict[str, Any]]:
        right, true, predicted = self._totals()
        return [
            class_metrics(label, right[label], true[label], predicted[label])
            for label in self.labels
        ]


Results = Evaluation | LabelEvaluation


def no_results(encoding: Encoding, sample_size: int = 0) -> Results:
    """Return an evaluation that has yet to see any rows."""
    if encoding.schema.multi_label:
        return LabelEvaluation(encoding.labels)
    return Evaluation(encoding.labels, sample_size, encoding.positive_place())


def _ranks(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How many classes come before each row's own. As in a prediction, the earlier wins a tie."""
    own = scores[np.arange(len(classes)), classes][:, None]
    is_earlier = np.arange(scores.shape[1]) < classes[:, None]
    return np.count_nonzero((scores > own) | (is_earlier & (scores == own)), axis=1)


def results_on(saved: Saved, sample_size: int, ranked: bool, batch: Batch) -> Results:
    results = no_results(saved.table_encoding(), sample_size)
    results.add(saved, batch, ranked=ranked)
    return results


class Labelled(NamedTuple):
    """A batch to measure a model on."""

    batch: Batch
    labels: Labels | None
    lines: np.ndarray
    slices: Words | None = None  # each row's value in the column that the results are split by

    @staticmethod
    def of(rows: Rows, encoding: Encoding, unmatched: Unmatched | None = None) -> "Labelled":
        return Labelled(encoding.batch(rows, unmatched), rows.labels, rows.lines)


def evaluate(saved: Saved, batches: Iterable[Labelled], sample_size: int = 0) -> Results:
    return evaluate_by_slice(saved, batches, sample_size)[0]


def evaluate_by_slice(
    saved: Saved, batches: Iterable[Labelled], sample_size: int = 0
) -> tuple[Results, dict[str, Results]]:
    """Return the results on all the rows, and those on the rows of each slice."""
    encoding = saved.table_encoding()
    results = no_results(encoding, sample_size)
    slices = defaultdict[str, Results](lambda: no_results(encoding))
    for batch, labels, _, values in batches:
        results.add(saved, batch, labels)
        if values is None:
            continue
        names = np.array(values.tolist(), object)
        require_few_slices(len({*slices, *names}))
        for name in dict.fromkeys(names):
            chosen = names == name
            slices[name].add(saved, batch.take(chosen), labels and labels.take(chosen))
    return results, dict(slices)


def require_few_slices(count: int) -> None:
    if count > MOST_SLICES:
        raise InputError(
            f"{Option('by')} has more than {MOST_SLICES:,} different values. Name a column of "
            "categories."
        )
