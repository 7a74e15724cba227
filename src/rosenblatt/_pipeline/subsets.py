"""Subsets of the training rows, such as folds, chosen by row number wherever the rows are kept."""

from typing import NamedTuple

import numpy as np

from .._models.batch import Batch

# Multiples of an irrational number spread evenly over [0, 1). Each depth of nesting has its own.
_STEPS = np.sqrt([2, 3, 7, 13, 19]) % 1


class Cut(NamedTuple):
    """The rows whose draw lies from `low` to below `high`; or, unless `inside`, the others."""

    low: float
    high: float
    inside: bool = True
    seed: int = 0


Subset = tuple[Cut, ...]  # the rows that are in every cut


def folds(count: int, within: Subset, seed: int) -> list[tuple[Subset, Subset]]:
    """For each fold, the rows to train on and the rows to measure on."""
    cuts = (Cut(k / count, (k + 1) / count, True, seed) for k in range(count))
    return [((*within, cut._replace(inside=False)), (*within, cut)) for cut in cuts]


def share_of(within: Subset, share: float) -> Subset:
    return within if share >= 1 else (*within, Cut(0, share))


def contains(subset: Subset, numbers: np.ndarray) -> np.ndarray:
    chosen = np.ones(len(numbers), bool)
    for step, cut in zip(_STEPS, subset, strict=False):
        draws = (numbers * step + np.random.default_rng(cut.seed).random()) % 1
        chosen &= ((cut.low <= draws) & (draws < cut.high)) == cut.inside
    return chosen


def restricted(batch: Batch, subset: Subset, numbers: np.ndarray | None = None) -> Batch:
    """The batch's rows that are in the subset. By default they are numbered from 0."""
    if not subset:
        return batch
    return batch.take(
        contains(subset, np.arange(len(batch.targets)) if numbers is None else numbers)
    )


def thinned(batch: Batch, size: int) -> Batch:
    """About so many of its rows, spread evenly."""
    return restricted(batch, share_of((), size / len(batch.targets)))
