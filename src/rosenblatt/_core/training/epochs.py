"""The outer iteration: run epochs from any source of rows, keep the history, and stop."""

import math
from typing import Protocol, cast

import numpy as np

from ..._base.errors import InputError
from ..algorithms.base import Algorithm, StoppingRule
from ..compiled.epoch import LOSS, SQUARED_ERROR, UPDATES
from ..models.base import Model, Progress, TrainingRecord
from ..models.batch import Batch
from .monitor import Monitor

DIVERGED = 1e12  # a mean squared error that no working neuron has


class EpochSource(Protocol):
    """Supplies the rows: from memory, from a file or from a cluster."""

    n_rows: int

    def epochs(self, model: Model, progress: Progress, most: int) -> np.ndarray:
        """Train for at least one epoch, and return the tally of each. Stop after a clean one."""

    def all_right(self, model: Model) -> bool:
        """Whether the model's own predictions are right on every training row."""


class _DrawingSource(Protocol):
    """What a source must also do, to be used with shuffle="mistakes"."""

    def would_update(self, model: Model) -> bool:
        """Whether any row is still to be corrected."""


class _ValidatingSource(Protocol):
    """What a source must also do, to be used with early stopping."""

    def validation_accuracy(self, model: Model, problems: int) -> np.ndarray:
        """Each subproblem's accuracy on the rows that were set aside."""


def is_right(model: Model, batch: Batch, counted: np.ndarray) -> bool:
    """Whether the model predicts every counted row rightly."""
    return not any(
        ((model.decide(scores) != batch.targets[rows]) & counted[rows]).any()
        for rows, scores in model.scores_in_blocks(batch.X)
    )


def run_epochs(algorithm: Algorithm, model: Model, source: EpochSource, monitor: Monitor) -> None:
    """Train the model in place until a reason to stop, or go on with its unfinished run."""
    record = model.record
    if record.progress is None:
        subproblems = algorithm.count_subproblems(len(model.weights.b), model.multi_label)
        record.history = history_of(algorithm, np.empty((0, subproblems, 3)), 1, 1)
        record.progress = _first_progress(subproblems)
    progress = record.progress
    stopping = algorithm.stopping(source.n_rows)
    stops_clean = not algorithm.runs_all_epochs and not any(algorithm.penalties)
    one_at_a_time = stopping or algorithm.rule_varies or monitor.each_epoch
    buffers = dict(record.history)
    limit = record.n_updates + (algorithm.max_updates or math.inf)
    while record.n_iter < algorithm.max_iter and progress.active.any() and record.n_updates < limit:
        monitor.advance(record.n_iter, algorithm.max_iter)
        most_epochs = 1 if one_at_a_time else algorithm.max_iter - record.n_iter
        tally = source.epochs(model, progress, most_epochs)
        model.weights.epochs += len(tally)
        added = history_of(algorithm, tally, source.n_rows, model.weights.unit)
        _extend_history(record, added, buffers, algorithm.max_iter)
        record.n_updates += int(added["updates"].sum())
        active = progress.active
        updates = tally[-1, :, UPDATES]
        if algorithm.shuffle == "mistakes":  # an epoch of draws may have missed some
            is_unsolved = updates.any() or cast(_DrawingSource, source).would_update(model)
            updates = np.full(len(updates), is_unsolved)
        progress.last_updates[active] = updates[active]
        if stops_clean:
            active &= updates > 0
        if stopping:
            rule, gain, patience = stopping
            value = _measure(rule, algorithm, model, source, tally[-1])
            best = progress.best
            improved = value < (1 - gain) * best if rule == "updates" else value <= best - gain
            progress.stale = np.where(improved, 0, progress.stale + 1)
            progress.best = np.minimum(progress.best, value)
            active &= progress.stale < patience
        monitor.reached(model)
        if monitor.each_epoch:
            monitor.each_epoch(model)

    record.progress = None
    record.converged = not progress.last_updates.any() and source.all_right(model)
    if algorithm.runs_all_epochs:
        record.stop_reason = "budget"
    elif record.n_updates >= limit:
        record.stop_reason = "max_updates"
    elif progress.active.any():
        record.stop_reason = "max_iter"
    elif record.converged and stops_clean:
        record.stop_reason = "converged"
    else:
        record.stop_reason = "early_stopping" if algorithm.validation_share else "tol"


def _first_progress(subproblems: int) -> Progress:
    return Progress(
        active=np.ones(subproblems, bool),
        best=np.full(subproblems, np.inf),
        stale=np.zeros(subproblems, np.int64),
        last_updates=np.ones(subproblems),
        tally=np.zeros((1, subproblems, 3)),
    )


def _extend_history(
    record: TrainingRecord,
    added: dict[str, np.ndarray],
    buffers: dict[str, np.ndarray],
    max_iter: int,
) -> None:
    """Append epochs to the record's history, whose arrays are views of `buffers`.

    The buffers grow by doubling, so that a long run is not copied at every epoch.
    """
    done = record.n_iter
    total = done + len(added["updates"])
    for key, values in added.items():
        if total > len(buffers[key]):
            buffers[key] = np.resize(buffers[key], min(2 * total, max_iter))
        buffers[key][done:total] = values
    record.history = {key: buffers[key][:total] for key in added}


def history_of(
    algorithm: Algorithm, tally: np.ndarray, n_rows: int, unit: float
) -> dict[str, np.ndarray]:
    """Each epoch's figures, from a tally (epochs, subproblems, 3). Raises if they diverged."""
    sums = tally.sum(axis=1)
    history = {"updates": sums[:, UPDATES].astype(np.int64), "loss": sums[:, LOSS] * unit}
    if algorithm.records_mse:
        history["mse"] = sums[:, SQUARED_ERROR] / (n_rows * tally.shape[1])
        if not (history["mse"] < DIVERGED).all():
            raise InputError("Training diverged: lower eta0, or scale the features.")
    return history


def _measure(
    rule: StoppingRule, algorithm: Algorithm, model: Model, source: EpochSource, tally: np.ndarray
) -> np.ndarray:
    """For each subproblem, this epoch's value of what the rule watches. Lower is better."""
    if rule == "updates":
        return tally[:, UPDATES]
    if rule == "accuracy":
        return -cast(_ValidatingSource, source).validation_accuracy(model, len(tally))
    loss = tally[:, LOSS] * model.weights.unit / source.n_rows
    l1, l2 = algorithm.penalties
    if not (l1 or l2):
        return loss
    w = model.weights.w.reshape(len(tally), -1)
    return loss + l1 * np.abs(w).sum(axis=1) + l2 / 2 * np.square(w).sum(axis=1)
