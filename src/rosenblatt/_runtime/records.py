"""From what a user passes, such as a dict, a frame or an array, to rows of clean cells."""

import contextlib
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.text import listed, quoted
from .operations.base import Features, Row
from .schema import Schema
from .spelling import Lookup, Memo, Missing, fault_in_keys, plain_amount, spelling_of
from .unicode import normalised

Record = Mapping[Any, Any]  # a row as the user gave it, by column
_SCALARS = frozenset((str, float, int, bool, type(None)))
_NUMBERS = frozenset((float, int))
_STRINGS = frozenset([str])
_TOO_LARGE_FOR_A_FLOAT = 2**1024 - 2**970  # the least integer on which `float` overflows
_FEW_WORDS = 2**12  # cleaned cells that are remembered


class JsonNumber(str):
    """A JSON number, as it was written."""


class RecordReader:
    """Cleans a record's cells by the rules of a file's. It refuses one that lacks a needed key."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.decimal = schema.decimal
        self.missing = Missing(schema.missing, schema.na_is_a_word)
        # The names of the columns, by how their cells are read.
        self.numeric = schema.read_as("numbers")
        self.worded = schema.read_as("words")
        self.texts = schema.read_as("text")
        self.vectors = schema.read_as("vectors")
        self._order = [*self.numeric, *self.worded, *self.texts, *self.vectors]
        self.known = set(schema.names)
        sparse = set(schema.columns("sparse"))
        is_open = schema.required is None
        self.expected = set() if is_open else schema.column_types.keys() - sparse
        self._find = Lookup(schema.names)
        self._cleaned = Memo(self._clean, _FEW_WORDS)

    def respelt(self, record: Record) -> Record:
        """The record with its keys as the model spells them."""
        if self.known.issuperset(record):
            return record
        renamed = {}
        for key in record:
            place = self._find(str(key).strip())
            name = self._find.words[place] if place >= 0 else str(key)
            renamed[name] = record[key]
        if len(renamed) < len(record):
            raise InputError("Two keys of a record name the same column.")
        return renamed

    def require_keys(self, record: Record) -> None:
        """Refuse a record that lacks a column that it should have. Its keys are spelt as ours."""
        if record.keys() >= self.expected:
            return
        column_types = self.schema.column_types
        absent = [name for name in column_types if name in self.expected and name not in record]
        unknown = [key for key in record if key not in self.known]
        required = self.schema.required or ()
        if fault := fault_in_keys(absent, unknown, required, len(absent) == len(column_types)):
            raise InputError(fault)

    def matched(self, records: Sequence[Record]) -> list[Record]:
        """The records with their keys as the model spells them, and none lacking."""
        records = list(map(self.respelt, records))
        for record in records:
            self.require_keys(record)
        return records

    def row_of(self, record: Record) -> Row:
        """The clean cells of a record whose keys may be in any spelling."""
        return self.row(self.respelt(record))

    def row(self, record: Record) -> Row:
        """The clean cells of a record whose keys are spelt as the model's are."""
        cells = self._numbers(record) if self.numeric else []
        if self.worded:
            words: list[Any] = list(map(record.get, self.worded))
            if _STRINGS.issuperset(map(type, words)):
                cells += map(self._cleaned.__getitem__, words)
            else:
                self.require_keys(record)
                cells += map(self.word, self.worded, words)
        if self.texts or self.vectors:
            self.require_keys(record)
        for name in self.texts:
            cells.append(self.word(name, as_text(record.get(name))))
        for name in self.vectors:
            cells.append(self.vector(name, record.get(name)))
        return dict(zip(self._order, cells, strict=False))

    def _numbers(self, record: Record) -> list[Any]:
        """The numeric columns' cells. Plain finite numbers are converted all at once."""
        cells: list[Any] = list(map(record.get, self.numeric))
        if _NUMBERS.issuperset(map(type, cells)) and not self.missing.values:
            try:
                numbers = list(map(float, cells))
                if math.isfinite(sum(numbers)):
                    return numbers
            except OverflowError:
                pass
        self.require_keys(record)
        return list(map(self.number, self.numeric, cells))

    def number(self, key: str, cell: Any) -> float:
        """The cell as a finite float, or NaN if it is missing."""
        if type(cell) is JsonNumber or isinstance(cell, Real | Decimal | np.bool_):
            overflows = isinstance(cell, int) and abs(cell) >= _TOO_LARGE_FOR_A_FLOAT
            number = math.inf if overflows else float(cell)
        else:
            word = self.word(key, cell)
            if word in self.missing.among_numbers:
                return math.nan
            plain = plain_amount(word, self.decimal, self.schema.units.get(key, ""))
            if plain is None:
                raise InputError(f"column {quoted(key)}: {quoted(word)} is not a number.")
            number = float(plain)
        if math.isinf(number):
            raise InputError(
                f"column {quoted(key)}: the value is infinite, or too large for a float."
            )
        return math.nan if number in self.missing.values else number

    def word(self, key: str, cell: Any) -> str:
        """The cell as a clean string, which is empty if it is missing."""
        if type(cell) is str:
            return self._clean(cell)
        if not is_scalar(cell):
            raise InputError(f"the column {quoted(key)} holds lists or records.")
        return self._clean(spelling_of(cell))

    def vector(self, key: str, cell: Any) -> np.ndarray:
        """The cell, a list or its text, as an array, which is empty if it is missing."""
        numbers = cell
        if is_scalar(cell):
            word = self.word(key, cell)
            numbers = [] if word in self.missing.labels else re.sub(r"[][,]", " ", word).split()
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            vector = np.array(numbers, float)
            if vector.ndim == 1 and np.isfinite(vector).all():
                return vector
        raise InputError(f"column {quoted(key)}: a vector must be a list of finite numbers.")

    def label(self, key: str, cell: Any) -> str:
        """The cell as a clean string. Only what the user has named so makes a label missing."""
        if self.schema.missing is None and type(cell) is str:
            return normalised("NFC", whole_characters(cell.strip()))
        word = self.word(key, cell)
        return "" if self.missing.has_value(word, self.decimal) else word

    def _clean(self, word: str) -> str:
        """The word stripped and in Unicode's composed form, or empty if it means missing."""
        word = word.strip()
        if word in self.missing.words:
            return ""
        return word if word.isascii() else normalised("NFC", whole_characters(word))


def as_text(cell: Any) -> Any:
    """A list of values as a text, in which each is a word. Any other cell stays as it is."""
    if is_scalar(cell) or hasattr(cell, "keys") or not all(map(is_scalar, cell)):
        return cell
    return " ".join(map(spelling_of, cell))


def whole_characters(text: str) -> str:
    """Return the text, or refuse it if it holds half of a surrogate pair."""
    try:
        text.encode()
    except UnicodeError:
        raise InputError(
            f"{text[:40]!a} holds half of a surrogate pair, which is no character."
        ) from None
    return text


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")


def is_record(value: Any) -> bool:
    """Whether it is one row, as a dict of scalars."""
    if type(value) is dict and _SCALARS.issuperset(map(type, value.values())):
        return True
    # SciPy's DOK matrix is a mapping too.
    is_mapping = isinstance(value, Mapping) and not hasattr(value, "tocsr")
    return is_mapping and all(map(is_scalar, value.values()))


def is_record_but_for(value: dict[Any, Any], *keys: str | None) -> bool:
    """Whether it is one row, which has lists only under these keys."""
    others = {key: cell for key, cell in value.items() if key not in keys}
    return bool(others) and is_record(others)


def _is_record_with_vectors(X: Any, schema: Schema) -> bool:
    """Whether X is one record with a vector, and not a dict of columns.

    A record's vector is a list of numbers. In a dict of columns, it is a list of lists.
    """
    if type(X) is not dict:
        return False
    cells = [X[name] for name in schema.read_as("vectors") if name in X]
    lists = [cell for cell in cells if not is_scalar(cell) and len(cell)]
    if not lists or not all(isinstance(entry, Real | JsonNumber) for entry in lists[0]):
        return False
    return any(entry == entry for entry in lists[0])  # all NaN is a column of missing vectors


def records_in(X: Any, schema: Schema | None = None) -> Sequence[Record] | None:
    """X as a list of records, if it is one record or several."""
    if is_record(X) or (schema and _is_record_with_vectors(X, schema)):
        return [X]
    if schema and type(X) is dict:  # its labels may be a list, and so may its texts
        texts = schema.columns("text")
        if is_record_but_for(X, schema.label) or is_record_but_for(X, schema.label, *texts):
            return [X]
    is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    if not (is_list and len(X) and isinstance(X[0], Mapping)):
        return None
    if not all(isinstance(record, Mapping) for record in X):
        raise InputError("X mixes records with rows that are not dicts.")
    return X


def texts_in(X: Any, schema: Schema) -> dict[str, list[Any]] | None:
    """X as a dict of one column, if it is a list or a series for a model of one text column."""
    if list(schema.column_types.values()) != ["text"] or isinstance(X, str | Mapping):
        return None
    if is_scalar(X) or hasattr(X, "columns") or (hasattr(X, "shape") and len(X.shape) != 1):
        return None
    cells = _cells_of(X)
    are_texts = cells and (_STRINGS.issuperset(map(type, cells)) or all(map(is_scalar, cells)))
    return {schema.features[0]: cells} if are_texts else None


def refuse_path(X: Any) -> None:
    if isinstance(X, str | os.PathLike):
        raise TypeError(
            "X must be a table in memory. Read the file first, or use the command line. For one "
            "text, pass [text]."
        )


def columns_in(X: Any) -> dict[Any, Any] | None:
    """X's columns by name, if it is a frame, an Arrow table, a dict or a structured array."""
    if hasattr(X, "tocsr"):
        return None
    if isinstance(X, Mapping):
        return dict(X)
    names = getattr(X, "column_names", getattr(X, "columns", None))
    if names is None:
        names = getattr(getattr(X, "dtype", None), "names", None)
    if names is None:
        return None
    if len(set(names)) < len(names):
        raise InputError("more than one column has the same name. Rename them.")
    return {name: X[name] for name in names}


def _cells_of(column: Any) -> list[Any]:
    """A column of Arrow, NumPy, pandas or Polars as a list of Python's values."""
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(column, method):
            return getattr(column, method)()
    return list(column)


def records_of(X: Any, schema: Schema) -> Iterator[Record]:
    """The rows of any table, under the model's names. An array's columns match by place."""
    refuse_path(X)
    X = X.collect() if hasattr(X, "collect") else X  # Polars' LazyFrame
    names = [name for name in schema.names if name != schema.label]
    columns = texts_in(X, schema) or columns_in(X)
    if columns is None:
        array = np.array(X.toarray() if hasattr(X, "toarray") else X, object)
        require_width(array, len(names))
        return (dict(zip(names, row, strict=True)) for row in array.tolist())
    headings = [str(key).strip() for key in columns]
    cells = list(columns.values())
    places = list(map(Lookup(headings), schema.features))
    if min(places) < 0 and not schema.has_header and len(headings) == len(names):
        places = list(map(names.index, schema.features))
    absent = [name for name, place in zip(schema.features, places, strict=True) if place < 0]
    if absent:
        raise InputError(f"X has no column {listed(absent)}. It has {listed(headings, 20)}.")
    if any(map(is_scalar, cells)) or len({len(cells[place]) for place in places}) > 1:
        raise InputError("The columns of X must be sequences of one length.")
    rows = zip(*(_cells_of(cells[place]) for place in places), strict=True)
    return (dict(zip(schema.features, row, strict=True)) for row in rows)


def require_width(X: Any, width: int | None) -> None:
    """Refuse an array that is not a matrix of this width. None allows any width."""
    if X.ndim != 2:
        raise InputError(
            f"X must be a list of rows, and has shape {X.shape}. For one row, pass [row]."
        )
    if width not in (None, X.shape[1]):
        raise InputError(f"X has {X.shape[1]} features, but the model is expecting {width}.")


def entries_of(X: Any, width: int | None) -> Iterator[Features]:
    """Each row of a dense or sparse matrix, as the places and values of its stored entries."""
    refuse_path(X)
    if hasattr(X, "tocsr"):
        X = X.tocsr(copy=True)
        X.check_format()
        X.sum_duplicates()
        require_width(X, width)
        bounds = pairwise(X.indptr.tolist())
        rows = ((X.indices[start:stop], X.data[start:stop]) for start, stop in bounds)
    else:
        try:
            X = np.ma.filled(np.asanyarray(X, np.float64), np.nan)
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"X must be a matrix of numbers ({error}).") from None
        require_width(X, width)
        rows = ((nonzero := np.flatnonzero(row), row[nonzero]) for row in np.asarray(X))
    for i, (places, values) in enumerate(rows):
        if not np.isfinite(values).all():
            raise InputError(f"X contains NaN or infinity in row {i}. Fill in or drop such values.")
        yield places.tolist(), values.tolist()


def indexed_row(record: Record) -> Row:
    """The clean row for a record of values by index, as a model of sparse rows takes."""
    for index, value in record.items():
        if not (isinstance(index, Integral) and isinstance(value, Real) and math.isfinite(value)):
            raise InputError("This model was trained on sparse rows, and takes numbers by index.")
    return {int(index): float(value) for index, value in record.items()}
