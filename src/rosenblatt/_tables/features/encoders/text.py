"""Training and encoding whole text columns.

A small job calls the tokeniser in Python, and is done before Numba could start. A larger one uses
the compiled scanner. The two list the same terms in the same order, so they give the same bits.
"""

import functools
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from ...._base.text import Notify, quoted
from ...._core.models.matrices import Csr, csr, csr_of, interleaved, stack
from ...._io.columns import arrow
from ...._io.columns.cells import Cells, Texts
from ...._runtime.operations.terms import Characters, Words
from ...._runtime.tokens import TOKENIZERS
from ..scanner.folding import Folded
from ..scanner.scanner import Bags, Wanted
from .base import Block, Encoder, Unmatched
from .folding import folder_for
from .scanning import TermCounter, TermIndex
from .vocabulary import WordCounts, with_counted

MAX_WORDS = 2**18  # of a column
BYTES_PER_WORD = 5
# Python finds about a million terms a second. Past so many in a process, the scanner pays; and it
# pays sooner in training, which then needs Numba anyway.
PATIENCE, TRAINING_PATIENCE = 400_000, 40_000
FEW_TERMS = 300  # in a batch
terms_in_python = 0
_indexing = threading.Lock()


class TextEncoder(Encoder[list[Texts]]):
    """Trains and applies `Words` and `Characters`."""

    def __init__(self, operation: Words, seed: int = 0) -> None:
        super().__init__(operation, seed)
        self.wanted = Wanted(False, 1, int(self.options.word_ngrams))
        if isinstance(operation, Characters):
            self.wanted = Wanted(True, *map(int, self.options.char_ngrams))
        self.seen = [WordCounts() for _ in self.columns]
        self.texts = 0  # the rows that it has observed
        self.counters: dict[int, TermCounter] = {}  # by column: what `seen` has yet to be told
        self.indexes: dict[int, TermIndex] = {}

    def __getstate__(self) -> dict[str, Any]:
        self._hand_over()
        return vars(self) | {"indexes": {}}

    def _count_terms(self, texts: arrow.Array) -> int:
        """About how many terms these texts have."""
        size = int(arrow.lengths(texts).sum())
        characters, shortest, longest = self.wanted
        return size * (longest - shortest + 1) // (1 if characters else BYTES_PER_WORD)

    def _stays_in_python(self, texts: arrow.Array, patience: int) -> bool:
        """Add these texts to the process's count of terms, and say if that is within `patience`."""
        global terms_in_python
        terms_in_python += self._count_terms(texts)
        if terms_in_python > patience:
            terms_in_python = PATIENCE + 1  # once the scanner is loaded, prediction uses it too
        return terms_in_python <= patience

    def _folded(self, texts: arrow.Array) -> Folded:
        return folder_for(TOKENIZERS[self.operation.tokenizer]).folded(texts)

    def entries(self, cells: Cells) -> int:
        return sum(self._count_terms(cells.texts[name].array) for name in self.columns)

    def prepare(self, cells: Cells) -> list[Texts]:
        return [cells.texts[name] for name in self.columns]

    def observe(self, prepared: list[Texts]) -> None:
        self.texts += len(prepared[0].array)
        for j, (texts,) in enumerate(prepared):
            if self._stays_in_python(texts, TRAINING_PATIENCE):
                bags, words = self._bags_in_python(texts)
                is_short = arrow.lengths(words) <= Words.longest_word
                self._add(j, arrow.take(words, is_short), np.bincount(bags.codes)[is_short])
            else:
                self._count(j, self._folded(texts))

    def _count(self, j: int, folded: Folded) -> None:
        """Count column j's terms with the scanner, which forgets the rare ones when it is full."""
        counter = self.counters.get(j) or TermCounter(self.wanted)
        first = 0
        while first < len(folded.breaks) - 1:
            done = len(counter.add(folded, first).sizes)
            if not done:
                counter.make_room(folded, MAX_WORDS)
            first += done
        self.counters[j] = counter

    def _add(self, j: int, words: arrow.Array, rows: np.ndarray) -> None:
        self.seen[j].add(words, rows)
        if self.seen[j].at_least > 2 * MAX_WORDS:
            self.seen[j].keep_commonest(MAX_WORDS)

    def _hand_over(self) -> None:
        """Move what the scanner's counters hold into `seen`."""
        while self.counters:
            j, counter = self.counters.popitem()
            self._add(j, *counter.counted(MAX_WORDS))

    def merge(self, other: Self) -> None:
        self.texts += other.texts
        other._hand_over()
        for j, theirs in enumerate(other.seen):
            self._add(j, *theirs.added_up())

    def finish(self, notify: Notify) -> Words:
        self._hand_over()
        by_column = []
        for name, old, seen in zip(
            self.columns, self.operation.vocabularies, self.seen, strict=True
        ):
            if len(seen) >= MAX_WORDS:
                notify(f"The column {quoted(name)} keeps its {MAX_WORDS:,} commonest words.")
            seen.keep_commonest(MAX_WORDS)
            by_column.append(with_counted(old, *seen.added_up(), MAX_WORDS))
        return self.operation.with_words(by_column).changed(texts=self.operation.texts + self.texts)

    def _bags_in_python(self, texts: arrow.Array) -> tuple[Bags, arrow.Array]:
        """The texts' terms as codes, and the term that each code stands for."""
        bags = [Counter(self.operation.terms(text)) for text in arrow.to_strings(texts)]
        code_of: dict[str, int] = {}
        codes = [code_of.setdefault(term, len(code_of)) for bag in bags for term in bag]
        counts = [count for bag in bags for count in bag.values()]
        sizes = np.array(list(map(len, bags)), int)
        starts = np.append(0, sizes.cumsum())
        coded = Bags(np.array(codes, np.int32), np.array(counts, np.int32), starts, sizes)
        return coded, arrow.from_strings(list(code_of))

    def _spelt_bags(
        self, texts: arrow.Array, in_python: bool
    ) -> Iterator[tuple[Bags, arrow.Array]]:
        """As `_bags_in_python`, for some of the texts at a time."""
        if in_python:
            yield self._bags_in_python(texts)
            return
        folded = self._folded(texts)
        counter = TermCounter(self.wanted)
        first = 0
        while first < len(texts):
            bags = counter.add(folded, first)
            if len(bags.sizes):
                yield bags, counter.terms()
            first += len(bags.sizes)
            if first < len(texts):
                counter.make_room(folded, most_kept=0)

    def words_in(self, prepared: list[Texts]) -> Iterable[list[str]]:
        for (texts,) in prepared:
            terms = set[str]()
            for bags, words in self._spelt_bags(texts, self._prefers_python(texts)):
                terms.update(arrow.to_strings(arrow.take(words, np.unique(bags.codes))))
            yield sorted(terms - {""})

    def _prefers_python(self, texts: arrow.Array) -> bool:
        """Whether to spare the scanner. A few terms are not worth it, even once it is loaded."""
        return self._count_terms(texts) < FEW_TERMS or self._stays_in_python(texts, PATIENCE)

    def transform(self, prepared: list[Texts], unmatched: Unmatched) -> Block:
        columns = (list(self._placed_bags(j, texts)) for j, (texts,) in enumerate(prepared))
        return interleaved([csr(stack(list(map(self._features, pieces)))) for pieces in columns])

    def _placed_bags(self, j: int, texts: arrow.Array) -> Iterator[Bags]:
        """Column j's bags, with each code as a place among the operation's features, or −1."""
        vocabulary = self.operation.vocabularies[j]
        in_python = self._prefers_python(texts)
        if in_python or vocabulary.is_growing or not len(vocabulary):
            for bags, words in self._spelt_bags(texts, in_python):
                places = np.array(vocabulary.find(arrow.to_strings(words)), np.int32)
                yield bags._replace(codes=places[bags.codes])
            return
        with _indexing:
            if j not in self.indexes:
                self.indexes[j] = TermIndex(vocabulary, self.wanted)
        for bags in self.indexes[j].find(self._folded(texts)):
            yield bags._replace(codes=bags.codes + vocabulary.first) if vocabulary.first else bags

    @functools.cached_property
    def _idf(self) -> np.ndarray:
        return self.operation.idf()

    def _features(self, bags: Bags) -> Csr:
        """A row for each bag: equal values or TF-IDF, scaled by the bag's length."""
        width = self.operation.width
        if not self.options.tfidf:
            values = np.repeat(1 / np.sqrt(np.maximum(bags.sizes, 1)), np.diff(bags.starts))
            return csr_of(values, bags.codes, bags.starts, width)
        by_count = 1 + np.log(np.arange(1, bags.counts.max(initial=0) + 1))
        X = csr_of(by_count.take(bags.counts - 1), bags.codes, bags.starts, width)
        X.data *= self._idf.take(X.indices, mode="clip")
        sizes = np.diff(X.indptr)
        lengths = np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1][sizes > 0]))
        X.data /= np.repeat(lengths, sizes[sizes > 0])
        return X
