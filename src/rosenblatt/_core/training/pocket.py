"""The pocket algorithm.

Its path does not depend on its error counts. So the engine runs ahead, and the weights it went
through are counted in blocks, hardest rows first, each only until it can no longer set a record.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ..._base.threads import THREADS, map_in_order
from ..algorithms.pocket import Pocket
from ..compiled.counting import FEW_ROWS, count_errors, count_few_errors
from ..compiled.epoch import ROW, SCORE, STEP, TIME
from ..compiled.screen import TILE, count_surely_wrong
from ..models.base import TrainingRecord
from ..models.batch import Batch
from ..models.linear import PocketModel, products
from ..models.matrices import Matrix, dense, is_sparse, require_finite, slices, squared_norms
from ..models.weights import Weights
from .engine import Engine, Watcher
from .monitor import Monitor
from .refine import refine
from .start import first_weights

DRAWS = 2**16  # drawn at a time
CANDIDATES, CANDIDATE_VALUES = 1024, 2**22  # the most in a block, and the most of their weights
SCORES = 2**18  # computed at a time
NARROW = 200  # features; beyond them BLAS is faster than the screen
SAMPLES = 100  # updates whose errors are counted in full, for the picture of the run


def _directions(X: Matrix, positive: np.ndarray) -> np.ndarray | None:
    """y·x̂ / ‖x̂‖ in float32, or None unless X is dense, narrow, and large enough for it to pay."""
    if is_sparse(X) or X.size < SCORES or X.shape[1] > NARROW:
        return None
    directions = np.empty((len(X), X.shape[1] + 1), np.float32)
    with np.errstate(over="ignore"):
        for chunk in slices(len(X), 4096):
            rows = X[chunk].astype(np.float64, copy=False)
            scales = (2.0 * positive[chunk] - 1) / np.sqrt(squared_norms(rows) + 1)
            directions[chunk, -1] = scales
            directions[chunk, :-1] = rows * scales[:, None]
    return directions


class BestSoFar:
    """The best ŵ so far for one two-class problem, and how it came about."""

    def __init__(
        self, algorithm: Pocket, X: Matrix, positive: np.ndarray, start: np.ndarray
    ) -> None:
        self.X, self.positive = X, positive
        self.constant = float(algorithm.fit_intercept)
        self.zero_is_positive = algorithm.zero_is_positive
        self.current = self.best = start
        self.record = len(positive)  # the fewest errors so far; as in the book, for a start at zero
        self.judged = 0  # candidates so far
        self.sorted_at = 0  # what `judged` was when the rows were last sorted
        self.hardest_first = np.arange(len(positive))
        self.directions = _directions(X, positive)
        if start.any():
            self.record = int(self.count(start[None], len(positive) + 1)[0])
        self.block_size = 8  # candidates that are judged together; it doubles each time
        self.largest_block = max(1, min(CANDIDATES, CANDIDATE_VALUES // len(self.best)))
        self.logs: list[np.ndarray] = [np.empty((0, 5))]
        self.counted: dict[int, int] = {0: self.record}  # errors after so many draws
        self.samples: dict[int, np.ndarray] = {}  # ŵ after so many draws
        self.drawn = 0

    def consider(self, log: np.ndarray, spacing: int) -> None:
        """Judge the weights after each logged update. Keep a sample every `spacing` draws."""
        while len(log) and self.record:
            lines, log = log[: self.block_size], log[self.block_size :]
            self.block_size = min(2 * self.block_size, self.largest_block)
            candidates = self._replay(lines)
            draws = lines[:, TIME].astype(int) + 1
            n_judged = self._keep_best(candidates, draws)
            self.logs.append(lines[:n_judged])
            self._keep_samples(candidates, draws[:n_judged], spacing)
            self.judged += n_judged
            if self.judged >= 4 * self.sorted_at:
                self._sort_rows(candidates.mean(axis=0))

    def _replay(self, lines: np.ndarray) -> np.ndarray:
        """Make the logged updates to `current`, and return ŵ after each of them."""
        steps = np.empty((len(lines), len(self.best)))
        steps[:, :-1] = dense(self.X[lines[:, ROW].astype(np.intp)])
        steps[:, -1] = self.constant
        steps *= lines[:, STEP, None]
        steps[0] += self.current
        candidates = np.cumsum(steps, axis=0, out=steps)
        self.current = candidates[-1]
        return candidates

    def _keep_best(self, candidates: np.ndarray, draws: np.ndarray) -> int:
        """Note each new record. Returns the number judged, as a perfect candidate ends the run."""
        errors = self.screen(candidates)
        hopeful = errors < self.record
        if hopeful.any():
            errors[hopeful] = self.count(candidates[hopeful], self.record)
        for c in np.flatnonzero(errors < self.record):
            if errors[c] < self.record:  # the record may have fallen within this loop
                self.best, self.record = candidates[c].copy(), int(errors[c])
                self.counted[draws[c]] = self.record
                if not self.record:
                    return int(c) + 1
        return len(candidates)

    def _keep_samples(self, candidates: np.ndarray, draws: np.ndarray, spacing: int) -> None:
        """Keep the first candidate of each period of `spacing` draws."""
        last_period = max(self.samples, default=-1) // spacing
        for c in np.flatnonzero(np.diff(draws // spacing, prepend=last_period)):
            if len(self.samples) <= SAMPLES:
                self.samples[draws[c]] = candidates[c].copy()

    def _sort_rows(self, mean: np.ndarray) -> None:
        """Sort the rows by their margin under the mean of the candidate weights, smallest first.

        The candidates are close to that mean, so these rows reject a poor one soonest.
        """
        scores = products(self.X, mean[None, :-1])[:, 0] + mean[-1]
        self.hardest_first = np.argsort(np.where(self.positive, scores, -scores))
        self.sorted_at = self.judged

    def screen(self, candidates: np.ndarray) -> np.ndarray:
        """A lower bound on each one's errors: the rows that are wrong beyond float32's doubt."""
        if self.directions is None:
            return np.zeros(len(candidates), np.int64)
        with np.errstate(all="ignore"):
            units = candidates / np.linalg.norm(candidates, axis=1, keepdims=True)
        units[~np.isfinite(units)] = 0
        shares = np.array_split(units.astype(np.float32), THREADS)
        return np.concatenate(list(map_in_order(self._surely_wrong, shares)))

    def _surely_wrong(self, units: np.ndarray) -> np.ndarray:
        """`screen` for candidates of length 1. Each is counted until it can set no record."""
        assert self.directions is not None
        width = units.shape[1]
        doubt = (width + 4) * 2.0**-23  # a bound on the rounding of a product in float32
        errors = np.zeros(len(units), np.int64)
        alive = np.arange(len(units))
        for chunk in slices(len(self.directions), 2**17 // width):
            padding = -len(alive) % TILE
            padded = np.zeros((len(alive) + padding, width), np.float32)
            padded[: len(alive)] = units[alive]
            tiles = padded.reshape(-1, TILE, width).swapaxes(1, 2).copy()
            rows = self.directions.take(self.hardest_first[chunk], axis=0)
            chunk_errors = np.zeros(len(padded), np.float32)
            count_surely_wrong(rows, tiles, doubt, chunk_errors)
            errors[alive] += chunk_errors[: len(alive)].astype(np.int64)
            alive = alive[errors[alive] < self.record]
            if not len(alive):
                break
        return errors

    def count(self, candidates: np.ndarray, upper_bound: int) -> np.ndarray:
        """Count each candidate's errors. A count that reaches `upper_bound` may stop short."""
        X, positive = self.X, self.positive
        if not self.zero_is_positive:  # the counters call 0 positive, so the classes change sides
            candidates, positive = -candidates, ~positive
        w, b = candidates[:, :-1].T.copy(), candidates[:, -1].copy()
        add_errors = count_few_errors if len(positive) <= FEW_ROWS else count_errors
        errors = np.zeros(len(candidates), np.int32)
        alive = np.arange(len(candidates))
        start = 0
        while start < len(positive) and len(alive):
            size = max(64, SCORES // max(len(alive), X.size // len(positive)))
            chunk = slice(start, start + size)
            # Candidates that passed the screen need nearly all the rows, so any order will do.
            rows = self.hardest_first[chunk] if self.directions is None else chunk
            so_far = errors[alive]
            add_errors(np.ascontiguousarray(X[rows] @ w), b, positive[rows], so_far)
            errors[alive] = so_far
            start += size
            hopeful = so_far < upper_bound
            if hopeful.sum() < 0.9 * len(alive):
                alive, w, b = alive[hopeful], w[:, hopeful], b[hopeful]
        return errors

    def path(self, plane: int) -> dict[str, np.ndarray]:
        """The picture of the run: the errors and the record, at each sample and new record."""
        if self.samples:
            errors = self.count(np.array(list(self.samples.values())), len(self.positive) + 1)
            self.counted = dict(zip(self.samples, errors, strict=True)) | self.counted
        draws, errors = np.array(sorted(self.counted.items())).T
        return {
            "draw": draws,
            "errors": errors,
            "record": np.minimum.accumulate(errors),
            "plane": np.full(len(draws), plane),
        }


def rows_to_visit(algorithm: Pocket, seed: int, n_rows: int) -> Iterator[np.ndarray]:
    """The rows to visit, in pieces: at random, or in turn."""
    generator = np.random.default_rng(seed)
    total = algorithm.n_draws
    if algorithm.shuffle == "mistakes":
        # Draw enough rows to find that many mistakes. The limit on updates ends the run.
        total *= 20 * n_rows
    for done in range(0, total, DRAWS):
        size = min(DRAWS, total - done)
        if algorithm.shuffle:
            yield generator.integers(n_rows, size=size).astype(np.uint32)
        else:
            yield (np.arange(done, done + size) % n_rows).astype(np.uint32)


def _run(
    algorithm: Pocket,
    X: Matrix,
    positive: np.ndarray,
    running: Weights,
    draws: Iterable[np.ndarray],
    watcher: Watcher | None,
    advance: Callable[[int], None],
) -> BestSoFar:
    """Train the one hyperplane in `running` on the drawn rows, and return its pocket."""
    pocket = BestSoFar(algorithm, X, positive, np.append(running.w, running.b))
    spacing = 1 + algorithm.n_draws // min(SAMPLES, pocket.largest_block)

    def see(log: np.ndarray, weights: Weights) -> None:
        if watcher:
            watcher.see(log, weights)
        pocket.consider(log, spacing)

    engine = Engine(algorithm, running, np.ones(2), X, len(positive), Watcher(see))
    engine.updates_left = algorithm.most_updates
    if not pocket.record:  # the start is already perfect
        return pocket
    for order in draws:
        engine.sweep(Batch(X, positive.astype(np.int32)), order, np.zeros((1, 1, 3)))
        advance(running.seen)
        if not pocket.record or engine.updates_left == 0:
            break
    pocket.drawn = running.seen if pocket.record else int(max(pocket.counted))
    return pocket


def new_pocket_model(algorithm: Pocket, classes: np.ndarray, X: Matrix) -> PocketModel:
    weights = first_weights(algorithm, len(classes), X.shape[1], X.dtype)
    return PocketModel(
        classes=classes,
        n_features=X.shape[1],
        weights=weights,
        zero_is_positive=algorithm.zero_is_positive,
    )


def fit_pocket(
    algorithm: Pocket,
    model: PocketModel,
    batch: Batch,
    monitor: Monitor,
    watcher: Watcher | None = None,
    order: np.ndarray | None = None,
) -> PocketModel:
    """Train `model` in place, with a pocket for each hyperplane. `order` replaces the draws."""
    X, weights = batch.X, model.weights
    n_rows, n_classes = len(batch.targets), len(model.classes)
    require_finite(X)
    positive_classes = np.arange(n_classes) if n_classes > 2 else np.array([1])
    positives = batch.targets == positive_classes[:, None]  # (planes, rows)
    pockets: list[BestSoFar] = []

    def advance(drawn: int) -> None:
        monitor.advance(len(pockets) + min(1, drawn / algorithm.n_draws), len(positives))

    for plane, positive in enumerate(positives):
        start = weights.mapped(np.array([plane]), np.ones(1))
        draws = rows_to_visit(algorithm, weights.seed, n_rows) if order is None else [order]
        pockets.append(_run(algorithm, X, positive, start, draws, watcher, advance))

    def errors_with(planes: list[np.ndarray]) -> int:
        """Give the model these hyperplanes, and count its errors."""
        weights.w[:], weights.b[:] = [w[:-1] for w in planes], [w[-1] for w in planes]
        return int((model.classify(X) != batch.targets).sum())

    choices = [[pocket.best for pocket in pockets]]
    if algorithm.refine:  # better planes can make a worse one-vs-rest model, so both are tried
        choices.insert(0, _refined(algorithm, pockets, weights.seed))
    model.n_errors = errors_with(min(choices, key=errors_with))

    weights.seen = max(pocket.drawn for pocket in pockets)
    weights.epochs = (weights.seen + n_rows - 1) // n_rows
    paths = [pocket.path(plane) for plane, pocket in enumerate(pockets)]
    model.path = {key: np.concatenate([path[key] for path in paths]) for key in paths[0]}
    log = np.concatenate([lines for pocket in pockets for lines in pocket.logs])
    history = _history(log, paths, weights, n_rows)
    converged = not model.n_errors and bool((model.positive(model.scores(X)) == positives.T).all())
    most_updates = max(sum(map(len, pocket.logs)) for pocket in pockets)
    ending = "max_updates" if most_updates == algorithm.max_updates else "budget"
    model.record = TrainingRecord(
        history, len(log), converged, "converged" if converged else ending
    )
    return model


def _refined(algorithm: Pocket, pockets: list[BestSoFar], seed: int) -> list[np.ndarray]:
    """Each pocket's best ŵ, improved by line searches."""
    generator = np.random.default_rng([seed, 1])
    side = 1 if algorithm.zero_is_positive else -1  # the classes change sides as in `count`
    planes = []
    for pocket in pockets:
        positive = pocket.positive if algorithm.zero_is_positive else ~pocket.positive
        start = side * pocket.best
        w = refine(pocket.X, positive, start, algorithm.fit_intercept, algorithm.refine, generator)
        planes.append(side * w)
    return planes


def _history(
    log: np.ndarray, paths: list[dict[str, np.ndarray]], weights: Weights, n_rows: int
) -> dict[str, np.ndarray]:
    """Return each epoch's updates, loss and fewest errors so far. An epoch is `n_rows` draws."""
    epochs = log[:, TIME].astype(np.intp) // n_rows
    ends = n_rows * np.arange(1, weights.epochs + 1)
    records = [path["record"][np.searchsorted(path["draw"], ends, "right") - 1] for path in paths]
    return {
        "updates": np.bincount(epochs, minlength=len(ends)),
        "loss": np.bincount(epochs, np.abs(log[:, SCORE]), len(ends)) * weights.unit,
        "record": np.sum(records, axis=0),
    }
