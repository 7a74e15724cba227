"""One run of `learn`. This module is heavy: import it inside a command."""

import contextlib
import copy
import functools
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..._base.errors import InputError
from ..._base.options import CellType, FileOptions
from ..._base.text import Notify, counted, listed, quoted
from ..._io.columns.cells import Cells
from ..._io.columns.convert import Converter
from ..._io.columns.labels import Labels
from ..._io.columns.lists import are_indicators
from ..._io.files.digest import base_name
from ..._io.files.pipe import Pipe, is_pipe
from ..._io.formats.json_lines import JsonLines, cell_of, parse_records
from ..._io.reader import Reader, name_of, naming
from ..._io.schema import names_of
from ..._io.table import CellBlock, Source, Table
from ..._runtime.records import Record
from ..._runtime.schema import Schema, find_columns
from ..._runtime.spelling import Lookup
from ..._tables.features.column_types import file_schema, label_sep_of
from ..._tables.model import TableClassifier
from ..._tables.online.order import LabelOrder
from ..._tables.online.stream import Stream
from ..._tables.online.text_labels import TextLabels, hits_among, record_labels
from ..._tables.recipe import Recipe
from ..._tables.saving.destination import Destination
from ..loading import TERMINAL
from ..writing.output import note
from ..writing.writers import Writer

RECENT = 1000  # rows in the recent accuracy


class LearnJob:
    """Predicts each row and then learns it, and saves the model to `path` as it goes.

    `writer` writes the predictions, if they are wanted, after the columns in `keep`.
    """

    def __init__(
        self,
        owner: TableClassifier,
        recipe: Recipe,
        path: str,
        save_every: float,
        writer: Writer | None,
        keep: list[str] | None,
    ) -> None:
        self.owner = owner
        self.recipe = recipe
        self.destination = Destination(path)
        self.save_every = save_every
        self.writer = writer
        self.keep = keep
        self.kept_names: list[str] = []
        if owner.is_trained:
            owner.learn_in(owner.next_stream(recipe, note))
        self.labels = TextLabels(self.stream.learner if self.stream else None)
        self.rows = 0  # that had a label, and were learnt
        self.right = 0  # of those, the ones that were predicted rightly
        self.order = LabelOrder()
        self.is_live = False
        self.unlabelled = 0
        self.skipped = 0
        self.saved_rows = 0
        self.recent_hits = deque[bool](maxlen=RECENT)
        self.next_save = time.monotonic() + save_every

    @property
    def stream(self) -> Stream | None:
        """What learns the rows. A new model's is made once its columns are known."""
        return self.owner.stream

    def run(self, data: str, file: FileOptions) -> None:
        """Learn all the data, and save the model.

        A bad row ends the reading of a file, and then nothing more is saved.
        """
        self.owner.source_name = base_name(data)
        schema: Schema | Callable[[Source], Schema]
        if self.stream:
            schema = self.stream.reader.schema
            schema.decimal = self.stream.reader.decimal = file.decimal or schema.decimal
        else:
            schema = functools.partial(self._first_schema, file=file)
        reader = Reader(data, schema, file, notify=note, keep=self.keep, unlabelled=True)
        is_live = self.is_live = is_pipe(data)
        if is_live:
            reader.open_text = self._open_pipe
        try:
            reader.open_now()
            if isinstance(reader.source, JsonLines):
                with naming(data), contextlib.closing(reader.source):
                    self._read_records(reader.source, file)
            elif is_live and not self.stream and isinstance(reader.source, Table):
                with naming(data), contextlib.closing(reader.source):
                    note(f"Reading {name_of(data)}: {', '.join(reader.source.decisions)}.")
                    self._read_live_table(reader.source, file)
            else:
                self._read_cells(reader)
        except BaseException as error:
            if is_live or not isinstance(error, InputError):
                self._save()
            raise
        if not (self.stream and self.stream.learner.model):
            raise InputError("There is no row with a label to learn from.")
        if self.order.is_sorted and not is_live:
            raise InputError(
                f"{name_of(data)} is sorted by class, so learning it in order would forget all "
                "but the last class. Nothing was saved. Use train, which shuffles the rows."
            )
        self.stream.settle()
        self._save(always=True)
        if self.writer:
            self.writer.finish([*self.kept_names, "prediction"])
        if conflict := self.destination.conflict:
            raise InputError(conflict)

    def _open_pipe(self, path: str, encoding: str) -> Pipe:
        pipe = Pipe(path, encoding, self._skip)
        pipe.when_idle = self._save_if_due
        return pipe

    def _skip(self, fault: str) -> None:
        self.skipped += 1
        note(f"Skipped a record: {fault}")

    def _first_schema(self, table: Source, file: FileOptions) -> Schema:
        """Decide a new model's columns from the start of a table, and tell the user."""
        schema = file_schema(table, file, self.recipe.options, note)
        TERMINAL.describe(schema)
        return schema

    def _started_stream(self, schema: Schema) -> Stream:
        """Return the stream, which is first made with this schema if there is none yet."""
        return self.stream or self.owner.learn_in(self.owner.new_stream(self.recipe, schema, note))

    def _read_cells(self, reader: Reader) -> None:
        """Learn a table whose column types are final, batch by batch."""
        for cells in reader:
            stream = self._started_stream(reader.schema)
            self.kept_names = reader.kept_names
            try:
                self._learn_cells(stream, cells)
            except InputError as error:
                if not isinstance(reader.source, Source):
                    raise
                reader.source.recover(error)

    def _read_live_table(self, table: Table, file: FileOptions) -> None:
        """Learn a new model from a table that comes down a pipe.

        Its first rows are learnt as records, as the types of its columns may still change. Once
        those are final, the rest is converted column by column, which is faster.
        """
        names = names_of(table)
        stream = self.owner.learn_in(self._unsettled_stream(table, names, file))
        kept = find_columns(self.keep, names, "keep")
        self.kept_names = [names[j] for j in kept]
        wanted: dict[int, CellType] = {}  # the parser sees what is added to this later
        converter = None
        for parse in table.blocks(wanted):
            try:
                block = parse()
                if not converter:
                    records = _first_records(block, names, stream.window)
                    if len(block.lines) > stream.window:
                        stream.settle(records)
                    if not stream.choose:  # the types are now final
                        schema = stream.reader.schema
                        TERMINAL.describe(schema)
                        places = {name: j for j, name in enumerate(names)}
                        converter = Converter(
                            table, schema, places, schema.missing, kept, unlabelled=True
                        )
                        wanted |= converter.wanted
                if converter:
                    self._learn_cells(stream, converter(block)[0])
                elif records:
                    self._learn_early_rows(stream, records)
            except (InputError, UnicodeError) as error:
                table.recover(error)
        if not converter:
            stream.settle()
            TERMINAL.describe(stream.reader.schema)

    def _unsettled_stream(self, table: Table, names: list[str], file: FileOptions) -> Stream:
        """A new stream that decides the types of the table's columns again as more rows come."""

        def choose(records: Sequence[Record], notify: Notify) -> Schema:
            sample = copy.copy(table)
            sample.sample = [[record[name].strip() for record in records] for name in names]
            return file_schema(
                sample, replace(file, label=schema.label), self.recipe.options, notify
            )

        notes: list[str] = []
        schema = file_schema(table, file, self.recipe.options, notes.append)
        schema = replace(schema, decimal=table.decimal)
        stream = self.owner.new_stream(self.recipe, schema, note, choose)
        for message in notes:
            stream.notify(message)  # so that they are not said again with each new decision
        return stream

    def _learn_early_rows(self, stream: Stream, records: list[dict[str, str]]) -> None:
        """Learn and answer rows of a table whose column types may still change."""
        label = str(stream.reader.schema.label)
        blank = stream.reader.missing.labels  # in a table of text, these ask for a prediction
        cells = ("" if record[label].strip() in blank else record[label] for record in records)
        labels = Labels.of(record_labels(stream.reader, cell) for cell in cells)
        kept = [[record[name].strip() for record in records] for name in self.kept_names]
        guesses = self._learn_and_tally(stream, stream.learn, records, labels)
        self._answer(stream, guesses, kept)

    def _learn_cells(self, stream: Stream, cells: Cells) -> None:
        """Learn and answer a batch of a table."""
        if len(cells):
            assert cells.labels is not None
            guesses = self._learn_and_tally(stream, stream.learner.learn_cells, cells, cells.labels)
            self._answer(stream, guesses, [column.tolist() for column in cells.kept])

    def _read_records(self, source: JsonLines, file: FileOptions) -> None:
        """Learn from JSON Lines. Unlike a table's rows, its records may bring new keys."""
        label = file.label or (self.stream.reader.schema.label if self.stream else None)
        if not label:
            label = source.names[source.default_label(list(range(len(source.names))))]
            note(f"The label is {quoted(label)} (--label).")
        schema = Schema([label], True, label, {}, file.missing, file.decimal)
        place = Lookup(source.names)(label)
        column = place if place >= 0 else None
        schema.label_sep = label_sep_of(source, column, self.recipe.options, file.label_sep)
        schema.indicators = column is not None and are_indicators(source.lists_in(column))
        stream = self._started_stream(schema)
        self.kept_names = [source.names[j] for j in find_columns(self.keep, source.names, "keep")]
        unseen = set(stream.reader.schema.column_types)  # the columns that no record has had
        for line, text in source.file.pieces(source.first_line):
            try:
                text.encode()  # it fails if the piece holds bytes that could not be decoded
                records = [record for _, record in parse_records(text.split("\n"), line)]
                kept = [
                    [cell_of(record.get(name)) for record in records] for name in self.kept_names
                ]
                labels = Labels.of(
                    record_labels(stream.reader, _take(record, label)) for record in records
                )
                if not records:
                    continue
                guesses = self._learn_and_tally(stream, stream.learn, records, labels)
            except (InputError, UnicodeError) as error:
                source.recover(error)
            else:
                if unseen:
                    unseen.difference_update(*map(stream.reader.respelt, records))
                self._answer(stream, guesses, kept)
        if unseen and self.rows:
            note(f"Warning: no record had the model's {listed(sorted(unseen))}. Was a key renamed?")

    def _learn_and_tally(
        self,
        stream: Stream,
        learn: Callable[..., list[Any]],
        rows: Cells | Sequence[Record],
        spelt: Labels,
    ) -> list[Any]:
        """Learn some rows with these labels, and return what was predicted for them."""
        with _signals_held():
            guesses, labels = self.labels.teach(stream, learn, rows, spelt)
            hits = hits_among(guesses, labels, stream.reader.schema.multi_label)
            self.rows += len(hits)
            self.order.add(labels)
            self.right += sum(hits)
            self.unlabelled += len(guesses) - len(hits)
            self.recent_hits += hits
        return guesses

    def _answer(self, stream: Stream, guesses: list[Any], kept: list[list[str]]) -> None:
        """Write the predictions for some rows, after their `kept` columns.

        A row is learnt before it is answered, so a saved model has all the answered rows.
        """
        if writer := self.writer:
            spellings = stream.learner.spellings
            answers: list[Any]
            if sep := stream.reader.schema.label_sep:  # each guess is a set of labels, or None
                answers = [
                    writer.labels([spellings[label] for label in guess or ()], sep)
                    for guess in guesses
                ]
            else:
                texts = {label: writer.text(word) for label, word in spellings.items()}
                answers = list(map(texts.get, guesses))
            columns = [list(map(writer.text, column)) for column in kept]
            writer.write([*self.kept_names, "prediction"], [*columns, answers])
            sys.stdout.flush()
        self._save_if_due()

    def _save_if_due(self) -> None:
        may_be_refused = self.order.may_be_sorted and not self.is_live
        if time.monotonic() >= self.next_save and not may_be_refused:
            try:
                self._save()
            except OSError as error:  # the rows cannot be read again, so it goes on
                self.next_save = time.monotonic() + self.save_every
                note(f"Warning: the model could not be saved, and it will try again. {error}")

    def _save(self, always: bool = False) -> None:
        """Save the model if it has learnt anything since it was last saved, or if `always`."""
        if self.rows > self.saved_rows or always:
            with _signals_held():
                conflict = self.destination.save(self.owner.saved)
                self.saved_rows = self.rows
                self.next_save = time.monotonic() + self.save_every
                note(
                    f"{self._summary()} "
                    f"{conflict or f'Saved the model to {self.destination.path}.'}"
                )

    def as_json(self) -> dict[str, Any]:
        """What `learn --json` prints."""
        return {
            "rows": self.rows,
            "progressive_accuracy": self.right / self.rows if self.rows else None,
            "recent_accuracy": sum(self.recent_hits) / len(self.recent_hits) if self.rows else None,
            "repeat_accuracy": self.order.repeat_accuracy,
            "unlabelled": self.unlabelled,
            "skipped": self.skipped,
        }

    def _summary(self) -> str:
        skipped = f" Skipped {counted(self.skipped, 'bad record')}." if self.skipped else ""
        if not self.rows:
            return f"No row had a label.{skipped}"
        values = self.as_json()
        return (
            f"Learnt {counted(self.rows, 'row')}. Progressive accuracy: "
            f"{values['progressive_accuracy']:.4f}, and {values['recent_accuracy']:.4f} on the "
            f"last {len(self.recent_hits):,}. Repeating the last label: "
            f"{values['repeat_accuracy']:.4f}.{skipped}"
        )


def _first_records(block: CellBlock, names: list[str], count: int) -> list[dict[str, str]]:
    """The block's first `count` rows as records, without the blank ones."""
    rows = zip(*(column[:count].to_pylist() for column in block.columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows if "".join(row).strip()]


def _take(record: dict[str, Any], key: str) -> Any:
    """Remove and return the value of this key, however it is spelt."""
    if key not in record and (place := Lookup(record)(key)) >= 0:
        key = list(record)[place]
    return record.pop(key, None)


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    """Make signals wait until the block ends, so that the model and its row count stay in step."""
    held: list[int] = []
    numbers = [
        getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
    ]
    handlers = [signal.signal(number, lambda number, _: held.append(number)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
