"""Marking an answer: its first wrong line, the likely cause, and what follows rightly from it."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..._base.catalogue import Language
from ..traces.results import Step, Trace
from ..traces.table import cells_by_heading, row_names
from .problem import Line, Number, Pocketed, Problem, problem_of
from .typed_table import TypedLine, read_answer

TIES = ("update", "positive", "negative")


class Mark(NamedTuple):
    """The verdict on one answer."""

    first_wrong: int | None = None  # an update's number
    cause: str | None = None
    follow_through: int = 0  # later lines that are right, given the line before
    lines: int = 0  # in the answer

    def figures(self) -> dict[str, Any]:
        return {"correct": self.first_wrong is None} | self._asdict()

    def sentences(self, key: Trace, say: Language) -> list[str]:
        """The verdict in words, with what the first wrong line should have been."""
        if self.first_wrong is None:
            return [say("all_right", updates=self.lines)]
        sentences = [say("first_wrong", number=self.first_wrong, cause=say(f"cause_{self.cause}"))]
        if self.first_wrong <= len(key):
            step = key.steps[self.first_wrong - 1]
            named = ("α", step.alpha), ("w", step.coef), ("b", step.intercept)
            values = [f"{name} = {key._cell(value)}" for name, value in named if value is not None]
            sentences.append(say("should_be", row=row_names(step), values=", ".join(values)))
        later = self.lines - self.first_wrong
        if later > 0:
            sentences.append(say("follow_through", count=self.follow_through, total=later))
        return sentences


def mark_answer(path: str, encoding: str, key: Trace, X: np.ndarray) -> Mark:
    """Mark a file against the right trace. X is the rows as they were written."""
    start = cells_by_heading(key.start)
    answer = read_answer(path, encoding, [*start, "score"])
    if answer and _is_the_start(answer[0], start, key):
        answer = answer[1:]
    if worked := problem_of(key, X):
        problem, start_line = worked
        return _follow(answer, problem, start_line, len(key))
    return _compare(answer, key)


def _is_the_start(typed: TypedLine, start: Mapping[str, Any], key: Trace) -> bool:
    """Whether a line only shows the starting weights, and could not be the first update."""
    if typed.rows or not _agrees(typed, None, {**start, "score": 0}):
        return False
    return not (key.steps and _agrees(typed, None, _cells_of(key.steps[0])))


def _cells_of(step: Step) -> dict[str, Any]:
    return cells_by_heading(step) | {"score": step.score}


def _agrees(typed: TypedLine, rows: list[Any] | None, cells: Mapping[str, Any]) -> bool:
    """Whether all that a line fills in matches these rows and cells."""
    has_right_rows = typed.rows is None or sorted(typed.rows) == rows
    return has_right_rows and all(cell.matches(cells[name]) for name, cell in typed.cells.items())


def _compare(answer: list[TypedLine], key: Trace) -> Mark:
    """Mark each line against the key's, which is all there is for a rule with unknown slips."""
    are_right = [
        _agrees(typed, list(step.rows or [step.index]), _cells_of(step))
        for typed, step in zip(answer, key.steps, strict=False)
    ]
    if not all(are_right):
        number = are_right.index(False) + 1
        return Mark(number, "unknown", sum(are_right[number:]), len(answer))
    if len(answer) == len(key):
        return Mark(lines=len(answer))
    cause = "unfinished" if len(answer) < len(key) else "too_many"
    return Mark(len(are_right) + 1, cause, 0, len(answer))


def _follow(answer: list[TypedLine], problem: Problem, start: Line, key_length: int) -> Mark:
    """Mark each line by working it from the student's line before it."""

    def fits(typed: TypedLine, line: Line) -> bool:
        return _agrees(typed, [line.row], problem.cells(line))

    # The lines that the student may be working from. There can be two, as after a slip they may
    # go on from it, or may only have copied one line wrongly.
    before = [start]
    first_wrong = cause = None
    credited = 0
    for number, typed in enumerate(answer, 1):
        is_allowed = not problem.most_updates or number <= problem.most_updates
        expected = [line for line in map(problem.next_line, before) if line] if is_allowed else []
        if right := [line for line in expected if fits(typed, line)]:
            before = right
            if first_wrong is not None:
                credited += 1
            continue
        slips = _slips(problem, before[0]) if is_allowed else ()
        slip = next(((why, line) for why, line in slips if fits(typed, line)), None)
        why, line = slip or _as_typed(problem, before[0], typed, is_allowed)
        before = [line, *expected[-1:]]
        if first_wrong is None:
            first_wrong, cause = number, why
    if first_wrong is None and len(answer) < key_length:
        first_wrong = len(answer) + 1
        ends_by_another_tie_rule = any(problem.next_visit(before[0], tie) is None for tie in TIES)
        cause = "tie" if ends_by_another_tie_rule and answer else "unfinished"
    return Mark(first_wrong, cause, credited, len(answer))


def _slips(problem: Problem, last: Line) -> Iterator[tuple[str, Line]]:
    """The lines that the usual slips would lead to, with their causes, the likelier first."""
    visit = problem.next_visit(last)
    if visit is not None:
        row = problem.visits[visit]
        without_eta = 1 / Fraction(problem.eta)
        # By its cause, what a slip may multiply the steps of w and of b by.
        factors: dict[str, list[tuple[Number, Number]]] = {
            "sign": [(-1, -1), (-1, 1), (1, -1)],
            "bias": [(1, 0)],
            "eta": [(without_eta, without_eta), (without_eta, 1), (1, without_eta)],
        }
        for cause, pairs in factors.items():
            for w_times, b_times in pairs:
                yield cause, problem.updated(last, row, visit, w_times, b_times)
        if problem.score(last, row) == 0:
            for tie in TIES:  # the student passed over this row, which lies on the line
                if line := problem.next_line(last._replace(visit=visit + 1), tie):
                    yield "tie", line
    # The student may have updated on another row than the next wrong one.
    for row, other_visit in _coming_rows(problem, last).items():
        if problem.needs_update(last, row):
            cause = "order" if visit is not None else "too_many"
        else:
            cause = "tie" if problem.score(last, row) == 0 else "no_update_needed"
        if other_visit != visit:
            yield cause, problem.updated(last, row, other_visit)


def _coming_rows(problem: Problem, last: Line) -> dict[int, int]:
    """Every row, with the place of its next visit. The soonest are first."""
    places: dict[int, int] = {}
    horizon = min(len(problem.visits), last.visit + 20 * len(problem.y))  # twenty passes ahead
    for visit in range(last.visit, horizon):
        places.setdefault(problem.visits[visit], visit)
    return places | {row: last.visit for row in range(len(problem.y)) if row not in places}


def _as_typed(problem: Problem, last: Line, typed: TypedLine, is_allowed: bool) -> tuple[str, Line]:
    """The cause of a line that no usual slip explains, and that line as the student has it.

    What it leaves out is taken as right.
    """
    expected = problem.next_line(last) if is_allowed else None
    places = _coming_rows(problem, last)
    guess = expected or last
    if typed.rows and typed.rows[0] in places:
        guess = problem.updated(last, typed.rows[0], places[typed.rows[0]])
    right = problem.cells(guess)
    wrong = {name for name, cell in typed.cells.items() if not cell.matches(right[name])}
    values = right | {name: typed.cells[name].value for name in wrong}

    def vector(heading: str, size: int) -> tuple[Number, ...]:
        return tuple(values[f"{heading}{place + 1}"] for place in range(size))

    w = vector("w", len(last.w))
    alpha = vector("alpha", len(last.alpha))
    if alpha != guess.alpha and w == guess.w:  # in the dual form, w = Σ α·y·x
        signed = np.multiply(np.array(alpha, object), problem.y)
        w = tuple(signed @ np.array(problem.X, object))
    line = problem.pocketing(guess._replace(w=w, b=values["b"], alpha=alpha, pocket=last.pocket))
    about_pocket = {name for name in wrong if name.startswith(("pocket", "record"))}
    if about_pocket:
        pocket = Pocketed(vector("pocket_w", len(w)), values["pocket_b"], values["record"])
        line = line._replace(pocket=pocket)
    if not expected:
        return "too_many", line
    if typed.rows is not None and typed.rows != [expected.row]:
        row = typed.rows[0]
        was_already_right = guess.row == row and not problem.needs_update(last, row)
        return "no_update_needed" if was_already_right else "order", line
    return "pocket" if wrong == about_pocket else "arithmetic", line
