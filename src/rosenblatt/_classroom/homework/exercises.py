"""Making different problems that each end in a chosen number of updates."""

import json
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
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
    """How a set's problems are worked."""

    algorithm: str  # primal, dual, pocket or error-correction
    eta0: str
    tie: str
    fit_intercept: bool = True
    coef_init: Sequence[str] = ()  # empty for zero
    intercept_init: str = "0"
    any_order: bool = False  # whether students may take any row that needs an update
    asks_bound: bool = False

    def start(self, width: int) -> tuple[list[Fraction], Fraction]:
        return list(map(Fraction, self.coef_init or ["0"] * width)), Fraction(self.intercept_init)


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
        as_fractions = (
            "/" in f"{conventions.eta0}{conventions.coef_init}{conventions.intercept_init}"
        )
        w, b = conventions.start(len(self.X[0]))
        start = np.array([w], object) if any(w) else None, np.array([b], object) if b else None
        batch = Batch(X.astype(float), (np.array(self.y) > 0).astype(np.int32))
        request = TraceRequest(
            start=start, exact=lambda: X, as_fractions=as_fractions, language=language
        )
        return record(self._algorithm(conventions), np.array([-1, 1]), batch, request)

    def _algorithm(self, conventions: Conventions) -> Algorithm:
        settings: dict[str, Any] = {"eta0": Fraction(conventions.eta0), "shuffle": False}
        settings["fit_intercept"] = conventions.fit_intercept
        if conventions.algorithm in ("primal", "pocket"):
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
        has_origin = not (conventions.fit_intercept or all(map(any, X)))  # no update could move it
        if has_one_class or repeats_a_point or has_origin or points in exercises:
            continue
        if conventions.algorithm == "pocket":
            _, ending = _outcome(X, y, conventions, CYCLE_WITHIN)
            n_updates = generator.choice(updates)
            is_good = ending == "cycle"
        else:
            n_updates, ending = _outcome(X, y, conventions, updates[-1])
            is_good = ending == "converged" and n_updates in updates
            # A run that may end on a score of 0 does not show that there is a margin.
            if (
                is_good
                and conventions.tie != "update"
                and (conventions.asks_bound or conventions.any_order)
            ):
                is_good = (
                    _outcome(X, y, replace(conventions, tie="update"), CYCLE_WITHIN)[1]
                    == "converged"
                )
        if is_good:
            exercises[points] = Exercise(X, y, n_updates)
            failures = 0
    return list(exercises.values())


def _outcome(
    X: list[list[int]], y: list[int], conventions: Conventions, most: int
) -> tuple[int, str]:
    """How many updates the primal form makes, up to `most`, and how its run ends."""
    visits = list(range(len(y))) * (most + 1)
    w, b = conventions.start(len(X[0]))
    # From zero, η changes neither, and whole numbers are faster. Haykin's step is 2η.
    step = Fraction(conventions.eta0) * (2 if conventions.algorithm == "error-correction" else 1)
    is_zero = not (any(w) or b)
    problem = Problem(
        X, y, visits, conventions.tie, 1 if is_zero else step, int(conventions.fit_intercept)
    )
    line = Line((0,) * len(w) if is_zero else tuple(w), b or 0, alpha=(0,) * len(y))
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
        exercises = {
            name: Exercise(**problem) for name, problem in manifest.pop("problems").items()
        }
        return Conventions(**manifest), exercises
    except (
        FileNotFoundError,
        NotADirectoryError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ):
        raise InputError(
            f"{folder} is not a folder that `rosenblatt exercise` wrote: its {MANIFEST} is "
            "missing or damaged."
        ) from None
