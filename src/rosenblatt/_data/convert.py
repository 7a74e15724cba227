"""From a block of text to cells, strictly: what is not a number is an error, never a guess."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .._models.matrices import csr
from .._text import quoted
from .cells import Cells, Words
from .columnar import NESTED
from .schema import Schema
from .spelling import MISSING, MISSING_NUMBER, is_number, plain_number
from .table import Block, Table, values
from .words import hashed


class Converter:
    def __init__(
        self,
        table: Table,
        schema: Schema,
        places: dict[str, int],
        missing: Sequence[str] | None,
        kept: Sequence[int] = (),
        keep_digits: bool = False,
    ) -> None:
        self.table, self.schema, self.places = table, schema, places
        self.kept, self.keep_digits = kept, keep_digits
        self.missing = {"", *(MISSING if missing is None else missing)}
        self.missing_number = {"", *(MISSING_NUMBER if missing is None else missing)}
        # The parser may read numbers itself, unless their spelling matters.
        as_text = keep_digits or missing is not None
        self.numeric = set() if as_text else {places[name] for name in schema.numeric} - set(kept)

    def __call__(self, block: Block) -> tuple[Cells, int]:
        """The cells, and how many rows were dropped for having no label."""
        schema, columns, dropped = self.schema, block.columns, 0
        wanted = np.ones(len(block.lines), bool) if self.table.unit == "row" else _filled(columns)
        labels = None
        if schema.label in self.places:
            labels = _words(columns[self.places[schema.label]], self.missing)
            self._refuse_second_header(block, labels)
            labelled = np.array([word != "" for word in labels.words], bool)[labels.codes]
            dropped, wanted = int((wanted & ~labelled).sum()), wanted & labelled
        rows: Any = slice(None) if wanted.all() else wanted
        lines = block.lines[rows]

        numbers, written = np.empty((len(schema.numeric), len(lines))), []
        for j, name in enumerate(schema.numeric):
            numbers[j], digits = self._numbers(name, columns[self.places[name]], rows, lines)
            written += [digits] if self.keep_digits and digits else []
        categories, texts = (
            [self._category(name, columns[self.places[name]]).take(rows) for name in names]
            for names in (schema.categorical, schema.text)
        )
        sparse = None
        if texts and len(lines):
            from scipy.sparse import hstack

            sparse = csr(hstack([hashed(text.words)[text.codes] for text in texts], format="csr"))
        kept = [_words(columns[place], set()).take(rows) for place in self.kept]
        labels = labels and labels.take(rows)
        return Cells(lines, numbers, categories, sparse, labels, kept, written), dropped

    def _refuse_second_header(self, block: Block, labels: Words) -> None:
        """Files joined end to end repeat it, and among words it would pass for a row."""
        names = self.table.names
        name = names[self.places[self.schema.label or ""]]
        if not name or name not in labels.words:
            return
        for row in np.flatnonzero(labels.codes == labels.words.index(name))[:100].tolist():
            if [str(column[row]).strip() for column in block.columns] == names:
                raise ValueError(
                    f"{self.table.unit} {block.lines[row]} repeats the header. Remove it or, if "
                    "both are data, use --no-header."
                )

    def _category(self, name: str, column: Any) -> Words:
        words = _words(column, self.missing)
        if NESTED in words.words:
            raise ValueError(f"the column {quoted(name)} holds lists or records.")
        return words

    def _numbers(
        self, name: str, column: Any, rows: Any, lines: np.ndarray
    ) -> tuple[np.ndarray, Words | None]:
        decimal, digits = self.table.decimal, None
        if column.type == pa.float64():
            numbers = values(column, np.float64, np.nan)[rows]
        else:
            cells = _words(column, self.missing_number).take(rows)
            plain = [word and plain_number(word, decimal) for word in cells.words]
            unread = np.array([word is None for word in plain], bool)[cells.codes]
            if unread.any():
                cell = cells.words[cells.codes[unread.argmax()]]
                mend = (
                    "Say which is the decimal mark with --decimal."
                    if is_number(cell)
                    else "Mend it, or see --missing, --categorical and --ignore."
                )
                raise self._error(
                    name, lines[unread.argmax()], f"{quoted(cell)} is not a number. {mend}"
                )
            numbers = np.array([float(word or "nan") for word in plain])[cells.codes]
            digits = Words(cells.codes, [word or "" for word in plain])
        if (infinite := np.isinf(numbers)).any():
            problem = "the value is infinite ('inf'), or too large for a float."
            raise self._error(name, lines[infinite.argmax()], problem)
        return numbers, digits

    def _error(self, name: str, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.table.unit} {line}, column {quoted(name)}: {problem}")


def _words(column: Any, missing: set[str]) -> Words:
    encoded = column.dictionary_encode(null_encoding="encode")
    words = [(word or "").strip() for word in encoded.dictionary.to_pylist()]
    words = ["" if word in missing else unicodedata.normalize("NFC", word) for word in words]
    return Words(values(encoded.indices, np.int32), words)


def _filled(columns: Sequence[Any]) -> np.ndarray:
    """Which rows are not blank. A spreadsheet saves a blank row as a row of separators."""
    filled = np.zeros(len(columns[0]), bool)
    for column in sorted(columns, key=lambda column: column.type != pa.float64()):
        if column.type == pa.float64():
            filled |= (
                values(column.is_valid().cast(pa.uint8()), np.uint8) > 0
                if column.null_count
                else True
            )
        else:
            codes, words = _words(column, set())
            filled |= np.array([word != "" for word in words], bool)[codes]
        if filled.all():
            break
    return filled
