"""The voted perceptron, kept as its list of updates instead of its list of weight vectors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .base import Model
from .matrices import Index, Matrix, csr, dense, is_sparse, require_finite, slices, spread, stack
from .weights import Weights, plane_map

BLOCK = 1024  # the updates that are scored at a time, against a quarter as many rows


@dataclass(eq=False)
class Updates:
    """Some consecutive updates of one plane. Update u adds steps[u] times vectors[rows[u]]."""

    times: np.ndarray  # the rows seen before each
    steps: np.ndarray
    rows: np.ndarray
    vectors: Matrix

    def joined(self, later: "Updates") -> "Updates":
        return Updates(
            np.concatenate([self.times, later.times]),
            np.concatenate([self.steps, later.steps]),
            np.concatenate([self.rows, later.rows + self.vectors.shape[0]]),
            stack([self.vectors, later.vectors]),
        )


@dataclass(eq=False, kw_only=True)
class VotedModel(Model):
    """A model in which every weight vector of the run votes, as often as the rows it survived."""

    updates: list[list[Updates]]  # per plane, in order
    born: list[int]  # per plane: the rows seen before it existed
    constant: float  # 1 with an intercept, else 0

    def extend(self, plane: int, updates: Updates) -> None:
        """Add a plane's latest updates."""
        runs = [*self.updates[plane], updates]
        # Joining runs of like length keeps them few, at a logarithmic cost per update.
        while len(runs) > 1 and len(runs[-2].times) <= 2 * len(runs[-1].times):
            runs[-2:] = [runs[-2].joined(runs[-1])]
        self.updates[plane] = runs  # a new list, as another thread may be reading the old one

    def raw_scores(self, X: Matrix) -> np.ndarray:
        """Σ survival·sign(s) over each plane's weight vectors, as a share of all rows seen."""
        require_finite(X)
        # Another thread may be training. Read in this order, no update is later than `seen`.
        updates = list(self.updates)
        seen = self.weights.seen
        votes = np.zeros((X.shape[0], len(updates)))
        for plane, runs in enumerate(updates):
            times = np.concatenate([*(run.times for run in runs), [seen]])
            survival = np.diff(times).astype(np.float64)  # the rows from each update to the next
            done = 0  # the updates in the earlier runs
            # Time before a late class came counts against it; then its zero vector votes +1.
            votes[:, plane] = times[0] - 2 * self.born[plane]
            scores = np.zeros(X.shape[0])
            for run in runs:
                for chunk in slices(len(run.times), BLOCK):
                    vectors = run.vectors[run.rows[chunk]].T.astype(np.float64)
                    vectors = csr(vectors) if is_sparse(X) else dense(vectors)
                    weights = survival[done + chunk.start : done + chunk.stop]
                    for rows in slices(X.shape[0], BLOCK // 4):
                        # Each update's change to a row's score, summed into the score after it.
                        path = (dense(X[rows] @ vectors) + self.constant) * run.steps[chunk]
                        path[:, 0] += scores[rows]
                        np.cumsum(path, axis=1, out=path)
                        scores[rows] = path[:, -1]
                        votes_for = (path >= 0) @ weights
                        votes[rows, plane] += 2 * votes_for - weights.sum()  # less those against
                done += len(run.times)
            votes[~np.isfinite(scores), plane] = np.nan
        return votes / max(seen, 1)

    def with_weights(self, weights: Weights) -> Self:
        return replace(super().with_weights(weights), updates=list(self.updates))

    def widened(self, places: Index, width: int) -> Self:
        model = super().widened(places, width)
        model.updates = [
            [replace(run, vectors=spread(run.vectors, places, width)) for run in runs]
            for runs in self.updates
        ]
        return model

    def with_classes(self, classes: np.ndarray) -> Self:
        model = super().with_classes(classes)
        sources, signs = plane_map(self.classes, classes)
        pairs = list(zip(sources, signs, strict=True))  # a sign of 0 marks a new plane
        model.born = [self.born[source] if sign else self.weights.seen for source, sign in pairs]
        model.updates = [
            [
                Updates(run.times, run.steps * sign, run.rows, run.vectors)
                for run in (self.updates[source] if sign else [])
            ]
            for source, sign in pairs
        ]
        return model
