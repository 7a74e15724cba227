"""A fitted tagger, and how it tags."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._base.memory import require_room
from .._core.compiled.vectors import WIDTH
from .._core.models.base import Model
from .._core.models.matrices import slices
from .._runtime.tagging.chain import ChainHead, Tagging
from .._runtime.tagging.lexicon import ABSENT, Lexicon
from .._runtime.tagging.tags import Scheme
from .compiled.keys import make_keys
from .compiled.viterbi import Chain, Sentences, decode
from .key_table import KeyTable

FEW_TOKENS = 50_000  # NumPy has tagged so many before Numba has started


class _Mean(NamedTuple):
    """A tagger's mean weights after `seen` sentences, laid out for the compiled decoder."""

    seen: int
    w: np.ndarray
    b: np.ndarray
    row_of: np.ndarray  # each of the model's features' row in w


@dataclass(eq=False, kw_only=True)
class Tagger(Model, Tagging):
    """A model that gives each token of a sentence a tag.

    The weights' columns are the transitions from each tag, then `features`, then spare room.
    """

    lexicon: Lexicon
    features: KeyTable
    scheme: Scheme | None
    margin: float  # what margin="auto" means for this model
    column: int | None = None  # if it was trained on a file: the tags' place, from 0
    width: int | None = None  # and how many columns that file had
    # These three are computed when first needed. `_head` is paired with its `weights.seen`.
    _rules: np.ndarray | None = field(default=None, init=False, repr=False)
    _mean: _Mean | None = field(default=None, init=False, repr=False)
    _head: tuple[int, ChainHead] | None = field(default=None, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        weights = self.weights.columns(slice(self.used))
        return vars(self) | {"weights": weights, "_mean": None, "_head": None}

    @property
    def used(self) -> int:
        """How many columns of the weights are in use."""
        return len(self.classes) + len(self.features)

    def chain(self, w: np.ndarray, b: np.ndarray, data: Sentences) -> Chain:
        """These weights for the compiled code, with room for the longest sentence of `data`."""
        if self._rules is None:
            self._rules = self.rules()
        stride = 3 * WIDTH  # the tags that are scored at a time
        room = math.ceil(len(b) / stride) * stride
        tokens = np.diff(data.starts).max()
        entries = np.diff(data.entries[data.starts]).max() + 1
        require_room(4.0 * tokens * room, f"A sentence of {tokens:,} tokens", "Split it.")
        return Chain(
            w=w,
            b=b,
            rules=self._rules,
            transitions=np.zeros((len(b), room), np.float32),
            scores=np.zeros((tokens, room), np.float32),
            rows=np.empty(entries, np.int64),
            values=np.ones(entries, np.float32),
            ends=np.zeros(tokens + 1, np.uint64),
        )

    def _mean_of(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean w and b. w has a row for each of these columns, and then some spare room."""
        w = np.zeros((len(columns) + WIDTH, len(self.classes)), np.float32)
        for chunk in slices(len(columns), 2**18 // len(self.classes)):
            mean, b = self.weights.output(columns[chunk])
            w[: len(columns)][chunk] = mean.T
        return w, b

    def decode(self, data: Sentences, row_of: np.ndarray | None = None) -> np.ndarray:
        """Each token's place in `classes`. Without `row_of`, the features are the model's own."""
        n_tags = len(self.classes)
        mean = self._mean
        if mean is not None and mean.seen != self.weights.seen:
            mean = None
        if row_of is None and mean is None and 8 * len(data.features) < self.used:
            # Between two calls of `partial_fit`, a short text must not pay for the whole mean.
            w, b = self._mean_of(np.append(np.arange(n_tags), data.features + n_tags))
            places = np.arange(len(data.features), dtype=np.int32)
            row_of = np.where(data.features < 0, ABSENT, places + n_tags).astype(np.int32)
            data = data._replace(features=places)
        else:
            if mean is None:
                rows = np.arange(self.used, dtype=np.int32)
                mean = self._mean = _Mean(self.weights.seen, *self._mean_of(rows), rows[n_tags:])
            w, b = mean.w, mean.b
            if row_of is None:
                row_of = mean.row_of
        codes = np.empty(data.starts[-1], np.int32)
        decode(data, row_of, self.chain(w, b, data), codes)
        return codes

    def chain_head(self) -> ChainHead:
        """The runtime's tagger with the present weights."""
        if not self._head or self._head[0] != self.weights.seen:
            w, b = self.weights.output(slice(self.used))
            head = ChainHead(self.classes, self.lexicon, self.scheme, self.features.keys, w.T, b)
            self._head = self.weights.seen, head
        return self._head[1]

    def tag(self, sentences: Sequence[Any]) -> list[list[Any]]:
        """Each sentence's tags."""
        sizes = np.fromiter(map(len, sentences), np.int64, len(sentences))
        if not sizes.any():
            return [[] for _ in sentences]
        if "numba" not in sys.modules and sizes.sum() <= FEW_TOKENS:
            return self.chain_head().tag(sentences)
        keys = self.lexicon.keys(sentences, sizes, False, make_keys)
        starts = np.append(0, sizes.cumsum())
        features = np.concatenate(list(map(self.features.find, keys.parts)))
        codes = self.decode(Sentences(starts, keys.entries, features, keys.values))
        tags = self.classes.astype(object)[codes].tolist()
        return [tags[start:stop] for start, stop in pairwise(starts.tolist())]

    def top_features(self, count: int) -> list[dict[str, Any]]:
        """For each tag, the features with the highest mean weight."""
        w, _ = self.weights.output(slice(len(self.classes), self.used))
        best_by_tag = [
            [j for j in np.argsort(-weights, stable=True)[: 4 * count] if weights[j] > 0]
            for weights in w
        ]
        keys = (int(self.features.keys[j]) for best in best_by_tag for j in best)
        names = iter(self.lexicon.names(keys))
        top = []
        for tag, weights, best in zip(self.classes.tolist(), w, best_by_tag, strict=True):
            by_name = Counter[str]()  # a template that is listed twice gives one name twice
            for j in best:
                by_name.update({next(names): float(weights[j])})
            top += [
                {"class": str(tag), "feature": name, "weight": weight}
                for name, weight in by_name.most_common(count)
            ]
        return top
