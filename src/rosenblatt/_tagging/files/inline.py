"""Tagged sentences as lines of word/TAG pairs, or as a CSV with a row for each token."""

import csv
import re
from itertools import chain

from ..._base.errors import InputError
from ..._base.text import quoted
from ..._io.files.text_file import TextFile
from ..._runtime.schema import find_column
from ..evaluation import Tagged
from .conll import line_blocks

_SENTENCE = re.compile(r"(?i)sent(ence)?[ _.-]?(#|id|idx|no|num|number|index)?")
_WORD = re.compile(r"(?i)(word|token|form)s?")


def has_pairs(lines: list[str]) -> bool:
    """Whether nearly all the tokens are word/TAG pairs."""
    tokens = [token for line in lines for token in line.split()]
    slashed = [
        token
        for token in tokens
        if re.fullmatch(r"[\w$.,:`'()-]{1,20}", token.rpartition("/")[2])
        and "/" in token[1:]
        and not token[-1].isdigit()
    ]
    return len(slashed) > max(0.9 * len(tokens), len(lines))


def read_pairs(file: TextFile) -> Tagged:
    sentences, taggings = [], []
    for number, line in enumerate(chain.from_iterable(line_blocks(file)), 1):
        pairs = [token.rpartition("/") for token in line.split()]
        for word, slash, tag in pairs:
            if not (word and tag):
                raise InputError(
                    f"line {number} has {quoted(word + slash + tag)}, which is not word/TAG."
                )
        if pairs:
            sentences.append([word for word, _, _ in pairs])
            taggings.append([tag for _, _, tag in pairs])
    return sentences, taggings


def token_columns(lines: list[str]) -> tuple[int, int] | None:
    """The places of the sentence's number and of the word, if a CSV's header names both."""
    names = [name.strip(' "\n') for name in "".join(lines[:1]).split(",")]
    sentence, word = (
        [j for j, name in enumerate(names[:-1]) if pattern.fullmatch(name)]
        for pattern in (_SENTENCE, _WORD)
    )
    if not (sentence and word):
        return None
    rows = (row for row in csv.reader(lines[1:20]) if len(row) == len(names))
    are_numbered = all(row[sentence[0]].count(" ") < 2 for row in rows)  # and not written out
    return (sentence[0], word[0]) if are_numbered else None


def read_tokens(file: TextFile, label: str | None, needs_tags: bool = True) -> Tagged:
    """Read a table of tokens. A sentence's number may stand on its first row alone."""
    if not (columns := token_columns(file.head_lines(20))):
        raise InputError("its header must name a column sentence_id, and then word and the tags.")
    rows = csv.reader(chain.from_iterable(line_blocks(file)))
    names = next(rows)
    tag = find_column(label, names, "label") if label else len(names) - 1
    sentences: list[list[str]] = []
    taggings: list[list[str]] = []
    latest = None
    for row in filter(any, rows):
        if len(row) != len(names) or (needs_tags and not row[tag]):
            raise InputError(f"line {rows.line_num} must have {len(names)} cells, with a tag.")
        if not sentences or row[columns[0]] not in ("", latest):
            latest = row[columns[0]]
            sentences.append([])
            taggings.append([])
        sentences[-1].append(row[columns[1]])
        taggings[-1].append(row[tag].strip())
    return sentences, taggings
