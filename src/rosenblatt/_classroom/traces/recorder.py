"""Turning updates into steps, with the figures of all the rows after each."""

import hashlib
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from ..._core.algorithms.base import Algorithm, Rule
from ..._core.compiled.counting import count_corrections
from ..._core.models.base import Model
from ..._core.training.batch_steps import signs_of
from .exact import Exact
from .history import WeightHistory
from .results import AlphaPlace, Step


class Stop(Exception):
    """Ends a run early. Its argument is the reason."""


class Update(NamedTuple):
    """One change that a run made to its weights, in unit steps."""

    time: int  # the rows visited before
    row: int
    score: Exact | float  # the row's, before the update
    change: Exact | float  # the multiple of x̂ that was added
    plane: int = 0
    rival: int | None = None
    rows: tuple[int, ...] | None = None  # all those of a batch step


class RunState(NamedTuple):
    """The running model, in unit steps."""

    w: np.ndarray | None  # (planes, features); None for a kernel other than the linear one
    b: np.ndarray
    scores: np.ndarray  # (rows, planes); if exact, integers over `denominator`
    rule: Rule  # of floats
    denominator: int | None = None


class PocketEntry(NamedTuple):
    """One hyperplane's weights, in unit steps, and the number of rows that they get wrong."""

    w: np.ndarray
    b: Exact | float
    errors: int


class Recorder:
    """Collects a run's steps, and stops the run at a cycle or after `max_steps`."""

    def __init__(
        self,
        algorithm: Algorithm,
        model: Model,
        targets: np.ndarray,
        first: RunState,
        max_steps: int,
        period: int | None,
    ) -> None:
        self.algorithm, self.targets, self.max_steps = algorithm, targets, max_steps
        self.planes = len(first.b)
        self.unit = Exact(1) if first.denominator else model.weights.unit
        self.is_joint = self.planes > 1 and algorithm.multi_class == "joint"
        self.signs = signs_of(targets, self.planes)
        # The dual form's α that are not zero: by row, or beyond two classes by (plane, row).
        self.alpha: dict[AlphaPlace, Exact | float] | None = (
            {} if algorithm.form == "dual" else None
        )
        self.pockets: list[PocketEntry] = []  # the best so far, for each hyperplane
        self.history = WeightHistory()
        self.cycle: int | None = None
        self.first_met: dict[Hashable, int] | None = None  # the step at which each state came
        self.steps = [self._step(None, first)]
        self.state = first
        # Called with each state, and with the number of visits at which it ended.
        self.on_state_end: Callable[[RunState, int], None] | None = None
        # The visits after which the order of the rows repeats. Without one, no cycle is sought.
        self.period = period or 1
        if period:
            self.first_met = {self._key(period - 1, first): 0}

    def add(self, update: Update, state: RunState, ends_visit: bool = True) -> None:
        """Record an update and the state after it. `ends_visit` says that it is its row's last."""
        if len(self.steps) > self.max_steps:
            raise Stop("max_steps")
        if self.on_state_end:
            self.on_state_end(self.state, update.time + 1)
        self.state = state
        if self.alpha is not None:
            self._add_to_alpha(update)
        self.steps.append(self._step(update, state))
        if self.first_met is None or self.cycle or not ends_visit:
            return
        number = len(self.steps) - 1
        key = self._key(update.time % self.period, state)
        earlier = self.first_met.setdefault(key, number)
        if earlier != number:
            self.cycle = number - earlier
            if not self.algorithm.runs_all_epochs:
                raise Stop("cycle")

    @staticmethod
    def _key(place: int, state: RunState) -> Hashable:
        """A key of all that decides what comes next. Floats may be many, so they are digested."""
        values = np.append(state.scores if state.w is None else state.w, state.b)
        if state.denominator:
            # Exact scores are integers, which mean nothing without their denominator.
            denominator = state.denominator if state.w is None else None
            return place, denominator, *values.tolist()
        return place, hashlib.sha256((values + 0.0).tobytes()).digest()  # adding 0 turns −0 into 0

    def _add_to_alpha(self, update: Update) -> None:
        """Add an update to α. With two classes α is not signed, as in the book."""
        assert self.alpha is not None
        changes: dict[AlphaPlace, Exact | float] = {update.row: abs(update.change)}
        if self.planes > 1:
            changes = {(update.plane, update.row): update.change}
            if update.rival is not None:
                changes[update.rival, update.row] = -update.change
        for place, change in changes.items():
            self.alpha[place] = self.alpha.get(place, 0) + change

    def _subproblems(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """y and s as the rule sees them, each (rows, subproblems)."""
        if not self.is_joint:
            return self.signs, scores
        others = scores[self.signs < 0].reshape(len(scores), -1)
        leads = scores[self.signs > 0] - others.max(axis=1)
        return np.ones((len(scores), 1), int), leads[:, None]

    def positive(self, scores: np.ndarray) -> np.ndarray:
        return scores >= 0 if self.algorithm.zero_is_positive else scores > 0

    def predicted(self, scores: np.ndarray) -> np.ndarray:
        """The place of each row's predicted class."""
        return scores.argmax(axis=1) if self.planes > 1 else self.positive(scores[:, 0]).astype(int)

    def shown(self, values: np.ndarray | tuple[object, ...]) -> Any:
        """A value for each hyperplane, in true units. For two classes, just the one value."""
        scaled = np.array(values) * self.unit
        if self.planes > 1:
            return scaled
        return scaled[0] if scaled.ndim > 1 else scaled.item()

    def _step(self, update: Update | None, state: RunState) -> Step:
        """The step that an update led to. Without an update, it is the start."""
        y, s = self._subproblems(state.scores)
        loss = np.maximum(0, -y * s).sum()
        if state.denominator:
            loss = Exact(loss, state.denominator)
            s = s / state.denominator  # correctly rounded, it is on the same side of any threshold
        remaining = count_corrections(state.rule, y.astype(float), s.astype(float, order="C"))
        optional_fields = self._optional_fields(update, state, remaining)

        def in_true_units(value: Exact | float) -> Exact | float:
            return value * self.unit if state.denominator else float(value * self.unit)

        return Step(
            number=len(self.steps) if update else 0,
            index=update.row if update else None,
            epoch=1 + update.time // len(self.targets) if update else 0,
            score=in_true_units(update.score if update else 0),
            change=in_true_units(update.change if update else 0),
            coef=None if state.w is None else self.history.add(self.shown(state.w)),  # type: ignore[arg-type]
            intercept=self.shown(state.b) + self.algorithm.threshold,
            loss=in_true_units(loss) + 0,  # adding 0 turns −0 into 0
            errors=int((self.predicted(state.scores) != self.targets).sum()),
            remaining=remaining,
            **optional_fields,
        )

    def _optional_fields(
        self, update: Update | None, state: RunState, remaining: int
    ) -> dict[str, Any]:
        """The fields of a step that only some algorithms have, or only several classes."""
        fields: dict[str, Any] = {}
        if self.algorithm.form == "pocket":
            fields = self._pocket(update, state, remaining)
        if self.algorithm.is_batch:
            fields = {"rows": update.rows if update and update.rows else ()}
        if self.alpha is not None:
            n_rows = len(self.targets)
            shape = (n_rows,) if self.planes == 1 else (self.planes, n_rows)
            alphas = {place: alpha * self.unit for place, alpha in self.alpha.items()}
            fields = {"_alphas": (shape, alphas)}
        if update and self.planes > 1:
            fields |= {"plane": update.plane, "rival": update.rival}
        return fields

    def _pocket(self, update: Update | None, state: RunState, remaining: int) -> dict[str, Any]:
        """Put better weights in the pocket, and return the step's fields for what it holds."""
        assert state.w is not None
        errors = (self.positive(state.scores) != (self.signs > 0)).sum(axis=0).tolist()
        running = [PocketEntry(*row) for row in zip(state.w.copy(), state.b, errors, strict=True)]
        has_changed = True
        if update is None:
            # As in the book, a start at zero counts as wrong on every row, unless it is a solution.
            for entry in running:
                if remaining and not (entry.b or entry.w.any()):
                    entry = entry._replace(errors=len(self.targets))
                self.pockets.append(entry)
        elif errors[update.plane] < self.pockets[update.plane].errors:
            self.pockets[update.plane] = running[update.plane]
        else:
            has_changed = False
        w, b, records = zip(*self.pockets, strict=True)
        return {
            "pocket_coef": self.shown(w) if has_changed else self.steps[-1].pocket_coef,
            "pocket_intercept": self.shown(b),
            "pocket_errors": sum(records),
        }
