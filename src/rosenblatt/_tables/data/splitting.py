"""The splitter, which everything that holds rows out asks: a holdout, folds, `auto` and pruning.

It gives each row a *key*, by which `subsets.py` can tell wherever the row is kept whether it is in
a fold. A row's key is its number; or with `group=`, its group's number; or with `time=`, two times.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..._base.errors import InputError
from ..._base.options import FeatureOptions
from ..._base.text import Option, quoted
from ..._io.columns import arrow
from ..._io.columns.cells import Cells, Coded
from ..._runtime.dates import moment_of
from ..._runtime.spelling import PLAIN, key_of
from ..features.encoders.dates import DateOrder
from ..features.sample import draws_of
from .subsets import TESTED_AT, TRAINED_AT, Folds, Subset, contains, folds, folds_in_time

RoleColumns = dict[str, Coded]  # the "group" and the "time" of a batch of rows

# With both `group=` and `time=`: the share that is tested, of the groups that have rows on both
# sides of a split. Each such group loses its rows on the other side.
TESTED_GROUPS = 1 / 3
MOST_TIMES = 2**16  # that are kept, to place the folds


def role_columns(batches: Iterable[Cells]) -> list[RoleColumns]:
    return [{role: column.compacted() for role, column in cells.roles.items()} for cells in batches]


@dataclass(frozen=True, eq=False)
class Clock:
    """Reads the `time=` column. Numbers stand for themselves, and dates for their seconds."""

    name: str
    day_first: bool | None

    @staticmethod
    def of(columns: Iterable[Coded], options: FeatureOptions) -> "Clock":
        name, order = str(options.time), DateOrder()
        for column in columns:
            order.observe(name, arrow.to_strings(column.words))
        return Clock(name, order.day_first() if options.day_first is None else options.day_first)

    def times(self, column: Coded) -> np.ndarray:
        column = column.compacted()
        times = [
            float(cell) if PLAIN.fullmatch(cell) else moment_of(self.name, cell, self.day_first)[1]
            for cell in arrow.to_strings(column.words)
        ]
        return np.array(times)[column.codes]


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits rows so that no group is on both sides, and so that test rows are the later ones."""

    holdout: float = 0.0
    seed: int = 0
    groups: dict[Hashable, int] | None = None  # the number of each, in the order that they come
    clock: Clock | None = None
    spans: np.ndarray | None = None  # with groups and times: each group's first and last time
    held_from: float = np.inf  # the time from which rows are held out
    sampled_keys: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # with times

    @staticmethod
    def of(
        batches: Sequence[RoleColumns], options: FeatureOptions, holdout: float, seed: int
    ) -> "Splitter":
        """Make the splitter for rows that have these groups and times."""
        splitter = Splitter(holdout, seed)
        if options.group is not None:
            splitter = replace(splitter, groups=_numbered(roles["group"] for roles in batches))
        if options.time is None or not batches:
            return splitter
        clock = Clock.of((roles["time"] for roles in batches), options)
        times = np.concatenate([clock.times(roles["time"]) for roles in batches])
        splitter = replace(splitter, clock=clock)
        groups = None
        if splitter.groups:
            groups = np.concatenate([splitter._groups_of(roles["group"]) for roles in batches])
            spans = np.tile([np.inf, -np.inf], (len(splitter.groups), 1))
            np.minimum.at(spans[:, 0], groups, times)
            np.maximum.at(spans[:, 1], groups, times)
            splitter = replace(splitter, spans=spans)
        held_from = np.quantile(times, 1 - holdout, method="higher") if holdout else np.inf
        if held_from == times.min():
            raise InputError(
                f"{Option('time')}: too many rows have the same {quoted(clock.name)} to split.",
                "time",
            )
        keys = splitter._keys_in_time(times, groups)
        keys = keys[keys[:, TRAINED_AT] < held_from]
        return replace(
            splitter, held_from=held_from, sampled_keys=keys[:: 1 + len(keys) // MOST_TIMES]
        )

    def _groups_of(self, column: Coded) -> np.ndarray:
        assert self.groups is not None
        column = column.compacted()
        numbers = [self.groups[key_of(word)] for word in arrow.to_strings(column.words)]
        return np.array(numbers, np.intp)[column.codes]

    def _keys_in_time(self, times: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        """Return the times at which each row counts for training, and for testing.

        Without groups, both are its own time. A group that is to be tested trains only once it is
        over, and any other is tested only if it has not begun. So none is on both sides of a split.
        """
        keys = np.column_stack([times, times, times if groups is None else groups])
        if groups is not None and self.spans is not None:
            first, last = self.spans[groups].T
            is_tested = draws_of(groups, self.seed) < TESTED_GROUPS
            keys[is_tested, TRAINED_AT] = last[is_tested]
            keys[~is_tested, TESTED_AT] = first[~is_tested]
        return keys

    def split(self, cells: Cells, first: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the cells their keys, and return which rows train and which are held out.

        `first` rows have come before them. With groups and times, a row may do neither.
        """
        groups = self._groups_of(cells.roles["group"]) if self.groups else None
        if self.clock:
            keys = cells.keys = self._keys_in_time(self.clock.times(cells.roles["time"]), groups)
            return keys[:, TRAINED_AT] < self.held_from, keys[:, TESTED_AT] >= self.held_from
        cells.keys = groups
        is_held = np.zeros(len(cells), bool)
        if self.holdout:
            keys = np.arange(first, first + len(cells)) if groups is None else groups
            is_held = draws_of(keys, self.seed) < self.holdout
        return ~is_held, is_held

    def folds(self, count: int, within: Subset = ()) -> Folds:
        """Divide the training rows that are `within` a subset into folds."""
        if self.clock:
            keys = self.sampled_keys
            return folds_in_time(count, within, keys[contains(within, keys)])
        return folds(count, within, self.seed)

    def folds_of_all(self, count: int) -> Folds:
        """Return folds in which every row is measured once, so they cannot keep to the time."""
        return folds(count, (), self.seed)


def _numbered(columns: Iterable[Coded]) -> dict[Hashable, int]:
    """Number the groups as they first come, however they are spelt."""
    numbers: dict[Hashable, int] = {}
    for column in columns:
        words = arrow.to_strings(column.words)
        for code in dict.fromkeys(column.codes.tolist()):
            numbers.setdefault(key_of(words[code]), len(numbers))
    return numbers
