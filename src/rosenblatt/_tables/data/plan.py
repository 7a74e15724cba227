"""How rows become training data, wherever they are kept."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.options import FeatureOptions, FileOptions
from ..._base.text import Notify, Option
from ..._base.threads import in_order
from ..._core.models.labels import joined_classes
from ..._io.columns.cells import Cells
from ..._io.reader import Reader
from ..._io.table import Source
from ..._runtime.schema import Schema
from ..defaults import options_for
from ..features.column_types import check_options, file_schema, roles_in
from ..features.encoding import Encoding, Rows
from ..features.survey import Survey
from .copies import RowHasher
from .fingerprint import fingerprint
from .seen import Footprint
from .splitting import Splitter

# By option: the operation without which it has no effect.
_OPERATION_OF = {
    "bins": "ramps",
    "conjunctions": "conjunctions",
    "cross": "crosses",
    "word_ngrams": "text",
    "char_ngrams": "characters",
    "tfidf": "text",
}


class Piece(NamedTuple):
    """A batch from the reader, prepared and split."""

    kept: Rows | None  # to train on
    held: Rows | None  # held out
    fingerprint: int  # of all the cells up to here, if the plan asks for it
    file: str
    footprint: Footprint  # of the rows to train on


@dataclass(frozen=True)
class Plan:
    """How a source's rows are read, split and encoded for training."""

    features: FeatureOptions = field(default_factory=FeatureOptions)
    merge_labels: bool = True
    seed: int = 0
    shuffle: bool = True
    splitter: Splitter = field(default_factory=Splitter)
    # Makes the splitter if the rows turn out to have several labels, as those are calibrated.
    late_splitter: Callable[[], Splitter] | None = None
    traits: frozenset[str] = frozenset()  # of the job, which the rows must suit
    earlier: Encoding | None = None  # of a model that goes on training
    classes: np.ndarray | None = None  # that model's
    grows: bool = True  # whether that encoding takes the new data's categories and words
    typed_classes: np.ndarray | None = None  # those of the rows, if their labels have a type
    # Changes a new encoding into the one by which some stored result was made.
    as_stored: Callable[[Encoding], Encoding] | None = None
    has_defaults: bool = False  # whether the shape chooses options, and large data gets float32
    fingerprint: bool = False
    way_out: str = "Use a sample of the rows."  # when memory is short

    @property
    def earlier_schema(self) -> Schema | None:
        if not self.earlier:
            return None
        schema = self.earlier.schema
        return replace(schema, roles=roles_in(schema.names, self.features))

    def reader(
        self, path: str, file: FileOptions, notify: Notify, keep_digits: bool = False
    ) -> Reader:
        """Open a file with the earlier model's columns, or else decide them from the file."""

        def choose(table: Source) -> Schema:
            schema = file_schema(table, file, self.features, notify)
            return self.encoding_for(schema).schema if self.as_stored else schema

        schema = self.earlier_schema or choose
        return Reader(path, schema, file, notify=notify, keep_digits=keep_digits)

    def options_for(self, schema: Schema, options: FeatureOptions) -> FeatureOptions:
        return options_for(schema, options) if self.has_defaults else options

    def encoding_for(self, schema: Schema) -> Encoding:
        """Return the earlier model's encoding, or one that has yet to observe the rows."""
        check_options(schema, self.features, *self.traits)
        encoding = self.earlier or Encoding.unfitted(
            schema, self.options_for(schema, self.features)
        )
        return self.as_stored(encoding) if self.as_stored else encoding

    def for_schema(self, schema: Schema) -> "Plan":
        if schema.multi_label and self.late_splitter:
            return replace(self, splitter=self.late_splitter(), late_splitter=None)
        return self

    def pieces(
        self,
        reader: Reader,
        encoding: Callable[[], Encoding],
        batches: Iterable[Cells] | None = None,
    ) -> Iterator[Piece]:
        """Yield the reader's batches, split and prepared on other threads.

        `encoding` is first called once the reader has its schema. `batches` are the reader's,
        if it has been started.
        """

        def prepare(
            encoding: Encoding,
            cells: Cells,
            sides: Sequence[np.ndarray],
            first: int,
            checksum: int,
            file: str,
        ) -> Piece:
            footprint = Footprint.of(cells, encoding.schema, first, sides[0])
            if not self.splitter.holdout:
                return Piece(encoding.prepare(cells), None, checksum, file, footprint)
            kept, held = (
                encoding.prepare(cells.take(side)) if side.any() else None for side in sides
            )
            return Piece(kept, held, checksum, file, footprint)

        @functools.cache
        def splitter() -> Splitter:
            """Several labels are always calibrated, which a file shows only once it is open."""
            if encoding().schema.multi_label and self.splitter.goes_by_place:
                hasher = (
                    RowHasher.of(encoding().schema) if encoding().schema.columns("text") else None
                )
                return replace(self.splitter, scrambles=True, hasher=hasher)
            return self.splitter

        def jobs() -> Iterator[Callable[[], Piece]]:
            checksum = rows = 0
            for cells in batches or reader:
                if self.fingerprint:
                    checksum = fingerprint(cells, encoding(), checksum)
                for batch in encoding().split(cells):
                    sides = splitter().split(batch, rows)
                    yield functools.partial(
                        prepare, encoding(), batch, sides, rows, checksum, reader.part
                    )
                    rows += len(batch)

        return in_order(jobs())

    def classes_of(self, survey: Survey, notify: Notify) -> tuple[np.ndarray, list[str]]:
        """Return the sorted classes, and their spellings."""
        if self.typed_classes is None:
            return survey.classes(self.merge_labels, notify, self.classes)
        classes, spellings = self.typed_classes, {}
        if self.earlier and self.classes is not None:
            classes = joined_classes(self.classes, classes)
            spellings = dict(zip(self.classes.tolist(), self.earlier.labels, strict=True))
        return classes, [spellings.get(label, str(label)) for label in classes.tolist()]

    def conclude(self, survey: Survey | None, notify: Notify) -> tuple[Encoding, np.ndarray]:
        """Finish the survey of the rows, and return the trained encoding and the classes."""
        if survey is None or not survey.rows:
            raise InputError("There is no row with a label to train on.")
        classes, labels = self.classes_of(survey, notify)
        if not labels:
            raise InputError("There is no row with a label to train on.")
        encoding = survey.finish(labels, notify)
        counts = survey.class_counts(encoding)
        encoding.positive = encoding.positive or encoding.rarer_of(counts)
        encoding.require_clear_threshold()
        self._note_idle_options(encoding, notify)
        return encoding, classes

    def _note_idle_options(self, encoding: Encoding, notify: Notify) -> None:
        for option, operation_name in _OPERATION_OF.items():
            default = getattr(FeatureOptions, option)
            is_set = getattr(self.features, option) not in (default, [], False)
            if is_set and not encoding.operation(operation_name):
                notify(f"{Option(option)} has no effect, as there are no columns of its kind.")
