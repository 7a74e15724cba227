"""The owner of a table's model. The command line, `TableModel`, the server and Dask all use it."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._base.errors import InputError
from .._base.options import FeatureOptions
from .._base.text import Notify, listed, warn
from .._base.threads import map_in_order
from .._core.models.base import Model
from .._core.models.linear import LinearModel
from .._core.models.matrices import Matrix
from .._io.columns.cells import Words
from .._io.reader import Reader
from .._runtime.predictor import checked_scores
from .._runtime.provenance import Provenance
from .._runtime.schema import Schema
from .._runtime.spelling import key_of
from .console import Console
from .data.copies import RowHasher
from .data.seen import SeenRows
from .features.column_types import roles_in
from .features.drift import Drift
from .features.encoders.base import Unmatched
from .features.encoding import Encoding, Rows
from .recipe import Choice, Recipe
from .results.comparison import Outcomes
from .results.evaluation import Labelled, Results, evaluate_by_slice
from .results.suggestions import Candidates, Suggestion, label_among, most_useful
from .saving.model_file import read_model, write_model
from .saving.saved import Saved

if TYPE_CHECKING:  # training is slow to import, and predicting does without it
    from .data.sources import Data
    from .online.stream import Choose, Stream, Undecided
    from .relabelling import Changes
    from .run import Run, RunOptions

T = TypeVar("T")
Slicing = str | Words  # the name of a column to split results by, or a value for each row


class TableClassifier:
    """A table's model, which it fits, teaches, calibrates, applies, evaluates and saves.

    The model is either finished, or learning row by row in `stream`. Every change happens all at
    once or not at all, and other threads may use the model meanwhile.
    """

    def __init__(self, saved: Saved | None = None) -> None:
        self.stream: Stream | None = None
        self.source_name: str | None = None  # of the file that the stream learns from
        self.lock = threading.RLock()
        self._saved = saved  # the finished model, or the latest copy of the stream's
        self._copied: object = None  # the version of the stream that was copied
        self._past: Saved | None = None  # the model that the stream went on from

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "TableClassifier":
        return cls(read_model(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(self.saved, path)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has the model as it stands, and a stream's first rows if it still needs them."""
        with self.lock:
            undecided = self.stream.undecided() if self.stream else None
            return _restored, (self.saved, undecided)

    @property
    def is_trained(self) -> bool:
        return bool(self.stream.learner.model if self.stream else self._saved)

    @property
    def saved(self) -> Saved:
        """The model as it stands. Later learning does not change what this returns."""
        with self.lock:
            if self.stream and self._copied != self.stream.version:
                self._saved = self._with_past(self.stream.learner.saved())
                self._copied = self.stream.version
            assert self._saved is not None
            return self._saved

    def _with_past(self, saved: Saved) -> Saved:
        """A copy of the stream's model, with the record of the rows from before the stream."""
        past = self._past
        rows = int(saved.model.weights.seen - (past.model.weights.seen if past else 0))
        if past is None:
            return replace(saved, provenance=Provenance(data=self.source_name, rows=rows))
        has_same_classes = len(past.model.classes) == len(saved.model.classes)
        return replace(
            saved,
            sketch=past.sketch.merge(saved.sketch) if past.sketch else saved.sketch,
            class_rows=past.class_rows if has_same_classes else None,
            provenance=replace(past.lineage, data=self.source_name, rows=rows)
            if rows
            else past.provenance,
        )

    @property
    def schema(self) -> Schema:
        return self.stream.reader.schema if self.stream else self.saved.table_encoding().schema

    @property
    def classes(self) -> np.ndarray:
        return self.stream.learner.model.classes if self.stream else self.saved.model.classes

    def adopt(self, saved: Saved) -> None:
        """Make this the model, and end any learning row by row."""
        with self.lock:
            self._saved, self.stream, self._copied = saved, None, None

    # Training

    def fit(self, recipe: Recipe, data: "Data", options: "RunOptions", console: Console) -> "Run":
        """Train in epochs: a new model, or the present one if there is one.

        The run that it returns can measure the model, for as long as `data` is open.
        """
        from .run import Run

        run = Run(recipe, data, options, console, self.saved if self.is_trained else None)
        self.adopt(run.saved)
        return run

    def new_stream(
        self, recipe: Recipe, schema: Schema, notify: Notify, choose: "Choose | None" = None
    ) -> "Stream":
        """Return a stream for a model that has learnt nothing, to be used in `learning`."""
        from .online.stream import Stream

        recipe.require("online start")
        return Stream.new(recipe.algorithm, schema, recipe.options, notify, choose)

    def next_stream(self, recipe: Recipe, notify: Notify) -> "Stream":
        """Return a stream that goes on from the present model, to be used in `learning`."""
        from .online.stream import Stream

        saved = self.saved
        recipe = recipe.continuing(saved)
        encoding = replace(saved.table_encoding(), options=recipe.options)
        undecided = self.stream.undecided() if self.stream else None
        return Stream.continuing(recipe.algorithm, encoding, saved.model, notify, undecided)

    def learn_in(self, stream: "Stream") -> "Stream":
        """From now on, the model is what this stream has learnt. Returns the stream."""
        with self.lock:
            self._past = self.saved if self.is_trained else None
            stream.share_lock(self.lock)
            self.stream, self._copied = stream, None
        return stream

    @contextlib.contextmanager
    def learning(self, stream: "Stream") -> Iterator[None]:
        """Let a block teach the stream, which takes over only if the block ends well."""
        with self.lock:
            yield
            if not stream.learner.model:
                raise InputError("There is no row with a label.")
            if stream is not self.stream:
                self.learn_in(stream)

    def learn_batch(self, recipe: Recipe, data: "Data", console: Console) -> None:
        """Make one pass over more rows, for a model that keeps its rows and so has no stream."""
        from .run import one_pass

        with self.lock:
            self.adopt(one_pass(recipe, data, console, self.saved if self.is_trained else None))

    # Deciding

    def calibrate(self, reader: Reader, decisions: Choice, console: Console) -> None:
        """Set the probabilities and the decisions again, from these labelled rows alone."""
        from .fitting.probabilities import recalibrated

        with self.lock:
            saved = self.saved
            encoding = saved.table_encoding()
            seen = SeenRows(saved.sketch, encoding.schema)
            batches = _prepared(reader, encoding, seen, console, "Calibrating")
            options = self._options_with(decisions)
            changed = recalibrated(saved, options, batches, seen, console.warn)
            changed.provenance = replace(saved.provenance, parent=saved.lineage.parent)
            self.adopt(changed)

    def decide(self, decisions: Choice, console: Console) -> None:
        """Set the thresholds for deciding and abstaining again, from the scores that were kept."""
        from .fitting.probabilities import redecided

        with self.lock:
            self.adopt(redecided(self.saved, self._options_with(decisions), console.warn))

    def relabel(self, changes: "Changes", console: Console) -> None:
        """Rename each of these classes, or retire one whose new name is None."""
        from .relabelling import relabelled

        with self.lock:
            self.adopt(relabelled(self.saved, changes, console.warn))

    def _options_with(self, decisions: Choice) -> FeatureOptions:
        return replace(self.saved.table_encoding().options, **decisions)

    # Predicting and measuring

    def scores_of_record(self, record: dict[Any, Any]) -> tuple[Model, np.ndarray] | None:
        """Return the model and one record's scores, without the cost of a table.

        None means that this model needs a table: it is not linear, or its columns have no names.
        """
        if stream := self.stream:
            return stream.scores_of_one(record)
        saved = self._saved
        assert saved is not None
        model, encoding = saved.model, saved.encoding
        if not (isinstance(model, LinearModel) and encoding and encoding.schema.has_header):
            return None
        features = encoding.features(encoding.reader.row_of(record))
        return model, checked_scores(model.head(), features)[None]

    def map_features(
        self, function: Callable[[Matrix], T], reader: Reader, console: Console
    ) -> Iterator[tuple[Rows, T]]:
        """Yield each batch with the function of its features, which runs on other threads.

        At the end it reports what, in these rows, the model does not know.
        """
        unmatched = Unmatched(Drift())
        yield from self.saved.table_encoding().map_features(function, reader, unmatched)
        unmatched.report(console.inform, console.warn)

    def evaluate(self, reader: Reader, console: Console, sample_size: int = 0) -> Results:
        """Measure the model on labelled rows. About `sample_size` of them are kept for drawing."""
        return self.evaluate_by(reader, console, None, sample_size)[0]

    def evaluate_by(
        self, reader: Reader, console: Console, by: Slicing | None, sample_size: int = 0
    ) -> tuple[Results, dict[str, Results]]:
        """As `evaluate`, and also measure it on each slice of the rows."""
        saved, seen = self._for_measuring()
        batches = _labelled(reader, saved.table_encoding(), seen, console, by)
        results, slices = evaluate_by_slice(saved, batches, sample_size)
        if not results.rows:
            raise InputError(f"{reader.name} has no row with a label.")
        results.seen_share = seen.share if seen.are_many else 0.0
        warn_of_unknown_labels(results, console)
        return results, slices

    def outcomes(self, reader: Reader, console: Console, by: Slicing | None) -> Outcomes:
        """Return the answer on each labelled row, to compare with another model's."""
        saved, seen = self._for_measuring()
        outcomes = Outcomes.of(saved, _labelled(reader, saved.table_encoding(), seen, console, by))
        outcomes.seen_share = seen.share if seen.are_many else 0.0
        return outcomes

    def _for_measuring(self) -> tuple[Saved, SeenRows]:
        saved = self.saved
        encoding = saved.table_encoding()
        return replace(saved, encoding=encoding), SeenRows(saved.sketch, encoding.schema)

    def suggest(self, reader: Reader, count: int) -> list[Suggestion]:
        """Return the rows that are most worth labelling, with the cells that the reader keeps.

        If one of those is the label, rows that have one are passed over, unless all do.
        """
        saved = self.saved
        encoding = saved.table_encoding()
        hasher = RowHasher.of(encoding.schema)

        def batches() -> Iterator[Candidates]:
            first = 0
            for cells in chain.from_iterable(map(encoding.split, reader)):
                columns = [column.tolist() for column in cells.kept]
                place = label_among(reader.kept_names, encoding.schema)
                labels = None if place is None else columns[place]
                has_label = np.array([bool(cell.strip()) for cell in labels or [""] * len(cells)])
                X, positions = (
                    encoding.matrix(encoding.prepare(cells)),
                    first + np.arange(len(cells)),
                )
                yield Candidates(X, positions, hasher(cells), columns, has_label)
                first += len(cells)

        return most_useful(saved, batches(), count)


def warn_of_unknown_labels(results: Results, console: Console) -> None:
    if results.unknown_labels:
        unknown = listed(sorted(results.unknown_labels))
        console.warn(f"Labels that the model does not know count as errors: {unknown}.")


def _restored(saved: Saved, undecided: "Undecided | None") -> TableClassifier:
    """Make the copy that `TableClassifier.__reduce__` describes."""
    owner = TableClassifier(saved)
    if undecided:
        from .online.stream import Stream

        encoding = saved.table_encoding()
        owner.learn_in(Stream.continuing(saved.algorithm, encoding, saved.model, warn, undecided))
    return owner


def _prepared(
    reader: Reader, encoding: Encoding, seen: SeenRows, console: Console, title: str
) -> Iterator[Rows]:
    """Yield the reader's batches, prepared for encoding, and show the progress."""
    with console.monitor(title) as monitor:
        batches = chain.from_iterable(map(encoding.split, map(seen.add, reader)))
        for rows in map_in_order(encoding.prepare, batches):
            yield rows
            share_read = reader.progress  # None if the size is unknown: the bar then has no total
            monitor.advance(share_read or 0, share_read and 1)


def _labelled(
    reader: Reader, encoding: Encoding, seen: SeenRows, console: Console, by: Slicing | None
) -> Iterator[Labelled]:
    """Yield the reader's batches to measure a model on, with their slices and any groups."""
    group = roles_in(encoding.schema.names, encoding.options).get("group")
    reader.keep = [by] if isinstance(by, str) else None
    reader.keep_option, reader.keeps_too = "by", lambda name: name == group
    group_numbers: dict[object, int] = {}
    unmatched = Unmatched(Drift())
    for rows in _prepared(reader, encoding, seen, console, "Evaluating"):
        if group in reader.kept_names:
            codes, words = rows.kept[-1]
            numbers = [group_numbers.setdefault(key_of(word), len(group_numbers)) for word in words]
            rows.keys = np.array(numbers)[codes]
        slices = rows.kept[0] if isinstance(by, str) else by and by.take(rows.lines - 1)
        yield Labelled.of(rows, encoding, unmatched)._replace(slices=slices)
    unmatched.report(console.inform, console.warn)
