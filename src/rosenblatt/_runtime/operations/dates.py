"""Date columns: the hour, the weekday and the month, and the days between two columns."""

import calendar
from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import Self

import numpy as np

from ..._base.errors import InputError
from ..._base.options import FeatureOptions
from ..._base.state import State, Tree
from ..._base.text import Option
from ..dates import DAY, moment_of
from ..schema import Schema
from ..spelling import MISSING
from .base import Features, Operation, Row

MOST_COLUMNS = 20
HOURS, WEEKDAYS, MONTHS = 24, 7, 12
_YEARS = (1, 2, 3, 5, 7, 10, 15, 20, 25, 30, 35, 40, 50, 60, 70, 100)
# The days between two dates have a ramp between each two of these, in either direction.
KNOTS = np.array(
    [0, 1 / 24, 0.25, *range(1, 11), 14, 21, 30, 45, 60, 90, 180, *(365.25 * n for n in _YEARS)]
)
PER_COLUMN = HOURS + WEEKDAYS + MONTHS  # features
PER_PAIR = 2 * (len(KNOTS) - 1)


class Dates(Operation):
    """Gives features for each date's hour, weekday and month, and for the days between dates.

    The hour, weekday and month are one-hot, by the clock as it was written. The days between two
    columns allow for their time zones. A missing cell has no features.
    """

    name = "date"
    density = "sparse"
    takes_new_columns = False

    def __init__(self, schema: Schema, options: FeatureOptions) -> None:
        super().__init__(schema, options)
        self.day_first = options.day_first
        if len(self.columns) > MOST_COLUMNS:
            raise InputError(f"{Option('date')} takes at most {MOST_COLUMNS} columns.", "date")

    def encode(self, row: Row) -> Features:
        moments = [self.moment(name, row[name]) for name in self.columns]
        places, values = self.encode_rows(np.array(moments)[:, None])
        is_present = values[0] != 0
        return places[0, is_present].tolist(), values[0, is_present].tolist()

    def moment(self, name: str, cell: str) -> tuple[float, float]:
        """The cell's local and universal seconds since 1970, which are NaN if it is missing."""
        return moment_of(name, cell, self.day_first) if cell not in MISSING else (np.nan, np.nan)

    def encode_rows(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Places and values of shape (rows, entries), from moments of shape (columns, rows, 2)."""
        places, values = [], []
        for j, local in enumerate(moments[..., 0]):
            days, seconds = np.divmod(np.nan_to_num(local).astype(np.int64), DAY)
            month = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % MONTHS
            weekday = (days + calendar.THURSDAY) % WEEKDAYS  # 1970 began on a Thursday
            hour = seconds // 3600
            one_hots = np.column_stack([hour, HOURS + weekday, HOURS + WEEKDAYS + month])
            places.append(j * PER_COLUMN + one_hots)
            values.append(np.repeat(~np.isnan(local)[:, None], 3, axis=1))
        first = len(moments) * PER_COLUMN
        for earlier, later in combinations(moments[..., 1], 2):
            gaps = np.nan_to_num(later - earlier)[:, None] / DAY
            heights = np.clip((np.abs(gaps) - KNOTS[:-1]) / np.diff(KNOTS), 0, 1)
            n_ramps = heights.shape[1]
            # The ramps of a negative gap come after those of a positive one.
            places.append(first + np.where(gaps < 0, n_ramps, 0) + np.arange(n_ramps))
            values.append(heights)
            first += PER_PAIR
        return np.hstack(places), np.hstack(values, dtype=float)

    def groups(self) -> Iterable[tuple[str, int]]:
        pairs = [(f"{a} to {b}", PER_PAIR) for a, b in combinations(self.columns, 2)]
        return [(name, PER_COLUMN) for name in self.columns] + pairs

    @property
    def width(self) -> int:
        return sum(size for _, size in self.groups())

    def feature_names(self) -> Iterable[str]:
        for name in self.columns:
            yield from (f"{name} at hour {hour}" for hour in range(HOURS))
            yield from (f"{name} on a {day}" for day in calendar.day_name)
            yield from (f"{name} in {month}" for month in calendar.month_name[1:])
        for a, b in combinations(self.columns, 2):
            for way in ("after", "before"):
                for low, high in pairwise(KNOTS):
                    yield f"{b} {low:.4g} to {high:.4g} days {way} {a}"

    def with_columns(self, schema: Schema) -> Self:
        return self

    def state(self) -> Tree:
        return {"day_first": self.day_first}

    def restore(self, state: State) -> None:
        self.day_first = state.optional("day_first", bool)
