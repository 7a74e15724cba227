"""Training and encoding whole text columns.

A small job calls the tokeniser in Python, and is done before Numba could start. A larger one uses
the compiled scanner. The two list the same terms in the same order, so they give the same bits.
"""

import functools
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ...._base.errors import InputError
from ...._base.text import Notify, quoted
from ...._core.models.matrices import Csr, csr, csr_of, interleaved, stack
from ...._io.columns import arrow
from ...._io.columns.cells import Cells
from ...._io.limits import MAX_TEXT_TERMS
from ...._runtime.masking import PERSONAL
from ...._runtime.operations.terms import Characters, WordTerms
from ...._runtime.tokens import TOKENIZERS
from ..scanner.folding import Folded
from ..scanner.scanner import Bags, Wanted
from .base import Block, Encoder, Unmatched
from .folding import folder_for
from .masking import doubtful_rows, masked_texts
from .scanning import TermCounter, TermIndex
from .vocabulary import WordCounts, with_counted

MAX_WORDS = 2**18  # of a column
RECURRING = 10  # rows, from which a long number or an address is a code, and nobody's own
BYTES_PER_WORD = 5
# Python finds about a million terms a second. Past so many in a process, the scanner pays; and it
# pays sooner in training, which then needs Numba anyway.
PATIENCE, TRAINING_PATIENCE = 400_000, 40_000
FEW_TERMS = 300  # in a batch
terms_in_python = 0
_indexing = threading.Lock()


class TextColumn(NamedTuple):
    """A batch of texts, and the rows among them that need masking."""

    array: arrow.Array
    doubtful: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.array.nbytes

    def __reduce__(self) -> tuple[type, tuple[arrow.Array, np.ndarray]]:
        # Copy the array, as a pickled slice would bring all of its parent.
        return TextColumn, (pa.concat_arrays([self.array]), self.doubtful)


class TextEncoder(Encoder[list[TextColumn]]):
    """Trains and applies `WordTerms` and `Characters`."""

    def __init__(self, operation: WordTerms, seed: int = 0) -> None:
        super().__init__(operation, seed)
        self.wanted = Wanted(False, 1, int(self.options.word_ngrams))
        if isinstance(operation, Characters):
            self.wanted = Wanted(True, *map(int, self.options.char_ngrams))
        self.seen = [WordCounts() for _ in self.columns]
        self.personal = [Counter[str]() for _ in self.columns]  # the rows of each masked string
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

    def prepare(self, cells: Cells) -> list[TextColumn]:
        arrays = [cells.texts[name].array for name in self.columns]
        characters, shortest, longest = self.wanted
        most = MAX_TEXT_TERMS * (1 if characters else 2) // (longest - shortest + 1)
        for name, texts in zip(self.columns, arrays, strict=True):
            if (is_long := arrow.lengths(texts) > most).any():
                raise InputError(
                    f"The text in column {quoted(name)} of row {cells.lines[is_long.argmax()]} is "
                    f"over {most:,} bytes, which is the limit with these features. Cut it into "
                    "shorter texts."
                )
        masks = self.operation.recurring is not None
        return [
            TextColumn(texts, doubtful_rows(texts) if masks else np.empty(0, int))
            for texts in arrays
        ]

    def _masked(self, prepared: list[TextColumn]) -> Iterator[arrow.Array]:
        return (masked_texts(*column, self.operation.recurring) for column in prepared)

    def observe(self, prepared: list[TextColumn]) -> None:
        self.texts += len(prepared[0].array)
        for counts, (texts, doubtful) in zip(self.personal, prepared, strict=True):
            for text in arrow.to_strings(arrow.take(texts, doubtful)):
                counts.update(set(PERSONAL.findall(text)))
            if len(counts) > MAX_WORDS:  # forget those that have come only once
                counts -= Counter(counts.keys())
        for j, texts in enumerate(self._masked(prepared)):
            if self._stays_in_python(texts, TRAINING_PATIENCE):
                bags, words = self._bags_in_python(texts)
                is_short = arrow.lengths(words) <= WordTerms.longest_word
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
            self.personal[j].update(other.personal[j])

    def finish(self, notify: Notify) -> WordTerms:
        self._hand_over()
        recurring = self._add_recurring()
        by_column = []
        for name, old, seen in zip(
            self.columns, self.operation.vocabularies, self.seen, strict=True
        ):
            if len(seen) >= MAX_WORDS:
                notify(f"The column {quoted(name)} keeps its {MAX_WORDS:,} commonest words.")
            seen.keep_commonest(MAX_WORDS)
            words, rows = seen.added_up()
            rows = np.where(rows >= self.options.min_count, rows, 0)
            by_column.append(with_counted(old, words, rows, MAX_WORDS))
        return self.operation.with_words(by_column).changed(
            texts=self.operation.texts + self.texts, recurring=recurring
        )

    def _add_recurring(self) -> frozenset[str] | None:
        """Count the terms of the masked strings that many rows have, and return them all."""
        recurring = self.operation.recurring
        for j, counts in enumerate(self.personal):
            for string, rows in counts.items():
                if rows >= RECURRING and string not in recurring:
                    recurring |= {string}
                    terms = sorted(set(self.operation.terms(string)))
                    self._add(j, arrow.from_strings(terms), np.full(len(terms), rows))
        return recurring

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

    def words_in(self, prepared: list[TextColumn]) -> Iterable[list[str]]:
        for texts in self._masked(prepared):
            terms = set[str]()
            for bags, words in self._spelt_bags(texts, self._prefers_python(texts)):
                terms.update(arrow.to_strings(arrow.take(words, np.unique(bags.codes))))
            yield sorted(terms - {""})

    def _prefers_python(self, texts: arrow.Array) -> bool:
        """Whether to spare the scanner. A few terms are not worth it, even once it is loaded."""
        return self._count_terms(texts) < FEW_TERMS or self._stays_in_python(texts, PATIENCE)

    def transform(self, prepared: list[TextColumn], unmatched: Unmatched) -> Block:
        columns = (
            list(self._placed_bags(j, texts)) for j, texts in enumerate(self._masked(prepared))
        )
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
