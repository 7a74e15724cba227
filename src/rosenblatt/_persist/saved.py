"""What a model file holds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from .._algorithms.base import Algorithm
from .._features.encoding import Encoding
from .._models.base import Model
from .._models.calibration import Calibration

if TYPE_CHECKING:
    from .._sequences.tagger import Tagger


@dataclass(eq=False)
class Saved:
    """A trained model, the algorithm that made it, and how to get its features."""

    algorithm: Algorithm
    model: Model
    encoding: Encoding | None = None  # None for an estimator that takes its features as they are
    feature_names: np.ndarray | None = None  # of such an estimator
    fingerprint: str | None = None  # of a checkpoint's training data

    @property
    def tags_sequences(self) -> bool:
        return self.algorithm.form == "sequence"

    @property
    def tagger(self) -> "Tagger":
        return cast("Tagger", self.model)

    @property
    def calibration(self) -> Calibration | None:
        """How its scores become probabilities, if they do."""
        own = self.algorithm.own_probabilities
        return self.model.calibration or (Calibration(own, neurons=True) if own else None)

    def class_names(self) -> list[str]:
        return self.encoding.labels if self.encoding else [*map(str, self.model.classes.tolist())]

    def names_of_features(self) -> list[str]:
        if self.encoding:
            return list(self.encoding.feature_names())
        if self.feature_names is None:
            return [f"x{j + 1}" for j in range(self.model.n_features)]
        return self.feature_names.tolist()
