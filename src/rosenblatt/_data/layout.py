"""Find the table among a file's first rows: its titles, its header and its decimal mark."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .._text import counted, quoted
from .options import MAX_COLUMNS, FileOptions
from .spelling import MISSING_NUMBER, Lookup, is_number

MOST_TITLES = 50
Row = tuple[int, list[str]]  # its first line, and its cells without padding


class Layout(NamedTuple):
    names: list[str]
    has_header: bool
    first_line: int  # of the data
    sample: list[list[str]]  # by column
    decisions: list[str]


def usual_width(rows: Sequence[Row]) -> int:
    """Titles come first, so of equally common widths the later wins."""
    return Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]


def names_all(cells: list[str], expected: Sequence[str]) -> bool:
    find = Lookup(cells)
    return bool(expected) and len(cells) >= len(expected) and all(find(n) >= 0 for n in expected)


def number_columns(columns: Sequence[Sequence[str]]) -> list[int]:
    """Those in which most filled cells are numbers."""
    filled = ([cell for cell in column[-100:] if cell not in MISSING_NUMBER] for column in columns)
    return [j for j, cells in enumerate(filled) if 2 * sum(map(is_number, cells)) > len(cells)]


def find_layout(rows: list[Row], options: FileOptions, expected: Sequence[str]) -> Layout:
    """`rows` has no blank ones. `expected` are the names that a model needs, if there is one."""
    if not rows:
        raise ValueError("there are no rows.")
    width = usual_width(rows)
    if width > MAX_COLUMNS:
        raise ValueError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    body = [cells for _, cells in rows if len(cells) == width]
    shape = _Shape(list(zip(*body[len(body) // 3 + (len(body) == 2) :], strict=True)))

    heads = rows[: MOST_TITLES if options.skip_rows is None else 1]
    start = next((at for at, row in enumerate(heads) if names_all(row[1], expected)), None)
    has_header = options.header if start is None or options.header is False else True
    if start is None:
        start = 0 if options.skip_rows is not None else shape.count_titles(heads)
    line, first = rows[start]
    rest = [cells for _, cells in rows[start + 1 :] if len(cells) == width]
    if has_header is None:
        has_header = shape.is_header(line, first, rest)

    names, data = [""] * width, rows[start + has_header :]
    if has_header:
        names = _names(line, first, width, rest)
    sample = [cells for _, cells in data if len(cells) == len(names)]
    decisions = [f"{counted(start, 'title row')} skipped (--skip-rows)"] if start else []
    decisions += [f"header on line {line} (--no-header)" if has_header else "no header (--header)"]
    columns = [list(column) for column in zip(*sample, strict=True)] or [[] for _ in names]
    return Layout(names, has_header, data[0][0] if data else 2**62, columns, decisions)


def _names(line: int, cells: list[str], width: int, rest: list[list[str]]) -> list[str]:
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
        raise ValueError(
            f"the header on line {line} has {counted(len(names), 'name')}, but the rows have "
            f"{width} cells. If a decimal comma or a separator is unquoted, quote it; if that "
            "line is not the header, use --skip-rows or --no-header."
        )
    return names


class _Shape:
    """What the later rows look like, to judge the first ones by."""

    def __init__(self, columns: list[tuple[str, ...]]) -> None:
        self.width, self.numbers = len(columns), number_columns(columns)
        self.used = sum(any(column) for column in columns)

    def _words(self, cells: list[str]) -> list[str]:
        """The cells that are words where a number belongs."""
        under = (cells[j] for j in self.numbers if j < len(cells))
        return [cell for cell in under if cell not in MISSING_NUMBER and not is_number(cell)]

    def _has_numbers(self, cells: list[str]) -> bool:
        return any(is_number(cells[j]) for j in self.numbers if j < len(cells))

    def count_titles(self, rows: list[Row]) -> int:
        """The rows above the header; or, with no header, the leading rows that cannot be data."""
        for at, (_, cells) in enumerate(rows[:-1]):
            filled, below = sum(map(bool, cells)), rows[at + 1][1]
            above_header = (
                len(below) == self.width
                and sum(map(bool, below)) > filled - (len(cells) != self.width) * filled
                and len(self._words(below)) > len(self.numbers) / 2
            )
            lone = filled == 1 < self.used and not any(map(is_number, cells))
            if lone and self.used == 2 and len(cells) == self.width and not cells[0]:
                lone = False  # an unnamed index beside one column
            comment = cells[0].startswith("#") and len(cells) not in (self.width, self.width + 1)
            if lone or comment or above_header:
                continue
            full = len(cells) >= self.width - 1 and filled >= min(self.used, max(2, self.used - 1))
            later_header = any(
                len(row) == self.width
                and self.numbers
                and len(self._words(row)) == len(self.numbers)
                for _, row in rows[at + 1 :]
            )
            data = (
                len(cells) == self.width
                and self._has_numbers(cells)
                and not self._words(cells)
                and filled > 2
            )
            if data or not later_header or (full and len(cells) == self.width):
                return at
        return max(len(rows) - 1, 0)

    def is_header(self, line: int, cells: list[str], rest: list[list[str]]) -> bool:
        words, has_numbers = self._words(cells), self._has_numbers(cells)
        repeats = [
            any(row[j] == cell for row in rest)
            for j, cell in enumerate(cells[: self.width])
            if cell and j not in self.numbers
        ]
        if not has_numbers and words:
            return True
        if not self.numbers:
            return not any(repeats)
        counting = [cell for cell in cells if is_number(cell)]
        counts = len(counting) > 1 and counting == [str(j) for j in range(len(counting))]
        others = Counter(row[-1] for row in rest)
        stranger = cells[-1] not in others and len(rest) >= 10 and 4 * len(others) <= len(rest)
        if counts and (words or stranger or len(counting) > 3):
            return True  # pandas names columns 0, 1, 2, …
        if words or (stranger and cells[-1] not in MISSING_NUMBER and not is_number(cells[-1])):
            raise ValueError(
                f"line {line} may be a header or data: it has numbers, but also "
                f"{quoted((words or cells)[-1])}. Say which with --header or --no-header."
            )
        return False
