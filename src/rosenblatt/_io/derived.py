"""Tables that are made from another one's columns."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from .._base.errors import InputError
from .._base.text import Option, quoted
from .._runtime.schema import find_column
from .._runtime.spelling import Lookup
from .columns import arrow
from .columns.lists import FALSE, TRUE
from .table import CellBlock, Table, Wanted


class Derived(Table):
    """A table with the `kept` columns of another, and then some of its own."""

    def __init__(self, table: Table, kept: Sequence[int], added: dict[str, list[str]]) -> None:
        """`added` has the sample of each new column."""
        self.table, self.kept = table, kept
        self.names = [*(table.names[j] for j in kept), *added]
        self.sample = [*(table.sample[j] for j in kept), *added.values()]
        self.has_header, self.decimal = table.has_header, table.decimal
        self.unit, self.decisions = table.unit, table.decisions
        self.missing, self.has_blank_rows = table.missing, table.has_blank_rows
        self.passed_over = table.passed_over
        self.absent = table.absent and [*(table.absent[j] for j in kept), *[0] * len(added)]
        self.types = table.types and [*(table.types[j] for j in kept), *[None] * len(added)]

    def added_columns(self, block: CellBlock) -> list[arrow.Array]:
        raise NotImplementedError

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], CellBlock]]:
        theirs = {place: wanted[j] for j, place in enumerate(self.kept) if j in wanted}
        for parse in self.table.blocks(theirs):
            yield functools.partial(self._block, parse)

    def _block(self, parse: Callable[[], CellBlock]) -> CellBlock:
        block = parse()
        return block._replace(
            columns=[*(block.columns[j] for j in self.kept), *self.added_columns(block)]
        )

    def has_label_lists(self, column: int | None) -> bool:
        return (
            column is not None
            and column < len(self.kept)
            and self.table.has_label_lists(self.kept[column])
        )

    def typed_lists(self, column: int) -> list[tuple[str, ...]]:
        return self.table.typed_lists(self.kept[column])

    @property
    def progress(self) -> float | None:
        return self.table.progress

    def remarks(self) -> list[str]:
        return self.table.remarks()

    def close(self) -> None:
        self.table.close()


class Partitioned(Derived):
    """A file's table, with a constant column for each `column=value` folder above it."""

    def __init__(self, table: Table, constants: dict[str, str]) -> None:
        rows = len(table.sample[0])
        added = {name: [value] * rows for name, value in constants.items()}
        super().__init__(table, range(len(table.names)), added)
        self.constants = list(constants.values())

    @staticmethod
    def around(table: Table, folder: str, path: str) -> Table:
        """Add the columns that the folders between `folder` and `path` supply, if any do."""
        folders = Path(path).relative_to(folder).parts[:-1]
        pairs = (map(unquote, name.split("=", 1)) for name in folders if "=" in name)
        constants = {
            name: "" if value == "__HIVE_DEFAULT_PARTITION__" else value
            for name, value in pairs
            if name not in table.names
        }
        return Partitioned(table, constants) if constants else table

    def added_columns(self, block: CellBlock) -> list[arrow.Array]:
        return [arrow.from_strings([value] * len(block.lines)) for value in self.constants]

    def default_label(self, candidates: list[int]) -> int:
        """Choose as the file's table does, so that the label is never a partition key."""
        return self.table.default_label([j for j in candidates if j in self.kept])


class Indicated(Derived):
    """A table whose columns of 0 and 1, one for each label, have become one column of lists."""

    def __init__(self, table: Table, name: str, places: list[int]) -> None:
        self.table, self.places = table, places
        self.unit = table.unit
        kept = [j for j in range(len(table.names)) if j not in places]
        sample = self._lists(
            [[cell if cell.lower() in TRUE else "0" for cell in table.sample[j]] for j in places]
        )
        super().__init__(table, kept, {name: sample})

    @staticmethod
    def around(table: Table, label: str | None) -> Table:
        """Join the columns that `label` lists, if it is not itself the name of one."""
        label = label or table.stated_label
        if not label or "," not in label or Lookup(table.names)(label) >= 0:
            return table
        try:
            places = [find_column(name, table.names, "label") for name in label.split(",")]
        except InputError:
            return table  # rows to predict need no labels
        return Indicated(table, label, places)

    def _lists(self, columns: list[list[str]], lines: np.ndarray | None = None) -> list[str]:
        names = [self.table.names[j] or f"x{j + 1}" for j in self.places]
        marks = np.char.lower(np.char.strip(np.array(columns, str)))
        is_given = np.isin(marks, [*TRUE, "yes"])
        if (
            lines is not None
            and (odd := np.argwhere(~is_given & ~np.isin(marks, [*FALSE, "no", ""]))).size
        ):
            j, row = odd[0]
            raise InputError(
                f"{self.unit} {lines[row]}, column {quoted(names[j])}: {quoted(columns[j][row])} "
                f"is not 0 or 1, as it must be where {Option('label')} names several columns."
            )
        return [",".join(names[j] for j in np.flatnonzero(row)) or "," for row in is_given.T]

    def added_columns(self, block: CellBlock) -> list[arrow.Array]:
        columns = [[cell or "" for cell in block.columns[j].to_pylist()] for j in self.places]
        return [arrow.from_strings(self._lists(columns, block.lines))]

    def has_label_lists(self, column: int | None) -> bool:
        return column == len(self.kept)
