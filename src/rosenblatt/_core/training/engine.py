"""The bridge to the compiled loop: it binds weights to a rule, and feeds rows in short calls."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ..._runtime.targets import LabelSets
from ..algorithms.base import Algorithm, Rule
from ..algorithms.primal import RelativeMargin
from ..compiled import epoch, schemes
from ..compiled.lists import Listed
from ..compiled.penalties import Penalty
from ..compiled.radial import Radial
from ..compiled.rows import LINE, Block, Dense, Gram, Sparse
from ..compiled.shuffle import room_for_blocks, shuffle, shuffle_blocks
from ..models.batch import Batch
from ..models.matrices import Matrix, is_sparse, overflow, slices
from ..models.sparse_weights import SparseWeights
from ..models.weights import PER_FEATURE, Weights
from . import small_jobs

Rows: TypeAlias = Dense | Sparse | Gram | Radial | small_jobs.SmallRows  # what the loop can read

WORK = 2**25  # multiplications per compiled call. Ctrl-C is heard between calls.
ROW_WORK = 16  # the fixed cost of a row, in the same unit
THREADED_WORK = 2**29  # per call, when threads must be started for it
LEAST_THREADED = 2**-4  # for a smaller share of that, they cost more than they gain
PLANES_PER_THREAD = 8  # each thread reads all of X, and with fewer planes that is what it waits for
CACHED_BYTES = 2**19  # data this small stays in the CPU's cache, and fetching it only costs time
RUN_BYTES, WINDOW_RUNS = 2**16, 16  # for shuffle="blocks"
LEAST_BLOCKED = 2**23  # bytes. Less stays in the cache, and gets the full shuffle.
SCRATCH = ("dots", "signs")  # the fields of a scheme that the loop writes to
# From so many planes and weights, dense rows are scored so many at a time.
BLOCK_PLANES, BLOCK_WEIGHTS, BLOCK_ROWS = 128, 2**16, 192
LEAD_BYTES = 2**12  # how far ahead to fetch larger data


class Watcher(NamedTuple):
    """A callback that gets the log of updates, and the weights after the last of them."""

    see: Callable[[np.ndarray, Weights], None]
    lines: int = 2**16  # at most this many at a time


class Engine:
    """Trains `weights` in place, on batches laid out like `X`."""

    def __init__(
        self,
        algorithm: Algorithm,
        weights: Weights,
        class_weights: np.ndarray,
        X: Matrix,
        n_rows: int | None,
        watcher: Watcher | None = None,
    ) -> None:
        self.algorithm, self.weights, self.watcher = algorithm, weights, watcher
        self.sparse = is_sparse(X)
        self.lists = weights if isinstance(weights, SparseWeights) else None
        problems = algorithm.count_subproblems(len(weights.b), weights.multi_label)
        self.is_small = (
            n_rows is not None
            and not self.lists
            and small_jobs.is_small(X, n_rows, algorithm.max_iter, problems)
        )
        self.make_rule = algorithm.rule_maker(weights, n_rows)
        self.shuffles = algorithm.shuffle
        in_blocks = algorithm.shuffle == "blocks" and algorithm.form != "dual"
        self.row_bytes = X.size * X.dtype.itemsize / X.shape[0] if in_blocks else 0
        self.updates_left: int | None = None  # `sweep` stops at the row that uses them up
        self.lag: np.ndarray | None = None  # if it is set, `sweep` stops where the mean lags
        self.penalty = self._penalty()
        self._lay_out(X.dtype)
        if algorithm.fade != weights.fade:
            weights.rescale(algorithm.fade)
        n_planes = len(weights.b)
        self.subproblems = algorithm.count_subproblems(n_planes, weights.multi_label)
        self.scheme = self._scheme(class_weights)
        self.planes = epoch.Planes(
            w=weights.w,
            b=weights.b,
            w_sums=np.empty((0, 0)) if weights.w_sums is None else weights.w_sums,
            b_sums=np.empty(0) if weights.b_sums is None else weights.b_sums,
            active=np.ones(n_planes, bool),
            constant=float(algorithm.fit_intercept * algorithm.intercept_step),
            since=weights.since,
            fade=weights.fade or None,
            signs=None if weights.signs is None else _sign_constraints(weights.signs),
        )
        self.run: Callable[..., Any] = small_jobs.run_small if self.is_small else epoch.run
        # Gives X in the layout that this loop takes.
        self.rows_of: Callable[[Matrix], Rows] = small_jobs.SmallRows if self.is_small else rows_of
        is_serial = self.sparse or watcher or algorithm.max_updates or self.is_small
        has_many_planes = n_planes >= BLOCK_PLANES and weights.w.size >= BLOCK_WEIGHTS
        is_plain = algorithm.form == "linear" and not self.penalty and weights.signs is None
        self.by_blocks = bool(n_rows and has_many_planes and is_plain and not is_serial)
        is_serial = is_serial or self.by_blocks
        most_jobs = 1 if is_serial else max(1, self.subproblems // PLANES_PER_THREAD)
        self.jobs = 1 if most_jobs == 1 else min(thread_count(algorithm.n_jobs), most_jobs)

    def _scheme(self, class_weights: np.ndarray) -> Any:
        """The named tuple from `schemes` that maps classes to these hyperplanes."""
        weights = self.weights
        n_planes = len(weights.b)
        dots = np.zeros(n_planes, weights.w.dtype)
        chosen = np.arange(n_planes, dtype=np.uint32)
        if weights.multi_label:
            signs = np.empty(n_planes)
            no_labels = np.empty(0, np.int32)  # `sweep` puts in each batch's
            return schemes.EachLabel(class_weights, dots, chosen, signs, no_labels, no_labels)
        if n_planes <= 1:
            return schemes.Binary(class_weights)
        if self.subproblems > 1:
            return schemes.OneVsRest(class_weights, dots, chosen)
        return schemes.Joint(
            class_weights, dots, chosen, np.zeros(min(self.algorithm.rivals, n_planes), np.int64)
        )

    def _penalty(self) -> tuple[float, float] | None:
        """What each row keeps of the weights, and how far it pulls them; None if no penalty."""
        l1, l2 = self.algorithm.penalties
        if not (l1 or l2):
            return None
        eta, weights = self.algorithm.eta, self.weights
        if l1 and weights.received is None:
            weights.received = np.zeros(weights.w.shape)
        return max(0.0, 1 - eta * l2), eta * l1 / weights.unit

    def _lay_out(self, data_dtype: np.dtype) -> None:
        """Give the weights' arrays the order, precision and alignment that the loop needs."""
        by_feature = self.sparse and not self.is_small
        for name, array in self.weights.arrays().items():
            order: Literal["C", "F"] = "F" if by_feature and name in PER_FEATURE else "C"
            dtype = np.result_type(array, data_dtype)
            usable = array.flags[order] and array.flags.writeable and array.dtype == dtype
            needs_alignment = array.ndim == 2 and array.nbytes > 256
            if not usable or (needs_alignment and array.ctypes.data % LINE):
                setattr(self.weights, name, aligned(array, dtype, order))

    def restrict(self, active: np.ndarray | bool) -> None:
        """Go on training only the subproblems that are `active`."""
        self.planes.active[:] = active
        if self.subproblems > 1:
            chosen = np.flatnonzero(self.planes.active).astype(np.uint32)
            self.scheme = self.scheme._replace(chosen=chosen)

    def order(self, pool: np.ndarray, shard: int = 0, out: np.ndarray | None = None) -> np.ndarray:
        """The rows of `pool` in this epoch's order."""
        if not self.shuffles or len(pool) == 1:
            return pool
        if self.shuffles == "mistakes":
            return pool[epoch_of_draws(self.weights.seed, self.weights.epochs, len(pool))]
        out = np.empty_like(pool) if out is None else out
        key = self.weights.seed, self.weights.epochs, shard  # all that the order depends on
        if self.takes_blocks(len(pool)):
            run = max(1, int(RUN_BYTES / self.row_bytes))
            shuffle_blocks(out, pool, room_for_blocks(len(pool), run, WINDOW_RUNS), run, *key)
        elif self._in_python:
            shuffle.py_func(out, pool, *key)
        else:
            shuffle(out, pool, *key)
        return out

    @property
    def _in_python(self) -> bool:
        return self.is_small and small_jobs.prefers_python(self.weights.seen)

    def takes_blocks(self, count: int) -> bool:
        """Whether so many rows are shuffled in blocks, and not one by one."""
        return count * self.row_bytes >= LEAST_BLOCKED

    def rows_per_call(self, X: Matrix) -> int:
        """How many rows one call of the loop may visit, so that Ctrl-C is still heard soon."""
        if self._in_python:
            return small_jobs.ROWS_PER_CALL
        work = THREADED_WORK if self.jobs > 1 or self.by_blocks or self.lists else WORK
        work_per_row = X.size // X.shape[0] * len(self.planes.b) + ROW_WORK
        return 1 + work // work_per_row

    def sweep(
        self,
        batch: Batch,
        order: np.ndarray,
        tally: np.ndarray,
        repeat: epoch.Repeat | None = None,
        rows: Rows | None = None,
        scores: np.ndarray | None = None,
    ) -> None:
        """Visit the rows in `order`, adding to `tally` (epochs, subproblems, 3).

        More than one epoch needs `repeat`, and must fit in one call. `rows` stands in for X.
        `scores` (rows, planes) is given each row's scores from before it was learnt.
        """
        rows = self.rows_of(batch.X) if rows is None else rows
        weights, watcher = self.weights, self.watcher
        per_call = self.rows_per_call(batch.X) if len(order) > 1 else 1
        log = np.empty((max(watcher.lines, self.subproblems), 5)) if watcher else None
        targets = batch.targets
        if type(targets) is LabelSets:  # the scheme reads the labels itself
            self.scheme = self.scheme._replace(starts=targets.starts, labels=targets.labels)
            targets = targets.starts
        done = 0
        while done < len(order) and self.updates_left != 0:
            if self.updates_left:  # the loop stops when its log has no room for another row
                lines = min(self.updates_left, watcher.lines if watcher else 2**16)
                log = np.empty((max(lines, self.subproblems), 5))
            chunk = order if len(order) <= per_call and not done else order[done : done + per_call]
            if weights.fade:
                chunk = chunk[: self._room_to_fade()]
            n_visits = len(chunk) * len(tally)
            rule = self.make_rule(n_visits)
            # `head` and `tail` are the arguments of `epoch.run` that come before and after the
            # planes, the scheme and the rule.
            head: tuple = (rows, targets, batch.sample_weight, chunk, weights.seen)
            penalty = self._bound_penalty(*self.penalty) if self.penalty else None
            tail = tally, penalty, repeat, log, scores, self.lag
            if self.lag is not None:
                self.lag[0] = weights.lag
            if self.lists:
                head = (self.listed(rows, chunk), *head[1:])
            if self.by_blocks:
                seen, logged, finite = self._by_blocks(batch, chunk, rule, tail)
            elif self.jobs > 1 and per_call > 1 and n_visits > LEAST_THREADED * per_call:
                seen, logged, finite = self._on_threads(head, rule, tail)
            else:
                seen, logged, finite = self.run(*head, self.planes, self.scheme, rule, *tail)
            if not finite:
                raise overflow(batch.X)
            if self.penalty:
                _, pull = self.penalty
                weights.owed += pull * (seen - weights.seen)
            if type(rule) is RelativeMargin:
                weights.norms = rule.norms.item(0)
            done += seen - weights.seen
            weights.seen = seen
            if self.updates_left:
                self.updates_left = max(0, self.updates_left - logged)
            if watcher and log is not None and logged:
                watcher.see(log[:logged].copy(), weights)
            if self.lag is not None:
                weights.lag = self.lag.item(0)
                if weights.lag >= epoch.MOST_LAG:
                    break

    def listed(self, rows: Any, order: np.ndarray) -> Listed:
        """Join sparse rows to the sparse weights, with room for at least the first in `order`."""
        assert self.lists is not None
        lengths, planes = rows.starts[order + 1] - rows.starts[order], len(self.lists.b)
        self.lists.make_room(2 * planes * int(lengths[0]))
        return Listed(
            rows, self.lists.pool, np.empty(int(lengths.max()), np.int64), np.empty(planes)
        )

    def _by_blocks(
        self, batch: Batch, order: np.ndarray, rule: Rule, tail: tuple
    ) -> tuple[int, int, bool]:
        """Score a block of dense rows with one matrix product, and let the loop do the rest."""
        seen, w = self.weights.seen, self.weights.w
        for span in slices(len(order), BLOCK_ROWS):
            X, targets, sample_weight, _ = batch.take(order[span])
            assert isinstance(X, np.ndarray)
            scheme = self.scheme
            if type(targets) is LabelSets:
                scheme = scheme._replace(starts=targets.starts, labels=targets.labels)
                targets = targets.starts
            with np.errstate(all="ignore"):  # the loop finds any score that is not finite
                rows = Block(Dense(X.ravel(), X.shape[1], 0), X @ w.T, X @ X.T)
            head = rows, targets, sample_weight, np.arange(len(X), dtype=np.uint32), seen
            seen, _, is_finite = epoch.run(*head, self.planes, scheme, rule, *tail)
            if not is_finite:
                return seen, 0, False
        return seen, 0, True

    def _room_to_fade(self) -> int:
        """How many rows the mean can take before its sums must be scaled down.

        If that is none, they are scaled down first.
        """
        weights = self.weights
        if weights.rows_until_rescaling <= 0:
            weights.rescale(weights.fade)
        if self.planes.since != weights.since:
            self.planes = self.planes._replace(since=weights.since)
        return int(min(weights.rows_until_rescaling, WORK))

    def _bound_penalty(self, keep: float, pull: float) -> Penalty:
        """The penalty as the loop takes it, for a call that starts at the present row."""
        weights = self.weights
        received = np.empty((0, 0)) if weights.received is None else weights.received
        settled = np.full(weights.w.shape[1] if self.sparse else 0, weights.seen, np.int64)
        return Penalty(keep, pull, weights.owed - pull * weights.seen, received, settled)

    def _on_threads(self, head: tuple, rule: Rule, tail: tuple) -> tuple[int, int, bool]:
        """Share out the one-vs-rest planes. Threads write to copies of the small arrays."""
        rows, targets, sample_weight, order, seen = head
        tally, *rest = tail
        rules = [rule, *(self.make_rule(len(order) * len(tally)) for _ in range(1, self.jobs))]

        def train_planes(chosen: np.ndarray, thread_rule: Rule) -> tuple[int, int, bool]:
            active = np.zeros_like(self.planes.active)
            active[chosen] = True
            planes = self.planes._replace(b=self.planes.b.copy(), active=active)
            fields = self.scheme._asdict()
            scratch = {name: array.copy() for name, array in fields.items() if name in SCRATCH}
            scheme = self.scheme._replace(chosen=chosen, **scratch)
            thread_tally = tally.copy()
            # Between the epochs of one call, the loop shuffles the order in place.
            thread_order = order.copy() if len(tally) > 1 else order
            thread_head = (rows, targets, sample_weight, thread_order, seen)
            result = epoch.run(*thread_head, planes, scheme, thread_rule, thread_tally, *rest)
            self.planes.b[chosen] = planes.b[chosen]
            tally[:, chosen] = thread_tally[:, chosen]
            return result

        groups = np.array_split(self.scheme.chosen, min(self.jobs, len(self.scheme.chosen)))
        with ThreadPoolExecutor(self.jobs) as pool:  # a lasting pool would not survive a fork
            seen_by_thread, _, finite = zip(*pool.map(train_planes, groups, rules), strict=True)
        return max(seen_by_thread), 0, all(finite)


def epoch_of_draws(seed: int, epoch: int, n_rows: int) -> np.ndarray:
    """An epoch's order, as `n_rows` draws with replacement.

    The first draw that is a mistake is equally likely to be any of the present mistakes.
    """
    return np.random.default_rng([seed, epoch]).integers(n_rows, size=n_rows)


def _sign_constraints(signs: np.ndarray) -> np.ndarray:
    """A row for each weight that must keep a sign: its plane, its feature and the sign."""
    return np.column_stack([*np.nonzero(signs), signs[signs != 0]]).astype(np.int64, "C")


def aligned(array: np.ndarray, dtype: np.dtype, order: Literal["C", "F"]) -> np.ndarray:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    room = np.zeros(array.size * dtype.itemsize + LINE, np.uint8)
    offset = -room.ctypes.data % LINE
    copy: np.ndarray = np.ndarray(array.shape, dtype, room, offset, order=order)
    if array.any():  # new weights are zeros, and copying them into another order is slow
        copy[...] = array
    return copy


def rows_of(X: Matrix) -> Dense | Sparse:
    """Views of X's memory. They are read-only, so that read-only input compiles nothing new."""
    if is_sparse(X):
        columns = X.indices.view(f"u{X.indices.itemsize}")  # the same integers, unsigned
        starts = X.indptr.view(f"u{X.indptr.itemsize}")
        views = X.data.view(), columns, starts
        for view in views:
            view.setflags(False)  # type: ignore[call-arg]  # write=False is slower
        return Sparse(*views)
    values = X.ravel()
    values.setflags(False)  # type: ignore[call-arg]  # write=False is slower
    lead = 0 if X.nbytes < CACHED_BYTES else min(1 + LEAD_BYTES // X[0].nbytes, 32)
    return Dense(values, X.shape[1], lead)


def thread_count(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` means, as in scikit-learn."""
    if n_jobs is None:
        return 1
    import joblib

    with joblib.parallel_config("threading"):
        return joblib.effective_n_jobs(n_jobs)
