"""What a model answers to a request's JSON: one service for tables, and one for taggers."""

import contextlib
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ..._base.errors import InputError
from ..._runtime.answers import NO_EXTRAS, Answer, AnswerColumns, Extras
from ..._runtime.calibration import Calibration
from ..._runtime.encoding import RowEncoding
from ..._runtime.heads import LinearHead
from ..._runtime.operations.base import Row
from ..._runtime.operations.categories import Categories
from ..._runtime.predictor import NOT_LINEAR, Predictor, RowPredictor, TagPredictor, checked_scores
from ..._runtime.records import JsonNumber, indexed_row
from ..._runtime.schema import INDEXED
from ..._runtime.vocabulary import NOWHERE
from . import description
from .metrics import Metrics

T = TypeVar("T")


class Service:
    """A model as the routes see it. A body is one record, or a list of them."""

    keeps_spellings = True  # JSON's numbers stay as written, since one may be a category
    can_explain = True
    labels: list[str]
    multi_label = False
    calibration: Calibration | None = None
    lock: "threading.RLock"  # only a service whose model changes has one

    def is_list(self, body: Any) -> bool:
        """Whether the body is a list of records, and not a single one."""
        return isinstance(body, list)

    def predict(self, records: list[Any], extras: Extras) -> list[Answer]:
        raise NotImplementedError

    def record_schema(self) -> description.JsonSchema:
        raise NotImplementedError


def for_each_record(work: Callable[[Any], T], records: Sequence[Any]) -> list[T]:
    """Return what `work` gives for each record. An error names its record, counting from 1."""
    results: list[T] = []
    try:
        results.extend(map(work, records))
    except InputError as error:
        raise InputError(f"record {len(results) + 1}: {error}") from None
    return results


def read_row(encoding: RowEncoding, record: Any) -> Row:
    """Clean the cells of a request's record, as the model's operations need them."""
    if not isinstance(record, dict):
        raise InputError("it must be a JSON object, whose keys are the model's columns.")
    if encoding.schema == INDEXED:
        entries = {}
        for key, value in record.items():
            index = int(key) if key.isdecimal() and len(key) < 20 else key
            entries[index] = float(value) if type(value) is JsonNumber else value
        return indexed_row(entries)
    return encoding.reader.row_of(record)


def count_unseen(encoding: RowEncoding, rows: list[Row], metrics: Metrics) -> None:
    """Add to the metrics each cell whose category the model does not know."""
    if categories := encoding.operation(Categories.name):
        for column, known in zip(categories.columns, categories.vocabularies, strict=True):
            for row in rows:
                word = row[column]
                if word and word not in known.places and known.find_loosely(word) == NOWHERE:
                    metrics.unseen(column).inc()


class TableService(Service):
    """Answers for a table's records."""

    def __init__(self, predictor: RowPredictor, metrics: Metrics) -> None:
        self.predictor = predictor
        self.encoding = predictor.encoding
        self.metrics = metrics
        self.labels = self.encoding.labels
        self.calibration, self.multi_label = predictor.calibration, predictor.multi_label
        self.can_explain = isinstance(predictor.head, LinearHead)
        columns = functools.partial(AnswerColumns, predictor, predictor.probabilities, self.labels)
        self._columns = functools.lru_cache(8)(columns)
        self.abstains = columns(NO_EXTRAS).abstains
        # Score an empty record now, so that no request waits for the tables of words to be built.
        with contextlib.suppress(InputError):
            self._scored(False, dict.fromkeys(self.encoding.schema.column_types))

    def predict(self, records: list[Any], extras: Extras) -> list[Answer]:
        if extras.explain and not self.can_explain:
            raise InputError(NOT_LINEAR)
        scored = for_each_record(functools.partial(self._scored, extras.explain), records)
        scores, reasons, familiar = zip(*scored, strict=True)
        return self._columns(extras).answers(np.array(scores), reasons, familiar)

    def _scored(self, explain: bool, record: Any) -> tuple[np.ndarray, Answer, bool]:
        """A record's scores, their explanation if it is asked for, and whether it is familiar."""
        encoding = self.encoding
        head = self.predictor.head
        row = read_row(encoding, record)
        features = encoding.features(row)
        scores = checked_scores(head, features)
        count_unseen(encoding, [row], self.metrics)
        is_familiar = not self.abstains or self.predictor.is_familiar(row)
        if explain and isinstance(head, LinearHead):
            return scores, encoding.explain(head, features, scores), is_familiar
        return scores, {}, is_familiar

    def record_schema(self) -> description.JsonSchema:
        return description.record_schema(self.encoding)


class TaggerService(Service):
    """Answers for sentences. Its records are lists of tokens, or strings of characters."""

    keeps_spellings = False

    def __init__(self, predictor: TagPredictor) -> None:
        self.predictor = predictor
        self.token_kind = predictor.head.lexicon.kind
        self.labels = list(map(str, predictor.classes_.tolist()))

    def is_list(self, body: Any) -> bool:
        """Whether the body is a list of sentences. One sentence may itself be a list of tokens."""
        if not isinstance(body, list):
            return False
        if not body or self.token_kind == "characters":
            return True
        first = body[0]
        if self.token_kind == "features" and isinstance(first, list) and first:
            return not isinstance(first[0], str)  # a token may be a list of its features' names
        return isinstance(first, list)

    def predict(self, records: list[Any], extras: Extras) -> list[Answer]:
        if extras.top:
            raise InputError("top is for tables. A tagger gives only its best tagging.")
        return for_each_record(functools.partial(self._answer, extras.explain), records)

    def _answer(self, explain: bool, sentence: Any) -> Answer:
        takes_strings = self.token_kind == "characters"
        if not isinstance(sentence, str if takes_strings else list):
            shape = "a string" if takes_strings else "a list of its tokens"
            raise InputError(f"a sentence must be {shape}.")
        (tags,) = self.predictor.predict([sentence])
        answer: Answer = {"prediction": list(map(str, tags))}
        if self.predictor.head.segments:
            answer["words"] = self.predictor.segment(str(sentence))
        if explain:
            (answer["reasons"],) = self.predictor.explain([sentence])
        return answer

    def record_schema(self) -> description.JsonSchema:
        return description.SENTENCES[self.token_kind]


def service_for(predictor: Predictor, metrics: Metrics) -> Service:
    if isinstance(predictor, TagPredictor):
        return TaggerService(predictor)
    assert isinstance(predictor, RowPredictor)
    return TableService(predictor, metrics)
