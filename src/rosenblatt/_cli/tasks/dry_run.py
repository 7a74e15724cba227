"""`train --dry-run`: what each column would be read as."""

import contextlib
from typing import Any

from ..._base.document import PrintedTable
from ..._base.options import FeatureOptions, FileOptions
from ..._base.text import NESTED, flag
from ..._io.reader import Reader
from ..._io.schema import names_of
from ..._io.table import Source, Table
from ..._runtime.schema import Schema
from ..._tables.features.column_types import file_schema
from ..writing.output import note, say, say_json

_OTHERWISE = {"numeric": "categorical", "categorical": "text", "text": "categorical"}


def describe_columns(data: str, file: FileOptions, options: FeatureOptions, as_json: bool) -> None:
    columns: list[dict[str, Any]] = []

    def choose(table: Source) -> Schema:
        schema = file_schema(table, file, options, note)
        if isinstance(table, Table):
            pairs = zip(names_of(table), table.sample, strict=True)
            columns.extend(_describe(name, cells, schema) for name, cells in pairs)
        return schema

    with contextlib.closing(iter(Reader(data, choose, file, notify=note))) as batches:  # type: ignore[type-var]
        next(batches, None)
    if as_json:
        say_json({"columns": columns})
    elif columns:
        rows = [
            [one["name"], one["role"], one["type"] or "", ", ".join(one["values"]), one["flag"]]
            for one in columns
        ]
        say(PrintedTable([["column", "role", "type", "values", "to change it"], *rows], left=5))
    else:
        say("The rows are sparse, and have no columns to describe.")


def _describe(name: str, cells: list[str], schema: Schema) -> dict[str, Any]:
    kind = schema.column_types.get(name)
    role, option = (
        ("feature", _OTHERWISE.get(kind, "ignore")) if kind else ("left out", "categorical")
    )
    if name == schema.label:
        role, kind, option = "label", "several labels" if schema.multi_label else "class", "label"
    role = next((key for key, column in schema.roles.items() if column == name), role)
    values = [cell if len(cell) <= 20 else f"{cell[:19]}…" for cell in dict.fromkeys(cells) if cell]
    shown = ["[…]" if cell == NESTED else cell for cell in values[:3]]
    return {"name": name, "role": role, "type": kind, "values": shown, "flag": flag(option)}
