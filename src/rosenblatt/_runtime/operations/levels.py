"""Numeric columns whose values may also be codes."""

import bisect
import functools
import math
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from ..._base.state import State, Tree
from ..schema import Schema, directions_of, find_columns
from .base import Features, Operation, Row


class Levels(Operation):
    """Gives each recurring value of a numeric column a feature, beside the number itself.

    Any other number has the feature of the nearest such value, so no score jumps at one value.
    """

    name = "levels"
    density = "one-hot"
    is_derived = True
    takes_new_columns = False
    values: Sequence[np.ndarray] = ()  # by column, rising

    def select(self, schema: Schema) -> list[str]:
        named = (schema.names[j] for j in find_columns(self.options.levels, schema.names, "levels"))
        wanted = {*schema.levels, *named} - directions_of(schema, self.options).keys()
        return [name for name in schema.columns("numeric") if name in wanted]

    @functools.cached_property
    def _layout(self) -> list[tuple[str, list[float], int]]:
        edges = [(values[:-1] / 2 + values[1:] / 2).tolist() for values in self.values]
        return list(
            zip(self.columns, edges, accumulate(map(len, self.values), initial=0), strict=False)
        )

    def layout(self) -> list[tuple[str, list[float], int]]:
        """Each column, the edges between its levels, and the place of its first feature."""
        return self._layout

    def encode(self, row: Row) -> Features:
        places = [
            first + bisect.bisect_left(edges, row[name])
            for name, edges, first in self._layout
            if not math.isnan(row[name])
        ]
        return places, [1.0] * len(places)

    def groups(self) -> Iterable[tuple[str, int]]:
        return zip(self.columns, map(len, self.values), strict=False)

    @property
    def width(self) -> int:
        return sum(map(len, self.values))

    def feature_names(self) -> Iterable[str]:
        for name, values in zip(self.columns, self.values, strict=True):
            yield from (f"{name} = {value:.15g}" for value in values)

    def state(self) -> Tree:
        return {"by_column": [{"values": values} for values in self.values]}

    def restore(self, state: State) -> None:
        columns = state.children("by_column", len(self.columns))
        self.values = [column.array("values", "float64", None) for column in columns]
        if not all(len(values) and (np.diff(values) > 0).all() for values in self.values):
            state.refuse("by_column", "lists of rising values")
