"""What a user can say about a file and its columns. Each option is also a flag.

This module imports nothing heavy, because `--help` needs it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Annotated, Any, Literal

from ._settings import Setting, Values, settings, settings_of

FORMATS = (
    "csv",
    "whitespace",
    "jsonl",
    "arff",
    "svmlight",
    "fasttext",
    "xlsx",
    "xls",
    "ods",
    "parquet",
    "npy",
)

CellType = Literal["numbers", "words", "text"]  # what the reader makes of a column's cells
Columns = Sequence[str | int] | str


def _option(help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass
class FileOptions:
    """How to read a file. None leaves the decision to the reader."""

    format: str | None = _option(f"One of {', '.join(FORMATS)}.")
    encoding: str = _option("The text's encoding, such as gbk or utf-16.", "utf-8")
    sep: str | None = _option("The separator: one character, tab or whitespace.")
    decimal: str | None = _option("The decimal mark: . or ,")
    header: bool | None = _option("Whether the table starts with the columns' names.")
    skip_rows: int | None = _option("Lines to skip before the table.")
    quotes: bool = _option('Whether " quotes a cell.', True)
    missing: list[str] | None = _option("A spelling of a missing cell, in place of the usual ones.")
    sheet: str | None = _option("A workbook's sheet, by name or from 1.")
    label: str | None = _option("The label's column, by name or from 1. By default, the last.")


def _are_columns(value: Any) -> bool:
    return hasattr(value, "__len__") and all(isinstance(item, str | Integral) for item in value)


COLUMNS = Values("a list of columns", _are_columns)


class ColumnKind(Setting):
    """A kind of column. `encoder` names its class in `_features`, as "module.Class"."""

    def __init__(self, encoder: str, cells: CellType, help: str) -> None:
        super().__init__(help, COLUMNS)
        self.encoder, self.cells = encoder, cells


@settings
class ColumnOptions:
    """Which columns are of which kind. Features come in the order of the kinds here."""

    ignore: Annotated[
        Columns, Setting("Columns to leave out. Repeat it, or use commas.", COLUMNS)
    ] = ()
    numeric: Annotated[
        Columns, ColumnKind("numbers.Numbers", "numbers", "Columns that are numbers.")
    ] = ()
    categorical: Annotated[
        Columns, ColumnKind("categories.Categories", "words", "Columns that are categories.")
    ] = ()
    text: Annotated[Columns, ColumnKind("text.Text", "text", "Columns that are free text.")] = ()


@settings
class FeatureOptions(ColumnOptions):
    """How columns become features."""

    scale: Annotated[bool, Setting("Standardise numeric columns.")] = True


KINDS = {
    name: setting
    for name, setting in settings_of(ColumnOptions).items()
    if isinstance(setting, ColumnKind)
}
