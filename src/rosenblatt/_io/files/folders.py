"""A folder of files as one table. Folders named `column=value` supply that column."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote

from ..._base.errors import InputError
from ..._base.text import listed
from ..columns import arrow
from ..formats.registry import COMPRESSED, format_by_name
from ..table import Block, Table, Wanted

# The names of files that hold rows in some format: plain text, and the parts of Hadoop and Hive.
_DATA = re.compile(
    rf"(?i).*\.(txt|dat|data|tab|part)({COMPRESSED})?|part-(\w-)?\d+([-.].*)?|\d{{6}}_\d+"
)
_MARKER = re.compile(
    r"(?i)(readme|licen[cs]e|notice|changelog|manifest)(\.\w+)?|.*\.(md|rst|crc|md5|sha256)"
    r"|thumbs\.db|desktop\.ini|~\$.*"
)
# By what marks its folder: a format whose files also hold the rows that were deleted.
_LAKES = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def files_in(folder: str) -> Iterator[Path]:
    """Yield the files below a folder and its linked folders, but for hidden ones and markers."""
    visited = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(root)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        _refuse_lake(Path(root))
        folders[:] = sorted(name for name in folders if name[0] not in "._")
        files = (name for name in names if name[0] not in "._" and not _MARKER.fullmatch(name))
        yield from (Path(root, name) for name in files)


def _refuse_lake(folder: Path) -> None:
    for marker, name in _LAKES.items():
        if any(folder.glob(marker)):
            raise InputError(
                f"{folder} is a {name} table, whose files also hold deleted and older rows. Write "
                "its present rows to Parquet, and read that."
            )


def parts_of(path: str) -> list[str]:
    """The file itself, or a folder's data files in their natural order: part-2 before part-10."""
    if path == "-" or not Path(path).is_dir():
        return [path]
    for above in Path(path).resolve().parents[:3]:  # this may be one of its partitions
        _refuse_lake(above)
    parts = sorted(
        (str(file) for file in files_in(path) if file.stat().st_size), key=_with_padded_numbers
    )
    others = [
        part for part in parts if not (format_by_name(part) or _DATA.fullmatch(Path(part).name))
    ]
    if others:
        raise InputError(
            f"The folder {path} also has "
            f"{listed([os.path.relpath(part, path) for part in others])}, whose format is not "
            "known. Move what is not data out of the folder, or give it the suffix of its format."
        )
    if not parts:
        raise InputError(f"The folder {path} has no data files.")
    return parts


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
        self.passed_over = table.passed_over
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
