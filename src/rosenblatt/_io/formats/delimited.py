"""CSV, TSV and whitespace-separated text.

Arrow parses a piece in which every line is one well-formed row. Any other piece goes through
the `csv` module, which is slower but knows each row's line.
"""

import contextlib
import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..._base.errors import InputError
from ..._base.options import FileOptions
from ..._base.text import Option, counted, quoted
from ..._runtime.spelling import choose_decimal, is_number, unclear_decimal
from ..files.text_file import TextFile, TextTable, count_lines
from ..limits import MAX_COLUMNS, MAX_LINE, require_few_columns
from ..table import SAMPLE_CELLS, SAMPLE_ROWS, CellBlock, ReadRequest, Wanted, block_of
from . import scanner
from .header import MOST_TITLES, NumberedRow, find_layout, names_all, number_columns, usual_width

WHITESPACE = " "
NAMES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", WHITESPACE: "whitespace"}
# A number such as 1.234, in which the point may mark either decimals or thousands.
_DOTTED = re.compile(r"(?<![\d.])[1-9]\d{0,2}\.\d{3}(?![\d.eE])")
csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))


def parse_rows(
    lines: Iterable[str], first: int, sep: str, quotes: bool, blanks: list[int] | None = None
) -> Iterator[NumberedRow]:
    """Yield the rows, each with the number of its first line. Blank ones only add that to `blanks`.

    A line of just two quotes is a row of one empty cell.
    """
    if sep == WHITESPACE:
        lines = (" ".join(line.split()) + "\n" for line in lines)
    latest = [""]

    def remembered(line: str) -> str:
        latest[0] = line
        return line

    reader = csv.reader(
        map(remembered, lines),
        delimiter=sep,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    lines_done = 0
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells) or (len(cells) == 1 and '"' in latest[0]):
            yield first + lines_done, cells
        elif blanks is not None:
            blanks.append(first + lines_done)
        lines_done = reader.line_num


def choose_separator(lines: list[str], quotes: bool, expected: Sequence[str]) -> str:
    """Return the separator that cuts the most rows to the same width."""
    lines = [line for line in lines if not line.startswith("# ")] or lines
    rows_by_sep = {sep: list(parse_rows(lines, 1, sep, quotes)) for sep in NAMES}
    widths = {sep: usual_width(rows) if rows else 0 for sep, rows in rows_by_sep.items()}
    for sep, rows in rows_by_sep.items():
        if any(names_all(cells, expected) for _, cells in rows[:MOST_TITLES]):
            return sep
    # For each separator, the share of the rows that have its usual width.
    shares = {
        sep: sum(len(cells) == widths[sep] for _, cells in rows) / len(rows)
        for sep, rows in rows_by_sep.items()
        if widths[sep] > 1
    }
    whitespace_share = shares.pop(WHITESPACE, 0)
    best = max(shares, key=shares.__getitem__, default="\t")
    best_share = shares.get(best, 0)

    def has_only_decimal_commas(sep: str) -> bool:
        later = rows_by_sep[sep][len(rows_by_sep[sep]) // 2 :]
        with_comma = (cell for _, cells in later for cell in cells if "," in cell)
        # In `1, 5, 2` and `1 ,5 ,2` the commas touch a space, and separate.
        inside = re.compile(r"\d,\d" if sep == WHITESPACE else r",\d")
        return all(is_number(cell) and inside.search(cell) for cell in with_comma)

    if whitespace_share >= max(best_share, 0.5):
        if best_share < 0.5 or (best == "," and has_only_decimal_commas(WHITESPACE)):
            return WHITESPACE
        if best == "\t" and (
            whitespace_share > best_share or _has_spaced_numbers(rows_by_sep[best])
        ):
            return WHITESPACE
    for other in "\t;|":
        if best == "," and shares.get(other, 0) >= 0.5 and has_only_decimal_commas(other):
            return other
    if best in ";|" and shares.get(",") == best_share and not has_only_decimal_commas(best):
        raise InputError(
            f"both {best!r} and ',' split its rows evenly. Name the separator with {Option('sep')}."
        )
    return best


def _has_spaced_numbers(rows: list[NumberedRow]) -> bool:
    """Whether some cell is several numbers with spaces between them.

    Course data has spaces between its features and a tab before its label.
    """
    groups = [
        cell
        for _, cells in rows
        for cell in cells
        if " " in cell and all(map(is_number, cell.split()))
    ]
    if groups and all(map(is_number, groups)):
        raise InputError(
            f"{quoted(groups[0])} may be one number or several. "
            f"Say which with {Option('sep', 'tab')} or {Option('sep', 'whitespace')}."
        )
    return bool(groups)


def _has_number(lines: list[str]) -> bool:
    return any(is_number(cell) for line in lines for cell in re.split(r"[,;|\s]", line))


def _whole_rows(sep: str) -> re.Pattern[str]:
    """Return a pattern that matches as many whole rows as a text starts with.

    A quote opens a cell only at its start. One that spans lines must also close at its end.
    """
    s = re.escape(sep)
    quoted_cell = rf'(?:(?!{s})[ \t])*+"(?:[^"]++|"")*+"(?:(?!{s})[ \t])*+(?=[{s}\n])'
    text_after_quote = rf' *+"(?:[^"\n]++|"")*+"[^{s}\n]*+'
    unquoted_cell = rf'(?! *+")[^{s}\n]*+'
    field = f"(?>{quoted_cell}|{text_after_quote}|{unquoted_cell})"
    return re.compile(rf'(?:[^"\n]*+\n|{field}(?:{s}{field})*+\n)*+')


class Delimited(TextTable):
    """A table of separated cells. Its separator, header and decimal mark are found in its head."""

    def __init__(self, file: TextFile, request: ReadRequest) -> None:
        options, expected = request.options, request.expected
        self.file = file
        self.quotes = options.quotes
        self.doubts: list[str] = []
        skip = options.skip_rows or 0
        sep = _named_separator(options)
        file.wait_for(skip + 1)
        lines = file.head_lines(skip + SAMPLE_ROWS)[skip:]
        if file.is_live and not (expected or options.header is False or _has_number(lines[:1])):
            file.wait_for(skip + 2)  # it takes a second line to tell a header
            lines = file.head_lines(skip + SAMPLE_ROWS)[skip:]
        if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # as Excel understands
            sep = sep or hint[1]
            lines, skip = lines[1:], skip + 1

        # The separator is judged by 5 to 200 lines: the longer they are, the fewer.
        longest = max(map(len, lines[:200]), default=0)
        judged_lines = max(5, min(200, 2**18 // (1 + longest)))
        if longest > MAX_COLUMNS and '"' not in lines[0]:  # before they are cut into so many cells
            require_few_columns(
                1 + max(min(line.count(mark) for line in lines[:2]) for mark in sep or ",;|\t")
            )
        judged = [line for line in lines[:judged_lines] if len(line) < MAX_LINE // 16]
        self.sep = sep or choose_separator(
            judged if judged[1:] else lines[:2], self.quotes, expected
        )
        self.whole_rows = _whole_rows(self.sep)
        if (
            self.sep == "\t"
            and self.quotes
            and len({line.count("\t") for line in lines if line.strip()}) == 1
        ):
            # Every line is a row, so a quote that its line does not close is only a character.
            self.quotes = "\t" not in lines[0] or all(self._cut(line) for line in lines)
        if file.is_whole and not file.is_live and len(lines) < SAMPLE_ROWS - 1:
            self._check_quotes(skip + 1, "".join(lines))  # an open quote would hide the rows

        layout = find_layout(self._first_rows(lines, skip + 1), options, expected)
        self.names, self.has_header, self.first_line, self.sample, layout_decisions = layout
        if file.is_live:  # the header may be all that has arrived
            self.first_line = min(self.first_line, skip + len(lines) + 1)
        self.has_blank_rows = len(self.names) == 1  # the parser has left out the blank lines
        self.numbers = number_columns(self.sample)
        numbers = (cell for j in self.numbers for cell in self.sample[j][:300])
        self.decimal = options.decimal or choose_decimal(numbers, self.sep, request.decimal)
        sep_name = NAMES.get(self.sep, quoted(self.sep))
        self.decisions = [f"{sep_name}-separated ({Option('sep')})", *layout_decisions]
        if self.decimal == ",":
            self.decisions.append(f"decimal comma ({Option('decimal')})")

    def _first_rows(self, lines: list[str], first_line: int) -> list[NumberedRow]:
        """Parse as many rows as a sample has room for, leaving out comments."""
        parsed = parse_rows(lines, first_line, self.sep, self.quotes)
        rows = list(itertools.islice(parsed, 10))
        room = SAMPLE_CELLS // max((len(cells) for _, cells in rows), default=1)
        rows += itertools.islice(parsed, room)
        if self.sep != WHITESPACE:
            return rows
        uncommented = [(line, cells) for line, cells in rows if cells[0] != "#"]
        if not uncommented:
            return rows
        # A comment just above the data may name its columns.
        width = usual_width(uncommented)
        line_above = uncommented[0][0] - 1
        header = [
            (line, cells) for line, cells in rows if line == line_above and len(cells) == width + 1
        ]
        return header + uncommented

    def _cut(self, text: str) -> int:
        """Return where the text's last whole row ends."""
        if not self.quotes or '"' not in text:
            return text.rfind("\n") + 1
        match = self.whole_rows.match(text)
        return match.end() if match else 0

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], CellBlock]]:
        for line, text in self.file.pieces(self.first_line, self._cut):
            if self.file.at_end:  # `_cut` has checked the other pieces
                self._check_quotes(line, text)
            yield functools.partial(self._parse, line, text, wanted)

    def _check_quotes(self, line: int, text: str) -> None:
        if self.sep == WHITESPACE:
            text = text.replace("\t", " ")
        if (end := self._cut(text)) < len(text):
            line += text.count("\n", 0, end)
            raise InputError(
                f"line {line} opens a quote that is not closed at the end of a cell. Mend it or, "
                f"if quotes are ordinary characters in this file, use {Option('quotes', False)}."
            )

    def _check_long_cells(self, first: int, lines: list[str], starts: list[int]) -> None:
        """Refuse, or warn of, a quoted cell whose lines each look like a whole row.

        Two stray quotes make one cell of the rows between them.
        """
        for start, stop in itertools.pairwise([*starts, first + len(lines)]):
            rows = [
                row.split(self.sep)
                for row in lines[start - first : stop - first]
                if row.strip(self.sep + " ")
            ]
            if len(rows) > 1 and all(len(cells) == len(self.names) > 1 for cells in rows):
                doubt = (
                    f"line {start} opens a quote, which makes one cell of {len(rows):,} lines that "
                    "each look like a row. If quotes are ordinary characters here, "
                    f"use {Option('quotes', False)}."
                )
                if '"' in rows[0] and '"' in rows[-1]:
                    raise InputError(doubt)
                ends_in_a_line_break = len(rows) == 2 and rows[1][0] == '"'
                if not ends_in_a_line_break:
                    self.doubts = self.doubts or [f"Warning: {doubt}"]

    def remarks(self) -> list[str]:
        return self.doubts

    def _refuse_dotted(self, line: int, text: str) -> None:
        """Refuse a number such as 1.234 in a numeric column."""
        for row_line, cells in parse_rows(io.StringIO(text), line, self.sep, self.quotes):
            for cell in (cells[j] for j in self.numbers if j < len(cells)):
                if _DOTTED.search(cell):
                    raise InputError(f"line {row_line}: {unclear_decimal(cell)}")

    def _parse(self, line: int, text: str, wanted: Wanted) -> CellBlock:
        has_quotes = self.quotes and '"' in text
        # With semicolons and no decimal mark seen so far, 1.234 may be a thousand and more.
        if self.sep == ";" and not self.decimal and _DOTTED.search(text):
            self._refuse_dotted(line, text)
        has_comments = self.sep == WHITESPACE and "#" in text
        if self.sep == WHITESPACE:
            text = "\n".join(" ".join(row.split()) for row in text.split("\n"))
        # Arrow does not see a quote that has a space before it as opening a cell.
        has_padded_quote = has_quotes and re.search(
            rf'"(?<= ")(?<![^\n {re.escape(self.sep)}] ")', text
        )
        has_blank_line = len(self.names) == 1 and re.search(r"(?m)^[ \t]+$", text)
        if not (has_padded_quote or has_comments or has_blank_line):
            width, decimal = len(self.names), self.decimal or "."
            if block := parse_plain(line, text, width, wanted, self.sep, self.quotes, decimal):
                return block
        return self._parse_by_csv(line, text, has_quotes, has_comments)

    def _parse_by_csv(
        self, first_line: int, text: str, has_quotes: bool, has_comments: bool
    ) -> CellBlock:
        """Parse a piece with the `csv` module, and name any row of the wrong width."""
        blanks: list[int] = []
        rows = list(parse_rows(io.StringIO(text), first_line, self.sep, self.quotes, blanks))
        if len(self.names) > 1:
            blanks += [line for line, cells in rows if not any(cells)]
            rows = [(line, cells) for line, cells in rows if any(cells)]
        self.passed_over += [line for line in blanks if rows and line < rows[-1][0]]
        if has_quotes:
            self._check_long_cells(first_line, text.split("\n"), [line for line, _ in rows])
        width = len(self.names)
        if has_comments:
            rows = [(line, cells) for line, cells in rows if not _is_comment(cells, width)]
        for line, cells in rows:
            # A row may leave out the last columns, if the header gives them no names.
            if len(cells) < width and not any(self.names[len(cells) :]) and self.has_header:
                cells += [""] * (width - len(cells))
            if len(cells) < width or any(cells[width:]):
                raise InputError(
                    f"line {line} has {counted(len(cells), 'cell')}, where the table has {width}."
                )
        return block_of([cells[:width] for _, cells in rows], [line for line, _ in rows], width)


def _is_comment(cells: list[str], width: int) -> bool:
    """Whether a row starts with a lone #, or with a word such as #a and has the wrong width."""
    return cells[0] == "#" or (cells[0].startswith("#") and len(cells) != width)


def parse_plain(
    line: int,
    text: str,
    width: int,
    wanted: Wanted,
    sep: str = ",",
    quotes: bool = False,
    decimal: str = ".",
) -> CellBlock | None:
    """Parse text with the scanner or Arrow. None unless each line is one row of this width."""
    data = text.encode()
    rows = count_lines(data)
    is_plain = decimal == "." and not (quotes and '"' in text)
    if is_plain and (block := scanner.scan(line, data, rows, width, wanted, sep)):
        return block
    names = [str(j) for j in range(width)]
    types = {"numbers": pa.float64(), "words": pa.dictionary(pa.int32(), pa.string())}
    # If some cell is no number to Arrow, the second attempt reads every column as text.
    attempts: list[Wanted] = [wanted, {}] if "numbers" in wanted.values() else [wanted]
    for typed in attempts:
        kinds = {name: types.get(typed.get(j, ""), pa.string()) for j, name in enumerate(names)}
        with contextlib.suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(delimiter=sep, quote_char=quotes and '"'),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=kinds, null_values=[""], decimal_point=decimal
                ),
            )
            if table.num_rows != rows:
                return None
            columns = [column.chunk(0) for column in table.combine_chunks().columns]
            return CellBlock(columns, line + np.arange(table.num_rows))
    return None


def _named_separator(options: FileOptions) -> str | None:
    """Return the separator that the options give, if they give one."""
    if options.sep is None:
        return WHITESPACE if options.format == "whitespace" else None
    by_name = {name: sep for sep, name in NAMES.items()} | {r"\t": "\t", "space": " "}
    sep = by_name.get(options.sep, options.sep)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
        raise InputError(
            f"{Option('sep')} must be one ASCII character, tab or whitespace, not {quoted(sep)}.",
            "sep",
        )
    return sep
