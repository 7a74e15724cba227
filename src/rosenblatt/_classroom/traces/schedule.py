"""The order in which a run visits its rows, and whether it met a score that rounding decided."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from ..._core.algorithms.base import Algorithm
from ..._core.algorithms.pocket import Pocket
from ..._core.compiled.shuffle import shuffle
from ..._core.models.base import Model
from ..._core.models.batch import Batch
from ..._core.models.matrices import Matrix, is_sparse
from ..._core.training.engine import epoch_of_draws
from ..._core.training.pocket import rows_to_visit
from ..._core.training.small_jobs import MOST_ROWS
from ..._core.training.start import seed_of
from .recorder import RunState


@dataclass(frozen=True)
class Schedule:
    """The rows that a run visits. It yields each pass, or each piece of Pocket's draws."""

    algorithm: Algorithm
    n_rows: int
    order: np.ndarray | None = None  # stands in for the algorithm's own
    repeats: bool = False  # whether that order is taken again and again

    @property
    def period(self) -> int | None:
        """After how many visits the same weights must lead to the same updates, if they must."""
        if self.order is None:
            return self.n_rows if self.algorithm.repeats_itself else None
        in_order = self.algorithm.replace(shuffle=False)
        return len(self.order) if self.repeats and in_order.repeats_itself else None

    def __iter__(self) -> Iterator[np.ndarray]:
        algorithm = self.algorithm
        seed = seed_of(algorithm.random_state)
        if self.order is not None and not self.repeats:
            yield self.order
        elif isinstance(algorithm, Pocket):
            if self.order is None:
                yield from rows_to_visit(algorithm, seed, self.n_rows)
            else:
                in_turn = rows_to_visit(algorithm.replace(shuffle=False), seed, len(self.order))
                yield from (self.order[places] for places in in_turn)
        else:
            for epoch in range(algorithm.max_iter):
                yield self._epoch(seed, epoch) if self.order is None else self.order

    def _epoch(self, seed: int, epoch: int) -> np.ndarray:
        """The rows of one epoch, in the order in which the engine would visit them."""
        if self.algorithm.shuffle == "mistakes":
            return epoch_of_draws(seed, epoch, self.n_rows)
        pool = np.arange(self.n_rows, dtype=np.uint32)
        rows = pool.copy()
        if self.algorithm.shuffle:
            is_small = len(pool) <= MOST_ROWS  # and so not worth loading Numba for
            shuffle_rows = shuffle.py_func if is_small else shuffle
            shuffle_rows(rows, pool, seed, epoch, 0)
        return rows


def _is_round(values: np.ndarray) -> bool:
    """Whether floats add and multiply such numbers without rounding."""
    return bool(((values * 256 % 1 == 0) & (np.abs(values) < 2**16)).all())


class RoundingWatch:
    """Finds the first row that was visited while its score was within rounding of its threshold."""

    def __init__(self, schedule: Schedule, model: Model, batch: Batch) -> None:
        algorithm = schedule.algorithm
        self.row: int | None = None
        self.is_joint = algorithm.multi_class == "joint"
        self.magnitudes = cast(Matrix, abs(batch.X))
        self.signs = 2.0 * batch.row_classes - 1
        self.time = 0  # the visits looked at so far
        self.is_round = _is_round(batch.X.data if is_sparse(batch.X) else batch.X)
        self.precision = 16 * np.finfo(model.weights.w.dtype).eps
        self.passes = iter(schedule)
        self.upcoming = np.empty(0, int)  # rows taken from `passes`, and not yet looked at
        margin = getattr(algorithm, "margin", 0)
        self.margin = 0.0 if isinstance(margin, str) else float(margin) / model.weights.unit
        # The greatest size that each weight, and last b, has had, since rounding errors last.
        self.largest = np.zeros(1)

    def look(self, state: RunState, time: int) -> None:
        """Check the visits from the last call until `time`, which all had this state."""
        if self.row is not None:
            return
        visited = self._visits_until(time)
        scores = state.scores[visited]
        w = state.scores.T if state.w is None else state.w  # a kernel's scores stand in for w
        self.is_round = self.is_round and _is_round(np.append(w, state.b))
        self.largest = np.maximum(self.largest, np.abs(np.column_stack([w, state.b])).max(axis=0))
        if self.is_round or not np.any(w):
            return
        largest = self.largest
        sizes = largest.max() if state.w is None else self.magnitudes[visited] @ largest[:-1]
        rounding = self.precision * (sizes + largest[-1])
        near = visited[self._gaps(scores, visited) < rounding]
        if len(near):
            self.row = int(near[0])

    def _visits_until(self, time: int) -> np.ndarray:
        """Move on to `time`, and return the rows that were visited on the way."""
        wanted = time - self.time
        pieces = [self.upcoming]
        while sum(map(len, pieces)) < wanted and (more := next(self.passes, None)) is not None:
            pieces.append(more)
        rows = np.concatenate(pieces) if len(pieces) > 1 else self.upcoming
        self.upcoming = rows[wanted:]
        self.time = time
        return rows[:wanted]

    def _gaps(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """How far each of these rows' scores is from changing the rule's decision."""
        if scores.shape[1] == 1:
            return np.abs(self.signs[rows] * scores[:, 0] - self.margin)
        if self.is_joint:
            best = np.sort(scores, axis=1)[:, -2:]
            gaps = best[:, 1:] - best[:, :1]
        else:
            gaps = np.abs(scores)
        # A gap of zero is passed over, as a class that has not yet moved scores exactly zero.
        return np.where(gaps, gaps, np.inf).min(axis=1)
