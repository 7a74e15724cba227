"""Making different problems that each end in a chosen number of updates."""

import json
import random
from dataclasses import asdict, dataclass, fields
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ..._base.catalogue import Language
from ..._base.errors import InputError
from ..._core.algorithms import ALGORITHMS
from ..._core.algorithms.base import Algorithm
from ..._core.models.batch import Batch
from ..traces.recording import TraceRequest, record
from ..traces.results import Trace
from .problem import Line, Problem

LOWEST, HIGHEST = -3, 5  # of a coordinate
MOST_FAILURES = 4000  # draws in a row, after which a request counts as impossible
CYCLE_WITHIN = 60  # updates, in which a problem for Pocket must prove inseparable
MANIFEST = "exercise.json"


@dataclass(frozen=True)
class Conventions:
    """How a set's problems are worked. They start from zero, and take the rows in turn."""

    algorithm: str  # primal, dual or pocket
    eta0: str
    tie: str


@dataclass(frozen=True)
class Exercise:
    """One problem of a set."""

    X: list[list[int]]
    y: list[int]
    updates: int

    def csv(self) -> str:
        """The problem's points, as the text of a CSV file."""
        head = [*(f"x{j + 1}" for j in range(len(self.X[0]))), "y"]
        rows = ([*row, label] for row, label in zip(self.X, self.y, strict=True))
        lines: list[list[str] | list[int]] = [head, *rows]
        return "".join(",".join(map(str, cells)) + "\n" for cells in lines)

    def key(self, conventions: Conventions, language: Language) -> Trace:
        """The right answer: an exact trace of the problem."""
        X = np.array(self.X, object)
        as_fractions = "/" in conventions.eta0
        batch = Batch(X.astype(float), (np.array(self.y) > 0).astype(np.int32))
        request = TraceRequest(exact=lambda: X, as_fractions=as_fractions, language=language)
        return record(self._algorithm(conventions), np.array([-1, 1]), batch, request)

    def _algorithm(self, conventions: Conventions) -> Algorithm:
        settings: dict[str, Any] = {"eta0": Fraction(conventions.eta0), "shuffle": False}
        if conventions.algorithm != "dual":
            settings["tie"] = conventions.tie
        if conventions.algorithm == "pocket":
            settings["max_updates"] = self.updates
        return ALGORITHMS[conventions.algorithm](**settings).checked()


def make_exercises(
    conventions: Conventions, count: int, updates: range, shape: tuple[int, int], seed: int
) -> list[Exercise]:
    """Draw `count` problems with different points, whose numbers of updates are in `updates`.

    Those for Pocket are inseparable, and are simply stopped at their number.
    """
    generator = random.Random(seed)
    n_rows, width = shape
    exercises: dict[frozenset, Exercise] = {}  # by their points
    failures = 0
    while len(exercises) < count:
        failures += 1
        if failures > MOST_FAILURES:
            raise InputError(
                f"Only {len(exercises)} of {count} such problems could be found. Ask for fewer, or "
                "change --updates, --rows or --features."
            )
        X = [[generator.randint(LOWEST, HIGHEST) for _ in range(width)] for _ in range(n_rows)]
        y = [generator.choice((-1, 1)) for _ in X]
        points = frozenset(zip(map(tuple, X), y, strict=True))
        has_one_class = len(set(y)) < 2
        repeats_a_point = len(set(map(tuple, X))) < n_rows
        if has_one_class or repeats_a_point or points in exercises:
            continue
        if conventions.algorithm == "pocket":
            _, ending = _outcome(X, y, conventions.tie, CYCLE_WITHIN)
            n_updates = generator.choice(updates)
            is_good = ending == "cycle"
        else:
            n_updates, ending = _outcome(X, y, conventions.tie, updates[-1])
            is_good = ending == "converged" and n_updates in updates
        if is_good:
            exercises[points] = Exercise(X, y, n_updates)
            failures = 0
    return list(exercises.values())


def _outcome(X: list[list[int]], y: list[int], tie: str, most: int) -> tuple[int, str]:
    """How many updates the primal form makes, up to `most`, and how its run ends.

    It starts from zero, so η changes neither.
    """
    visits = list(range(len(y))) * (most + 1)
    problem = Problem(X, y, visits, tie)
    line = Line(w=(0,) * len(X[0]), b=0, alpha=(0,) * len(y))
    states_met = set()
    for n_updates in range(most + 1):
        following = problem.next_line(line)
        if following is None:
            return n_updates, "converged"
        line = following
        state = line.w, line.b, line.row
        if state in states_met:
            return n_updates, "cycle"
        states_met.add(state)
    return most, "max_updates"


def manifest_text(conventions: Conventions, exercises: dict[str, Exercise]) -> str:
    """The JSON in which a set's folder keeps its conventions and its problems."""
    problems = {name: asdict(exercise) for name, exercise in exercises.items()}
    return json.dumps(asdict(conventions) | {"problems": problems}) + "\n"


def read_manifest(folder: Path) -> tuple[Conventions, dict[str, Exercise]]:
    """The conventions of a set, and its problems by name."""
    try:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
        conventions = Conventions(*(manifest[field.name] for field in fields(Conventions)))
        exercises = {name: Exercise(**problem) for name, problem in manifest["problems"].items()}
        return conventions, exercises
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{folder} is not a folder that `rosenblatt exercise` wrote: its {MANIFEST} is "
            "missing or damaged."
        ) from None
