"""Exact line searches on the error count, after Li and Lin (2007)."""

import math
import time

import numpy as np

from ..models.linear import products
from ..models.matrices import Matrix, dense, squared_norms

PATIENCE = 25  # searches without progress before a kick
GAP = 1e-9  # crossings closer than this, relatively, leave no room that survives rounding
SLACK = 0.3  # a kick may cost this many errors, times the root of the record
WIDEST = 200  # the most features in a direction
SAMPLE = 2000  # rows that estimate each feature's scale


def refine(
    X: Matrix,
    positive: np.ndarray,
    start: np.ndarray,
    fit_intercept: bool,
    searches: int,
    generator: np.random.Generator,
    deadline: float = math.inf,
) -> np.ndarray:
    """Search from `start` along random directions, and return a ŵ with no more errors.

    After many searches without progress comes a kick: a move that may cost a few errors.
    """
    signs = np.where(positive, 1.0, -1.0)
    directions = Directions(X, fit_intercept, generator)

    def margins_of(weights: np.ndarray) -> np.ndarray:
        return signs * (products(X, weights[None, :-1])[:, 0] + weights[-1])

    def errors_of(margins: np.ndarray) -> int:
        return int(np.count_nonzero((margins < 0) | ((margins == 0) & ~positive)))

    best = weights = start
    margins = margins_of(weights)
    record = errors = errors_of(margins)
    if not record:
        return best
    stale = 0
    for _ in range(searches):
        direction = directions.draw(margins)
        slopes = margins_of(direction)
        kick = stale >= PATIENCE
        slack = 1 + int(generator.exponential(SLACK * record**0.5)) if kick else 0
        moved = weights + line_search(margins, slopes, slack, generator) * direction
        moved_margins = margins_of(moved)
        moved_errors = errors_of(moved_margins)
        stale = 0 if kick or moved_errors < errors else stale + 1
        if moved_errors <= errors + slack and np.isfinite(moved_margins).all():
            weights, margins, errors = moved, moved_margins, moved_errors
        if errors < record:
            best, record = weights, errors
        if not record or time.monotonic() > deadline:
            break
    return best


def line_search(
    margins: np.ndarray, slopes: np.ndarray, slack: int, generator: np.random.Generator
) -> float:
    """The t in the middle of an interval where margins + t·slopes has the fewest negatives.

    Of the intervals within `slack` errors of the best, one is taken at random.
    """
    moving = np.abs(slopes) > GAP * np.abs(slopes).max()
    if not moving.any():
        return 0.0
    crossings = -margins[moving] / slopes[moving]
    order = np.argsort(crossings)
    reach = max(np.abs(crossings).max(), 1.0)
    edges = np.concatenate([[-3 * reach], crossings[order], [3 * reach]])
    # Each interval's errors, less those of the first. A row with a rising margin becomes right.
    changes = np.concatenate([[0], np.cumsum(-np.sign(slopes[moving][order]))])
    too_narrow = np.diff(edges) <= GAP * (np.abs(edges[1:]) + np.median(np.abs(crossings)))
    changes[too_narrow] = np.inf
    good = np.flatnonzero(changes <= changes.min() + slack)
    chosen = good[generator.integers(len(good))]
    return float(edges[chosen] + edges[chosen + 1]) / 2


class Directions:
    """Random directions in standardised coordinates, along one feature or many.

    Most are made to hold the nearest right rows in place. Those rows are what blocks a search.
    """

    def __init__(self, X: Matrix, fit_intercept: bool, generator: np.random.Generator) -> None:
        self.X, self.generator = X, generator
        self.constant = int(fit_intercept)
        sample = X[generator.permutation(X.shape[0])[:SAMPLE]].astype(np.float64)
        self.centre = np.asarray(sample.mean(axis=0)).ravel() * self.constant
        squares = squared_norms(sample.T) / sample.shape[0]
        spread = np.sqrt(np.maximum(squares - self.centre**2, 0))
        self.varied = np.flatnonzero(spread > 1e-7 * np.abs(self.centre))
        self.spread = spread

    def draw(self, margins: np.ndarray) -> np.ndarray:
        """A direction for ŵ, in the features' original units."""
        generator = self.generator
        most = min(len(self.varied), WIDEST)
        # Take one feature, or a random number of them, or (half of the time) as many as possible.
        count = int(generator.choice([min(1, most), int(generator.integers(most + 1)), most, most]))
        columns = generator.choice(self.varied, count, replace=False)
        direction = generator.normal(size=count + 1)
        direction[-1] *= self.constant
        n_held = generator.integers(max(1, count + self.constant))
        if n_held:  # make it orthogonal to so many of the nearest right rows
            jitter = generator.uniform(0.5, 1, len(margins))
            near = np.argsort(np.where(margins > 0, margins, np.inf) * jitter)[:n_held]
            rows = (dense(self.X[near][:, columns]) - self.centre[columns]) / self.spread[columns]
            basis = np.linalg.qr(np.column_stack([rows, np.full(len(near), self.constant)]).T)[0]
            direction -= basis @ (basis.T @ direction)
        unscaled = np.zeros(len(self.centre) + 1)
        unscaled[columns] = direction[:-1] / self.spread[columns]
        unscaled[-1] = (direction[-1] - unscaled[:-1] @ self.centre) * self.constant
        return unscaled
