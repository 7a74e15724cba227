"""Which format a file is in, and which module opens it."""

from collections.abc import Sequence
from pathlib import Path

from .._options import FileOptions
from .delimited import Delimited
from .svmlight import Svmlight, looks_like_svmlight
from .table import Source
from .text_file import TextFile

_SUFFIXES = dict.fromkeys([".svm", ".svmlight", ".libsvm"], "svmlight")
_SUFFIXES |= {".xlsx": "xlsx", ".xlsm": "xlsx", ".parquet": "parquet", ".pq": "parquet"}
_UNREAD = (".xls", ".xlsb", ".ods", ".json", ".jsonl", ".ndjson", ".arff", ".zip", ".bz2", ".xz")


def open_file(
    path: str, options: FileOptions, expected: Sequence[str], keep_digits: bool
) -> Source:
    """`expected` are the names that a model needs, which help to find the header."""
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    if suffix in _UNREAD and not options.format:
        raise ValueError(f"{suffix} files are not read. Save it as CSV, xlsx or Parquet.")
    kind = options.format or _SUFFIXES.get(suffix)
    if path == "-" and kind in ("xlsx", "parquet"):
        raise ValueError(f"{kind} cannot be read from a pipe. Name the file.")
    if kind == "parquet":
        from .parquet import open_parquet

        return open_parquet(path)
    if kind == "xlsx":
        from .workbook import Workbook

        return Workbook(path, options, expected)
    file = TextFile(path, options.encoding)
    try:
        by_content = not (kind or options.sep) and suffix not in (".csv", ".tsv")
        if kind == "svmlight" or (by_content and looks_like_svmlight(file)):
            return Svmlight(file, options.skip_rows or 0, keep_digits)
        return Delimited(file, options, expected)
    except BaseException:
        file.close()
        raise
