"""Counting words, and telling a word's rare spellings from its usual one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import compress, count, repeat

import numpy as np

from .._io.spelling import key_of


def places_in(places: Mapping[str, int], words: Sequence[str]) -> np.ndarray:
    """Each word's place, or −1."""
    return np.fromiter(map(places.get, words, repeat(-1)), np.int32, len(words))


def numbered(words: Iterable[str], first: int = 0) -> dict[str, int]:
    return dict(zip(words, count(first)))


class WordCounts:
    """How often each word has been seen."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}
        self.counts = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.places)

    def add(self, words: Sequence[str], counts: np.ndarray) -> None:
        places = places_in(self.places, words)
        if (is_new := places < 0).any():
            new = list(compress(words, is_new.tolist()))
            self.places |= numbered(dict.fromkeys(new), len(self))
            places[is_new] = places_in(self.places, new)
            if len(self) > len(self.counts):
                self.counts = np.pad(self.counts, (0, 2 * len(self) - len(self.counts)))
        np.add.at(self.counts, places, counts)

    def merge(self, other: "WordCounts") -> None:
        self.add(list(other.places), other.counts[: len(other)])

    def keep_commonest(self, most: int) -> None:
        """Forget the other words. Of equally common words, those that came first stay."""
        if len(self) > most:
            kept = np.zeros(len(self), bool)
            kept[np.argsort(-self.counts[: len(self)], kind="stable")[:most]] = True
            self.counts = self.counts[: len(self)][kept]
            self.places = numbered(compress(self.places, kept.tolist()))

    def seen(self) -> dict[str, int]:
        counts = self.counts[: len(self)].tolist()
        return dict(compress(zip(self.places, counts, strict=True), counts))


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
