"""The outer iteration: run epochs from any source of rows, keep the history, and decide when to
stop."""

from typing import Any, Protocol

import numpy as np

from .._kernels.epoch import LOSS, SQUARED_ERROR, UPDATES
from .._models.base import Model, Progress
from .._settings import ErrorCorrectionSettings, PrimalSettings
from .engine import count_contests, penalty_strengths
from .monitor import Monitor
from .recipes import has_budget, is_scheduled

LARGE = 10_000  # tol="auto" never stops data with fewer rows
FALL = 0.99  # and counts an epoch as progress if it has less than this share of the best's updates
DIVERGED = 1e12  # a mean squared error that no working neuron has


class Source(Protocol):
    """Supplies the rows: from memory, from a file or from a cluster."""

    n_rows: int

    def epochs(self, model: Model, progress: Progress, most: int) -> np.ndarray:
        """Train for at least one epoch, and return the tally of each. Stop after a clean one."""

    def all_right(self, model: Model) -> bool:
        """Whether the model's own predictions are right on every training row."""


def run_epochs(settings: Any, model: Model, source: Source, monitor: Monitor) -> None:
    record = model.record
    if record.progress is None:
        count = count_contests(settings, len(model.weights.b))
        record.history = history_of(settings, np.empty((0, count, 3)), 1, 1)
        record.progress = Progress(
            active=np.ones(count, bool),
            best=np.full(count, np.inf),
            stale=np.zeros(count, np.int64),
            last_updates=np.ones(count),
            tally=np.zeros((1, count, 3)),
        )
    progress, rule = record.progress, stopping_rule(settings, source.n_rows)
    stops_clean = not has_budget(settings) and not any(penalty_strengths(settings))
    singly = rule or is_scheduled(settings) or getattr(settings, "margin", 0) == "auto"
    room = dict(record.history)
    while record.n_iter < settings.max_iter and progress.active.any():
        monitor.advance(record.n_iter, settings.max_iter)
        tally = source.epochs(model, progress, 1 if singly else settings.max_iter - record.n_iter)
        model.weights.epochs += len(tally)
        added = history_of(settings, tally, source.n_rows, model.weights.unit)
        done, total = record.n_iter, record.n_iter + len(tally)
        for key, values in added.items():
            if total > len(room[key]):  # doubling, so that a long run is not copied every epoch
                room[key] = np.resize(room[key], min(2 * total, settings.max_iter))
            room[key][done:total] = values
        record.history = {key: room[key][:total] for key in added}
        record.n_updates += int(added["updates"].sum())
        active, last = progress.active, tally[-1]
        progress.last_updates[active] = last[active, UPDATES]
        if stops_clean:
            active &= last[:, UPDATES] > 0
        if rule:
            improved, value = _measure(rule, settings, model, source, last, progress.best)
            progress.stale = np.where(improved, 0, progress.stale + 1)
            progress.best = np.minimum(progress.best, value)
            active &= progress.stale < settings.n_iter_no_change
        monitor.reached(model)

    record.progress = None
    record.converged = not progress.last_updates.any() and source.all_right(model)
    if has_budget(settings):
        record.stop_reason = "budget"
    elif progress.active.any():
        record.stop_reason = "max_iter"
    elif record.converged and stops_clean:
        record.stop_reason = "converged"
    else:
        record.stop_reason = "early_stopping" if rule == "accuracy" else "tol"


def history_of(settings: Any, tally: np.ndarray, n_rows: int, unit: float) -> dict[str, np.ndarray]:
    sums = tally.sum(axis=1)
    history = {"updates": sums[:, UPDATES].astype(np.int64), "loss": sums[:, LOSS] * unit}
    if isinstance(settings, ErrorCorrectionSettings):
        history["mse"] = sums[:, SQUARED_ERROR] / (n_rows * tally.shape[1])
        if not (history["mse"] < DIVERGED).all():
            raise ValueError("Training diverged: lower eta0, or scale the features.")
    return history


def stopping_rule(settings: Any, n_rows: int) -> str | None:
    """What is watched for lack of progress, if anything."""
    if not isinstance(settings, PrimalSettings) or settings.tol is None:
        return None
    if settings.early_stopping:
        return "accuracy"
    if settings.tol == "auto":
        return "updates" if n_rows >= LARGE else None
    return "loss"


def _measure(
    rule: str, settings: Any, model: Model, source: Any, tally: np.ndarray, best: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each problem made progress in this epoch, and its value of the measure."""
    if rule == "updates":
        return tally[:, UPDATES] < FALL * best, tally[:, UPDATES]
    if rule == "accuracy":
        value = -source.validation_accuracy(model, len(tally))
    else:
        value = tally[:, LOSS] * model.weights.unit / source.n_rows
        l1, l2 = penalty_strengths(settings)
        if l1 or l2:
            w = model.weights.w.reshape(len(tally), -1)
            value = value + l1 * np.abs(w).sum(axis=1) + l2 / 2 * np.square(w).sum(axis=1)
    return value <= best - (1e-3 if settings.tol == "auto" else settings.tol), value


def unconverged_advice(settings: Any, model: Model, command_line: bool = False) -> str | None:
    """What to tell a user whose run reached `max_iter` without converging."""
    if model.record.stop_reason != "max_iter" or model.record.converged:
        return None
    ask, longer, others = (
        ("`rosenblatt separable`", "raise --epochs", "--algorithm averaged, pocket or kernel")
        if command_line
        else (
            "check_separability(X, y)",
            "scale the features or raise max_iter",
            "AveragedPerceptron, PocketPerceptron or KernelPerceptron",
        )
    )
    return (
        f"The perceptron did not converge in {settings.max_iter} epochs. The classes may not be "
        f"linearly separable: {ask} will say. If they are, {longer}. If not, try {others}."
    )
