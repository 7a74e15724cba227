"""Going on in epochs with rows that lack some of the model's classes.

Such a class would only ever be a rival, so each epoch would push it down. A few are kept out of the
training. If much of the model is absent, that cannot save it, and the run is refused.
"""

from collections.abc import Callable

import numpy as np

from ..._base.errors import InputError
from ..._base.text import listed
from ..._core.models.base import Model
from ..._core.models.labels import places_among
from ..._core.models.linear import LinearModel
from ..data.dataset import Dataset
from ..saving.saved import Saved

MOST_ABSENT = 0.15  # the share of the earlier rows whose classes may be absent, beyond chance
FEW_ROWS = 50  # that the model's past outweighs, so that they can do no harm
OUT_OF_REACH = -1e100  # an intercept with which a class is never the rival


def require_old_classes(earlier: Saved, dataset: Dataset) -> None:
    """Refuse rows that lack much of what the earlier model knows."""
    old = earlier.model.classes
    brings_classes = len(dataset.classes) > len(old)
    if earlier.model.multi_label or (dataset.rows <= FEW_ROWS and not brings_classes):
        return
    counts = dataset.counts[places_among(dataset.classes, old)]
    rows = earlier.class_rows if earlier.class_rows is not None else np.ones(len(old))
    shares = rows / rows.sum()
    by_chance = 0.0 if brings_classes else shares @ (1 - shares) ** dataset.rows
    if shares[counts == 0].sum() > MOST_ABSENT + by_chance:
        absent = [label for label, n in zip(earlier.class_names(), counts, strict=True) if not n]
        raise InputError(
            f"The new data has no rows of {listed(absent)}, which the model would forget. Add some "
            "rows of each of those classes, or train a new model on the old and new rows together."
        )


def sparing_absent(
    start: Model, model: Model, dataset: Dataset, train: Callable[[], Model]
) -> Model:
    """Call `train`, which trains `model` in place, with the absent classes left as in `start`."""
    is_absent = dataset.counts == 0
    has_own_planes = isinstance(model, LinearModel) and len(model.weights.b) == len(is_absent)
    if not (has_own_planes and is_absent.any() and dataset.rows > FEW_ROWS):
        return train()
    model.weights.b[is_absent] = OUT_OF_REACH
    trained = train()
    weights = trained.weights.copy()
    weights.b[is_absent] = start.weights.b[is_absent]
    return trained.with_weights(weights)
