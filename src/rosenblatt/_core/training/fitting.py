"""From an algorithm and rows in memory to a model. Each form of model has a trainer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from ..._base.errors import InputError
from ..._runtime.targets import LabelSets, count_planes
from ..algorithms.base import Algorithm, Form
from ..algorithms.dual import Dual
from ..models.base import Model
from ..models.batch import Batch
from ..models.kernel import KernelModel
from ..models.matrices import Matrix, csc, is_sparse
from ..models.sparse_weights import SparseWeights, suit_sparse_weights
from ..models.weights import Weights
from .dual import continue_dual, fit_dual, new_kernel_model
from .engine import Watcher
from .linear import fit_linear, new_linear_model, new_voted_model
from .monitor import Monitor
from .online import Session
from .pocket import fit_pocket, new_pocket_model
from .start import Start, first_weights


class Trainer(NamedTuple):
    """How to make an untrained model for rows like X, and how to train one on a batch."""

    # Each trainer takes its own subclasses of `Algorithm` and `Model`, hence the `Any`.
    new_model: Callable[[Any, np.ndarray, Matrix], Model]
    fit: Callable[[Any, Any, Batch, Monitor, Watcher | None], Model]


TRAINERS: dict[Form, Trainer] = {
    "linear": Trainer(new_linear_model, fit_linear),
    "voted": Trainer(new_voted_model, fit_linear),
    "dual": Trainer(new_kernel_model, fit_dual),
    "pocket": Trainer(new_pocket_model, fit_pocket),
}


def require_two_classes(classes: np.ndarray) -> None:
    if len(classes) < 2:
        raise InputError(
            f"Training needs at least two classes, but the labels hold {len(classes)} class: "
            f"{classes.tolist()}."
        )


def new_model(
    algorithm: Algorithm,
    classes: np.ndarray,
    X: Matrix,
    start: Start = (None, None),
    multi_label: bool = False,
) -> Model:
    """An untrained model. Only the dual form looks at more of X than its width and type."""
    if multi_label:
        algorithm.require("several labels")
    model = TRAINERS[algorithm.form].new_model(algorithm, classes, X)
    if multi_label or any(values is not None for values in start):
        algorithm.require("start")
        model.weights = first_weights(
            algorithm, len(classes), X.shape[1], X.dtype, start, multi_label
        )
    return model


def sparsened(model: Model, algorithm: Algorithm, width: int | None = None) -> Model:
    """Return a linear model of sparse rows with sparse weights, if its shape calls for them.

    With a `width`, the model is an untrained one without features, and gets so many.
    """
    weights, shape = model.weights, (len(model.weights.b), width or model.n_features)
    if type(weights) is not Weights or not can_be_sparse(algorithm, *shape):
        return model
    w, w_sums = (csc(shape).astype(weights.w.dtype), csc(shape)) if width else weights.matrices()
    return replace(model, weights=SparseWeights.of(weights, w, w_sums), n_features=shape[1])


def can_be_sparse(algorithm: Algorithm, planes: int, width: int) -> bool:
    is_averaged = algorithm.average and algorithm.form == "linear" and algorithm.init == "zeros"
    return is_averaged and suit_sparse_weights(planes, width)


def new_table_model(
    algorithm: Algorithm,
    classes: np.ndarray,
    X: Matrix,
    multi_label: bool,
    signs: np.ndarray | None,
) -> Model:
    """An untrained model for a table's features. Its weights are sparse where that pays."""
    planes = count_planes(len(classes), multi_label)
    if is_sparse(X) and can_be_sparse(algorithm, planes, X.shape[1]):
        model = new_model(algorithm, classes, np.empty((0, 0), X.dtype), multi_label=multi_label)
        return sparsened(model, algorithm, X.shape[1])
    return with_signs(new_model(algorithm, classes, X, multi_label=multi_label), signs)


def with_signs(model: Model, signs: np.ndarray | None) -> Model:
    """Make an untrained model's weights keep these signs (0: either), and return it."""
    if signs is not None:
        model.weights.signs = signs[None].copy()
        model.weights.w[:, signs != 0] = 0  # a random start may be on the wrong side
    return model


def train(
    algorithm: Algorithm,
    model: Model,
    batch: Batch,
    monitor: Monitor,
    watcher: Watcher | None = None,
) -> Model:
    """Run the algorithm's epochs or draws, starting from `model`, which may be changed."""
    return TRAINERS[algorithm.form].fit(algorithm, model, batch, monitor, watcher)


def go_on(algorithm: Algorithm, model: Model, batch: Batch) -> Model:
    """Return a model that has made one more pass, over this batch. `model` is left as it was."""
    if isinstance(model, KernelModel):
        return continue_dual(cast(Dual, algorithm), model, batch)
    model = model.with_weights(model.weights.copy())
    Session(algorithm, model, batch.X).learn(batch)
    return model


def fit(
    algorithm: Algorithm,
    classes: np.ndarray,
    batch: Batch,
    monitor: Monitor,
    start: Start = (None, None),
    watcher: Watcher | None = None,
) -> Model:
    """Make a new model, and train it on the batch."""
    require_two_classes(classes)
    model = new_model(algorithm, classes, batch.X, start, isinstance(batch.targets, LabelSets))
    return train(algorithm, model, batch, monitor, watcher)
