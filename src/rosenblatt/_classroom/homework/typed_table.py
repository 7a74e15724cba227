"""Finding the table of a run in a student's file, in whatever layout it has."""

import contextlib
import re
from collections.abc import Collection, Iterator
from itertools import zip_longest
from typing import NamedTuple

from ..._base.catalogue import MESSAGES, Language
from ..._base.errors import InputError
from ..._base.text import listed, quoted
from ..._io.files.text_file import TextFile
from ..._io.formats.registry import format_by_name
from ..._io.reader import naming
from .typed_cells import Typed, numbers_in, plain, rows_in, split

MOST_LINES = 2000
MOST_TITLE_LINES = 40  # above the table
# The printed table's headings, by their keys in the catalogue, and the name of each in CSV.
_PRINTED = {"pocket_coef": "pocket_w", "pocket_intercept": "pocket_b", "pocket_errors": "record"}
_PRINTED |= {
    key: key for key in ("update", "row", "score", "loss", "errors", "remaining", "updated")
}
_MISCLASSIFIED = "误分类点"  # Li Hang's heading for the row; beside another such column, a count
# The name in CSV of those headings in either language, and of others that students use.
_SYNONYMS = {text: name for key, name in _PRINTED.items() for text in MESSAGES[key]}
_SYNONYMS |= dict.fromkeys(("step", "iteration", "k", "t", "n", "#", "次数", "迭代"), "update")
_SYNONYMS |= dict.fromkeys(("point", "x", "sample", "misclassified point", _MISCLASSIFIED), "row")
_SYNONYMS |= dict.fromkeys(("weights", "weight", "权值", "权重"), "w")
_SYNONYMS |= dict.fromkeys(("bias", "intercept", "偏置"), "b")
_SYNONYMS |= {"v": "score", "纪录": "record", "fewest errors": "record"}
_NO_ROW = ("", "-", "—", "/", "0", "none", "无")

Grid = list[tuple[int, list[str]]]  # the cells of each line, after its number in the file


class TypedLine(NamedTuple):
    """The cells that a line of the answer fills in."""

    rows: list[int] | None  # from 0. Only a batch step has several.
    cells: dict[str, Typed]


class Arrangement(NamedTuple):
    """One way to read a file as a table."""

    head: list[str]
    body: Grid
    is_spaced: bool = False  # whether spaces part the cells, so that none can be empty


def read_answer(
    path: str, encoding: str, headings: Collection[str], say: Language
) -> list[TypedLine]:
    """Read an answer's lines. `headings` are those of the key's numbers in CSV."""
    known = _known_headings(headings)

    def marked(layout: Arrangement) -> int:
        return len({name for heading in layout.head for name in known.get(_key(heading), ())})

    with naming(path):
        grids = _grids(path, encoding, say)
        layout = max((one for grid in grids for one in _layouts(*grid)), key=marked)
        columns = _columns(layout, known, headings, say)
        lines = []
        for number, cells in layout.body:
            try:
                lines.append(_line(cells, columns, layout.is_spaced, say))
            except InputError as error:
                raise InputError(say("answer_line", number=number, reason=error)) from None
        return [line for line in lines if line and (line.rows or line.cells)]


def _grids(path: str, encoding: str, say: Language) -> list[tuple[Grid, bool]]:
    """The file's cells under each separator that it may have, and whether that is a space."""
    texts: list[str] = []
    cells: list[list[str]] = []
    try:
        if format_by_name(path) == "xlsx":
            from ..._io.formats.workbook import cells_as_text

            cells = cells_as_text(path)
        else:
            with contextlib.closing(TextFile(path, encoding)) as file:
                texts = list(map(plain, file.head_lines(MOST_LINES + 1)))
    except (InputError, UnicodeError) as error:
        raise InputError(say("answer_unopened", reason=error)) from None
    if len(texts or cells) > MOST_LINES:
        raise InputError(say("answer_long", count=f"{MOST_LINES:,}"))
    if sheet := [
        (number, list(map(plain, row))) for number, row in enumerate(cells, 1) if any(row)
    ]:
        return [(sheet, False)]
    lines = [(number, _joined(text)) for number, text in enumerate(texts, 1) if _has_cells(text)]
    if not lines:
        raise InputError(say("answer_empty"))
    seps = [sep for sep in "\t;|," if any(sep in text for _, text in lines)]
    grids = [
        ([(number, split(text, sep)) for number, text in lines], sep == " ") for sep in [*seps, " "]
    ]
    # A table of one column has no separator, and may have an empty cell.
    return [*grids, ([(number, [text]) for number, text in lines], False)]


def _has_cells(text: str) -> bool:
    """Whether a line is not blank, a rule, a fence, or a sentence."""
    is_sentence = text[:1].isalpha() and text.endswith((".", "。")) and not re.match(r"x\d", text)
    return bool(text.strip("-:|,; \t")) and not text.startswith(("```", "sep=")) and not is_sentence


def _joined(text: str) -> str:
    """The line without the spaces inside known headings, so that those stay whole."""
    for heading in _SYNONYMS:
        if " " in heading:
            text = re.sub(re.escape(heading), heading.replace(" ", ""), text, flags=re.IGNORECASE)
    return text


def _layouts(grid: Grid, is_spaced: bool) -> Iterator[Arrangement]:
    """The tables that start on each of the first lines, and then those that are transposed."""
    starts = range(min(len(grid), MOST_TITLE_LINES))
    for first in starts:
        yield Arrangement(grid[first][1], grid[first + 1 :], is_spaced)
    for first in starts:
        lines = [cells for _, cells in grid[first:] if any(cells[1:])]
        width = max(map(len, lines), default=0)
        if is_spaced:  # a line of rows has no heading, and nothing under the start
            lines = [
                [""] * (width - len(cells)) + cells if _are_rows(cells) else cells
                for cells in lines
            ]
        columns = [list(column) for column in zip_longest(*lines, fillvalue="") if any(column)]
        if columns:
            yield Arrangement(columns[0], list(enumerate(columns[1:], 2)))


def _are_rows(cells: list[str]) -> bool:
    return any(cells) and all(re.fullmatch(r"(\$?[xX]_?\{?\d+\}?\$?)?", cell) for cell in cells)


def _key(heading: str) -> str:
    """A heading without its capitals, spaces and LaTeX marks, so that $w_{1}$ is w1."""
    return re.sub(r"[\s_()$\\{}^]", "", heading.lower().replace("α", "alpha"))


def _known_headings(headings: Collection[str]) -> dict[str, list[str]]:
    """By the `_key` of each heading that a student may use, the headings that it stands for."""
    known = {_key(name): [name] for name in (*headings, "update", "row", "updated")}
    for name in headings:
        if vector := re.fullmatch(r"(\D+)[\d_]+", name):  # w stands for w1, w2, …
            known.setdefault(_key(vector[1]), []).append(name)
    synonyms = {
        _key(text): known[_key(name)] for text, name in _SYNONYMS.items() if _key(name) in known
    }
    return known | synonyms | {"w0": known.get("b", [])}


def _columns(
    layout: Arrangement, known: dict[str, list[str]], headings: Collection[str], say: Language
) -> list[list[str]]:
    """For each column, the headings that it holds: one, all of a vector's, or none for remarks."""
    keys = list(map(_key, layout.head))
    if "w0" in keys and any(known.get(key) == ["b"] for key in keys if key != "w0"):
        # Beside a column for b, w0 is the first weight.
        keys = [re.sub(r"^w(\d+)$", lambda match: f"w{int(match[1]) + 1}", key) for key in keys]
    columns = [known.get(key, []) for key in keys]
    if columns.count(["row"]) > 1 and _MISCLASSIFIED in keys:
        columns[keys.index(_MISCLASSIFIED)] = ["errors"]
    choices = listed(["update", "row", *headings], 12)
    for j, key in enumerate(keys):
        if not columns[j] and re.fullmatch(r"(w|alpha)\d+", key):
            heading = quoted(layout.head[j])
            raise InputError(say("answer_bad_heading", heading=heading, choices=choices))
        below = [cells[j] for _, cells in layout.body if j < len(cells)]
        if not key and ["row"] not in columns and _are_rows(below):
            columns[j] = ["row"]
    marked = [name for names in columns for name in names if name in ("row", *headings)]
    if not marked:
        raise InputError(say("answer_no_headings", choices=choices))
    if twice := [name for name in marked if marked.count(name) > 1]:
        raise InputError(say("answer_twice", heading=twice[0]))
    return columns


def _line(
    cells: list[str], columns: list[list[str]], is_spaced: bool, say: Language
) -> TypedLine | None:
    """Parse one line's cells. It gives None for a line that says that it made no update."""
    if is_spaced and cells[0] == "0" and len(cells) < len(columns):  # the start, with no row
        return None
    for names, cell in zip(columns, cells, strict=False):
        if names == ["update"] and cell == "0":
            return None
        if names == ["updated"] and cell.lower() in ("false", "no", "0", "否", ""):
            return None
    ends_in_remarks = not columns[-1]  # which may hold separators, or be left out
    if ends_in_remarks:
        needed = max(j for j, names in enumerate(columns) if names) + 1
        is_misfit = is_spaced and len(cells) < needed
    else:
        is_misfit = any(cells[len(columns) :]) or (is_spaced and len(cells) < len(columns))
    if is_misfit:
        raise InputError(say("answer_cells", count=len(cells), total=len(columns)))
    rows = None
    numbers: dict[str, Typed] = {}
    for names, cell in zip(columns, cells, strict=False):
        if names == ["row"]:
            rows = None if cell.lower() in _NO_ROW else rows_in(cell, say)
        elif names not in ([], ["update"], ["updated"]) and cell not in ("", "-"):
            numbers |= dict(zip(names, numbers_in(cell, names, say), strict=True))
    return TypedLine(rows, numbers)
