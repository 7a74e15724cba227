"""L2 decay and cumulative L1 (Tsuruoka, Tsujii and Ananiadou, 2009), as in scikit-learn.

Every row penalises every weight. A sparse row does it for its own features only, and the others
catch up in closed form when they are next needed, so sparse data trains like dense.
"""

import math
from typing import Any, NamedTuple

from numpy import ndarray

from .compiler import inline
from .rows import entry, span


class Penalty(NamedTuple):
    """The strength of the two penalties, and how much of them each weight has had."""

    keep: float  # L2: each row multiplies the weights by this, before its update
    pull: float  # L1: and moves them this far towards zero, after it
    owed: float  # after n rows each weight could have been pulled by owed + n·pull
    received: ndarray  # (planes, features): the signed L1 pull that each weight has had
    settled: ndarray  # (features,): the rows accounted for; empty for dense data


@inline
def catch_up(penalty: Penalty, w: ndarray, active: ndarray, j: int, n: int) -> None:
    """Give feature j the penalty of the rows it has missed, out of the first n."""
    missed = n - penalty.settled[j]
    if missed == 0:
        return
    keep, pull = penalty.keep, penalty.pull
    kept = 1.0 if keep == 1 else keep ** float(missed)
    for k in range(len(w)):
        magnitude = abs(w[k, j])
        if magnitude == 0 or not active[k]:
            continue
        if pull == 0:
            w[k, j] *= kept
            continue
        # magnitude ← keep·magnitude − pull, repeated, until it would cross zero
        remaining = magnitude * kept - pull * (missed if keep == 1 else (1 - kept) / (1 - keep))
        pulled = pull * missed
        # If it reached zero on the way, find how much pull that took.
        if remaining <= 0:
            remaining, pulled = 0.0, magnitude if keep == 1 else 0.0
            if 0 < keep < 1:
                limit = pull / (1 - keep)
                pulls = math.floor(math.log(limit / (magnitude + limit)) / math.log(keep))
                pulled = pulls * pull + keep * ((magnitude + limit) * keep ** float(pulls) - limit)
        penalty.received[k, j] -= math.copysign(pulled, w[k, j])
        w[k, j] = math.copysign(remaining, w[k, j])
    penalty.settled[j] = n


@inline
def catch_up_row(penalty: Penalty, rows: Any, i: int, w: ndarray, active: ndarray, n: int) -> None:
    """Bring row i's features up to date, and mark them as penalised for this row too."""
    if len(penalty.settled):
        start, size = span(rows, i)
        for p in range(size):
            j = entry(rows, start, p)[0]
            catch_up(penalty, w, active, j, n)
            penalty.settled[j] = n + 1


@inline
def decay(penalty: Penalty, rows: Any, i: int, w: ndarray, plane: int, joint: bool) -> None:
    """Decay the weights that a subproblem has just scored: one plane, or all if `joint`."""
    if penalty.keep == 1:
        return
    start, size = span(rows, i)
    for k in range(0 if joint else plane, len(w) if joint else plane + 1):
        for p in range(size):
            w[k, entry(rows, start, p)[0]] *= penalty.keep


@inline
def clip(penalty: Penalty, rows: Any, i: int, w: ndarray, active: ndarray, n: int) -> None:
    """Pull row i's weights towards zero by the L1 penalty that they owe, but not past zero."""
    if penalty.pull == 0:
        return
    start, size = span(rows, i)
    owed = penalty.owed + n * penalty.pull
    for k in range(len(w)):
        if active[k]:
            for p in range(size):
                j = entry(rows, start, p)[0]
                before, received = w[k, j], penalty.received[k, j]
                lowered = max(0.0, before - (owed + received))
                raised = min(0.0, before + (owed - received))
                w[k, j] = lowered if before > 0 else raised if before < 0 else 0.0
                penalty.received[k, j] += w[k, j] - before
