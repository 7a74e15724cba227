"""Heads: from one row's features to its scores. `_models` has the same for whole matrices."""

import math
from collections.abc import Sequence

import numpy as np

from .stored import StoredKernel, StoredMatrix, StoredModel, StoredUpdates, StoredVotes


class Head:
    """Gives a row a score for each hyperplane: one for two classes, and else one for each class."""

    def scores(self, places: Sequence[int], values: Sequence[float]) -> np.ndarray:
        """The scores of the row that has these values at these places, and zero elsewhere."""
        raise NotImplementedError


class LinearHead(Head):
    """A head whose scores are unit·(x·w + b). `w` has a row for each feature."""

    def __init__(self, w: np.ndarray, b: np.ndarray, unit: float) -> None:
        self.w, self.b, self.unit = w, b, unit

    def scores(self, places: Sequence[int], values: Sequence[float]) -> np.ndarray:
        w = self.w
        rows = np.fromiter(places, np.intp, len(places))
        # `take` is faster, but would copy the whole of a `w` that is not contiguous.
        chosen = w.take(rows, 0) if w.flags.c_contiguous else w[rows]
        scores = np.fromiter(values, float, len(values)).dot(chosen) + self.b
        return scores if self.unit == 1 else scores * self.unit


class StoredRows:
    """Training rows that a model keeps, dense or as CSR's three arrays."""

    def __init__(self, matrix: StoredMatrix) -> None:
        self.count, self.width = matrix.shape
        self.dense = None
        if isinstance(matrix, np.ndarray):
            self.dense = matrix.astype(np.float64)
        else:
            self.values, self.columns, starts, _ = matrix
            self.owners = np.repeat(np.arange(self.count), np.diff(starts))  # each entry's vector

    def times(self, x: np.ndarray) -> np.ndarray:
        """Each vector's inner product with x."""
        if self.dense is not None:
            return self.dense @ x
        return np.bincount(self.owners, self.values * x[self.columns], self.count)

    def combined(self, factors: np.ndarray) -> np.ndarray:
        """The sum of the vectors, each times its factor."""
        if self.dense is not None:
            return factors @ self.dense
        return np.bincount(self.columns, self.values * factors[self.owners], self.width)

    def centre(self) -> np.ndarray | float:
        """Move dense vectors to their mean, and return it. Distances then lose no precision."""
        if self.dense is None or not self.count:
            return 0.0
        mean = self.dense.mean(axis=0)
        self.dense -= mean
        return mean

    def squared_norms(self) -> np.ndarray:
        if self.dense is not None:
            return np.einsum("ij,ij->i", self.dense, self.dense)
        return np.bincount(self.owners, np.square(self.values, dtype=float), self.count)


class KernelHead(Head):
    """A linear head on the kernel's values at the support vectors."""

    def __init__(self, kernel: StoredKernel, linear: LinearHead, width: int) -> None:
        self.name, self.gamma, self.degree, self.coef0, vectors, self.support, _ = kernel
        self.vectors = StoredRows(vectors)
        self.linear, self.width = linear, width
        if self.name == "rbf":
            self.mean = self.vectors.centre()
            self.norms = self.vectors.squared_norms()  # of the centred vectors

    def scores(self, places: Sequence[int], values: Sequence[float]) -> np.ndarray:
        x = _dense_row(places, values, self.width)
        if self.name == "precomputed":
            kernel = x[self.support]
        elif self.name == "poly":
            kernel = (self.gamma * self.vectors.times(x) + self.coef0) ** self.degree
        else:
            x -= self.mean
            distances = self.norms - 2 * self.vectors.times(x) + x @ x
            kernel = np.exp(-self.gamma * np.maximum(distances, 0))
        return (kernel @ self.linear.w + self.linear.b) * self.linear.unit

    def simplest(self) -> Head:
        """The cheapest head that gives the same scores.

        With the linear kernel, the support vectors add up to one hyperplane.
        """
        if self.name != "linear":
            return self
        w = np.column_stack([self.vectors.combined(alphas) for alphas in self.linear.w.T])
        return LinearHead(w, self.linear.b, self.linear.unit)


# A run of updates: some training rows, which of them each update added, and by what factor.
_Run = tuple[StoredRows, np.ndarray, np.ndarray]


class VotedHead(Head):
    """The voted perceptron's head.

    Each weight vector of the run votes sign(s), weighted by the rows that it survived.
    """

    def __init__(self, votes: StoredVotes, seen: int, width: int) -> None:
        self.constant, self.seen, self.width = votes.constant, seen, width
        self.planes = list(map(self._plane, votes.updates, votes.born))

    def _plane(
        self, updates: list[StoredUpdates], born: int
    ) -> tuple[float, np.ndarray, list[_Run]]:
        """The vote before its first update, each update's survival, and the runs of updates."""
        runs = [(StoredRows(run.vectors), run.rows, run.steps) for run in updates]
        times = np.concatenate([*(run.times for run in updates), [self.seen]]).astype(np.float64)
        # Time before a late class came counts against it; then its zero vector votes +1.
        return times[0] - 2 * born, np.diff(times), runs

    def scores(self, places: Sequence[int], values: Sequence[float]) -> np.ndarray:
        x = _dense_row(places, values, self.width)
        votes = []
        for first_vote, survival, runs in self.planes:
            changes = [
                (vectors.times(x)[rows] + self.constant) * steps for vectors, rows, steps in runs
            ]
            path = np.cumsum(np.concatenate([np.empty(0), *changes]))  # x's score after each update
            vote = first_vote + np.where(path >= 0, survival, -survival).sum()
            votes.append(vote if np.isfinite(path[-1:]).all() else math.nan)
        return np.array(votes) / max(self.seen, 1)


def _dense_row(places: Sequence[int], values: Sequence[float], width: int) -> np.ndarray:
    x = np.zeros(width)
    x[places] = values
    return x


def head_of(model: StoredModel) -> Head:
    if model.votes:
        return VotedHead(model.votes, model.weights.seen, model.n_features)
    w, b = model.weights.mean()
    linear = LinearHead(w.T, b, model.weights.unit)
    return KernelHead(model.kernel, linear, model.n_features).simplest() if model.kernel else linear
