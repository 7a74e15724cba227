"""What an encoder is: the part of an operation that works on whole columns, and trains it."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from ...._base.text import Notify, counted, quoted
from ...._core.models.matrices import ENTRY_BYTES, Matrix, csr_of, dense
from ...._io.columns.cells import Cells
from ...._runtime.operations.base import Features, Operation
from ..drift import Drift

Prepared = TypeVar("Prepared")  # what an encoder's `prepare` makes of a batch


class OneHot(NamedTuple):
    """A block of features in which row i has a 1 at each of places[i]. −1 stands for no place."""

    places: np.ndarray


Block = Matrix | OneHot  # an operation's features for a batch of rows


class Entries(NamedTuple):
    """The three arrays of a CSR matrix."""

    values: np.ndarray
    indices: np.ndarray
    starts: np.ndarray

    @staticmethod
    def of(rows: Iterable[Features]) -> "Entries":
        """Gather the features of some rows."""
        all_places: list[int] = []
        all_values: list[float] = []
        starts = [0]
        for places, values in rows:
            all_places += places
            all_values += values
            starts.append(len(all_places))
        return Entries(
            np.array(all_values, float), np.array(all_places, np.int32), np.array(starts)
        )

    @property
    def nbytes(self) -> int:
        return ENTRY_BYTES * len(self.values)


class Unmatched:
    """Counts, by column, the cells that had no feature of their own. It may watch for drift."""

    def __init__(self, drift: Drift | None = None) -> None:
        self.drift = drift
        self.missing, self.unseen = Counter[str](), Counter[str]()
        self.indices = 0  # the entries of sparse rows whose index training never saw

    def merge(self, other: "Unmatched") -> Self:
        self.missing.update(other.missing)
        self.unseen.update(other.unseen)
        self.indices += other.indices
        if self.drift and other.drift:
            self.drift.merge(other.drift)
        return self

    def report(self, notify: Notify, warn: Notify | None = None) -> None:
        """Tell the user of these cells. Drift goes to `warn`, if that is given."""
        if any(self.missing.values()):
            notify(
                f"Missing cells: {_by_column(self.missing)}. A number becomes its column's "
                "training mean; among categories, missing is one of them."
            )
        if any(self.unseen.values()):
            notify(f"Unseen categories, which count as none: {_by_column(self.unseen)}.")
        if self.indices:
            entries = counted(self.indices, "entry", "entries")
            notify(f"Dropped {entries} with an index unseen in training.")
        if self.drift and (warning := self.drift.warning()):
            (warn or notify)(f"Warning: {warning}")


def _by_column(counts: Counter[str], most: int = 20) -> str:
    shown = [f"{count:,} in {quoted(name)}" for name, count in counts.items() if count]
    rest = f" and {len(shown) - most} more columns" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


class Encoder(Generic[Prepared]):
    """Gives an operation's features for a batch of rows: `prepare`, and then `transform`.

    Training calls `prepare` and `observe` on each batch, `merge` on the copies that other workers
    filled, and then `finish`. This class serves an operation that needs no training, a row at a
    time. Its subclasses train theirs, and are faster.
    """

    def __init__(self, operation: Any, seed: int = 0) -> None:
        self.operation, self.seed = operation, seed
        self.columns, self.options = operation.columns, operation.options

    def entries(self, cells: Cells) -> int:
        """About how many values it will make of these cells, if that is far more than they hold."""
        return 0

    def prepare(self, cells: Cells) -> Any:
        """The work on a batch that needs no training. It is done once, on any thread.

        The result is kept until the encoder is finished. It must pickle, and it must have
        `nbytes` or be a list of things that do.
        """
        return Entries.of(map(self.operation.encode, cells.rows(self.columns)))

    def transform(self, prepared: Any, unmatched: Unmatched) -> Block:
        """The batch's features, of shape (rows, width). It may run on any thread."""
        X = csr_of(prepared.values, prepared.indices, prepared.starts, self.operation.width)
        return X if self.operation.density == "sparse" else dense(X)

    def observe(self, prepared: Prepared) -> None:
        """Learn from a batch of training rows."""

    def lean(self, prepared: Prepared) -> Any:
        """An observed batch in less memory, for features that will be float32."""
        return prepared

    def merge(self, other: Self) -> None:
        """Add what another copy has observed."""

    def finish(self, notify: Notify) -> Operation:
        """The trained operation. If it had words already, it keeps them and gains the new ones."""
        return self.operation

    def words_in(self, prepared: Prepared) -> Iterable[list[str] | list[int]]:
        """For each of the operation's vocabularies, the batch's different words."""
        return ()

    def places_of(self, earlier: Operation) -> np.ndarray:
        """Where the features now are of the operation that this one grew from."""
        pairs = zip(self.operation.vocabularies, earlier.vocabularies, strict=True)
        places = [new.first + np.arange(len(old)) for new, old in pairs]
        return np.concatenate(places) if places else np.arange(earlier.width)
