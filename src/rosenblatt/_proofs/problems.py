"""Separability asked of a file: which classes against which."""

import itertools
import math
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from .._base.catalogue import Language
from .._base.errors import InputError
from .._base.text import Option, quoted
from .._core.models.matrices import Matrix
from .._tables.data.dataset import MemoryDataset
from .certificates import Claim
from .verify import holds

MAX_PAIRS = 50_000


@dataclass
class Question:
    """Is class `positive` separable from class `negative`, or from all the rest if that is None?"""

    dataset: MemoryDataset
    positive: int | None  # None asks about all the classes jointly
    negative: int | None

    def problem(self) -> "TwoClassProblem":
        """Return the rows that it asks about.

        They are gathered anew each time, so that thousands of questions hold no rows.
        """
        X, targets = self.dataset.batch.X, self.dataset.batch.row_classes
        if self.positive is None:
            labels = np.array(self.dataset.encoding.labels)[targets]
            return TwoClassProblem(X, labels, np.arange(len(targets)), self.dataset)
        if self.negative is None or len(self.dataset.classes) == 2:
            return TwoClassProblem(
                X, targets == self.positive, np.arange(len(targets)), self.dataset
            )
        rows = np.flatnonzero(np.isin(targets, (self.positive, self.negative)))
        return TwoClassProblem(X[rows], targets[rows] == self.positive, rows, self.dataset)

    @property
    def names(self) -> tuple[str | None, str | None]:
        """The labels of the negative class and of the positive one, in that order."""
        labels = dict(enumerate(self.dataset.encoding.labels)) | {None: None}
        return labels[self.negative], labels[self.positive]

    def title(self, say: Language) -> str:
        negative, positive = self.names
        if positive is None:
            return say("all_classes")
        other = say("the_rest") if negative is None else quoted(negative)
        return say("against", positive=quoted(positive), negative=other)


class TwoClassProblem(NamedTuple):
    """A question's rows, whether each is positive, and their places in the dataset."""

    X: Matrix
    y: np.ndarray
    rows: np.ndarray
    dataset: MemoryDataset

    def written(self, i: int) -> dict[int, Decimal]:
        """Return row i's numbers as the file spells them, maybe in more digits than a float has."""
        return self.dataset.written_row(int(self.rows[i]))


def questions(dataset: MemoryDataset, pairs: bool, joint: bool = False) -> list[Question]:
    """Return a question for each class against the rest, for each pair, or one for all jointly."""
    count = len(dataset.classes)
    if joint and count > 2:
        return [Question(dataset, None, None)]
    if pairs and math.comb(count, 2) > MAX_PAIRS:
        raise InputError(
            f"{count:,} classes make {math.comb(count, 2):,} pairs, and the limit is "
            f"{MAX_PAIRS:,}. Drop {Option('pairs', True)} to ask about each class against the rest."
        )
    if count == 2 or (pairs and count > 2):
        return [Question(dataset, b, a) for a, b in itertools.combinations(range(count), 2)]
    return [Question(dataset, k, None) for k in range(count)]


def check(
    claims: list[Claim], dataset: MemoryDataset, say: Language, pairs: bool, joint: bool
) -> list[tuple[str, bool]]:
    """Return each claim in words, and whether it holds. A question that has no claim fails too.

    The questions are of the first claim's kind, unless `pairs` or `joint` asks for others.
    """
    claimed = {(claim.negative, claim.positive) for claim in claims}
    if not (pairs or joint):
        pairs = claims[0].negative is not None
        joint = claims[0].positive is None
    asked = questions(dataset, pairs, joint)
    lacking = [question.title(say) for question in asked if question.names not in claimed]
    checks = [_check(claim, dataset, say) for claim in claims]
    if len({claim.verdict.fit_intercept for claim in claims}) > 1:
        checks.append(("only some of its hyperplanes may have an intercept.", False))
    return checks + [
        (f"{title}: the certificate has no proof of this.", False) for title in lacking
    ]


def _check(claim: Claim, dataset: MemoryDataset, say: Language) -> tuple[str, bool]:
    """Return one claim in words, and whether it holds for this data."""
    labels = dataset.encoding.labels
    positive, negative, verdict = claim.positive, claim.negative, claim.verdict
    places: dict[str | None, int | None] = {label: place for place, label in enumerate(labels)}
    places[None] = None
    if getattr(verdict, "multi_class", None):
        names_no_class = positive is None and negative is None
        fits = names_no_class and sorted(verdict.classes.tolist()) == sorted(labels)
    else:
        fits = positive in labels and negative in places and positive != negative
    if not fits:
        return "the proof is about classes that this file does not have.", False
    question = Question(dataset, places[positive], places[negative])
    problem = question.problem()
    title = question.title(say)
    size = claim.rows, claim.features
    if size != problem.X.shape:
        shapes = f"{size} rows and features, and this file gives {problem.X.shape}"
        return f"{title}: the proof is about {shapes}.", False
    verified = holds(verdict, problem.X, problem.y, problem.written)
    return f"{title}: {verdict._sentences(say, quoted(positive))[0]}", verified
