"""Features for rows that come one at a time.

An `Encoding` keeps each column's features together. Here a new feature takes the next free slot,
so that none has to move. The slots start in the encoding's order.
"""

import copy
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from .._io.cells import Cells
from .._io.spelling import key_of
from .._models.matrices import Csr, csr, csr_of, side_by_side
from .._text import Notify
from .categories import Categories, CategoryList
from .encoding import Encoding
from .examples import Examples
from .indices import Indices
from .numbers import Numbers
from .running_scale import RunningScale
from .text import LONGEST, Text
from .vocabulary import Vocabulary

MAX_FEATURES = 2**20
LONGEST_CATEGORY = 1000  # characters


class Column(dict[Any, int]):
    """The slot of each of a column's categories, terms or indices."""

    def __init__(self, words: Sequence[Any], rows: np.ndarray, first: int) -> None:
        super().__init__(zip(words, range(first, first + len(words)), strict=True))
        self.first, self.rows = first, rows  # the training rows of the words that it began with
        self.by_key: dict[Any, int | None] | None = None

    def loosely(self, word: str) -> int | None:
        """The slot of another spelling, as `Lookup` finds it."""
        if self.by_key is None:
            self.by_key = {}
            for known, slot in self.items():
                key = key_of(known)
                self.by_key[key] = None if key in self.by_key else slot
        return self.by_key.get(key_of(word))

    def rows_of(self, slot: int) -> int:
        return int(self.rows[at]) if 0 <= (at := slot - self.first) < len(self.rows) else 0

    def vocabulary(self) -> tuple[list[str], np.ndarray]:
        return list(self), np.pad(self.rows, (0, len(self) - len(self.rows)))


class Slots:
    def __init__(self, encoding: Encoding, notify: Notify) -> None:
        self.encoding, self.notify = encoding, notify
        self.schema, self.size, self.most = copy.deepcopy(encoding.schema), 0, MAX_FEATURES
        self.scale = RunningScale(
            encoding.encoder("numeric") or Numbers(self.schema, encoding.options)
        )
        self.numbers: list[int] = []
        self.categories: list[Column] = []
        self.texts: list[tuple[Text, list[Column]]] = []
        self.indices: Column | None = None
        self.fixed: dict[str, range] = {}  # the encoders that gain no features, by name
        self.is_full = False
        for encoder in encoding.encoders:
            own = range(self.size, self.size + encoder.width)
            if isinstance(encoder, Numbers):
                self.numbers = list(own)
            elif isinstance(encoder, Categories):
                self.categories = self._columns(encoder.categories)
            elif isinstance(encoder, Text):
                self.texts.append((encoder, self._columns(encoder.vocabularies)))
            elif isinstance(encoder, Indices):
                self.indices = Column(encoder.indices.tolist(), np.zeros(0), self.size)
            else:
                self.fixed[encoder.name] = own
            self.size = own.stop
        self.needs_cells = bool(self.fixed) or self.indices is not None

    def _columns(self, vocabularies: Sequence[Vocabulary]) -> list[Column]:
        firsts = np.cumsum([self.size, *map(len, vocabularies)]).tolist()
        return [
            Column(own.words, own.rows, at) for own, at in zip(vocabularies, firsts, strict=False)
        ]

    def add_column(self, name: str, kind: str | None) -> None:
        """A kind of None leaves it out."""
        self.schema.names.append(name)
        if kind:
            self.schema.kinds[name] = kind
        if kind == "numeric":
            self.scale.add_column()
            self.numbers.append(self.size)
            self.size += 1
        elif kind == "categorical":
            self.categories += self._columns([Vocabulary([])])
        elif kind == "text":
            fresh = Encoding.unfitted(self.schema, self.encoding.options).encoders
            self.texts = self.texts or [(own, []) for own in fresh if isinstance(own, Text)]
            for _, columns in self.texts:
                columns += self._columns([Vocabulary([])])

    def _new(self, column: Column, word: Any) -> int | None:
        if self.size < self.most:
            column[word], self.size = self.size, self.size + 1
        elif not self.is_full:
            self.is_full = True
            self.notify(
                f"The model has reached its limit of {self.most:,} features, and adds no more."
            )
        return column.get(word)

    def category(self, column: Column, word: str, grow: bool) -> int:
        """Its slot, or −1 if it has none."""
        slot = column[word] if word in column else column.loosely(word)
        if slot is None and grow and len(word) <= LONGEST_CATEGORY:
            slot = self._new(column, word)
            if slot is not None and column.by_key is not None:
                column.by_key.setdefault(key_of(word), slot)
        return -1 if slot is None else slot

    def _text(self, encoder: Text, column: Column, text: str, grow: bool) -> dict[int, float]:
        """The features that `Text` gives."""
        counts = Counter(encoder.terms_of(text))
        for word in counts if grow else ():
            if word not in column and len(word.encode()) <= LONGEST:
                self._new(column, word)
        known = {column[word]: count for word, count in counts.items() if word in column}
        if not (known and encoder.options.tfidf):
            return dict.fromkeys(known, (len(counts) or 1) ** -0.5)
        values = [
            (1 + math.log(count)) * (1 + math.log((1 + encoder.texts) / (1 + column.rows_of(slot))))
            for slot, count in known.items()
        ]
        length = math.hypot(*values)
        return {slot: value / length for slot, value in zip(known, values, strict=True)}

    def _from_cells(self, cells: Cells, grow: bool) -> Csr:
        """The features of svmlight's indices, or of the encoders that gain none."""
        if (column := self.indices) is not None:
            assert cells.entries is not None
            X = cells.entries
            different, codes = np.unique(X.indices, return_inverse=True)
            for index in different.tolist() if grow else ():
                if index not in column:
                    self._new(column, index)
            slots = np.array([column.get(index, -1) for index in different.tolist()], np.int64)
            return csr_of(X.data, slots[codes], X.indptr, self.size)
        own = replace(self.encoding, encoders=list(map(self.encoding.encoder, self.fixed)))
        X, slots = csr(own.matrix(own.prepare(cells))), np.concatenate([*self.fixed.values()])
        return csr_of(X.data, slots[X.indices], X.indptr, self.size)

    def encode(self, rows: Examples, grow: bool) -> Csr:
        """The features. With `grow`, new categories and terms get slots."""
        found = rows.slots[rows.codes]
        if (unknown := found < 0).any():
            for code in dict.fromkeys(rows.codes[unknown].tolist()):
                j, word = rows.categories[code]
                rows.slots[code] = self.category(self.categories[j], word, grow)
            found = rows.slots[rows.codes]
        count, first = rows.numbers.shape
        slots = np.empty((count, first + found.shape[1]), np.int32)
        slots[:, :first], slots[:, first:] = self.numbers, found
        values = np.ones(slots.shape)
        values[:, :first] = self.scale.features(rows.numbers)
        starts = np.arange(count + 1, dtype=np.int32) * slots.shape[1]
        terms = [self.terms(texts, grow) for texts in zip(*rows.texts, strict=True)]
        extra = self._from_cells(rows.cells, grow) if rows.cells and self.needs_cells else None
        parts = [csr_of(values.ravel(), slots.ravel(), starts, width := max(self.size, 1))]
        if terms:
            values = np.fromiter(chain.from_iterable(map(dict.values, terms)), float)
            slots = np.fromiter(chain.from_iterable(terms), np.int32)
            parts.append(csr_of(values, slots, np.cumsum([0, *map(len, terms)]), width))
        if extra is not None:
            parts.append(csr_of(extra.data, extra.indices, extra.indptr, width))
        if len(parts) == 1:
            return parts[0]
        X = side_by_side(parts)  # a sum would reorder the entries, and so change the rounding
        return csr_of(X.data, X.indices % width, X.indptr, width)

    def terms(self, texts: Sequence[str], grow: bool) -> dict[int, float]:
        """The value in each slot, for one row's texts."""
        found: dict[int, float] = {}
        for encoder, columns in self.texts:
            for column, text in zip(columns, texts, strict=True):
                found |= self._text(encoder, column, text, grow)
        return found

    def as_encoding(self, labels: list[str]) -> tuple[Encoding, list[int]]:
        """The same features as an encoding, and the slot of each."""
        schema, old, order = copy.deepcopy(self.schema), self.encoding, list[int]()
        encoders = Encoding.unfitted(schema, old.options).encoders
        if self.fixed:
            encoders = list(map(copy.copy, old.encoders))
        for encoder in encoders:
            columns: list[Column] = []
            if isinstance(encoder, Numbers):
                vars(encoder).update(vars(self.scale.numbers), columns=encoder.columns)
                order += self.numbers
            elif isinstance(encoder, Categories):
                columns = self.categories
                encoder.categories = [CategoryList(*own.vocabulary()) for own in columns]
                encoder.spellings = (old.encoder(encoder.name) or encoder).spellings
            elif isinstance(encoder, Text):
                source, columns = next(own for own in self.texts if own[0].name == encoder.name)
                encoder.vocabularies = [Vocabulary(*own.vocabulary()) for own in columns]
                encoder.texts = source.texts
            elif isinstance(encoder, Indices) and self.indices is not None:
                encoder.indices = np.array(indices := sorted(self.indices), np.int64)
                order += map(self.indices.__getitem__, indices)
            else:
                order += self.fixed[encoder.name]
            order += [slot for column in columns for slot in column.values()]
        return Encoding(schema, old.options, encoders, list(labels)), order
