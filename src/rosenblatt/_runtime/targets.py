"""What rows are labelled with, or predicted to be: one class each, or a set of labels each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(eq=False)
class LabelSets:
    """A set of labels for each row.

    Row i has labels[starts[i]:starts[i + 1]], which are different indices into the classes.

    Like an array of classes, it has a length, takes a choice of rows, and compares row by row.
    """

    starts: np.ndarray  # int32, as the labels are
    labels: np.ndarray

    @staticmethod
    def of(rows: Iterable[Iterable[int]]) -> "LabelSets":
        """Make the sets from each row's labels, which may repeat and be in any order."""
        sets = [sorted(set(row)) for row in rows]
        return LabelSets.of_sizes(list(map(len, sets)), list(chain.from_iterable(sets)))

    @staticmethod
    def of_sizes(sizes: "ArrayLike", labels: "ArrayLike") -> "LabelSets":
        """Make the sets from each row's number of labels, and all the labels end to end."""
        starts = np.append(0, np.cumsum(sizes)).astype(np.int32)
        return LabelSets(starts, np.array(labels, np.int32))

    @staticmethod
    def where(has_label: np.ndarray) -> "LabelSets":
        """Make the sets from booleans of shape (rows, labels)."""
        rows, labels = np.divmod(np.flatnonzero(has_label), has_label.shape[1])
        return LabelSets.of_sizes(np.bincount(rows, minlength=len(has_label)), labels)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def rows(self) -> np.ndarray:
        """The row of each of `labels`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, chosen: Any) -> "LabelSets":
        firsts = self.starts[:-1][chosen]
        sizes = self.starts[1:][chosen] - firsts
        # How far each chosen label lies from its place in the result.
        shifts = np.repeat(firsts - (np.cumsum(sizes) - sizes), sizes)
        return LabelSets.of_sizes(sizes, self.labels[shifts + np.arange(len(shifts))])

    def are_in(self, other: "LabelSets") -> np.ndarray:
        """For each of `labels`, whether the same row of `other` has it too."""
        # A row and a label are packed into one integer.
        return np.isin(self.rows << 32 | self.labels, other.rows << 32 | other.labels)

    def shared_with(self, other: "LabelSets") -> np.ndarray:
        """For each row, how many labels the two have in common."""
        return np.bincount(self.rows[self.are_in(other)], minlength=len(self))

    def __eq__(self, other: Any) -> Any:
        """For each row, whether the two have the same labels."""
        return 2 * self.shared_with(other) == self.sizes + other.sizes

    def __ne__(self, other: Any) -> Any:
        return ~self.__eq__(other)

    def tolist(self) -> list[list[int]]:
        labels = self.labels.tolist()
        return [labels[start:stop] for start, stop in pairwise(self.starts.tolist())]


# An int32 array of indices into the classes, or `LabelSets`. Most code need not know which.
Targets = np.ndarray | LabelSets


def one_each(targets: Targets) -> np.ndarray:
    """The targets of a job that has already refused several labels on a row."""
    assert isinstance(targets, np.ndarray)
    return targets


def as_sets(targets: Targets) -> LabelSets:
    """The targets of a job that is known to have several labels on a row."""
    assert isinstance(targets, LabelSets)
    return targets


def count_planes(n_classes: int, multi_label: bool = False) -> int:
    """The number of hyperplanes: one for two classes, and else one for each class or label."""
    return n_classes if multi_label or n_classes > 2 else 1


def concatenated(batches: Sequence[Targets]) -> Targets:
    if not isinstance(batches[0], LabelSets):
        return np.concatenate(list(map(one_each, batches)))
    sets = list(map(as_sets, batches))
    sizes = np.concatenate([batch.sizes for batch in sets])
    return LabelSets.of_sizes(sizes, np.concatenate([batch.labels for batch in sets]))


def rows_by_class(targets: Targets, n_classes: int) -> np.ndarray:
    """How many rows have each class. A target of −1 is none."""
    classes = targets.labels if isinstance(targets, LabelSets) else targets
    return np.bincount(classes[classes >= 0], minlength=n_classes)


def renumbered(targets: Targets, places: np.ndarray) -> Targets:
    """The targets with each class k replaced by places[k]."""
    if isinstance(targets, LabelSets):
        return LabelSets(targets.starts, places[targets.labels].astype(np.int32))
    return places[targets]


def labels_of(targets: Targets, classes: np.ndarray) -> np.ndarray:
    """An array with each row's label, or with each row's list of labels."""
    if not isinstance(targets, LabelSets):
        return classes[targets]
    labels = classes[targets.labels].tolist()
    lists = (labels[start:stop] for start, stop in pairwise(targets.starts.tolist()))
    return np.fromiter(lists, object, len(targets))


def has_class(targets: Targets, wanted: int) -> np.ndarray:
    """For each row, whether it has this class or label."""
    if isinstance(targets, LabelSets):
        return np.bincount(targets.rows[targets.labels == wanted], minlength=len(targets)) > 0
    return targets == wanted
