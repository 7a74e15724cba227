"""JSON Lines: one object on each line, whose keys are the columns.

Arrow parses a piece whose values have the types of the first rows'. Any other piece goes through
the `json` module, which is slower but knows each row's line.
"""

import contextlib
import functools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from ..._base.errors import InputError
from ..._base.text import NESTED, Option, listed
from ..._base.threads import map_in_order
from ..._runtime.json_records import decode_json, has_half_a_character
from ..._runtime.records import JsonNumber, RecordReader, as_text
from ..._runtime.spelling import Lookup
from ..census import spread
from ..columns.labels import LabelCell
from ..columns.lists import items_of
from ..columns.vectors import is_list
from ..files.text_file import TextFile, TextTable, count_lines
from ..limits import require_few_columns
from ..record_table import RecordTable
from ..table import SAMPLE_ROWS, CellBlock, NoRows, ReadRequest, Table, Wanted, block_of

EXAMPLES = 20  # records of a key that comes late, which show its type
_ESCAPE = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.")


def parse_records(lines: Iterable[str], first: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the number and the record of each line that is not blank."""
    for line_number, line in enumerate(lines, first):
        if not line.strip():
            continue
        try:
            record = decode_json(line)
        except (ValueError, RecursionError) as error:
            record, cause = None, getattr(error, "msg", error)
        else:
            cause = "it is a list or a single value"
        if not isinstance(record, dict):
            raise InputError(
                f"line {line_number} is not one JSON object ({cause}). JSON Lines has a whole "
                'object on each line, as pandas writes with orient="records", lines=True.'
            )
        if has_half_a_character(line, record):
            record = decode_json(_whole_characters(line))
        yield line_number, record


def _whole_characters(text: str) -> str:
    """The JSON with � for each half of a surrogate pair, as a text that was cut short may have."""
    return _ESCAPE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], text)


def cell_of(value: Any, decimal: str | None = None) -> str:
    """Spell a JSON value as a cell.

    A JSON number has a point. Among strings with a `decimal` comma, it is spelt as they are.
    """
    if decimal == "," and type(value) is JsonNumber:
        return value.replace(".", ",")
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return json.dumps(value) if isinstance(value, bool) else NESTED


def _vector_text(value: Any, decimal: str | None) -> str:
    if not isinstance(value, list):
        return cell_of(value)
    return " ".join(cell_of(number) or "nan" for number in value)


def _label_cell(value: Any) -> LabelCell:
    return items_of(value) if isinstance(value, list | dict) else cell_of(value)


def _block_of(
    names: list[str],
    wanted: Wanted,
    decimal: str | None,
    records: Sequence[tuple[int, dict[str, Any]]],
) -> CellBlock:
    """Turn some records, each with its number, into a block of columns."""
    by_type = {"vectors": _vector_text, "text": lambda value, _: cell_of(as_text(value))}
    spellers: list[Any] = [by_type.get(wanted.get(j, ""), cell_of) for j in range(len(names))]
    rows = [
        [spell(record.get(name), decimal) for spell, name in zip(spellers, names, strict=True)]
        for _, record in records
    ]
    block = block_of(rows, [number for number, _ in records], len(names))
    for label in (names[j] for j in wanted if wanted[j] == "labels"):
        block = block._replace(
            label_cells=[_label_cell(record.get(label)) for _, record in records]
        )
    return block


def open_json(file: TextFile, request: ReadRequest) -> Table:
    is_array = re.match(r"\s*\[\s*[{\]]", file.head) and not file.is_live
    return JsonArray(file, request) if is_array else JsonLines(file, request)


class JsonArray(RecordTable):
    """A file that is one JSON array of records. It is loaded whole."""

    unit = "row"

    def __init__(self, file: TextFile, request: ReadRequest) -> None:
        with contextlib.closing(file):
            text = "".join(piece for _, piece in file.pieces())
        try:
            records = decode_json(_whole_characters(text))
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not one JSON array ({error}).") from None
        if not all(isinstance(record, dict) for record in records):
            raise InputError("its array must hold only objects, one for each row.")
        if not any(records):
            raise NoRows
        names = list(dict.fromkeys(chain.from_iterable(records)))
        if request.records:
            _require_keys(request.records, enumerate(records, 1))
            names += [name for name in request.expected if Lookup(names)(name) < 0]
        require_few_columns(len(names))
        super().__init__(names, records)
        self.decimal = request.options.decimal or request.decimal
        self.decisions = [f"a JSON array ({Option('format')})"]

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], CellBlock]]:
        numbered: list[Any] = list(enumerate(self.records, 1))
        for start in range(0, len(numbered), SAMPLE_ROWS):
            some = numbered[start : start + SAMPLE_ROWS]
            yield functools.partial(_block_of, self.names, wanted, self.decimal, some)


class JsonLines(TextTable):
    """A JSON Lines file, whose columns are the keys of its first records."""

    has_blank_rows = True  # an object without values, such as {}, is a row too

    def __init__(self, file: TextFile, request: ReadRequest) -> None:
        skip = request.options.skip_rows or 0
        self.file = file
        self.first_line = skip + 1
        self.decimal = request.options.decimal or request.decimal
        self.records: list[dict[str, Any]] = []
        for line, text in enumerate(file.head_lines(skip + SAMPLE_ROWS)[skip:], self.first_line):
            try:
                self.records += [record for _, record in parse_records([text], line)]
            except InputError:
                if not file.is_live:  # a pipe's bad line is reported in its turn
                    raise
        self.names = list(dict.fromkeys(chain.from_iterable(self.records)))
        self.model = request.records
        if file.is_live or request.may_lack_keys or self.model:  # the expected keys may yet come
            find = Lookup(self.names)
            self.names += [name for name in request.expected if find(name) < 0]
        if not self.names:
            raise NoRows
        require_few_columns(len(self.names))
        table = RecordTable(self.names, self.records)
        self.sample, self.types, self.absent = table.sample, table.types, table.absent
        self.decisions = [f"JSON Lines ({Option('format')})"]
        self.late_keys: set[str] = set()  # keys that the first records lack

    def typed_lists(self, column: int) -> list[tuple[str, ...]]:
        return RecordTable([self.names[column]], self.records[:200]).typed_lists(0)

    def take_columns_of(self, other: Table) -> None:
        if isinstance(other, JsonLines):
            self.names, self.records, self.types = other.names, other.records, other.types

    def look_ahead(self) -> None:
        """Take on the keys of later records, and count the records that lack each key."""
        present, rows = Counter[str](), 0
        schema: Any = self._arrow_schema(dict.fromkeys(range(len(self.names)), "numbers"))
        late: list[dict[str, Any]] = []

        def parsed(piece: tuple[int, str]) -> tuple[int, str, CellBlock | None]:
            line, text = piece
            return line, text, schema and _by_arrow(line, text.encode(), schema)

        with contextlib.suppress(InputError, UnicodeError):  # the real reading will report it
            for part in self.again() if self.again else ():
                with contextlib.closing(part):
                    pieces = (
                        part.file.pieces(part.first_line)
                        if isinstance(part, JsonLines)
                        else iter(())
                    )
                    for line, text, block in map_in_order(parsed, spread(pieces, self.size)):
                        if block and not any(column.null_count for column in block.columns):
                            rows += len(block.lines)
                            present.update(dict.fromkeys(schema.names, len(block.lines)))
                            continue
                        for _, record in parse_records(text.split("\n"), line):
                            rows += 1
                            present.update(record.keys())
                            if any(present[key] <= EXAMPLES for key in record):
                                late.append(record)
        if rows:
            self.records += late[: 10 * SAMPLE_ROWS] if present.keys() - {*self.names} else []
            self.names = list(dict.fromkeys([*self.names, *present]))
            require_few_columns(len(self.names))
            table = RecordTable(self.names, self.records)
            self.sample, self.types = table.sample, table.types
            # They are scaled to the sample, beside whose filled cells they are weighed.
            pairs = zip(self.names, self.sample, strict=True)
            self.absent = [
                round(sum(map(bool, cells)) * (rows / (present[name] or rows) - 1))
                for name, cells in pairs
            ]

    def default_label(self, candidates: list[int]) -> int:
        """The key that ends most records."""
        last_keys = Counter(
            next(reversed(record)) for record in self.records[:SAMPLE_ROWS] if record
        )
        [(key, count)] = last_keys.most_common(1)
        if 2 * count <= len(self.records[:SAMPLE_ROWS]):
            raise InputError(
                f"its records end in different keys. Name the label with {Option('label')}."
            )
        return self.names.index(key)

    def remarks(self) -> list[str]:
        if not self.late_keys:
            return []
        keys = listed(sorted(self.late_keys))
        return [f"Left out, as the first rows lack them: the keys {keys}."]

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], CellBlock]]:
        schema = self._arrow_schema(wanted)
        for line, text in self.file.pieces(self.first_line):
            yield functools.partial(self._parse, line, text, schema, wanted)

    def _arrow_schema(self, wanted: Wanted) -> pa.Schema | None:
        """Return the types for Arrow, or None if it could not give some column as written."""
        fields = []
        for j, name in enumerate(self.names):
            kinds = {type(record.get(name)) for record in self.records} - {type(None)}
            if kinds == {list} and self.types[j] == "vector" and wanted.get(j) == "vectors":
                fields.append((name, pa.list_(pa.float64())))
                continue
            if len(kinds) > 1 or kinds & {list, dict}:
                return None
            if kinds == {JsonNumber}:
                arrow_type = pa.float64() if wanted.get(j) == "numbers" else pa.int64()
            elif kinds == {bool}:
                arrow_type = pa.bool_()
            else:
                arrow_type = pa.string()
            fields.append((name, arrow_type))
        return pa.schema(fields)

    def _may_lack_keys(self, block: CellBlock) -> bool:
        """Whether the model might refuse a record. Arrow reads an absent key as a null."""
        if not self.model:
            return False
        columns = zip(self.names, block.columns, strict=True)
        try:
            self.model.matched(
                [
                    {
                        name: 0
                        for name, column in columns
                        if not column.null_count or name not in self.model.known
                    }
                ]
            )
        except InputError:
            return True
        return False

    def _parse(self, line: int, text: str, schema: pa.Schema | None, wanted: Wanted) -> CellBlock:
        block = None if schema is None else _by_arrow(line, text.encode(), schema)
        if block and not self._may_lack_keys(block):
            return block
        numbered_records = list(parse_records(text.split("\n"), line))
        if self.model:
            _require_keys(self.model, numbered_records)
        if len(self.late_keys) < 100:
            keys = set(chain.from_iterable(record for _, record in numbered_records))
            self.late_keys |= keys.difference(self.names)
        return _block_of(self.names, wanted, self.decimal, numbered_records)


def _require_keys(model: RecordReader, records: Iterable[tuple[int, dict[str, Any]]]) -> None:
    for line, record in records:
        try:
            model.matched([record])
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None


def _by_arrow(line: int, data: bytes, schema: pa.Schema) -> CellBlock | None:
    """Parse a piece with Arrow. None unless each line is one record that fits the schema."""
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != count_lines(data):
        return None
    columns = (table[name].combine_chunks() for name in schema.names)
    texts = [
        column if column.type == pa.float64() or is_list(column.type) else column.cast(pa.string())
        for column in columns
    ]
    return CellBlock(texts, line + np.arange(table.num_rows))
