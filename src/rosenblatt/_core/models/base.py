"""What every fitted model has: classes, weights and the record of its training."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..._base.errors import InputError
from ..._base.text import counted
from ..._runtime.calibration import Calibration, Decision
from ..._runtime.heads import LinearHead
from ..._runtime.targets import Targets, concatenated, labels_of
from .effects import Effects
from .matrices import Index, Matrix, overflow, require_finite, slices
from .weights import Weights, plane_map

REAL_FROM = 3  # a class that came late is no longer taken for a typo once it has this many rows
YOUNG = 100  # a mean of fewer rows than this loses little by starting again
SCORES = 2**20  # the most scores computed at a time, where only the predictions are wanted


@dataclass(eq=False)
class Progress:
    """Where an unfinished run stands: what a checkpoint needs besides the weights."""

    active: np.ndarray  # per subproblem: is it still learning?
    best: np.ndarray  # per subproblem: the lowest value of the stopping rule's measure
    stale: np.ndarray  # per subproblem: epochs since that improved
    last_updates: np.ndarray  # per subproblem: updates in its latest epoch
    tally: np.ndarray  # the epoch under way
    batch: int = 0  # batches of that epoch already done


@dataclass(eq=False)
class TrainingRecord:
    """How training went."""

    history: dict[str, np.ndarray] = field(default_factory=dict)
    n_updates: int = 0
    converged: bool = False
    stop_reason: str = "partial_fit"
    progress: Progress | None = None

    @property
    def n_iter(self) -> int:
        return len(self.history.get("updates", ()))

    @property
    def ran_out(self) -> bool:
        """Whether the run was meant to converge, and reached `max_iter` first."""
        return self.stop_reason == "max_iter" and not self.converged

    def summary(self) -> str:
        """One sentence on how training ended."""
        run = f"{counted(self.n_iter, 'epoch')} and {counted(self.n_updates, 'update')}"
        if self.progress:
            return f"A checkpoint, after {run}."
        if self.converged:
            return f"Converged: every training row is right, after {run}."
        return {
            "budget": f"Finished {run}.",
            "max_updates": f"Stopped at the limit, after {run}.",
            "assigned": "Its weights were assigned, not trained.",
            "max_iter": f"Did not converge in {run}.",
            "partial_fit": f"Trained online, with {counted(self.n_updates, 'update')}.",
        }.get(self.stop_reason, f"Did not converge: progress stopped after {run}.")


@dataclass(eq=False, kw_only=True)
class Model(Decision):
    """A fitted model and its training state. Each subclass says how rows are scored."""

    classes: np.ndarray
    n_features: int
    weights: Weights
    record: TrainingRecord = field(default_factory=TrainingRecord)
    zero_is_positive: bool = True
    # The classes that came late and are still rare, each with its number of rows so far.
    rare_classes: dict[Any, int] = field(default_factory=dict)
    # These two describe the present weights, so training drops them.
    calibration: Calibration | None = None
    effects: Effects | None = None
    indicator: str | None = None  # "dense" or "sparse", if it was given its labels as such a matrix

    @property
    def multi_label(self) -> bool:  # type: ignore[override]
        return self.weights.multi_label

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2 and not self.multi_label

    def raw_scores(self, X: Matrix) -> np.ndarray:
        """The scores, of shape (rows, planes). They may be NaN or infinite."""
        raise NotImplementedError

    def hyperplanes(self) -> tuple[np.ndarray, np.ndarray] | None:
        """w and b such that the scores are X·wᵀ + b, if the model is linear."""
        return None

    def head(self) -> LinearHead | None:
        """The runtime's head with the present weights, if the model is linear."""
        planes = self.hyperplanes()
        if planes is None:
            return None
        w, b = planes
        return LinearHead(w.T, b, 1.0)

    def scores(self, X: Matrix) -> np.ndarray:
        """The scores, of shape (rows, planes). It raises an `InputError` if one is not finite."""
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self.raw_scores(X)
        if not np.isfinite(scores).all():
            raise overflow(X)
        return scores

    def predict(self, X: Matrix) -> np.ndarray:
        return labels_of(self.classify(X), self.classes)

    def scores_in_blocks(self, X: Matrix) -> Iterator[tuple[slice, np.ndarray]]:
        """The scores of a few rows at a time, so that many classes take little memory."""
        blocks = slices(X.shape[0], SCORES // len(self.weights.b))
        for rows in blocks:
            try:
                scores = self.scores(X[rows] if len(blocks) > 1 else X)
            except InputError:
                require_finite(X)  # to name the row by its place in X
                raise
            yield rows, scores

    def classify(self, X: Matrix) -> Targets:
        """Each row's index into `classes`, or its set of them."""
        if X.shape[0] * len(self.weights.b) <= SCORES:
            return self.decide(self.scores(X))
        return concatenated([self.decide(scores) for _, scores in self.scores_in_blocks(X)])

    def densified(self) -> "Model":
        """The model with its weights in arrays, as training and saving need them."""
        return self

    def with_weights(self, weights: Weights) -> Self:
        """A copy with other weights, and without what described the present ones."""
        return replace(self, weights=weights, calibration=None, effects=None)

    def widened(self, places: Index, width: int) -> Self:
        """A copy with new features. The present ones are at `places`."""
        return replace(self.with_weights(self.weights.widened(places, width)), n_features=width)

    def with_classes(self, classes: np.ndarray) -> Self:
        """A copy that also knows some new classes. They count as rare until they are `met`."""
        sources, signs = plane_map(self.classes, classes, self.multi_label)
        weights = self.weights.mapped(sources, signs)
        new_classes = set(classes.tolist()) - set(self.classes.tolist())
        rare_classes = self.rare_classes | dict.fromkeys(new_classes, 0)
        return replace(self.with_weights(weights), classes=classes, rare_classes=rare_classes)

    def met(self, rows: dict[Any, int]) -> Self:
        """A copy that is about to learn so many rows of each of these classes.

        An old mean would drown a late class, so it starts again once the class has proved real. It
        does not for one mistyped label, as the latest weights alone are much worse than their mean.
        """
        counts = {label: count + rows.get(label, 0) for label, count in self.rare_classes.items()}
        is_young = self.weights.seen - self.weights.since < YOUNG
        rare_classes = {label: n for label, n in counts.items() if n < REAL_FROM and not is_young}
        some_proved_real = len(rare_classes) < len(counts)
        weights = self.weights.restarted() if some_proved_real else self.weights
        return replace(self.with_weights(weights), rare_classes=rare_classes)
