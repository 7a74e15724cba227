"""Reading the table of a run as a student types it."""

import contextlib
import re
import unicodedata
from collections.abc import Collection
from fractions import Fraction
from typing import NamedTuple

from ..._base.catalogue import MESSAGES
from ..._base.errors import InputError
from ..._base.text import counted, listed, quoted
from ..._io.files.text_file import TextFile
from ..._io.reader import naming

MOST_LINES = 2000
_NOT_MARKED = ("update", "visit", "class", "prediction", "stop_reason", "note", "notes", "comment")
# The printed table's headings, by their keys in the catalogue, and the name of each in CSV.
_PRINTED = {"pocket_coef": "pocket_w", "pocket_intercept": "pocket_b", "pocket_errors": "record"}
_PRINTED |= {key: key for key in ("update", "row", "score", "loss", "errors", "remaining")}
_PRINTED |= {key: key for key in ("visit", "class", "prediction", "updated")}
# The name in CSV of those headings in either language, and of others that students use.
_SYNONYMS = {text: name for key, name in _PRINTED.items() for text in MESSAGES[key]}
_SYNONYMS |= dict.fromkeys(("step", "iteration", "k", "t", "#"), "update")
_SYNONYMS |= {"point": "row", "x": "row", "bias": "b"}
_SIGNS = str.maketrans({"−": "-", "–": "-", "‐": "-", "⁄": "/"})
_NUMBER = re.compile(
    r"[-+]?(\d{1,30}/\d{1,30}"  # a fraction
    r"|(\d{1,30}\.?|\d{0,30}\.(?P<decimals>\d{1,30}))(?P<exponent>e[-+]?\d{1,2})?)"
)


class Typed(NamedTuple):
    """A number, and how far off it may be for having been rounded."""

    value: Fraction
    slack: Fraction

    def matches(self, expected: Fraction | float) -> bool:
        return abs(self.value - Fraction(expected)) <= self.slack


class TypedLine(NamedTuple):
    """The cells that a line of the answer fills in."""

    rows: list[int] | None  # from 0. Only a batch step has several.
    cells: dict[str, Typed]


def read_answer(path: str, encoding: str, headings: Collection[str]) -> list[TypedLine]:
    """Read an answer's line for each update. `headings` are those of the key's numbers in CSV."""
    with naming(path), contextlib.closing(TextFile(path, encoding)) as file:
        texts = file.head_lines(MOST_LINES + 1)
        if len(texts) > MOST_LINES:
            raise InputError(f"an answer may have at most {MOST_LINES:,} lines.")
        numbered = enumerate(map(_plain, texts), 1)
        table = [(number, text) for number, text in numbered if _has_cells(text)]
        if not table:
            raise InputError("it is empty.")
        (_, head), *body = table
        sep = next((mark for mark in "\t;|," if mark in head), " ")
        columns = _columns(head, sep, headings)
        lines = []
        for number, text in body:
            try:
                lines.append(_line(_cells(text, sep), columns, sep))
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
        return [line for line in lines if line and (line.rows or line.cells)]


def _plain(text: str) -> str:
    """The text with full-width forms, subscripts, ½ and the many minus signs as ASCII."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)  # so that 1½ does not become 11/2
    return unicodedata.normalize("NFKC", text).translate(_SIGNS).strip("\r\n ")


def _has_cells(text: str) -> bool:
    """Whether a line is not blank, a rule, a fence, or a table's closing sentence."""
    is_sentence = text[:1].isalpha() and text.endswith((".", "。"))
    return bool(text.strip("-:|,; \t")) and not text.startswith(("```", "sep=")) and not is_sentence


def _cells(text: str, sep: str) -> list[str]:
    """Split a line into its cells. A separator inside quotes or brackets does not count."""
    if sep == "|":
        text = text.strip("|")
    mark = r"\s" if sep == " " else re.escape(sep)
    # A piece of a cell is "…", (…), […] or any one character but the separator.
    piece = rf"""(?:"[^"]*"|\([^()]*\)|\[[^][]*\]|[^{mark}])"""
    # Between spaces a cell cannot be empty. Between other separators it can.
    pattern = f"{piece}+" if sep == " " else f"({piece}*){mark}"
    return [cell.strip().strip('"').strip() for cell in re.findall(pattern, text + sep)]


def _key(heading: str) -> str:
    """A heading without its capitals, spaces and LaTeX marks, so that $w_{1}$ is w1."""
    return re.sub(r"[\s_()$\\{}^]", "", heading.lower().replace("α", "alpha"))


def _columns(head: str, sep: str, headings: Collection[str]) -> list[list[str]]:
    """For each column, the headings that it holds: one, or all of a vector's."""
    for text in sorted(_SYNONYMS, key=len, reverse=True):
        if " " in text:  # so that a table with spaces between its cells keeps such a heading whole
            head = re.sub(re.escape(text), text.replace(" ", ""), head, flags=re.IGNORECASE)
    known = _known_headings(headings)
    columns = []
    for heading in _cells(head, sep):
        if _key(heading) not in known:
            choices = listed(["update", "row", *headings], 12)
            raise InputError(
                f"its first line must name columns among {choices}, not {quoted(heading)}."
            )
        columns.append(known[_key(heading)])
    marked = [name for names in columns for name in names if name in ("row", *headings)]
    if not marked or len(set(marked)) < len(marked):
        raise InputError("it must have a column such as row, w1 or b, and none of them twice.")
    return columns


def _known_headings(headings: Collection[str]) -> dict[str, list[str]]:
    """By the `_key` of each heading that a student may use, the headings that it stands for."""
    known = {_key(name): [name] for name in (*headings, *_NOT_MARKED, "row", "updated", "")}
    for name in headings:
        if vector := re.fullmatch(r"(\D+)[\d_]+", name):  # w stands for w1, w2, …
            known.setdefault(_key(vector[1]), []).append(name)
    synonyms = {
        _key(text): known[_key(name)] for text, name in _SYNONYMS.items() if _key(name) in known
    }
    return known | synonyms


def _line(cells: list[str], columns: list[list[str]], sep: str) -> TypedLine | None:
    """Parse one line's cells. It gives None for the start, and for a visit that made no update."""
    for names, cell in zip(columns, cells, strict=False):
        if names == ["update"] and cell == "0":
            return None
        if names == ["updated"] and cell.lower() in ("false", "no", "0", "否", ""):
            return None
    if any(cells[len(columns) :]) or (sep == " " and len(cells) < len(columns)):
        raise InputError(f"it has {counted(len(cells), 'cell')} under {len(columns)} headings.")
    rows = None
    numbers: dict[str, Typed] = {}
    for names, cell in zip(columns, cells, strict=False):
        if cell in ("", "-") or names[0] in (*_NOT_MARKED, "updated", ""):
            continue
        if names == ["row"]:
            rows = _rows(cell)
        else:
            numbers |= dict(zip(names, _numbers(cell, names, sep), strict=True))
    return TypedLine(rows, numbers)


def _rows(cell: str) -> list[int]:
    """The rows, from 0, that a cell such as 3, 3.0, x_3 or "x1, x3" names."""
    plain = cell.lower().replace(".0", "")
    if not re.fullmatch(r"x?_?\d{1,9}([, ]+x?_?\d{1,9})*", plain):
        raise InputError(f"{quoted(cell)} is not a row, such as x3.")
    return [int(row) - 1 for row in re.findall(r"\d+", plain)]


def _numbers(cell: str, names: list[str], sep: str) -> list[Typed]:
    """A cell's number for each of these headings: a single one, or a vector such as (1, -2)."""
    count = len(names)
    if count == 1:
        may_be_a_vector = names[0] in ("w1", "pocket_w1")  # with one feature, w prints as (3)
        if re.fullmatch(r"\([\d.,/ ]+\)", cell) and not may_be_a_vector:
            raise InputError(f"{quoted(cell)} may mean a negative number. Drop the brackets.")
        words = [cell if sep == "," else cell.replace(",", ".")]  # it may have a decimal comma
    else:
        without_brackets = re.sub(r"[][()]", "", cell).strip()
        words = re.split(r"\s*[,;]\s*|\s+", without_brackets)
    if len(words) != count:
        raise InputError(f"{quoted(cell)} must hold {counted(count, 'number')}.")
    return [_number(word) for word in words]


def _number(text: str) -> Typed:
    """Parse a number. One with two or more decimal places may have been rounded."""
    # Spaces after a sign, and on either side of a fraction's bar, are dropped.
    plain = re.sub(r"(?<=[-+/]) +| +(?=/)", "", text.strip("()~' ").lower())
    match = _NUMBER.fullmatch(plain)
    divides_by_zero = re.search("/0+$", plain)
    if not match or divides_by_zero:
        raise InputError(f"{quoted(text)} is not a number, such as -2, 0.5 or 3/2.")
    value = Fraction(plain)
    places = len(match["decimals"] or "")
    rounding = Fraction(1, 2 * 10**places) if places >= 2 and not match["exponent"] else 0
    float_error = abs(value) / 2**50
    return Typed(value, rounding + float_error)
