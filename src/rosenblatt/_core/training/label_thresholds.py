"""Probabilities and thresholds for several labels, from scores that were held out.

Each pair of a row and a label is a case of two classes: the row has the label, or it has not. One
sigmoid and one threshold are fitted to all the pairs together. The best F1 on those is micro F1.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..._runtime.calibration import Calibration, LabelCalibration
from ..._runtime.targets import LabelSets, Targets
from .calibrating import DecisionRequest, Scored, best_threshold, calibration_for, decided

LIKELIEST = 10  # labels of a row whose pairs are all kept
ROWS_FOR_A_THRESHOLD = 30  # held-out rows with a label, from which it has a threshold of its own
# A label's best threshold is noisy, and helps macro F1 at a cost in micro F1. So it is
# kept within this distance of the shared one, in log odds, and the label goes only part of the way.
FARTHEST, TRUST = 1.5, 0.5


@dataclass
class ScoredPairs(Scored):
    """Held-out pairs of a row and a label. A target is 1 if the row has the label."""

    labels: np.ndarray
    n_labels: np.ndarray  # it has one entry for each batch, so that batches can be joined

    @staticmethod
    def of(scores: np.ndarray, truth: LabelSets, weights: np.ndarray) -> "ScoredPairs":
        """Keep the pairs of each row with its true labels and its likeliest ones.

        One more label is drawn at random for each row, and is weighted to stand for all the others.
        """
        n_rows, n_labels = scores.shape
        every_row = np.arange(n_rows)
        has_label = np.zeros(scores.shape, bool)
        has_label[truth.rows, truth.labels] = True
        n_unlikely = max(n_labels - LIKELIEST, 0)
        likeliest = np.argpartition(scores, n_unlikely, axis=1)[:, n_unlikely:]
        is_kept = has_label.copy()
        is_kept[every_row[:, None], likeliest] = True
        drawn = np.random.default_rng(n_rows).integers(0, n_labels, (n_rows,))
        stands_in = ~is_kept[every_row, drawn]
        is_kept[every_row, drawn] = True
        rows, labels = np.nonzero(is_kept)
        stands_for = np.where(stands_in[rows] & (labels == drawn[rows]), n_labels, 1)
        return ScoredPairs(
            scores[rows, labels, None],
            has_label[rows, labels].astype(np.int32),
            weights[rows] * stands_for,
            labels,
            np.array([n_labels]),
        )

    def with_labels_at(self, places: np.ndarray, n_labels: int) -> "ScoredPairs":
        """The same pairs, with label k renumbered as places[k] of `n_labels`."""
        return replace(self, labels=places[self.labels], n_labels=np.array([n_labels]))


def label_calibration_for(
    pairs: ScoredPairs, wishes: DecisionRequest, earlier: Calibration | None = None
) -> LabelCalibration:
    """Fit the shared sigmoid and threshold, and each label's offset from the shared threshold.

    A label with too few rows here keeps the offset that it had in `earlier`.
    """
    shared = calibration_for(pairs, _by_f1(wishes), earlier)
    offsets = np.zeros(pairs.n_labels[-1])
    if wishes.options.threshold is not None or not shared.slope:
        return _with_offsets(shared, offsets)
    if isinstance(earlier, LabelCalibration) and len(earlier.threshold_offsets) == len(offsets):
        offsets[:] = earlier.threshold_offsets
    rows_by_label = np.bincount(pairs.labels, pairs.targets)
    for label in np.flatnonzero(rows_by_label >= ROWS_FOR_A_THRESHOLD):
        chosen = pairs.labels == label
        has_label = pairs.targets[chosen]
        counts = np.array([1 - has_label, has_label]) * pairs.weights[chosen]
        threshold = best_threshold(pairs.scores[chosen, 0], counts, "f1")
        farthest = FARTHEST / shared.slope
        offsets[label] = TRUST * np.clip(threshold - shared.least_positive, -farthest, farthest)
    return _with_offsets(shared, offsets)


def labels_decided(calibration: LabelCalibration, wishes: DecisionRequest) -> LabelCalibration:
    """The calibration with the wished-for threshold. A user's threshold holds for every label."""
    shared = decided(calibration.shared_part(), _by_f1(wishes), is_binary=True)
    offset_share = 1.0 if wishes.options.threshold is None else 0.0
    return _with_offsets(shared, calibration.threshold_offsets * offset_share)


def _by_f1(wishes: DecisionRequest) -> DecisionRequest:
    """The wishes for pairs: unless the user gave a threshold, the one with the best F1."""
    options = replace(wishes.options, threshold=wishes.options.threshold or "f1")
    return wishes._replace(options=options, positive=1)


def _with_offsets(shared: Calibration, offsets: np.ndarray) -> LabelCalibration:
    return LabelCalibration(**vars(shared), threshold_offsets=offsets)


def scored_rows(scores: np.ndarray, targets: Targets, weights: np.ndarray) -> Scored:
    """Held-out scores in the form that `fit_calibration` takes."""
    if isinstance(targets, LabelSets):
        return ScoredPairs.of(scores, targets, weights)
    return Scored(scores, targets, weights)


def fit_calibration(
    scored: Scored, wishes: DecisionRequest, earlier: Calibration | None = None
) -> Calibration:
    """Fit a calibration to held-out scores, for one label a row or for several."""
    if isinstance(scored, ScoredPairs):
        return label_calibration_for(scored, wishes, earlier)
    return calibration_for(scored, wishes, earlier)
