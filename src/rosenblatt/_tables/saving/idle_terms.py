"""Leaving out of a file the terms that have no weight."""

from dataclasses import replace

import numpy as np

from ..._core.models.linear import LinearModel
from ..._runtime.operations.terms import WordTerms
from .saved import Saved


def without_idle_terms(saved: Saved) -> Saved:
    """Return the model without the terms whose weights are all zero, if that changes no score.

    It does change them under TF-IDF, where each known term counts in a text's length.
    """
    model, encoding = saved.model, saved.encoding
    if (
        not encoding
        or encoding.options.tfidf
        or type(model) is not LinearModel
        or saved.fingerprint
    ):
        return saved
    texts = [operation for operation in encoding.operations if isinstance(operation, WordTerms)]
    if not texts:
        return saved
    is_used, wanted = model.weights.used_features(), np.ones(encoding.width, bool)
    for operation in texts:
        wanted[encoding.place_of(operation)] = is_used[encoding.place_of(operation)]
    if wanted.all() or not wanted.any():
        return saved
    operations = [
        operation.keeping(wanted[encoding.place_of(operation)]) if operation in texts else operation
        for operation in encoding.operations
    ]
    narrow = replace(encoding, operations=operations)
    if narrow.features_by_column().keys() != encoding.features_by_column().keys():
        return saved
    places, effects = np.flatnonzero(wanted), model.effects
    if effects:
        effects = effects._replace(means=effects.means[places], spreads=effects.spreads[places])
    weights = model.weights.columns(places)
    model = replace(model, weights=weights, n_features=len(places), effects=effects)
    return replace(saved, model=model, encoding=narrow)
