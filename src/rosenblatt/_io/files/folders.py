"""A folder of files as one table. Folders named `column=value` supply that column."""

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote

from ..._base.errors import InputError
from ..columns import arrow
from ..formats.registry import COMPRESSED
from ..table import Block, Table, Wanted

_DATA = re.compile(
    rf"(?i)(.*\.(parquet|pq|csv|tsv|jsonl|ndjson|arff|svm|svmlight|libsvm|part)({COMPRESSED})?"
    r"|part-(\w-)?\d+([-.].*)?(?<!\.crc)|\d{6}_\d+)"  # as Hadoop, Spark and Hive name theirs
)


def parts_of(path: str) -> list[str]:
    """The file itself, or a folder's data files in their natural order: part-2 before part-10."""
    if path == "-" or not Path(path).is_dir():
        return [path]
    parts = [
        str(file)
        for file in Path(path).rglob("*")
        if _DATA.fullmatch(file.name)
        and file.is_file()
        and file.stat().st_size
        and not any(name.startswith((".", "_")) for name in file.relative_to(path).parts)
    ]
    if not parts:
        raise InputError(
            f"The folder {path} has no Parquet, CSV, TSV, JSON Lines, ARFF or svmlight data."
        )
    return sorted(parts, key=_with_padded_numbers)


def _with_padded_numbers(path: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)


class Partitioned(Table):
    """A file's table, with a constant column for each `column=value` folder above it."""

    def __init__(self, table: Table, constants: dict[str, str]) -> None:
        self.table = table
        self.constants = list(constants.values())
        self.names = [*table.names, *constants]
        self.sample = [*table.sample, *([value] * len(table.sample[0]) for value in self.constants)]
        self.has_header, self.decimal = table.has_header, table.decimal
        self.unit, self.decisions = table.unit, table.decisions
        self.absent = table.absent and [*table.absent, *[0] * len(constants)]
        self.missing, self.has_blank_rows = table.missing, table.has_blank_rows
        self.types = table.types and [*table.types, *[None] * len(constants)]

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

    def has_label_lists(self, column: int | None) -> bool:
        is_constant = column is not None and column >= len(self.table.names)
        return not is_constant and self.table.has_label_lists(column)

    def blocks(self, wanted: Wanted) -> Iterator[Callable[[], Block]]:
        for parse in self.table.blocks(wanted):
            yield functools.partial(self._widen, parse)

    def _widen(self, parse: Callable[[], Block]) -> Block:
        columns, lines, label_cells = parse()
        constants = [arrow.from_strings([value] * len(lines)) for value in self.constants]
        return Block([*columns, *constants], lines, label_cells)

    @property
    def progress(self) -> float | None:
        return self.table.progress

    def default_label(self, candidates: list[int]) -> int:
        """Choose as the file's table does, so that the label is never a partition key."""
        return self.table.default_label([j for j in candidates if j < len(self.table.names)])

    def remarks(self) -> list[str]:
        return self.table.remarks()

    def close(self) -> None:
        self.table.close()
