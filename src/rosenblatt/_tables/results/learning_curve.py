"""Accuracy after each epoch, for the report."""

from collections import defaultdict

from ..._core.models.base import Model
from ..._core.models.batch import Batch


class LearningCurve:
    """Measures some samples of rows, by name, after the first epochs and then ever less often."""

    def __init__(self, samples: dict[str, Batch]) -> None:
        self.samples = samples
        self.epochs: list[int] = []
        self.accuracies = defaultdict[str, list[float]](list)

    def measure(self, model: Model, is_last: bool = False) -> None:
        epoch = model.record.n_iter
        last = self.epochs[-1] if self.epochs else 0
        if epoch > last and (is_last or epoch >= 1.03 * last):
            self.epochs.append(epoch)
            for name, (X, targets, *_) in self.samples.items():
                self.accuracies[name].append(float((model.classify(X) == targets).mean()))
