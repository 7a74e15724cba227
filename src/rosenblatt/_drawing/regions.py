"""Where a score is positive and where it is zero, as outlines."""

from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from .style import INK, colour

TINT = 0.12  # a region's opacity


def zero_lines(x: np.ndarray, y: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
    """The polylines, each (n, 2), on which a lattice's scores are zero.

    For a linear score they are exact on any lattice.
    """
    generator = contour_generator(x, y, scores.reshape(x.shape), line_type="Separate")
    return list(map(np.asarray, generator.lines(0)))


def positive_region(x: np.ndarray, y: np.ndarray, scores: np.ndarray) -> Path:
    """The outline of the region in which a lattice's scores are positive."""
    generator = contour_generator(x, y, scores.reshape(x.shape), fill_type="OuterCode")
    outlines: Any = generator.filled(0, np.inf)
    return Path.make_compound_path(*map(Path, *outlines))


def shade(ax: Axes, x: np.ndarray, y: np.ndarray, scores: np.ndarray, k: int) -> PathPatch:
    """Tint the region of positive scores in class k's colour."""
    patch = PathPatch(positive_region(x, y, scores), facecolor=colour(k), alpha=TINT, linewidth=0)
    ax.add_artist(patch)
    return patch


def outline(ax: Axes, lines: list[np.ndarray], **style: Any) -> LineCollection:
    """Draw polylines, by default in the style of a boundary."""
    usual: dict[str, Any] = {"color": INK, "linewidth": 1.8, "zorder": 3.5}
    drawn = LineCollection(lines, **usual | style)
    ax.add_collection(drawn, autolim=False)
    return drawn
