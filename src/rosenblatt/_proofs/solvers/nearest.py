"""The point of the signed rows' convex hull that is nearest the origin, in floating point.

Minimise ‖Σ λ·z‖² + (1 − Σ λ)² over λ ≥ 0. With w = Σ λ·z and level = 1 − Σ λ, at the optimum
every row has z·w ≥ level. So either w = 0, and λ shows that the classes' hulls meet, or w is the
maximum-margin hyperplane. Only a small working set is solved; each round adds its worst violators.
"""

import time
from dataclasses import dataclass

import numpy as np

from ..._core.models.matrices import dense
from ..inputs.frame import PointFrame
from .active_set import Factorisation, descend

ZERO = 1e-13  # a ‖w‖ below this is rounding, as rows have a norm near 1
PRECISION = 1e-11  # of the optimum, relative to the level
ENOUGH = 0.05  # of the maximum margin, for a verdict: room for a certificate to survive rounding
POOL = 32  # one row in this many, the worst, is watched between two passes over them all
TURNS = 200  # the most rows that are brought in between two looks at the clock
TURN_WORK = 10**8  # the most work between two looks; a turn costs the working set's size²
STALLS = 6  # rounds without progress before floats give up
ROUNDS, ROUNDS_PER_DIMENSION = 200, 20  # these limit the rounds in all, so that an end is certain


@dataclass
class Proposal:
    """What floats suggest, in a frame's coordinates. Nothing in it is proven yet."""

    outcome: str  # "apart", "meet", "stalled" or "late"
    rows: np.ndarray  # the working set
    lam: np.ndarray  # λ for each of those rows
    w: np.ndarray
    b: float
    level: float
    close: np.ndarray | None = None  # if apart, the rows that are nearest to the hyperplane


def nearest(frame: PointFrame, enough: float, deadline: float) -> Proposal:
    """Search for the nearest point. It ends "apart" once every row has z·w ≥ enough·level."""
    signs = frame.points.signs
    dimension = len(frame.columns) + 1
    intake = min(max(3 * dimension, 64), 600)  # the most newcomers in a round
    spread = np.linspace(0, len(signs) - 1, min(intake, len(signs))).astype(np.intp)
    newcomers = np.unique([*spread, signs.argmax(), signs.argmin()])
    state = Proposal("late", newcomers[:0], np.empty(0), np.zeros(dimension), 0.0, 1.0)
    L = np.empty((0, 0))  # the Cholesky factor for the working set
    least_norm, stalls = np.inf, 0
    visited: set[int] = set()
    pool_size = min(len(signs) // POOL, 2**22 // dimension)
    pool, pool_Z = newcomers[:0], None
    for _ in range(ROUNDS + ROUNDS_PER_DIMENSION * min(dimension, len(signs))):
        if time.monotonic() >= deadline:
            return state
        L = _solve(frame, state, newcomers, L, deadline)
        norm = float(np.linalg.norm(state.w))
        if norm < ZERO and len(state.rows) > (1 if frame.balanced else 0):
            state.outcome = "meet"
            break

        # In exact arithmetic no set of rows recurs, so a gain on one that does is only rounding.
        members = hash(frozenset(state.rows.tolist()))
        has_gained = norm < least_norm * (1 - 1e-14) and members not in visited
        stalls = 0 if has_gained else stalls + 1
        least_norm = min(least_norm, norm)
        visited.add(members)

        # Look for rows below the floor: first in the pool, which is cheap, and then among all.
        rounding = 4e-15 * norm * (enough == 1)  # allowed only in a search for the maximum margin
        floor = state.level * min(enough, 1 - 10 * PRECISION) - rounding
        if pool_Z is not None and not stalls:
            margins = pool_Z @ state.w + state.b * signs[pool]
            if margins.min() < floor:
                newcomers = np.setdiff1d(pool[_lowest(margins, intake, state.level)], state.rows)
                continue
        margins = frame.margins(state.w, state.b)
        if margins.min() >= floor > 0:
            state.outcome = "apart"
            state.close = _lowest(margins, intake, np.inf)
            break
        if stalls >= STALLS or not np.isfinite(norm):
            state.outcome = "stalled"
            break
        if pool_size > 4 * intake:
            pool = np.sort(np.argpartition(margins, pool_size)[:pool_size])
            pool_Z = frame.rows(pool)
        margins[state.rows] = np.inf
        newcomers = _lowest(margins, intake, state.level)
    else:
        state.outcome = "stalled"
    return state


def _lowest(margins: np.ndarray, count: int, level: float) -> np.ndarray:
    """The rows with the lowest margins below `level`: at most `count`, in no order."""
    rows = np.flatnonzero(margins < level)
    return rows[np.argpartition(margins[rows], count)[:count]] if len(rows) > count else rows


def _solve(
    frame: PointFrame, state: Proposal, newcomers: np.ndarray, L: np.ndarray, deadline: float
) -> np.ndarray:
    """Move `state` to the optimum over its own rows and the newcomers. Returns its new factor."""
    rows = np.concatenate([state.rows, newcomers])
    held = len(state.rows)
    Z = frame.rows(rows)
    y = frame.points.signs[rows] * frame.balanced  # zeros, unless the classes must weigh the same
    G = np.ascontiguousarray(dense(Z @ Z.T))
    G += 1 + np.outer(y, y) if frame.balanced else 1
    room = min(len(rows), frame.points.width + 1 + frame.points.constant)
    factor = Factorisation(np.zeros((room, room)), np.arange(room), np.array([held]))
    factor.L[:held, :held] = L
    lam = np.pad(state.lam, (0, len(newcomers)))
    scratch = np.empty((3, len(rows)))
    turns = min(TURNS, 1 + TURN_WORK // len(rows) ** 2)
    for _ in range(4 + 4 * len(rows) // turns):
        gradient = state.level - Z @ state.w - state.b * y
        delta = np.zeros(len(rows))  # `descend` writes the change in λ here
        tolerance = PRECISION * abs(state.level) + 1e-15 * float(np.linalg.norm(state.w))
        if np.where(lam > 0, np.abs(gradient), gradient).max() <= tolerance:
            break
        state.b += descend(G, gradient, y, lam, delta, factor, scratch, tolerance, turns)
        state.w = state.w + Z.T @ delta
        state.level = state.level - delta.sum()
        if time.monotonic() >= deadline or np.linalg.norm(state.w) < ZERO / 100:
            break
    members = factor.members[: factor.size[0]]
    state.rows, state.lam = rows[members], lam[members]
    return factor.L[: len(members), : len(members)]
