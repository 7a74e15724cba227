"""How classes map to hyperplanes. Each row is part of one or more two-class subproblems."""

from typing import Any, NamedTuple

from numpy import ndarray

from .compiler import by_type
from .rows import dot, dot_all, preload

NOBODY = -1  # in place of a plane to subtract from, when there is none


@by_type
def begin(scheme: Any, rows: Any, i: int, upcoming: int, w: ndarray) -> int:
    """Score row i, and return its number of subproblems."""
    raise NotImplementedError


@by_type
def subproblem(
    scheme: Any, c: int, target: int, rows: Any, i: int, w: ndarray, b: ndarray
) -> tuple[int, int, float, float]:
    """Subproblem c of a row: the plane to add to, the one to subtract from, y and s."""
    raise NotImplementedError


@by_type
def class_weight(scheme: Any, c: int, target: int, y: float) -> float:
    """The class weight of an update in subproblem c."""
    return scheme.class_weights[target]


@by_type
def lead(scheme: Any, c: int, target: int, y: float, scores: Any, i: int) -> float:
    """y·s in subproblem c, for a row whose hyperplanes have given it scores[i]."""
    return y * scores[i, c]


class Binary(NamedTuple):
    """One hyperplane; class 1 is positive."""

    class_weights: ndarray

    def begin(self, rows: Any, i: int, upcoming: int, w: ndarray) -> int:
        preload(rows, upcoming, w, 0, 1)
        return 1

    def subproblem(
        self, c: int, target: int, rows: Any, i: int, w: ndarray, b: ndarray
    ) -> tuple[int, int, float, float]:
        return 0, NOBODY, 2.0 * target - 1.0, dot(rows, i, w, 0) + b[0]


class OneVsRest(NamedTuple):
    """One independent problem per class."""

    class_weights: ndarray
    dots: ndarray
    chosen: ndarray  # the planes to score

    def begin(self, rows: Any, i: int, upcoming: int, w: ndarray) -> int:
        dot_all(rows, i, upcoming, w, self.chosen, self.dots)
        return len(self.dots)

    def subproblem(
        self, c: int, target: int, rows: Any, i: int, w: ndarray, b: ndarray
    ) -> tuple[int, int, float, float]:
        return c, NOBODY, 1.0 if c == target else -1.0, self.dots[c] + b[c]

    def class_weight(self, c: int, target: int, y: float) -> float:
        # As in scikit-learn, "the rest" weighs 1.
        return self.class_weights[c] if y > 0 else 1.0


class EachLabel(NamedTuple):
    """One independent problem per label, in which y is +1 if the row has that label."""

    class_weights: ndarray
    dots: ndarray
    chosen: ndarray  # the planes to score
    signs: ndarray  # the present row's y, by label
    starts: ndarray  # these two are the batch's `LabelSets`
    labels: ndarray

    def begin(self, rows: Any, i: int, upcoming: int, w: ndarray) -> int:
        dot_all(rows, i, upcoming, w, self.chosen, self.dots)
        for c in range(len(self.signs)):
            self.signs[c] = -1.0
        for entry in range(self.starts[i], self.starts[i + 1]):
            self.signs[self.labels[entry]] = 1.0
        return len(self.dots)

    def subproblem(
        self, c: int, target: int, rows: Any, i: int, w: ndarray, b: ndarray
    ) -> tuple[int, int, float, float]:
        return c, NOBODY, self.signs[c], self.dots[c] + b[c]

    def class_weight(self, c: int, target: int, y: float) -> float:
        return self.class_weights[c] if y > 0 else 1.0


class Joint(NamedTuple):
    """The true class against its best rival, the first of equals."""

    class_weights: ndarray
    dots: ndarray
    chosen: ndarray  # the planes to score

    def begin(self, rows: Any, i: int, upcoming: int, w: ndarray) -> int:
        dot_all(rows, i, upcoming, w, self.chosen, self.dots)
        return 1

    def subproblem(
        self, c: int, target: int, rows: Any, i: int, w: ndarray, b: ndarray
    ) -> tuple[int, int, float, float]:
        rival = 1 if target == 0 else 0
        best = self.dots[rival] + b[rival]
        for k in range(len(b)):
            score = self.dots[k] + b[k]
            if k != target and (score > best or score != score):  # a NaN wins, so that it is seen
                rival, best = k, score
        return int(target), rival, 1.0, (self.dots[target] + b[target]) - best

    def lead(self, c: int, target: int, y: float, scores: ndarray, i: int) -> float:
        best = scores[i, 1 if target == 0 else 0]
        for k in range(len(self.dots)):
            if k != target:
                best = max(best, scores[i, k])
        return scores[i, target] - best
