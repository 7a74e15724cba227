"""The batch perceptron, which takes one step for each pass over the rows."""

import numpy as np

from ..._runtime.targets import rows_by_class
from ..algorithms.base import Algorithm
from ..compiled.epoch import LOSS, UPDATES
from ..models.base import Model, Progress
from ..models.batch import Batch
from .epochs import is_right
from .start import class_weights_of


def signs_of(targets: np.ndarray, planes: int) -> np.ndarray:
    """y = ±1 for each row and hyperplane."""
    positive_classes = np.arange(planes) if planes > 1 else 1
    return np.where(targets[:, None] == positive_classes, 1, -1)


def row_weights_of(targets: np.ndarray, y: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
    """How much each row counts on each hyperplane. In one-vs-rest, "the rest" weighs 1."""
    by_class = class_weights[targets][:, None]
    return by_class if y.shape[1] == 1 else np.where(y > 0, by_class, 1)


class WholeBatch:
    """A source of epochs for `run_epochs`, in which an epoch is one step for all the rows."""

    def __init__(self, algorithm: Algorithm, model: Model, batch: Batch) -> None:
        self.algorithm, self.batch = algorithm, batch
        self.n_rows = len(batch.targets)
        counts = rows_by_class(batch.row_classes, len(model.classes))
        self.class_weights = class_weights_of(algorithm, model.classes, counts)
        self.y = signs_of(batch.row_classes, len(model.weights.b))
        self.row_weights = row_weights_of(batch.row_classes, self.y, self.class_weights)
        if len(batch.sample_weight):
            self.row_weights = self.row_weights * batch.sample_weight[:, None]

    def epochs(self, model: Model, progress: Progress, most: int) -> np.ndarray:
        weights, X = model.weights, self.batch.X
        eta = self.algorithm.eta / weights.unit
        margins = self.y * model.scores(X) / weights.unit
        # ŵ += η·Σ y·x̂, over the rows with y·s ≤ 0
        steps = eta * self.y * self.row_weights * (margins <= 0)
        with np.errstate(over="ignore", invalid="ignore"):  # the next scores will report it
            weights.w += (X.T @ steps).T
        weights.b += steps.sum(axis=0) * self.algorithm.fit_intercept
        if weights.signs is not None:
            weights.w[weights.w * weights.signs < 0] = 0
        weights.seen += self.n_rows
        tally = np.zeros((1, len(weights.b), 3))
        tally[0, :, UPDATES] = steps.any(axis=0)
        tally[0, :, LOSS] = np.maximum(0, -margins).sum(axis=0)
        return tally

    def all_right(self, model: Model) -> bool:
        return is_right(model, self.batch, self.batch.counted(self.class_weights))
