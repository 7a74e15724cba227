"""From a dataset to a trained model: the one way for Python and the command line."""

from dataclasses import replace

import numpy as np

from .._algorithms.base import Algorithm
from .._features.encoding import Encoding
from .._io.spelling import Lookup
from .._memory import require_room
from .._models.base import Model, Record
from .._options import KINDS, FeatureOptions
from .._persist.saved import Saved
from .._text import listed, quoted
from .._training.monitor import Monitor
from .dataset import Dataset

BYTES_PER_WEIGHT = 40  # the weights, their sums for the average, and copies while saving


def train_on(
    dataset: Dataset, algorithm: Algorithm, monitor: Monitor, model: Model | None = None
) -> Saved:
    """Train a new model, or go on with this one."""
    dataset.require_two_classes()
    if dataset.plan.holdout and not dataset.held_rows:
        raise ValueError(f"`holdout={dataset.plan.holdout}` holds out none of so few rows.")
    planes = len(dataset.classes) if len(dataset.classes) > 2 else 1
    require_room(
        BYTES_PER_WEIGHT * planes * dataset.encoding.width,
        "The weights",
        "Leave out wide columns with `ignore=`, or use fewer classes.",
    )
    return Saved(algorithm, dataset.fit(algorithm, model, monitor), dataset.encoding)


def with_typed_labels(algorithm: Algorithm, encoding: Encoding, classes: np.ndarray) -> Algorithm:
    """With class weights by class, where they were by a file's spelling of each label."""
    if not isinstance(algorithm.class_weight, dict):
        return algorithm
    find, weights = Lookup(encoding.labels), {}
    for label, weight in algorithm.class_weight.items():
        if (place := find(str(label))) < 0:
            raise ValueError(
                f"`class_weight=`: {quoted(label)} is not among {listed(encoding.labels)}."
            )
        weights[classes.tolist()[place]] = weight
    return algorithm.replace(class_weight=weights)


def check_continuable(earlier: Saved, algorithm: Algorithm, options: FeatureOptions) -> None:
    """Refuse to go on training a model that cannot, or with settings that it has fixed."""
    if earlier.encoding is None:
        raise ValueError(
            "That model was saved from an estimator in Python, so it does not know its columns. "
            "Use partial_fit."
        )
    if "online" not in earlier.algorithm.abilities:
        earlier.algorithm.require("online")
    algorithm.check_change(earlier.algorithm)
    if fixed := [kind for kind in ("ignore", *KINDS) if getattr(options, kind)]:
        raise ValueError(f"`{fixed[0]}=` is fixed by the model in `from_model=`.")


def continued(earlier: Saved, algorithm: Algorithm, classes: np.ndarray) -> Model:
    """The model, ready for a new run on data that may bring new classes."""
    from .._training.start import reseeded

    model = reseeded(earlier.model, earlier.algorithm, algorithm)
    if len(classes) > len(model.classes):
        model = model.with_classes(classes)
    return replace(model, record=Record(n_updates=model.record.n_updates))
