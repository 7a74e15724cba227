"""How often rows are separable under random labels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._base.errors import InputError
from ..._core.models.permuting import permuted
from ..results import Separability

MOST_PERMUTATIONS = 100_000


def with_chance(
    verdict: Separability,
    decide: Callable[[np.ndarray], Separability],
    y: np.ndarray,
    permutations: int,
    groups: np.ndarray | None,
) -> Separability:
    """Return the verdict with the share of random relabellings that are separable as its `chance`.

    A relabelling that `decide` leaves undecided counts as separable.
    """
    if not isinstance(permutations, int | np.integer) or not 0 <= permutations <= MOST_PERMUTATIONS:
        raise InputError(
            f"permutations must be a whole number from 0 to {MOST_PERMUTATIONS:,}, not "
            f"{permutations!r}."
        )
    if groups is not None and groups.shape != y.shape:
        raise InputError(f"groups must have a value for each of the {len(y):,} rows.")
    if not permutations:
        if groups is not None:
            raise InputError("Groups are used only to relabel: ask for some permutations too.")
        return verdict
    random = np.random.default_rng(0)
    known: dict[bytes, bool] = {}  # a few groups have few relabellings
    classes, targets = np.unique(y, return_inverse=True)
    separable = 0
    for _ in range(permutations):
        shuffled = permuted(targets, groups, random)
        if (
            key := np.packbits(shuffled).tobytes() if len(classes) == 2 else shuffled.tobytes()
        ) not in known:
            known[key] = decide(classes[shuffled]).separable is not False
        separable += known[key]
    return replace(verdict, chance=separable / permutations, permutations=int(permutations))
