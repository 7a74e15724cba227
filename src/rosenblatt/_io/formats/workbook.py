"""A sheet of an xlsx, xls or ods workbook."""

import functools
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any
from xml.parsers.expat import ExpatError, ParserCreate

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from ..._base.errors import InputError
from ..._base.text import Option, listed, quoted
from ..._core.models.matrices import slices
from ..._runtime.spelling import choose_decimal
from ..columns import arrow
from ..limits import MAX_SHEET_CELLS, MAX_UNPACKED
from ..table import SAMPLE_CELLS, SAMPLE_ROWS, CellBlock, ReadRequest, Source, Table, Wanted
from .header import find_layout, names_all, number_columns

FEW_ROWS = 20
# The place of a cell that is not empty, as in <c r="B7">. A search is fastest from fixed letters.
_FILLED_CELL = re.compile(rb"""r=(?<=\sr=)["']([A-Z]+)(\d+)["'][^<>]*+(?<!/)>""")


class Workbook(Table):
    """The table in one sheet, which is loaded whole."""

    unit = "row"

    def __init__(self, path: str, request: ReadRequest) -> None:
        options, expected = request.options, request.expected
        book, name, sheet, cells = _opened(path, options.sheet, expected)
        decisions = self._find_table(cells, request)
        # A merged cell's value stands only in its first place. Titles above the rows are left.
        first_row = self.rows[0][0] - 1 if self.rows else len(cells)
        if merged := [area for area in _merged_in(sheet) if area[0][0] >= first_row]:
            for (top, left), (bottom, right) in merged:
                for row in cells[top : bottom + 1]:
                    row[left : right + 1] = cells[top][left : left + 1] * len(row[left : right + 1])
            decisions = self._find_table(cells, request)
        numbers = (cell for j in number_columns(self.sample) for cell in self.sample[j][:300])
        self.decimal = options.decimal or choose_decimal(numbers, "", request.decimal)
        if others := [other for other in book.sheet_names if other != name]:
            self.elsewhere = f" The workbook also has {listed(others)}: see {Option('sheet')}."
        self.decisions = [
            f"sheet {quoted(name)} ({Option('sheet')})",
            *(decision.replace("line", "row") for decision in decisions),
        ]

    def _find_table(self, cells: list[list[Any]], request: ReadRequest) -> list[str]:
        """Set the names, the sample and the rows. Returns what was decided."""
        options = request.options
        skip = options.skip_rows or 0
        rows = [
            (line, row)
            for line, row in enumerate(cells, 1)
            if line > skip and any(map(str.strip, map(str, row)))
        ]
        sample_rows = min(SAMPLE_ROWS, 10 + SAMPLE_CELLS // len(rows[0][1])) if rows else 0
        texts = [
            (line, [_text(cell, options.decimal) for cell in row])
            for line, row in rows[:sample_rows]
        ]
        layout = find_layout(texts, options, request.expected)
        self.names, self.has_header, self.sample = layout.names, layout.has_header, layout.sample
        self.rows = [(line, row) for line, row in rows if line >= layout.first_line]
        filled = {line for line, _ in self.rows}
        self.passed_over = [
            line
            for line in range(min(filled, default=0), max(filled, default=0))
            if line not in filled
        ]
        return layout.decisions

    def again(self) -> Iterator[Source]:  # type: ignore[override]
        if len(self.rows) > len(self.sample[0]):
            yield self

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], CellBlock]]:
        for span in slices(len(self.rows), 2**19 // len(self.names)):
            yield functools.partial(self._block, span, wanted)

    def _block(self, span: slice, wanted: Wanted) -> CellBlock:
        lines, rows = zip(*self.rows[span], strict=True)
        columns = [
            _column(cells, wanted.get(j) == "numbers", self.decimal)
            for j, cells in enumerate(zip(*rows, strict=True))
        ]
        return CellBlock(columns, np.array(lines, np.int64))


def _opened(
    path: str, wanted: str | None, expected: Sequence[str]
) -> tuple[CalamineWorkbook, str, CalamineSheet, list[list[Any]]]:
    """Return the workbook, and the name, the object and the cells of the sheet to read."""
    try:
        if zipfile.is_zipfile(path):  # the older xls cannot hold more than the limit
            _check_size(path)
        with open(path, "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            name, sheet = _choose_sheet(book, wanted, expected)
            cells = sheet.to_python(skip_empty_area=False)
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ExpatError,
    ) as error:
        raise InputError(
            f"it is not a readable xlsx, xls or ods workbook ({error}). "
            f"If it is text, use {Option('format', 'csv')}."
        ) from None
    return book, name, sheet, cells


def _loaded(book: CalamineWorkbook, name: str) -> CalamineSheet:
    """Return the sheet with its merged cells, which calamine cannot give for ods."""
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged_in(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []


def cells_as_text(path: str) -> list[list[str]]:
    """Return every cell of a workbook's table, with any titles above it."""
    *_, cells = _opened(path, None, [])
    return [[_text(cell, None) for cell in row] for row in cells]


def _column(cells: Sequence[Any], as_numbers: bool, decimal: str | None) -> arrow.Array:
    """Return the cells as numbers, if they are wanted so and all are; or else as text.

    Among numbers that were kept as text, the true ones are spelt alike, with `decimal`.
    """
    if as_numbers:
        numbers = [math.nan if cell == "" else cell for cell in cells]
        if set(map(type, numbers)) <= {float, int}:
            return arrow.from_numbers(np.array(numbers, np.float64))
    return arrow.from_strings([_text(cell, decimal) for cell in cells])


def _text(cell: Any, decimal: str | None) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal or ".")
    return str(cell).upper() if isinstance(cell, bool) else str(cell).strip()


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None, expected: Sequence[str]
) -> tuple[str, CalamineSheet]:
    """Return the sheet that was asked for, by name or by number, with its name.

    By default it is the first visible table, unless that is a few rows of notes.
    """
    names = book.sheet_names
    load = functools.lru_cache(1)(functools.partial(_loaded, book))
    if wanted is None:
        shown = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ] or names
        tables = (name for name in shown if min(load(name).height, load(name).width) > 1)
        wanted = next(tables, shown[0])
        height = load(wanted).height
        if height < FEW_ROWS:
            rows = ([_text(cell, None) for cell in row] for row in load(wanted).to_python())
            if not any(names_all(row, expected) for row in rows):
                least_height = max(FEW_ROWS, 5 * height)
                longer_tables = (name for name in tables if load(name).height >= least_height)
                wanted = next(longer_tables, wanted)
    elif wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        wanted = names[int(wanted) - 1]
    if wanted not in names:
        raise InputError(f"it has no sheet {quoted(wanted)}. Its sheets are {listed(names)}.")
    return wanted, load(wanted)


def _check_size(path: str) -> None:
    """Refuse a workbook that is too large to load.

    A sheet is loaded as a full rectangle, so one far-off cell can ask for all the memory.
    """
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_UNPACKED:
            raise InputError(
                f"it unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED:,}. Save it as CSV."
            )
        for name in archive.namelist():
            if "/worksheets/" not in name and name != "content.xml":
                continue
            with archive.open(name) as sheet:
                height, width = _ods_span(sheet) if name == "content.xml" else _xlsx_span(sheet)
            if height * width > MAX_SHEET_CELLS:
                raise InputError(
                    f"a sheet spans {height:,} rows and {width:,} columns, and the limit is "
                    f"{MAX_SHEET_CELLS:,} cells. Clear any stray far-off cell, or save it as CSV."
                )


def _xlsx_span(sheet: IO[bytes]) -> tuple[int, int]:
    """Return the last row and the last column that have a filled cell."""
    height = width = 0
    tail = b""  # is searched again, as a cell's tag may lie across two pieces
    while piece := sheet.read(2**22):
        places = _FILLED_CELL.findall(tail + piece)
        tail = piece[-200:]
        for letters in {letters for letters, _ in places}:
            width = max(width, _column_number(letters))
        height = max(height, *map(int, {row for _, row in places}), 0)
    return height, width


def _column_number(letters: bytes) -> int:
    """Return 1 for A, 26 for Z, 27 for AA, and so on."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _ods_span(content: IO[bytes]) -> tuple[int, int]:
    """Return the last row and the last column that have a filled cell.

    ODS gives no places: it repeats rows and cells, which may be empty.
    """
    row = column = height = width = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height, width
        if tag == "table:table":
            row = 0
        elif tag == "table:table-row":
            row += int(attributes.get("table:number-rows-repeated", 1))
            column = 0
        elif tag.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                height, width = max(height, row), max(width, column)

    parser = ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(content)
    return height, width
