"""What one pass over the training rows learns: the encoders' state, and the classes."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal
from typing import Self

import numpy as np

from ..._base.errors import InputError
from ..._base.text import Notify, Option, counted, listed, quoted
from ..._io.columns import arrow
from ..._io.limits import MAX_CLASSES
from ..._runtime.spelling import Lookup, key_of
from .encoders.vocabulary import WordCounts, merge_spellings
from .encoding import Encoding, Rows, encoder_for


class Survey:
    """Counts the labels of some rows, and trains the encoders on them. Two surveys can be merged.

    An encoding that has labels is finished. It stays as it is, unless it `grows` by new words.
    """

    def __init__(self, encoding: Encoding, seed: int = 0, grows: bool = False) -> None:
        self.encoding = encoding
        self.rows = 0
        self.labels = WordCounts()
        self.weight = 0.0  # of all the rows, if they have weights
        # The encoders that are being trained, by their operation's place in the encoding.
        self.learning = {
            place: encoder_for(operation, seed)
            for place, operation in enumerate(encoding.operations)
            if not encoding.labels or (grows and operation.vocabularies)
        }

    def add(self, rows: Rows) -> None:
        assert rows.labels is not None
        self.rows += len(rows)
        self.weight += rows.weights.sum()
        for place, encoder in self.learning.items():
            encoder.observe(rows.parts[place])
        counts = rows.labels.rows_by_label()
        self.labels.add(arrow.from_strings(list(counts)), np.array(list(counts.values()), int))
        self._check_limit()

    def make_lean(self, rows: Rows) -> None:
        """Let a batch that has been added wait in less memory."""
        for place, encoder in self.learning.items():
            rows.parts[place] = encoder.lean(rows.parts[place])

    def merge(self, other: "Survey") -> Self:
        self.rows, self.weight = self.rows + other.rows, self.weight + other.weight
        for place, encoder in self.learning.items():
            encoder.merge(other.learning[place])
        self.labels.merge(other.labels)
        self._check_limit()
        return self

    @property
    def _column(self) -> str:
        """The label column's name after a space, for a message; or nothing if it has none."""
        label = self.encoding.schema.label
        return f" {quoted(label)}" if label else ""

    def _check_limit(self) -> None:
        if len(self.labels) > MAX_CLASSES:
            raise InputError(
                f"There are more than {MAX_CLASSES:,} different labels, which is the limit. "
                f"Is the label{self._column} the right column? Name it with {Option('label')}."
            )

    def finish(self, labels: list[str], notify: Notify) -> Encoding:
        """The encoding with its operations trained, and with these labels."""
        operations = list(self.encoding.operations)
        for place, encoder in self.learning.items():
            operations[place] = encoder.finish(notify)
        if not any(operation.width for operation in operations):
            raise InputError("The columns hold nothing to learn from.")
        schema = replace(self.encoding.schema, roles={})  # only training reads those columns
        return replace(self.encoding, schema=schema, operations=operations, labels=labels)

    def classes(
        self, merge: bool, notify: Notify, known: np.ndarray | None = None
    ) -> tuple[np.ndarray, list[str]]:
        """The sorted classes and their spellings. `known` are those of a finished encoding."""
        old = self.encoding.labels
        find = Lookup(old)
        seen = {word: count for word, count in self.labels.seen().items() if find(word) < 0}
        if known is not None and not seen:
            return known, old
        words, merged = merge_spellings(seen, numbers=True) if merge else (list(seen), {})
        words = [*old, *words]
        keys = [key_of(word) for word in words]
        if merge:
            _note_spellings(words, keys, merged, notify)
        if not old and not self.encoding.schema.multi_label:  # of many tags, most are rare
            self._check_are_classes(keys)
        elif (
            not old
            and self.rows > 10
            and (everywhere := [word for word, rows in seen.items() if rows == self.rows])
        ):
            raise InputError(
                f"Every row has the label {quoted(everywhere[0])}, so there is nothing to learn "
                f"about it. If it is not meant as a label, see {Option('label')} and "
                f"{Option('label_sep')}."
            )
        are_whole = len(set(keys)) == len(keys) and all(
            isinstance(key, Decimal) and abs(key) < 2**63 and key == int(key) for key in keys
        )
        if known is not None and known.dtype.kind in "OU":
            are_whole = False
        elif known is not None and not are_whole:
            raise InputError(
                "The model's labels are whole numbers, but some of this file's are not."
            )
        values: list[int] | list[str] = [int(key) for key in keys] if are_whole else words
        order = sorted(range(len(values)), key=lambda k: values[k])
        return np.array([values[k] for k in order]), [words[k] for k in order]

    def _check_are_classes(self, keys: list[str | Decimal]) -> None:
        """Refuse labels that repeat too seldom to be classes."""
        count = len(keys)
        has_fractions = any(isinstance(key, Decimal) and key != key.to_integral() for key in keys)
        mostly_new = count > (10 if has_fractions else 50) and 2 * count > self.rows
        if (
            mostly_new
            or count > max(10, 0.9 * self.rows)
            or (has_fractions and count == self.rows > 2)
        ):
            raise InputError(
                f"The label{self._column} has {count:,} different values in "
                f"{counted(self.rows, 'row')}, so it is an id or a measurement, not a class. "
                f"Name another column with {Option('label')}."
            )

    def class_counts(self, encoding: Encoding) -> np.ndarray:
        """How many of the rows have each of a finished encoding's classes."""
        seen = self.labels.seen()
        targets = np.fromiter(map(encoding.find_class, seen), np.int32)
        return np.bincount(targets, list(seen.values()), len(encoding.labels)).astype(int)


def _note_spellings(
    words: list[str], keys: list[str | Decimal], merged: dict[str, str], notify: Notify
) -> None:
    """Say which spellings of a label were merged, and which alike ones stay apart."""
    if merged:
        pairs = [f"{quoted(rare)} into {quoted(usual)}" for rare, usual in merged.items()]
        notify(
            f"Merged spellings of a label: {', '.join(pairs[:8])}. To keep them apart, use "
            f"{Option('merge_labels', False)}."
        )
    sizes = Counter(keys)
    if alike := [word for word, key in zip(words, keys, strict=True) if sizes[key] > 1]:
        notify(
            "These labels differ only in spelling, but none is rare, so they stay apart: "
            f"{listed(sorted(alike))}."
        )
