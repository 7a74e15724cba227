"""Counting words, looking them up, and telling a word's rare spellings from its usual one.

Words stay in Arrow arrays: a Python dict of many strings takes ten times as long to search.
"""

import functools
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import compress
from typing import Self

import numpy as np
import pyarrow as pa

from .._io import arrow
from .._io import compute as pc
from .._io.spelling import key_of
from .._state import State


class Vocabulary:
    """Different words, each with its place and the training `rows` that had it."""

    def __init__(self, words: list[str], rows: np.ndarray | None = None) -> None:
        self.words = words
        self.rows = np.zeros(len(words), np.int64) if rows is None else rows

    @classmethod
    def of(cls, counts: dict[str, int]) -> Self:
        words = sorted(counts)
        return cls(words, np.fromiter(map(counts.__getitem__, words), np.int64, len(words)))

    @classmethod
    def restore(cls, state: State, key: str) -> Self:
        words = state.strings(key)
        return cls(words, state.indices("rows", 2**63, len(words)) if state.has("rows") else None)

    def __len__(self) -> int:
        return len(self.words)

    def __reduce__(self) -> tuple[type, tuple[list[str], np.ndarray]]:
        return type(self), (self.words, self.rows)

    @functools.cached_property
    def places(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    @functools.cached_property
    def _index(self) -> tuple[arrow.Array, np.ndarray, np.ndarray]:
        """The words, their sorted hashes, and the place of each of those.

        Arrow's own search would hash all the words again for every batch.
        """
        array = arrow.from_strings(self.words)
        order = np.argsort(hashes := arrow.hashes(array)).astype(np.int32)
        return array, hashes[order], order

    def extended(self, later: "Vocabulary", most: int) -> Self:
        """With the words of `later` that it lacks at its end, up to `most` in all."""
        places = self.find(arrow.from_strings(later.words))
        new, rows = np.flatnonzero(places < 0)[: max(0, most - len(self))], self.rows.copy()
        np.add.at(rows, places[places >= 0], later.rows[places >= 0])
        return type(self)(
            [*self.words, *(later.words[j] for j in new)], np.append(rows, later.rows[new])
        )

    def find(self, words: arrow.Array) -> np.ndarray:
        """Each word's place, or −1."""
        places = np.full(len(words), -1, np.int32)
        if not (len(self) and len(words)):
            return places
        (array, known, order), hashes = self._index, arrow.hashes(words)
        rising = np.argsort(hashes)  # a search in this order stays in the cache
        at = np.minimum(np.searchsorted(known, hashes[rising]), len(self) - 1)
        places[rising] = order[at]
        differs = ~arrow.to_mask(pc.equal(array.take(arrow.from_numbers(places)), words))
        places[differs] = -1
        for j in rising[(known[at] == hashes[rising]) & differs[rising]].tolist():
            places[j] = self.places.get(words[j].as_py(), -1)  # two words share a hash
        return places


class WordCounts:
    """How often each word has been seen. New counts wait until they are worth adding up."""

    def __init__(self) -> None:
        self._words = [arrow.from_strings([])]
        self._counts: list[np.ndarray] = [np.zeros(0)]
        self._waiting = 0

    def add(self, words: arrow.Array, counts: np.ndarray) -> None:
        self._words.append(words)
        self._counts.append(counts)
        self._waiting += len(words)
        if self._waiting > 2 * self.at_least or len(self._words) > 1000:
            self._add_up()

    def merge(self, other: "WordCounts") -> None:
        self.add(*other._add_up())

    @property
    def at_least(self) -> int:
        """The number of different words when they were last added up."""
        return len(self._words[0])

    def _add_up(self) -> tuple[arrow.Array, np.ndarray]:
        if len(self._words) > 1:
            encoded = pa.concat_arrays(self._words).dictionary_encode()
            codes = arrow.to_numbers(encoded.indices, np.int32)
            self._counts = [np.bincount(codes, np.concatenate(self._counts))]
            self._words, self._waiting = [encoded.dictionary], 0
        return self._words[0], self._counts[0]

    def __len__(self) -> int:
        return len(self._add_up()[0])

    def keep_commonest(self, most: int) -> None:
        """Forget the other words. Of equally common words, those that came first stay."""
        words, counts = self._add_up()
        kept = np.sort(np.argsort(-counts, kind="stable")[:most])
        self._words, self._counts = [arrow.take(words, kept)], [counts[kept]]

    def seen(self) -> dict[str, int]:
        words, counts = self._add_up()
        sizes = counts.astype(np.int64).tolist()
        return dict(compress(zip(arrow.to_strings(words), sizes, strict=True), sizes))


def merge_spellings(counts: dict[str, int], numbers: bool) -> tuple[list[str], dict[str, str]]:
    """The words that stay, and the usual spelling of each that does not.

    Rare spellings go. With `numbers`, so do all but the commonest way to write a number.
    """
    keys = list(map(key_of, counts))
    sizes, groups = Counter(keys), defaultdict(list)
    if len(sizes) == len(keys):
        return list(counts), {}
    for word, key in zip(counts, keys, strict=True):
        if sizes[key] > 1:
            groups[key].append(word)
    merged: dict[str, str] = {}
    for key, words in groups.items():
        usual, *others = sorted(words, key=lambda word: (-counts[word], len(word), word))
        rare = min(counts[usual] / 3, max(2, counts[usual] / 20))
        if (numbers and isinstance(key, Decimal)) or all(counts[word] <= rare for word in others):
            merged |= dict.fromkeys(others, usual)
    return [word for word in counts if word not in merged], merged
