"""Weka's ARFF, with dense or sparse rows.

SciPy's reader has no strings and no sparse rows, and liac-arff no dates; neither can stream.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa

from ..._base.errors import InputError
from ..._base.text import Option, counted, quoted
from ..._runtime.spelling import MISSING
from ..files.text_file import TextFile, TextTable
from ..limits import require_few_columns
from ..table import (
    SAMPLE_CELLS,
    SAMPLE_ROWS,
    CellBlock,
    DeclaredType,
    ReadRequest,
    Wanted,
    block_of,
)
from .delimited import parse_plain

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""\s*(?:({_QUOTED}|[^\s,{{}}%'"][^\s,{{}}%]*+|[,{{}}])|%.*|$)""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_TYPES: dict[str, DeclaredType] = {"numeric": "number", "real": "number", "integer": "number"}
_TYPES |= {"{": "category", "string": "string", "date": "date"}


def _tokens(line_number: int, line: str) -> list[str]:
    """Split a line into values as written, commas and braces, up to any comment."""
    tokens, position = [], 0
    while (match := _TOKEN.match(line, position)) and match[1]:
        tokens.append(match[1])
        position = match.end()
    if not match:
        raise InputError(f"line {line_number} opens a quote that is not closed.")
    return tokens


def _unquoted(token: str) -> str:
    """Return a token's value, which is "" for the ? that marks a missing one."""
    if token[0] not in "'\"":
        return "" if token == "?" else token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


class Arff(TextTable):
    """An ARFF file, whose attributes declare the columns' names and types."""

    def __init__(self, file: TextFile, request: ReadRequest) -> None:
        self.decisions = [f"ARFF ({Option('format')})"]
        self.file = file
        self.decimal = "."
        self.names = []
        self.zeros: list[str] = []  # what a sparse row means by leaving a column out
        self.declared: dict[int, set[str]] = {}  # the values that each nominal column may have
        lines = file.head_lines(len(file.head))
        data_line = self._read_attributes(lines)
        require_few_columns(len(self.names))
        self.first_line = data_line + 1
        # MEKA's relation says how many of the first attributes, or of the last, are labels.
        if meka := re.search(
            r"(?im)^@relation.*\s-C (-?[1-9]\d{0,5})\b", "".join(lines[:data_line])
        ):
            count = int(meka[1])
            self.stated_label = ",".join(self.names[:count] if count > 0 else self.names[count:])
        if any(values.intersection(MISSING[1:]) for values in self.declared.values()):
            self.missing = [""]  # a declared NA is a value, and a bare ? has become ""
        sample_rows = min(SAMPLE_ROWS, 100 + SAMPLE_CELLS // len(self.names))
        head = self._one_by_one(lines[data_line : data_line + sample_rows], self.first_line)
        self.sample = [[cell.strip() for cell in column.to_pylist()] for column in head.columns]

    def _read_attributes(self, lines: list[str]) -> int:
        """Note each column's name, type and values. Returns the number of the line @data."""
        types: list[DeclaredType] = []
        for line_number, line in enumerate(lines, 1):
            tokens = _tokens(line_number, line)
            if not tokens:
                continue
            keyword, rest = tokens[0].lower(), tokens[1:]
            if keyword == "@data" and self.names:
                self.types = types
                return line_number
            if keyword == "@relation":
                continue
            if keyword != "@attribute" or len(rest) < 2 or rest[1].lower() not in _TYPES:
                raise InputError(
                    f"line {line_number} is not an ARFF attribute of type numeric, string, date "
                    f"or {{…}}: {quoted(line.strip())}."
                )
            kind = _TYPES[rest[1].lower()]
            if kind == "category":
                listing = rest[2:]
                values = {_unquoted(token).strip() for token in listing if token not in ",}"}
                self.declared[len(self.names)] = {"", *values}
                self.zeros.append(_unquoted(listing[0]) if listing else "")
            else:
                self.zeros.append("0" if kind == "number" else "")
            self.names.append(_unquoted(rest[0]))
            types.append(kind)
        raise InputError("it has no line @data after its attributes, so it is not ARFF.")

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], CellBlock]]:
        for line, text in self.file.pieces(self.first_line):
            lines = text.split("\n")[:-1] if "{" in text else []
            if len(lines) * len(self.names) <= SAMPLE_CELLS:
                yield functools.partial(self._parse, line, text, wanted)
                continue
            step = 1 + SAMPLE_CELLS // len(self.names)  # sparse rows grow when they are filled in
            for first in range(0, len(lines), step):
                yield functools.partial(self._one_by_one, lines[first : first + step], line + first)

    def _parse(self, line: int, text: str, wanted: Wanted) -> CellBlock:
        is_plain = not any(mark in text for mark in ("'", '"', "{", "%", "?", ",,"))
        block = parse_plain(line, text, len(self.names), wanted) if is_plain else None
        return self._checked(block) if block else self._one_by_one(text.split("\n"), line)

    def _checked(self, block: CellBlock) -> CellBlock:
        """Return the block, unless a nominal column has a value that was not declared."""
        for j, values in self.declared.items():
            column = block.columns[j]
            if column.type == pa.float64():  # the user has made it numeric
                continue
            cells = column.unique().to_pylist()
            if undeclared := [cell for cell in cells if (cell or "").strip() not in values]:
                line = block.lines[column.to_pylist().index(undeclared[0])]
                raise InputError(
                    f"line {line}: {quoted(undeclared[0].strip())} is not among the values that "
                    f"the attribute {quoted(self.names[j])} declares."
                )
        return block

    def _one_by_one(self, lines: Iterable[str], first: int) -> CellBlock:
        """Parse lines of any kind: with quotes, comments, missing values or sparse rows."""
        tokenised = [
            (line, tokens)
            for line, text in enumerate(lines, first)
            if (tokens := _tokens(line, text))
        ]
        rows = [
            self._row(line, [token for token in tokens if token != ","])
            for line, tokens in tokenised
        ]
        return self._checked(block_of(rows, [line for line, _ in tokenised], len(self.names)))

    def _row(self, line: int, tokens: list[str]) -> list[str]:
        """Return the cells of a dense or a sparse row."""
        width = len(self.names)
        if "{" in tokens[1:]:
            raise InputError(
                f"line {line} gives its row a weight, in braces. Weights are not read."
            )
        if tokens[0] != "{":
            if len(tokens) != width:
                values = counted(len(tokens), "value")
                raise InputError(f"line {line} has {values}, where the header has {width}.")
            return list(map(_unquoted, tokens))
        places, sparse_values = tokens[1:-1:2], tokens[2:-1:2]  # {place value, place value, …}
        is_whole = tokens[-1] == "}" and len(set(places)) == len(places) == len(sparse_values)
        if not is_whole or not all(
            re.fullmatch("[0-9]{1,9}", j) and int(j) < width for j in places
        ):
            raise InputError(f"line {line} is not a sparse row of different indices below {width}.")
        row = self.zeros.copy()
        for j, value in zip(places, sparse_values, strict=True):
            row[int(j)] = _unquoted(value)
        return row
