"""Some records as a table, to decide their columns' types from."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._base.text import NESTED
from .._runtime.records import JsonNumber, Record, is_scalar
from .._runtime.spelling import spelling_of
from .columns.lists import items_of
from .table import DeclaredType, Table


class RecordTable(Table):
    """A table made of some records. It has only a sample, and no blocks."""

    def __init__(self, names: list[str], records: Sequence[Record]) -> None:
        columns = [[record.get(name) for record in records] for name in names]
        self.names, self.records = names, records
        self.types = list(map(type_of, columns))
        self.absent = absent_counts(names, records)
        self.sample = [list(map(_as_text, cells)) for cells in columns]

    def typed_lists(self, column: int) -> list[tuple[str, ...]]:
        cells: Any = (record.get(self.names[column]) for record in self.records[:200])
        return [items_of(cell) for cell in cells if not is_scalar(cell)]


def _as_text(cell: Any) -> str:
    if type(cell) in (str, int):
        return str(cell).strip()
    return spelling_of(cell).strip() if is_scalar(cell) else NESTED


def absent_counts(names: Sequence[Any], records: Sequence[Record]) -> list[int]:
    """Count, for each name, the records that do not have it as a key."""
    return [sum(name not in record for record in records) for name in names]


def type_of(cells: Sequence[Any]) -> DeclaredType | None:
    """The type that all the cells have, missing ones aside, if there is one."""
    kinds = {type(cell) for cell in cells if not (isinstance(cell, float) and cell != cell)}
    if kinds and kinds - {type(None)} == {list}:
        lists = [cell for cell in cells if type(cell) is list and cell]
        return "vector" if _are_vectors(lists) else None
    types = {
        _type_of(kind) for kind in kinds if kind.__name__ not in ("NoneType", "NAType", "NaTType")
    }
    return types.pop() if len(types) == 1 else None


def _are_vectors(cells: list[list[Any]]) -> bool:
    """Whether the lists hold numbers, and all have the same length, of two or more."""
    is_numeric = all(_type_of(type(cell[0])) == "number" for cell in cells)
    lengths = set(map(len, cells))
    return is_numeric and len(lengths) == 1 and lengths != {1}


def _type_of(kind: type) -> DeclaredType | None:
    if issubclass(kind, bool | np.bool_):
        return "category"
    if issubclass(kind, JsonNumber | Real | Decimal):
        return "number"
    if issubclass(kind, datetime.date | datetime.time | datetime.timedelta | np.datetime64):
        return "date"
    return "string" if issubclass(kind, str) else None
