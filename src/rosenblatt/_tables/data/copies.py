"""Telling copies of a row from rows that are merely alike, by a hash of the feature cells."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..._io.columns import arrow
from ..._io.columns.cells import Cells, Coded
from ..._io.columns.labels import numbered
from ..._runtime.schema import Schema
from ..._runtime.spelling import plain_number

HASHED_BYTES = 1024  # of a text. Longer ones that agree so far, and in length, count as the same.
DISAGREEING = 0.1  # the share of matching rows with different labels, from which they are no copies
COMMON = 0.05  # the share of a table, from which a row is simply a likely one
FEWEST_COMMON = 5  # rows


def mixed(values: np.ndarray, seed: int = 0) -> np.ndarray:
    """Scramble 64-bit integers, as SplitMix64 does. No pattern among them survives."""
    x = values.astype(np.uint64) + np.uint64((0x9E3779B97F4A7C15 * (seed + 1)) % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    return x ^ (x >> np.uint64(31))


def _bits(numbers: np.ndarray) -> np.ndarray:
    """Floats as integers, with one zero and one NaN."""
    return np.where(np.isnan(numbers), np.inf, numbers + 0.0).astype(np.float64).view(np.uint64)


def _as_numbers(column: Coded) -> np.ndarray:
    words = arrow.to_strings(column.words)
    return np.array([float(plain_number(word, None) or "nan") for word in words])[column.codes]


class RowHasher(NamedTuple):
    """Gives rows with the same features the same hash, from whatever source they come.

    Model files keep some of these hashes, so how they are computed must not change.
    """

    numbers: Sequence[str]
    words: Sequence[str]

    @staticmethod
    def of(schema: Schema) -> "RowHasher":
        """Dates are left out, as `auto` may read the rows both with them and without."""
        words = [name for name in schema.read_as("words") if schema.column_types[name] != "date"]
        return RowHasher(schema.read_as("numbers"), words)

    def _few_valued(self, cells: Cells) -> Iterable[np.ndarray]:
        """An integer for each cell of each column in which rows may match by chance."""
        by_name = dict(zip(cells.number_names, cells.numbers, strict=False))
        for name in self.numbers:  # `auto` may since have made categories of some
            yield _bits(by_name[name] if name in by_name else _as_numbers(cells.words[name]))
        for name in self.words:
            yield arrow.hashes(cells.words[name].words)[cells.words[name].codes]

    def __call__(self, cells: Cells) -> np.ndarray:
        hashes = np.zeros(len(cells), np.uint64)
        for column in self._few_valued(cells):
            hashes = mixed(hashes ^ column)
        for texts in cells.texts.values():
            hashes = mixed(hashes ^ arrow.hashes(texts.array, HASHED_BYTES))
        for vectors in cells.vectors.values():
            places = mixed(np.arange(vectors.shape[1]))
            hashes = mixed(hashes ^ mixed(_bits(vectors) ^ places).sum(axis=1))
        if (X := cells.entries) is not None:
            sums = np.append(np.uint64(0), mixed(_bits(X.data) ^ mixed(X.indices)).cumsum())
            hashes = mixed(sums[X.indptr[1:]] - sums[X.indptr[:-1]])
        return hashes

    def matches_by_chance(self, cells: Cells, hashes: np.ndarray, rows: float) -> bool:
        """Whether a table of so many `rows`, which starts with these, has few possible rows.

        Then fresh rows would match the training rows just as often, and a match is no copy. That
        shows in matching rows with different labels, or in columns that have few values.
        """
        assert cells.labels is not None
        _, firsts, row_of = np.unique(hashes, return_index=True, return_inverse=True)
        labels, _ = numbered(cells.labels.tolist())
        repeats = len(hashes) - len(firsts)
        if (labels != labels[firsts][row_of]).sum() > max(2, DISAGREEING * repeats):
            return True
        if cells.texts or cells.vectors or cells.entries is not None:
            return False
        columns = list(self._few_valued(cells.take(firsts)))
        counts = [np.unique(column, return_counts=True)[1] for column in columns]
        # One category, such as a product's code, may settle all the other cells.
        is_whole = (np.nan_to_num(cells.numbers) % 1 == 0).all()
        if is_whole and any(len(sizes) == len(firsts) for sizes in counts[len(self.numbers) :]):
            return True
        # The chance that two rows match, if the columns are independent.
        chance = math.prod(np.square(sizes / len(firsts)).sum() for sizes in counts)
        return bool(chance * max(rows, len(hashes)) >= 1)


def common_among(hashes: np.ndarray) -> np.ndarray:
    """The hashes of rows that are too many to be copies, such as those of empty rows."""
    different, counts = np.unique(hashes, return_counts=True)
    return different[counts >= max(FEWEST_COMMON, COMMON * len(hashes))]


def shuffled_numbers(identities: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """Number the different identities class by class, and at random within a class.

    Numbers that are dealt out evenly then give every part its share of each class.
    """
    different, firsts, identity_of = np.unique(identities, return_index=True, return_inverse=True)
    order = np.lexsort([mixed(different, seed), classes[firsts]])
    return np.argsort(order)[identity_of]
