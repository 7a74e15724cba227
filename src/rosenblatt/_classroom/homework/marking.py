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
    lines: int = 0  # of updates, in the answer
    cell: str | None = None  # the heading of the first wrong cell
    out_of: int = 0  # points: one for each line that the answer has, or should have
    right_line: Line | None = None  # what the first wrong line should have been, unless the key's
    incomplete_from: int | None = None  # the first line that leaves out a weight

    @property
    def points(self) -> int:
        """One for each line that is right, or that follows rightly from the line before."""
        if self.first_wrong is None:
            return self.lines
        if self.incomplete_from:
            return min(self.incomplete_from, self.first_wrong) - 1
        return self.first_wrong - 1 + self.follow_through

    def as_json(self) -> dict[str, Any]:
        values = {"correct": self.first_wrong is None} | self._asdict() | {"points": self.points}
        del values["right_line"], values["incomplete_from"]
        return values

    def sentences(self, key: Trace, say: Language) -> list[str]:
        """The verdict in words, with what the first wrong line should have been."""
        if self.first_wrong is None:
            return [say("all_right", updates=self.lines)]
        sentences = [say("first_wrong", number=self.first_wrong, cause=say(f"cause_{self.cause}"))]
        if self.cell:
            heading = say("row") if self.cell == "row" else self.cell.replace("alpha", "α")
            sentences.append(say("wrong_cell", heading=heading))
        if correction := self._correction(key):
            row, named = correction
            values = [
                f"{name} = {key._cell(value)}" for name, value in named.items() if value is not None
            ]
            sentences.append(say("should_be", row=row, values=", ".join(values)))
        later = self.lines - self.first_wrong
        if later > 0 and self.cause != "incomplete":
            sentences.append(say("follow_through", count=self.follow_through, total=later))
        return sentences

    def _correction(self, key: Trace) -> tuple[str, dict[str, Any]] | None:
        """The row and the weights of the right line, unless the run was over."""
        if line := self.right_line:
            alpha = None if key.start.alpha is None else np.array(line.alpha, object)
            return f"x{(line.row or 0) + 1}", {
                "α": alpha,
                "w": np.array(line.w, object),
                "b": line.b,
            }
        if self.cause == "too_many" or not self.first_wrong or self.first_wrong > len(key):
            return None
        step = key.steps[self.first_wrong - 1]
        return row_names(step), {"α": step.alpha, "w": step.coef, "b": step.intercept}


def mark_answer(
    path: str, encoding: str, key: Trace, X: np.ndarray, any_order: bool = False
) -> Mark:
    """Mark a file against the right trace. X is the rows as they were written."""
    start = cells_by_heading(key.start)
    answer = read_answer(path, encoding, [*start, "score"], key._language)
    if answer and _is_the_start(answer[0], start, key):
        answer = answer[1:]
    # In the dual form, α and w each say all that the other does.
    given = {name for line in answer for name in line.cells}
    vector = (
        "alpha" if "w1" not in start or any(name.startswith("alpha") for name in given) else "w"
    )
    required = [name for name in start if name.startswith((vector, "b", "pocket"))]
    if worked := problem_of(key, X, any_order):
        return _follow(answer, *worked, required, len(key))
    return _compare(answer, key, required)


def _left_out(
    typed: TypedLine, before: Mapping[str, Any], after: Mapping[str, Any], required: list[str]
) -> str | None:
    """The heading of a weight that an update changed, and that its line does not give."""
    changed = (name for name in required if before[name] != after[name])
    return next((name for name in changed if name not in typed.cells), None)


def _wrong_cell(typed: TypedLine, rows: list[Any], cells: Mapping[str, Any]) -> str | None:
    """The heading of the first cell of a line that does not match these rows and cells."""
    if typed.rows is not None and sorted(typed.rows) != rows:
        return "row"
    return next((name for name, cell in typed.cells.items() if not cell.matches(cells[name])), None)


def _is_the_start(typed: TypedLine, start: Mapping[str, Any], key: Trace) -> bool:
    """Whether a line only shows the starting weights, and could not be the first update."""
    if typed.rows or not _agrees(typed, None, {**start, "score": 0}):
        return False
    return not (key.steps and _agrees(typed, None, _cells_of(key.steps[0])))


def _cells_of(step: Step) -> dict[str, Any]:
    return cells_by_heading(step) | {"score": step.score}


def _agrees(typed: TypedLine, rows: list[Any] | None, cells: Mapping[str, Any]) -> bool:
    """Whether all that a line fills in matches these rows and cells."""
    return _wrong_cell(typed, rows or [], cells) is None


def _compare(answer: list[TypedLine], key: Trace, required: list[str]) -> Mark:
    """Mark each line against the key's, which is all there is for a rule with unknown slips."""
    pairs = list(zip(answer, key.steps, strict=False))
    mark = Mark(lines=len(answer), out_of=max(len(answer), len(key)))
    wrong = [
        _wrong_cell(typed, list(step.rows or [step.index]), _cells_of(step))
        for typed, step in pairs
    ]
    for number, cell in enumerate(wrong, 1):
        if cell:
            later = wrong[number:].count(None)
            return mark._replace(
                first_wrong=number, cause="unknown", follow_through=later, cell=cell
            )
    if len(answer) != len(key):
        cause = "unfinished" if len(answer) < len(key) else "too_many"
        return mark._replace(first_wrong=len(pairs) + 1, cause=cause)
    for before, (typed, step) in zip([key.start, *key.steps], pairs, strict=False):
        if cell := _left_out(typed, _cells_of(before), _cells_of(step), required):
            return mark._replace(first_wrong=step.number, cause="incomplete", cell=cell)
    return mark


def _follow(
    answer: list[TypedLine], problem: Problem, start: Line, required: list[str], key_length: int
) -> Mark:
    """Mark each line by working it from the student's line before it."""

    def fits(typed: TypedLine, line: Line) -> bool:
        return _agrees(typed, [line.row], problem.cells(line))

    def next_lines(lines: list[Line], number: int) -> list[Line]:
        may_update = not problem.most_updates or number <= problem.most_updates
        return [after for line in lines for after in problem.next_lines(line)] if may_update else []

    # The lines that the student may be working from. There can be two, as after a slip they may
    # go on from it, or may only have copied one line wrongly.
    before = [start]
    fault = omission = None
    number = credited = 0
    for typed in answer:
        expected = next_lines(before, number + 1)
        right = [line for line in expected if fits(typed, line)]
        if not right and _is_only_a_visit(typed, problem, before[0], required):
            continue
        number += 1
        if right:
            cells = problem.cells(before[0]), problem.cells(right[0])
            if not omission and (cell := _left_out(typed, *cells, required)):
                omission = Mark(number, "incomplete", cell=cell, right_line=right[0])
            before = list(dict.fromkeys(right))[: len(problem.y)]
            credited += fault is not None
            continue
        may_update = not problem.most_updates or number <= problem.most_updates
        slips = _common_mistakes(problem, before[0], typed) if may_update else ()
        slip = next(((why, line) for why, line in slips if fits(typed, line)), None)
        why, line = slip or _diagnose_other_mistake(problem, before[0], typed, may_update)
        # Of several lines that could follow, the student meant the one on their own row.
        meant = next(
            (one for one in expected if one.row == line.row), expected[-1] if expected else None
        )
        before = [line, meant] if meant else [line]
        cell = meant and _wrong_cell(typed, [meant.row], problem.cells(meant))
        fault = fault or Mark(number, why, cell=cell, right_line=meant)

    is_as_long_as_the_key = number >= key_length and not problem.any_order  # which may be cut short
    if not (fault or is_as_long_as_the_key) and (missing := next_lines(before[:1], number + 1)):
        ends_by_another_tie_rule = any(problem.next_visit(before[0], tie) is None for tie in TIES)
        cause = "tie" if ends_by_another_tie_rule and number else "unfinished"
        fault = Mark(number + 1, cause, right_line=missing[0])
    mark = fault or omission or Mark()
    out_of = max(number, mark.first_wrong or 0, key_length if fault else 0)
    return mark._replace(
        follow_through=credited,
        lines=number,
        out_of=out_of,
        incomplete_from=omission and omission.first_wrong,
    )


def _is_only_a_visit(typed: TypedLine, problem: Problem, last: Line, required: list[str]) -> bool:
    """Whether a line rightly changes nothing: its row is right, or it closes a finished run."""
    cells = problem.cells(last)
    if typed.rows is None:
        shows_weights = any(name in typed.cells for name in required)
        unscored = {name: cell for name, cell in typed.cells.items() if name != "score"}
        return shows_weights and _agrees(TypedLine(None, unscored), None, cells)
    row, *others = typed.rows
    if others or row not in range(len(problem.y)) or problem.needs_update(last, row):
        return False
    return _agrees(typed, [row], cells | {"score": problem.score(last, row)})


def _common_mistakes(problem: Problem, last: Line, typed: TypedLine) -> Iterator[tuple[str, Line]]:
    """The lines that the common mistakes would lead to, with their causes, the likelier first."""
    visit = problem.next_visit(last)
    if problem.any_order:  # the student chose the row, and its visit is its number
        visit = next(
            (line.row for line in problem.next_lines(last) if [line.row] == typed.rows), visit
        )
    if visit is not None:
        row = problem.visits[visit]
        if typed.rows == [row]:  # the student may have looked at the row, and left it
            score = problem.score(last, row)
            yield (
                "order" if score else "tie",
                last._replace(row=row, score=score, visit=0 if problem.any_order else visit + 1),
            )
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


def _diagnose_other_mistake(
    problem: Problem, last: Line, typed: TypedLine, may_update: bool
) -> tuple[str, Line]:
    """Classify a wrong line that matches none of the common mistakes.

    It returns the cause, and the line rebuilt from the student's values. Cells that the student
    omitted get their correct values.
    """
    choices = problem.next_lines(last) if may_update else []
    expected = next(
        (line for line in choices if [line.row] == typed.rows), choices[0] if choices else None
    )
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
