"""Find the table among a file's first rows: its titles, its header and its decimal mark."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..._base.errors import InputError
from ..._base.options import FileOptions
from ..._base.text import Option, counted, quoted
from ..._runtime.spelling import MISSING_NUMBER, Lookup, is_number
from ..limits import require_few_columns
from ..table import NoRows

MOST_TITLES = 50
_PAST_ANY_LINE = 2**62
_USUAL_NAMES = ("label", "class", "target", "category", "type", "kind", "name", "text", "word")
NumberedRow = tuple[int, list[str]]  # its first line, and its cells without padding


class Layout(NamedTuple):
    """Where a file's table starts, what its columns are called, and its first rows."""

    names: list[str]
    has_header: bool
    first_line: int  # of the data
    sample: list[list[str]]  # by column
    decisions: list[str]


def usual_width(rows: Sequence[NumberedRow]) -> int:
    """Return the most common number of cells. Titles come first, so the later wins a tie."""
    return Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]


def names_all(cells: list[str], expected: Sequence[str]) -> bool:
    """Whether some names are expected, and these cells hold them all."""
    find = Lookup(cells)
    return 0 < len(expected) <= len(cells) and all(find(name) >= 0 for name in expected)


def number_columns(columns: Sequence[Sequence[str]]) -> list[int]:
    """Return the columns in which most filled cells are numbers."""
    filled = ([cell for cell in column[-100:] if cell not in MISSING_NUMBER] for column in columns)
    return [j for j, cells in enumerate(filled) if 2 * sum(map(is_number, cells)) > len(cells)]


def find_layout(rows: list[NumberedRow], options: FileOptions, expected: Sequence[str]) -> Layout:
    """Find the titles, the header and the data among a file's first rows, none of them blank.

    `expected` are the names that a model needs, if there is one.
    """
    if not rows:
        raise NoRows
    width = usual_width(rows)
    require_few_columns(width)
    shape = _Shape([cells for _, cells in rows if len(cells) == width])

    # The table starts at the row that has the expected names, or else below the titles.
    heads = [cells for _, cells in rows[: MOST_TITLES if options.skip_rows is None else 1]]
    start = next((i for i, cells in enumerate(heads) if names_all(cells, expected)), None)
    has_header = options.header
    if start is None:
        start = shape.count_titles(heads) if options.skip_rows is None else 0
    elif has_header is not False:
        has_header = True
    line, first = rows[start]
    rest = [cells for _, cells in rows[start + 1 :] if len(cells) == width]
    if has_header is None:
        has_header = shape.is_header(line, first, rest)

    names = [""] * width
    data = rows[start + 1 :] if has_header else rows[start:]
    if has_header:
        _refuse_orange(line, data)
        names = _names(line, first, width, rest)
    sample = [cells for _, cells in data if len(cells) == len(names)]
    decisions = [f"{counted(start, 'title row')} skipped ({Option('skip_rows')})"] if start else []
    decisions += [
        f"header on line {line} ({Option('header', False)})"
        if has_header
        else f"no header ({Option('header', True)})"
    ]
    columns = [list(column) for column in zip(*sample, strict=True)] or [[] for _ in names]
    first_line = data[0][0] if data else _PAST_ANY_LINE
    return Layout(names, has_header, first_line, columns, decisions)


def _refuse_orange(header_line: int, data: list[NumberedRow]) -> None:
    """Refuse a file from Orange, which has a line of types and one of roles under the names."""
    below = dict(data[:2])
    types, roles = (set(below.get(header_line + n, ())) - {""} for n in (1, 2))
    listed_values = {cell for cell in types if " " in cell and not is_number(cell)}
    type_names = types - listed_values
    spelt_out = types & {"continuous", "discrete"}
    if (
        type_names
        and type_names <= {"continuous", "discrete", "string", "time", *"cdst"}
        and roles <= {"class", "meta", "ignore", "weight", *"cmiw"}
        and (spelt_out or not roles or roles & {"class", "meta"} or "" in below[header_line + 2])
        and len(data) > 2
    ):
        raise InputError(
            f"lines {header_line + 1} and {header_line + 2} are the types and roles of Orange's "
            "three-line header. Delete those two lines, or save it from Orange without them."
        )


def _names(line: int, cells: list[str], width: int, rest: list[list[str]]) -> list[str]:
    """Return the columns' names from the header's cells. `rest` are the rows below it."""
    names = [cells[0].removeprefix("# ").strip(), *cells[1:]]
    if names[0] == "#" and len(names) == width + 1:
        return names[1:]
    if len(names) < width and not any(any(row[len(names) :]) for row in rest):
        return names + [""] * (width - len(names))  # only the data rows end in a separator
    if len(names) == width - 1 and len({row[0] for row in rest}) == len(rest) > 2:
        keys = [row[0] for row in rest]
        if all(map(str.isdigit, keys)) or not any(map(is_number, keys)):
            return ["", *names]  # R writes no name over its row names
    if len(names) > width and not any(names[width:]):
        return names[:width]
    if len(names) != width and len(rest) > 2:
        raise InputError(
            f"the header on line {line} has {counted(len(names), 'name')}, but the rows have "
            f"{width} cells. If a decimal comma or a separator is unquoted, quote it; if that "
            f"line is not the header, use {Option('skip_rows')} or {Option('header', False)}."
        )
    return names


class _Shape:
    """What the later rows look like, to judge the first ones by."""

    def __init__(self, body: list[list[str]]) -> None:
        # The first third may be titles. Of only two rows, the first may be the header.
        skipped = 1 if len(body) == 2 else len(body) // 3
        columns = list(zip(*body[skipped:], strict=True))
        self.body = body  # the rows of the usual width
        self.width = len(columns)
        self.numbers = number_columns(columns)
        self.others = sorted({*range(self.width)} - {*self.numbers})
        self.used = sum(any(column) for column in columns)  # how many columns are not empty

    def _words(self, cells: list[str]) -> list[str]:
        """The cells that are words where a number belongs."""
        under = (cells[j] for j in self.numbers if j < len(cells))
        return [cell for cell in under if cell not in MISSING_NUMBER and not is_number(cell)]

    def _has_numbers(self, cells: list[str]) -> bool:
        return any(is_number(cells[j]) for j in self.numbers if j < len(cells))

    def _recurs(self, cells: list[str]) -> bool:
        """Whether a word of it comes again in its column: a category does, and a name does not."""
        filled = [j for j in self.others if j < len(cells) and cells[j]]
        again = [j for j in filled if any(row[j] == cells[j] for row in self.body if row != cells)]
        if not again:
            return False
        # One name may also be a value, as POS is. A label, which is at either end, always recurs.
        return 2 * len(again) >= len(filled) or filled[0] in again or filled[-1] in again

    def _is_data(self, cells: list[str]) -> bool:
        if len(cells) != self.width or self._words(cells):
            return False
        return (self._has_numbers(cells) and _filled(cells) > 2) or self._recurs(cells)

    def _could_name(self, cells: list[str]) -> bool:
        """Whether the row could be the header."""
        worded = 2 * len(self._words(cells)) > len(self.numbers) or not self.numbers
        whole = len(cells) == self.width and 2 * _filled(cells) > self.used
        return whole and worded and not self._recurs(cells)

    def count_titles(self, rows: list[list[str]]) -> int:
        """Count the rows above the header or, with none, the first rows that cannot be data."""
        first_data = next((i for i, cells in enumerate(rows) if self._is_data(cells)), len(rows))

        def is_remark(i: int) -> bool:
            """Whether row i is a line of prose, or a comment that does not list the columns."""
            cells = rows[i]
            if cells[0].startswith("#") and not self._has_numbers(cells):
                # Only the last comment can list them.
                followed = i + 1 < first_data and not self._has_numbers(rows[i + 1])
                return followed or len(cells) - self.width not in (0, 1)
            beside_index = len(cells) == self.used == 2 and not cells[0]
            lone = _filled(cells) == 1 < self.used and not beside_index
            return lone and not any(map(is_number, cells))

        above = [i for i in range(first_data) if not is_remark(i)]
        if headers := [i for i in above if self._could_name(rows[i])]:
            return max(headers, key=lambda i: _filled(rows[i]))  # the first of the fullest
        return min([*above, first_data, len(rows) - 1])

    def is_header(self, line: int, cells: list[str], rest: list[list[str]]) -> bool:
        """Whether the first row is a header. If it could be either, ask the user."""
        words = self._words(cells)
        if words and not self._has_numbers(cells):
            return True
        if not self.numbers:
            if self._recurs(cells):
                return False
            if _may_be_data(cells, rest):
                raise InputError(
                    f"line {line} may be a header or data: there are too few rows to tell. "
                    f"Say which with {Option('header', True)} or {Option('header', False)}."
                )
            return True
        # A last cell that no other row has, where the others repeat, is more a name than a label.
        last = cells[-1]
        labels = {row[-1] for row in rest}
        labels_repeat = 1 < len(labels) <= len(rest) / 2 or (
            len(rest) > 9 and 4 * len(labels) <= len(rest)
        )
        last_is_unlike = last not in labels and labels_repeat
        if cells == ["", *map(str, range(len(cells) - 1))] and _is_index([row[0] for row in rest]):
            return True  # pandas writes no name over its index
        numbers = [cell for cell in cells if is_number(cell)]
        if len(numbers) > 1 and numbers == [str(j) for j in range(len(numbers))]:
            above_fractions = numbers == cells and rest and all("." in row[0] for row in rest)
            if words or above_fractions or len(numbers) > 3 or (last_is_unlike and len(rest) > 9):
                return True  # pandas names columns 0, 1, 2, …
        if words or (last_is_unlike and last not in MISSING_NUMBER and not is_number(last)):
            raise InputError(
                f"line {line} may be a header or data: it has numbers, but also "
                f"{quoted((words or cells)[-1])}. Say which with {Option('header', True)} or "
                f"{Option('header', False)}."
            )
        return False


def _may_be_data(cells: list[str], rest: list[list[str]]) -> bool:
    """Whether a row of words may be data, though none of them recurs.

    In a few rows of like words, a value may come only once, as a name does.
    """
    words = [cell for row in (cells, *rest) for cell in row]
    are_alike = all(word.isalpha() and word.islower() for word in words)
    are_names = any(len(cell) < 3 or cell in _USUAL_NAMES for cell in cells)
    return 1 < len(rest) < 6 and are_alike and not are_names


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_index(cells: list[str]) -> bool:
    """Whether a column is all whole numbers or all names, few of which repeat."""
    alike = all(map(str.isdigit, cells)) or not any(map(is_number, cells))
    return alike and all(cells) and 2 * len(set(cells)) >= len(cells)
