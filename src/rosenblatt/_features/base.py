"""What an encoder is."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np

from .._io.cells import Cells
from .._io.schema import Schema
from .._models.matrices import Matrix
from .._onnx import Graph
from .._options import FeatureOptions
from .._state import State, Tree
from .._text import Notify, counted, listed, quoted

Part = TypeVar("Part")


class OneHot(NamedTuple):
    """A block of features in which row i has a 1 at each of places[i]. −1 stands for no place."""

    places: np.ndarray


Features = Matrix | OneHot


class Unmatched:
    """Counts, by column, the cells that had no feature of their own."""

    def __init__(self) -> None:
        self.missing, self.unseen, self.indices = Counter[str](), Counter[str](), 0

    def merge(self, other: "Unmatched") -> Self:
        self.missing.update(other.missing)
        self.unseen.update(other.unseen)
        self.indices += other.indices
        return self

    def report(self, notify: Notify) -> None:
        if +self.missing:
            notify(
                f"Missing cells: {_by_column(self.missing)}. A number becomes its column's "
                "training mean; among categories, missing is one of them."
            )
        if +self.unseen:
            notify(f"Unseen categories, which count as none: {_by_column(self.unseen)}.")
        if self.indices:
            entries = counted(self.indices, "entry", "entries")
            notify(f"Dropped {entries} with an index unseen in training.")


def _by_column(counts: Counter[str], most: int = 20) -> str:
    shown = [f"{count:,} in {quoted(name)}" for name, count in (+counts).items()]
    rest = f" and {len(shown) - most} more columns" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


class Encoder(Generic[Part]):
    """Turns all the columns of one kind into a block of features, a batch of rows at a time.

    Training calls `prepare` and `observe` on each batch, `merge` on the copies that other workers
    filled, and then `finish`. After that, `prepare` and `transform` give the features. An encoder
    that learns nothing needs only `prepare`, `transform`, `width` and `feature_names`.
    """

    name: ClassVar[str]  # in model files; for a kind of column, its name in `ColumnOptions`
    density: ClassVar[Literal["dense", "one-hot", "sparse"]] = "dense"  # of its features

    def __init__(self, columns: Sequence[str], options: FeatureOptions) -> None:
        self.columns, self.options = list(columns), options

    def suits(self, schema: Schema) -> bool:
        """Whether the reader, given this schema, supplies the cells that it needs."""
        return bool(self.columns) and self.columns == schema.columns(self.name)

    def prepare(self, cells: Cells) -> Part:
        """The work on a batch that needs nothing learnt. It is done once, on any thread.

        The result is kept until the encoder is finished. It must pickle, and it must have
        `nbytes` or be a list of things that do.
        """
        raise NotImplementedError

    def observe(self, part: Part) -> None:
        """Learn from a batch of training rows."""

    def merge(self, other: Self) -> None:
        """Add what another copy has observed."""

    def finish(self, notify: Notify) -> None:
        """Fix the features, now that all the training rows have been observed."""

    def transform(self, part: Part, unmatched: Unmatched) -> Features:
        """The batch's features, of shape (rows, width). It may run on any thread."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        raise NotImplementedError

    def feature_names(self) -> Iterable[str]:
        raise NotImplementedError

    def state(self) -> Tree:
        """What a model file keeps of a finished encoder."""
        return {}

    def restore(self, state: State) -> None:
        """Become the finished encoder whose `state` this was."""

    def onnx(self, graph: Graph) -> str:
        """Add nodes that compute the features in float64, and return their output's name."""
        raise ValueError(f"The {self.name} in {listed(self.columns)} cannot be exported to ONNX.")
