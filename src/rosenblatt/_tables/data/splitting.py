"""The splitter, which everything that holds rows out asks: a holdout, folds, `auto` and pruning.

It gives each row a *key*, by which `subsets.py` can tell wherever the row is kept whether it is in
a fold. A row's key is a number, which its copies share, and with `group=` its whole group. With
`time=` it also has two times. The numbers are scrambled, so no period in a file can match a split.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.options import FeatureOptions
from ..._base.text import Option, counted, quoted
from ..._io.columns import arrow
from ..._io.columns.cells import Cells, Coded, cell_bytes, concatenate
from ..._io.columns.labels import numbered
from ..._io.reader import Reader
from ..._runtime.dates import moment_of
from ..._runtime.schema import Schema
from ..._runtime.spelling import PLAIN, key_of
from ..features.encoders.dates import DateOrder
from ..features.sample import draws_of
from .copies import RowHasher, common_among, mixed, shuffled_numbers
from .subsets import (
    TESTED_AT,
    TRAINED_AT,
    Folds,
    Subset,
    contains,
    dealt_folds,
    folds,
    folds_in_time,
)

RoleColumns = dict[str, Coded]  # the "group" and the "time" of a batch of rows

# With both `group=` and `time=`: the share that is tested, of the groups that have rows on both
# sides of a split. Each such group loses its rows on the other side.
TESTED_GROUPS = 1 / 3
HEAD_ROWS, HEAD_BYTES = 20_000, 2**25  # the most in a table whose rows are numbered one by one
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


class FirstRows(NamedTuple):
    """The first rows of a table."""

    cells: Cells
    schema: Schema
    rows: float  # about how many the whole table has
    sizes: list[int] | None  # if these are all its rows: how many each of its parts has


def head_of(reader: Reader) -> FirstRows | None:
    """Read as many rows as the splitter numbers one by one. None if there are none."""
    batches: list[Cells] = []
    rows = cost = 0
    for cells in reader:
        batches.append(cells)
        rows, cost = rows + len(cells), cost + cell_bytes(cells)
        if rows > HEAD_ROWS or cost > HEAD_BYTES:
            first = concatenate(batches).take(slice(HEAD_ROWS))
            return FirstRows(first, reader.schema, rows / (reader.progress or 1), None)
    return FirstRows(concatenate(batches), reader.schema, rows, [rows]) if batches else None


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits rows so that copies and groups stay on one side, and test rows are the later ones.

    With no more than a `holdout` and a `seed`, a row's key is its place in the table.
    """

    holdout: float = 0.0
    seed: int = 0
    numbers: np.ndarray | None = None  # of a small table: each row's key
    part_starts: Sequence[int] = ()  # the place among those at which each of its parts starts
    scrambles: bool = False  # whether a large table's keys come from hashes
    hasher: RowHasher | None = None  # of its rows, unless rows that match are no copies
    common: np.ndarray | None = None  # the hashes of rows that are too common to be copies
    groups: dict[Hashable, int] | None = None  # the number of each
    clock: Clock | None = None
    spans: np.ndarray | None = None  # with groups and times: each group's first and last time
    held_from: float = np.inf  # the time from which rows are held out
    sampled_keys: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # with times

    @staticmethod
    def of_rows(head: FirstRows, holdout: float, seed: int) -> "Splitter":
        """Make the splitter for a table that starts with these rows, and has no groups or times."""
        cells, hasher = head.cells, RowHasher.of(head.schema)
        hashes = hasher(cells)
        splitter = Splitter(holdout, seed, scrambles=True)
        if not hasher.matches_by_chance(cells, hashes, head.rows):
            splitter = replace(splitter, hasher=hasher, common=common_among(hashes))
        if head.sizes is None:
            return splitter
        assert cells.labels is not None
        classes, _ = numbered(cells.labels.tolist())
        numbers = shuffled_numbers(splitter._identities(cells, 0), classes, seed)
        return replace(splitter, numbers=numbers, part_starts=[0, *accumulate(head.sizes)])

    @property
    def goes_by_place(self) -> bool:
        """Whether it was made for a run that expected to hold no rows out."""
        return not (self.holdout or self.scrambles or self.groups or self.clock)

    def _identities(self, cells: Cells, first: int) -> np.ndarray:
        """An integer for each row, which only its copies share."""
        places = np.arange(first, first + len(cells), dtype=np.uint64)
        if not self.hasher:
            return places
        hashes = self.hasher(cells)
        return np.where(np.isin(hashes, () if self.common is None else self.common), places, hashes)

    def for_part(self, part: int) -> "Splitter":
        """The splitter for one of a table's parts, whose rows are counted from 0."""
        if self.numbers is None:
            return self
        return replace(self, numbers=self.numbers[self.part_starts[part] :])

    @staticmethod
    def of_roles(
        batches: Sequence[RoleColumns],
        options: FeatureOptions,
        holdout: float,
        seed: int,
        scrambles: bool,
    ) -> "Splitter":
        """Make the splitter for rows that have these groups and times."""
        splitter = Splitter(holdout, seed)
        if options.group is not None:
            names = _in_order(roles["group"] for roles in batches)
            if scrambles:
                names = [names[k] for k in np.argsort(mixed(np.arange(len(names)), seed))]
            splitter = replace(splitter, groups={name: k for k, name in enumerate(names)})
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
        places = np.arange(first, first + len(cells))
        if groups is not None:
            cells.keys = groups
        elif self.numbers is not None:
            cells.keys = self.numbers[places]
        elif self.scrambles:
            hashes = mixed(self._identities(cells, first), self.seed)
            cells.keys = (hashes >> np.uint64(33)).astype(np.int32)
        is_held = np.zeros(len(cells), bool)
        if self.holdout:
            is_held = (
                draws_of(places if cells.keys is None else cells.keys, self.seed) < self.holdout
            )
        return ~is_held, is_held

    def _training_numbers(self, within: Subset) -> np.ndarray | None:
        """The different keys of the training rows within a subset, if they are known."""
        if self.groups is None and self.numbers is None:
            return None
        numbers = np.arange(
            len(self.groups or ()) if self.numbers is None else self.numbers.max() + 1
        )
        if self.holdout and not self.clock:
            numbers = numbers[draws_of(numbers, self.seed) >= self.holdout]
        return numbers[contains(within, numbers)]

    def folds(self, count: int, within: Subset = ()) -> Folds:
        """Divide the training rows that are `within` a subset into folds."""
        if self.clock:
            keys = self.sampled_keys
            return folds_in_time(count, within, keys[contains(within, keys)])
        return self.folds_of_all(count, within)

    def folds_of_all(self, count: int, within: Subset = ()) -> Folds:
        """Return folds in which every row is measured once, so they cannot keep to the time."""
        numbers = self._training_numbers(within)
        return (
            folds(count, within, self.seed)
            if numbers is None
            else dealt_folds(count, within, numbers)
        )

    def require_folds(self, count: int) -> None:
        """Refuse more folds than there are groups, or different rows, to fill them."""
        numbers = None if self.clock else self._training_numbers(())
        if numbers is not None and len(numbers) < count:
            units = counted(len(numbers), "group" if self.groups else "different row")
            raise InputError(
                f"{Option('cv', count)} is more folds than the {units} that there are to train on.",
                "cv",
            )


def _in_order(columns: Iterable[Coded]) -> list[Hashable]:
    """The groups as they first come, however they are spelt."""
    keys: dict[Hashable, None] = {}
    for column in columns:
        words = arrow.to_strings(column.words)
        keys |= dict.fromkeys(key_of(words[code]) for code in dict.fromkeys(column.codes.tolist()))
    return list(keys)
