"""The one training loop, for every layout of rows, multiclass scheme and update rule."""

import math
from typing import Any, NamedTuple

from numpy import ndarray, uint64

from .compiler import Compiled, compiled, inline, unfused
from .penalties import Penalty, catch_up, catch_up_row, clip, decay
from .rows import (
    add,
    add_to_sums,
    fetch,
    fetch_target,
    has_room,
    plus_product,
    score_all,
    squared_norm,
)
from .rules import error, observe, rate
from .schemes import begin, class_weight, lead, next_problem, nth_rival, rivals_of, subproblem
from .shuffle import permute

UPDATES, LOSS, SQUARED_ERROR = range(3)  # the last axis of a tally
TIME, ROW, PLANE, STEP, SCORE = range(5)  # the columns of a log
MOST_LAG = 12  # at which a mean has plainly fallen behind the latest weights


class Planes(NamedTuple):
    """The hyperplanes that the loop trains in place, and the sums that give their mean."""

    w: ndarray  # (planes, features)
    b: ndarray  # (planes,)
    w_sums: ndarray  # Σ mass·Δw over the updates; empty unless averaging
    b_sums: ndarray
    active: ndarray  # (planes,): which are still learning
    constant: float  # the square of x̂'s last entry: usually 1, and 0 without an intercept
    since: int  # as in `Weights`
    fade: float | None  # None, not 0, so that the loop is compiled without a call to expm1
    # A row for each weight that must keep a sign: its plane, its feature and the sign.
    signs: ndarray | None = None


class Repeat(NamedTuple):
    """How to shuffle again between the epochs of one call. An empty pool keeps the order."""

    pool: ndarray
    seed: int
    epoch: int


@unfused
def faded(rows: float, fade: float | None) -> float:
    """The total weight of so many rows, if each weighs e^fade times the one before it."""
    if fade is None:
        return rows
    return math.expm1(fade * rows) / fade


@inline
def mass(planes: Planes, n: int) -> float:
    """The total weight in the mean of the first n rows."""
    return faded(float(n - planes.since), planes.fade)


@inline
def write_scores(rows: Any, i: int, planes: Planes, n: int, scores: ndarray) -> None:
    """Set scores[i] by the weights that predict: the mean, if there is one."""
    total = mass(planes, n) if len(planes.b_sums) else 0.0
    score_all(rows, i, planes.w, planes.w_sums, total, scores[i])
    for k in range(len(planes.b)):
        scores[i, k] += planes.b[k] - planes.b_sums[k] / total if total else planes.b[k]


@inline
def keep_signs(planes: Planes, signs: ndarray | None, n: int) -> None:
    """Set to zero each weight that has the wrong sign (Amit, Wong and Campbell, 1989)."""
    if signs is not None:
        for constraint in range(len(signs)):
            k, j = signs[constraint, 0], signs[constraint, 1]
            if planes.w[k, j] * signs[constraint, 2] < 0:
                if len(planes.b_sums):
                    sums = planes.w_sums
                    sums[k, j] = plus_product(sums[k, j], -mass(planes, n), planes.w[k, j])
                planes.w[k, j] = 0


@inline
def move(rows: Any, i: int, planes: Planes, k: int, step: float, n: int) -> float:
    """ŵ[k] += step·x̂. Returns the row's new score."""
    planes.b[k] += step * planes.constant
    if len(planes.b_sums):
        weighted_step = plus_product(0.0, mass(planes, n), step)
        add_to_sums(rows, i, planes.w_sums, k, weighted_step)
        planes.b_sums[k] += weighted_step * planes.constant
    score = add(rows, i, planes.w, k, step) + planes.b[k]
    keep_signs(planes, planes.signs, n)
    return score


@compiled
def run(
    rows: Any,
    targets: ndarray,
    sample_weight: ndarray,
    order: ndarray,
    n: int,
    planes: Planes,
    scheme: Any,
    rule: Any,
    tally: ndarray,
    penalty: Penalty | None,
    repeat: Repeat | None,
    log: ndarray | None,
    scores: ndarray | None,
    lag: ndarray | None,
) -> tuple[int, int, bool]:
    """Visit the rows in `order`, once for each epoch of `tally` (epochs, subproblems, 3).

    `n` rows have been seen before. `sample_weight` holds sample weights, or is empty. `log` takes
    a line for each update, and `scores` each row's scores from before it was learnt. The call
    ends early at an epoch without an update, when the log or the weights may lack room, or
    at a row whose score is not finite. With `scores`, `lag` may hold `Weights.lag`, and the call
    then also ends when that reaches `MOST_LAG`.

    Returns the new n, the length of the log, and whether all scores were finite.
    """
    w, b, active = planes.w, planes.b, planes.active
    logged = 0
    for epoch in range(len(tally)):
        if repeat is not None:  # noqa: SIM102 (Numba drops a branch only on a bare test of None)
            if epoch and len(repeat.pool):
                permute(order, repeat.pool, repeat.seed, repeat.epoch + epoch, 0)
        clean = True
        for position in range(len(order)):
            i = order[uint64(position)]
            if not has_room(rows, i):
                return n, logged, True
            upcoming = fetch(rows, order, position)
            fetch_target(rows, targets, order, position)
            if penalty is not None:
                catch_up_row(penalty, rows, i, w, active, n)
            if scores is not None:
                write_scores(rows, i, planes, n, scores)
            norm = squared_norm(rows, i) + planes.constant  # compiled away if the rule ignores it
            observe(rule, n, norm)
            subproblems = begin(scheme, rows, i, upcoming, w)
            c = -1
            while True:
                c += 1
                if penalty is None and lag is None:  # those two need every subproblem
                    c = next_problem(scheme, rule, c, b)
                if c >= subproblems:
                    break
                if subproblems > 1 and not active[c]:
                    continue
                plane, rival, y, s = subproblem(scheme, c, targets[i], rows, i, w, b)
                if not math.isfinite(s):
                    return n, logged, False
                if penalty is not None:
                    decay(penalty, rows, i, w, plane, subproblems < len(w))
                signal = error(rule, y, s)
                if lag is not None:
                    if lead(scheme, c, targets[i], y, scores, i) <= 0:
                        lag[0] += signal == 0
                    elif y * s <= 0:
                        lag[0] -= 1
                if signal == 0:
                    continue
                tally[epoch, c, LOSS] += max(0.0, -y * s)
                tally[epoch, c, SQUARED_ERROR] += signal * signal
                weight = class_weight(scheme, c, targets[i], y) * (
                    sample_weight[i] if len(sample_weight) else 1.0
                )
                if weight == 0:
                    continue
                step = weight * rate(rule, n, s, norm) * signal
                rivals = rivals_of(scheme, rule, plane, b)
                new_score = move(rows, i, planes, plane, step, n)
                for r in range(rivals):
                    new_score -= move(
                        rows, i, planes, nth_rival(scheme, r, rival), -step / rivals, n
                    )
                if not math.isfinite(new_score):
                    return n, logged, False
                tally[epoch, c, UPDATES] += 1
                clean = False
                if log is not None:
                    line = log[logged]
                    line[TIME], line[ROW], line[PLANE], line[STEP], line[SCORE] = n, i, c, step, s
                    logged += 1
            n += 1
            if penalty is not None:
                clip(penalty, rows, i, w, active, n)
            if lag is not None:
                lag[0] = max(lag[0], 0)
                if lag[0] >= MOST_LAG:
                    break
            if log is not None:  # noqa: SIM102
                if logged + subproblems > len(log):
                    break
        if clean and penalty is None:
            break
    if penalty is not None:
        for j in range(len(penalty.settled)):
            catch_up(penalty, w, active, j, n)
    return n, logged, True


run_strictly = Compiled(run.py_func, strict=True)  # it gives Python's result to the last bit


@compiled
def score_first(rows: Any, planes: Planes, n: int, scores: ndarray) -> None:
    """Set scores[0] to the first row's scores, as `run` would give them."""
    write_scores(rows, 0, planes, n, scores)
