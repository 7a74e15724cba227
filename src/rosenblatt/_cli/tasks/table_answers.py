"""`predict` on a table: writing its answers, or the rows that are of one class."""

import functools
import io
from collections.abc import Callable, Iterator

from ..._base.errors import InputError
from ..._base.text import Notify, counted, listed, quoted
from ..._core.models.matrices import Matrix
from ..._core.training.monitor import Monitor
from ..._io.files.pipe import Pipe, is_pipe
from ..._io.formats.registry import FORMATS, format_by_name, format_by_suffix
from ..._io.reader import Reader
from ..._io.table import Source
from ..._runtime.targets import has_class
from ..._tables.console import Console
from ..._tables.features.drift import Drift
from ..._tables.features.encoders.base import Unmatched
from ..._tables.features.encoding import Encoding, Rows
from ..._tables.model import TableClassifier
from ..._tables.saving.saved import Saved
from ..writing.output import byte_destination, destination, table_suffix
from ..writing.writers import writer_for
from .base import Predicting
from .table_predictions import Predictions


class Answering:
    """One run of `predict`, on all its data or, with `part`, on one file of a folder."""

    def __init__(
        self, saved: Saved, request: Predicting, notify: Notify, part: str | None = None
    ) -> None:
        self.saved = saved
        self.request = request
        self.encoding = saved.table_encoding()
        self.notify = notify
        self.rows = 0
        self.kept_rows = 0  # that --only has let through
        self.reader = Reader(
            request.data,
            self.encoding.schema,
            request.file,
            notify=notify,
            needs_label=False,
            keep=request.keep,
            parts=[part] if part else None,
        )

    def run(self, output: str | None, monitor: Monitor) -> None:
        if self.request.only is None:
            self._write_predictions(output, monitor)
        else:
            self._write_rows_of(class_named(self.request.only, self.encoding), output, monitor)

    def _batches(self, monitor: Monitor) -> Iterator[tuple[Rows, Matrix]]:
        """Yield each batch with its features. At the end, report what the model does not know."""
        console = Console(self.notify, self.notify)
        for rows, X in TableClassifier(self.saved).map_features(lambda X: X, self.reader, console):
            self.rows += len(rows)
            yield rows, X
            share_read = self.reader.progress  # None if the size is unknown
            monitor.advance(share_read or 0, share_read and 1)

    def _write_predictions(self, output: str | None, monitor: Monitor) -> None:
        request, reader = self.request, self.reader
        first_fault: str | None = None
        with destination(output) as out:
            writer = writer_for(out, table_suffix(output), request.as_json, request.jsonl)
            predictions = Predictions(self.saved, self.encoding, writer, request)

            def answer(rows: Rows, X: Matrix) -> None:
                predictions.write(X, reader.kept_names, rows.kept)
                out.flush()

            def answer_fault(fault: str) -> None:
                nonlocal first_fault
                if first_fault is None:
                    first_fault = fault
                writer.write_error([*reader.kept_names, *predictions.names], fault)
                out.flush()

            if is_pipe(request.data) and output in (None, "-") and not request.as_json:
                reader.open_text = functools.partial(Pipe, skip=answer_fault)
                self._answer_live(answer)
            else:
                for rows, X in self._batches(monitor):
                    predictions.write(X, reader.kept_names, rows.kept)
            writer.finish([*reader.kept_names, *predictions.names])
        if first_fault is not None:
            raise InputError(
                f"Some lines got an error in place of an answer. The first: {first_fault}"
            )

    def _answer_live(self, answer: Callable[[Rows, Matrix], None]) -> None:
        """Answer each piece of a pipe before reading the next. A bad row does not end the run."""
        unmatched = Unmatched(Drift())
        self.reader.open_now()
        for cells in self.reader:
            try:
                rows = self.encoding.prepare(cells)
                answer(rows, self.encoding.matrix(rows, unmatched))
            except InputError as error:
                assert isinstance(self.reader.source, Source)
                self.reader.source.recover(error)
        unmatched.report(self.notify)

    def _write_rows_of(self, wanted: int, output: str | None, monitor: Monitor) -> None:
        """Copy, unchanged, the rows that are predicted to be of the class `wanted`."""
        from ..._io.files.kept_rows import KeptLines, KeptParquetRows

        reader = self.reader
        file = self.request.file
        in_format = file.format or format_by_name(reader.part)
        if in_format and FORMATS[in_format].binary and in_format != "parquet":
            raise InputError(
                f"--only copies rows of text files and Parquet, and not of {in_format}."
            )
        if str(output).lower().endswith(".zip"):
            raise InputError(
                f"{output}: .zip files are not written. Name it .gz, or leave .zip off."
            )
        out_format = format_by_suffix(output or "")
        if in_format and out_format and out_format != in_format:
            raise InputError(
                f"--only keeps the rows' own format, {in_format}. Do not name it {output}."
            )
        with byte_destination(output) as out:
            kept: KeptParquetRows | KeptLines
            if in_format == "parquet":
                kept = KeptParquetRows(out, reader.part)
            else:
                kept = KeptLines(out, file.encoding)
                reader.open_text = kept.open
            for rows, X in self._batches(monitor):
                if reader.unit != "line" and in_format != "parquet":
                    raise InputError(
                        "--only copies lines, and these rows are not on lines of their own."
                    )
                is_kept = has_class(self.saved.model.classify(X), wanted)
                kept.add(rows.lines, is_kept)
                self.kept_rows += int(is_kept.sum())
            kept.finish()

    def summary(self) -> str | None:
        """A sentence on how many rows --only kept. None without that flag."""
        if self.request.only is None:
            return None
        return f"Kept {self.kept_rows:,} of {counted(self.rows, 'row')}."


def check_request(saved: Saved, request: Predicting) -> None:
    """Refuse what the model cannot give, before any part has been read."""
    encoding = saved.table_encoding()
    unused_writer = writer_for(io.StringIO(), "", as_json=False, jsonl=True)
    Predictions(saved, encoding, unused_writer, request)  # making it checks the flags
    if request.only is not None:
        class_named(request.only, encoding)


def class_named(name: str, encoding: Encoding) -> int:
    """The place, among the model's classes, of the one that --only names."""
    place = encoding.find_class(name.strip())
    if place < 0:
        raise InputError(f"--only: {quoted(name)} is not among {listed(encoding.labels, 30)}.")
    return place
