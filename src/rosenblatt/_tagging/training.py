"""Training a tagger. Its epochs, mean and progress are those of the other perceptrons."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.memory import require_room
from .._base.text import listed
from .._core.compiled.shuffle import shuffle
from .._core.models.base import Model, Progress, TrainingRecord
from .._core.models.labels import places_among
from .._core.models.weights import Weights
from .._core.training.epochs import run_epochs
from .._core.training.monitor import Monitor
from .._core.training.start import seed_of
from .._runtime.tagging.lexicon import ABSENT, Keys, Kind, Lexicon
from .._runtime.tagging.stored import MAX_TAGS
from .._runtime.tagging.tags import Scheme, parts
from .compiled import viterbi
from .compiled.keys import make_keys
from .key_table import KeyTable
from .schemes import mended, scheme_of
from .settings import SequenceAlgorithm as Settings
from .tagger import Tagger

MARGIN = 1.0  # margin="auto" is this times a token's mean ‖x‖²
_WORK = 2**27  # per compiled call, as Ctrl-C is heard between calls
_FIRST_ROOM = 2**25  # weights to make room for at first; unused room takes no memory


def train_tagger(
    settings: Settings,
    kind: Kind,
    sentences: Sequence[Any],
    taggings: Sequence[Any],
    monitor: Monitor,
    earlier: Tagger | None = None,
    grows: bool = True,
) -> Tagger:
    """Run the epochs. Continues training `earlier` in place, with new features if it `grows`."""
    sizes = np.fromiter(map(len, sentences), np.int64, len(sentences))
    starts = np.append(0, sizes[sizes > 0].cumsum())
    classes, truth, scheme = _encode(taggings, starts, earlier)
    lexicon = earlier.lexicon if earlier else Lexicon(kind)
    size_before = len(lexicon.numbers), len(lexicon.words)
    keys = lexicon.keys(sentences, sizes, grows, make_keys)
    if earlier and not grows:
        keys = _only_known(keys, earlier.features)
    table = KeyTable()  # it numbers the features of these sentences alone
    features = np.empty(keys.entries[-1], np.int32)
    done = 0
    for chunk in keys.parts:
        features[done : done + len(chunk)] = table.add(chunk)
        done += len(chunk)
    data = viterbi.Sentences(starts, keys.entries, features, keys.values)
    if earlier:
        has_new_words = size_before != (len(lexicon.numbers), len(lexicon.words))
        model = _continued(earlier, classes, scheme, has_new_words)
    else:
        norms = np.square(keys.values, dtype=float).sum() if len(keys.values) else len(features)
        model = Tagger(
            classes=classes,
            n_features=0,
            weights=_zeros(len(classes), len(classes), seed_of(settings.random_state)),
            lexicon=lexicon,
            features=KeyTable(),
            scheme=scheme,
            margin=float(np.float32(MARGIN * norms / len(truth))),
        )
    source = SentenceSource(settings, model, data, truth, table.keys.copy())
    del table  # to free its memory before training
    try:
        run_epochs(settings, model, source, monitor)
    finally:
        source.keep_new_features()
    return model


def _only_known(keys: Keys, known: KeyTable) -> Keys:
    """The keys without those that are not `known`."""
    all_keys = np.concatenate(list(keys.parts))
    is_known = known.find(all_keys) != ABSENT
    entries = np.append(0, is_known.cumsum())[keys.entries]
    values = keys.values[is_known] if len(keys.values) else keys.values
    return Keys([all_keys[is_known]], entries, values)


def _encode(
    taggings: Sequence[Any], starts: np.ndarray, earlier: Tagger | None
) -> tuple[np.ndarray, np.ndarray, Scheme | None]:
    """The sorted tags, each token's place among them, and their scheme."""
    old = earlier.classes.tolist() if earlier else []
    flat = list(chain.from_iterable(taggings))
    try:
        different = {*old, *flat}
    except TypeError:  # a tag is unhashable, which is refused just below
        different = {None}
    all_strings = all(isinstance(tag, str) for tag in different)
    all_integers = all(isinstance(tag, int | np.integer) for tag in different)
    if not (all_strings or all_integers):
        raise InputError("The tags must be all strings or all integers.")
    if len(different) > MAX_TAGS:
        raise InputError(
            f"There are {len(different):,} different tags, and the limit is {MAX_TAGS:,}. Check "
            "that they are not the words."
        )
    tags = sorted(different)
    code_of = {tag: code for code, tag in enumerate(tags)}
    codes = np.fromiter(map(code_of.__getitem__, flat), np.int32, len(flat))
    if earlier and (len(tags) == len(old) or _fits(earlier.scheme, tags)):
        scheme = earlier.scheme
    else:
        scheme = scheme_of(tags, codes, starts)
    without_role = [tag for tag in tags if not parts(tag)[0]]
    n_with_type = sum(bool(parts(tag)[1]) for tag in tags)
    if set(without_role) - set(old) and n_with_type >= len(without_role):
        warnings.warn(
            f"The tags are not taken as spans, because of {listed(without_role)}. If they mark "
            "spans, each must be O, or like B-PER or I-PER.",
            stacklevel=5,
        )
    mended_tags, codes = mended(scheme, tags, codes, starts)
    classes = np.array(sorted({*old, *mended_tags}))
    return classes, places_among(classes, np.array(mended_tags))[codes].astype(np.int32), scheme


def _fits(scheme: Scheme | None, tags: list[Any]) -> bool:
    """Whether there is a scheme, and it has the role of every tag."""
    roles = {"bmes": "BIESO", "ioe": "IEO"}.get(str(scheme), "BIO")
    return scheme is not None and {parts(tag)[0] for tag in tags} <= set(roles)


def _zeros(n_tags: int, room: int, seed: int) -> Weights:
    """Zero weights with `room` columns. A column's weights for all the tags lie together."""
    w, w_sums = (np.zeros((room, n_tags), dtype).T for dtype in (np.float32, np.float64))
    return Weights(w, np.zeros(n_tags), seed, w_sums=w_sums, b_sums=np.zeros(n_tags))


def _continued(
    model: Tagger, classes: np.ndarray, scheme: Scheme | None, has_new_words: bool
) -> Tagger:
    """The model, ready for more training with these tags.

    The mean starts again where a long old one would drown what is new.
    """
    old = model.weights
    has_new_tags = len(classes) > len(model.classes)
    if has_new_tags or (has_new_words and model.record.stop_reason != "partial_fit"):
        w, b = old.output(slice(model.used))
        fresh = _zeros(len(classes), len(classes) + len(model.features), old.seed)
        tags = places_among(classes, model.classes)
        columns = np.append(tags, np.arange(len(classes), fresh.w.shape[1]))
        fresh.w[np.ix_(tags, columns)], fresh.b[tags] = w, b
        fresh.seen, fresh.since, fresh.epochs = old.seen, old.seen, old.epochs
        model = replace(model, classes=classes, weights=fresh, scheme=scheme)
    model.record = TrainingRecord(n_updates=model.record.n_updates)
    return model


class SentenceSource:
    """A source of epochs over sentences. Its features are numbered by their place in `keys`."""

    def __init__(
        self,
        settings: Settings,
        model: Tagger,
        data: viterbi.Sentences,
        truth: np.ndarray,
        keys: np.ndarray,
    ) -> None:
        self.settings, self.model, self.data, self.truth = settings, model, data, truth
        self.keys = keys
        self.n_rows = len(data.starts) - 1
        self.used = model.used  # rows of the weights, including those of new features
        self.row_of = model.features.find(keys)  # each feature's row, or `ABSENT`
        self.row_of[self.row_of != ABSENT] += len(model.classes)
        self.path = np.empty(np.diff(data.starts).max(), np.int32)

    def epochs(self, model: Model, progress: Progress, most: int) -> np.ndarray:
        tagger, data = self.model, self.data
        n_tags = len(model.classes)
        order = np.arange(self.n_rows, dtype=np.uint32)
        if self.settings.shuffle:
            shuffle(order, order.copy(), tagger.weights.seed, tagger.weights.epochs, 0)
        margin = tagger.margin if self.settings.margin == "auto" else float(self.settings.margin)
        epoch_work = n_tags * (len(data.features) + n_tags * len(self.truth))
        per_call = 1 + _WORK * self.n_rows // epoch_work
        tally = np.zeros((1, 1, 3))
        while len(order):
            weights = tagger.weights
            assert weights.w_sums is not None
            lattice = tagger.chain(weights.w.T, weights.b, data)
            chunk = order[:per_call]
            done, self.used = viterbi.train(
                data,
                self.truth,
                chunk,
                self.row_of,
                lattice,
                weights.w_sums.T,
                weights.b_sums,
                margin,
                weights.seen - weights.since,
                self.used,
                self.path,
                tally[0, 0],
            )
            weights.seen += done
            if done < len(chunk):  # the weights had no room for the next sentence's features
                self._grow(len(lattice.rows) + viterbi.WIDTH)
            order = order[done:]
        return tally

    def _grow(self, needed: int) -> None:
        """Move the weights to larger arrays, with room for at least `needed` more features."""
        old = self.model.weights
        n_tags = len(self.model.classes)
        room = needed + max(2 * self.used, min(len(self.keys), _FIRST_ROOM // n_tags))
        require_room(12.0 * n_tags * room, "The tagger's weights", "Use fewer tags or sentences.")
        fresh = _zeros(n_tags, room, old.seed)
        arrays = fresh.arrays(("w", "w_sums"))
        for name, array in arrays.items():
            array[:, : self.used] = getattr(old, name)[:, : self.used]
        vars(old).update(arrays)  # in one step, as the compiled loop counts on their equal size

    def keep_new_features(self) -> None:
        """Add to the model the features that now have weights, in the order of their rows."""
        new = np.flatnonzero(self.row_of >= self.model.used)
        self.model.features.add(self.keys[new[np.argsort(self.row_of[new])]])
        self.model.n_features = len(self.model.features)

    def all_right(self, model: Model) -> bool:
        self.keep_new_features()
        return bool((self.model.decode(self.data, self.row_of) == self.truth).all())
