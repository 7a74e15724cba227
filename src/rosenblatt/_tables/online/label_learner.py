"""Learning online where a row has several labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, cast

import numpy as np

from ..._base.text import Notify
from ..._core.algorithms.base import Algorithm
from ..._core.models.base import Model
from ..._core.models.labels import places_among
from ..._core.models.matrices import Csr
from ..._core.training.fitting import new_model
from ..._core.training.label_thresholds import ScoredPairs
from ..._runtime.calibration import LabelCalibration
from ..._runtime.targets import LabelSets
from ..features.encoding import Encoding
from .learner import Learner


class LabelLearner(Learner):
    """A learner for rows with several labels. A row's label is a frozenset of them, or None.

    A new label copies all the weights, so a call takes on all its new labels before its first row.
    The model calibrates itself from its own predictions, even if it starts without a calibration.
    """

    def _classes_in(self, labels: Sequence[Any]) -> set[Any]:
        return set(chain.from_iterable(filter(None, labels)))

    def _prepare_for(self, labels: Sequence[Any], X: Csr) -> None:
        rows = Counter(chain.from_iterable(filter(None, labels)))
        if rows.keys() <= set(self.settled):
            return
        self.spellings = {label: str(label) for label in rows} | self.spellings
        model = self.model
        classes = np.array(sorted({*self.places, *rows}))
        if not model:
            self._adopt(new_model(self.algorithm, classes, X, multi_label=True))
            return
        if len(classes) > len(model.classes):
            self._move_thresholds(places_among(classes, model.classes), len(classes))
            model = model.with_classes(classes)
        self._adopt(model.met(rows))

    def _move_thresholds(self, places: np.ndarray, count: int) -> None:
        if isinstance(self.calibration, LabelCalibration):
            thresholds = np.zeros(count)
            thresholds[places] = self.calibration.threshold_offsets
            self.calibration = replace(self.calibration, threshold_offsets=thresholds)
        scored = cast(tuple[ScoredPairs, ...], self.scored)
        self.scored = tuple(pairs.with_labels_at(places, count) for pairs in scored)

    def _is_settled(self, label: Any) -> bool:
        return label is not None and bool(self.model)

    def _meet(self, label: Any, X: Csr) -> bool:
        return False  # no row has had a label yet, so there is nothing to learn

    def _targets_of(self, labels: Sequence[Any]) -> LabelSets:
        return LabelSets.of(map(self.places.__getitem__, row) for row in labels)

    @property
    def _recalibrates(self) -> bool:
        return True


def learner_for(
    algorithm: Algorithm, encoding: Encoding, model: Model | None, notify: Notify
) -> Learner:
    if encoding.schema.multi_label:
        algorithm.require("several labels")
        return LabelLearner(algorithm, encoding, model, notify)
    return Learner(algorithm, encoding, model, notify)
