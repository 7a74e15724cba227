"""A table's columns and the operations that turn one of its rows into features."""

import bisect
import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import accumulate, chain
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._base.errors import InputError, require_known
from .._base.options import FeatureOptions, needs_calibration
from .._base.settings import check_settings, describe_settings, restore_settings
from .._base.state import State, Tree
from .._base.text import Option, listed, quoted
from .calibration import is_within
from .operations import OPERATIONS, RETIRED, operation_class
from .operations.base import Features, Operation, Row
from .operations.numbers import RawNumbers
from .records import RecordReader
from .schema import Schema
from .spelling import spelling_of
from .vocabulary import CategoryList

if TYPE_CHECKING:
    from .heads import LinearHead


@dataclass(eq=False)
class RowEncoding:
    """Turns a table's row into features, which are the operations' blocks side by side."""

    schema: Schema
    options: FeatureOptions
    operations: list[Operation]
    labels: list[str]  # each class as the training data spelt it
    positive: str | None = field(default=None, kw_only=True)  # of two, the rarer in training

    def __post_init__(self) -> None:
        if self.labels:
            self.schema = replace(self.schema, classes=self.labels)

    @classmethod
    def unfitted(cls, schema: Schema, options: FeatureOptions) -> Self:
        """An encoding with every operation that applies to these columns, all untrained."""
        names = (name for name in OPERATIONS if name != RETIRED)
        candidates = (operation_class(name)(schema, options) for name in names)
        operations = [operation for operation in candidates if operation.applies]
        return cls(schema, options, operations, [])

    @classmethod
    def identity(cls, width: int, names: list[str] | None, labels: list[str]) -> Self:
        """The encoding of an estimator that was fitted on a matrix: each column is a feature."""
        columns = names or [f"x{j + 1}" for j in range(width)]
        options = FeatureOptions(scale=False)
        schema = Schema([*columns, ""], names is not None, "", dict.fromkeys(columns, "numeric"))
        return cls(schema, options, [RawNumbers(schema, options)], labels)

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone, without the cached properties."""
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    @functools.cached_property
    def reader(self) -> RecordReader:
        return RecordReader(self.schema)

    @functools.cached_property
    def starts(self) -> list[int]:
        """Where each operation's block starts, and then where the last one ends."""
        return [0, *accumulate(operation.width for operation in self.operations)]

    @property
    def width(self) -> int:
        return self.starts[-1]

    @property
    def is_calibrated(self) -> bool:
        """Whether the scores are calibrated.

        Those of several labels always are, as a threshold at a score of 0 is too high for them.
        """
        return needs_calibration(self.options) or self.schema.multi_label

    def is_binary(self, n_classes: int) -> bool:
        return n_classes == 2 and not self.schema.multi_label

    def rarer_of(self, counts: np.ndarray) -> str | None:
        """The label that has fewer rows, if there are two. Of equals it is the second."""
        if not self.is_binary(len(counts)):
            return None
        return self.labels[1 if counts[1] <= counts[0] else 0]

    def positive_place(self) -> int | None:
        """The place of the class that matters: the one that the options name, or else the rarer."""
        label = self.positive if self.options.positive is None else self.options.positive
        if label is None or not self.is_binary(len(self.labels)):
            return None
        (place,) = CategoryList(self.labels).find([spelling_of(label)])
        if place < 0:
            raise InputError(
                f"{Option('positive')}: {quoted(label)} is not among {listed(self.labels)}.",
                "positive",
            )
        return place

    def require_clear_threshold(self) -> None:
        """Refuse a number that may be meant for the rarer class, or for the second."""
        options, place = self.options, self.positive_place()
        is_number = isinstance(options.threshold, Real) and options.threshold != 0.5
        if is_number and options.positive is None and place == 0:
            rarer, second = self.labels
            raise InputError(
                f"{Option('threshold', options.threshold)} could be for {quoted(rarer)}, the "
                f"rarer class, or for {quoted(second)}, the second. Say which with "
                f"{Option('positive')}.",
                "threshold",
            )

    def is_familiar(self, row: Row, ranges: Mapping[str, Sequence[float]]) -> bool:
        """Whether the model knows something in the row, and each number in it is a usual one."""
        is_usual = all(is_within(row.get(name, math.nan), ends) for name, ends in ranges.items())
        return is_usual and any(operation.knows(row) for operation in self.operations)

    def features(self, row: Row) -> Features:
        if len(self.operations) == 1:
            return self.operations[0].encode(row)
        all_places: list[int] = []
        all_values: list[float] = []
        for operation, start in zip(self.operations, self.starts, strict=False):
            places, values = operation.encode(row)
            all_places += [start + place for place in places] if start else places
            all_values += values
        return all_places, all_values

    def explain(self, head: "LinearHead", features: Features, scores: np.ndarray) -> dict[str, Any]:
        """A row's best score, as the intercept and what each column or word adds to it."""
        places, values = features
        plane = int(scores.argmax())
        amounts = head.weights_at(places, plane) * head.unit * values
        by_operation: list[dict[int, float]] = [{} for _ in self.operations]
        for place, value, amount in zip(places, values, amounts.tolist(), strict=True):
            if value:
                block = bisect.bisect(self.starts, place) - 1
                by_operation[block][place - self.starts[block]] = amount
        totals = defaultdict[str, float](float)
        for operation, added in zip(self.operations, by_operation, strict=True):
            operation.explain(added, totals)
        return {
            **({"label": self.labels[plane]} if self.schema.multi_label else {}),
            "score": float(scores[plane]),
            "intercept": float(head.b[plane] * head.unit),
            "contributions": dict(sorted(totals.items(), key=lambda pair: -abs(pair[1]))),
        }

    def operation(self, name: str) -> Any:
        """The operation of this name, or None. Its class depends on the name."""
        return next((operation for operation in self.operations if operation.name == name), None)

    def place_of(self, operation: Operation) -> slice:
        """Where the operation's block lies among the features."""
        block = self.operations.index(operation)
        return slice(self.starts[block], self.starts[block + 1])

    def feature_names(self) -> Iterator[str]:
        return chain.from_iterable(operation.feature_names() for operation in self.operations)

    def state(self) -> Tree:
        return {
            "schema": self.schema.state(),
            "options": describe_settings(self.options),
            "encoders": [
                {"name": operation.name, "columns": operation.columns, **operation.state()}
                for operation in self.operations
            ],
            "labels": self.labels,
            "positive": self.positive,
        }

    @classmethod
    def restore(cls, state: State, n_classes: int, width: int) -> Self:
        schema = Schema.restore(state.child("schema"))
        values = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in state.child("options").tree.items()
        }
        options = restore_settings(FeatureOptions, values)
        check_settings(options)
        operations = [
            _restore_operation(stored, schema, options) for stored in state.children("encoders")
        ]
        encoding = cls(schema, options, operations, state.strings("labels", n_classes))
        encoding.positive = state.optional("positive", str)
        if encoding.width != width:
            state.refuse("encoders", "as wide as the weights")
        return encoding


def _restore_operation(state: State, schema: Schema, options: FeatureOptions) -> Operation:
    name = state.get("name", str)
    require_known([name], OPERATIONS, "operation")
    operation = operation_class(name)(schema, options)
    if not operation.applies or operation.columns != state.strings("columns"):
        state.refuse("columns", "a list of columns that this operation can read")
    operation.restore(state)
    return operation
