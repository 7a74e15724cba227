"""From settings and rows in memory to a model, for any algorithm."""

import numpy as np

from .._models.base import Model
from .._models.batch import Batch
from .._settings import DualSettings, PocketSettings, Settings
from .dual import fit_dual, new_kernel_model
from .engine import Watcher
from .linear import fit_linear, new_model
from .monitor import Monitor
from .pocket import fit_pocket
from .recipes import Start


def require_two_classes(classes: np.ndarray) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"Training needs at least two classes, but the labels hold {len(classes)} class: "
            f"{classes.tolist()}."
        )


def fit(
    settings: Settings,
    classes: np.ndarray,
    batch: Batch,
    monitor: Monitor,
    start: Start = (None, None),
    watcher: Watcher | None = None,
) -> Model:
    require_two_classes(classes)
    X = batch.X
    if isinstance(settings, PocketSettings):
        return fit_pocket(settings, classes, batch, monitor, watcher)
    if isinstance(settings, DualSettings):
        return fit_dual(settings, new_kernel_model(settings, classes, X), batch, monitor, watcher)
    model = new_model(settings, classes, X.shape[1], X.dtype, start)
    return fit_linear(settings, model, batch, monitor, watcher)
