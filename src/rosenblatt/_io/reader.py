"""The one reader: any file, folder or frame in, batches of cells out."""

import contextlib
import csv
import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from .._base.errors import InputError
from .._base.options import FORMATS, SENTENCE_FORMATS, FileOptions
from .._base.text import Notify, Option, counted, listed, printable, silent
from .._base.threads import in_order
from .._runtime.records import RecordReader
from .._runtime.schema import INDEXED, Schema, find_columns
from .columns import arrow
from .columns.cells import Cells
from .columns.convert import Converter
from .columns.labels import LabelReader, Labels
from .derived import Indicated, Partitioned
from .files.folders import parts_of, texts_by_class
from .files.text_file import TextFile, TextTable
from .formats.registry import open_file
from .frames import Frame
from .schema import match_schema, names_of
from .table import SAMPLE_ROWS, NoRows, ReadRequest, Source, SparseRows, Table

# A job returns some cells, and counts the rows dropped for having no label, by what they had.
Job = Callable[[], tuple[Cells, Counter[str]]]
CENSUS_PARTS = 16  # the most files of a folder that decide its columns


class Reader:
    """Reads a file, a folder or a frame as batches of `Cells`. Iterate over it once.

    `schema` may be a function, which chooses one from the first table.
    Labels are read if `needs_label`, and rows without one are then skipped, unless
    `unlabelled`. A frame's `labels` and `weights` are given apart from it.
    `parts` are the files of a folder to read, by default all. `open_text` may be `Pipe`.
    """

    def __init__(
        self,
        source: str | Source,
        schema: Schema | Callable[[Source], Schema],
        options: FileOptions | None = None,
        *,
        notify: Notify = silent,
        needs_label: bool = True,
        labels: Labels | None = None,
        weights: np.ndarray | None = None,
        keep: list[str] | None = None,
        keep_digits: bool = False,
        parts: Sequence[str] | None = None,
        unlabelled: bool = False,
        open_text: Callable[[str, str], TextFile] = TextFile,
    ) -> None:
        self.options = options or FileOptions()
        _check_options(self.options)
        self.source = source
        self._schema = schema
        self.notify = notify
        self.needs_label = needs_label and labels is None
        self.labels, self.weights = labels, weights
        self.keep, self.keep_digits = keep, keep_digits
        self.unlabelled = unlabelled
        self.open_text = open_text
        if (
            isinstance(source, str)
            and not parts
            and (texts := texts_by_class(source, self.options.encoding))
        ):
            names = [*schema.features[:1], schema.label] if isinstance(schema, Schema) else [*texts]
            self.source = frame = Frame(names, list(map(arrow.from_strings, texts.values())))
            frame.types, frame.decisions = (
                ["text", "category"],
                ["a folder of texts for each class"],
            )
            parts = [source]
        self.parts = parts or (parts_of(source) if isinstance(source, str) else ["X"])
        self.part = self.parts[0]  # the one that is being read
        self.keep_option = "keep"  # what messages call the option that named those columns
        self.keeps_too: Callable[[str], bool] = lambda name: False  # beside the columns of `keep`
        self.kept_names: list[str] = []
        self.unit = "line"
        self.progress: float | None = None
        self.dropped = Counter[str]()

    @property
    def schema(self) -> Schema:
        """The schema, which is known once the first cells have been read."""
        if not isinstance(self._schema, Schema):
            raise NoRows("There is no row with a label to train on.")
        return self._schema

    @property
    def name(self) -> str:
        """What messages call the source."""
        return name_of(self.source if isinstance(self.source, str) else self.part)

    def __iter__(self) -> Iterator[Cells]:
        in_folder = isinstance(self.source, str) and self.part != self.source
        is_first = True
        for parts_done, part in enumerate(self.parts):
            self.part = part
            # Spark and Dask write a part for each partition, even for one without rows.
            skip_if_empty = contextlib.suppress(NoRows) if in_folder else contextlib.nullcontext()
            with naming(part), skip_if_empty, contextlib.closing(self._open()) as source:
                if in_folder and isinstance(source, Table) and not source.sample[0]:
                    continue
                if source.decisions and is_first:
                    self._announce(source)
                is_first = False
                self.unit = source.unit
                yield from self._read(source, parts_done)
        note_skipped(self.dropped, self.notify)

    def _read(self, source: Source, parts_done: int) -> Iterator[Cells]:
        jobs = self._jobs(source)
        for cells, dropped in _one_by_one(jobs, source) if source.is_live else in_order(jobs):
            if (share := source.progress) is not None:
                self.progress = (parts_done + share) / len(self.parts)
            if self.weights is not None:
                cells.weights = self.weights[cells.lines - 1]
            if self.labels:
                cells = replace(cells, labels=self.labels.take(cells.lines - 1))
                cells, dropped = _labelled(cells)
            self.dropped += dropped
            if len(cells):
                yield cells
        if isinstance(source, Table) and source.passed_over and not self.needs_label:
            lines = sorted(source.passed_over)
            shown = ", ".join(map(str, lines[:10])) + (", …" if lines[10:] else "")
            self.notify(
                f"Passed over {counted(len(lines), 'empty row')}, with no answer: {source.unit} "
                f"{shown}."
            )
        for remark in source.remarks():
            self.notify(remark)

    def open_now(self) -> None:
        """Replace the path of a single file with its open `Source`."""
        if self.parts == [self.source]:
            with naming(self.part):
                self.source = self._open()

    def _open(self) -> Source:
        """Open the part that is being read. One that decides the columns may be read again."""
        if isinstance(self.source, Source):
            return self.source
        source = self._open_part(self.source, self.part)
        if (
            isinstance(source, Table)
            and not isinstance(self._schema, Schema)
            and os.path.isfile(self.part)
        ):
            file = source.file if isinstance(source, TextTable) else None
            is_sampled = file and not (
                file.is_whole
                and file.head.count("\n") <= min(SAMPLE_ROWS, len(source.sample[0]) + 1)
            )
            if is_sampled or self.parts[1:] or isinstance(source, Indicated):
                parts = self.parts[:: 1 + len(self.parts) // CENSUS_PARTS]
                open_part = functools.partial(self._open_part, self.source)
                source.again = lambda: map(open_part, parts)
                source.size = sum(map(os.path.getsize, parts))
        return source

    def _open_part(self, folder: str, part: str) -> Source:
        options, schema = self.options, self._schema
        expected: list[str] = []
        is_sparse = False
        if isinstance(schema, Schema):
            expected = schema.features if schema.has_header else []
            is_sparse = bool(schema.columns("sparse"))
            if not (schema.has_header or schema.read_as("numbers")) and options.header is None:
                options = replace(options, header=False)  # among words, a few rows cannot show it
        request = ReadRequest(options, expected, self.keep_digits, may_lack_keys=is_sparse)
        if isinstance(schema, Schema):
            request = request._replace(decimal=schema.decimal)
        has_all_keys = "=" not in part.removeprefix(folder)  # or a folder supplies some
        if (
            isinstance(schema, Schema)
            and schema.has_header
            and schema.required is not None
            and has_all_keys
        ):
            request = request._replace(records=RecordReader(schema))
        source = open_file(part, request, self.open_text)
        if isinstance(source, Table):
            label = options.label or (schema.label if isinstance(schema, Schema) else None)
            return Indicated.around(Partitioned.around(source, folder, part), label)
        return source

    def _announce(self, source: Source) -> None:
        name = name_of(self.part)
        if len(self.parts) > 1:
            name += f" and {counted(len(self.parts) - 1, 'more file')}"
        self.notify(f"Reading {name}: {', '.join(source.decisions)}.")

    def _jobs(self, source: Source) -> Iterator[Job]:
        if isinstance(source, SparseRows):
            return self._sparse_jobs(source)
        assert isinstance(source, Table)
        return self._table_jobs(source)

    def _sparse_jobs(self, source: SparseRows) -> Iterator[Job]:
        if isinstance(self._schema, Schema) and self._schema != INDEXED:
            raise InputError("it is svmlight, but the model was trained on a table.")
        if self.keep or self.options.label:
            raise no_columns(self.keep_option if self.keep else "label")
        if not isinstance(self._schema, Schema):
            self._schema = self._schema(source)
        read_labels = LabelReader(self.schema.label_sep, str, self.unlabelled)

        def run(parse: Callable[[], Cells]) -> tuple[Cells, Counter[str]]:
            cells = parse()
            if not (self.needs_label and cells.labels):
                return cells, Counter()
            codes, sets = cells.labels
            written = [
                labels if labels and labels[1:] else "".join(labels or ()) for labels in sets
            ]
            cells.labels = read_labels.column(codes, written, cells.lines, source.unit)
            return (cells, Counter()) if self.unlabelled else _labelled(cells)

        return (functools.partial(run, parse) for parse in source.blocks())

    def _table_jobs(self, table: Table) -> Iterator[Job]:
        names, options = names_of(table), self.options
        if not isinstance(self._schema, Schema):
            self._schema = self._schema(table)
            names = names_of(table)  # it may have found more, in later rows
            places = {name: j for j, name in enumerate(names)}
        elif self._schema == INDEXED:
            raise InputError(
                f"the model was trained on svmlight data. Try {Option('format', 'svmlight')}."
            )
        else:
            places = match_schema(self._schema, table, options.label, self.needs_label, self.notify)
        kept = find_columns(self.keep, names, self.keep_option)
        spelt = [j for j, name in enumerate(names) if self.keeps_too(name)]
        self.kept_names = [names[j] for j in (*kept, *spelt)]
        missing = self.schema.missing if options.missing is None else options.missing
        schema = self.schema
        if schema.multi_label and options.label_sep not in (None, "none"):
            schema = replace(schema, label_sep=options.label_sep)
        convert = Converter(
            table, schema, places, missing, kept, self.keep_digits, self.unlabelled, spelt
        )
        return (
            functools.partial(lambda parse: convert(parse()), parse)
            for parse in table.blocks(convert.wanted)
        )


def _check_options(options: FileOptions) -> None:
    if options.format in SENTENCE_FORMATS:
        raise InputError(
            f"{Option('format', options.format)} is for a tagger, and this needs a table.", "format"
        )
    if options.format not in (None, *FORMATS):
        raise InputError(f"{Option('format')} must be one of {', '.join(FORMATS)}.", "format")
    if options.decimal not in (None, ".", ","):
        raise InputError(f"{Option('decimal')} must be . or ,", "decimal")
    if options.label_sep == "":
        raise InputError(f"{Option('label_sep')} cannot be empty.", "label_sep")
    if (options.skip_rows or 0) < 0:
        raise InputError(f"{Option('skip_rows')} cannot be negative.", "skip_rows")


def _one_by_one(jobs: Iterator[Job], source: Source) -> Iterator[tuple[Cells, Counter[str]]]:
    """Run each job before asking for the next, so that the source can recover from a bad row."""
    for job in jobs:
        try:
            yield job()
        except (InputError, UnicodeError) as error:
            source.recover(error)


def no_columns(option: str) -> InputError:
    return InputError(f"Sparse rows, as in svmlight, have no columns for {Option(option)} to name.")


def _labelled(cells: Cells) -> tuple[Cells, Counter[str]]:
    """Return the rows that have a label, and a count of the others."""
    assert cells.labels is not None
    missing = cells.labels.is_missing()
    labelled = cells.take(~missing) if missing.any() else cells
    return labelled, Counter({"": int(missing.sum())})


def note_skipped(dropped: Counter[str], notify: Notify) -> None:
    if dropped:
        notify(f"Skipped {counted(dropped.total(), 'row')} with no label.{about_missing(dropped)}")


def about_missing(dropped: Counter[str]) -> str:
    """A sentence on the labels that were read as missing, if any was not simply empty."""
    spellings = [word for word, _ in dropped.most_common() if word]
    if not spellings:
        return ""
    return (
        f" {listed(spellings)} was read as missing; to keep it as a class, use "
        f"{Option('missing', '')}."
    )


def name_of(part: str) -> str:
    return "standard input" if part == "-" else printable(part)


@contextlib.contextmanager
def naming(part: str) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except (InputError, UnicodeError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"{name_of(part)}: {error}") from None
