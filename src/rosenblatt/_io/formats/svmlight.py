"""The svmlight format: `label index:value … # comment`. An index is a name, not a position."""

import functools
import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..._base.errors import InputError
from ..._base.text import Option, quoted
from ..._core.models.matrices import csr
from ..._runtime.spelling import PLAIN
from ..columns import arrow
from ..columns.cells import Cells, Words
from ..columns.labels import Labels, numbered
from ..files.text_file import TextFile, TextSource
from ..table import SAMPLE_ROWS, ReadRequest, SparseRows

WIDTH = 2**63 - 1  # indices stay below this
SMALL = 2**20  # characters: so few are parsed sooner than Numba starts
_ENTRY = re.compile(rf"([0-9]{{1,19}}):({PLAIN.pattern})")
_ROW = re.compile(r"[^\s,;:]+(,\s?\d+)*(\s+qid:\d+)?(\s+\d+\s?:\s*[^\s,;:]+)+")
_LABELS = re.compile(r"\s*[^\s:#]+,")
_COUNTS = re.compile(r"\d+ \d+( \d+)?\s*")  # a first line with the rows, features and labels
_QUERY = re.compile(r"qid:[0-9]+")


def looks_like_svmlight(lines: list[str]) -> bool:
    """Whether the first lines look like svmlight.

    It allows typos that the parser refuses by line, or the file would be read as a table.
    """
    uncommented = (line.partition("#")[0].strip() for line in lines)
    rows = [row for row in uncommented if len(row.split(None, 1)) > 1]
    rows = rows[1:] if rows and _COUNTS.fullmatch(rows[0]) else rows
    matches = [bool(_ROW.fullmatch(row)) for row in rows[:20]]
    return any(matches[:1]) or (len(matches) > 2 and all(matches[1:]) and ":" in rows[0])


class Svmlight(TextSource, SparseRows):
    """A file of sparse rows in the svmlight format."""

    def __init__(self, file: TextFile, request: ReadRequest) -> None:
        self.decisions = [f"svmlight ({Option('format')}), with values as written"]
        self.file = file
        self.skip = request.options.skip_rows or 0
        self.skip += any(map(_COUNTS.fullmatch, file.head_lines(self.skip + 1)[self.skip :]))
        self.keep_digits = request.keep_digits

    def has_label_lists(self, column: int | None) -> bool:
        lines = self.file.head_lines(self.skip + SAMPLE_ROWS)[self.skip :]
        return any(_LABELS.match(line) for line in lines)

    def blocks(self) -> Iterator[Callable[[], Cells]]:
        for line, text in self.file.pieces(self.skip + 1):
            yield functools.partial(parse, line, text, self.keep_digits)


class ParsedRows(NamedTuple):
    """What either parser makes of a piece of text."""

    lines: np.ndarray
    labels: Words
    entries: tuple[np.ndarray, np.ndarray, np.ndarray]  # values, indices and starts, as in CSR
    written: list[Words]  # each row's entries, as they were written


def parse(first_line: int, text: str, keep_digits: bool = False) -> Cells:
    """Parse a piece of text, with the compiled parser if it is large."""
    rows = _compiled(first_line, text) if len(text) > SMALL and not keep_digits else None
    lines, labels, entries, written = rows or _one_by_one(first_line, text)
    X = csr(entries, shape=(len(lines), WIDTH))
    if not X.has_canonical_format:
        X.sort_indices()
        entry_lines = np.repeat(lines, np.diff(X.indptr))
        twice = np.flatnonzero((np.diff(X.indices) == 0) & (np.diff(entry_lines) == 0))
        if len(twice):
            raise InputError(f"line {entry_lines[twice[0]]} has index {X.indices[twice[0]]} twice.")
    sets = [tuple(word.split(",")) if word else None for word in labels.words]
    return Cells(
        lines, Labels(labels.codes, sets), entries=X, written=written if keep_digits else []
    )


def _compiled(first_line: int, text: str) -> ParsedRows | None:
    """Parse with the compiled scanner. Returns None if anything is unusual, or wrong."""
    from ..compiled.svmlight import COLON, GAVE_UP, NEWLINE, ScannedRows, scan

    data = text.encode()
    text_bytes = np.frombuffer(data, np.uint8)
    most_rows, most_entries = (np.count_nonzero(text_bytes == mark) for mark in (NEWLINE, COLON))
    scanned = ScannedRows(
        rows=np.empty((most_rows, 3), np.int64),
        starts=np.empty(most_rows + 1, np.int64),
        indices=np.empty(most_entries, np.int64),
        values=np.empty(most_entries),
        left=np.empty(most_entries, np.int32),
        left_text=np.empty_like(text_bytes),
        left_starts=np.empty(most_entries + 1, np.int32),
    )
    count, left_over = scan(text_bytes, scanned)
    if count == GAVE_UP:
        return None
    if left_over:  # values that the scanner cannot round exactly, which Arrow reads
        buffers = [None, pa.py_buffer(scanned.left_starts), pa.py_buffer(scanned.left_text)]
        numbers = arrow.to_numbers(
            pa.Array.from_buffers(pa.string(), left_over, buffers).cast(pa.float64()), float
        )
        if not np.isfinite(numbers).all():
            return None
        scanned.values[scanned.left[:left_over]] *= numbers
    lines, label_starts, label_stops = scanned.rows[:count].T
    codes, labels = numbered(
        [
            data[start:stop]
            for start, stop in zip(label_starts.tolist(), label_stops.tolist(), strict=True)
        ]
    )
    words = [label.decode() for label in labels]
    if any(re.search(r",$|\s", word) for word in words):
        return None
    size = scanned.starts[count]
    entries = scanned.values[:size], scanned.indices[:size], scanned.starts[: count + 1]
    return ParsedRows(first_line + lines, Words(codes, words), entries, [])


def _one_by_one(first_line: int, text: str) -> ParsedRows:
    """Parse in plain Python. This defines the format, and names what is wrong."""
    lines, labels, bodies = [], [], []  # by row
    numbers, indices = [], []  # by entry
    starts = [0]
    for line_number, line in enumerate(text.split("\n"), first_line):
        tokens = line.partition("#")[0].split()
        if not tokens:
            continue
        label = "" if ":" in tokens[0] else tokens.pop(0)
        while label.endswith(",") and tokens and ":" not in tokens[0]:
            label += tokens.pop(0)
        if tokens and _QUERY.fullmatch(tokens[0]):
            del tokens[0]
        for token in tokens:
            entry = _ENTRY.fullmatch(token)
            if not entry or int(entry[1]) >= WIDTH or not math.isfinite(float(entry[2])):
                raise InputError(
                    f"line {line_number}: {quoted(token)} is not index:value, with a whole index "
                    "from 0 and a finite value."
                )
            indices.append(int(entry[1]))
            numbers.append(float(entry[2]))
        lines.append(line_number)
        labels.append(label)
        bodies.append(" ".join(tokens))
        starts.append(len(indices))
    entries = np.array(numbers, float), np.array(indices, np.int64), np.array(starts, np.int64)
    written = [Words(np.arange(len(bodies)), bodies)]
    return ParsedRows(np.array(lines, np.int64), Words(*numbered(labels)), entries, written)
