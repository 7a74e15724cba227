"""Separability asked of a file: which classes against which, and the answer in plain words."""

import contextlib
import itertools
import math
import time
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.primal import Primal
from .._geometry.margins import bound_of, widest_of
from .._geometry.points import Points
from .._geometry.results import MaxMargin, NovikoffBound, Separability
from .._geometry.separability import decide
from .._geometry.verify import holds
from .._models.base import Record
from .._models.linear import LinearModel
from .._models.matrices import Matrix
from .._models.weights import Weights
from .._persist.certificates import Claim
from .._persist.saved import Saved
from .._text import quoted
from .dataset import MemoryDataset

SHOWN_LINES = 60
MAX_PAIRS = 50_000


@dataclass
class Question:
    """Is class `positive` separable from class `negative`, or from all the rest if that is None?"""

    dataset: MemoryDataset
    positive: int
    negative: int | None

    def problem(self) -> "Problem":
        """Made anew each time, so that thousands of questions hold no rows."""
        X, targets, _ = self.dataset.batch
        if self.negative is None or len(self.dataset.classes) == 2:
            return Problem(X, targets == self.positive, np.arange(len(targets)), self.dataset)
        rows = np.flatnonzero(np.isin(targets, (self.positive, self.negative)))
        return Problem(X[rows], targets[rows] == self.positive, rows, self.dataset)

    @property
    def names(self) -> tuple[str | None, str]:
        labels = self.dataset.encoding.labels
        return None if self.negative is None else labels[self.negative], labels[self.positive]

    @property
    def title(self) -> str:
        negative, positive = self.names
        return f"{quoted(positive)} against {'the rest' if negative is None else quoted(negative)}"


class Problem(NamedTuple):
    """A question's rows, whether each is positive, and their places in the dataset."""

    X: Matrix
    y: np.ndarray
    rows: np.ndarray
    dataset: MemoryDataset

    def written(self, i: int) -> dict[int, Decimal]:
        """Row i's numbers as the file spells them, which may be more digits than a float holds."""
        return self.dataset.written_row(int(self.rows[i]))


def questions(dataset: MemoryDataset, pairs: bool) -> list[Question]:
    count = len(dataset.classes)
    if pairs and math.comb(count, 2) > MAX_PAIRS:
        raise ValueError(
            f"{count:,} classes make {math.comb(count, 2):,} pairs, and the limit is "
            f"{MAX_PAIRS:,}. Drop `pairs=True` to ask about each class against the rest."
        )
    if count == 2 or (pairs and count > 2):
        return [Question(dataset, b, a) for a, b in itertools.combinations(range(count), 2)]
    return [Question(dataset, k, None) for k in range(count)]


@dataclass
class Answer:
    question: Question
    verdict: Separability
    n_rows: int
    witness_rows: np.ndarray | None  # their places in the dataset
    widest: MaxMargin | None = None
    novikoff: NovikoffBound | None = None

    @property
    def witness_lines(self) -> list[int] | None:
        if self.verdict.separable is not False:
            return None
        return self.question.dataset.lines[self.witness_rows].tolist()

    def claim(self) -> Claim:
        (negative, positive), width = self.question.names, self.question.dataset.encoding.width
        return Claim(positive, negative, self.n_rows, width, self.verdict)

    def figures(self) -> dict[str, Any]:
        negative, positive = self.question.names
        return {
            "positive": positive,
            "negative": negative,
            "rows": self.n_rows,
            "separable": self.verdict.separable,
            "exact": self.verdict.exact,
            "margin": self.widest and self.widest.margin,
            "radius": self.novikoff and self.novikoff.radius,
            "novikoff_margin": self.novikoff and self.novikoff.margin,
            "bound": self.novikoff and self.novikoff.bound,
            "witness_lines": self.witness_lines,
            "margin_bound": self.verdict.margin_bound,
        }

    def sentences(self, titled: bool) -> list[str]:
        """The verdict, then its details."""
        verdict, details = self.verdict, []
        if self.widest:
            details.append(f"The widest margin is {self.widest.margin:.6g}.")
        if bound := self.novikoff:
            most = (
                f"{math.floor(bound.bound):,}"
                if bound.bound < 1e15
                else f"{bound.bound * 1.001:.4g}"
            )
            details.append(
                f"From zero, the perceptron makes at most {most} updates "
                f"(R = {bound.radius:.6g}, γ = {bound.margin:.6g})."
            )
        if (lines := self.witness_lines) and self.witness_rows is not None:
            shown = ", ".join(map(self.question.dataset.line_of, self.witness_rows[:SHOWN_LINES]))
            if len(lines) > SHOWN_LINES:
                shown += f" and {len(lines) - SHOWN_LINES} more (the JSON has them all)"
            verb = "conflict" if verdict.exact else "come closest"
            details.append(f"The {self.question.dataset.unit}s that {verb}: {shown}.")
        if titled:
            return [f"{self.question.title}: {verdict}", *(f"  {line}" for line in details)]
        return [str(verdict), *details]


def answer(question: Question, fit_intercept: bool, time_limit: float | None) -> Answer:
    deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    problem = question.problem()
    points = Points(problem.X, problem.y, fit_intercept, True, problem.written)
    verdict = decide(points, deadline)
    witness = None if verdict.witness is None else problem.rows[verdict.witness]
    result = Answer(question, verdict, len(problem.rows), witness)
    if result.verdict.separable:
        with contextlib.suppress(ArithmeticError):  # time ran out: the verdict stands alone
            if len(points.classes) == 2:
                result.widest = widest_of(points, deadline)
            result.novikoff = bound_of(points, deadline)
    return result


def check(claims: list[Claim], dataset: MemoryDataset) -> list[tuple[str, bool]]:
    """Each claim in words, and whether it holds. A question that has no claim fails too."""
    claimed = {(claim.negative, claim.positive) for claim in claims}
    asked = questions(dataset, pairs=claims[0].negative is not None)
    lacking = [question for question in asked if question.names not in claimed]
    checks = [_check(claim, dataset) for claim in claims]
    if len({claim.verdict.fit_intercept for claim in claims}) > 1:
        checks.append(("only some of its hyperplanes may have an intercept.", False))
    return checks + [(f"{q.title}: the certificate has no proof of this.", False) for q in lacking]


def _check(claim: Claim, dataset: MemoryDataset) -> tuple[str, bool]:
    labels, (positive, negative, *_) = dataset.encoding.labels, claim
    if positive not in labels or negative not in [None, *labels] or positive == negative:
        return "the proof is about classes that this file does not have.", False
    question = Question(
        dataset, labels.index(positive), None if negative is None else labels.index(negative)
    )
    problem = question.problem()
    if (size := (claim.rows, claim.features)) != problem.X.shape:
        shapes = f"{size} rows and features, and this file gives {problem.X.shape}"
        return f"{question.title}: the proof is about {shapes}.", False
    verified = holds(claim.verdict, problem.X, problem.y, problem.written)
    return f"{question.title}: {claim.verdict}", verified


def separating_model(dataset: MemoryDataset, answers: list[Answer]) -> Saved:
    """The widest hyperplanes, or else the certificates, if in float64 they get every row right."""
    if not all(answer.verdict.separable for answer in answers):
        raise ValueError("No model was saved: there is no separating one to save.")
    X, targets, _ = dataset.batch
    planes: list[Any]
    for planes in ([a.widest or a.verdict for a in answers], [a.verdict for a in answers]):
        w, b = np.array([p.coef for p in planes]), np.array([p.intercept for p in planes])
        history = {"updates": np.zeros(0, np.int64), "loss": np.zeros(0)}
        record = Record(history, 0, True, "converged")
        model = LinearModel(
            classes=dataset.classes, n_features=X.shape[1], weights=Weights(w, b, 0), record=record
        )
        with contextlib.suppress(ValueError):  # the scores overflow
            if (model.classify(X) == targets).all():
                algorithm = Primal(fit_intercept=answers[0].verdict.fit_intercept)
                return Saved(algorithm, model, dataset.encoding)
    raise ValueError(
        "No model was saved: the gap is too narrow for float64, so it would get a row wrong. "
        "`certificate=` writes the exact hyperplane."
    )
