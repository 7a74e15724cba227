"""A run of the compiled loop as plain Python, a row at a time: in fractions, or in floats."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.memory import require_room
from ..._base.text import Option
from ..._core.algorithms.base import Algorithm
from ..._core.algorithms.dual import Dual
from ..._core.algorithms.pocket import Pocket
from ..._core.compiled import epoch, schemes
from ..._core.compiled.penalties import Penalty
from ..._core.models.base import Model, Progress, TrainingRecord
from ..._core.models.batch import Batch
from ..._core.models.kernel import Kernel, KernelModel
from ..._core.models.matrices import dense, overflow
from ..._core.models.weights import Weights
from ..._core.training.epochs import run_epochs
from ..._core.training.monitor import Monitor
from ..._core.training.start import class_weights_of
from .exact import Exact, as_integers, exactly
from .recorder import Recorder, RunState, Stop, Update
from .results import Visit
from .schedule import Schedule

MOST_BITS = 4000  # of a denominator
MOST_VISITS = 1_000_000  # that are listed


class ExactInputs(NamedTuple):
    """Exact values for the rows and the start, in place of their floats."""

    X: np.ndarray
    w: np.ndarray | None
    b: np.ndarray | None


class PythonRows:
    """A layout of rows for the loop, in fractions or floats.

    In the dual form `values` is the Gram matrix, and w is α·y. Exact values and weights are also
    kept as integers over one denominator, in `whole` and `whole_w`, as those multiply faster.
    """

    def __init__(self, values: np.ndarray, is_dual: bool, w: np.ndarray) -> None:
        self.values, self.is_dual, self.w = values, is_dual, w
        self.is_exact = values.dtype == object
        self.whole, self.denominator = as_integers(values) if self.is_exact else (values, 1)
        self.norms: np.ndarray | list[Exact | float]  # each row's, squared
        if is_dual:
            self.norms = values.diagonal()
        else:
            squares = (self.whole**2).sum(axis=1)
            self.norms = [self._over(square, self.denominator**2) for square in squares]
        self.refresh()

    def _over(self, value: Any, denominator: int) -> Exact | float:
        """A product of the integers as the number that it stands for. A float is that already."""
        return Exact(value, denominator) if self.is_exact else value

    def refresh(self) -> None:
        """Bring `whole_w` up to date. Call it after `w` has changed."""
        self.whole_w, self.w_denominator = self.w, 1
        if self.is_exact:
            self.w[...] = exactly(self.w)  # a penalty may have put a float's zero there
            self.whole_w, self.w_denominator = as_integers(self.w)
            if self.w_denominator.bit_length() > MOST_BITS:
                raise Stop("too_long")

    def fetch_target(self, *_: object) -> None:
        pass

    def span(self, i: int) -> tuple[int, int]:
        return i, self.values.shape[1]

    def entry(self, start: int, p: int) -> tuple[int, Exact | float]:
        return p, self.values[start, p]

    def dot(self, i: int, w: np.ndarray, k: int) -> Exact | float:
        return self._over(self.whole[i] @ self.whole_w[k], self.denominator * self.w_denominator)

    def add(self, i: int, w: np.ndarray, k: int, step: Exact | float) -> float:
        if self.is_dual:
            w[k, i] += step
        else:
            w[k] += self.values[i] * step
        return 0.0

    def squared_norm(self, i: int) -> Exact | float:
        return self.norms[i]


def _gram(algorithm: Algorithm, kernel: Kernel, X: np.ndarray) -> np.ndarray:
    """The Gram matrix of the rows. Exact rows give an exact one, of the polynomial kernel."""
    if kernel.name == "precomputed":
        return X
    if X.dtype != object:
        require_room(16 * len(X) ** 2, "This trace's Gram matrix", "Use fewer rows.")
        return kernel.among(X)
    assert isinstance(algorithm, Dual)
    if algorithm.gamma == "scale":
        spread = ((X - X.sum() / X.size) ** 2).sum() / len(X)  # the variance times the width
        gamma = 1 / (spread or Exact(X.shape[1]))
    elif algorithm.gamma == "auto":
        gamma = Exact(1, X.shape[1])
    else:
        gamma = Exact.of(algorithm.gamma)
    whole, denominator = as_integers(X)
    products = (whole @ whole.T) * Exact(1, denominator**2)
    return (products * gamma + Exact.of(algorithm.coef0)) ** kernel.degree


def _as_floats(values: np.ndarray) -> np.ndarray:
    return np.array(values, float)


class PythonRun:
    """A run that calls the loop on one row at a time. It is a source of rows for `run_epochs`.

    With exact inputs it is worked in fractions, and else in floats.
    """

    def __init__(
        self, schedule: Schedule, model: Model, batch: Batch, exact: ExactInputs | None
    ) -> None:
        algorithm, order = schedule.algorithm, schedule.order
        if algorithm.validation_share:
            raise InputError(
                f"This trace leaves no rows aside: drop {Option('early_stopping', True)}."
            )
        require_room(16.0 * math.prod(batch.X.shape), "This trace", "Use fewer rows or columns.")
        self.algorithm, self.model, self.batch, self.schedule = algorithm, model, batch, schedule
        self.n_rows = len(batch.targets if order is None else order)
        self.visits: list[Visit] | None = None  # if it is made a list, each visit is added to it
        self.as_numbers = exactly if exact else _as_floats
        X = exact.X if exact else dense(batch.X).astype(float)
        kernel = None
        if isinstance(model, KernelModel) and model.kernel.name != "linear":
            kernel = model.kernel
        values = X if kernel is None else _gram(algorithm, kernel, X)
        self.weights = self._first_weights(values.shape[1], exact)
        self.rows = PythonRows(values, kernel is not None, self.weights.w)
        self._prepare_loop(algorithm.replace(number=Exact.of) if exact else algorithm)

    def _first_weights(self, width: int, exact: ExactInputs | None) -> Weights:
        """A copy of the model's starting weights, in the run's kind of number."""
        start = self.model.weights
        w = np.zeros((len(start.b), width)) if self.algorithm.form == "dual" else start.w
        weights = replace(start, w=self.as_numbers(w), b=self.as_numbers(start.b), w_sums=None)
        if exact:
            weights = replace(weights, unit=Exact(1), norms=Exact(0))  # type: ignore[arg-type]
            if exact.w is not None:
                weights.w[...] = exact.w
            if exact.b is not None:
                weights.b[...] = exact.b - self.algorithm.threshold
        return weights

    def _prepare_loop(self, algorithm: Algorithm) -> None:
        """Make the loop's scheme, planes, penalty and rule, in this algorithm's kind of number."""
        weights, classes = self.weights, self.model.classes
        n_planes = len(weights.b)
        nothing = np.empty(0)
        counts = np.bincount(self.batch.row_classes, minlength=len(classes))
        class_weights = self.as_numbers(class_weights_of(algorithm, classes, counts))
        if algorithm.class_weight == "balanced":  # divided afresh, so that fractions are exact
            class_weights = counts.sum() / self.as_numbers(len(counts) * np.maximum(counts, 1))
        self.subproblems = algorithm.count_subproblems(n_planes, multi_label=False)
        self.scheme: Any = schemes.Binary(class_weights)
        if n_planes > 1:
            fields = class_weights, weights.b.copy(), np.arange(n_planes)
            rivals = np.zeros(min(algorithm.rivals, n_planes), int)
            self.scheme = (
                schemes.OneVsRest(*fields)
                if self.subproblems > 1
                else schemes.Joint(*fields, rivals)
            )
        self.planes = epoch.Planes(
            w=weights.w,
            b=weights.b,
            w_sums=nothing,
            b_sums=nothing,
            active=np.ones(n_planes, bool),
            constant=algorithm.number(algorithm.fit_intercept * algorithm.intercept_step),
            since=0,
            fade=None,
        )
        self.penalty = None
        l1, l2 = algorithm.penalties
        if l1 or l2:
            keep = max(0, 1 - algorithm.eta * l2)
            received = weights.w * 0
            self.penalty = Penalty(keep, algorithm.eta * l1 / weights.unit, 0, received, nothing)
        self.make_rule = algorithm.rule_maker(weights, self.n_rows)

    def _new_tally(self) -> np.ndarray:
        """An empty tally for one epoch, as the loop fills it."""
        return np.zeros((1, self.subproblems, 3))

    def state(self, w: np.ndarray | None = None, b: np.ndarray | None = None) -> RunState:
        """Every row's scores under these weights, which are by default the running ones."""
        rows, weights = self.rows, self.weights
        if w is None or b is None:
            w, b = weights.w, weights.b
        floats = replace(weights, unit=float(weights.unit), norms=float(weights.norms))
        rule = self.algorithm.rule_maker(floats, self.n_rows)(1)
        if not rows.is_exact:
            scores = rows.values @ w.T + b
            if not np.isfinite(scores).all():
                raise overflow(self.batch.X)
            return RunState(None if rows.is_dual else w.copy(), b.copy(), scores, rule)
        whole, denominator = as_integers(np.column_stack([w, b]))
        scores = rows.whole @ whole[:, :-1].T + whole[:, -1] * rows.denominator
        denominator *= rows.denominator
        return RunState(None if rows.is_dual else w, b.copy(), scores, rule, denominator)

    def run(self, recorder: Recorder) -> TrainingRecord:
        """Train, telling the recorder of each update, and return how the training ended."""
        algorithm = self.algorithm
        self.recorder = recorder
        self.passes: Iterator[np.ndarray] = iter(self.schedule)
        self.updates = np.zeros(len(self.planes.b), int)  # so far, on each hyperplane
        if algorithm.form == "pocket":
            return self._run_pocket()
        self.model.weights.unit = float(self.weights.unit)
        if self.schedule.order is not None:
            passes = algorithm.max_iter if self.schedule.repeats else 1
            algorithm = algorithm.replace(max_iter=passes, shuffle=False)
        run_epochs(algorithm, self.model, self, Monitor())
        return self.model.record

    def _run_pocket(self) -> TrainingRecord:
        """Visit Pocket's draws. Each hyperplane stops at no errors, or at its limit of updates."""
        assert isinstance(self.algorithm, Pocket)
        limit = self.algorithm.most_updates or math.inf
        tally = self._new_tally()
        for i in chain.from_iterable(draws.tolist() for draws in self.passes):
            errors = np.array([pocket.errors for pocket in self.recorder.pockets])
            self.planes.active[:] = (errors > 0) & (self.updates < limit)
            if not self.planes.active.any():
                break
            self._visit(i, tally)
        if not self.recorder.steps[-1].pocket_errors:
            return TrainingRecord(converged=True, stop_reason="converged")
        is_stopped = self.updates.max() == self.algorithm.max_updates
        return TrainingRecord(stop_reason="max_updates" if is_stopped else "budget")

    def epochs(self, model: Model, progress: Progress, most: int) -> np.ndarray:
        """Run one epoch, however many are allowed, and return its tally."""
        self.planes.active[:] = progress.active
        tally = self._new_tally()
        for i in next(self.passes).tolist():
            self._visit(i, tally)
            if self.updates.sum() >= (self.algorithm.max_updates or math.inf):
                break
        if self.penalty:  # its stopping rule looks at the weights
            model.weights.w[...] = self.weights.w
        return tally

    def would_update(self, model: Model) -> bool:
        return self.recorder.steps[-1].remaining > 0

    def all_right(self, model: Model) -> bool:
        """Whether every row is predicted rightly, but for those of a class that has no weight."""
        is_wrong = self.recorder.predicted(self.state().scores) != self.batch.row_classes
        return not (is_wrong & (self.scheme.class_weights[self.batch.row_classes] != 0)).any()

    def _visit(self, i: int, tally: np.ndarray) -> None:
        """Run the loop on row i, and record the updates that it makes."""
        weights, rows, targets = self.weights, self.rows, self.batch.row_classes
        time = weights.seen
        w, b = weights.w.copy(), weights.b.copy()  # as they were before the visit
        rule = self.make_rule(1)
        if self.visits is not None:
            scores = np.array([rows.dot(i, w, k) for k in range(len(b))]) + b
        log = np.empty((self.subproblems, 5), object)
        weights.seen, n_updates, is_finite = epoch.run.py_func(
            rows,
            targets,
            self.batch.sample_weight,
            [i],
            time,
            self.planes,
            self.scheme,
            rule,
            tally,
            self.penalty,
            None,
            log,
            None,
            None,
        )
        if not is_finite:
            raise overflow(self.batch.X)
        if hasattr(rule, "norms"):
            weights.norms = rule.norms[0]
        if n_updates or self.penalty:
            rows.refresh()
        if self.visits is not None:
            self._list_visit(i, time, scores, n_updates)

        # A row's updates are shown one by one, so w and b catch up a hyperplane at a time.
        b_before = b.copy()
        for number, (_, _, plane, change, score) in enumerate(log[:n_updates], 1):
            update = Update(time, i, score, change, plane)
            if self.recorder.is_joint:
                _, rival, *_ = self.scheme.subproblem(0, targets[i], rows, i, w, b_before)
                update = update._replace(plane=int(targets[i]), rival=rival)
            is_last = number == n_updates
            moved = slice(None) if is_last else plane
            w[moved], b[moved] = weights.w[moved], weights.b[moved]
            self.updates[plane] += 1
            self.recorder.add(update, self.state(w, b), ends_visit=is_last)

    def _list_visit(self, i: int, time: int, scores: np.ndarray, n_updates: int) -> None:
        """Add a visit to `visits`, unless its updates go beyond the last step to be recorded."""
        assert self.visits is not None
        recorder = self.recorder
        step = len(recorder.steps) - 1 + n_updates
        if step > recorder.max_steps:
            return
        if len(self.visits) >= MOST_VISITS:
            raise Stop("max_steps")
        label = self.model.classes.tolist()[recorder.predicted(scores[None])[0]]
        epoch_number = 1 + time // len(self.batch.targets)
        score = recorder.shown(scores)
        self.visits.append(Visit(i, epoch_number, score, label, n_updates > 0, step))
