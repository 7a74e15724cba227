"""Subsets of the training rows, such as folds, chosen by each row's key wherever the rows are kept.

The `Splitter` gives the keys, and decides which kind of fold they need.
"""

from typing import NamedTuple

import numpy as np

from ..._core.models.batch import Batch

# Multiples of an irrational number spread evenly over [0, 1). Each depth of nesting has its own.
_STEPS = np.sqrt([2, 3, 7, 13, 19]) % 1


# The columns of a key in time: when the row counts for training, when it counts for testing, and
# the number that its draw comes from.
TRAINED_AT, TESTED_AT, NUMBER = range(3)


class Cut(NamedTuple):
    """The rows whose draw lies from `low` to below `high`; or, unless `inside`, the others.

    A row's draw is a number in [0, 1) that depends only on its key and the seed.
    """

    low: float
    high: float
    inside: bool = True
    seed: int = 0


class Period(NamedTuple):
    """The rows whose time, in this `column` of their key, lies from `start` to before `stop`."""

    column: int
    start: float
    stop: float


class Members(NamedTuple):
    """The rows whose key is one of these `numbers`; or, unless `inside`, the others."""

    numbers: np.ndarray
    inside: bool


Subset = tuple[Cut | Period | Members, ...]  # the rows that are in every one
Folds = list[tuple[Subset, Subset]]  # for each, the rows to train on and the rows to measure on


def folds(count: int, within: Subset, seed: int) -> Folds:
    """Deal the rows of `within` into folds. Each measures on its rows, and trains on the rest."""
    cuts = (Cut(k / count, (k + 1) / count, True, seed) for k in range(count))
    return [((*within, cut._replace(inside=False)), (*within, cut)) for cut in cuts]


def dealt_folds(count: int, within: Subset, numbers: np.ndarray) -> Folds:
    """As `folds`, where all the keys' `numbers` are known, and so can be dealt out in turn."""
    hands = (numbers[k::count] for k in range(count))
    return [((*within, Members(hand, False)), (*within, Members(hand, True))) for hand in hands]


def folds_in_time(count: int, within: Subset, keys: np.ndarray) -> Folds:
    """Return folds that train on the past and measure on the period after it, the latest first."""
    times = (keys[:, TRAINED_AT] + keys[:, TESTED_AT]) / 2
    shares = np.arange(1, count + 1) / (count + 1)
    starts = np.quantile(times, shares, method="higher").tolist() if len(times) else [0] * count
    return [
        ((*within, Period(TRAINED_AT, -np.inf, start)), (*within, Period(TESTED_AT, start, stop)))
        for start, stop in zip(starts, [*starts[1:], np.inf], strict=True)
    ][::-1]


def share_of(within: Subset, share: float) -> Subset:
    """Return a subset with about this share of the rows of `within`."""
    return within if share >= 1 else (*within, Cut(0, share))


def contains(subset: Subset, keys: np.ndarray) -> np.ndarray:
    """Return, for each key, whether its row is in the subset."""
    chosen = np.ones(len(keys), bool)
    numbers = keys if keys.ndim == 1 else keys[:, NUMBER]
    for step, cut in zip(_STEPS, subset, strict=False):
        if isinstance(cut, Period):
            times = keys[:, cut.column]
            chosen &= (cut.start <= times) & (times < cut.stop)
        elif isinstance(cut, Members):
            chosen &= np.isin(numbers, cut.numbers) == cut.inside
        else:
            draws = (numbers * step + np.random.default_rng(cut.seed).random()) % 1
            chosen &= ((cut.low <= draws) & (draws < cut.high)) == cut.inside
    return chosen


def keys_of(batch: Batch) -> np.ndarray:
    return np.arange(len(batch.targets)) if batch.keys is None else batch.keys


def restricted(batch: Batch, subset: Subset) -> Batch:
    """Return the batch's rows that are in the subset."""
    return batch.take(contains(subset, keys_of(batch))) if subset else batch


def thinned(batch: Batch, size: int) -> Batch:
    """Return about `size` of the batch's rows, spread evenly."""
    return restricted(batch._replace(keys=None), share_of((), size / len(batch.targets)))
