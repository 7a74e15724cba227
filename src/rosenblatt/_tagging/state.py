"""A model file's description of a tagger."""

import numpy as np

from .._base.state import Tree
from .._runtime.tagging.lexicon import split_keys
from .._runtime.tagging.stored import StoredTagger
from .._tables.saving.model_state import (
    describe_classes,
    describe_record,
    restore_record,
    restore_weights,
)
from .key_table import KeyTable
from .tagger import Tagger


def describe_tagger(model: Tagger, is_compact: bool) -> Tree:
    weights = model.weights.columns(slice(model.used))
    assert weights.w_sums is not None
    lexicon = model.lexicon
    keys: Tree | np.ndarray = model.features.keys
    if is_compact:
        templates, firsts, seconds = split_keys(model.features.keys)
        keys = {"templates": templates, "firsts": firsts, "seconds": seconds}
    return {
        "form": "sequence",
        "classes": describe_classes(model.classes),
        "record": describe_record(model.record),
        "tokens": lexicon.kind,
        "strings": list(lexicon.numbers),
        "words": lexicon.table,
        "features": keys,
        "scheme": model.scheme,
        "margin": model.margin,
        "column": model.column,
        "width": model.width,
        "weights": {
            "w": _narrow(weights.w.T, np.int16),
            "b": weights.b,
            "w_sums": _narrow(weights.w_sums.T, np.int32),
            "b_sums": weights.b_sums,
            "seen": weights.seen,
            "since": weights.since,
            "epochs": weights.epochs,
            "seed": weights.seed,
        },
    }


def _narrow(array: np.ndarray, dtype: type) -> np.ndarray:
    """Return the array as integers of this type, if that loses nothing.

    Built-in features give whole weights, which take less room as integers.
    """
    with np.errstate(invalid="ignore"):
        whole: np.ndarray = array.astype(dtype)
    return whole if (whole == array).all() else array


def restore_tagger(stored: StoredTagger) -> Tagger:
    weights = restore_weights(stored.weights)
    assert weights.w_sums is not None
    weights.w, weights.w_sums = weights.w.astype(np.float32).T, weights.w_sums.astype(float).T
    return Tagger(
        classes=stored.classes,
        n_features=len(stored.keys),
        weights=weights,
        record=restore_record(stored.record, 1),
        lexicon=stored.lexicon,
        features=KeyTable(stored.keys),
        scheme=stored.scheme,
        margin=stored.margin,
        column=stored.column,
        width=stored.width,
    )
