"""The description of a model: its classes, its weights and the record of its training."""

import math
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.state import Scattered, Tree, filled, scattered_form
from ..._core.algorithms.base import Algorithm
from ..._core.models.base import Model, Progress, TrainingRecord
from ..._core.models.effects import Effects
from ..._core.models.kernel import Kernel, KernelModel
from ..._core.models.linear import LinearModel, PocketModel
from ..._core.models.matrices import Matrix, csc, csr, csr_of, is_sparse
from ..._core.models.sparse_weights import SparseWeights
from ..._core.models.voted import Updates, VotedModel
from ..._core.models.weights import Weights
from ..._runtime.stored import StoredMatrix, StoredModel, StoredRecord, StoredWeights


def describe_model(model: Model) -> Tree:
    state = {
        "classes": describe_classes(model.classes),
        "n_features": model.n_features,
        "zero_is_positive": model.zero_is_positive,
        "weights": _describe_weights(model.weights),
        "record": describe_record(model.record),
        "calibration": model.calibration and model.calibration.state(),
        "indicator": model.indicator,
        "effects": model.effects and _describe_effects(model.effects),
    }
    if model.rare_classes:
        # By class: its count as a rare class, or −1 if it is not one.
        counts = [model.rare_classes.get(label, -1) for label in model.classes.tolist()]
        state["strays"] = np.array(counts)
    match model:
        case PocketModel():
            return state | {
                "form": "pocket",
                "cut": model.threshold,
                "n_errors": model.n_errors,
                "path": model.path,
            }
        case LinearModel():
            return state | {"form": "linear", "cut": model.threshold}
        case KernelModel():
            return state | {"form": "dual"} | _describe_kernel(model)
        case VotedModel():
            return state | {"form": "voted"} | _describe_votes(model)
    raise TypeError(type(model))


def restore_model(stored: StoredModel, algorithm: Algorithm) -> Model:
    weights = restore_weights(stored.weights)
    subproblems = algorithm.count_subproblems(len(weights.b), weights.multi_label)
    shared: dict[str, Any] = {  # the arguments of every model's constructor
        "classes": stored.classes,
        "n_features": stored.n_features,
        "zero_is_positive": stored.zero_is_positive,
        "weights": weights,
        "record": restore_record(stored.record, subproblems),
        "indicator": stored.indicator,
        "calibration": stored.calibration,
        "effects": Effects(*map(filled, stored.effects)) if stored.effects else None,
    }
    if stored.rare_classes is not None:
        by_class = zip(stored.classes.tolist(), stored.rare_classes.tolist(), strict=True)
        shared["rare_classes"] = {label: count for label, count in by_class if count >= 0}
    if stored.kernel:
        name, gamma, degree, coef0, vectors, support, n_rows = stored.kernel
        kernel, X = Kernel(name, gamma, degree, coef0), _restore_matrix(vectors)
        return KernelModel(**shared, kernel=kernel, vectors=X, support=support, n_rows=n_rows)
    if votes := stored.votes:
        updates = [
            [Updates(run.times, run.steps, run.rows, _restore_matrix(run.vectors)) for run in runs]
            for runs in votes.updates
        ]
        return VotedModel(**shared, updates=updates, born=votes.born, constant=votes.constant)
    if stored.form == "pocket":
        return PocketModel(**shared, n_errors=stored.n_errors, path=stored.path)
    return LinearModel(**shared, threshold=stored.threshold)


def describe_classes(classes: np.ndarray) -> Tree | np.ndarray:
    """Describe strings and objects as a list, which a tensor cannot hold. Numbers stay an array."""
    if classes.dtype.kind in "UO":
        return {"dtype": classes.dtype.kind, "values": classes.tolist()}
    return classes


def _describe_effects(effects: Effects) -> Tree:
    return {"columns": effects.columns, "means": effects.means, "spreads": effects.spreads}


def _describe_weights(weights: Weights) -> Tree:
    w, w_sums = weights.matrices()
    if is_sparse(w):
        kind: Any = np.uint32 if math.prod(w.shape) <= 2**32 else np.int64
        features = np.repeat(np.arange(w.shape[1], dtype=kind), np.diff(w.indptr))
        places = w.indices.astype(kind) * kind(w.shape[1]) + features
        w, w_sums = (Scattered(matrix.data, places, matrix.shape) for matrix in (w, w_sums))
    return {
        "sparse": isinstance(w, Scattered) or None,
        "w": w,
        "b": weights.b,
        "unit": weights.unit,
        "w_sums": w_sums,
        "b_sums": weights.b_sums,
        "received": weights.received,
        "signs": weights.signs,
        "owed": weights.owed,
        "norms": weights.norms,
        "seen": weights.seen,
        "since": weights.since,
        "fade": weights.fade,
        "epochs": weights.epochs,
        "seed": weights.seed,
        "lag": weights.lag,
        "multi_label": weights.multi_label,
    }


def restore_weights(stored: StoredWeights) -> Weights:
    fields: dict[str, Any] = stored._asdict()
    if not fields.pop("sparse"):
        fields = {name: filled(value) for name, value in fields.items()}
        return Weights(**fields)
    w, w_sums = (_by_feature(scattered_form(array)) for array in (stored.w, stored.w_sums))
    return SparseWeights.of(Weights(**fields), w, w_sums)


def _by_feature(array: Scattered) -> Any:
    """The array in compressed columns. Its entries are often in that order already."""
    values, places, shape = array
    planes, features = (np.empty(len(places), np.int32) for _ in range(2))
    np.divmod(places, np.int64(max(shape[1], 1)), planes, features, casting="unsafe")
    if (features[1:] < features[:-1]).any():
        return csc((values, (planes, features)), shape)
    starts = np.searchsorted(features, np.arange(shape[1] + 1, dtype=np.int32))
    matrix = csr_of(values.copy(), planes, starts, shape[0]).T
    matrix.sum_duplicates()
    return matrix


def describe_record(record: TrainingRecord) -> Tree:
    return {
        "history": record.history,
        "n_updates": record.n_updates,
        "converged": record.converged,
        "stop_reason": record.stop_reason,
        "progress": record.progress and _describe_progress(record.progress),
    }


def _describe_progress(progress: Progress) -> Tree:
    return {
        "active": progress.active,
        "best": progress.best,
        "stale": progress.stale,
        "last_updates": progress.last_updates,
        "tally": progress.tally,
        "batch": progress.batch,
    }


def restore_record(stored: StoredRecord, subproblems: int) -> TrainingRecord:
    progress = Progress(**stored.progress) if stored.progress else None
    if progress and len(progress.active) != subproblems:
        raise InputError("model.record.progress is not that of its algorithm")
    history, n_updates, converged, stop_reason, _ = stored
    return TrainingRecord(history, n_updates, converged, stop_reason, progress)


def _describe_matrix(X: Matrix) -> Tree | np.ndarray:
    if is_sparse(X):
        return {"shape": X.shape, "data": X.data, "indices": X.indices, "indptr": X.indptr}
    return X


def _restore_matrix(stored: StoredMatrix) -> Matrix:
    if isinstance(stored, np.ndarray):
        return stored
    return csr((stored.values, stored.columns, stored.starts), shape=stored.shape)


def _describe_kernel(model: KernelModel) -> Tree:
    kernel = model.kernel
    return {
        "kernel": {
            "name": kernel.name,
            "gamma": kernel.gamma,
            "degree": kernel.degree,
            "coef0": kernel.coef0,
        },
        "vectors": _describe_matrix(model.vectors),
        "support": model.support,
        "n_rows": model.n_rows,
    }


def _describe_votes(model: VotedModel) -> Tree:
    def describe(run: Updates) -> Tree:
        vectors = _describe_matrix(run.vectors)
        return {"times": run.times, "steps": run.steps, "rows": run.rows, "vectors": vectors}

    planes = zip(model.updates, model.born, strict=True)
    return {
        "planes": [{"runs": list(map(describe, runs)), "born": born} for runs, born in planes],
        "constant": model.constant,
    }
