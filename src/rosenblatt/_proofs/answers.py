"""The answer to a question about a file: in words, as JSON, and as a model."""

import contextlib
import math
import time
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._base.catalogue import Language
from .._base.errors import InputError
from .._base.text import Option, quoted
from .._core.algorithms.primal import Primal
from .._core.models.base import TrainingRecord
from .._core.models.linear import LinearModel
from .._core.models.weights import Weights
from .._tables.data.dataset import MemoryDataset
from .._tables.saving.saved import Saved
from .certificates import Claim
from .inputs.points import Points
from .problems import Question
from .questions.chance import with_chance
from .questions.margins import bound_of, max_margin_of
from .questions.separability import deadline_of, decide, decide_jointly
from .results import MaxMargin, NovikoffBound, Separability

Topic = Literal["separable", "quasi", "fewest"]
SHOWN_LINES = 60
NAMED_ROWS = 20
FEWEST_SECONDS = 10.0  # if no limit is given


@dataclass
class Finding:
    """The answer to whether the classes are separable. Subclasses answer the other topics."""

    question: Question
    verdict: Any  # by topic, a `Separability`, `QuasiSeparation` or `FewestErrors`
    n_rows: int
    rows: np.ndarray  # those that the answer points to, by their places in the dataset
    max_margin: MaxMargin | None = None
    novikoff: NovikoffBound | None = None
    is_late: bool = False  # whether the time limit had passed

    @property
    def lines(self) -> list[int]:
        return self.question.dataset.lines[self.rows].tolist()

    @property
    def plane(self) -> Any:
        """What has the `coef` and `intercept` to draw, if there are any."""
        return self.max_margin or (self.verdict if self.verdict.certificate else None)

    def claim(self) -> Claim:
        negative, positive = self.question.names
        width = self.question.dataset.encoding.width
        return Claim(positive, negative, self.n_rows, width, self.verdict)

    def as_json(self) -> dict[str, Any]:
        negative, positive = self.question.names
        return {"positive": positive, "negative": negative, "rows": self.n_rows} | self._details()

    def _details(self) -> dict[str, Any]:
        verdict = self.verdict
        return {
            "separable": verdict.separable,
            "exact": verdict.exact,
            "margin": self.max_margin.margin
            if self.max_margin
            else verdict.multi_class and verdict.margin,
            "radius": self.novikoff and self.novikoff.radius,
            "novikoff_margin": self.novikoff and self.novikoff.margin,
            "bound": self.novikoff and self.novikoff.bound,
            "witness_lines": self.lines if verdict.separable is False else None,
            "margin_bound": verdict.margin_bound,
            "certificate_margin": verdict.margin,
            "within_precision": verdict.within_precision,
            "chance": verdict.chance,
            "permutations": verdict.permutations,
        }

    def _rows_message(self) -> str:
        """Return the key of the message that says what the `rows` are."""
        return "conflict" if self.verdict.exact else "closest"

    def sentences(self, say: Language, titled: bool = False) -> list[str]:
        """Return the verdict in words, and then its details."""
        first, *details = self.verdict._sentences(say, quoted(self.question.names[1]))
        if self.max_margin:
            details.append(say("widest", margin=f"{self.max_margin.margin:.6g}"))
        if self.novikoff:
            bound = self.novikoff.bound
            # A huge bound is raised a little, so that it still holds when it has been rounded.
            most = f"{math.floor(bound):,}" if bound < 1e15 else f"{bound * 1.001:.4g}"
            radius, gamma = f"{self.novikoff.radius:.6g}", f"{self.novikoff.margin:.6g}"
            details.append(say("novikoff", bound=most, radius=radius, gamma=gamma))
        if len(self.rows):
            dataset = self.question.dataset
            shown = ", ".join(map(dataset.line_of, self.rows[:SHOWN_LINES]))
            if dataset.rows <= NAMED_ROWS:  # a classroom's few rows also get the names of a trace
                shown += f" ({', '.join(f'x{row + 1}' for row in self.rows)})"
            if len(self.rows) > SHOWN_LINES:
                shown += say("and_more", count=len(self.rows) - SHOWN_LINES)
            details.append(say(self._rows_message(), unit=dataset.unit, lines=shown))
        values = self._details()
        if self.is_late and not (values["exact"] and values.get("proven", True)):
            details.append(say("time_ran_out"))
        if titled:
            return [f"{self.question.title(say)}: {first}", *(f"  {line}" for line in details)]
        return [first, *details]


class QuasiAnswer(Finding):
    """The answer to whether the separation is complete, quasi-complete or neither."""

    def _details(self) -> dict[str, Any]:
        verdict = self.verdict
        lines = self.lines if verdict.kind == "quasi-complete" else None
        return {
            "separable": verdict.kind and verdict.kind == "complete",
            "exact": verdict.kind is not None,
            "kind": verdict.kind,
            "perfect_rows": len(verdict.rows),
            "perfect_lines": lines,
            "direction": verdict.direction,
        }

    def _rows_message(self) -> str:
        return "perfect"


class FewestAnswer(Finding):
    """The answer to how few rows a hyperplane can get wrong."""

    def _details(self) -> dict[str, Any]:
        verdict = self.verdict
        if verdict.lower_bound:
            separable = False
        elif verdict.n_errors:
            separable = None  # no hyperplane without errors was found, but none was ruled out
        else:
            separable = True
        return {
            "separable": separable,
            "exact": separable is not None,
            "n_errors": verdict.n_errors,
            "lower_bound": verdict.lower_bound,
            "proven": verdict.proven,
            "error_lines": self.lines,
        }

    def _rows_message(self) -> str:
        return "removed"


def answer(question: Question, topic: Topic, fit_intercept: bool, limit: float | None) -> Finding:
    """Answer a question, within `limit` seconds if that is given."""
    problem = question.problem()
    if topic == "fewest":
        from .questions.fewest import search, warm_up

        warm_up()
    deadline = deadline_of(FEWEST_SECONDS if limit is None and topic == "fewest" else limit)
    X, y, rows, dataset = problem
    written = problem.written
    verdict: Any

    def pointing_to(kind: type[Finding], places: ArrayLike) -> Finding:
        """Return the verdict as a finding about the rows at these places among the question's."""
        chosen = rows[np.unique(places).astype(int)]
        return kind(question, verdict, len(rows), chosen, is_late=time.monotonic() >= deadline)

    if question.positive is None:
        verdict = decide_jointly(X, y, fit_intercept, True, written, deadline)
        return pointing_to(Finding, verdict.witness if verdict.separable is False else ())
    points = Points(X, y, fit_intercept, True, written)
    points.names = list(dataset.encoding.feature_names())
    if topic == "quasi":
        from .questions.quasi import classify

        verdict = classify(points, deadline)
        return pointing_to(QuasiAnswer, () if verdict.kind == "complete" else verdict.rows)
    if topic == "fewest":
        verdict = search(points, deadline)
        return pointing_to(FewestAnswer, verdict.rows)
    verdict = decide(points, deadline)
    result = pointing_to(Finding, verdict.witness if verdict.separable is False else ())
    if verdict.separable:
        with contextlib.suppress(ArithmeticError):  # time ran out: the verdict stands alone
            if len(points.classes) == 2:
                result.max_margin = max_margin_of(points, deadline)
            result.novikoff = bound_of(points, deadline)
    return result


def add_chance(finding: Finding, permutations: int, limit: float | None) -> None:
    """Add to a verdict the share of random relabellings that are separable."""
    problem, fit_intercept = finding.question.problem(), finding.verdict.fit_intercept

    def decide_for(labels: np.ndarray) -> Separability:
        return decide_jointly(
            problem.X, labels, fit_intercept, True, problem.written, deadline_of(limit)
        )

    keys = problem.dataset.keys
    groups = None if keys is None else keys[problem.rows]
    finding.verdict = with_chance(finding.verdict, decide_for, problem.y, permutations, groups)


def model_of(dataset: MemoryDataset, answers: list[Finding]) -> Saved:
    """Return a model of the maximum-margin hyperplanes, or else of the certificates.

    Either is taken only if, in float64, it does what was proven.
    """
    if not all(answer.verdict.certificate for answer in answers):
        raise InputError("No model was saved: there is no separating one to save.")
    X, targets, *_ = dataset.batch
    first = answers[0].verdict
    is_joint = answers[0].question.positive is None
    may_be_wrong = np.zeros(len(targets), bool)
    for finding in answers:
        may_be_wrong[finding.rows] = True
    best = [finding.plane for finding in answers]
    certified = [finding.verdict for finding in answers]
    for planes in (best, certified):
        w = np.vstack([plane.coef for plane in planes])
        b = np.hstack([plane.intercept for plane in planes])
        if is_joint:  # the verdict's classes are in the order of their spellings
            order = list(map(first.classes.tolist().index, dataset.encoding.labels))
            w, b = w[order], b[order]
        model = LinearModel(
            classes=dataset.classes, n_features=X.shape[1], weights=Weights(w, b, 0)
        )
        with contextlib.suppress(InputError):  # the scores overflow
            is_right = model.classify(X) == targets
            if (is_right | may_be_wrong).all():
                history = {"updates": np.zeros(0, np.int64), "loss": np.zeros(0)}
                ending = "converged" if is_right.all() else "assigned"
                model.record = TrainingRecord(history, 0, ending == "converged", ending)
                scheme: Any = "joint" if is_joint else "ovr"
                algorithm = Primal(fit_intercept=first.fit_intercept, multi_class=scheme)
                return Saved(algorithm, model, dataset.encoding)
    raise InputError(
        "No model was saved: the gap is too narrow for float64, so it would get a row wrong. "
        f"{Option('certificate')} writes the exact hyperplane."
    )
