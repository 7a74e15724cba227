"""Whether a model was trained on some rows, as told by the small sketch that it keeps of them."""

from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._io.columns import arrow
from ..._io.columns.cells import Cells, concatenate
from ..._runtime.schema import Schema
from ..._runtime.sketch import SIZE, Sketch
from .copies import RowHasher, mixed

MANY = 0.25  # the share of seen rows, from which metrics on them are too good
FEWEST_HITS = 3  # that count as evidence, unless the sketch has every training row
CHECKED_ROWS = 200_000  # the most that are compared with a sketch
JUDGED_ROWS = 2000  # that show whether rows match by chance


def _short(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(32)).astype(np.uint32)


class Footprint(NamedTuple):
    """What a model keeps about its training rows."""

    sketch: Sketch
    gaps: frozenset[str]  # the columns that had a missing cell

    @staticmethod
    def of(cells: Cells, schema: Schema, first: int, is_kept: np.ndarray) -> "Footprint":
        has_gap = dict(zip(cells.number_names, np.isnan(cells.numbers).any(axis=1), strict=False))
        for name, column in cells.words.items():
            has_gap[name] = not arrow.lengths(column.words).all()
        for name, texts in cells.texts.items():
            has_gap[name] = not arrow.lengths(texts.array).all()
        for name, vectors in cells.vectors.items():
            has_gap[name] = not vectors.size or np.isnan(vectors[:, 0]).any()
        gaps = frozenset(filter(has_gap.__getitem__, has_gap))
        return Footprint(sketch_of(cells, schema, first, is_kept), gaps)

    def merge(self, other: "Footprint | None") -> "Footprint":
        return Footprint(self.sketch.merge(other.sketch), self.gaps | other.gaps) if other else self


def sketch_of(cells: Cells, schema: Schema, first: int, is_kept: np.ndarray) -> Sketch:
    """Sketch the training rows of a batch, after `first` earlier rows.

    It hashes only the rows that could stay in the whole sketch, so a large table costs little.
    """
    draws = mixed(np.arange(first, first + len(cells))) / 2.0**64
    limit = min(1.0, SIZE / (first + len(cells)))
    chosen = np.flatnonzero(is_kept & (draws < limit))
    hashes = RowHasher.of(schema)(cells.take(chosen)) if len(chosen) else np.empty(0, np.uint64)
    return Sketch(_short(hashes), draws[chosen].astype(np.float32), limit)


class SeenRows:
    """Estimates the share of some labelled rows that a model was trained on."""

    def __init__(self, sketch: Sketch | None, schema: Schema) -> None:
        self.sketch = sketch
        self.hasher = RowHasher.of(schema)
        self.hashes: list[np.ndarray] = []
        self.first_cells: list[Cells] = []
        self.rows = 0

    @property
    def is_full(self) -> bool:
        return self.sketch is None or self.rows >= CHECKED_ROWS

    def add(self, cells: Cells) -> Cells:
        """Take note of a batch, and return it."""
        if not self.is_full:
            self.hashes.append(self.hasher(cells))
            if self.rows < JUDGED_ROWS:
                self.first_cells.append(cells.take(slice(JUDGED_ROWS - self.rows)))
            self.rows += len(cells)
        return cells

    @property
    def share(self) -> float:
        """It is 0 where the table has so few possible rows that fresh ones would match too."""
        if self.sketch is None or not self.rows:
            return 0.0
        hashes = np.concatenate(self.hashes)
        different = np.unique(_short(hashes))
        hits = int(np.isin(different, self.sketch.hashes).sum())
        if hits < (1 if self.sketch.share == 1 else FEWEST_HITS):
            return 0.0
        first = concatenate(self.first_cells)
        if self.hasher.matches_by_chance(first, hashes[: len(first)], self.sketch.rows):
            return 0.0
        return min(1.0, hits / self.sketch.share / len(different))

    @property
    def are_many(self) -> bool:
        return self.share >= MANY

    def summary(self) -> str:
        return f"The model was trained on about {round(self.share, 1):.0%} of these rows"

    def require_fresh(self, job: object) -> None:
        if self.are_many:
            raise InputError(
                f"{self.summary()}, so {job} would take it for better than it is. Use rows that it "
                "has not seen."
            )
