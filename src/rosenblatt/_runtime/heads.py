"""Heads: from one row's features to its scores. `_models` has the same for whole matrices."""

import math
from collections.abc import Sequence

import numpy as np

from .._base.state import scattered_form
from .stored import (
    StoredKernel,
    StoredMatrix,
    StoredModel,
    StoredUpdates,
    StoredVotes,
    StoredWeights,
    mass_of,
)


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

    def weights_at(self, places: Sequence[int], plane: int) -> np.ndarray:
        """One hyperplane's weights for these features, before `unit`."""
        return self.w[places, plane]


class SparseHead(LinearHead):
    """A linear head in which each feature lists its planes and their weights."""

    def __init__(
        self, starts: np.ndarray, planes: np.ndarray, values: np.ndarray, b: np.ndarray, unit: float
    ) -> None:
        self.starts, self.planes, self.values, self.b, self.unit = starts, planes, values, b, unit

    @staticmethod
    def of(weights: StoredWeights) -> "SparseHead":
        """The head of the mean. A plane may be listed twice: for its weight, and for its lag."""
        w, sums = scattered_form(weights.w), scattered_form(weights.w_sums)
        places, values, b = w.places, w.values.astype(np.float64), weights.b
        if mass := mass_of(weights.seen - weights.since, weights.fade):
            b = b - np.asarray(weights.b_sums) / mass
            if np.array_equal(places, sums.places):
                values -= sums.values / mass
            else:
                places, values = (
                    np.append(places, sums.places),
                    np.append(values, -sums.values / mass),
                )
        planes, features = np.unravel_index(places.astype(np.int64), w.shape)
        order = np.argsort(features, kind="stable")
        starts = np.append(0, np.bincount(features, minlength=w.shape[1]).cumsum())
        return SparseHead(
            starts, planes[order].astype(np.int32), values[order].astype(w.dtype), b, weights.unit
        )

    def _entries(self, places: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Where these features' weights are, and how many each has."""
        features = np.fromiter(places, np.intp, len(places))
        firsts, sizes = self.starts[features], self.starts[features + 1] - self.starts[features]
        return np.repeat(firsts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum()), sizes

    def scores(self, places: Sequence[int], values: Sequence[float]) -> np.ndarray:
        entries, sizes = self._entries(places)
        terms = self.values[entries] * np.repeat(np.array(values, float), sizes)
        return (np.bincount(self.planes[entries], terms, len(self.b)) + self.b) * self.unit

    def weights_at(self, places: Sequence[int], plane: int) -> np.ndarray:
        entries, sizes = self._entries(places)
        own = self.values[entries] * (self.planes[entries] == plane)
        return np.bincount(np.repeat(np.arange(len(sizes)), sizes), own, len(sizes))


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
    if model.weights.sparse:
        return SparseHead.of(model.weights)
    w, b = model.weights.mean()
    linear = LinearHead(w.T, b, model.weights.unit)
    return KernelHead(model.kernel, linear, model.n_features).simplest() if model.kernel else linear
