"""A permutation test of a cross-validated accuracy, as Ojala and Garriga describe it."""

import copy

import numpy as np

from ..._core.algorithms.base import Algorithm
from ..._core.models.permuting import permuted, shuffled_within
from ..._core.training.monitor import Monitor
from ..data.dataset import MemoryDataset
from ..data.subsets import contains, keys_of
from ..fitting.training import cross_validate
from .label_evaluation import groups_in


def p_value_of(
    accuracy: float,
    dataset: MemoryDataset,
    algorithm: Algorithm,
    folds: int,
    permutations: int,
    monitor: Monitor,
) -> float:
    """The share of labellings, the true one among them, that reach this accuracy."""
    batch = dataset.batch
    groups = groups_in(batch, dataset.encoding)
    # Rows exchange labels only within a fold, so that the folds stay as balanced as they were.
    strata = np.zeros(dataset.rows, int)
    for number, (_, held) in enumerate(dataset.folds(folds), 1):
        strata[contains(held, keys_of(batch))] = number
    random = np.random.default_rng(dataset.plan.seed)
    relabelled = copy.copy(dataset)
    as_good = 1
    for done in range(permutations):
        monitor.advance(done, permutations)
        if groups is None:
            targets = shuffled_within(batch.row_classes, strata, random)
        else:
            targets = permuted(batch.row_classes, groups, random)
        relabelled.batch = batch._replace(targets=targets)
        by_fold = cross_validate(relabelled, algorithm, folds, None, Monitor())
        right = sum(fold.hits.right for fold in by_fold)
        as_good += right / sum(fold.rows for fold in by_fold) >= accuracy
    return as_good / (permutations + 1)
