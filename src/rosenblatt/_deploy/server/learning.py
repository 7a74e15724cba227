"""A server that learns from labelled records, and saves what it has learnt."""

import contextlib
import functools
import math
import os
import threading
import time
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from starlette.exceptions import HTTPException

from ..._base.errors import InputError
from ..._base.text import counted, listed, quoted
from ..._core.models.base import Model
from ..._io.columns.labels import Labels, RowLabels
from ..._io.files.atomic import replacing
from ..._runtime.answers import NO_EXTRAS, Answer, AnswerColumns, Extras
from ..._runtime.calibration import Calibration
from ..._runtime.model_file import checksum_in
from ..._runtime.operations.base import Row
from ..._runtime.schema import INDEXED
from ..._tables.model import TableClassifier
from ..._tables.online.learner import LARGEST
from ..._tables.online.text_labels import TextLabels, record_labels
from ..._tables.recipe import Recipe
from ..._tables.saving.destination import Destination
from ..._tables.saving.saved import Saved
from . import description
from .metrics import Metrics
from .reloading import Keeper, log
from .services import Service, count_unseen, for_each_record, read_row

MAX_NEW_CLASSES = 100  # that feedback may add while a server runs
MAX_SPELLING = 200  # characters in a label or a category that is to be learnt


class LearningService(Service):
    """Answers for a table's records from the latest weights. The columns never change."""

    def __init__(self, owner: TableClassifier, metrics: Metrics) -> None:
        saved = owner.saved
        if saved.encoding is None or saved.encoding.schema == INDEXED:
            raise InputError("Only a model that was trained on a table can learn from records.")
        encoding = saved.encoding
        self.owner = owner
        self.stream = owner.learn_in(owner.next_stream(Recipe(saved.algorithm), log.info))
        self.learner = self.stream.learner
        self.lock = owner.lock
        self.multi_label = saved.model.multi_label
        self.metrics = metrics
        self.learner.answer = self._answers
        self.text_labels = TextLabels(self.learner)
        self.label_key = encoding.schema.label or "label"
        self.most_classes = len(encoding.labels) + MAX_NEW_CLASSES
        # Answer an empty record now, so that no request waits for the compiler.
        self.predict([dict.fromkeys(encoding.schema.column_types)], NO_EXTRAS)

    @property
    def labels(self) -> list[str]:  # type: ignore[override]
        return [self.learner.spellings[label] for label in self.learner.places]

    def _answers(
        self,
        model: Model,
        scores: np.ndarray,
        extras: Extras = NO_EXTRAS,
        reasons: Sequence[Answer] = (),
    ) -> list[Answer]:
        calibration = Saved(self.learner.algorithm, model).calibration
        return AnswerColumns(model, calibration, self.labels, extras).answers(scores, reasons)

    def predict(self, records: list[Any], extras: Extras) -> list[Answer]:
        with self.lock:
            learner = self.learner
            rows = for_each_record(functools.partial(read_row, learner.encoding), records)
            scores = for_each_record(lambda row: learner.scores_of_one(row)[0][0], rows)
            reasons = self._reasons(rows, scores) if extras.explain else []
            count_unseen(learner.encoding, rows, self.metrics)
            answers = self._answers(learner.model, np.array(scores), extras, reasons)
            return _within(answers, self._familiar(rows))

    def _familiar(self, rows: list[Row]) -> list[bool]:
        """Which rows the model could be confident of. It is empty if the model never abstains."""
        calibration = self.learner.calibration
        if not calibration or calibration.least_confidence is None:
            return []
        return [self.learner.encoding.is_familiar(row, calibration.ranges) for row in rows]

    def _reasons(self, rows: list[Row], scores: list[np.ndarray]) -> list[Answer]:
        """The explanation of each row's scores."""
        saved = self.owner.saved
        encoding = saved.table_encoding()
        head = saved.model.head()
        assert head is not None
        features = map(encoding.features, rows)
        return list(map(functools.partial(encoding.explain, head), features, scores))

    def learn(self, records: list[Any], new_class: bool = False) -> list[Answer]:
        """Learn all the records, or none. Each one's answer is from before it was learnt."""
        with self.lock:
            new_words: set[str] | None = set() if new_class else None
            read = functools.partial(self._labelled_row, new_words)
            labelled = for_each_record(read, records)
            rows = [row for row, _ in labelled]
            spelt = Labels.of(labels for _, labels in labelled)
            count_unseen(self.learner.encoding, rows, self.metrics)
            familiar = self._familiar(rows)
            answers, labels = self.text_labels.teach(
                self.stream, self.learner.learn_rows, rows, spelt
            )
            self.metrics.rows_learnt += len(answers)
            self.metrics.rows_right += sum(map(self._is_right, answers, labels))
            return _within(answers, familiar)

    def _labelled_row(self, new_words: set[str] | None, record: Any) -> tuple[Row, RowLabels]:
        """A record's cells and its label. Labels that the model lacks are added to `new_words`.

        Without that set, they are refused.
        """
        reader = self.stream.reader
        key = self.label_key
        row = read_row(self.learner.encoding, record)
        cell = reader.respelt(record).get(key)
        labels = record_labels(reader, cell)
        if labels is None:
            raise InputError(f"column {quoted(key)}: a record to learn from needs its label.")
        for column, spelling in chain(
            ((key, label) for label in labels),
            ((column, row[column]) for column in reader.worded),
        ):
            if len(spelling) > MAX_SPELLING:
                raise InputError(f"column {quoted(column)}: it is over {MAX_SPELLING} characters.")
        for column in reader.numeric:
            if abs(row[column]) > LARGEST:
                raise InputError(f"column {quoted(column)}: the value is beyond {LARGEST:g}.")
        known = self.learner.spellings
        if any(label not in known.values() for label in labels):
            added = set(self.text_labels.spellings_with(labels, self.learner)) - {*known.values()}
            if new_words is None:
                if added:
                    raise InputError(
                        f"column {quoted(key)}: {listed(sorted(added))} is not among "
                        f"{listed(self.labels)}. To add a class, post to /learn?new_class=true."
                    )
                return row, labels
            new_words.update(added)
            if len(new_words.union(known.values())) > self.most_classes:
                raise InputError(
                    f"column {quoted(key)}: feedback may add at most {MAX_NEW_CLASSES} classes."
                )
        return row, labels

    def _is_right(self, answer: Answer, label: Any) -> bool:
        spellings = self.learner.spellings
        prediction = answer["prediction"]
        if isinstance(label, frozenset):  # the row has several labels
            return set(prediction) == {spellings[member] for member in label}
        return prediction == spellings[label]

    @property
    def calibration(self) -> Calibration | None:  # type: ignore[override]
        return self.learner.calibration

    def record_schema(self) -> description.JsonSchema:
        return description.record_schema(self.owner.saved.table_encoding())


def _within(answers: list[Answer], familiar: list[bool]) -> list[Answer]:
    for answer, is_familiar in zip(answers, familiar, strict=False):
        answer["confident"] &= is_familiar
    return answers


def _warm_up(owner: TableClassifier) -> None:
    """Teach a model that is then thrown away, so that no request waits for the compiler."""
    service = LearningService(owner, Metrics())
    empty = dict.fromkeys(owner.schema.column_types)
    records = [empty | {service.label_key: label} for label in service.labels[:2]]
    with contextlib.suppress(InputError):
        service.learn(records[:1])
        service.learn(records)


def _require_replaceable(path: str) -> None:
    """Replace the file by a copy of itself, to learn now whether a save will work."""
    try:
        content = Path(path).read_bytes()
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        raise InputError(
            f"{path} cannot be replaced ({error.strerror}), so nothing that is learnt could be "
            "saved. In a container, mount the model's folder and not the file alone."
        ) from None


class Saver(Keeper):
    """Writes a learning model back to its file, which no other server may then learn into."""

    service: LearningService

    def __init__(self, path: str, metrics: Metrics, every: float) -> None:
        os.stat(path)  # for the usual error, before a lock is made for a file that is not there
        self.path = path
        self.metrics = metrics
        self.every = every  # seconds; with 0, each request is saved before it is answered
        self.file_lock = filelock.FileLock(os.path.realpath(path) + ".lock", thread_local=False)
        try:
            self.file_lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another server is learning into {path}.") from None
        try:
            _require_replaceable(path)
            self.destination = Destination(path)
            owner = TableClassifier.load(path)
            self.provenance = owner.saved.provenance
            _warm_up(TableClassifier.load(path))
            self.service = LearningService(owner, metrics)
        except BaseException:
            self.file_lock.release()
            raise
        self.checksum = checksum_in(path)
        self.rows_saved = 0
        self.seconds_to_save = 0.0  # how long the last save took
        self.saving = threading.Lock()
        metrics.follow_learning()
        self.start()

    def follow_fork(self) -> None:
        if self.process != os.getpid():
            self.report("This process was forked from the one that learns. Do not use --preload.")

    def learn(self, records: list[Any], new_class: bool = False) -> list[Answer]:
        """Learn the records, but acknowledge nothing that could not be saved."""
        with self.service.lock:
            if self.closed.is_set() or os.getpid() != self.process:
                raise HTTPException(503, "This process is no longer the one that learns.")
            if self.problem or self.destination.path != self.path:
                raise HTTPException(503, "The model cannot be saved, so it learns nothing now.")
            answers = self.service.learn(records, new_class)
            rows = self.metrics.rows_learnt
        if not self.every:
            self.tend(rows)
            if self.rows_saved < rows:
                raise HTTPException(503, "The records were learnt, but could not be saved.")
        return answers

    def pause(self) -> float:
        """A pause so short that a row is in the file within `every` seconds, writing included."""
        seconds = max(self.every - 2 * self.seconds_to_save, self.every / 10)
        return seconds or 1.0  # if each request saves, the thread only retries a failed save

    def tend(self, needed: float = math.inf) -> None:
        try:
            self._save(needed)
        except (OSError, InputError) as error:
            self.report(f"The model could not be saved. {error}")

    def _save(self, needed: float = math.inf) -> None:
        """Write the model, unless the file already has all its rows, or the first `needed` ones.

        So the requests that wait for one save all share the next.
        """
        with self.saving:
            started = time.monotonic()
            if conflict := self.destination.conflict:
                self.report(f"{conflict} Restart the server to serve the new one.")
            if self.rows_saved >= min(needed, self.metrics.rows_learnt):
                return
            with self.service.lock:
                rows = self.metrics.rows_learnt
                saved = self.service.owner.saved
            if not self.destination.save(saved):
                self.problem = None
            self.checksum, self.provenance = checksum_in(self.destination.path), saved.provenance
            self.rows_saved = rows
            self.seconds_to_save = time.monotonic() - started

    def close(self) -> None:
        if self.closed.is_set():
            return
        super().close()
        try:
            self._save()
            log.info(
                f"Learnt {counted(self.rows_saved, 'row')}, which {self.destination.path} now has."
            )
        finally:
            self.file_lock.release()
