"""A two-class problem as it is worked by hand, from a student's weights or from the key's."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from operator import mul
from typing import NamedTuple

import numpy as np

from ..._core.algorithms.primal import rule_for_ties
from ..traces.exact import exactly
from ..traces.results import Trace

Number = Fraction | int
MOST_VISITS = 20_000


class Pocketed(NamedTuple):
    """The best weights so far, and their errors."""

    w: tuple[Number, ...]
    b: Number
    record: Number  # how many rows they predict wrongly


class Line(NamedTuple):
    """A line of the table: the weights after an update."""

    w: tuple[Number, ...]
    b: Number
    alpha: tuple[Number, ...]
    pocket: Pocketed | None = None
    row: int | None = None  # that caused the update
    score: Number = 0  # of that row, before it
    visit: int = 0  # how many rows have been visited so far


@dataclass
class Problem:
    """Rows, their labels as ±1, and the conventions of the course."""

    X: Sequence[Sequence[Number]]
    y: Sequence[int]
    visits: Sequence[int]  # the rows, in the order in which they are tried
    tie: str = "update"
    eta: Number = 1
    constant: int = 1  # 0 if there is no intercept
    most_updates: int | None = None
    any_order: bool = False  # whether any row that needs an update may be taken

    def score(self, line: Line, row: int) -> Number:
        return sum(map(mul, line.w, self.X[row])) + line.b

    def needs_update(self, line: Line, row: int, tie: str | None = None) -> bool:
        """Whether the row is a mistake, by the rule `tie` or else by the problem's own."""
        rule = rule_for_ties(tie or self.tie, 1)
        return bool(rule.error(self.y[row], self.score(line, row)))  # type: ignore[arg-type]

    def errors(self, line: Line) -> int:
        """How many rows the weights predict wrongly."""
        sign_of_zero = "negative" if self.tie == "negative" else "positive"
        return sum(self.needs_update(line, row, sign_of_zero) for row in range(len(self.y)))

    def next_visit(self, line: Line, tie: str | None = None) -> int | None:
        """The place in `visits` of the next row to correct. None if the run is over."""
        if line.pocket and line.pocket.record == 0:
            return None
        wrong = {row for row in range(len(self.y)) if self.needs_update(line, row, tie)}
        if not wrong:
            return None
        later = range(line.visit, len(self.visits))
        return next((visit for visit in later if self.visits[visit] in wrong), None)

    def next_line(self, line: Line, tie: str | None = None) -> Line | None:
        """The line that rightly follows. None if the run is over."""
        visit = self.next_visit(line, tie)
        return None if visit is None else self.updated(line, self.visits[visit], visit)

    def next_lines(self, line: Line) -> list[Line]:
        """Every line that may rightly follow. There is none if the run is over."""
        if (following := self.next_line(line)) is None:
            return []
        if not self.any_order:
            return [following]
        rows = (row for row in range(len(self.y)) if self.needs_update(line, row))
        return [self.updated(line, row, row) for row in rows]

    def updated(
        self, line: Line, row: int, visit: int, w_times: Number = 1, b_times: Number = 1
    ) -> Line:
        """The line after w += η·y·x and b += η·y. A slip multiplies either step by a factor."""
        step = self.eta * self.y[row]
        w = tuple(old + w_times * step * x for old, x in zip(line.w, self.X[row], strict=True))
        alpha = list(line.alpha)
        alpha[row] += w_times * self.eta
        b = line.b + b_times * step * self.constant
        new = Line(w, b, tuple(alpha), line.pocket, row, self.score(line, row), visit + 1)
        if self.any_order:  # every row is still to come
            new = new._replace(visit=0)
        return self.pocketing(new)

    def pocketing(self, line: Line) -> Line:
        """The line, with its weights put in the pocket if they beat the record."""
        if line.pocket and (errors := self.errors(line)) < line.pocket.record:
            return line._replace(pocket=Pocketed(line.w, line.b, errors))
        return line

    def cells(self, line: Line) -> dict[str, Number]:
        """A line's numbers, under the headings that they have in a trace's CSV."""
        rows = range(len(self.y))
        cells = _numbered("w", line.w) | _numbered("alpha", line.alpha)
        cells |= {"b": line.b, "score": line.score, "errors": self.errors(line)}
        cells["loss"] = sum(max(0, -self.y[row] * self.score(line, row)) for row in rows)
        cells["remaining"] = sum(self.needs_update(line, row) for row in rows)
        if line.pocket:
            cells |= _numbered("pocket_w", line.pocket.w)
            cells |= {"pocket_b": line.pocket.b, "record": line.pocket.record}
        return cells


def _numbered(heading: str, values: Sequence[Number]) -> dict[str, Number]:
    return {f"{heading}{place}": value for place, value in enumerate(values, 1)}


def problem_of(key: Trace, X: np.ndarray, any_order: bool = False) -> tuple[Problem, Line] | None:
    """The problem that a trace works, and its start. None unless its rule is the plain one."""
    algorithm = key._schedule.algorithm
    start = key.start
    eta = Fraction(exactly(algorithm.eta0 if algorithm.eta0 != "auto" else 1).item())
    if algorithm.name == "error-correction":
        is_plain = algorithm.rule in ("error", "fixed") and algorithm.eta_only_scales
        if algorithm.rule == "error":  # the error of a wrong sign is ±2
            eta *= 2
    else:
        is_plain = algorithm.eta_only_scales and getattr(algorithm, "margin", 0) == 0
    is_plain &= not (algorithm.is_batch or algorithm.class_weight)
    if not (is_plain and key.exact and len(key.classes) == 2 and start.coef is not None):
        return None
    any_order |= algorithm.shuffle == "mistakes" and key._schedule.order is None
    all_visits = chain.from_iterable(rows.tolist() for rows in key._schedule)
    problem = Problem(
        X=[list(map(Fraction, row)) for row in exactly(X)],
        y=key.y.astype(int).tolist(),
        visits=range(len(X)) if any_order else list(islice(all_visits, MOST_VISITS)),
        tie=algorithm.tie,
        eta=eta,
        constant=int(algorithm.fit_intercept),
        most_updates=getattr(algorithm, "most_updates", algorithm.max_updates),
        any_order=any_order,
    )
    w = tuple(map(Fraction, start.coef))
    b = Fraction(start.intercept)
    pocket = None if start.pocket_errors is None else Pocketed(w, b, start.pocket_errors)
    return problem, Line(w, b, (0,) * len(problem.X), pocket)
