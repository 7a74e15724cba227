"""The dual form. The engine walks a Gram matrix: the whole one if it fits, else block by block."""

from dataclasses import replace

import numpy as np

from ..._base.errors import InputError
from ..._base.memory import require_room
from ..algorithms.dual import Dual
from ..compiled.epoch import ROW
from ..compiled.radial import Radial, radial_rows
from ..compiled.rows import Gram
from ..models.base import Model, Progress, TrainingRecord
from ..models.batch import Batch
from ..models.kernel import KernelModel, choose_kernel, is_wide
from ..models.matrices import (
    Matrix,
    csr,
    dense,
    is_sparse,
    overflow,
    require_finite,
    slices,
    squared_norms,
    stack,
)
from ..models.weights import PER_FEATURE, Weights
from .engine import Engine, Watcher
from .epochs import history_of, is_right, run_epochs
from .monitor import Monitor
from .start import class_weights_of, first_weights

BLOCK = 512  # rows walked between two corrections of all the scores; twice that if they are wide
VALUES = 2**22  # kernel values computed at a time
NARROW = 128  # features, up to which an RBF kernel is cheaper to compute again than to keep
FEW_EPOCHS = 5  # up to this many, few Gram rows are needed twice, so a small cache does as well
SMALL = 2048  # up to this many rows, the whole Gram matrix is cheaper than blocks


def new_kernel_model(algorithm: Dual, classes: np.ndarray, X: Matrix) -> KernelModel:
    require_finite(X)
    return KernelModel(
        classes=classes,
        n_features=X.shape[1],
        weights=first_weights(algorithm, len(classes), 0, np.float64),
        kernel=choose_kernel(
            X, algorithm.kernel, algorithm.gamma, algorithm.degree, algorithm.coef0
        ),
        vectors=np.empty((0, 0)),
        support=np.empty(0, np.int64),
        n_rows=0,
    )


def _in_float32(model: KernelModel, X: Matrix) -> Matrix:
    """X centred and in float32, where that pays and does no harm; otherwise X itself.

    That is for an RBF kernel on many dense rows, if the rounding is small beside its width.
    """
    if model.kernel.name != "rbf" or is_sparse(X) or is_wide(X) or X.shape[0] <= SMALL:
        return X
    centred = X - X.mean(axis=0)
    is_near = model.kernel.gamma * squared_norms(centred).max() < 100
    return centred.astype(np.float32) if is_near and 1e-30 < model.kernel.gamma < 1e30 else X


class GramRows:
    """Rows of a Gram matrix, computed on demand.

    The first that are asked for are kept, while there is room: the rows that are wrong early are
    those that are wrong again.
    """

    def __init__(self, model: KernelModel, X: Matrix, megabytes: float) -> None:
        self.X, self.kernel = X, model.kernel
        count = X.shape[0]
        self.precomputed = self.kernel.name == "precomputed"
        if self.precomputed and X.shape[1] != count:
            raise InputError(f"A precomputed Gram matrix must be square, not {X.shape}.")
        self.evaluate = dense if self.precomputed else self.kernel.against(X)
        room = int(min(count, megabytes * 2**20 / (count * X.dtype.itemsize)))
        self.fits = room == count
        self.kept = np.empty((0 if self.precomputed else room, count), X.dtype)
        self.slots = np.full(count, -1)  # each row's place in `kept`, or −1
        self.used = 0

    def among(self, chosen: np.ndarray) -> np.ndarray:
        """The square Gram matrix of the chosen rows."""
        X = self.X[chosen]
        values = dense(X[:, chosen]) if self.precomputed else self.kernel.among(X)
        return np.require(values, requirements=["C", "W"])

    def combine(self, chosen: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """factors · G[chosen], of shape (planes, rows)."""
        total = np.zeros((len(factors), len(self.slots)))
        is_kept = self.slots[chosen] >= 0
        for group, stored in ((np.flatnonzero(is_kept), True), (np.flatnonzero(~is_kept), False)):
            for chunk in slices(len(group), VALUES // len(self.slots)):
                rows = chosen[group[chunk]]
                values = self.kept[self.slots[rows]] if stored else self._compute(rows)
                total += factors[:, group[chunk]].astype(values.dtype) @ values
        return total

    def _compute(self, rows: np.ndarray) -> np.ndarray:
        """Compute these rows of the Gram matrix, and keep as many as there is room for."""
        values = self.evaluate(self.X[rows])
        count = min(len(rows), len(self.kept) - self.used)
        self.kept[self.used : self.used + count] = values[:count]
        self.slots[rows[:count]] = np.arange(self.used, self.used + count)
        self.used += count
        return values


class DualSource:
    """A source of epochs that learns an α for each row, on top of what `earlier` scores."""

    def __init__(
        self,
        algorithm: Dual,
        earlier: KernelModel,
        batch: Batch,
        counts: np.ndarray | None,
        watcher: Watcher | None = None,
    ) -> None:
        self.algorithm, self.earlier, self.batch, self.watcher = algorithm, earlier, batch, watcher
        self.n_rows = count = len(batch.targets)
        self.class_weights = class_weights_of(algorithm, earlier.classes, counts)
        megabytes = algorithm.cache_size
        if count > SMALL and algorithm.max_iter <= FEW_EPOCHS and is_wide(batch.X):
            megabytes = min(megabytes, batch.X.size * batch.X.dtype.itemsize / 2**20)
        self.gram = GramRows(earlier, _in_float32(earlier, batch.X), megabytes)
        self.pool = np.arange(count, dtype=np.uint32)
        self.whole = self.gram.among(self.pool) if self.gram.fits and count <= SMALL else None
        planes = len(earlier.weights.b)
        require_room(48 * planes * count, "One α for each row and class", "Use a linear algorithm.")
        self.scores = np.ascontiguousarray(earlier.sums(batch.X, earlier.weights.w).T, np.float64)
        self.radial = self._radial()
        names = earlier.weights.arrays(PER_FEATURE)
        fresh = {name: np.zeros((len(self.scores), count)) for name in names}
        self.running = earlier.with_weights(earlier.weights.copy().with_arrays(fresh))

    def _radial(self) -> Radial | None:
        """The rows as `Radial`, or None unless an RBF kernel is on many narrow, dense rows.

        That layout is in float32, so its rounding must also be small beside the kernel's width.
        """
        X, kernel = self.batch.X, self.earlier.kernel
        count, width = X.shape
        if kernel.name != "rbf" or is_sparse(X) or width > NARROW or count <= SMALL:
            return None
        X = (X - X.mean(axis=0)) * (kernel.gamma / np.log(2)) ** 0.5
        return radial_rows(X, self.scores) if np.abs(X).max() < 100 else None

    def epochs(self, model: Model, progress: Progress | None, most: int) -> np.ndarray:
        weights = model.weights
        active = progress.active if progress else True
        engine = Engine(self.algorithm, weights, self.class_weights, self.scores, self.n_rows)
        order = engine.order(self.pool)
        tally = np.zeros((1, engine.subproblems, 3))
        if self.radial:
            engine.watcher = self.watcher
            engine.restrict(active)
            engine.sweep(self.batch, order, tally, rows=self.radial)
        elif self.whole is not None:
            self._walk(weights, self.pool, self.whole, self.scores, order, active, tally)
        else:
            block_size = 2 * BLOCK if is_wide(self.batch.X) else BLOCK
            for block in slices(self.n_rows, block_size):
                self._learn_block(weights, order[block], active, tally)
        return tally

    def _learn_block(
        self, weights: Weights, rows: np.ndarray, active: np.ndarray | bool, tally: np.ndarray
    ) -> None:
        """Visit these rows with only their own Gram matrix, and then correct all the scores."""
        block_weights = weights.columns(rows)
        scores = np.ascontiguousarray(self.scores[:, rows])
        in_turn = self.pool[: len(rows)]
        self._walk(block_weights, rows, self.gram.among(rows), scores, in_turn, active, tally)
        change = block_weights.w - weights.w[:, rows]
        for name, array in block_weights.arrays(PER_FEATURE).items():
            getattr(weights, name)[:, rows] = array
        weights.seen, weights.norms = block_weights.seen, block_weights.norms
        moved = change.any(axis=0)
        self.scores += self.gram.combine(rows[moved], change[:, moved])

    def _walk(
        self,
        weights: Weights,
        rows: np.ndarray,
        products: np.ndarray,
        scores: np.ndarray,
        order: np.ndarray,
        active: np.ndarray | bool,
        tally: np.ndarray,
    ) -> None:
        """Run the engine on `products`, which is the Gram matrix of these `rows` of the batch.

        `weights`, `scores` and `order` number the rows by their place in `rows`. The watcher is
        told their numbers in the batch.
        """
        outer = self.watcher
        watcher = None
        if outer:

            def see(log: np.ndarray, weights: Weights) -> None:
                log[:, ROW] = rows[log[:, ROW].astype(np.intp)]
                outer.see(log, weights)

            watcher = Watcher(see, outer.lines)
        engine = Engine(self.algorithm, weights, self.class_weights, scores, self.n_rows, watcher)
        engine.restrict(active)
        _, targets, sample_weight, _ = self.batch
        if len(sample_weight):
            sample_weight = sample_weight[rows]
        block = Batch(products, targets[rows], sample_weight)
        try:
            engine.sweep(block, order, tally, rows=Gram(products, scores))
        except InputError:  # X was checked, so the kernel's values are at fault
            raise overflow(self.batch.X) from None

    def result(self) -> KernelModel:
        """The model with the earlier support vectors, and the batch's rows that joined them."""
        earlier, weights = self.earlier, self.running.weights
        arrays = weights.arrays(PER_FEATURE)
        joined = np.flatnonzero(np.any([array.any(axis=0) for array in arrays.values()], axis=0))
        vectors = np.empty((len(joined), 0)) if self.gram.precomputed else self.batch.X[joined]
        vectors = csr(vectors) if is_sparse(vectors) else vectors
        grown = {
            name: np.hstack([getattr(earlier.weights, name), array[:, joined]])
            for name, array in arrays.items()
        }
        return replace(
            self.running,
            weights=weights.with_arrays(grown),
            vectors=stack([earlier.vectors, vectors]) if len(earlier.support) else vectors,
            support=np.concatenate([earlier.support, earlier.n_rows + joined]),
            n_rows=earlier.n_rows + self.n_rows,
        )

    def all_right(self, model: Model) -> bool:
        return is_right(self.result(), self.batch, self.batch.counted(self.class_weights))


def fit_dual(
    algorithm: Dual,
    model: KernelModel,
    batch: Batch,
    monitor: Monitor,
    watcher: Watcher | None = None,
) -> KernelModel:
    """Run the epochs, and return a new model with the support vectors that they added."""
    with np.errstate(over="ignore", invalid="ignore"):  # the engine reports these
        counts = np.bincount(batch.row_classes, minlength=len(model.classes))
        source = DualSource(algorithm, model, batch, counts, watcher)
        run_epochs(algorithm, source.running, source, monitor)
    return source.result()


def continue_dual(algorithm: Dual, model: KernelModel, batch: Batch) -> KernelModel:
    """Make one pass over new rows, and return a new model. `model` is left as it was."""
    require_finite(batch.X)
    with np.errstate(over="ignore", invalid="ignore"):
        source = DualSource(algorithm, model, batch, None)
        tally = source.epochs(source.running, None, 1)
    grown = source.result()
    grown.weights.epochs += 1
    history = history_of(algorithm, tally, source.n_rows, grown.weights.unit)
    grown.record = TrainingRecord(history, model.record.n_updates + int(history["updates"][0]))
    return grown
