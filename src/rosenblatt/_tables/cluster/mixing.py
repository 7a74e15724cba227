"""Iterative parameter mixing (McDonald, Hall and Mann, 2010), as a source of epochs.

Every shard runs one epoch from the same weights, which are then mixed in proportion to the
shards' rows. Sums follow a fixed tree, so neither the workers nor their timing can matter.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from distributed import Client, Future

from ..._base.text import options_as_flags, spells_flags
from ..._core.algorithms.base import Algorithm
from ..._core.compiled.epoch import UPDATES
from ..._core.models.base import Model, Progress, TrainingRecord
from ..._core.models.batch import Batch, joined
from ..._core.models.matrices import csc, is_sparse, slices
from ..._core.models.weights import Weights
from ..._core.training.engine import Engine
from ..._core.training.epochs import is_right

FAN = 8  # results summed by one task
DEALT = 16  # shards that exchange rows in one round
SKEW = 0.1  # how far a shard's class shares may be from the whole's, beyond chance

T = TypeVar("T")


def submit(client: Client, function: Callable[..., object], *arguments: object) -> Future:
    """Run a function on a worker, as a new task even if its arguments have been seen before."""
    if spells_flags():
        function = functools.partial(_for_a_command, function)
    return client.submit(function, *arguments, pure=False)


def _for_a_command(function: Callable[..., object], *arguments: object) -> object:
    with options_as_flags():
        return function(*arguments)


def share(client: Client, value: object) -> Future:
    """Send a value once for many tasks. Unlike scattered data, it outlives a worker."""
    return submit(client, _Parcel(value))


class _Parcel:
    """A task that returns a value, and keeps Dask from looking inside it."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __call__(self) -> object:
        return self.value


def reduce(client: Client, join: Callable[[T, T], T], futures: Sequence[Future]) -> T:
    """Join the futures' results on the workers, in a fixed tree, and fetch the total.

    `join` must leave its arguments as they are: a task may be run again.
    """
    while len(futures) > 1:
        futures = [
            submit(client, _fold, join, *futures[group]) for group in slices(len(futures), FAN)
        ]
    return futures[0].result()


def _fold(join: Callable[[T, T], T], *values: T) -> T:
    return functools.reduce(join, values)


class Outcome(NamedTuple):
    """A shard's part of the next state. The parts add up."""

    w: np.ndarray
    b: np.ndarray
    w_sums: np.ndarray | float  # these two are 0 unless the weights are averaged
    b_sums: np.ndarray | float
    norms: float
    tally: np.ndarray


def _add(first: Outcome, second: Outcome) -> Outcome:
    return Outcome(*map(operator.add, first, second))


def shard_epoch(
    batch: Batch, state: tuple[Algorithm, Weights, np.ndarray, np.ndarray, int], shard: int
) -> Outcome:
    """Run one epoch on a shard from the common weights, and return its part of the mix."""
    algorithm, start, class_weights, active, n_rows = state
    weights = start.copy()
    start_w = start.matrices()[0]
    if algorithm.average:
        weights.set_matrices(start_w, start_w.astype(np.float64) * 0)
        weights.b_sums = np.zeros(start.b.shape)
    engine = Engine(algorithm, weights, class_weights, batch.X, n_rows)
    engine.restrict(active)
    tally = np.zeros((1, engine.subproblems, 3))
    count = len(batch.targets)
    engine.sweep(batch, engine.order(np.arange(count, dtype=np.uint32), shard), tally)
    fraction = count / n_rows
    w, own_sums = weights.matrices()
    w = w.astype(np.float64)
    w_sums: np.ndarray | float = 0.0
    b_sums: np.ndarray | float = 0.0
    if algorithm.average:
        # The mean is w − sums / mass. Mixing keeps only `fraction` of this shard's change, and the
        # rows seen before this epoch must be charged for just that much.
        lost = start.mass * (1 - fraction)
        w_sums = own_sums - lost * (w - start_w)
        b_sums = weights.b_sums - lost * (weights.b - start.b)
    added_norms = weights.norms - start.norms
    return Outcome(fraction * w, fraction * weights.b, w_sums, b_sums, added_norms, tally)


class Mixed:
    """A source of epochs that mixes the shards' weights. `shards` are futures of batches."""

    def __init__(
        self,
        client: Client,
        algorithm: Algorithm,
        class_weights: np.ndarray,
        shards: list[Future],
        n_rows: int,
    ) -> None:
        self.client = client
        self.algorithm = algorithm.replace(n_jobs=None)
        self.class_weights = class_weights
        self.shards = shards
        self.n_rows = n_rows

    def epochs(self, model: Model, progress: Progress, most: int) -> np.ndarray:
        """Run a single epoch, however many are allowed, and return its tally."""
        weights, client = model.weights, self.client
        w, w_sums = weights.matrices()
        start = weights if is_sparse(w) else replace(weights, w_sums=None, b_sums=None)
        state = share(
            client, (self.algorithm, start, self.class_weights, progress.active, self.n_rows)
        )
        count = len(self.shards)
        outcomes = client.map(shard_epoch, self.shards, [state] * count, range(count), pure=False)
        total = reduce(client, _add, outcomes)
        # A plane that no shard changed stays as it is, where mixing would round it.
        penalised = any(self.algorithm.penalties)
        moved = progress.active & (penalised | (total.tally[0, :, UPDATES] > 0))
        if is_sparse(w):
            w = csc(csc(total.w).multiply(moved[:, None])) + csc(w.multiply(~moved[:, None]))
        else:
            w = np.where(moved[:, None], total.w, w)
        weights.b = np.where(moved, total.b, weights.b)
        if weights.b_sums is not None:
            w_sums, weights.b_sums = w_sums + total.w_sums, weights.b_sums + total.b_sums
        weights.set_matrices(w, w_sums)
        weights.seen = weights.seen + self.n_rows
        weights.norms = weights.norms + total.norms
        return total.tally

    def all_right(self, model: Model) -> bool:
        sent = share(self.client, replace(model, record=TrainingRecord()))
        checks = [
            submit(self.client, _is_right, shard, sent, self.class_weights) for shard in self.shards
        ]
        return reduce(self.client, operator.and_, checks)


def _is_right(batch: Batch, model: Model, class_weights: np.ndarray) -> bool:
    return is_right(model, batch, batch.counted(class_weights))


def balanced(client: Client, shards: list[Future], counts: np.ndarray) -> list[Future]:
    """The shards, dealt out afresh between the workers if some are far from a fair sample.

    `counts` has each shard's rows by class.
    """
    sizes = np.maximum(counts.sum(axis=1), 1)
    shard_shares = counts / sizes[:, None]
    whole_shares = counts.sum(axis=0) / sizes.sum()
    distances = np.abs(shard_shares - whole_shares).sum(axis=1) / 2
    by_chance = np.sqrt(counts.shape[1] / sizes)
    if (distances <= SKEW + by_chance).all():
        return shards
    stride = math.ceil(len(shards) / DEALT)
    rounds = math.ceil(math.log(len(shards), DEALT))
    for _ in range(rounds):
        groups = [shards[first::stride] for first in range(stride)]
        shards = []
        for group in groups:
            # Each shard deals its rows into hands, and each new shard takes a hand from every one.
            for hand in range(len(group)):
                cards = [
                    submit(client, _deal, shard, (hand + i) % len(group), len(group))
                    for i, shard in enumerate(group)
                ]
                shards.append(submit(client, _join, *cards))
    new_sizes = client.gather([submit(client, size_of, shard) for shard in shards])
    return [shard for shard, size in zip(shards, new_sizes, strict=True) if size]


def _deal(batch: Batch, hand: int, hands: int) -> Batch:
    return batch.take(np.arange(hand, len(batch.targets), hands))


def _join(*batches: Batch) -> Batch:
    return joined(batches)


def size_of(batch: Batch) -> int:
    return len(batch.targets)
