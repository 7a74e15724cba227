"""Counting words, looking them up, and telling a word's rare spellings from its usual one.

Words stay in Arrow arrays: a Python dict of many strings takes ten times as long to search.
"""

import functools
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import compress

import numpy as np
import pyarrow as pa

from ...._io.columns import arrow
from ...._io.columns import compute as pc
from ...._runtime.spelling import key_of
from ...._runtime.vocabulary import Vocabulary


class WordIndex:
    """Finds a whole column's words in a vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    @functools.cached_property
    def _index(self) -> tuple[arrow.Array, np.ndarray, np.ndarray]:
        """The words, their sorted hashes, and the place of each of those.

        Arrow's own search would hash all the words again for every batch.
        """
        array = arrow.from_strings(self.vocabulary.words)
        hashes = arrow.hashes(array)
        order = np.argsort(hashes).astype(np.int32)
        return array, hashes[order], order

    def one_by_one(self, words: arrow.Array) -> np.ndarray:
        """As `find`, by the vocabulary's own rule, which may also take other spellings."""
        return np.array(self.vocabulary.find(arrow.to_strings(words)), np.int32)

    def find(self, words: arrow.Array) -> np.ndarray:
        """Each word's place among its operation's features, or −1."""
        vocabulary = self.vocabulary
        if vocabulary.is_growing or not (len(vocabulary) and len(words)):
            return self.one_by_one(words)
        known_words, known_hashes, order = self._index
        hashes = arrow.hashes(words)
        rising = np.argsort(hashes)  # a search in this order stays in the cache
        ranks = np.minimum(np.searchsorted(known_hashes, hashes[rising]), len(vocabulary) - 1)
        places = np.empty(len(words), np.int32)
        places[rising] = order[ranks]
        differs = ~arrow.to_mask(pc.equal(known_words.take(arrow.from_numbers(places)), words))
        places += vocabulary.first
        places[differs] = -1
        clashes = rising[(known_hashes[ranks] == hashes[rising]) & differs[rising]]
        if len(clashes):  # two words share a hash
            places[clashes] = self.one_by_one(arrow.take(words, clashes))
        return places


def with_counted(
    old: Vocabulary, counted: arrow.Array, rows: np.ndarray, most: int
) -> tuple[list[str], np.ndarray]:
    """The old words and then the new ones in order; and the rows of each.

    New words join old ones only up to `most` in all. The caller must limit a first vocabulary.
    """
    order = arrow.to_numbers(pc.sort_indices(counted), np.int64)
    order = order[rows[order] > 0]
    words, rows = arrow.to_strings(arrow.take(counted, order)), rows[order].astype(np.int64)
    if not len(old):
        return words, rows
    places = np.array(old.find(words), np.intp)
    totals = old.rows.copy()
    np.add.at(totals, places[places >= 0] - old.first, rows[places >= 0])
    new = np.flatnonzero(places < 0)[: max(0, most - len(old))]
    return [*old.words, *(words[j] for j in new)], np.append(totals, rows[new])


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
            self.added_up()

    def merge(self, other: "WordCounts") -> None:
        self.add(*other.added_up())

    @property
    def at_least(self) -> int:
        """The number of different words when they were last added up."""
        return len(self._words[0])

    def added_up(self) -> tuple[arrow.Array, np.ndarray]:
        """The different words and their counts, with all that were waiting added in."""
        if len(self._words) > 1:
            encoded = pa.concat_arrays(self._words).dictionary_encode()
            codes = arrow.to_numbers(encoded.indices, np.int32)
            self._counts = [np.bincount(codes, np.concatenate(self._counts))]
            self._words = [encoded.dictionary]
            self._waiting = 0
        return self._words[0], self._counts[0]

    def __len__(self) -> int:
        return len(self.added_up()[0])

    def keep_commonest(self, most: int) -> None:
        """Forget all but the `most` commonest words. In a tie, those that came first stay."""
        words, counts = self.added_up()
        if len(words) <= most:
            return
        kept = np.sort(np.argsort(-counts, kind="stable")[:most])
        self._words, self._counts = [arrow.take(words, kept)], [counts[kept]]

    def seen(self) -> dict[str, int]:
        """The count of each word, without those whose count is zero."""
        words, counts = self.added_up()
        sizes = counts.astype(np.int64).tolist()
        return dict(compress(zip(arrow.to_strings(words), sizes, strict=True), sizes))


def merge_spellings(counts: dict[str, int], numbers: bool) -> tuple[list[str], dict[str, str]]:
    """The words that stay, and the usual spelling of each that does not.

    Rare spellings go. With `numbers`, so do all but the commonest way to write a whole number.
    """
    keys = list(map(key_of, counts))
    sizes = Counter(keys)
    if len(sizes) == len(keys):
        return list(counts), {}
    groups = defaultdict(list)  # the spellings of each key that has several
    for word, key in zip(counts, keys, strict=True):
        if sizes[key] > 1:
            groups[key].append(word)
    merged: dict[str, str] = {}
    for key, words in groups.items():
        usual, *others = sorted(words, key=lambda word: (-counts[word], len(word), word))
        rare = min(counts[usual] / 3, max(2, counts[usual] / 20))
        if (numbers and isinstance(key, Decimal) and key == key.to_integral()) or all(
            counts[word] <= rare for word in others
        ):
            merged |= dict.fromkeys(others, usual)
    return [word for word in counts if word not in merged], merged
