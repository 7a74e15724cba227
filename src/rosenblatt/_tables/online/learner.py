"""A table's model that predicts each row and then learns it, from the very first."""

import functools
import math
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..._base.capabilities import conflict_among, label_traits
from ..._base.errors import InputError
from ..._base.options import options_set_in
from ..._base.text import Notify, Option, listed, quoted, silent
from ..._core.algorithms.base import Algorithm
from ..._core.compiled.epoch import run, score_first
from ..._core.compiled.rows import Sparse
from ..._core.models.base import SCORES, Model, TrainingRecord
from ..._core.models.batch import Batch
from ..._core.models.matrices import Csr, csr, csr_of
from ..._core.training.calibrating import DecisionRequest, Scored, calibrated_with_classes
from ..._core.training.fitting import can_be_sparse, new_model, sparsened
from ..._core.training.label_thresholds import fit_calibration, scored_rows
from ..._core.training.online import ONE_ROW, Session
from ..._io.columns.cells import Cells
from ..._io.limits import MAX_CLASSES
from ..._runtime.operations.base import Row
from ..._runtime.predictor import OVERFLOW
from ..._runtime.schema import Schema
from ..._runtime.targets import Targets
from .. import memory
from ..features.encoders.base import Entries
from ..features.encoding import Encoding
from ..fitting.ranges import Extremes, widened
from ..saving.saved import Saved
from .growing import GrowingEncoding
from .sample import RowSample
from .scale import PERIOD, RunningScale

T = TypeVar("T")
MAX_FEATURES, MAX_WEIGHTS = 2**20, 2**24  # weights are features times classes
LARGEST = 1e100  # of a number, so that its square is finite
_MOST_ROWS = 1024  # in one call to the engine


class Learner:
    """A table's model that learns online, together with its growing encoding and its scaling.

    Rows are learnt in order. A batch gives the model that its rows would one at a time.

    A label of None only asks for a prediction. Each call changes the model all at once or not at
    all, whatever interrupts it, and other threads wait for it.
    """

    def __init__(
        self, algorithm: Algorithm, encoding: Encoding, model: Model | None, notify: Notify
    ) -> None:
        """Start from `model`. With none, one is made when the first label comes."""
        algorithm.require("online", "stream")
        if encoding.options.weight is not None:
            notify(
                f"{Option('weight')} is for training in epochs. Online, every row counts the same."
            )
        self.calibration = model.calibration if model else None
        self.wishes = DecisionRequest(encoding.options, encoding.positive_place() or 0, silent)
        self.scored: tuple[Scored, ...] = ()  # since the calibration was last brought up to date
        if encoding.options.max_size:
            notify(
                f"{Option('max_size')} is dropped: the model grows as it learns, and is not "
                "pruned again."
            )
            encoding = replace(encoding, options=replace(encoding.options, max_size=None))
        self.algorithm = algorithm
        self.notify = notify
        self.lock = threading.RLock()
        self.encoding = GrowingEncoding.of(encoding, MAX_FEATURES)
        self.scale = RunningScale(self.encoding.numbers)
        labels = model.classes.tolist() if model else []
        self.spellings = dict(zip(labels, encoding.labels, strict=True))  # by class
        self.places: dict[Any, int] = {}  # of each class
        self.settled: Collection[Any] = ()  # the classes that are no longer new or rare
        self.model: Any = None
        self.sample = RowSample()
        self._one_row = csr((1, 1))  # making a matrix takes longer than learning a row
        self._undo_weights: Callable[[], None] | None = None
        self.version = 0  # it rises with each change
        self._is_full = False
        # What `learn_rows` returns for some rows, given the model and their scores.
        self.answer: Callable[[Model, np.ndarray], list[Any]] = _predicted_labels
        if model:
            self._adopt(model.widened(slice(None), model.n_features))

    def _adopt(self, model: Model) -> None:
        """Take this as the model, and rebuild all that depends on its classes and its weights."""
        self.model = model = sparsened(model, self.algorithm)
        model.calibration = self.calibration
        self.places = {label: place for place, label in enumerate(model.classes.tolist())}
        self.settled = self.places.keys() - model.rare_classes.keys()
        planes = len(model.weights.b)
        is_unlimited = can_be_sparse(self.algorithm, planes, MAX_FEATURES)
        self.encoding.slots.most = min(MAX_FEATURES, MAX_WEIGHTS // (1 if is_unlimited else planes))
        algorithm = self.algorithm.replace(shuffle=False)
        if isinstance(weights := algorithm.class_weight, dict):
            by_spelling = {str(label): weight for label, weight in weights.items()}
            by_class = {
                label: weights.get(label, by_spelling.get(self.spellings[label], 1))
                for label in self.places
            }
            algorithm = algorithm.replace(class_weight=by_class)
        self.session = Session(algorithm, model, self._one_row)
        self.session.engine.run = run.with_fixed_types()
        if memory.watches_lag(model.weights):
            self.session.engine.lag = np.zeros(1, np.int64)
        self._score_first = score_first.with_fixed_types()
        self._scores = np.empty((1, len(model.weights.b)))
        self._targets = np.arange(len(self.places), dtype=np.int32)[
            :, None
        ]  # for one row, by class

    def _all_at_once(self, change: Callable[..., T], *arguments: Any) -> T:
        """Call `change`, and undo it if it does not end well.

        A change replaces this object's attributes and does not alter them, with three exceptions:
        it adds words, it adds rows for the scaling, and it alters weights after `_keep_weights`.
        """
        with self.lock:
            slots, waiting = self.encoding.slots, self.scale.waiting
            self._undo_weights = None
            slots.recent = []
            attributes_before = vars(self).copy()
            slots_before = slots.taken
            waiting_before = len(waiting)
            try:
                self.version += 1
                result = change(*arguments)
                if slots.ran_out and not self._is_full:
                    self._is_full = True
                    self.notify(
                        f"The model has reached its limit of {slots.most:,} features, and adds "
                        "no more."
                    )
                return result
            except BaseException:
                if self._undo_weights:
                    self._undo_weights()
                slots.take_back(slots_before)
                del waiting[waiting_before:]
                vars(self).update(attributes_before)
                raise

    def _keep_weights(self, slots: np.ndarray, rows: int) -> None:
        """Make room for any new features, and copy the weights that are about to change."""
        if self.model:
            needed = self.encoding.slots.taken
            width = self.model.n_features
            if needed > width:
                wider = max(needed, min(2 * width, self.encoding.slots.most))
                self._adopt(self.model.widened(slice(width), wider))
            snapshot = self.session.snapshot(slots, rows)
            self._undo_weights = functools.partial(self.session.undo, snapshot)

    def learn_rows(
        self, rows: Sequence[Row], labels: Sequence[Any], schema: Schema | None = None
    ) -> list[Any]:
        """Learn the rows, and return each one's prediction from before it was learnt.

        `schema` may bring new columns.
        """
        return self._all_at_once(self._learn_rows, rows, labels, schema)

    def _learn_rows(
        self, rows: Sequence[Row], labels: Sequence[Any], schema: Schema | None
    ) -> list[Any]:
        if schema:
            observed = self.encoding.with_numbers(self.scale.observed().with_moments())
            self.encoding = observed.with_columns(schema)
            self.scale = RunningScale(self.encoding.numbers)
        columns = self.encoding.numbers.columns
        numbers = np.array([[row[name] for name in columns] for row in rows], float)
        growing = [label is not None for label in labels]
        self._sample(rows.__getitem__, labels)
        return self._learn(Entries.of(map(self.encoding.features, rows, growing)), numbers, labels)

    def learn_cells(self, cells: Cells, labels: Sequence[Any]) -> list[Any]:
        """Learn a reader's cells, as `learn_rows` learns rows."""
        return self._all_at_once(self._learn_cells, cells, labels)

    def _learn_cells(self, cells: Cells, labels: Sequence[Any]) -> list[Any]:
        columns = self.encoding.numbers.columns
        numbers = cells.numbers_of(columns).T if columns else np.empty((len(cells), 0))
        # Only labelled rows bring new words. A single True stands for all the rows.
        growing = np.array([label is not None for label in labels] if None in labels else [True])
        X = self.encoding.features_of(cells, growing)
        if cells.entries is None and not cells.vectors:
            names = self.encoding.schema.features
            self._sample(lambda i: next(cells.take(slice(i, i + 1)).rows(names)), labels)
        return self._learn(Entries(X.data, X.indices, X.indptr), numbers, labels)

    def _sample(self, row_at: Callable[[int], Row], labels: Sequence[Any]) -> None:
        """Add to the sample from some rows that are about to be learnt."""
        places: Sequence[int] = range(len(labels))
        if None in labels:
            places = [i for i in places if labels[i] is not None]
        seen, schema = self.model.weights.seen if self.model else 0, self.encoding.schema
        self.sample = self.sample.with_rows(seen, len(places), lambda i: row_at(places[i]), schema)

    def _classes_in(self, labels: Sequence[Any]) -> set[Any]:
        return set(labels) - {None}

    def _prepare_for(self, labels: Sequence[Any], X: Csr) -> None:
        """Get ready for some rows, before the first is learnt. Only a subclass needs to."""

    def _is_settled(self, label: Any) -> bool:
        return label in self.settled

    def _targets_of(self, labels: Sequence[Any]) -> Targets:
        return np.fromiter(map(self.places.__getitem__, labels), np.int32, len(labels))

    @property
    def _recalibrates(self) -> bool:
        return bool(self.calibration and self.calibration.evidence)

    def _check(self, numbers: np.ndarray, labels: Sequence[Any]) -> None:
        """Refuse huge numbers, labels of another type, and too many classes."""
        huge = np.abs(numbers) > LARGEST
        if np.count_nonzero(huge):
            name = self.encoding.numbers.columns[huge.any(axis=0).argmax()]
            raise InputError(f"column {quoted(name)}: the value is beyond {LARGEST:g}.")
        if new := self._classes_in(labels).difference(self.places):
            if len({isinstance(label, str) for label in (*new, *self.places)}) > 1:
                raise InputError(
                    f"The label {quoted(str(new.pop()))} is not of the same type as the others."
                )
            count = len(new) + len(self.places)
            features = self.encoding.slots.taken
            is_dense = count > 2 and not can_be_sparse(self.algorithm, count, features)
            if count > MAX_CLASSES or (is_dense and count * features > 2 * MAX_WEIGHTS):
                raise InputError(f"{count:,} classes are more than the limit for this model.")

    def _learn(self, entries: Entries, numbers: np.ndarray, labels: Sequence[Any]) -> list[Any]:
        """Predict and learn some encoded rows, and return the predictions.

        Each row's first entries are its numbers, which are scaled only when its turn comes.
        """
        self._check(numbers, labels)
        self._keep_weights(entries.indices, len(labels))
        width = self.model.n_features if self.model else max(self.encoding.slots.taken, 1)
        X = csr_of(*entries, width)
        rows = Sparse(X.data, X.indices.astype(np.uint32), X.indptr.astype(np.uint32))
        self._prepare_for(labels, X)
        guesses: list[Any] = []
        most_rows = min(_MOST_ROWS, 1 + SCORES // (1 + len(self.places)))
        while (first := len(guesses)) < len(labels):
            span = slice(first, first + self._rows_alike(labels[first : first + most_rows]))
            label = labels[first]
            if self._is_settled(label):
                guesses += self._learn_some(X, rows, numbers, labels, span)
                continue
            guesses += self._predict(X, numbers, span)
            if label is not None and self._meet(label, X):
                self._learn_some(X, rows, numbers, labels, span)
        return guesses

    def _rows_alike(self, labels: Sequence[Any]) -> int:
        """Return how many of the first rows can be handled together.

        Those are all unlabelled, or all of settled classes. A row of any other class comes alone.
        """
        for label in dict.fromkeys(labels):  # each label once, in the order that they come
            is_alike = label is None if labels[0] is None else self._is_settled(label)
            if not is_alike:
                return labels.index(label) or 1
        return len(labels)

    def _meet(self, label: Any, X: Csr) -> bool:
        """Get ready for a row whose class is new or still rare. Returns whether to learn it."""
        self.spellings = {label: str(label)} | self.spellings
        model = self.model
        classes = np.array(sorted({*self.places, label}))
        if model and label not in self.places:
            options = options_set_in(self.encoding.options)
            if refusal := conflict_among({*options, *label_traits(len(classes), False)}):
                known = listed([self.spellings[old] for old in self.places])
                raise InputError(
                    f"The label {quoted(self.spellings[label])} is not one of {known}. The model "
                    f"cannot take a third class, as its {Option(str(refusal.option))} is for two.",
                    refusal.option,
                )
            model = calibrated_with_classes(model, classes)
            self.calibration = model.calibration
            if len(classes) == 3:
                self.encoding, self.scored = replace(self.encoding, positive=None), ()
        self._adopt(model.met({label: 1}) if model else new_model(self.algorithm, classes, X))
        return True

    def _move_thresholds(self, places: np.ndarray, count: int) -> None:
        """Follow the classes to these `places` among `count`. Only a subclass has thresholds."""

    def _keep_scores(self, scores: np.ndarray, targets: Targets) -> None:
        """Keep rows' scores from before they were learnt, to bring the calibration up to date."""
        if self._recalibrates:
            true_scores = scores * self.model.weights.unit
            self.scored += (scored_rows(true_scores, targets, np.ones(len(targets))),)

    def _recalibrate(self) -> None:
        width = self.scored[-1].scores.shape[1]  # a new class makes the earlier scores too few
        scored = [rows for rows in self.scored if rows.scores.shape[1] == width]
        if self.model.multi_label or width == len(self.model.weights.b):
            wishes = self.wishes._replace(fallback=self.calibration)
            calibration = fit_calibration(Scored.merge(*scored), wishes, self.calibration)
            if calibration.ranges:
                recent = Extremes.of_numbers(self.scale.numbers.columns, self.scale.past)
                calibration = replace(
                    calibration, ranges=widened(calibration.ranges, recent.ranges())
                )
            self.calibration = calibration
            self._adopt(replace(self.model))
        self.scored = ()

    def spell_classes(self) -> None:
        """Let the classes be their spellings, where they were integers."""
        with self.lock:
            self.version += 1
            spelt, model = self.spellings, self.model
            labels = np.array([spelt[label] for label in self.places])
            order = np.argsort(labels)
            weights = model.weights.copy()
            if len(order) > 2 or model.multi_label:
                weights = weights.mapped(order, np.ones(len(order)))
                self._move_thresholds(np.argsort(order), len(order))
            elif order[0]:  # the two classes have changed sides
                weights = weights.mapped(np.zeros(1, int), -np.ones(1))
            rare_classes = {spelt[label]: count for label, count in model.rare_classes.items()}
            self.spellings = {word: word for word in labels.tolist()}
            self._adopt(
                replace(model, classes=labels[order], weights=weights, rare_classes=rare_classes)
            )

    def _write_numbers(self, X: Csr, numbers: np.ndarray, span: slice) -> None:
        """Scale the numbers of this span of rows, and write them as those rows' first entries."""
        places = X.indptr[span, None] + np.arange(numbers.shape[1])
        X.data[places] = self.scale.numbers.encode_rows(numbers[span])

    def _predict(self, X: Csr, numbers: np.ndarray, span: slice) -> list[Any]:
        if not self.model:
            return [None] * (span.stop - span.start)
        self._write_numbers(X, numbers, span)
        return self.answer(self.model, self.model.scores(X[span]))

    def _learn_some(
        self, X: Csr, rows: Sparse, numbers: np.ndarray, labels: Sequence[Any], span: slice
    ) -> list[Any]:
        """Learn as many rows of this span as the present scaling suits, and at least one."""
        if memory.lags(self.model.weights):
            self._adopt(self.model.with_weights(memory.caught_up(self.model.weights)))
        fitting = self.scale.rows_that_fit(numbers[span], self.model.weights.seen)
        count = fitting or 1
        span = slice(span.start, span.start + count)
        answers = None
        self.scale.waiting.append(numbers[span].copy())
        if not fitting:
            reined = self.scale.reined(numbers[span])
            if reined is not None:  # it is predicted as it is, as a saved model would
                answers, numbers[span] = self._predict(X, numbers, span), reined
            self._rescale()
            if self.scored and self.model.weights.seen % PERIOD == 0:
                self._recalibrate()
        self._write_numbers(X, numbers, span)
        targets = self._targets_of(labels[span])
        scores = np.empty((count, len(self.model.weights.b)))
        chosen = rows._replace(starts=rows.starts[span.start : span.stop + 1])
        seen = self.model.weights.seen
        self.session.sweep(Batch(X, targets), scores, chosen)
        if (learnt := self.model.weights.seen - seen) < count:  # the mean has begun to lag
            scores, targets = scores[:learnt], targets[:learnt]
            self.scale.waiting[-1] = self.scale.waiting[-1][:learnt]
        self._keep_scores(scores, targets)
        if self.calibration:
            scores = scores * self.model.weights.unit
        return answers or self.answer(self.model, scores)

    def _rescale(self) -> None:
        """Update the scaling, and the weights with it, so that every row keeps its score."""
        old = self.scale.numbers
        self.scale, has_jumped = self.scale.updated(centre=self.algorithm.fit_intercept)
        new = self.scale.numbers
        self.encoding = self.encoding.with_numbers(new)
        # An old feature is `factor` times the new one, plus `shift`.
        factor = new.scales / old.scales
        shift = (new.offsets - old.offsets) / old.scales
        # A column that has jumped gets no more say than it had at its old level.
        factor[has_jumped], shift[has_jumped] = 1, 0
        self.model.weights.rescale_features(self.encoding.slots_of[0], factor, shift)
        self.model.forget_mean()

    def learn_one(self, row: Row, label: Any, rows: Sparse | None) -> None:
        """Learn one row of a settled class, in a few microseconds. Call it under the `lock`.

        `rows` are its features, if `scores_of_one` has given them since the last change.
        """
        scale = self.scale
        numbers = list(map(row.__getitem__, scale.numbers.columns))
        weights = self.model.weights
        seen = weights.seen
        if not scale.fits(numbers, seen) or memory.lags(weights):
            self.learn_rows([row], [label])
            return
        if rows is not None:  # only the weights will change
            self.version += 1
            self.session.learn(self._batch_of_one(rows, label), self._scores, rows)
        else:
            self._all_at_once(self._grow_and_learn, row, label)
        scale.waiting.append([numbers])
        if not seen % self.sample.stride:
            self.sample = self.sample.with_rows(seen, 1, lambda _: row, self.encoding.schema)
        if self.calibration:
            self._keep_scores(self._scores, self._targets[self.places[label]])

    def _grow_and_learn(self, row: Row, label: Any) -> None:
        rows = _as_sparse_row(*self.encoding.features(row, grow=True))
        self._keep_weights(rows.columns, 1)
        self.session.sweep(self._batch_of_one(rows, label), self._scores, rows)

    def _batch_of_one(self, rows: Sparse, label: Any) -> Batch:
        X = self._one_row
        X.data, X.indices, X.indptr = rows
        return Batch(X, self._targets[self.places[label]])

    def scores_of_one(self, row: Row) -> tuple[np.ndarray, Sparse | None]:
        """Return a row's scores, of shape (1, hyperplanes). Call it under the `lock`.

        It also returns the row's features, unless learning the row could add a new one.
        """
        rows = _as_sparse_row(*self.encoding.features(row))
        weights = self.model.weights
        has_no_new_word = len(rows.values) == len(row) and not self.encoding.reader.texts
        scores = np.empty(self._scores.shape)
        engine = self.session.engine
        self._score_first(
            engine.listed(rows, ONE_ROW) if engine.lists else rows,
            engine.planes,
            weights.seen,
            scores,
        )
        if not math.isfinite(sum(scores.tolist()[0])):
            raise InputError(OVERFLOW)
        if weights.unit != 1:
            scores *= weights.unit
        return scores, rows if has_no_new_word else None

    def saved(self) -> Saved:
        """Return a copy of the model as it stands."""
        with self.lock:
            encoding, order = self.encoding.frozen([self.spellings[label] for label in self.places])
            record = TrainingRecord(self.model.record.history, self.model.record.n_updates)
            calibration = self.calibration
            self.sample = self.sample.hashed(encoding.schema)
            sketch = self.sample.sketch()
            model = self.model.with_weights(self.model.weights.columns(order).copy())
        return Saved(
            self.algorithm,
            replace(model, n_features=len(order), record=record, calibration=calibration),
            encoding,
            sketch=sketch,
        )


def _predicted_labels(model: Model, scores: np.ndarray) -> list[Any]:
    return model.answers(scores).tolist()


def _as_sparse_row(slots: Sequence[int], values: Sequence[float]) -> Sparse:
    return Sparse(np.array(values, float), np.array(slots, np.uint32), _starts(len(values)))


@functools.lru_cache(1024)
def _starts(size: int) -> np.ndarray:
    return np.array([0, size], np.uint32)
