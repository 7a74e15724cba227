"""The classes of a stream's labels, which come as text."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from ..._base.errors import InputError
from ..._base.text import NESTED, quoted
from ..._io.columns.labels import LabelCell, LabelReader, Labels, RowLabels
from ..._io.columns.lists import items_of
from ..._io.limits import MAX_CLASSES
from ..._runtime.records import RecordReader, is_scalar
from ..._runtime.spelling import key_of
from ..features.encoders.vocabulary import merge_spellings
from .learner import Learner
from .stream import Stream


class TextLabels:
    """Turns labels that are text into classes.

    As in `train`, whole numbers become integers, and a rare spelling joins the usual one. An
    earlier model's classes keep their type, and count as common.
    """

    def __init__(self, learner: Learner | None) -> None:
        self.is_new = learner is None
        self.counts = Counter[str]()  # the rows so far, by spelling
        if learner:
            rows = learner.model.weights.seen // len(learner.places)
            self.counts.update(dict.fromkeys(learner.spellings.values(), max(rows, 100)))

    def _classes(
        self, counts: Counter[str], learner: Learner
    ) -> tuple[dict[str, Any], dict[Any, str], bool]:
        """Find the classes of the labels that are counted, without changing the learner.

        Returns each label's class; the spelling of every class; and whether the classes, which
        were integers, must now become words.
        """
        spellings = dict(learner.spellings)
        classes = {spelling: label for label, spelling in spellings.items()}
        new = [word for word in counts if word not in classes]
        were_whole = not any(isinstance(label, str) for label in spellings)
        not_whole = [word for word in new if _whole_number(word) is None]
        must_change = bool(spellings and were_whole and not_whole)
        if must_change:
            if not self.is_new:
                raise InputError(
                    f"the model's labels are whole numbers, and {quoted(not_whole[0])} is not."
                )
            classes = {spelling: spelling for spelling in classes}
            spellings = dict(classes)
        usual = self._usual_spellings(new, counts, classes) if new else {}
        # Other spellings come last, as the labels that they stand for may be new too.
        for word in sorted(new, key=usual.__contains__):
            if word in usual:
                classes[word] = classes[usual[word]]
            else:
                classes[word] = _whole_number(word) if were_whole and not not_whole else word
                spellings.setdefault(classes[word], word)
        return classes, spellings, must_change

    def _usual_spellings(
        self, new: list[str], counts: Counter[str], known: dict[str, Any]
    ) -> dict[str, str]:
        """Map each new word that is another way to write a label to that label."""
        totals = {word: self.counts[word] + counts[word] for word in (*known, *new)}
        merged = merge_spellings(totals, numbers=True)[1]
        # A known number stays the class, even if a new way to write it is now the commoner.
        numbers = {key_of(word): word for word in known if isinstance(key_of(word), Decimal)}
        usual = {word: numbers.get(key_of(word), merged.get(word)) for word in new}
        return {word: other for word, other in usual.items() if other}

    def spellings_with(self, labels: tuple[str, ...], learner: Learner) -> Iterable[str]:
        """The spelling of every class that there would be after a row with these labels."""
        _, spellings, _ = self._classes(Counter(labels), learner)
        return spellings.values()

    def teach(
        self, stream: Stream, learn: Callable[..., list[Any]], rows: Any, spelt: Labels
    ) -> tuple[list[Any], list[Any]]:
        """Call `learn` with the rows and their classes. Returns its answers, and those classes."""
        learner = stream.learner
        counts = spelt.rows_by_label()
        classes, spellings, must_change = self._classes(counts, learner)
        by_set: list[Any]
        if learner.encoding.schema.multi_label:
            by_set = [
                None if row is None else frozenset(map(classes.get, row)) for row in spelt.sets
            ]
        else:
            by_set = list(map(classes.get, spelt.only_labels()))  # an unlabelled row gets None
        labels = list(map(by_set.__getitem__, spelt.codes.tolist()))
        if must_change:
            stream.spell_classes()
        earlier_spellings, learner.spellings = learner.spellings, spellings
        try:
            answers = learn(rows, labels)
        except InputError:
            learner.spellings = earlier_spellings
            raise
        if len(self.counts) < 10 * MAX_CLASSES:
            self.counts.update(counts)
        return answers, labels


def record_labels(reader: RecordReader, value: Any) -> RowLabels:
    """Read a record's label, or its list of them, as a file's reader does."""
    cell: LabelCell
    if isinstance(value, list | dict):
        cell = items_of(value)
    else:
        cell = reader.label("", value) if is_scalar(value) else NESTED
    read = LabelReader(
        reader.schema.label_sep,
        functools.partial(reader.label, ""),
        indicators=reader.schema.indicators,
    )
    if read.fault(cell):
        wanted = "a plain list" if read.sep else "one word or number, as the model takes one a row"
        raise InputError(f"its label must be {wanted}.")
    return read.labels(cell)


def hits_among(guesses: list[Any], labels: list[Any], multi_label: bool) -> list[bool]:
    """Whether each labelled row's prediction is right.

    With several labels on a row, the prediction must have all of them and no others.
    """
    if multi_label:
        guesses = [frozenset(guess or ()) for guess in guesses]
    pairs = zip(guesses, labels, strict=True)
    return [guess == label for guess, label in pairs if label is not None]


def _whole_number(word: str) -> int | None:
    key = key_of(word)
    return int(key) if isinstance(key, Decimal) and abs(key) < 2**63 and key == int(key) else None
