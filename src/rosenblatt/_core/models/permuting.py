"""Relabelling rows at random, to learn what chance alone would give."""

import numpy as np


def permuted(
    targets: np.ndarray, groups: np.ndarray | None, random: np.random.Generator
) -> np.ndarray:
    """Return the labels in a random order.

    If each group has one label, whole groups exchange theirs. If labels vary within the groups,
    they are shuffled within each.
    """
    if groups is None:
        return random.permutation(targets)
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    if (targets == targets[firsts][numbers]).all():
        return random.permutation(targets[firsts])[numbers]
    return shuffled_within(targets, numbers, random)


def shuffled_within(
    targets: np.ndarray, strata: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Return the labels, shuffled among the rows that are in the same stratum."""
    shuffled = np.empty_like(targets)
    in_random_order = np.lexsort((random.random(len(targets)), strata))
    shuffled[np.argsort(strata, kind="stable")] = targets[in_random_order]
    return shuffled
