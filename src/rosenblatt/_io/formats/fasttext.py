"""fastText's format: a text on each line, with each label as a word that starts `__label__`."""

import functools
import re
from collections.abc import Callable, Iterator

import numpy as np

from ..._base.errors import InputError
from ..._base.text import Option
from ..columns import arrow
from ..columns import compute as pc
from ..columns.labels import LabelCell
from ..files.text_file import TextFile, TextTable
from ..table import SAMPLE_ROWS, CellBlock, ReadRequest, Wanted, block_of

PREFIX = "__label__"
_LABEL = re.compile(rf"{PREFIX}(?<!\S{PREFIX})(\S*?),?(?!\S)", re.ASCII)


def _parse(lines: list[str], first: int) -> CellBlock:
    rows: list[tuple[str, str]] = []
    label_cells: list[LabelCell] = []
    for line in lines:
        pieces = _LABEL.split(line)  # text, label, text, …
        labels = tuple(pieces[1::2])
        rows.append(("".join(pieces[::2]), " ".join(labels)))
        label_cells.append(labels or "")
    return block_of(rows, range(first, first + len(rows)), 2)._replace(label_cells=label_cells)


def _parse_plain(text: str, first: int) -> CellBlock | None:
    """As `_parse`, by Arrow, but for the white space around a text, which is trimmed later.

    None unless each line starts with a label and has no other.
    """
    data = np.frombuffer(text.encode(), np.uint8)
    lines = arrow.from_bytes(data, np.diff(np.flatnonzero(data == ord("\n")), prepend=-1))
    if not text.count(PREFIX) == pc.starts_with(lines, PREFIX).true_count == len(lines):
        return None
    halves = pc.ascii_split_whitespace(lines, max_splits=1).flatten()  # label, text, label, …
    labels, texts = (arrow.take(halves, slice(start, None, 2)) for start in (0, 1))
    labels = pc.utf8_rtrim(pc.utf8_slice_codeunits(labels, len(PREFIX)), ",")
    return CellBlock([texts, labels], first + np.arange(len(lines)))


def _parse_piece(text: str, first: int, as_lists: bool) -> CellBlock:
    if not as_lists and (block := _parse_plain(text, first)):
        return block
    block = _parse(text.split("\n")[:-1], first)
    if as_lists:
        return block
    cells = block.label_cells or ()
    return block._replace(label_cells=[cell[0] if len(cell) == 1 else cell for cell in cells])


class FastText(TextTable):
    """A file in fastText's format, as a table of two columns: the text and its labels."""

    types = ("text", "category")
    has_blank_rows = True

    def __init__(self, file: TextFile, request: ReadRequest) -> None:
        self.decisions = [f"fastText's format ({Option('format')})"]
        file.keep_returns()
        if "\n" not in file.head.rstrip() and f"\r{PREFIX}" in file.head:
            raise InputError(
                "its lines end in carriage returns alone, but in fastText's format only a line "
                "feed ends a line. Save it with Unix or Windows line ends."
            )
        self.file = file
        self.skip = request.options.skip_rows or 0
        # A model whose only column has another name can read these lines too.
        self.names = [request.expected[0] if len(request.expected) == 1 else "text", "label"]
        head = _parse(file.head_lines(self.skip + SAMPLE_ROWS)[self.skip :], self.skip + 1)
        self.sample = [[cell.strip() for cell in column.to_pylist()] for column in head.columns]
        self.has_several = any(len(labels) > 1 for labels in head.label_cells or ())

    def has_label_lists(self, column: int | None) -> bool:
        return column == 1 and self.has_several

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], CellBlock]]:
        for line, text in self.file.pieces(self.skip + 1):
            as_lists = wanted.get(1) == "labels"
            yield functools.partial(_parse_piece, text, line, as_lists)
