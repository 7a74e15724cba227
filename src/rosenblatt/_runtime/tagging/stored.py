"""Reading and checking a model file's description of a tagger."""

from typing import NamedTuple

import numpy as np

from ..._base.state import State
from ..stored import StoredRecord, StoredWeights, classes_in
from .lexicon import BITS, Lexicon, join_keys
from .tags import SCHEMES, Scheme
from .templates import TEMPLATES

MAX_TAGS = 2000  # decoding a token takes time in proportion to their square


class StoredTagger(NamedTuple):
    """The fields of `Tagger`. The weights have a row for each tag, and then one for each key."""

    classes: np.ndarray
    lexicon: Lexicon
    scheme: Scheme | None
    keys: np.ndarray
    weights: StoredWeights
    record: StoredRecord
    margin: float
    column: int | None
    width: int | None

    @staticmethod
    def of(state: State) -> "StoredTagger":
        classes, lexicon, scheme, keys = _features(state)
        shape = len(classes) + len(keys), len(classes)
        weights = StoredWeights.of_tagger(state.child("weights"), shape, len(classes))
        if weights.w_sums is None:
            state.refuse("weights", "averaged")
        return StoredTagger(
            classes,
            lexicon,
            scheme,
            keys,
            weights,
            StoredRecord.of(state.child("record")),
            state.number("margin"),
            state.count("column") if state.has("column") else None,
            state.count("width") if state.has("width") else None,
        )


def _features(state: State) -> tuple[np.ndarray, Lexicon, Scheme | None, np.ndarray]:
    """A saved tagger's tags, lexicon, scheme and keys."""
    classes = classes_in(state)
    lexicon = restore_lexicon(state)
    if len(classes) > MAX_TAGS:
        state.refuse("classes", f"a list of at most {MAX_TAGS} tags")
    keys = restore_keys(state, lexicon)
    if not np.diff(np.sort(keys)).all():
        state.refuse("features", "a list of different keys")
    scheme = state.choice("scheme", SCHEMES) if state.has("scheme") else None
    return classes, lexicon, scheme, keys


def restore_lexicon(state: State) -> Lexicon:
    kind = state.choice("tokens", [*TEMPLATES, "features"])
    strings = state.strings("strings")
    table = state.indices("words", len(strings) + 1, None, Lexicon(kind).width)
    if not len(table) or table[0].any() or not table[1:].all():
        state.refuse("words", "a row of zeros, and then each word's attributes")
    return Lexicon(kind, strings, table.astype(np.int32))


def restore_keys(state: State, lexicon: Lexicon) -> np.ndarray:
    """A saved tagger's keys, checked to be made of its templates and strings."""
    stop = len(lexicon.numbers) + 1
    if isinstance(state.tree.get("features"), dict):  # of a pruned tagger, in three narrow arrays
        split = state.child("features")
        templates = split.indices("templates", 2**7, None)
        strings = (split.indices(key, stop, len(templates)) for key in ("firsts", "seconds"))
        state = State({"features": join_keys(templates, *strings)}, state.path)
    if lexicon.kind == "features":
        return state.indices("features", stop, None).astype(np.int64)
    n_templates = len(TEMPLATES[lexicon.kind].names)
    keys = state.indices("features", n_templates << 2 * BITS, None).astype(np.int64)
    if (keys % 2**BITS >= stop).any() or ((keys >> BITS) % 2**BITS >= stop).any():
        state.refuse("features", "made of the model's strings")
    return keys
