"""Format 2's description of a tagger."""

import numpy as np

from .._compiled.keys import BITS
from .._models.weights import Weights
from .._sequences.key_table import KeyTable
from .._sequences.lexicon import Lexicon
from .._sequences.schemes import SCHEMES
from .._sequences.tagger import MAX_TAGS, Tagger
from .._sequences.templates import TEMPLATES
from .._state import State, Tree
from .model_state import describe_classes, describe_record, restore_classes, restore_record


def describe_tagger(model: Tagger) -> Tree:
    weights, lexicon = model.weights.columns(slice(model.used)), model.lexicon
    assert weights.w_sums is not None
    return {
        "form": "sequence",
        "classes": describe_classes(model.classes),
        "record": describe_record(model.record),
        "tokens": lexicon.kind,
        "strings": list(lexicon.numbers),
        "words": lexicon.table,
        "features": model.features.keys,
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
    """Built-in features give whole weights, which take less room as integers."""
    with np.errstate(invalid="ignore"):
        whole: np.ndarray = array.astype(dtype)
    return whole if (whole == array).all() else array


def restore_tagger(state: State) -> Tagger:
    classes, lexicon = restore_classes(state), _restore_lexicon(state)
    if len(classes) > MAX_TAGS:
        state.refuse("classes", f"a list of at most {MAX_TAGS} tags")
    keys = _restore_keys(state, lexicon)
    if len(features := KeyTable(keys)) < len(keys):
        state.refuse("features", "a list of different keys")
    return Tagger(
        classes=classes,
        n_features=len(keys),
        weights=_restore_weights(state.child("weights"), len(classes), len(keys)),
        record=restore_record(state.child("record"), 1),
        lexicon=lexicon,
        features=features,
        scheme=state.choice("scheme", SCHEMES) if state.has("scheme") else None,
        margin=state.number("margin"),
        column=state.count("column") if state.has("column") else None,
        width=state.count("width") if state.has("width") else None,
    )


def _restore_lexicon(state: State) -> Lexicon:
    kind, strings = state.choice("tokens", [*TEMPLATES, "features"]), state.strings("strings")
    table = state.indices("words", len(strings) + 1, None, Lexicon(kind).width)
    if not len(table) or table[0].any() or not table[1:].all():
        state.refuse("words", "a row of zeros, and then each word's attributes")
    return Lexicon(kind, strings, table.astype(np.int32))


def _restore_keys(state: State, lexicon: Lexicon) -> np.ndarray:
    stop = len(lexicon.numbers) + 1
    if lexicon.kind == "features":
        return state.indices("features", stop, None).astype(np.int64)
    keys = state.indices("features", len(TEMPLATES[lexicon.kind].names) << 2 * BITS, None)
    keys = keys.astype(np.int64)
    if any((part % 2**BITS >= stop).any() for part in (keys, keys >> BITS)):
        state.refuse("features", "made of the model's strings")
    return keys


def _restore_weights(state: State, tags: int, features: int) -> Weights:
    if state.count("since") > state.count("seen"):
        state.refuse("since", "among the sentences seen")
    return Weights(
        w=state.array("w", "float32 int16", tags + features, tags).astype(np.float32).T,
        b=state.array("b", "float64", tags),
        w_sums=state.array("w_sums", "float64 int32", tags + features, tags).astype(float).T,
        b_sums=state.array("b_sums", "float64", tags),
        seed=state.count("seed"),
        seen=state.count("seen"),
        since=state.count("since"),
        epochs=state.count("epochs"),
    )
