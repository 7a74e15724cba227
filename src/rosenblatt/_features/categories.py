"""Categorical columns: one feature for each category."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from .._io.cells import Cells, Words
from .._io.limits import MAX_CATEGORIES
from .._io.spelling import Lookup
from .._onnx import Graph
from .._options import FeatureOptions
from .._state import State, Tree
from .._text import Notify, quoted
from .base import Encoder, Features, OneHot, Unmatched
from .vocabulary import WordCounts, merge_spellings

MANY = 1000  # categories in a column, from which the user is told


class Categories(Encoder[list[Words]]):
    """A missing cell is the category "". A category unseen in training has no feature."""

    name = "categorical"
    density = "one-hot"

    def __init__(self, columns: Sequence[str], options: FeatureOptions) -> None:
        super().__init__(columns, options)
        self.seen = [WordCounts() for _ in columns]
        self.categories: list[Lookup] = []

    def prepare(self, cells: Cells) -> list[Words]:
        return [cells.words[name] for name in self.columns]

    def observe(self, part: list[Words]) -> None:
        for seen, column in zip(self.seen, part, strict=True):
            seen.add(column.words, column.counts())
        self._check_limit()

    def merge(self, other: Self) -> None:
        for own, theirs in zip(self.seen, other.seen, strict=True):
            own.merge(theirs)
        self._check_limit()

    def _check_limit(self) -> None:
        for name, seen in zip(self.columns, self.seen, strict=True):
            if len(seen) > MAX_CATEGORIES:
                raise ValueError(
                    f"The column {quoted(name)} has more than {MAX_CATEGORIES:,} categories, which "
                    "is the limit. Use `text=` to keep its commonest words, or `ignore=`."
                )

    def finish(self, notify: Notify) -> None:
        for name, seen in zip(self.columns, self.seen, strict=True):
            words = sorted(merge_spellings(seen.seen(), numbers=False)[0])
            self.categories.append(Lookup(words))
            if len(words) > MANY:
                notify(
                    f"The column {quoted(name)} has {len(words):,} categories, each a feature. "
                    "See `ignore=`."
                )
        self.seen = []

    def transform(self, part: list[Words], unmatched: Unmatched) -> Features:
        places, first = np.empty((len(part), len(part[0].codes)), np.int32), 0
        for name, known, column, own in zip(
            self.columns, self.categories, part, places, strict=True
        ):
            found, missing = known.places(column.words), column.is_missing()
            np.where(found < 0, -1, first + found).take(column.codes, out=own, mode="clip")
            unmatched.missing[name] += int(np.count_nonzero(missing))
            unmatched.unseen[name] += int(np.count_nonzero((own < 0) & ~missing))
            first += len(known)
        return OneHot(places.T)

    @property
    def width(self) -> int:
        return sum(map(len, self.categories))

    def feature_names(self) -> Iterable[str]:
        for name, known in zip(self.columns, self.categories, strict=True):
            yield from (
                f"{name} = {word}" if word else f"{name} is missing" for word in known.words
            )

    def state(self) -> Tree:
        return {"by_column": [{"categories": known.words} for known in self.categories]}

    def restore(self, state: State) -> None:
        columns = state.children("by_column", len(self.columns))
        self.seen, self.categories = [], [Lookup(own.strings("categories")) for own in columns]

    def onnx(self, graph: Graph) -> str:
        blocks = [
            graph.op("Equal", graph.category(name, known.words), np.arange(len(known)))
            for name, known in zip(self.columns, self.categories, strict=True)
        ]
        return graph.double(graph.op("Concat", *blocks, axis=1))
