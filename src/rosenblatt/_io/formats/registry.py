"""Which format a file is in, and which module opens it."""

import os
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import PurePath
from typing import NamedTuple

from ..._base.errors import InputError
from ..._base.text import Option
from ..files.text_file import TextFile
from ..table import ReadRequest, Source
from .svmlight import looks_like_svmlight


class Format(NamedTuple):
    """How to recognise a format, and what opens it."""

    opener: str  # "module.name", which takes a `TextFile` (a path if `binary`) and a `ReadRequest`
    suffixes: str
    binary: bool = False
    magic: bytes | None = None  # what such a file starts with
    matches: Callable[[list[str]], bool] = lambda lines: False  # by its first non-blank lines


def _starts(pattern: str) -> Callable[[list[str]], bool]:
    """Return a test of whether the first line starts with this pattern."""
    return lambda lines: any(re.match(pattern, line, re.IGNORECASE) for line in lines[:1])


def _is_arff(lines: list[str]) -> bool:
    return _starts("@relation")([line for line in lines if line[0] != "%"])


def _is_fasttext(lines: list[str]) -> bool:
    labelled = sum(bool(re.search(r"(^|\s)__label__[^\s,;]+,?(\s|$)", line)) for line in lines)
    return 2 * labelled > len(lines)


# `FORMATS` in `_base/options.py` lists the same names, for `--help`.
FORMATS = {
    "jsonl": Format(
        "json_lines.open_json", ".jsonl .ndjson .json", matches=_starts(r'\{\s*"|\[\s*(\{|$)')
    ),
    "arff": Format("arff.Arff", ".arff", matches=_is_arff),
    "fasttext": Format("fasttext.FastText", ".ft", matches=_is_fasttext),
    "svmlight": Format("svmlight.Svmlight", ".svm .svmlight .libsvm", matches=looks_like_svmlight),
    "csv": Format("delimited.Delimited", ".csv .tsv"),
    "whitespace": Format("delimited.Delimited", ""),
    "xlsx": Format("workbook.Workbook", ".xlsx .xlsm", binary=True),
    "xls": Format("workbook.Workbook", ".xls", binary=True, magic=b"\xd0\xcf\x11\xe0"),
    "ods": Format("workbook.Workbook", ".ods", binary=True),
    "parquet": Format("parquet.open_parquet", ".parquet .pq", binary=True, magic=b"PAR1\x15"),
    "arrow": Format("feather.open_feather", ".arrow .feather .ipc", binary=True, magic=b"ARROW1"),
    "npy": Format("numpy_files.open_numpy", ".npy .npz", binary=True, magic=b"\x93NUMPY"),
}
COMPRESSED = r"\.(gz|gzip|bz2|xz|zst|zstd|zip)"
_VOWPAL_WABBIT = re.compile(
    r"[-+]?[\d.]+(\s+[\d.]+){0,2}\s+('?[^\s|]*)\|([^\s|]+ +[^\s|]|\s[^|]*[^\W\d]\w*:[-\d.]|\s+\d+:)"
)


def open_file(
    path: str, request: ReadRequest, open_text: Callable[[str, str], TextFile] = TextFile
) -> Source:
    """Open a file in the format that the options, its name or its content show."""
    options = request.options
    name = options.format or format_by_name(path)
    if name and FORMATS[name].binary:
        if path == "-":
            raise InputError(f"{name} cannot be read from a pipe. Name the file.")
        return _opener(name)(path, request)
    file = open_text(path, options.encoding)
    try:
        name = name or format_by_suffix(file.name) or ("csv" if options.sep else _by_content(file))
        return _opener(name)(file, request)
    except BaseException:
        file.close()
        raise


def format_by_name(path: str) -> str | None:
    """Return the format that a binary file's first bytes show, or else that of the suffix."""
    return _by_magic(path) or format_by_suffix(path)


def _opener(name: str) -> Callable[[str | TextFile, ReadRequest], Source]:
    module, opener = FORMATS[name].opener.split(".")
    return getattr(import_module(f"{__package__}.{module}"), opener)


def _by_magic(path: str) -> str | None:
    if path == "-" or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        start = file.read(8)
    for name, kind in FORMATS.items():
        if kind.magic and start.startswith(kind.magic):
            return name
    return None


def format_by_suffix(path: str) -> str | None:
    suffix = PurePath(re.sub(f"{COMPRESSED}$", "", path.lower())).suffix
    if suffix == ".xlsb":
        raise InputError(".xlsb files are not read. Save it as xlsx or CSV.")
    return next((name for name, kind in FORMATS.items() if suffix in kind.suffixes.split()), None)


def _by_content(file: TextFile) -> str:
    lines = [line for line in map(str.strip, file.head_lines(500)) if line]
    if file.name.endswith(".vw") or (lines and all(map(_VOWPAL_WABBIT.match, lines[:20]))):
        raise InputError(
            "it is in Vowpal Wabbit's format, which is not read. Convert it to svmlight or CSV. "
            f"If it is a table with bars between its cells, use {Option('sep', 'bar')}."
        )
    return next((name for name, kind in FORMATS.items() if kind.matches(lines)), "csv")
