"""Records for a learner: reading them, and deciding their columns.

A file's column types are decided on its first 2,000 rows, and a stream must start on one. So
a new stream keeps its first rows, decides again each time that they have doubled or one cannot be
read, and learns them afresh if a kind has changed. It ends with the columns that the file has.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.options import FeatureOptions
from ..._base.text import Notify, listed, silent
from ..._core.algorithms.base import Algorithm
from ..._core.models.base import Model
from ..._io.record_table import RecordTable
from ..._io.table import SAMPLE_CELLS, SAMPLE_ROWS
from ..._runtime.operations.base import Row
from ..._runtime.records import Record, RecordReader, is_scalar
from ..._runtime.schema import INDEXED, Schema
from .. import memory
from ..features.column_types import check_options, types_of_keys, without_vectors
from ..features.encoding import Encoding
from .label_learner import learner_for
from .learner import Learner

MAX_KEYS = 1000  # columns, from which new keys are left out
SETTLED_KEYS = 20  # rows, before which a stream's keys are still arriving
Choose = Callable[[Sequence[Record], Notify], Schema]  # decides the columns from some records


class Undecided(NamedTuple):
    """The first rows of a stream whose column types may still change."""

    choose: Choose
    early: list[tuple[Record, Any]]
    refused: list[Record]


class Stream:
    """A learner that takes records. Without `choose`, its present column types are final."""

    def __init__(self, learner: Learner, choose: Choose | None = None) -> None:
        self.learner = learner
        self.choose = choose
        self.lock = learner.lock
        self.early: list[tuple[Record, Any]] = []  # the rows so far, with their labels
        self.refused: list[Record] = []  # records that could not be learnt are evidence too
        self.is_closed = False  # to new keys
        self.notify = functools.cache(learner.notify)  # it says each thing once
        # The record last predicted, a copy of it, the learner and its version at that time, and the
        # record's row and features. It is a plain tuple because one is made for every record.
        self._predicted: tuple[Any, ...] = (None,) * 6

    @staticmethod
    def new(
        algorithm: Algorithm,
        schema: Schema,
        options: FeatureOptions,
        notify: Notify,
        choose: Choose | None = None,
    ) -> "Stream":
        """Return a stream that has learnt nothing.

        A schema that has only a label is for records, which bring their columns as keys.
        """
        check_options(schema, options)
        if schema.column_types or not schema.names:
            schema = replace(
                schema,
                column_types=without_vectors(schema.column_types, notify),
                roles={},
                levels=[],
            )
        else:
            choose = functools.partial(_with_keys, schema, options)
        learner = learner_for(algorithm, Encoding.unfitted(schema, options), None, notify)
        return Stream(learner, choose)

    @staticmethod
    def continuing(
        algorithm: Algorithm,
        encoding: Encoding,
        model: Model,
        notify: Notify,
        undecided: Undecided | None = None,
    ) -> "Stream":
        """Return a stream that goes on from a trained model, which is left as it is."""
        model = model.densified()
        if model.record.stop_reason != "partial_fit":  # the mean of its epochs would not move
            model = replace(model, weights=memory.for_stream(model.weights))
        stream = Stream(learner_for(algorithm, encoding, model, notify))
        if undecided:
            stream.choose = undecided.choose
            stream.early, stream.refused = [*undecided.early], [*undecided.refused]
        return stream

    def undecided(self) -> Undecided | None:
        """What a copy needs in order to decide the same column types. None if they are final."""
        return Undecided(self.choose, [*self.early], [*self.refused]) if self.choose else None

    def share_lock(self, lock: "threading.RLock") -> None:
        self.lock = self.learner.lock = lock

    @property
    def version(self) -> tuple[Learner, int]:
        """A value that is another one after each change to the model."""
        return self.learner, self.learner.version

    @property
    def reader(self) -> RecordReader:
        return self.learner.encoding.reader

    def scores_of_one(self, record: dict[Any, Any]) -> tuple[Model, np.ndarray] | None:
        """Return the model and its scores for one record; or None, if its columns have no names."""
        with self.lock:
            learner = self.learner
            encoding = learner.encoding
            if not encoding.schema.has_header:
                return None
            reader = encoding.reader
            if reader.known.issuperset(record):
                row = reader.row(record)
                scores, features = learner.scores_of_one(row)
                self._predicted = record, record.copy(), learner, learner.version, row, features
            else:
                scores, _ = learner.scores_of_one(reader.row_of(record))
            return learner.model, scores

    def learn_one(self, record: Record, label: Any) -> bool:
        """Learn a record quickly, unless it brings something new. Returns whether it did."""
        with self.lock:
            learner = self.learner
            if label not in learner.settled or (self.choose and self._is_due(1)):
                return False
            last, cells, last_learner, version, row, features = self._predicted
            is_unchanged = learner is last_learner and learner.version == version
            if not (is_unchanged and record is last and record == cells):  # else it has been read
                reader = learner.encoding.reader
                if not reader.known.issuperset(record):
                    return False
                try:
                    row, features = reader.row(record), None
                except InputError:
                    return False
            learner.learn_one(row, label, features)
            if self.choose:
                self.early.append((dict(record), label))
            return True

    def learn(self, records: Sequence[Record], labels: Sequence[Any]) -> list[Any]:
        """Learn the records, and return each one's prediction from before it was learnt.

        Until the column types are final, they are inferred again whenever the number of rows
        doubles, or a record cannot be read. A refused record is kept as evidence for next time.
        """
        with self.lock:
            if self.reader.schema == INDEXED:
                raise InputError("This model was trained on sparse rows, and cannot read records.")
            records = self.reader.matched(records)
            if not self.choose:
                return self._learn(self.learner, records, labels)
            if not self._is_due(len(records)):
                with contextlib.suppress(InputError):  # a kind may be wrong
                    return self._learn_early(self.learner, records, labels)
            try:
                return self._learn_early(self._reconsidered(records), records, labels)
            except InputError:
                if len(records) == 1 and len(self.refused) < SAMPLE_ROWS:
                    self.refused.append(dict(records[0]))
                raise

    def settle(self, records: Sequence[Record] = ()) -> None:
        """Decide the column types for the last time, with these coming records as more evidence."""
        with self.lock:
            if self.choose:
                self.learner = self._reconsidered(records)
                self.choose = None
                self.early = []

    def spell_classes(self) -> None:
        """Let the classes be their spellings, where they were integers."""
        with self.lock:
            spell = self.learner.spellings.get

            def spelt(label: Any) -> Any:
                if isinstance(label, frozenset):
                    return frozenset(map(spell, label))
                return spell(label)

            self.early = [(record, spelt(label)) for record, label in self.early]
            self.learner.spell_classes()

    @property
    def window(self) -> int:
        """The number of rows that column types are decided on."""
        return min(SAMPLE_ROWS, 10 + SAMPLE_CELLS // len(self.learner.encoding.schema.names))

    def _is_due(self, more: int) -> bool:
        """Whether so many more rows pass a power of two, or fill the window."""
        count = len(self.early)
        return count.bit_length() < (count + more).bit_length() or count + more >= self.window

    def _learn_early(
        self, learner: Learner, records: Sequence[Record], labels: Sequence[Any]
    ) -> list[Any]:
        """Learn while the types may still change, and keep the records until the window is full."""
        guesses = self._learn(learner, records, labels)
        self.learner = learner
        if len(self.early) + len(records) < self.window:
            self.early += zip(map(dict, records), labels, strict=True)
        else:
            self.choose, self.early, self.refused = None, [], []
        return guesses

    def _reconsidered(self, coming: Sequence[Record]) -> Learner:
        """Return the learner; or, if the evidence now gives other types, a new one, caught up."""
        assert self.choose is not None
        old = self.learner
        present = old.encoding.schema
        records = [record for record, _ in self.early]
        labels = [label for _, label in self.early]
        # A list in a column that is in use is a bad cell, and no evidence of its kind.
        fresh = [
            {
                key: cell
                for key, cell in record.items()
                if is_scalar(cell) or key not in present.column_types
            }
            for record in [*self.refused, *coming][: self.window]
        ]
        evidence = [*records, *fresh][: self.window]
        try:
            schema = self.choose(evidence, self.notify)
        except InputError as error:
            if not old.model:
                raise
            self.notify(f"Warning: {error}")
            return old
        schema = replace(
            schema, column_types=without_vectors(schema.column_types, silent), roles={}, levels=[]
        )
        if (
            list(schema.column_types.items()) == list(present.column_types.items())
            or not schema.column_types
        ):
            return old
        schema = replace(schema, decimal=present.decimal, label_sep=present.label_sep)
        encoding = Encoding.unfitted(schema, old.encoding.options)
        learner = learner_for(old.algorithm, encoding, None, old.notify)
        learner.lock, learner.spellings = self.lock, old.spellings
        if records:
            rows = [_readable_row(encoding.reader, record) for record in records]
            learner.learn_rows(rows, labels)
        return learner

    def _learn(
        self, learner: Learner, records: Sequence[Record], labels: Sequence[Any]
    ) -> list[Any]:
        wider = self._wider_schema(learner, records)
        reader = RecordReader(wider) if wider else learner.encoding.reader
        return learner.learn_rows(list(map(reader.row, records)), labels, wider)

    def _wider_schema(self, learner: Learner, records: Sequence[Record]) -> Schema | None:
        """Return the schema with each new key that has a value. None if there is no such key."""
        encoding = learner.encoding
        if self.is_closed or all(map(encoding.reader.known.issuperset, records)):
            return None
        keys = _new_keys(encoding.reader, records)
        room = max(0, MAX_KEYS - len(encoding.schema.names)) if encoding.takes_new_columns else 0
        if len(keys) > room:
            self.is_closed = not room
            self.notify(f"The model takes no more keys, and leaves out {listed(keys[room:])}.")
        if not keys[:room]:
            return None
        earlier = min(learner.model.weights.seen if learner.model else 0, SETTLED_KEYS)
        table = RecordTable(keys[:room], records[:SAMPLE_ROWS])
        table.absent = [count + earlier for count in table.absent]  # the rows so far lacked them
        column_types = types_of_keys(table, encoding.options, encoding.schema.missing, self.notify)
        schema = encoding.schema
        return replace(
            schema,
            names=[*schema.names, *table.names],
            column_types=schema.column_types | column_types,
        )


def _new_keys(reader: RecordReader, records: Sequence[Record]) -> list[str]:
    """Return the unknown keys that have a value in some record, in the order that they come."""
    keys = dict.fromkeys(key for key in chain.from_iterable(records) if key not in reader.known)
    filled = set[str]()
    for record in records:
        for key in record.keys() - filled - reader.known:
            if not is_scalar(record[key]) or reader.word(key, record[key]):
                filled.add(key)
    return [key for key in keys if key in filled]


def _with_keys(
    start: Schema, options: FeatureOptions, records: Sequence[Record], notify: Notify
) -> Schema:
    """Return the schema `start`, with a column for each of the records' keys."""
    keys = _new_keys(RecordReader(start), records)[: MAX_KEYS - 1]
    column_types = types_of_keys(
        RecordTable(keys, records), options, start.missing, notify, is_whole=True
    )
    return replace(start, names=[*start.names, *keys], column_types=column_types)


def _readable_row(reader: RecordReader, record: Record) -> Row:
    """Read a record. A word in a column that has turned out to be numeric counts as missing."""
    cells = dict(record)
    for name in record.keys() & reader.numeric:
        try:
            reader.number(name, cells[name])
        except InputError:
            cells[name] = None
    return reader.row(cells)
