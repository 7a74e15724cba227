"""Text columns: one feature for each word, word n-gram or character n-gram."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from ..._base.errors import require_known
from ..._base.state import State, Tree
from ..masking import masked
from ..schema import Schema
from ..tokens import LATEST, TOKENIZERS
from ..vocabulary import NOWHERE
from .base import AddWord, Features, Row, WordOperation


class WordTerms(WordOperation):
    """Gives each term of a text column a feature.

    Each of a text's n different terms has the value 1 / √n. Unseen terms only count in n.

    With `tfidf`, a known term has (1 + ln count)·(1 + ln((1 + texts) / (1 + texts with it))), and
    the text is then scaled to length 1.
    """

    name = "text"
    density = "sparse"
    longest_word = 100
    texts = 0  # the number of training texts
    tokenizer = LATEST  # its version
    # The long numbers and addresses that are read as they are. With None, all of them are.
    recurring: frozenset[str] | None = frozenset()

    @property
    def has_unit_length(self) -> bool:  # type: ignore[override]
        return bool(self.options.tfidf)

    def terms(self, text: str) -> list[str]:
        return TOKENIZERS[self.tokenizer].terms(text, self.options.word_ngrams)

    def idf(self) -> np.ndarray:
        """Each term's inverse document frequency, by place.

        One more at the end is for terms that were added online, which no training text had.
        """
        return 1 + np.log((1 + self.texts) / (1 + np.append(self.rows_covered(), 0)))

    @functools.cached_property
    def _idf(self) -> list[float]:
        return self.idf().tolist()

    def encode(self, row: Row, add: AddWord | None = None) -> Features:
        all_places: list[int] = []
        all_values: list[float] = []
        for name, vocabulary in zip(self.columns, self.vocabularies, strict=False):
            text = row[name]
            terms = self.terms(text if self.recurring is None else masked(text, self.recurring))
            counts = Counter(terms) if self.options.tfidf else dict.fromkeys(terms, 1)
            places = self.look_up(vocabulary, counts, add)
            known = [place for place in places if place != NOWHERE] if NOWHERE in places else places
            all_places += known
            if self.options.tfidf:
                all_values += self._tfidf(places, counts.values())
            elif known:
                all_values += [1 / len(counts) ** 0.5] * len(known)
        return all_places, all_values

    def _tfidf(self, places: list[int], counts: Iterable[int]) -> list[float]:
        """The values of a text's known terms, scaled to length 1."""
        idf = self._idf
        last = len(idf) - 1
        values = [
            idf[place if place < last else last] * (1 + math.log(count) if count > 1 else 1)
            for place, count in zip(places, counts, strict=False)
            if place != NOWHERE
        ]
        length = math.hypot(*values)
        return [value / length for value in values]

    def feature_names(self) -> Iterable[str]:
        for name, vocabulary in zip(self.columns, self.vocabularies, strict=True):
            yield from (f"{name}: {word}" for word in vocabulary.words)

    @functools.cached_property
    def _terms(self) -> list[str]:
        return [term for vocabulary in self.vocabularies for term in vocabulary.words]

    def explain(self, added: dict[int, float], totals: dict[str, float]) -> None:
        for place, amount in added.items():
            totals[f"{self.group_of(place)}: {self._terms[place]}"] += amount

    def state(self) -> Tree:
        return {
            "by_column": self.describe_words("words"),
            "texts": self.texts,
            "tokenizer": self.tokenizer,
            "recurring": None if self.recurring is None else sorted(self.recurring),
        }

    def restore(self, state: State) -> None:
        self.texts = state.count("texts")
        self.tokenizer = state.count("tokenizer")
        require_known([str(self.tokenizer)], list(map(str, TOKENIZERS)), "tokeniser version")
        self.recurring = frozenset(state.strings("recurring")) if state.has("recurring") else None
        self.restore_words(state, "words")


class Characters(WordTerms):
    """Runs of characters within words, which match a word's misspellings and other forms."""

    name = "characters"
    listed = False

    def select(self, schema: Schema) -> list[str]:
        return schema.columns("text") if self.options.char_ngrams else []

    def terms(self, text: str) -> list[str]:
        assert self.options.char_ngrams is not None
        return TOKENIZERS[self.tokenizer].character_runs(text, *self.options.char_ngrams)

    def feature_names(self) -> Iterable[str]:
        for name, vocabulary in zip(self.columns, self.vocabularies, strict=True):
            yield from (f"{name}: [{characters}]" for characters in vocabulary.words)

    def explain(self, added: dict[int, float], totals: dict[str, float]) -> None:
        """Share each run's amount among the known words that hold it, or give it to its column."""
        holders = defaultdict[tuple[str, str], list[str]](list)
        for column in self.columns:
            for name in totals:
                word = name.removeprefix(f"{column}: ")
                if word != name and " " not in word:  # it is a single word of this column
                    for run in set(self.terms(word)):
                        holders[column, run].append(name)
        for place, amount in added.items():
            column = self.group_of(place)
            names = holders.get((column, self._terms[place]), [column])
            for name in names:
                totals[name] += amount / len(names)
