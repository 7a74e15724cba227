"""From scores to probabilities."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Calibration:
    """With z = slope·score + intercept: σ(z) for two classes, and softmax(z) for more.

    `neurons` gives each class σ(z) instead, scaled so that they sum to 1.
    """

    slope: float
    intercept: float = 0.0
    threshold: float = 0.5  # of two classes, the second is predicted from this probability on
    neurons: bool = False

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Shape (rows, classes), from scores of shape (rows, hyperplanes)."""
        z = self.slope * scores.astype(np.float64) + self.intercept
        if z.shape[1] == 1:
            return -np.logaddexp(0, np.hstack([z, -z]))
        if self.neurons:
            z = -np.logaddexp(0, -z)
        z -= z.max(axis=1, keepdims=True)
        return z - np.log(np.exp(z).sum(axis=1, keepdims=True))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(self.log_probabilities(scores))

    @property
    def least_positive(self) -> float:
        """The score at which the probability reaches the threshold."""
        gap = math.log(self.threshold / (1 - self.threshold)) - self.intercept
        return gap / self.slope if self.slope else math.copysign(math.inf, gap or -1)
