"""The limits on what the reader takes."""

from .._base.errors import InputError

MAX_COLUMNS = 100_000
MAX_CLASSES = 100_000
MAX_CATEGORIES = 200_000  # in one column
MAX_LINE = 2**25  # characters in a row
MAX_TEXT_TERMS = 2**23  # that one text could give
MAX_UNPACKED = 2**30  # bytes in a workbook
MAX_SHEET_CELLS = 50_000_000


def require_few_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"it has {count:,} columns, and the limit is {MAX_COLUMNS:,}.")
