"""Training and encoding whole categorical columns."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

import numpy as np

from ...._base.errors import InputError
from ...._base.text import Notify, Option, quoted
from ...._io.columns import arrow
from ...._io.columns.cells import Cells, Coded
from ...._io.limits import MAX_CATEGORIES
from ...._runtime.operations.categories import Categories
from .base import Block, Encoder, OneHot, Unmatched
from .vocabulary import WordCounts, WordIndex, merge_spellings, with_counted

MANY = 1000  # categories in a column, from which the user is told


class CategoryEncoder(Encoder[list[Coded]]):
    """Trains and applies `Categories`. With `most`, a column keeps only so many, the commonest."""

    def __init__(self, operation: Categories, seed: int = 0, most: int | None = None) -> None:
        super().__init__(operation, seed)
        self.most = most
        self.indexes = list(map(WordIndex, operation.vocabularies))
        self.seen = [WordCounts() for _ in self.columns]
        self.padded = WordCounts()  # the cells whose spelling had to be cleaned, as they were

    def prepare(self, cells: Cells) -> list[Coded]:
        return [cells.words[name] for name in self.columns]

    def observe(self, prepared: list[Coded]) -> None:
        for seen, column in zip(self.seen, prepared, strict=True):
            seen.add(column.words, column.counts())
            if len(column.padded):
                self.padded.add(column.padded, np.ones(len(column.padded)))
        self._check_limit()

    def merge(self, other: Self) -> None:
        for seen, theirs in zip(self.seen, other.seen, strict=True):
            seen.merge(theirs)
        self.padded.merge(other.padded)
        self._check_limit()

    def _check_limit(self) -> None:
        if self.padded.at_least > 2 * MAX_CATEGORIES:
            self.padded.keep_commonest(MAX_CATEGORIES)
        for name, seen in zip(self.columns, self.seen, strict=True):
            if seen.at_least > MAX_CATEGORIES:
                raise InputError(
                    f"The column {quoted(name)} has more than {MAX_CATEGORIES:,} categories, "
                    f"which is the limit. Use {Option('text')} to keep its commonest words, or "
                    f"{Option('ignore')}."
                )

    def finish(self, notify: Notify) -> Categories:
        all_counts = [seen.seen() for seen in self.seen]
        self._check_limit()  # again, now that the counts are added up
        by_column = []
        spellings = {*self.operation.spellings, *self.padded.seen()}
        for name, old, counts in zip(
            self.columns, self.operation.vocabularies, all_counts, strict=True
        ):
            merged = merge_spellings(counts, numbers=False)[1]
            for rare, usual in merged.items():
                counts[usual] += counts.pop(rare)
            spellings.update(merged)
            if self.most is not None:
                counts = dict(Counter(counts).most_common(self.most))
            elif len(counts) > MANY:
                notify(
                    f"The column {quoted(name)} has {len(counts):,} categories, each a feature. "
                    f"See {Option('ignore')}."
                )
            words, rows = arrow.from_strings(list(counts)), np.array(list(counts.values()))
            by_column.append(with_counted(old, words, rows, MAX_CATEGORIES))
        return self.operation.with_words(by_column).changed(spellings=sorted(spellings))

    def words_in(self, prepared: list[Coded]) -> Iterable[list[str]]:
        for column in prepared:
            yield arrow.to_strings(arrow.take(column.words, column.counts() > 0))

    def find(self, j: int, words: arrow.Array) -> np.ndarray:
        """The place of each of these words of column j, or −1."""
        places = self.indexes[j].find(words)
        if (unknown := places < 0).any():
            places[unknown] = self.indexes[j].one_by_one(arrow.take(words, unknown))
        return places

    def transform(self, prepared: list[Coded], unmatched: Unmatched) -> Block:
        places = np.empty((len(prepared), len(prepared[0].codes)), np.int32)
        for j, (name, column) in enumerate(zip(self.columns, prepared, strict=True)):
            by_word = self.find(j, column.words)
            is_empty = arrow.lengths(column.words) == 0
            by_word.take(column.codes, out=places[j], mode="clip")
            unseen = 0
            if is_empty.any() or (by_word < 0).any():
                counts = column.counts()
                unmatched.missing[name] += int(counts[is_empty].sum())
                unseen = int(counts[(by_word < 0) & ~is_empty].sum())
                unmatched.unseen[name] += unseen
            if unmatched.drift:
                unmatched.drift.observe_categories(self.operation, j, len(column.codes), unseen)
        return OneHot(places.T)
