"""Finding whether the day or the month comes first, and encoding whole date columns."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from ...._base.text import Notify, Option
from ...._core.models.matrices import csr_of
from ...._io.columns import arrow
from ...._io.columns.cells import Cells, Coded
from ...._runtime.dates import moment_of, readings_of
from ...._runtime.operations.dates import PER_PAIR, Dates
from .base import Block, Encoder, Unmatched


class DateOrder:
    """Evidence of which comes first. One date such as 13/01/2024 shows it for all."""

    def __init__(self) -> None:
        self.shown: set[bool] = set()  # the values of `day_first` that some date needs
        self.unclear: tuple[str, str] | None = None  # a column, and a cell that reads both ways

    def observe(self, column: str, cells: Iterable[str]) -> None:
        for cell in cells:
            if cell[4:5] == "-" and cell[:4].isdigit():  # the year comes first
                continue
            by_day, by_month = readings_of(cell)
            if by_day == by_month:
                continue
            if by_day and by_month:
                self.unclear = self.unclear or (column, cell)
            else:
                self.shown.add(bool(by_day))

    def merge(self, other: "DateOrder") -> None:
        self.shown = self.shown | other.shown
        self.unclear = self.unclear or other.unclear

    def day_first(self) -> bool | None:
        """Whether the day comes first, or None if no date depends on it.

        Dates that read both ways are refused, unless the others show the order.
        """
        if len(self.shown) == 1:
            return next(iter(self.shown))
        if self.unclear:
            moment_of(*self.unclear, None)  # raises the error that names the cell
        return None


class DateEncoder(Encoder[list[Coded]]):
    """Trains and applies `Dates`. It reads each different cell of a batch once."""

    def __init__(self, operation: Dates, seed: int = 0) -> None:
        super().__init__(operation, seed)
        self.order = DateOrder()

    def entries(self, cells: Cells) -> int:
        return len(cells) * len(self.columns) * (len(self.columns) - 1) * PER_PAIR // 4

    def prepare(self, cells: Cells) -> list[Coded]:
        return [cells.words[name].compacted() for name in self.columns]

    def observe(self, prepared: list[Coded]) -> None:
        for name, column in zip(self.columns, prepared, strict=True):
            if self.operation.day_first is None:
                self.order.observe(name, arrow.to_strings(column.words))

    def merge(self, other: Self) -> None:
        self.order.merge(other.order)

    def finish(self, notify: Notify) -> Dates:
        if (day_first := self.order.day_first()) is None:
            return self.operation
        notify(
            f"The dates have their {'day' if day_first else 'month'} first ({Option('day_first')})."
        )
        return self.operation.changed(day_first=day_first)

    def transform(self, prepared: list[Coded], unmatched: Unmatched) -> Block:
        operation, order = self.operation, DateOrder()
        if operation.day_first is None:  # training did not show the order, so these dates may
            for name, column in zip(self.columns, prepared, strict=True):
                order.observe(name, arrow.to_strings(column.words))
            operation = operation.changed(day_first=order.day_first())
        moments = []
        for name, column in zip(self.columns, prepared, strict=True):
            distinct = [operation.moment(name, cell) for cell in arrow.to_strings(column.words)]
            moments.append(np.array(distinct)[column.codes])
        places, values = self.operation.encode_rows(np.array(moments))
        places[values == 0] = -1
        starts = np.arange(len(places) + 1) * places.shape[1]
        return csr_of(values.ravel(), places.ravel().astype(np.int32), starts, self.operation.width)
