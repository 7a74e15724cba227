"""The one reader: any file, folder or frame in, batches of cells out."""

import contextlib
import csv
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from .._options import FORMATS, FileOptions
from .._text import Notify, counted, printable, silent
from .cells import Cells, Words
from .convert import Converter
from .folders import Partitioned, parts_of
from .formats import open_file
from .schema import INDEXED, Schema, find_columns, match_schema, names_of
from .table import Source, SparseRows, Table
from .threads import in_order

Job = Callable[[], tuple[Cells, int]]  # gives some cells, and how many rows had no label


class Reader:
    """Iterate over it once. `schema` may be a function, which chooses one from the first table.

    Labels are read if `needs_label`, and rows without one are then skipped. A frame's `labels`
    are given apart from it.
    """

    def __init__(
        self,
        source: str | Source,
        schema: Schema | Callable[[Table], Schema],
        options: FileOptions | None = None,
        *,
        notify: Notify = silent,
        needs_label: bool = True,
        labels: Words | None = None,
        keep: list[str] | None = None,
        keep_digits: bool = False,
        parts: Sequence[str] | None = None,
    ) -> None:
        self.options = options = options or FileOptions()
        if options.format not in (None, *FORMATS):
            raise ValueError(f"`format=` must be one of {', '.join(FORMATS)}.")
        if options.decimal not in (None, ".", ","):
            raise ValueError("`decimal=` must be . or ,")
        if (options.skip_rows or 0) < 0:
            raise ValueError("`skip_rows=` cannot be negative.")
        self.source, self._schema, self.notify = source, schema, notify
        self.needs_label, self.labels = needs_label and labels is None, labels
        self.keep, self.keep_digits = keep, keep_digits
        self.parts = parts or (parts_of(source) if isinstance(source, str) else ["X"])
        self.kept_names: list[str] = []
        self.unit, self.part = "line", self.parts[0]
        self.progress: float | None = None
        self.dropped = 0

    @property
    def schema(self) -> Schema:
        """Known once the first cells have been read."""
        assert isinstance(self._schema, Schema)
        return self._schema

    def __iter__(self) -> Iterator[Cells]:
        for done, self.part in enumerate(self.parts):  # noqa: B020
            with _naming(self.part), contextlib.closing(self._open()) as source:
                self.unit = source.unit
                if source.decisions and not done:
                    self._announce(source)
                for cells, dropped in in_order(self._jobs(source)):
                    share = source.progress
                    self.progress = None if share is None else (done + share) / len(self.parts)
                    self.dropped += dropped
                    if self.labels:
                        cells = replace(cells, labels=self.labels.take(cells.lines - 1))
                        cells, dropped = _labelled(cells)
                        self.dropped += dropped
                    if len(cells):
                        yield cells
        note_skipped(self.dropped, self.notify)

    def _open(self) -> Source:
        if isinstance(self.source, Source):
            return self.source
        options, expected = self.options, []
        if isinstance(schema := self._schema, Schema):
            expected = schema.features if schema.has_header else []
            if not (schema.has_header or schema.read_as("numbers")) and options.header is None:
                options = replace(options, header=False)  # among words, a few rows cannot show it
        source = open_file(self.part, options, expected, self.keep_digits)
        if isinstance(source, Table):
            return Partitioned.around(source, self.source, self.part)
        return source

    def _announce(self, source: Source) -> None:
        name = _name(self.part)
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
            raise ValueError("it is svmlight, but the model was trained on a table.")
        if self.keep or self.options.label:
            raise no_columns("keep" if self.keep else "label")
        self._schema = INDEXED

        def run(parse: Callable[[], Cells]) -> tuple[Cells, int]:
            return _labelled(parse()) if self.needs_label else (parse(), 0)

        return (functools.partial(run, parse) for parse in source.blocks())

    def _table_jobs(self, table: Table) -> Iterator[Job]:
        names, options = names_of(table), self.options
        if not isinstance(self._schema, Schema):
            self._schema = self._schema(table)
            places = {name: j for j, name in enumerate(names)}
        elif self._schema == INDEXED:
            raise ValueError("the model was trained on svmlight data. Try `format='svmlight'`.")
        else:
            places = match_schema(self._schema, table, options.label, self.needs_label, self.notify)
        kept = find_columns(self.keep, names, "keep")
        self.kept_names = [names[j] for j in kept]
        missing = self.schema.missing if options.missing is None else options.missing
        convert = Converter(table, self.schema, places, missing, kept, self.keep_digits)
        return (
            functools.partial(lambda parse: convert(parse()), parse)
            for parse in table.blocks(convert.numeric)
        )


def no_columns(option: str) -> ValueError:
    return ValueError(f"Sparse rows, as in svmlight, have no columns for `{option}=` to name.")


def _labelled(cells: Cells) -> tuple[Cells, int]:
    assert cells.labels is not None
    missing = cells.labels.is_missing()
    return cells.take(~missing) if missing.any() else cells, int(missing.sum())


def note_skipped(rows: int, notify: Notify) -> None:
    if rows:
        notify(f"Skipped {counted(rows, 'row')} with no label.")


def _name(part: str) -> str:
    return "standard input" if part == "-" else printable(part)


@contextlib.contextmanager
def _naming(part: str) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except (ValueError, csv.Error, pa.ArrowException) as error:
        raise ValueError(f"{_name(part)}: {error}") from None
