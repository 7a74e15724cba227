"""Naming a table's columns, and matching them to a model's."""

from collections import Counter
from collections.abc import Container

from .._base.errors import InputError
from .._base.text import Notify, Option, listed, quoted
from .._runtime.schema import Schema, find_column
from .._runtime.spelling import Lookup, Missing
from .columns.lists import items_in
from .table import Table

PLAINLY = 0.9  # the share of a column's cells that must be known labels


def names_of(table: Table) -> list[str]:
    """Return the columns' names.

    One that has none is called x1, x2, … by its place, and a second "a" is called "a (2)".
    """
    taken, uses, names = set(table.names), Counter[str](), []
    for j, name in enumerate(table.names, 1):
        uses[name] += 1
        if not name:
            name = f"x{j}" if f"x{j}" not in taken else f"column {j}"
        elif uses[name] > 1:
            name = f"{name} ({uses[name]})"
        names.append(name)
    return names


def match_schema(
    schema: Schema, table: Table, label: str | None, needs_label: bool, notify: Notify
) -> dict[str, int]:
    """The place in `table` of each of the schema's features and, if needed, its label."""
    assert schema.label is not None
    names = names_of(table)
    find = Lookup(names)
    inputs = [*schema.features, *schema.roles.values()]
    places = {name: find(name) for name in [*inputs, schema.label]}
    by_name = table.has_header and (
        schema.has_header or min(places[name] for name in schema.features) >= 0
    )
    if not by_name:
        names_by_place = _names_by_place(schema, table, needed=places)
        if label is not None and schema.label in names_by_place:
            names_by_place = [name for name in names_by_place if name != schema.label]
            names_by_place.insert(find_column(label, names, "label"), schema.label)
        elif schema.label in names_by_place and not (needs_label or table.has_header):
            _require_label_at(names_by_place.index(schema.label), schema, table)
        order = {name: j for j, name in enumerate(names_by_place)}
        places = {name: order.get(name, -1) for name in places}
        if schema.has_header or table.has_header:
            notify(
                "Only one of this file and the training file has a header: columns match by "
                "position."
            )
    taken = {places[name] for name in inputs}
    if label is not None:
        places[schema.label] = find_column(label, names, "label")
        if places[schema.label] in taken:
            raise InputError(
                f"{Option('label')}: the column {quoted(label)} is one of the model's features.",
                "label",
            )
    elif by_name and needs_label and not schema.label:
        # The label had no name in training, so it is the last filled column that is left.
        spare = [j for j, cells in enumerate(table.sample) if any(cells) and j not in taken]
        if spare:
            places[""] = spare[-1]
            notify(f"The label is {quoted(names[spare[-1]])} ({Option('label')}).")
    if not needs_label:
        del places[schema.label]
    _require_one_column_each(places, names, schema.label, {*schema.names, *table.names})
    return places


def _require_label_at(place: int, schema: Schema, table: Table) -> None:
    """Refuse a table with a column to spare, unless that holds the model's labels or nothing."""
    cells = [cell for cell in table.sample[place] if cell not in Missing(schema.missing).labels]
    if schema.label_sep:
        cells = [label.strip() for cell in cells for label in items_in(cell, schema.label_sep)]
    find = Lookup(schema.classes)
    if schema.classes and sum(find(cell) >= 0 for cell in cells) < PLAINLY * len(cells):
        raise InputError(
            f"it has no header, and one more column than the model reads. Column {place + 1} was "
            f"the label in training, but here it holds {listed(cells, 3)}. Add a header, remove "
            f"the spare column, or name it with {Option('label')}."
        )


def _names_by_place(schema: Schema, table: Table, needed: Container[str]) -> list[str]:
    """Return the training file's names for the table's columns, judging by how many it has.

    The table may lack the label, and the unneeded columns at the end of the training file.
    """
    filled_width = max((j + 1 for j, cells in enumerate(table.sample) if any(cells)), default=0)
    last_needed = max(j for j, name in enumerate(schema.names) if name in needed)
    shortened = schema.names[: last_needed + 1]
    candidates = (
        schema.names,
        shortened,
        [name for name in schema.names if name != schema.label],
        [name for name in shortened if name != schema.label],
    )
    for width in (len(table.names), filled_width):
        for names in candidates:
            if len(names) == width:
                return names
    raise InputError(
        f"its {len(table.names)} columns cannot be matched by name, and the training file had "
        f"{len(schema.names)}, with the label."
    )


def _require_one_column_each(
    places: dict[str, int], names: list[str], label: str, known: Container[str]
) -> None:
    """Refuse a table that lacks a needed column, or has several of its name."""
    if absent := [name for name, place in places.items() if place < 0]:
        if absent == [""]:
            raise InputError("it has no column for the label, beside the model's features.")
        absent = [name for name in absent if name]
        hint = f" Name the label's column with {Option('label')}." if absent == [label] else ""
        raise InputError(f"it has no column {listed(absent)}. It has {listed(names, 20)}.{hint}")
    twins = {
        name.removesuffix(" (2)") for name in names if name.endswith(" (2)") and name not in known
    }
    if twice := [name for name, place in places.items() if names[place] in twins]:
        raise InputError(f"more than one column is named {listed(twice)}. Rename them.")
