"""What a run starts from: its seed, its first weights and its class weights."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.errors import InputError
from ..._runtime.targets import count_planes
from ..algorithms.base import Algorithm
from ..models.base import Model
from ..models.weights import Weights

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Start = tuple[np.ndarray | None, np.ndarray | None]  # the user's first w and b


def seed_of(random_state: Any) -> int:
    """An integer seed: `random_state` itself, or a draw from it, or from NumPy if it is None."""
    if isinstance(random_state, int | np.integer):
        return int(random_state) % 2**63
    return int.from_bytes((random_state or np.random).bytes(4))


def first_weights(
    algorithm: Algorithm,
    n_classes: int,
    width: int,
    dtype: "DTypeLike",
    start: Start = (None, None),
    multi_label: bool = False,
) -> Weights:
    """The weights before training: those of `start`, and otherwise zeros or random ones."""
    planes = count_planes(n_classes, multi_label)
    seed = seed_of(algorithm.random_state)
    if algorithm.needs_float64:
        dtype = np.float64
    w, b = np.zeros((planes, width), dtype), np.zeros(planes)
    is_random = algorithm.init == "random"
    if is_random:
        generator = np.random.default_rng(seed)
        w[:] = generator.normal(0, 0.01, w.shape)
        b[:] = generator.normal(0, 0.01, planes) * algorithm.fit_intercept
    coef_init, intercept_init = start
    if coef_init is not None:
        _copy_start("coef_init", coef_init, w)
    if intercept_init is not None:
        _copy_start("intercept_init", intercept_init, b)
    from_zero = not (is_random or any(values is not None and np.any(values) for values in start))
    unit = algorithm.eta if from_zero and algorithm.eta_only_scales else 1.0
    weights = Weights(w, b - algorithm.threshold, seed, unit, multi_label=multi_label)
    if algorithm.average:
        weights.w_sums, weights.b_sums = np.zeros(w.shape), np.zeros(planes)
    return weights


def _copy_start(name: str, values: np.ndarray, out: np.ndarray) -> None:
    """Check the user's first weights, and copy them. A single plane's axis may be left out."""
    shapes = [out.shape, out.shape[1:]] if len(out) == 1 else [out.shape]
    if np.shape(values) not in shapes:
        raise InputError(f"{name} must have shape {out.shape}, not {np.shape(values)}.")
    out[:] = values
    if not np.isfinite(out).all():
        raise InputError(f"{name} contains NaN or infinity.")


def class_weights_of(
    algorithm: Algorithm, classes: np.ndarray, counts: np.ndarray | None
) -> np.ndarray:
    """Each class's weight. `counts` is None when more classes may come."""
    class_weight = algorithm.class_weight
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        if counts is None:
            raise InputError(
                "class_weight='balanced' is not supported for partial_fit, which never sees all "
                "the rows. Pass a dict from sklearn.utils.compute_class_weight."
            )
        return counts.sum() / (len(classes) * np.maximum(counts, 1))
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    if counts is not None and unknown and any(label not in class_weight for label in labels):
        raise InputError(f"class_weight names {unknown}, but the classes are {labels}.")
    return np.array([float(class_weight.get(label, 1)) for label in labels])


def reseeded(model: Model, earlier: Algorithm, algorithm: Algorithm) -> Model:
    """The model with the seed of `algorithm`, if its `random_state` differs from `earlier`'s."""
    if algorithm.random_state == earlier.random_state:
        return model
    return model.with_weights(replace(model.weights, seed=seed_of(algorithm.random_state)))
