"""Whether a file holds sentences, and in which format."""

import os
import re
from pathlib import PurePath

from ..._base.errors import InputError
from ..._base.options import SENTENCE_FORMATS, FileOptions
from ..._io.files.text_file import TextFile
from ..._io.formats.registry import COMPRESSED, format_by_name
from .conll import has_tagged_tokens
from .inline import has_pairs, token_columns

_SUFFIXES = {".conllu": "conllu", ".conll": "conll", ".iob": "conll", ".iob2": "conll"}
_FIRST_WORD = re.compile(r"(1|1-\d+|0\.1)(\t[^\t]+){9}")


def named_format(path: str, options: FileOptions) -> str | None:
    """Return the format of sentences that `format=` or the file's suffix names, if any."""
    if options.format:
        return options.format if options.format in SENTENCE_FORMATS else None
    return _SUFFIXES.get(PurePath(re.sub(f"{COMPRESSED}$", "", path.lower())).suffix)


def marked_format(lines: list[str]) -> str | None:
    """Return the format of sentences, if the lines start as only such a file does."""
    rows = [line.rstrip() for line in lines if line.strip() and line[0] != "#"]
    if rows and rows[0].startswith("-DOCSTART-"):
        return "conll"
    if token_columns(lines):
        return "tokens"
    if has_pairs(lines):
        return "pairs"
    return "conllu" if rows and _FIRST_WORD.fullmatch(rows[0]) and "\t_" in rows[0] else None


def training_format(path: str, options: FileOptions) -> str | None:
    """Return the format of a training file of sentences, or None for a table.

    A pipe cannot be looked into, so it needs `format=`.
    """
    name = named_format(path, options)
    if name or options.format or options.sep:
        return name
    if not os.path.isfile(path):
        return None
    try:
        table_format = format_by_name(path)
        if table_format not in (None, "csv"):
            return None
        file = TextFile(path, options.encoding)
    except InputError:
        return None  # the table's reader will say what is wrong
    file.close()
    head = file.head_lines(500)
    if (marked := marked_format(head)) and (marked == "tokens" or not table_format):
        return marked
    # A file that is named as a table needs stronger signs: tabs, and tags that mark spans.
    if table_format and "\t" not in file.head[:1000]:
        return None
    return "conll" if has_tagged_tokens(head, only_spans=bool(table_format)) else None
