"""What a user can tell the reader, and the limits on what it reads."""

from dataclasses import dataclass, field
from typing import Any

MAX_COLUMNS = 100_000
MAX_CLASSES = 10_000
MAX_CATEGORIES = 200_000  # in one column
MAX_LINE = 2**25  # characters in a row
MAX_UNPACKED = 2**30  # bytes in a workbook
MAX_SHEET_CELLS = 50_000_000

FORMATS = ("csv", "whitespace", "xlsx", "parquet", "svmlight")


def _option(help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass
class FileOptions:
    """Each field is a flag of every command that reads data. None leaves it to the reader."""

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


@dataclass
class ColumnOptions:
    """Flags of the commands that decide what the columns are."""

    ignore: list[str] | None = _option("Columns to leave out. Repeat it, or use commas.")
    numeric: list[str] | None = _option("Columns that are numbers.")
    categorical: list[str] | None = _option("Columns that are categories.")
    text: list[str] | None = _option("Columns that are free text.")
    merge_labels: bool = _option("Merge a label's rare spellings, such as KEEP for keep.", True)
