"""What one pass over the training rows learns: means, categories and labels. Surveys add up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from .._text import counted, listed, quoted
from .cells import Cells, Words
from .encoding import TABLE_UP_TO, Encoding
from .options import MAX_CATEGORIES, MAX_CLASSES
from .schema import Notify, Schema
from .spelling import Lookup, key_of

MANY_CATEGORIES = 1000


class Vocabulary:
    """Words in the order of their first coming, and how often each came."""

    def __init__(self, limit: int, complaint: str) -> None:
        self.limit, self.complaint = limit, complaint
        self.words: list[str] = []
        self.places: dict[str, int] = {}
        self.counts: list[int] = []

    def add(self, words: Sequence[str], counts: Sequence[int]) -> np.ndarray:
        for word, count in zip(words, counts, strict=True):
            if word not in self.places:
                self.places[word] = len(self.words)
                self.words.append(word)
                self.counts.append(0)
            self.counts[self.places[word]] += count
        if len(self.words) > self.limit:
            raise ValueError(self.complaint)
        return np.array([self.places[word] for word in words], np.int32)

    def recode(self, column: Words) -> Words:
        return Words(self.add(column.words, column.counts().tolist())[column.codes], self.words)

    def seen(self) -> dict[str, int]:
        return {word: count for word, count in zip(self.words, self.counts, strict=True) if count}


class Survey:
    def __init__(self, schema: Schema) -> None:
        self.schema, self.rows = schema, 0
        self.counts, self.means, self.squares = np.zeros((3, len(schema.numeric)))
        self.categories = [
            Vocabulary(
                MAX_CATEGORIES,
                f"The column {quoted(name)} has more than {MAX_CATEGORIES:,} categories, which is "
                "the limit. Use --text to hash it, or --ignore.",
            )
            for name in schema.categorical
        ]
        self.labels = Vocabulary(
            MAX_CLASSES,
            f"There are more than {MAX_CLASSES:,} different labels, which is the limit. "
            "Is the right column the label? Name it with --label.",
        )
        self.small, self.large = np.zeros(0, bool), np.empty(0, np.int64)  # svmlight indices

    def add(self, cells: Cells) -> Cells:
        """Take in some rows, and return them with codes that are the same for all rows."""
        assert cells.labels is not None
        self.rows += len(cells)
        numbers = cells.numbers
        with np.errstate(all="ignore"):
            if np.isnan(numbers.sum()):
                counts = (~np.isnan(numbers)).sum(axis=1)
                first = numbers[np.arange(len(numbers)), (~np.isnan(numbers)).argmax(axis=1)]
                first = np.nan_to_num(first)
                moved = np.nan_to_num(numbers - first[:, None], posinf=np.inf, neginf=-np.inf)
            else:
                counts, first = np.full(len(numbers), len(cells)), numbers[:, 0]
                moved = numbers - first[:, None]
            # Measured from a value of its own, a constant column has a variance of exactly zero.
            sums = moved.sum(axis=1)
            drift = sums / np.maximum(counts, 1)
            self._add_moments(
                counts, first + drift, np.einsum("ij,ij->i", moved, moved) - sums * drift
            )
        if self.schema.label is None and cells.sparse is not None:
            self._add_indices(cells.sparse.indices)
        categories = [
            known.recode(column)
            for known, column in zip(self.categories, cells.categories, strict=True)
        ]
        return replace(cells, categories=categories, labels=self.labels.recode(cells.labels))

    def merge(self, other: "Survey") -> "Survey":
        self.rows += other.rows
        with np.errstate(all="ignore"):
            self._add_moments(other.counts, other.means, other.squares)
        for own, theirs in zip(
            [*self.categories, self.labels], [*other.categories, other.labels], strict=True
        ):
            own.add(theirs.words, theirs.counts)
        self._add_indices(other.indices())
        return self

    def _add_moments(self, counts: np.ndarray, means: np.ndarray, squares: np.ndarray) -> None:
        """Chan, Golub and LeVeque's update of the mean and the summed squared deviations."""
        share, gap = counts / np.maximum(self.counts + counts, 1), means - self.means
        self.squares = self.squares + squares + gap * (gap * (self.counts * share))
        self.means, self.counts = self.means + gap * share, self.counts + counts

    def _add_indices(self, indices: np.ndarray) -> None:
        top = indices.max(initial=-1)
        if top >= TABLE_UP_TO:
            self.large = np.union1d(self.large, indices)
            return
        if top >= len(self.small):
            self.small = np.pad(self.small, (0, top + 1 - len(self.small)))
        self.small[indices] = True

    def indices(self) -> np.ndarray:
        small = np.flatnonzero(self.small)
        return np.union1d(small, self.large) if len(self.large) else small

    def encoding(self, scale: bool, labels: list[str], notify: Notify) -> Encoding:
        schema = self.schema
        offsets, scales = np.zeros(len(self.means)), np.ones(len(self.means))
        if scale:
            spread = np.sqrt(np.maximum(self.squares, 0) / np.maximum(self.counts, 1))
            offsets, scales = self.means, np.where(spread > 0, spread, 1.0)
            if not (finite := np.isfinite(self.squares + offsets)).all():
                name = quoted(schema.numeric[finite.argmin()])
                raise ValueError(f"The numbers in the column {name} are too large to standardise.")
        categories = [
            sorted(merge_spellings(known.seen(), numbers=False)[0]) for known in self.categories
        ]
        for name, words in zip(schema.categorical, categories, strict=True):
            if len(words) > MANY_CATEGORIES:
                notify(
                    f"The column {quoted(name)} has {len(words):,} categories, each a feature. See "
                    "--ignore."
                )
        indices = self.indices() if schema.label is None else None
        if indices is not None and not len(indices):
            raise ValueError("No row has an index:value entry, so there is nothing to learn from.")
        return Encoding(schema, self.means, offsets, scales, categories, indices, labels)

    def classes(
        self, merge: bool, notify: Notify, known: Sequence[str] = ()
    ) -> tuple[np.ndarray, list[str]]:
        """The sorted classes and their spellings, `known` ones included."""
        find = Lookup(known)
        seen = {word: n for word, n in self.labels.seen().items() if find(word) < 0}
        words, merged = merge_spellings(seen, numbers=True) if merge else (list(seen), {})
        if merged:
            pairs = ", ".join(
                f"{quoted(rare)} into {quoted(usual)}" for rare, usual in list(merged.items())[:8]
            )
            notify(
                f"Merged spellings of a label: {pairs}. To keep them apart, use --no-merge-labels."
            )
        words = [*known, *words]
        keys = [key_of(word) for word in words]
        if merge and len(set(keys)) < len(keys):
            shared = Counter(keys)
            alike = [word for word, key in zip(words, keys, strict=True) if shared[key] > 1]
            notify(
                "These labels differ only in spelling, but none is rare, so they stay apart: "
                f"{listed(sorted(alike))}."
            )
        measured = any(isinstance(key, Decimal) and key != key.to_integral() for key in keys)
        if len(words) > (10 if measured else 50) and 2 * len(words) > self.rows and not known:
            raise ValueError(
                f"The label has {len(words):,} different values in {counted(self.rows, 'row')}, "
                "so it is an id or a measurement, not a class. Name another column with --label."
            )
        values: list[Any] = words
        whole = all(
            isinstance(key, Decimal) and abs(key) < 2**63 and key == int(key) for key in keys
        )
        if whole and len(set(keys)) == len(keys):
            values = [int(key) for key in keys]
        order = sorted(range(len(values)), key=values.__getitem__)
        return np.array([values[at] for at in order]), [words[at] for at in order]

    def class_counts(self, encoding: Encoding) -> np.ndarray:
        words = Words(np.arange(len(self.labels.words)), self.labels.words)
        targets, counts = encoding.targets(words), np.array(self.labels.counts)
        return np.bincount(targets[counts > 0], counts[counts > 0], len(encoding.labels)).astype(
            int
        )


def merge_spellings(counts: dict[str, int], numbers: bool) -> tuple[list[str], dict[str, str]]:
    """The words that stay, and the usual spelling of each that does not.

    Rare spellings go. With `numbers`, so do all but the commonest way to write a number.
    """
    groups = defaultdict(list)
    for word in sorted(counts, key=lambda word: (-counts[word], len(word), word)):
        groups[key_of(word)].append(word)
    merged: dict[str, str] = {}
    for key, (usual, *others) in groups.items():
        rare = min(counts[usual] / 3, max(2, counts[usual] / 20))
        if (numbers and isinstance(key, Decimal)) or all(counts[word] <= rare for word in others):
            merged |= dict.fromkeys(others, usual)
    return [word for word in counts if word not in merged], merged
