"""Crosses: one feature for each pair of two columns' levels."""

import bisect
import functools
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain, combinations, product

import numpy as np

from ..._base.errors import InputError
from ..._base.options import Columns, FeatureOptions
from ..._base.state import State, Tree
from ..._base.text import Option, quoted
from ..schema import Schema, directions_of, find_column
from ..vocabulary import NOWHERE
from .base import Features, Operation, Row
from .categories import Categories

MAX_PAIRS = 1000


def pairs_of(schema: Schema, cross: Sequence[Columns] | str) -> list[tuple[str, str]]:
    """The pairs that the option names, each once. A pair may be one string, as in "a,b"."""
    pairs: list[tuple[str, str]] = []
    for entry in [cross] if isinstance(cross, str) else cross:
        if isinstance(entry, str) and entry == "all":
            pairs += combinations(schema.columns("categorical")[:MAX_PAIRS], 2)
        else:
            pairs.append(_pair_of(schema, entry))
    if len(pairs) > MAX_PAIRS:
        raise InputError(
            f"{Option('cross')} makes more than {MAX_PAIRS:,} pairs, which is the limit.", "cross"
        )
    return list({frozenset(pair): pair for pair in pairs}.values())


def _pair_of(schema: Schema, entry: Columns) -> tuple[str, str]:
    """The names of the two columns that one entry of the option gives."""
    columns = entry
    if isinstance(entry, str):
        columns = re.split("," if "," in entry else "[:*]", entry)
    names = [schema.names[find_column(column, schema.names, "cross")] for column in columns]
    if len(names) != 2 or names[0] == names[1]:
        raise InputError(
            f"{Option('cross')} takes all, or pairs of two columns, not {quoted(entry)}.", "cross"
        )
    for name in names:
        if schema.column_types.get(name) not in ("numeric", "categorical"):
            raise InputError(
                f"{Option('cross')}: {quoted(name)} is neither numeric nor categorical.", "cross"
            )
    return names[0], names[1]


class Crosses(Operation):
    """Gives a pair of columns a feature for each pair of their levels.

    A categorical column's levels are its commonest categories, and a numeric one's are the
    intervals between its deciles. A row that has no level in either column has no feature.
    """

    name = "crosses"
    is_derived = True
    density = "one-hot"
    takes_new_columns = False

    def __init__(self, schema: Schema, options: FeatureOptions) -> None:
        monotone = directions_of(schema, options).keys()
        self.pairs = [pair for pair in pairs_of(schema, options.cross) if monotone.isdisjoint(pair)]
        super().__init__(schema, options)
        column_types = {name: schema.column_types[name] for name in self.columns}
        crossed = Schema(schema.names, schema.has_header, schema.label, column_types)
        self.words = Categories(crossed, options)
        self.numeric = crossed.columns("numeric")
        self.edges = [np.empty(0) for _ in self.numeric]

    def select(self, schema: Schema) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.pairs)))

    @functools.cached_property
    def _layout(self) -> list[tuple[str, str, int, int, int]]:
        sizes = dict(self.words.groups())
        sizes |= {
            name: len(edges) + 1 for name, edges in zip(self.numeric, self.edges, strict=True)
        }
        layout = []
        first = 0
        for a, b in self.pairs:
            end = first + sizes[a] * sizes[b]
            layout.append((a, b, sizes[b], first, end))
            first = end
        return layout

    def layout(self) -> list[tuple[str, str, int, int, int]]:
        """Each pair's columns, the second's number of levels, and its features' start and end."""
        return self._layout

    def encode(self, row: Row) -> Features:
        levels = {}
        for name, vocabulary in zip(self.words.columns, self.words.vocabularies, strict=True):
            (place,) = vocabulary.find([row[name]])
            if place != NOWHERE:
                levels[name] = place - vocabulary.first
        for name, edges in zip(self.numeric, self.edges, strict=True):
            if not math.isnan(row[name]):
                levels[name] = bisect.bisect_left(edges, row[name])
        places = [
            first + levels[a] * size + levels[b]
            for a, b, size, first, _ in self._layout
            if a in levels and b in levels
        ]
        return places, [1.0] * len(places)

    @property
    def width(self) -> int:
        return self._layout[-1][-1]

    def _levels(self) -> dict[str, Sequence[str]]:
        """By column, what each level means."""
        levels: dict[str, Sequence[str]] = dict(self.words.names_by_column())
        for name, edges in zip(self.numeric, self.edges, strict=True):
            # The first interval has no lower bound, and the last no upper one.
            lows = ["", *(f"{edge:.6g} < " for edge in edges)]
            highs = [*(f" ≤ {edge:.6g}" for edge in edges), ""]
            levels[name] = [f"{low}{name}{high}" for low, high in zip(lows, highs, strict=True)]
        return levels

    def feature_names(self) -> Iterable[str]:
        levels = self._levels()
        return (
            f"{level_a} and {level_b}"
            for a, b in self.pairs
            for level_a, level_b in product(levels[a], levels[b])
        )

    def groups(self) -> Iterable[tuple[str, int]]:
        return [(f"{a} × {b}", end - first) for a, b, _, first, end in self._layout]

    def state(self) -> Tree:
        return {"words": self.words.state(), "numbers": [{"edges": edges} for edges in self.edges]}

    def restore(self, state: State) -> None:
        self.words.restore(state.child("words"))
        columns = state.children("numbers", len(self.numeric))
        self.edges = [column.array("edges", "float64", None) for column in columns]
