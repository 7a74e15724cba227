"""The labels of some rows, as they are spelt. A row may have one, several or none."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ..._base.errors import InputError
from ..._base.text import NESTED, Option
from . import arrow
from .lists import indicated, items_in

H = TypeVar("H", bound=Hashable)
RowLabels = tuple[str, ...] | None  # None is a row that nobody has labelled
LabelCell = str | tuple[str, ...]  # as a source gives it: text, or the items of a typed list


class Labels(NamedTuple):
    """Row i has the labels sets[codes[i]]. A single label is a set of one."""

    codes: np.ndarray
    sets: Sequence[RowLabels]

    @staticmethod
    def of(rows: Iterable[RowLabels]) -> "Labels":
        return Labels(*numbered(rows))

    def take(self, chosen: arrow.RowChoice) -> "Labels":
        return Labels(self.codes[chosen], self.sets)

    def counts(self) -> np.ndarray:
        """How many rows have each of the `sets`."""
        return np.bincount(self.codes, minlength=len(self.sets))

    def rows_by_label(self) -> Counter[str]:
        counts = Counter[str]()
        for labels, rows in zip(self.sets, self.counts().tolist(), strict=True):
            if labels and rows:
                for label in labels:
                    counts[label] += rows
        return counts

    def is_missing(self) -> np.ndarray:
        """Which rows nobody has labelled."""
        if None not in self.sets:
            return np.zeros(len(self.codes), bool)
        return np.array([labels is None for labels in self.sets])[self.codes]

    def only_labels(self) -> list[str]:
        """The one label of each of the `sets`, for rows that have one each. It is "" for none."""
        return [labels[0] if labels else "" for labels in self.sets]

    def tolist(self) -> list[RowLabels]:
        return list(map(self.sets.__getitem__, self.codes.tolist()))


def numbered(values: Iterable[H]) -> tuple[np.ndarray, list[H]]:
    """Return each value's place among the different ones, and those."""
    places: dict[H, int] = {}
    codes = np.array([places.setdefault(value, len(places)) for value in values], np.int32)
    return codes, list(places)


class LabelReader(NamedTuple):
    """Reads a label's cell. `clean` trims a label, and gives "" for one that is missing."""

    sep: str | None  # what parts several labels in text. None if a row has only one.
    clean: Callable[[str], str]
    empty_is_unknown: bool = True  # else an empty cell is a row that has none of several labels
    indicators: bool = False  # whether a list has a 0 or a 1 for each label

    def fault(self, cell: LabelCell) -> str | None:
        """What is wrong with the cell, if anything."""
        is_list = isinstance(cell, tuple)
        if cell != NESTED and any(
            "\0" in label for label in (cell if is_list else [cell]) if label != NESTED
        ):
            return "its label holds a NUL character. Remove it."
        if self.sep is None and (is_list or cell == NESTED):
            return (
                "it has a list of labels, where one label was expected. To train on several, use "
                f"{Option('multi_label', True)}."
            )
        return "its labels must be a plain list of words or numbers." if NESTED in cell else None

    def labels(self, cell: LabelCell) -> RowLabels:
        if isinstance(cell, str):
            cell = self.clean(cell)
            if not cell and (self.empty_is_unknown or self.sep is None):
                return None
            if self.sep is None:
                return (cell,)
        items = items_in(cell, self.sep or ",") if isinstance(cell, str) else cell
        items = indicated(items) if self.indicators else items
        return tuple(sorted(set(map(self.clean, items)) - {""}))

    def column(
        self, codes: np.ndarray, cells: Sequence[LabelCell], lines: np.ndarray, unit: str
    ) -> Labels:
        """Read a column in which row i holds cells[codes[i]]."""
        faults = list(map(self.fault, cells))
        if any(faults) and (is_bad := np.array(list(map(bool, faults)))[codes]).any():
            row = is_bad.argmax()
            raise InputError(f"{unit} {lines[row]}: {faults[codes[row]]}")
        return Labels(codes, list(map(self.labels, cells)))
