"""One pass over one batch, all or nothing, at a cost that depends on the batch alone."""

from typing import Any

import numpy as np

from .._kernels.compiler import pinned
from .._kernels.epoch import UPDATES
from .._models.base import Model, Record
from .._models.batch import Batch
from .._models.voted import VotedModel
from .._models.weights import PER_FEATURE
from .._settings import ErrorCorrectionSettings, Settings
from .engine import Engine
from .epochs import history_of
from .linear import Ballots
from .recipes import class_costs

ONE_ROW = np.zeros(1, np.uint32)


class Session:
    """Keeps the engine ready between calls, for batches laid out like X."""

    def __init__(self, settings: Settings, model: Model, X: Any) -> None:
        if getattr(settings, "early_stopping", False):
            raise ValueError("early_stopping should be False with partial_fit.")
        self.settings, self.model = settings, model
        self.ballots = Ballots() if isinstance(model, VotedModel) else None
        costs = class_costs(settings, model.classes, None)
        watcher = self.ballots.watcher if self.ballots else None
        self.engine = Engine(settings, model.weights, costs, X, None, watcher)
        if not self.engine.sparse:  # a sparse batch's indices may be of either width
            self.engine.run = pinned(self.engine.run)
        arrays = model.weights.arrays()
        self.wide = [array for name, array in arrays.items() if name in PER_FEATURE]
        self.narrow = [array for name, array in arrays.items() if name not in PER_FEATURE]
        self.arrays = self.wide + self.narrow
        self.shape = (1, self.engine.contests, 3)
        self.may_diverge = isinstance(settings, ErrorCorrectionSettings)

    def learn(self, batch: Batch) -> None:
        engine, model, (X, targets, _) = self.engine, self.model, batch
        weights, count = model.weights, len(targets)
        clock = weights.seen, weights.owed, weights.norms
        if engine.sparse and not engine.penalty and X.nnz < model.n_features:
            touched = (slice(None), X.indices[: X.nnz])
            saved = [array[touched] for array in self.wide] + [b.copy() for b in self.narrow]
        else:
            touched, saved = None, [array.copy("K") for array in self.arrays]
        order = ONE_ROW if count == 1 else engine.order(np.arange(count, dtype=np.uint32))
        tally = np.zeros(self.shape)
        try:
            engine.sweep(batch, order, tally)
            if self.may_diverge:
                history_of(self.settings, tally, count, weights.unit)
        except BaseException:
            weights.seen, weights.owed, weights.norms = clock
            for array, before in zip(self.arrays, saved, strict=True):
                array[touched if touched and array.ndim == 2 else ...] = before
            if self.ballots:
                self.ballots.logs.clear()
            raise
        if self.ballots:
            self.ballots.file(model, X)
        weights.epochs += 1
        model.record = OnlineRecord(self.settings, model, tally, count)


class OnlineRecord(Record):
    """The record of one call. Building a history costs more than learning a row, so it waits."""

    def __init__(self, settings: Settings, model: Model, tally: np.ndarray, count: int) -> None:
        self._source = (settings, tally, count, model.weights.unit)
        updates = tally.item(UPDATES) if tally.size == 3 else tally[..., UPDATES].sum()
        self.n_updates = model.record.n_updates + int(updates)

    def __getattr__(self, name: str) -> Any:
        if name != "history":
            raise AttributeError(name)
        self.history = history_of(*self.__dict__.pop("_source"))
        return self.history

    def __reduce__(self) -> tuple[type, tuple]:
        return Record, (self.history, self.n_updates)
