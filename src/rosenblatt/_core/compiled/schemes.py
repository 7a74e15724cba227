"""How classes map to hyperplanes. Each row is part of one or more two-class subproblems."""

from typing import Any, NamedTuple

from numpy import inf, ndarray, uint64

from .compiler import by_type, inline
from .rows import dot, dot_all, preload
from .rules import error

RUN = 32  # planes that are passed over at once, if none of them needs a closer look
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
def next_problem(scheme: Any, rule: Any, c: int, b: ndarray) -> int:
    """The first subproblem from c on that may need an update, or their number if none does."""
    return c


@by_type
def rivals_of(scheme: Any, rule: Any, target: int, b: ndarray) -> int:
    """Find the planes that share what an update subtracts, and return how many they are."""
    return 0


@by_type
def nth_rival(scheme: Any, r: int, best: int) -> int:
    """One of those planes. The first is the `best` rival."""
    return best


@inline
def any_above(dots: ndarray, b: ndarray, first: int, stop: int, floor: float) -> bool:
    """Whether one of these planes scores above the floor, or NaN. This loop is vectorised."""
    found = False
    for k in range(uint64(first), uint64(stop)):
        found |= not dots[k] + b[k] <= floor
    return found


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

    def next_problem(self, rule: Any, c: int, b: ndarray) -> int:
        while c % RUN == 0 and c + RUN <= len(b):
            found = False
            for k in range(uint64(c), uint64(c + RUN)):  # this loop is vectorised
                score = self.dots[k] + b[k]
                found |= (error(rule, self.signs[k], score) != 0) | (not abs(score) < inf)
            if found:
                break
            c += RUN
        return c

    def class_weight(self, c: int, target: int, y: float) -> float:
        return self.class_weights[c] if y > 0 else 1.0


class Joint(NamedTuple):
    """The true class against its best rival, the first of equals.

    With room for several `rivals`, the best of those that are inside the margin share the step.
    """

    class_weights: ndarray
    dots: ndarray
    chosen: ndarray  # the planes to score
    rivals: ndarray  # the best first

    def begin(self, rows: Any, i: int, upcoming: int, w: ndarray) -> int:
        dot_all(rows, i, upcoming, w, self.chosen, self.dots)
        return 1

    def subproblem(
        self, c: int, target: int, rows: Any, i: int, w: ndarray, b: ndarray
    ) -> tuple[int, int, float, float]:
        rival = 1 if target == 0 else 0
        best = self.dots[rival] + b[rival]
        for first in range(0, len(b), RUN):
            stop = min(first + RUN, len(b))
            if not first or any_above(self.dots, b, first, stop, best):
                for k in range(first, stop):
                    score = self.dots[k] + b[k]
                    if k != target and (score > best or score != score):  # a NaN must be seen
                        rival, best = k, score
        return int(target), rival, 1.0, (self.dots[target] + b[target]) - best

    def rivals_of(self, rule: Any, target: int, b: ndarray) -> int:
        rivals, dots = self.rivals, self.dots
        if len(rivals) == 1:
            return 1
        count, floor, own = 0, -inf, dots[target] + b[target]
        for first in range(0, len(b), RUN):
            stop = min(first + RUN, len(b))
            if first and not any_above(dots, b, first, stop, floor):
                continue
            for k in range(first, stop):
                score = dots[k] + b[k]
                if k == target or score <= floor:
                    continue
                if error(rule, 1.0, own - score) == 0:  # it is outside the margin
                    floor = score
                    continue
                count = min(count + 1, len(rivals))
                place = count - 1
                while place and dots[rivals[place - 1]] + b[rivals[place - 1]] < score:
                    rivals[place] = rivals[place - 1]
                    place -= 1
                rivals[place] = k
                if count == len(rivals):
                    floor = dots[rivals[count - 1]] + b[rivals[count - 1]]
        return count

    def nth_rival(self, r: int, best: int) -> int:
        return self.rivals[r] if r else best

    def lead(self, c: int, target: int, y: float, scores: ndarray, i: int) -> float:
        best = scores[i, 1 if target == 0 else 0]
        for k in range(len(self.dots)):
            if k != target:
                best = max(best, scores[i, k])
        return scores[i, target] - best
