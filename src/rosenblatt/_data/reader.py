"""The one reader: any file, folder or frame in, batches of cells out."""

import contextlib
import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from .._text import counted, printable
from . import svmlight
from .cells import Cells
from .columnar import from_frame, from_parquet
from .convert import Converter
from .delimited import Delimited
from .options import FORMATS, ColumnOptions, FileOptions
from .partitioned import Partitioned, parts_of
from .schema import Notify, Schema, decide_schema, find_columns, match_schema, names_of
from .table import Table
from .text_file import TextFile

T = TypeVar("T")
THREADS = 2  # blocks parsed at once; memory grows with it
INDEXED = Schema([], False, None, [], [], [])
_SUFFIXES = dict.fromkeys([".svm", ".svmlight", ".libsvm"], "svmlight")
_SUFFIXES |= {".xlsx": "xlsx", ".xlsm": "xlsx", ".parquet": "parquet", ".pq": "parquet"}
_UNREAD = (".xls", ".xlsb", ".ods", ".json", ".jsonl", ".ndjson", ".arff", ".zip", ".bz2", ".xz")


class Reader:
    """Iterate over it once. Without a `schema`, the first file decides one.

    Labels are read if `needs_label`, and rows without one are then skipped.
    """

    def __init__(
        self,
        source: Any,
        options: FileOptions,
        columns: ColumnOptions | None = None,
        *,
        schema: Schema | None = None,
        notify: Notify = lambda message: None,
        needs_label: bool = True,
        keep: list[str] | None = None,
        keep_digits: bool = False,
        parts: Sequence[str] | None = None,
    ) -> None:
        if options.format not in (None, *FORMATS):
            raise ValueError(f"--format must be one of {', '.join(FORMATS)}.")
        if options.decimal not in (None, ".", ","):
            raise ValueError("--decimal must be . or ,")
        if (options.skip_rows or 0) < 0:
            raise ValueError("--skip-rows cannot be negative.")
        self.source, self.options, self.columns = source, options, columns or ColumnOptions()
        self.schema, self.notify, self.needs_label = schema, notify, needs_label
        self.keep, self.keep_digits = keep, keep_digits
        self.parts = parts or (parts_of(source) if isinstance(source, str) else [source])
        self.kept_names: list[str] = []
        self.unit, self.part = "line", self.parts[0]
        self.progress: float | None = None
        self.dropped = 0

    def __iter__(self) -> Iterator[Cells]:
        for done, self.part in enumerate(self.parts):  # noqa: B020
            with _naming(self.part), contextlib.closing(self._open()) as opened:
                jobs = (
                    self._svmlight_jobs(opened)
                    if isinstance(opened, TextFile)
                    else self._table_jobs(opened)
                )
                for cells, dropped in in_order(jobs):
                    share = opened.progress
                    self.progress = None if share is None else (done + share) / len(self.parts)
                    self.dropped += dropped
                    if len(cells):
                        yield cells
        note_skipped(self.dropped, self.notify)

    def _open(self) -> Table | TextFile:
        path, options = self.part, self.options
        if not isinstance(path, str):
            return from_frame(path)
        suffix = Path(path.lower().removesuffix(".gz")).suffix
        if suffix in _UNREAD and not options.format:
            raise ValueError(f"{suffix} files are not read. Save it as CSV, xlsx or Parquet.")
        kind = options.format or _SUFFIXES.get(suffix)
        if path == "-" and kind in ("xlsx", "parquet"):
            raise ValueError(f"{kind} cannot be read from a pipe. Name the file.")
        schema = self.schema
        expected = schema.features if schema and schema.has_header else []
        if schema and not (schema.has_header or schema.numeric) and options.header is None:
            options = replace(options, header=False)  # among words, a few rows cannot show it
        table: Table
        if kind == "parquet":
            table = from_parquet(path)
        elif kind == "xlsx":
            from .workbook import Workbook

            table = Workbook(path, options, expected)
        else:
            file = TextFile(path, options.encoding)
            try:
                by_content = not (kind or options.sep) and suffix not in (".csv", ".tsv")
                if kind == "svmlight" or (by_content and svmlight.looks_like_svmlight(file)):
                    return file
                table = Delimited(file, options, expected)
            except BaseException:
                file.close()
                raise
        return Partitioned.around(table, self.source, path)

    def _announce(self, decisions: Iterable[str]) -> None:
        if self.part == self.parts[0]:
            more = f" and {counted(len(self.parts) - 1, 'more file')}" * (len(self.parts) > 1)
            self.notify(f"Reading {_name(self.part)}{more}: {', '.join(decisions)}.")

    def _svmlight_jobs(self, file: TextFile) -> Iterator[Callable[[], tuple[Cells, int]]]:
        if self.schema not in (None, INDEXED):
            raise ValueError("it is svmlight, but the model was trained on a table.")
        named = vars(self.columns) | {
            "keep": self.keep,
            "label": self.options.label,
            "merge_labels": None,
        }
        if flags := [name for name, value in named.items() if value]:
            raise ValueError(f"it is svmlight, which has no columns for --{flags[0]} to name.")
        self.schema = INDEXED
        self._announce(["svmlight (--format), with values as written"])

        def run(parse: Callable[[], Cells]) -> tuple[Cells, int]:
            cells = parse()
            assert cells.labels is not None
            if not self.needs_label or "" not in cells.labels.words:
                return cells, 0
            labelled = cells.labels.codes != cells.labels.words.index("")
            return cells.take(labelled), int((~labelled).sum())

        for parse in svmlight.jobs(file, self.options.skip_rows or 0, self.keep_digits):
            yield lambda parse=parse: run(parse)  # type: ignore[misc]

    def _table_jobs(self, table: Table) -> Iterator[Callable[[], tuple[Cells, int]]]:
        if self.schema == INDEXED:
            raise ValueError("the model was trained on svmlight data. Try --format svmlight.")
        if isinstance(self.part, str):
            self._announce(table.decisions)
        names, self.unit = names_of(table), table.unit
        if self.schema is None:
            self.schema = decide_schema(table, self.options, self.columns, self.notify)
            places = {name: j for j, name in enumerate(names)}
        else:
            places = match_schema(
                self.schema, table, self.options.label, self.needs_label, self.notify
            )
        kept = find_columns(self.keep, names, "--keep")
        self.kept_names = [names[j] for j in kept]
        missing = self.schema.missing if self.options.missing is None else self.options.missing
        convert = Converter(table, self.schema, places, missing, kept, self.keep_digits)
        for parse in table.blocks(convert.numeric):
            yield lambda parse=parse: convert(parse())  # type: ignore[misc]


def note_skipped(rows: int, notify: Notify) -> None:
    if rows:
        notify(f"Skipped {counted(rows, 'row')} with no label.")


def in_order(jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Run a few jobs ahead on threads."""
    running: deque[Future[T]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _name(part: Any) -> str:
    if not isinstance(part, str):
        return "the data frame"
    return "standard input" if part == "-" else printable(part)


@contextlib.contextmanager
def _naming(part: Any) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except (ValueError, csv.Error, pa.ArrowException) as error:
        raise ValueError(f"{_name(part)}: {error}") from None
