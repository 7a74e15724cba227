"""From rows of any width to the page: which rows, which two directions, and what window."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from .._base.catalogue import ENGLISH, Language
from .._base.errors import InputError
from .._core.models.matrices import Matrix, is_sparse
from .style import short

MAX_POINTS = 1500
NAMED_POINTS = 20  # the most that are labelled
SHAPE = 4 / 3  # a window's width over its height
ITERATIONS = 40  # of the power method; a picture needs no more


def sample(count: int, most: int, keep: Sequence[int] | np.ndarray = ()) -> np.ndarray:
    """The rows to draw, in order: `most` of them at random, and all those in `keep`."""
    if not isinstance(most, int | np.integer) or most < 1:
        raise InputError(f"max_points must be an integer ≥ 1, not {most!r}.")
    if count <= most:
        return np.arange(count)
    drawn = np.random.default_rng(0).choice(count, most, replace=False)
    return np.union1d(drawn, np.asarray(keep, np.intp))


def sampling_note(shown: int, count: int) -> str:
    return f"\nA sample of {shown:,} of the {count:,} rows" if shown < count else ""


def axis_names(
    feature_names: Sequence[Any] | None, width: int, frame: Any = None, say: Language = ENGLISH
) -> list[str]:
    """The names of the first two features: those given, or else a data frame's, or else numbers."""
    if feature_names is not None and len(feature_names) != width:
        raise InputError(
            f"feature_names has {len(feature_names)} names, but X has {width} features."
        )
    names = getattr(frame, "columns", None) if feature_names is None else feature_names
    numbered = [say("feature", number=1), say("feature", number=2)][:width]
    if names is None or not all(isinstance(name, str) for name in names):
        return numbered
    names = list(names)[:2]
    if names == ["x1", "x2"][:width]:  # in the book x₁ is a row, and a feature is x⁽¹⁾
        return numbered
    return [short(name, 40) for name in names]


def row_name(i: int) -> str:
    """The book's name for row i, from x₁."""
    return "x" + str(i + 1).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def unit(w: np.ndarray) -> np.ndarray:
    """The vector scaled to length 1, unless it is zero."""
    if not w.any():
        return w
    w = w / np.abs(w).max()  # so that the squares neither overflow nor vanish
    return w / np.linalg.norm(w)


def main_direction(X: Matrix, besides: np.ndarray | None = None) -> np.ndarray:
    """The unit vector along which the rows vary most, at right angles to `besides`."""
    direction = np.zeros(X.shape[1])
    normal = direction if besides is None else unit(besides.astype(np.float64))
    # Of a sparse matrix, only the columns in use take part.
    used = np.union1d(np.flatnonzero(normal), X.indices) if is_sparse(X) else np.arange(X.shape[1])
    X, normal = X[:, used], normal[used]
    v = np.random.default_rng(0).standard_normal(len(used))
    for _ in range(ITERATIONS):  # the power method, on the covariance of the rows
        along = X @ unit(v - (v @ normal) * normal)
        v = unit(X.T @ unit(along - along.mean()))
    v -= (v @ normal) * normal
    if np.linalg.norm(v) > 1e-9:  # or else the rows vary along the normal alone
        direction[used] = unit(v) * np.sign(v[np.abs(v).argmax()])
    return direction


class Window(NamedTuple):
    """The rectangle that a picture shows, by its lower left and upper right corners."""

    low: np.ndarray
    high: np.ndarray
    to_scale: bool  # whether a right angle looks like one

    @staticmethod
    def around(points: np.ndarray, to_scale: bool = False) -> "Window":
        """A window that holds the points, with a border.

        It is to scale only if asked, and if that leaves the points a fair share of it.
        """
        low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
        centre = low / 2 + high / 2
        span = high - low
        fallback = span.max() or max(1.0, np.abs(centre).max())  # for an axis with no spread
        span = np.where(span > 0, span, fallback)
        span *= 1.6 if len(points) <= 10 else 1.12
        to_scale = to_scale and 1 / 3 < span[0] / span[1] < 4
        if to_scale:
            span = np.array([SHAPE, 1]) * max(span[0] / SHAPE, span[1])
        return Window(centre - span / 2, centre + span / 2, to_scale)

    def grid(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The x and the y of a lattice, each (size, size), and its nodes as (size², 2)."""
        x, y = np.meshgrid(*np.linspace(self.low, self.high, size).T)
        return x, y, np.column_stack([x.ravel(), y.ravel()])

    def show(self, ax: Axes) -> None:
        """Set the axes' limits to this window."""
        ax.set(xlim=(self.low[0], self.high[0]), ylim=(self.low[1], self.high[1]))
        if self.to_scale:
            ax.set_aspect("equal")
