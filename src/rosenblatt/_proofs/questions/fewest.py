"""The fewest rows whose removal leaves two classes separable."""

import functools
import math
import time
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.sparse.linalg import lsqr

from ..._base.memory import require_room
from ..._core.models.matrices import dense
from ..._core.training.refine import refine
from ..inputs.frame import PointFrame
from ..inputs.points import Points
from ..results import FewestErrors, Hyperplane, Separability, Witness
from ..solvers.packing import Packing, time_limit_option
from .separability import deadline_of, decide

TRIED = 6  # of the worst rows, at each removal
MOST_VALUES = 300_000  # in a linear program over all the rows
FEW_ROWS = 60  # up to which the best set is searched for exhaustively
PATIENCE = 40  # runs of line searches that find nothing better, before they are given up
SEARCH_WORK = 10**8  # in one such run


def fewest_errors(
    X: Any,
    y: Any,
    fit_intercept: bool = True,
    time_limit: float | None = 10.0,
    *,
    decimals: bool = False,
) -> FewestErrors:
    """Find the fewest rows that spoil separability, and prove how few there could be.

    The problem is NP-hard, so the two may not meet. A row on the hyperplane counts as an error.

    Parameters
    ----------
    X, y, fit_intercept, decimals
        As in `check_separability`.
    time_limit : float or None, default=10
        Seconds. It ends sooner if the answer is proven, or when its searches find no more.

    Returns
    -------
    FewestErrors
        The `rows`, a hyperplane for the others, a `lower_bound`, and whether it is `proven`.

    Examples
    --------
    >>> from rosenblatt import fewest_errors
    >>> result = fewest_errors([[1], [2], [3], [4], [5], [6]], [0, 0, 0, 1, 1, 0])
    >>> result.rows, result.proven
    (array([5]), True)
    """
    warm_up()
    deadline = deadline_of(time_limit)
    return search(Points(X, y, fit_intercept, decimals), deadline)


@functools.cache
def warm_up() -> None:
    """Load all that a search needs, so that a time limit counts only the search itself."""
    search(Points([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], True, False), math.inf)


def search(points: Points, deadline: float) -> FewestErrors:
    """Answer `fewest_errors` for checked points."""
    question = points.classes, bool(points.constant), points.decimals, points.names
    began = time.monotonic()
    verdict = decide(points, began + (deadline - began) / 2)
    if verdict.certificate:
        return FewestErrors(np.arange(0), verdict.certificate, 0, (), (), *question)
    state = Search(points, deadline)
    state.note(verdict, np.arange(points.count))
    state.take_turns()
    # A hyperplane with a wide margin survives rounding, and has smaller numbers.
    if time.monotonic() < deadline or state.Z.size <= MOST_VALUES:
        state.without(np.isin(np.arange(points.count), state.wrong), deadline + 0.3)
    witnesses, shares = state.packing.proof
    return FewestErrors(state.wrong, state.plane, state.packing.bound, witnesses, shares, *question)


class Search:
    """The best `plane` so far, the rows that it gets `wrong`, and the ways to improve on it.

    Each way of searching is a generator, which yields when it is time for another's turn.
    """

    def __init__(self, points: Points, deadline: float) -> None:
        self.points, self.deadline = points, deadline
        self.frame = PointFrame(points, "verdict")
        values = points.count * (len(self.frame.columns) + 1)
        require_room(32.0 * values, "This search", "Use fewer rows or columns.")
        self.Z = dense(self.frame.rows(slice(None)))
        self.packing = Packing(points, self.Z, deadline)
        self.is_best = False  # whether the exhaustive search has shown that nothing is better
        # Start by giving every row the larger class, which takes an intercept.
        intercept = (1 if points.signs.sum() >= 0 else -1) * points.constant
        self.plane = Hyperplane((Fraction(0),) * points.width, Fraction(intercept))
        self.wrong = np.flatnonzero(points.signs * intercept <= 0)
        # Least squares gives a first direction.
        self.first_w = lsqr(self.Z, np.ones(points.count), iter_lim=1 + 10**8 // values)[0]
        self.best_w = self.first_w
        self.offer(self.best_w)

    def take_turns(self) -> None:
        """Give the searches equal time, until the bound is met, all have ended, or time is up."""
        searches = [self.walk(), self.pack(), self.peel()]
        if self.points.count <= FEW_ROWS:
            searches.append(self.exhaust())
        seconds_spent = dict.fromkeys(searches, 0.0)
        while seconds_spent and len(self.wrong) > self.packing.bound:
            began = time.monotonic()
            if began >= self.deadline:
                return
            behind = min(seconds_spent, key=seconds_spent.__getitem__)
            try:
                next(behind)
                seconds_spent[behind] += time.monotonic() - began
            except (StopIteration, TimeoutError):
                del seconds_spent[behind]

    def note(self, verdict: Separability, rows: np.ndarray) -> None:
        """Keep the witness of a verdict on these rows, if it is exact and cheap to write out."""
        weights_are_known = not callable(vars(verdict)["weights"])  # reading them would solve
        if verdict.exact and verdict.witness is not None and weights_are_known:
            self.packing.add(Witness(tuple(rows[verdict.witness].tolist()), verdict.weights or ()))

    def offer(self, w: np.ndarray) -> bool:
        """Keep the direction if it is proven to be better. Returns whether it was."""
        errors_before = len(self.wrong)
        is_right = self.Z @ w > 1e-12 * np.abs(w).max()
        if len(is_right) - is_right.sum() >= errors_before or not np.isfinite(w).all():
            return False
        self._keep(self.frame.hyperplane(dict(enumerate(w.tolist())), 0))
        is_better = len(self.wrong) < errors_before
        if is_better:
            self.best_w = w
        return is_better

    def _keep(self, plane: Hyperplane, wins_ties: bool = False) -> None:
        """Count a hyperplane's errors exactly, and keep it if it makes fewer than the best."""
        margins, doubt = self.points.rounded_margins(plane)
        is_wrong = margins <= doubt
        for margin, row in self.points.exact_margins(plane, np.flatnonzero(abs(margins) <= doubt)):
            is_wrong[row] = margin <= 0
        errors = is_wrong.sum()
        if errors < len(self.wrong) or (wins_ties and errors == len(self.wrong)):
            self.plane, self.wrong = plane, np.flatnonzero(is_wrong)

    def without(self, is_removed: np.ndarray, deadline: float) -> bool | None:
        """Whether the other rows are separable. It keeps the hyperplane, or the witness."""
        rows = np.flatnonzero(~is_removed)
        if not len(rows):
            return True
        verdict = decide(self.points.take(rows), deadline)
        self.note(verdict, rows)
        if verdict.certificate:
            self._keep(verdict.certificate, wins_ties=True)
        return verdict.separable if verdict.exact else None

    def walk(self) -> Iterator[None]:
        """Pocket's line searches: in turn from the best so far, from the start, and onwards."""
        signs = self.points.signs
        generator = np.random.default_rng(0)
        X = self.Z[:, :-1] * signs[:, None]
        has_intercept = bool(self.points.constant)
        affordable = SEARCH_WORK / (X.size + 100 * len(X))
        count = int(np.clip(affordable, 1, 2000 if len(X) > 60 else 50))  # line searches in a run
        w = self.first_w
        stale = 0
        while stale < PATIENCE and not self.is_best:
            start = (self.best_w, self.first_w, w, w)[stale % 4]
            w = refine(X, signs > 0, start, has_intercept, count, generator, self.deadline)
            stale = 0 if self.offer(w) else stale + 1
            yield

    def _hinge(self, rows: np.ndarray) -> tuple[float, np.ndarray]:
        """The least Σ max(0, 1 − z·w) over these rows, and its w, by the dual program."""
        A = self.Z[rows].T
        options = time_limit_option(self.deadline) | {"presolve": False}
        solution: Any = linprog(
            -np.ones(len(rows)), A_eq=A, b_eq=0 * A[:, 0], bounds=(0, 1), options=options
        )
        if solution.status:
            raise TimeoutError
        return -solution.fun, -solution.eqlin.marginals

    def peel(self) -> Iterator[None]:
        """Remove the row, among the worst, that lowers the hinge loss most (Chinneck, 2001)."""
        if self.Z.size > MOST_VALUES:
            return
        for tried in (TRIED, 1, 2 * TRIED):
            rows = np.arange(len(self.Z))
            loss, w = self._hinge(rows)
            while loss > 1e-6 and len(rows) > 1 and len(self.Z) - len(rows) < len(self.wrong):
                worst = np.argsort(self.Z[rows] @ w)[:tried]
                trials = [(*self._hinge(np.delete(rows, place)), place) for place in worst]
                loss, w, removed = min(trials, key=lambda trial: trial[0])
                rows = np.delete(rows, removed)
                self.offer(w)
                yield
            if self.is_best:
                return

    def pack(self) -> Iterator[None]:
        """Raise the lower bound, by finding more witnesses."""
        while self.packing.round():
            yield

    def exhaust(self) -> Iterator[None]:
        """Try the smallest set that hits every witness: it is the best, or shows a new witness."""
        while self.packing.witnesses:
            is_removed = self.packing.hitting_set(self.deadline)
            if is_removed is None:
                return
            is_best = is_removed.sum() >= len(self.wrong) or self.without(is_removed, self.deadline)
            if is_best is not False:  # None means undecided, and ends this search too
                self.is_best = bool(is_best)
                return
            yield
