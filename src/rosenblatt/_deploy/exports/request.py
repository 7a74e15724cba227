"""What a target is given, and what it gives back. `--help` imports this, so it is light."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..._tables.saving.saved import Saved

DIALECTS = ("duckdb", "postgres", "sqlite")
DIALECT, TABLE = "duckdb", "data"  # the defaults


class ExportRequest(NamedTuple):
    """A model to export."""

    saved: "Saved"
    stem: str  # the file's name, without its suffix
    dialect: str = DIALECT
    table: str = TABLE


class Exported(NamedTuple):
    """A file's content, and the names of what it reads and offers."""

    content: bytes
    inputs: list[str]
    outputs: list[str]
