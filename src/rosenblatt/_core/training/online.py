"""One pass over one batch, all or nothing, at a cost that depends on the batch alone."""

from typing import Any

import numpy as np

from ..algorithms.base import Algorithm
from ..compiled.epoch import UPDATES, run
from ..models.base import Model, TrainingRecord
from ..models.batch import Batch
from ..models.linear import LinearModel
from ..models.matrices import Index, Matrix
from ..models.voted import VotedModel
from ..models.weights import PER_FEATURE
from .engine import Engine, Rows
from .epochs import history_of
from .linear import UpdateLog
from .start import class_weights_of

# The weights' counters, the record, a voted model's updates or what restores sparse weights, some
# columns, and copies of the arrays in those columns.
# It is a plain tuple because one is made for every row that is learnt online.
Counters = tuple[int, int, int, float, float, int]
Snapshot = tuple[Counters, TrainingRecord, Any, Index, list[np.ndarray]]
EVERY = slice(None)
ONE_ROW = np.zeros(1, np.uint32)
FEW_WEIGHTS = 2048  # copying them all is faster than picking out some


class Session:
    """Keeps the engine ready between calls, for batches laid out like X."""

    def __init__(self, algorithm: Algorithm, model: Model, X: Matrix) -> None:
        self.algorithm, self.model = algorithm, model
        self.update_log = UpdateLog() if isinstance(model, VotedModel) else None
        class_weights = class_weights_of(algorithm, model.classes, None)
        watcher = self.update_log.watcher if self.update_log else None
        self.engine = Engine(algorithm, model.weights, class_weights, X, None, watcher)
        if algorithm.shuffle == "mistakes":  # draws would miss some rows of the one pass
            self.engine.shuffles = True
        if algorithm.fade:  # the newest rows are to count most, so they must come last
            self.engine.shuffles = False
        if not self.engine.sparse:  # a sparse batch's indices may be of either width
            self.engine.run = run.with_fixed_types()
        arrays = model.weights.arrays()
        self.per_feature = [array for name, array in arrays.items() if name in PER_FEATURE]
        self.per_plane = [array for name, array in arrays.items() if name not in PER_FEATURE]
        self.arrays = self.per_feature + self.per_plane
        self.is_wide = self.engine.sparse and len(model.weights.b) * model.n_features > FEW_WEIGHTS
        self.tally_shape = (1, self.engine.subproblems, 3)
        self.may_diverge = algorithm.records_mse

    def snapshot(self, columns: np.ndarray | None, count: int) -> Snapshot:
        """Copy what `undo` needs after `count` rows that touch only these columns (None: any)."""
        model, weights = self.model, self.model.weights
        counters = (
            weights.seen,
            weights.since,
            weights.epochs,
            weights.owed,
            weights.norms,
            weights.lag,
        )
        updates: Any = list(model.updates) if isinstance(model, VotedModel) else None
        if lists := self.engine.lists:
            updates = lists.keep(None if weights.rows_until_rescaling < count else columns)
        if (
            self.is_wide
            and not lists
            and columns is not None
            and len(columns) < model.n_features
            and not (self.engine.penalty or weights.rows_until_rescaling < count)  # these touch all
        ):
            copies = [array[:, columns] for array in self.per_feature]
            copies += [array.copy() for array in self.per_plane]
            return counters, model.record, updates, columns, copies
        copies = [array.copy("K") for array in self.arrays]
        return counters, model.record, updates, EVERY, copies

    def undo(self, snapshot: Snapshot) -> None:
        """Put the model back as it was at the snapshot."""
        model, weights = self.model, self.model.weights
        counters, model.record, updates, columns, copies = snapshot
        weights.seen, weights.since, weights.epochs, weights.owed, weights.norms, weights.lag = (
            counters
        )
        for array, before in zip(self.arrays, copies, strict=True):
            array[..., columns if array.ndim == 2 else EVERY] = before
        if self.engine.lists:
            updates()
        if isinstance(model, LinearModel):
            model.forget_mean()  # another thread may have computed it from the undone updates
        if self.update_log and isinstance(model, VotedModel) and updates is not None:
            model.updates = updates
            self.update_log.logs.clear()

    def learn(
        self, batch: Batch, scores: np.ndarray | None = None, rows: Rows | None = None
    ) -> None:
        """Make one pass over the batch. If that fails, the model is left as it was.

        `scores` and `rows` are as in `Engine.sweep`.
        """
        X: Any = batch.X  # SciPy's matrix, if `is_wide`
        columns = X.indices[: X.nnz] if self.is_wide else None
        snapshot = self.snapshot(columns, len(batch.targets))
        try:
            self.sweep(batch, scores, rows)
        except BaseException:
            self.undo(snapshot)
            raise

    def sweep(
        self, batch: Batch, scores: np.ndarray | None = None, rows: Rows | None = None
    ) -> None:
        """As `learn`, with no undoing."""
        engine, model = self.engine, self.model
        count = len(batch.targets)
        order = ONE_ROW if count == 1 else engine.order(np.arange(count, dtype=np.uint32))
        tally = np.zeros(self.tally_shape)
        engine.sweep(batch, order, tally, None, rows, scores)
        if self.may_diverge:  # this raises if it has
            history_of(self.algorithm, tally, count, model.weights.unit)
        if self.update_log:
            self.update_log.move_to(model, batch.X)
        model.weights.epochs += 1
        model.record = OnlineRecord(self.algorithm, model, tally, count)


class OnlineRecord(TrainingRecord):
    """The record of one call. Building a history costs more than learning a row, so it waits."""

    def __init__(self, algorithm: Algorithm, model: Model, tally: np.ndarray, count: int) -> None:
        self._history_arguments = (algorithm, tally, count, model.weights.unit)
        # With one subproblem, reading the number is faster than a sum.
        updates = tally.item(UPDATES) if tally.size == 3 else tally[..., UPDATES].sum()
        self.n_updates = model.record.n_updates + int(updates)

    def __getattr__(self, name: str) -> dict[str, np.ndarray]:
        if name != "history":
            raise AttributeError(name)
        self.history = history_of(*self._history_arguments)
        return self.history

    def __reduce__(self) -> tuple[type, tuple]:
        return TrainingRecord, (self.history, self.n_updates)
