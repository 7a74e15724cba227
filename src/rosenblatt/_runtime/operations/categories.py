"""Categorical columns: one feature for each category."""

import functools
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Self

import numpy as np

from ..._base.state import State, Tree
from ..spelling import key_of
from ..vocabulary import NOWHERE, CategoryList
from .base import AddWord, Features, Row, WordOperation


class Categories(WordOperation):
    """Gives each category of a column a feature.

    A missing cell is the category "". A category unseen in training has no feature.
    """

    name = "categorical"
    density = "one-hot"
    vocabulary_class = CategoryList
    longest_word = 4000
    spellings: Sequence[str] = ()  # other ways in which the training data wrote a category

    @functools.cached_property
    def _places(self) -> list[dict[str, int]]:
        return [vocabulary.places for vocabulary in self.vocabularies]

    def encode(self, row: Row, add: AddWord | None = None) -> Features:
        try:  # most categories are known, and spelt as in training
            places = list(map(dict.__getitem__, self._places, map(row.__getitem__, self.columns)))
        except KeyError:
            pairs = zip(self.vocabularies, self.columns, strict=True)
            places = [self.look_up(vocabulary, [row[name]], add)[0] for vocabulary, name in pairs]
            places = [place for place in places if place != NOWHERE]
        return places, [1.0] * len(places)

    def knows(self, row: Row) -> bool:
        pairs = zip(self.vocabularies, self.columns, strict=True)
        return any(row[name] and known.find([row[name]]) != [NOWHERE] for known, name in pairs)

    def keeping(self, wanted: np.ndarray) -> Self:
        """A copy without the categories that are not wanted.

        Categories that share a key all stay, or one would be taken for another's spelling.
        """
        wanted = wanted.copy()
        for vocabulary in self.vocabularies:
            keys = list(map(key_of, vocabulary.words))
            block = wanted[vocabulary.first : vocabulary.first + len(vocabulary)]
            wanted_keys = set(compress(keys, block))
            block[:] = [key in wanted_keys for key in keys]
        return super().keeping(wanted).changed(spellings=())

    def names_by_column(self) -> Iterable[tuple[str, list[str]]]:
        """Each column's name, and the names of its features."""
        for name, vocabulary in zip(self.columns, self.vocabularies, strict=True):
            words = vocabulary.words
            yield name, [f"{name} = {word}" if word else f"{name} is missing" for word in words]

    def feature_names(self) -> Iterable[str]:
        return (name for _, names in self.names_by_column() for name in names)

    def state(self) -> Tree:
        return {"by_column": self.describe_words("categories"), "spellings": self.spellings}

    def restore(self, state: State) -> None:
        self.spellings = state.strings("spellings")
        self.restore_words(state, "categories")
