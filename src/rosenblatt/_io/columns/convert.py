"""From a block of text to cells, strictly: what is not a number is an error, never a guess."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..._base.errors import InputError
from ..._base.options import COLUMN_TYPES
from ..._base.text import NESTED, Option, quoted
from ..._runtime.schema import Schema
from ..._runtime.spelling import CURRENCIES, Memo, Missing, is_number, plain_amount
from ..._runtime.unicode import normalised
from ..table import CellBlock, Table
from . import arrow
from . import compute as pc
from .cells import Cells, Coded, Texts, Words
from .labels import LabelCell, LabelReader, Labels, numbered
from .vectors import as_vectors, is_list

_NESTED = arrow.from_strings([NESTED])[0]


class Converter:
    """Turns a table's blocks into `Cells`.

    `places` gives the table's column for each of the schema's; `kept` are passed through, and
    so are those in `spelt`, whose lists are then written as text that reads back the same.
    """

    def __init__(
        self,
        table: Table,
        schema: Schema,
        places: dict[str, int],
        missing: Sequence[str] | None,
        kept: Sequence[int] = (),
        keep_digits: bool = False,
        unlabelled: bool = False,
        spelt: Sequence[int] = (),
    ) -> None:
        self.table, self.schema, self.places = table, schema, places
        self.kept, self.keep_digits, self.unlabelled = kept, keep_digits, unlabelled
        self.spelt = spelt
        self.number_names = schema.read_as("numbers")
        self.missing = Missing(missing, schema.na_is_a_word)
        # A source with types has nulls, so none of its strings is a missing label.
        self.missing_labels = self.missing.labels
        if missing is None:
            self.missing_labels = {""} if table.types else self.missing_labels - {*schema.classes}
        self.missing_array = arrow.from_strings(sorted(self.missing.words))
        self._plain_by = functools.cache(
            lambda *how: Memo(functools.partial(self._normalized_number, *how))
        )
        self.cleaned, self.trimmed = Memo(self._clean), Memo(_trim)
        self.plain: dict[str, Memo[str | None]] = {}  # by column
        for name in [*self.number_names, *schema.roles.values()]:
            holds_strings = name in places and table.types and table.types[places[name]] == "string"
            decimal = table.decimal or (schema.decimal if holds_strings else None)
            self.plain[name] = self._plain_by(decimal, schema.units.get(name, ""))
        # The parser may read numbers itself, unless their spelling matters.
        as_text = keep_digits or missing is not None
        types = {
            places[name]: COLUMN_TYPES[kind].cells for name, kind in schema.column_types.items()
        }
        self.wanted = {
            j: cells
            for j, cells in types.items()
            if j not in kept and (cells in ("vectors", "text") or not (as_text or j in spelt))
        }
        for j in spelt:
            if schema.multi_label and table.names[j] == schema.label:
                self.wanted[j] = "labels"
        if schema.multi_label and schema.label in places:
            self.wanted[places[schema.label]] = "labels"

    def _clean(self, cell: str) -> str:
        """Return a label trimmed, or "" if it is missing."""
        if cell.strip() in self.missing_labels or self.missing.has_value(cell, self.table.decimal):
            return ""
        return _trim(cell)

    def _normalized_number(self, decimal: str | None, unit: str, cell: str) -> str | None:
        """Return the cell as text that `float` can parse, without its unit or separators.

        A missing value gives "", and a cell that is not a number gives None.
        """
        if cell.strip() in self.missing.among_numbers:
            return ""
        plain = plain_amount(_trim(cell), decimal, unit)
        values = self.missing.values
        return "" if values and plain and float(plain) in values else plain

    def __call__(self, block: CellBlock) -> tuple[Cells, Counter[str]]:
        """Return the cells, and count the rows dropped for having no label, by what they had."""
        schema = self.schema
        dropped = Counter[str]()
        columns = {name: block.columns[place] for name, place in self.places.items()}
        # Blank lines of text are dropped, unless each line is to get an answer.
        answers_all = self.table.has_blank_rows and (self.unlabelled or schema.label not in columns)
        keeps_blank_rows = self.table.unit == "row" or answers_all
        is_used = np.ones(len(block.lines), bool) if keeps_blank_rows else _filled(block)
        self.table.passed_over.extend(block.lines[~is_used].tolist())
        labels = None
        if schema.label in columns:
            labels = self._labels(block, columns[schema.label])
            labelled = ~labels.is_missing() | self.unlabelled
            if (unlabelled := is_used & ~labelled).any():
                spellings = _words(columns[schema.label], self.trimmed).take(unlabelled).tolist()
                dropped.update("" if word == NESTED else word for word in spellings)
            is_used &= labelled
        rows: arrow.RowChoice = slice(None) if is_used.all() else is_used
        cells = Cells(block.lines[rows], labels and labels.take(rows), self.number_names)

        cells.numbers = np.empty((len(self.number_names), len(cells)))
        for j, name in enumerate(self.number_names):
            cells.numbers[j], digits = self._numbers(name, columns[name], rows, cells.lines)
            if self.keep_digits and digits:
                cells.written.append(digits)
        for name in schema.read_as("words"):
            cells.words[name] = self._category(name, columns[name]).take(rows)
        for name in schema.read_as("text"):
            texts = Texts(self._trimmed(name, columns[name]))
            cells.texts[name] = texts.take(rows) if rows is is_used else texts
        for name in schema.read_as("vectors"):
            vectors = as_vectors(name, columns[name], block.lines, self.table.unit)
            cells.vectors[name] = vectors[rows]
        for role, name in schema.roles.items():
            if name in columns:
                self._read_role(cells, role, name, columns[name], rows)
        cells.kept = [_words(block.columns[j], self.trimmed).take(rows) for j in self.kept]
        for j, column in zip(self.kept, cells.kept, strict=True):
            if NESTED in column.words:
                raise InputError(
                    f"{Option('keep')}: the column {quoted(self.table.names[j])} holds lists or "
                    "records.",
                    "keep",
                )
        cells.kept += [self._spelt(block, j).take(rows) for j in self.spelt]
        return cells, dropped

    def _spelt(self, block: CellBlock, j: int) -> Words:
        """Return a column as text. Lists that the model does not read become empty cells."""
        column = block.columns[j]
        if self.wanted.get(j) == "labels" and block.label_cells is not None:
            sep = self.schema.label_sep or ","
            texts = [
                cell if isinstance(cell, str) else sep.join(cell or ())
                for cell in block.label_cells
            ]
        elif self.wanted.get(j) == "vectors" and pa.types.is_nested(column.type):
            texts = ["" if cell is None else str(cell) for cell in column.to_pylist()]
        else:
            codes, words = _words(column, self.trimmed)
            return Words(codes, ["" if word == NESTED else word for word in words])
        return Words(np.arange(len(texts)), texts)

    def _labels(self, block: CellBlock, column: arrow.Array) -> Labels:
        cells: Sequence[LabelCell]
        codes, cells = _words(column) if block.label_cells is None else numbered(block.label_cells)
        self._refuse_second_header(block, codes, cells)
        # Where labels are lists, an empty one says "none", and a null says "not known".
        is_typed = NESTED in self.table.sample[self.places[self.schema.label or ""]]
        clean = self.cleaned.__getitem__
        read = LabelReader(
            self.schema.label_sep, clean, self.unlabelled or is_typed, self.schema.indicators
        )
        return read.column(codes, cells, block.lines, self.table.unit)

    def _read_role(
        self, cells: Cells, role: str, name: str, column: arrow.Array, rows: arrow.RowChoice
    ) -> None:
        """Put the rows' weights, groups or times into `cells`. Every row must have one."""
        if role == "weight":
            cells.weights = self._numbers(name, column, rows, cells.lines)[0]
            is_bad = ~(cells.weights >= 0)  # NaN is bad too
            needed = "a weight, of 0 or more"
        else:
            cells.roles[role] = coded = self._category(name, column).take(rows)
            is_bad = (arrow.lengths(coded.words) == 0)[coded.codes]
            needed = f"a {role}"
        if is_bad.any():
            raise self._error(name, cells.lines[is_bad.argmax()], f"each row needs {needed}.")

    def _refuse_second_header(
        self, block: CellBlock, codes: np.ndarray, cells: Sequence[LabelCell]
    ) -> None:
        """Refuse a row that repeats the header.

        Files joined end to end repeat it, and among words it would pass for a row.
        """
        names = self.table.names
        name = names[self.places[self.schema.label or ""]]
        is_name = [isinstance(cell, str) and cell.strip() == name for cell in cells]
        if not (name and any(is_name)):
            return
        for row in np.flatnonzero(np.array(is_name)[codes])[:100].tolist():
            if [str(column[row]).strip() for column in block.columns] == names:
                raise InputError(
                    f"{self.table.unit} {block.lines[row]} repeats the header. Remove it or, if "
                    f"both are data, use {Option('header', False)}."
                )

    def _category(self, name: str, column: arrow.Array) -> Coded:
        encoded = _encoded(column)
        words = self._trimmed(name, encoded.dictionary)
        if not unicodedata.is_normalized("NFC", arrow.joined(words, "\n")):
            words = arrow.from_strings(list(map(_trim, arrow.to_strings(words))))
        padded = encoded.dictionary.filter(pc.not_equal(encoded.dictionary, words))
        return Coded(arrow.to_numbers(encoded.indices, np.int32), words, padded)

    def _trimmed(self, name: str, cells: arrow.Array) -> arrow.Array:
        """Return the cells without padding, and with "" for each missing one."""
        if pc.equal(cells, _NESTED).true_count:
            raise InputError(f"the column {quoted(name)} holds lists or records.")
        trimmed = arrow.trimmed(cells)
        longest_missing = arrow.lengths(self.missing_array).max(initial=0)
        if (arrow.lengths(trimmed) <= longest_missing).any():  # hashing long texts is slow
            absent = pc.is_in(trimmed, value_set=self.missing_array)
            trimmed = pc.if_else(absent, arrow.EMPTY, trimmed) if absent.true_count else trimmed
        return pc.coalesce(trimmed, arrow.EMPTY) if trimmed.null_count else trimmed

    def _numbers(
        self, name: str, column: arrow.Array, rows: arrow.RowChoice, lines: np.ndarray
    ) -> tuple[np.ndarray, Words | None]:
        """Return the chosen rows' numbers and, if they came as text, their digits."""
        digits = None
        if column.type == pa.float64():
            numbers = arrow.to_numbers(column, np.float64, np.nan)[rows]
            if self.missing.values:
                numbers = np.where(np.isin(numbers, list(self.missing.values)), np.nan, numbers)
        else:
            cells = _words(column).take(rows)
            plain = list(map(self.plain[name].__getitem__, cells.words))
            unread = np.array([word is None for word in plain], bool)[cells.codes]
            if unread.any():
                row = unread.argmax()
                raise self._not_a_number(name, lines[row], cells.words[cells.codes[row]].strip())
            numbers = np.array([float(word or "nan") for word in plain])[cells.codes]
            digits = Words(cells.codes, [word or "" for word in plain])
        infinite = np.isinf(numbers)
        if infinite.any():
            problem = "the value is infinite ('inf'), or too large for a float."
            raise self._error(name, lines[infinite.argmax()], problem)
        return numbers, digits

    def _not_a_number(self, name: str, line: int, cell: str) -> InputError:
        if cell == NESTED:
            return self._error(name, line, "it holds a list or a record, not a number.")
        if (
            (unit := self.schema.units.get(name))
            and is_number(cell)
            and any(sign in cell for sign in CURRENCIES if sign != unit)
        ):
            return self._error(name, line, f"{quoted(cell)} is not in {unit}, as the others are.")
        if not self.table.decisions:  # a frame, to which the options of a file do not apply
            mend = f"Mend it, or see {Option('categorical')} and {Option('ignore')}."
        elif is_number(cell):
            mend = f"Say which is the decimal mark with {Option('decimal')}."
        else:
            mend = (
                f"Mend it, or see {Option('missing')}, {Option('categorical')} and "
                f"{Option('ignore')}."
            )
        return self._error(name, line, f"{quoted(cell)} is not a number. {mend}")

    def _error(self, name: str, line: int, problem: str) -> InputError:
        return InputError(f"{self.table.unit} {line}, column {quoted(name)}: {problem}")


def _trim(cell: str) -> str:
    return normalised("NFC", cell.strip())


def _encoded(column: arrow.Array) -> arrow.Array:
    if pa.types.is_dictionary(column.type):  # the CSV parser has done it
        return column
    return column.dictionary_encode(null_encoding="encode")


def _words(column: arrow.Array, clean: Memo[str] | None = None) -> Words:
    """Return a column as `Words`, cleaning each different value once."""
    encoded = _encoded(column)
    words = arrow.to_strings(pc.coalesce(encoded.dictionary, arrow.EMPTY))
    codes = arrow.to_numbers(encoded.indices, np.int32)
    return Words(codes, words if clean is None else list(map(clean.__getitem__, words)))


def _filled(block: CellBlock) -> np.ndarray:
    """Which rows are not blank. A spreadsheet saves a blank row as a row of separators."""
    filled = np.zeros(len(block.lines), bool)
    # The cheapest columns come first, as one often settles it: numbers, and then short text.
    by_cost = sorted(block.columns, key=lambda column: (column.type != pa.float64(), column.nbytes))
    for column in by_cost:
        if column.type == pa.float64() and not column.null_count:
            filled[:] = True
        elif column.type == pa.float64() or is_list(column.type):
            filled |= arrow.to_mask(column.is_valid())
        else:
            filled |= arrow.lengths(pc.utf8_trim_whitespace(column.cast(pa.string()))) > 0
        if filled.all():
            break
    return filled
