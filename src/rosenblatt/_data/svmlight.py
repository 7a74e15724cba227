"""The svmlight format: `label index:value … # comment`. An index is a name, not a position."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .._models.matrices import csr
from .._text import quoted
from .cells import Cells, Words
from .spelling import PLAIN
from .table import values
from .text_file import TextFile

WIDTH = 2**63 - 1  # indices stay below this
_ENTRY = re.compile(rf"([0-9]{{1,19}}):({PLAIN.pattern})")
_ROW = re.compile(r"\s*[^\s,;:]+(\s+qid:\d+)?(\s+\d+:[^\s,;:]+)+\s*")
_QUERY = re.compile(r"qid:[0-9]+(\s+|$)")


def looks_like_svmlight(file: TextFile) -> bool:
    rows = [row for line in file.head_lines(20) if (row := line.partition("#")[0].strip())]
    rows = [row for row in rows if len(row.split(None, 1)) > 1]
    return bool(rows) and bool(_ROW.fullmatch(rows[0]))


def jobs(file: TextFile, skip: int, keep_digits: bool) -> Iterator[Callable[[], Cells]]:
    for line, text in file.pieces(skip + 1):
        yield functools.partial(parse, line, text, keep_digits)


def parse(first_line: int, text: str, keep_digits: bool = False) -> Cells:
    lines, labels, bodies, commented = [], [], [], "#" in text
    for at, line in enumerate(text.split("\n"), first_line):
        parts = (line.partition("#")[0] if commented else line).split(None, 1)
        if not parts:
            continue
        label, body = ("", " ".join(parts)) if ":" in parts[0] else (parts[0], "".join(parts[1:]))
        if "," in label:
            raise ValueError(f"line {at} has several labels, {quoted(label)}; a row takes one.")
        lines.append(at)
        labels.append(label)
        bodies.append(
            body[query.end() :] if body[:1] == "q" and (query := _QUERY.match(body)) else body
        )

    starts = np.cumsum([0, *(body.count(":") for body in bodies)])
    entries = _by_arrow(bodies)
    if entries is None or len(entries[0]) != starts[-1]:
        entries = _one_by_one(lines, bodies)
    X = csr((entries[1], entries[0], starts), shape=(len(lines), WIDTH))
    if not X.has_canonical_format:
        X = X.copy()
        X.sort_indices()
        rows = np.repeat(np.arange(len(lines)), np.diff(starts))
        twice = np.flatnonzero((np.diff(X.indices) == 0) & (np.diff(rows) == 0))
        if len(twice):
            raise ValueError(f"line {lines[rows[twice[0]]]} has index {X.indices[twice[0]]} twice.")
    places: dict[str, int] = {}
    codes = np.array([places.setdefault(label, len(places)) for label in labels], np.int32)
    cells = Cells(
        np.array(lines, np.int64), np.empty((0, len(lines))), [], X, Words(codes, list(places))
    )
    if keep_digits:
        cells.written = [Words(np.arange(len(bodies)), bodies)]
    return cells


def _by_arrow(bodies: list[str]) -> tuple[np.ndarray, np.ndarray] | None:
    """With one entry to a line, the entries are a two-column CSV."""
    data = "\n".join(bodies).encode().replace(b" ", b"\n")
    if b"x" in data or b"X" in data:  # Arrow would read hexadecimal
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=["i", "x"]
            ),
            pyarrow.csv.ParseOptions(delimiter=":", quote_char=False),
            pyarrow.csv.ConvertOptions(
                column_types={"i": pa.uint64(), "x": pa.float64()}, null_values=[]
            ),
        ).combine_chunks()
    except pa.ArrowInvalid:
        return None
    if not table.num_rows:
        return None
    indices, numbers = (
        values(table["i"].chunk(0), np.uint64),
        values(table["x"].chunk(0), np.float64),
    )
    if indices.max() >= WIDTH or not np.isfinite(numbers).all():
        return None
    return indices.view(np.int64), numbers


def _one_by_one(lines: list[int], bodies: list[str]) -> tuple[Any, Any]:
    indices, numbers = [], []
    for at, body in zip(lines, bodies, strict=True):
        for token in body.split():
            entry = _ENTRY.fullmatch(token)
            if not entry or int(entry[1]) >= WIDTH or not np.isfinite(float(entry[2])):
                raise ValueError(
                    f"line {at}: {quoted(token)} is not index:value, with a whole index from 0 "
                    "and a finite value."
                )
            indices.append(int(entry[1]))
            numbers.append(float(entry[2]))
    return np.array(indices, np.int64), np.array(numbers, np.float64)
