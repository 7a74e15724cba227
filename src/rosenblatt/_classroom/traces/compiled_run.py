"""A two-class run in floats, by the engine that `fit` uses."""

import numpy as np

from ..._core.algorithms.base import Algorithm
from ..._core.algorithms.pocket import Pocket
from ..._core.compiled.epoch import ROW, SCORE, STEP, TIME
from ..._core.models.base import Model, TrainingRecord
from ..._core.models.batch import Batch
from ..._core.models.kernel import KernelModel
from ..._core.models.linear import PocketModel
from ..._core.models.matrices import dense
from ..._core.models.weights import Weights
from ..._core.training.engine import Watcher
from ..._core.training.fitting import train
from ..._core.training.monitor import Monitor
from ..._core.training.pocket import fit_pocket
from ..._core.training.start import class_weights_of
from .recorder import Recorder, RunState, Update


class CompiledRun:
    """A run that follows the engine's log of updates, and keeps every row's score."""

    def __init__(
        self, algorithm: Algorithm, model: Model, batch: Batch, order: np.ndarray | None
    ) -> None:
        self.algorithm, self.model, self.batch, self.order = algorithm, model, batch, order
        self.kernel = model.kernel if isinstance(model, KernelModel) else None
        self.is_linear = self.kernel is None or self.kernel.name == "linear"
        start = model.weights
        self.w = np.zeros(model.n_features) if self.kernel else start.w[0].astype(np.float64)
        self.b = float(start.b[0])
        self.dots = batch.X @ self.w  # each row's score, without b

    def state(self, weights: Weights | None = None) -> RunState:
        rule = self.algorithm.rule_maker(weights or self.model.weights, len(self.dots))(1)
        w = self.w[None] if self.is_linear else None
        return RunState(w, np.array([self.b]), (self.dots + self.b)[:, None], rule)

    def _follow(self, row: int, change: float, weights: Weights) -> None:
        """Bring w, b and the scores up to date with an update that added `change` times a row."""
        X = self.batch.X
        if self.algorithm.form in ("dual", "pocket"):  # these run ahead, and only ever add rows
            self.w = self.w + change * dense(X[row : row + 1])[0]
            self.b += change * self.algorithm.fit_intercept
        else:
            self.w, self.b = weights.w[0].astype(np.float64), float(weights.b[0])
        if self.kernel is None or self.is_linear:
            self.dots = X @ self.w
        elif self.kernel.name == "precomputed":
            self.dots = self.dots + change * dense(X[row : row + 1])[0]
        else:
            self.dots = self.dots + change * self.kernel.against(X[row : row + 1])(X)[:, 0]

    def run(self, recorder: Recorder) -> TrainingRecord:
        """Train, telling the recorder of each update, and return how the training ended."""
        algorithm, model, batch, order = self.algorithm, self.model, self.batch, self.order
        # Pocket takes an order as its draws. Any other algorithm is given the rows in that order.
        replayed = None if isinstance(model, PocketModel) else order

        def see(log: np.ndarray, weights: Weights) -> None:
            for line in log:
                row = int(line[ROW])
                if replayed is not None:
                    row = int(replayed[row])
                self._follow(row, line[STEP], weights)
                update = Update(int(line[TIME]), row, line[SCORE], line[STEP])
                recorder.add(update, self.state(weights))

        watcher = Watcher(see, lines=1)
        if replayed is not None:
            algorithm, batch = self._replay(replayed)
        elif order is not None:
            assert isinstance(algorithm, Pocket) and isinstance(model, PocketModel)
            draws = order.astype(np.uint32)
            return fit_pocket(algorithm, model, batch, Monitor(), watcher, draws).record
        return train(algorithm, model, batch, Monitor(), watcher).record

    def _replay(self, order: np.ndarray) -> tuple[Algorithm, Batch]:
        """An algorithm and a batch that visit the rows in this order, as one unshuffled epoch."""
        batch = self.batch.take(order)
        classes = self.model.classes
        if self.kernel and self.kernel.name == "precomputed":
            batch = batch._replace(X=np.ascontiguousarray(dense(batch.X[:, order])))
        algorithm = self.algorithm.replace(shuffle=False, max_iter=1)
        if algorithm.class_weight == "balanced":  # by the rows of the data, not those of the order
            weights = class_weights_of(algorithm, classes, np.bincount(self.batch.row_classes))
            algorithm.class_weight = dict(zip(classes.tolist(), weights, strict=True))
        return algorithm, batch
