"""Training in the primal: every linear rule, and the voted perceptron."""

from collections.abc import Callable, Iterable

import numpy as np

from ..._base.errors import InputError, checking_input
from ..._runtime.targets import rows_by_class
from ..algorithms.base import Algorithm
from ..compiled.epoch import PLANE, ROW, STEP, TIME, UPDATES, Repeat
from ..models.base import Model, Progress
from ..models.batch import Batch
from ..models.linear import LinearModel
from ..models.matrices import Matrix, csr, is_sparse
from ..models.voted import Updates, VotedModel
from .batch_steps import WholeBatch
from .engine import Engine, Watcher
from .epochs import is_right, run_epochs
from .monitor import Monitor
from .start import class_weights_of, first_weights, seed_of


def new_linear_model(algorithm: Algorithm, classes: np.ndarray, X: Matrix) -> LinearModel:
    return LinearModel(
        classes=classes,
        n_features=X.shape[1],
        weights=first_weights(algorithm, len(classes), X.shape[1], X.dtype),
        zero_is_positive=algorithm.zero_is_positive,
        threshold=algorithm.threshold,
    )


def new_voted_model(algorithm: Algorithm, classes: np.ndarray, X: Matrix) -> VotedModel:
    weights = first_weights(algorithm, len(classes), X.shape[1], X.dtype)
    return VotedModel(
        classes=classes,
        n_features=X.shape[1],
        weights=weights,
        updates=[[] for _ in weights.b],
        born=[0] * len(weights.b),
        constant=float(algorithm.fit_intercept),
    )


class UpdateLog:
    """Collects a voted perceptron's updates, until they are moved into its model."""

    def __init__(self) -> None:
        self.logs: list[np.ndarray] = []
        self.watcher = Watcher(lambda log, _: self.logs.append(log), lines=2**12)

    def move_to(self, model: Model, X: Matrix) -> None:
        """Give the model the logged updates, with the rows of X that they added."""
        if not (self.logs and isinstance(model, VotedModel)):
            return
        log = np.concatenate(self.logs)
        self.logs = []
        for plane in np.unique(log[:, PLANE]).astype(int):
            lines = log[log[:, PLANE] == plane]
            used, rows = np.unique(lines[:, ROW].astype(np.intp), return_inverse=True)
            vectors = X[used]
            if is_sparse(vectors) or 2 * np.count_nonzero(vectors) < vectors.size:
                vectors = csr(vectors)
            times, steps = lines[:, TIME].astype(np.int64), lines[:, STEP].copy()
            model.extend(plane, Updates(times, steps, rows, vectors))


class InMemory:
    """A source of epochs that holds all its rows."""

    def __init__(
        self, algorithm: Algorithm, model: Model, batch: Batch, watcher: Watcher | None = None
    ) -> None:
        self.batch = batch
        self.update_log = UpdateLog()
        self.pool = np.arange(len(batch.targets), dtype=np.uint32)  # the training rows
        if algorithm.validation_share:
            self.pool, self.validation = _set_aside(algorithm, batch)
        self.n_rows = len(self.pool)
        self.order_buffer = np.empty_like(self.pool)
        counts = (
            rows_by_class(batch.targets, len(model.classes))
            if algorithm.class_weight
            else np.empty(0)
        )
        self.class_weights = class_weights_of(algorithm, model.classes, counts)
        if isinstance(model, VotedModel) and not watcher:
            watcher = self.update_log.watcher
        self.engine = Engine(
            algorithm, model.weights, self.class_weights, batch.X, self.n_rows, watcher
        )
        self.engine.updates_left = algorithm.max_updates
        self.rows = self.engine.rows_of(batch.X)

    def epochs(self, model: Model, progress: Progress, most: int) -> np.ndarray:
        """Run as many epochs as fit in one call of the loop, and at least one."""
        engine, weights = self.engine, model.weights
        engine.restrict(progress.active)
        # Between the epochs of one call, the loop can only make a plain shuffle.
        has_special_order = engine.takes_blocks(self.n_rows) or engine.shuffles == "mistakes"
        pauses = engine.watcher or engine.updates_left or engine.lists or engine.by_blocks
        if pauses or has_special_order:
            n_epochs = 1
        else:
            fit_in_a_call = engine.rows_per_call(self.batch.X) // self.n_rows
            n_epochs = max(1, min(most, fit_in_a_call, 2**16))
        tally = np.zeros((n_epochs, engine.subproblems, 3))
        to_shuffle = self.pool if engine.shuffles else self.pool[:0]
        repeat = Repeat(to_shuffle, weights.seed, weights.epochs)
        seen_before = weights.seen
        order = engine.order(self.pool, out=self.order_buffer)
        engine.sweep(self.batch, order, tally, repeat, self.rows)
        epochs_begun = (weights.seen - seen_before + self.n_rows - 1) // self.n_rows
        return tally[:epochs_begun]

    def would_update(self, model: Model) -> bool:
        """Whether any row is still to be corrected. The weights stay as they are."""
        algorithm, X = self.engine.algorithm, self.batch.X
        trial = Engine(algorithm, model.weights.copy(), self.class_weights, X, self.n_rows)
        tally = np.zeros((1, trial.subproblems, 3))
        trial.sweep(self.batch, self.pool, tally)
        return bool(tally[..., UPDATES].any())

    def all_right(self, model: Model) -> bool:
        self.update_log.move_to(model, self.batch.X)
        counted = np.zeros(len(self.batch.targets), bool)
        counted[self.pool] = True
        return is_right(model, self.batch, counted & self.batch.counted(self.class_weights))

    def validation_accuracy(self, model: Model, problems: int) -> np.ndarray:
        """Each subproblem's weighted accuracy on the rows that were set aside."""
        X, targets, sample_weight, _ = self.validation
        weights = sample_weight if len(sample_weight) else np.ones(len(targets))
        total = np.zeros(problems)
        for rows, scores in model.scores_in_blocks(X):
            if problems == 1:
                right = (model.decide(scores) == targets[rows])[:, None]
            else:
                right = model.positive(scores) == (targets[rows, None] == np.arange(problems))
            total += (right * weights[rows, None]).sum(axis=0)
        return total / weights.sum()


def _set_aside(algorithm: Algorithm, batch: Batch) -> tuple[np.ndarray, Batch]:
    """The training rows and the validation set, split as scikit-learn does."""
    from sklearn.model_selection import StratifiedShuffleSplit

    seed = seed_of(algorithm.random_state) % 2**32
    splitter = StratifiedShuffleSplit(test_size=algorithm.validation_share, random_state=seed)
    with checking_input():
        kept, aside = next(splitter.split(batch.targets, batch.targets))
    validation = batch.take(aside)
    if len(validation.sample_weight) and not validation.sample_weight.any():
        raise InputError("The sample weights of the validation set are all zero.")
    return np.sort(kept).astype(np.uint32), validation


class Streamed:
    """A source of epochs whose rows come in batches.

    `batches(epoch, first)` yields that epoch's batches, from number `first` on.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        class_weights: np.ndarray,
        n_rows: int,
        batches: Callable[[int, int], Iterable[Batch]],
        monitor: Monitor,
    ) -> None:
        self.algorithm, self.class_weights, self.n_rows = algorithm, class_weights, n_rows
        self.batches, self.monitor = batches, monitor

    def epochs(self, model: Model, progress: Progress, most: int) -> np.ndarray:
        for batch in self.batches(model.weights.epochs, progress.batch):
            if not len(batch.targets):  # a fold may have none of a small batch
                continue
            engine = Engine(self.algorithm, model.weights, self.class_weights, batch.X, self.n_rows)
            engine.restrict(progress.active)
            pool = np.arange(len(batch.targets), dtype=np.uint32)
            engine.sweep(batch, engine.order(pool, shard=progress.batch), progress.tally)
            progress.batch += 1
            self.monitor.reached(model)
        tally = progress.tally
        progress.tally, progress.batch = np.zeros_like(tally), 0  # for the next epoch
        return tally

    def all_right(self, model: Model) -> bool:
        return all(
            is_right(model, batch, batch.counted(self.class_weights))
            for batch in self.batches(0, 0)
        )


def fit_linear(
    algorithm: Algorithm,
    model: Model,
    batch: Batch,
    monitor: Monitor,
    watcher: Watcher | None = None,
) -> Model:
    """Train a linear or voted model in place, on rows in memory."""
    if algorithm.is_batch:
        run_epochs(algorithm, model, WholeBatch(algorithm, model, batch), monitor)
        model.scores(batch.X)  # this raises if the last step overflowed
        return model
    source = InMemory(algorithm, model, batch, watcher)
    run_epochs(algorithm, model, source, monitor)
    source.update_log.move_to(model, batch.X)
    return model
