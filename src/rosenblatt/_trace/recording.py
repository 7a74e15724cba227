"""Record a two-class run, update by update, from the engine that `fit` uses."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._algorithms.base import Algorithm
from .._compiled.epoch import ROW, SCORE, STEP, TIME
from .._models.base import Model
from .._models.batch import Batch
from .._models.kernel import Kernel, KernelModel
from .._models.linear import PocketModel
from .._models.matrices import Matrix, dense, require_finite
from .._models.weights import Weights
from .._training.engine import Watcher
from .._training.fitting import new_model, train
from .._training.monitor import Monitor
from .._training.pocket import fit_pocket
from .._training.start import Start, class_weights_of, seed_of
from .history import Computed, WeightHistory
from .table import TraceTable


@dataclass(frozen=True, eq=False)
class Step:
    """One update, and the running weights after it.

    >>> from rosenblatt import Perceptron, datasets, trace
    >>> trace(Perceptron(shuffle=False), *datasets.textbook()).steps[0].coef
    array([3., 3.])
    """

    number: int  # from 1; the start is step 0
    index: int | None  # the row that was wrong, from 0
    epoch: int  # from 1
    score: float  # that row's score before the update
    change: float  # the multiple of x̂ that was added: η·y in the primal form
    coef: np.ndarray | None  # None for a kernel other than the linear one
    intercept: float
    loss: float  # −Σ y·s over all the rows with y·s ≤ 0
    errors: int  # rows predicted wrongly
    pocket_coef: np.ndarray | None = None
    pocket_intercept: float | None = None
    pocket_errors: int | None = None
    _alphas: tuple[int, dict[int, float]] | None = field(default=None, repr=False)

    @property
    def alpha(self) -> np.ndarray | None:
        """The dual form's α, one per row."""
        if self._alphas is None:
            return None
        alpha, values = np.zeros(self._alphas[0]), self._alphas[1]
        alpha[list(values)] = list(values.values())
        return alpha


Step.coef = Computed("coef")  # type: ignore[assignment, misc]


@dataclass(eq=False, repr=False)
class Trace(TraceTable):
    """A recorded run. It prints as a table.

    >>> from rosenblatt import Perceptron, datasets, trace
    >>> len(trace(Perceptron(shuffle=False), *datasets.textbook()))
    7
    """

    start: Step
    steps: list[Step]
    X: Matrix
    y: np.ndarray  # ±1
    classes: np.ndarray  # those of −1 and +1
    truncated: bool = False  # whether `max_steps` cut it short
    converged: bool = False
    stop_reason: str = "max_steps"
    _kernel: Kernel | None = None
    _cut: float = 0.0

    def __len__(self) -> int:
        return len(self.steps)

    def decision_function(self, X: Any, step: Step) -> np.ndarray:
        """The scores of any points under the weights of one step."""
        X = X if hasattr(X, "shape") else np.asarray(X, float)
        if step.coef is not None:
            return X @ step.coef + (step.intercept - self._cut)
        assert self._kernel is not None and step.alpha is not None
        used = np.flatnonzero(alpha := step.alpha)
        if not len(used):
            return np.full(X.shape[0], step.intercept)
        precomputed = self._kernel.name == "precomputed"
        values = X[:, used] if precomputed else self._kernel.against(self.X[used])(X)
        return values @ (alpha * self.y)[used] + step.intercept


class _Enough(Exception):
    pass


class _Recorder:
    """Turns the engine's log into steps. It works in unit steps, as the engine does."""

    def __init__(self, algorithm: Algorithm, batch: Batch, model: Model) -> None:
        first, kernel = model.weights, model.kernel if isinstance(model, KernelModel) else None
        self.algorithm, self.X, self.kernel, self.unit = algorithm, batch.X, kernel, first.unit
        self.y = 2.0 * batch.targets - 1
        self.w = np.zeros(model.n_features) if kernel else first.w[0].astype(np.float64)
        self.b = float(first.b[0])
        self.dots = np.zeros(len(self.y)) if kernel else self.X @ self.w
        self.alpha: dict[int, float] = {}
        self.pocket = (self.w, 0.0, len(self.y)) if isinstance(model, PocketModel) else None
        self.history = WeightHistory()
        self.steps = [self._step(0, None, 0, 0.0, 0.0)]

    def add(self, line: np.ndarray, row: int, weights: Weights) -> None:
        if self.kernel or self.pocket:  # these engines run ahead, and their rule only adds rows
            self.w = self.w + line[STEP] * dense(self.X[row : row + 1])[0]
            self.b += line[STEP] * self.algorithm.fit_intercept
        else:
            self.w, self.b = weights.w[0].astype(np.float64), float(weights.b[0])
        if self.kernel:
            self.alpha[row] = self.alpha.get(row, 0.0) + abs(line[STEP])
        if self.kernel is None or self.kernel.name == "linear":
            self.dots = self.X @ self.w
        elif self.kernel.name == "precomputed":
            self.dots = self.dots + line[STEP] * dense(self.X[row : row + 1])[0]
        else:
            values = self.kernel.against(self.X[row : row + 1])(self.X)
            self.dots = self.dots + line[STEP] * values[:, 0]
        epoch = 1 + int(line[TIME]) // len(self.y)
        self.steps.append(self._step(len(self.steps), row, epoch, line[SCORE], line[STEP]))

    def _step(self, number: int, row: int | None, epoch: int, score: float, change: float) -> Step:
        scores, unit = self.dots + self.b, self.unit
        positive = scores >= 0 if self.algorithm.zero_is_positive else scores > 0
        errors = int((positive != (self.y > 0)).sum())
        extra: dict[str, Any] = {}
        if self.pocket:
            if number and errors < self.pocket[2]:
                self.pocket = (self.w * unit, self.b, errors)
            w, b, record = self.pocket
            extra = {"pocket_coef": w, "pocket_intercept": b * unit, "pocket_errors": record}
        if self.kernel:
            extra = {"_alphas": (len(self.y), {i: a * unit for i, a in self.alpha.items()})}
        return Step(
            number,
            row,
            epoch,
            float(score * unit),
            float(change * unit),
            self.history.add(self.w * unit)
            if self.kernel is None or self.kernel.name == "linear"
            else None,
            float(self.b * unit + self.algorithm.cut),
            float(np.maximum(0, -self.y * scores).sum() * unit) + 0.0,
            errors,
            **extra,
        )


def record(
    algorithm: Algorithm,
    classes: np.ndarray,
    batch: Batch,
    order: np.ndarray | None,
    max_steps: int,
    start: Start = (None, None),
) -> Trace:
    if len(classes) != 2:
        raise ValueError(f"A trace follows one hyperplane: it needs 2 classes, not {len(classes)}.")
    require_finite(batch.X)
    algorithm = algorithm.replace(random_state=seed_of(algorithm.random_state))
    model = new_model(algorithm, classes, batch.X, start)
    recorder = _Recorder(algorithm, batch, model)

    def see(log: np.ndarray, weights: Weights) -> None:
        for line in log:
            if len(recorder.steps) > max_steps:
                raise _Enough
            row = int(line[ROW])
            recorder.add(
                line, row if order is None or recorder.pocket else int(order[row]), weights
            )

    result = Trace(recorder.steps[0], [], batch.X, recorder.y, classes)
    result._kernel, result._cut = recorder.kernel, algorithm.cut
    watcher = Watcher(see, lines=1)
    try:
        if order is None:
            run = train(algorithm, model, batch, Monitor(), watcher).record
            result.converged, result.stop_reason = run.converged, run.stop_reason
        else:
            _replay(algorithm, model, batch, order, watcher)
            result.stop_reason = "order"
    except _Enough:
        result.truncated = True
    result.steps = recorder.steps[1:]
    return result


def _replay(
    algorithm: Any, model: Model, batch: Batch, order: np.ndarray, watcher: Watcher
) -> None:
    """Visit the rows as listed: in place of Pocket's draws, or as one unshuffled epoch."""
    if isinstance(model, PocketModel):
        fit_pocket(algorithm, model, batch, Monitor(), watcher, order.astype(np.uint32))
        return
    if algorithm.validation_share:
        raise ValueError("A given order leaves no rows aside: drop `early_stopping=True`.")
    replayed = batch.take(order)
    if isinstance(model, KernelModel) and model.kernel.name == "precomputed":
        replayed = replayed._replace(X=np.ascontiguousarray(dense(replayed.X[:, order])))
    algorithm = algorithm.replace(shuffle=False, max_iter=1)
    if algorithm.class_weight == "balanced":  # by the rows of the data, not those of the order
        weights = class_weights_of(algorithm, model.classes, np.bincount(batch.targets))
        algorithm.class_weight = dict(zip(model.classes.tolist(), weights, strict=True))
    train(algorithm, model, replayed, Monitor(), watcher)
