"""What a table's columns are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._base.errors import InputError, require_known
from .._base.options import COLUMN_TYPES, CellType, Columns, FeatureOptions
from .._base.state import State, Tree
from .._base.text import Option, listed, quoted
from .spelling import Lookup


@dataclass
class Schema:
    """The columns of the training data, by name."""

    names: list[str]  # all of them, in order
    has_header: bool
    label: str | None  # "" if its name is not known
    column_types: dict[str, str]  # of the columns that give features
    missing: list[str] | None = None  # the spellings of a missing cell, if not the usual ones
    # The decimal mark, if the training data showed that it matters.
    decimal: str | None = field(default=None, compare=False)
    # In training: the column of each of `ROLES` that has one. The options save them.
    roles: dict[str, str] = field(default_factory=dict, compare=False)
    # If a row may have several labels, what parts them in a cell of text.
    label_sep: str | None = field(default=None, compare=False)
    # The columns that no training row lacked. With None, as after a start online, any keys do.
    required: list[str] | None = field(default=None, compare=False)
    na_is_a_word: bool = field(default=True, compare=False)  # or a missing cell, among categories
    # By numeric column that is not written plainly: its unit, such as $ or kg, or else "".
    units: dict[str, str] = field(default_factory=dict, compare=False)
    levels: list[str] = field(default_factory=list, compare=False)  # numbers that may be codes
    indicators: bool = field(default=False, compare=False)  # whether labels are lists of 0 and 1
    classes: Sequence[str] = field(default=(), compare=False)  # a trained model's; it is not saved

    @property
    def multi_label(self) -> bool:
        return self.label_sep is not None

    @property
    def features(self) -> list[str]:
        return list(self.column_types)

    def columns(self, kind: str) -> list[str]:
        return [name for name in self.column_types if self.column_types[name] == kind]

    def read_as(self, cells: CellType) -> list[str]:
        """The names of the columns whose cells are read as this type."""
        return [
            name for name, kind in self.column_types.items() if COLUMN_TYPES[kind].cells == cells
        ]

    def summary(self) -> str | None:
        """A sentence on the label and the other columns. None for rows that have no columns."""
        if self == INDEXED:
            return None
        column_types = [
            f"{len(names):,} numeric" if kind == "numeric" else f"{kind} {listed(names)}"
            for kind in COLUMN_TYPES
            if (names := self.columns(kind))
        ]
        several = ", with several on a row" if self.multi_label else ""
        return (
            f"The label is {quoted(self.label)} ({Option('label')}){several}. Columns: "
            f"{'; '.join(column_types)}."
        )

    def state(self) -> Tree:
        return {
            "names": self.names,
            "has_header": self.has_header,
            "label": self.label,
            "features": list(self.column_types),
            "kinds": list(self.column_types.values()),
            "missing": self.missing and list(dict.fromkeys(self.missing)),
            "label_sep": self.label_sep,
            "may_lack": None
            if self.required is None
            else sorted(self.column_types.keys() - {*self.required}),
            "decimal": self.decimal,
            "units": [[*pair] for pair in self.units.items()] or None,
            "levels": self.levels or None,
            "indicators": self.indicators or None,
            "na_is_a_word": self.na_is_a_word,
        }

    @staticmethod
    def restore(state: State) -> "Schema":
        names = state.strings("names")
        label = state.optional("label", str)
        column_types = dict(zip(state.strings("features"), state.get("kinds", list), strict=True))
        require_known(column_types.values(), COLUMN_TYPES, "column type")
        missing = state.optional("missing", list)
        if not all(isinstance(spelling, str) for spelling in missing or ()):
            state.refuse("missing", "a list of strings")
        schema = Schema(names, state.get("has_header", bool), label, column_types, missing)
        schema.label_sep = state.optional("label_sep", str) or None
        schema.na_is_a_word = bool(state.optional("na_is_a_word", bool))
        schema.decimal = state.choice("decimal", (".", ",")) if state.has("decimal") else None
        schema.units = {str(name): str(unit) for name, unit in state.optional("units", list) or ()}
        schema.levels = state.strings("levels") if state.has("levels") else []
        schema.indicators = bool(state.optional("indicators", bool))
        if state.has("may_lack"):
            may_lack = set(state.strings("may_lack"))
            schema.required = [name for name in column_types if name not in may_lack]
        if schema != INDEXED and (
            label in column_types or not {*column_types, label} <= set(names)
        ):
            state.refuse("names", "a list of the features and the label")
        return schema


INDEXED = Schema([], False, None, {})  # of sparse rows, as in svmlight


def find_column(wanted: str | int, names: Sequence[str], option: str) -> int:
    """The place of a column that an option gives by name, or else by number.

    A string counts from 1, or from the end if it is negative. An integer counts from 0.
    """
    place = Lookup(names)(str(wanted).strip())
    if place >= 0:
        return place
    if not isinstance(wanted, str):
        if 0 <= wanted < len(names):
            return int(wanted)
    elif re.fullmatch(r"-?[0-9]{1,9}", wanted) and 1 <= abs(int(wanted)) <= len(names):
        number = int(wanted)
        return number - 1 if number > 0 else len(names) + number
    raise InputError(
        f"{Option(option)}: there is no column {quoted(wanted)} among {listed(names, 20)}.", option
    )


def find_columns(wanted: Columns | None, names: Sequence[str], option: str) -> list[int]:
    """The places of the columns that an option gives.

    A string that is no column's name may be several, with commas between them.
    """
    if wanted is None:
        return []
    exact = {name: j for j, name in enumerate(names)}
    places = []
    for entry in [wanted] if isinstance(wanted, str) else wanted:
        if str(entry) in exact:
            places.append(exact[str(entry)])
        else:
            columns = entry.split(",") if isinstance(entry, str) else [entry]
            places += [find_column(column, names, option) for column in columns]
    return places


def directions_of(schema: Schema, options: FeatureOptions) -> dict[str, int]:
    """1 for each column that may only raise the score, and −1 for each that may only lower it."""
    directions: dict[str, int] = {}
    for option, direction in (("increasing", 1), ("decreasing", -1)):
        for j in find_columns(getattr(options, option), schema.names, option):
            name = schema.names[j]
            if name not in schema.read_as("numbers"):
                raise InputError(
                    f"{Option(option)}: {quoted(name)} is not numeric. See {Option('numeric')}.",
                    option,
                )
            if directions.setdefault(name, direction) != direction:
                raise InputError(f"The column {quoted(name)} cannot both increase and decrease.")
    return directions
