"""The look that all pictures share, and users' text made safe for Matplotlib."""

import functools
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.transforms import Bbox, ScaledTranslation

from .._base.text import printable

# Okabe and Ito's colours. 7 and 9 are coprime, so 63 classes differ in colour or in marker.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#666666")
MARKERS = "o^sDvPX<*"
INK, GREY = "#1a1a1a", "#777777"
NAMED_CLASSES = 30  # the most in a legend
_CJK = (
    *("Noto Sans CJK SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC", "SimHei"),
    *("Hiragino Sans GB", "WenQuanYi Micro Hei", "Noto Sans CJK JP", "Arial Unicode MS"),
)

Key = list[tuple[Artist, str]]  # a legend's artists and their names


@functools.cache
def _fallback() -> list[str]:
    """The first installed font that has Chinese, in a list that is empty if there is none."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _CJK if name in installed][:1]


def plain() -> dict[str, Any]:
    """Text properties under which `$` is a dollar sign and Chinese has glyphs."""
    return {
        "parse_math": False,
        "usetex": False,
        "fontfamily": [*rcParams["font.family"], *_fallback()],
    }


def _widths(text: str) -> list[int]:
    """The columns that each character takes."""
    return [2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text]


def short(value: Any, limit: int = 26) -> str:
    """The value as text of at most `limit` columns, where a Chinese character takes two."""
    text = printable(value)
    fits = int((np.cumsum(_widths(text)) <= limit).sum())
    return text if fits == len(text) else text[: fits - 1] + "…"


def axes(ax: Axes | None) -> Axes:
    """The axes that the caller gave, or else those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # a report brings its own axes, and must not start a backend

    return pyplot.subplots(figsize=(6.4, 5.4), layout="constrained")[1]


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def dot_size(count: int) -> float:
    """The area of each dot in a picture of so many points."""
    return float(np.clip(260 / count**0.5, 9, 70))


def scatter(ax: Axes, points: np.ndarray, targets: np.ndarray, names: Sequence[Any]) -> Key:
    """Draw each class's points in its colour and marker. The key is empty if they are many."""
    size = dot_size(len(points))
    key: Key = []
    looks = len(COLOURS) * len(MARKERS)
    for k, name in enumerate(names[:looks]):
        style: dict[str, Any] = {"color": colour(k), "marker": MARKERS[k % len(MARKERS)]}
        x, y = points[targets % looks == k].T
        dots = ax.scatter(x, y, s=size, linewidths=0, zorder=3, **style)
        key.append((dots, short(name)))
    return key if len(key) <= NAMED_CLASSES else []


def rings(
    ax: Axes, points: np.ndarray, size: float, marker: str = "o", edge: str = INK
) -> PathCollection:
    """Draw a ring around each of these points, whose dots have this size."""
    width = 1.2 if size > 30 or len(points) <= 20 else 0.6
    style: dict[str, Any] = {"marker": marker, "facecolors": "none", "edgecolors": edge}
    style["alpha"] = 1 if len(points) <= 60 else 0.4  # or a crowd of them hides the points
    return ax.scatter(points[:, 0], points[:, 1], s=3.2 * size, linewidths=width, zorder=4, **style)


def name_points(ax: Axes, points: np.ndarray, names: Sequence[str]) -> None:
    """Label the points, once the axes have their limits. Those that coincide share one label."""
    together: dict[tuple[float, float], list[str]] = {}
    for (x, y), name in zip(points.tolist(), names, strict=True):
        together.setdefault((x, y), []).append(name)
    corner, far_corner = np.transpose([ax.get_xlim(), ax.get_ylim()])
    # The axes' size, the spots and the boxes are in typographic points, of which an inch has 72.
    size = 0.8 * np.array(ax.get_position().size) * ax.figure.bbox.size * 72 / ax.figure.dpi
    spots = (np.array(list(together)) - corner) / (far_corner - corner) * size
    taken = [Bbox.from_bounds(x - 6, y - 6, 12, 12) for x, y in spots]
    for spot, (place, sharing) in zip(spots, together.items(), strict=True):
        text = short(", ".join(sharing))
        box = _free_box(spot, 6.0 * sum(_widths(text)), taken, size)
        taken.append(box)
        offset = box.min - spot
        leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 6}
        is_beside = np.allclose(offset, (9, 7))
        placing: dict[str, Any] = {"xytext": tuple(offset), "textcoords": "offset points"}
        placing["arrowprops"] = None if is_beside else leader
        placing["bbox"] = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
        ax.annotate(text, place, fontsize=10, zorder=7, **placing, **plain())


def _free_box(spot: np.ndarray, width: float, taken: list[Bbox], size: np.ndarray) -> Bbox:
    """The nearest room for a label that is inside the axes and covers nothing; else the nearest."""
    rises = [rise for gap in range(0, 140, 14) for rise in (7 + gap, -19 - gap)]
    boxes = [
        Bbox.from_bounds(spot[0] + shift, spot[1] + rise, width, 12)
        for rise in rises
        for shift in (9, -9 - width)
    ]
    inside = (box for box in boxes if min(box.min) >= 0 and (box.max <= size + 12).all())
    return next((box for box in inside if not box.count_overlaps(taken)), boxes[0])


def label(ax: Axes, x: str, y: str, title: str = "") -> None:
    ax.set_xlabel(x, **plain())
    ax.set_ylabel(y, **plain())
    ax.set_title(title, fontsize="medium", **plain())
    ax.spines[["top", "right"]].set_visible(False)


def legend(ax: Axes, key: Key, below: bool = False) -> None:
    """Add a legend: under the axes if asked or if the layout will make room, and else inside."""
    if not key:
        return
    figure: Any = ax.figure
    room = ax.get_position(original=True).width * figure.bbox.width / figure.dpi  # inches
    widths = [0.36 + 0.066 * sum(_widths(name)) for _, name in key]

    def width(columns: int) -> float:
        """The width in inches of a legend of so many columns."""
        return sum(column.max() for column in np.array_split(widths, columns))

    columns = max(n for n in range(1, len(key) + 1) if n == 1 or width(n) <= room)
    place: dict[str, Any] = {"loc": "best", "ncols": 1 + len(key) // 12}
    if below or figure.get_layout_engine() is not None:
        shift = ax.transAxes + ScaledTranslation(0, -0.5, figure.dpi_scale_trans)
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": shift}
        place |= {"ncols": columns, "frameon": False}
    spacing: dict[str, Any] = {"columnspacing": 1.0, "handletextpad": 0.4, "handlelength": 1.6}
    # Names are set afterwards, because Matplotlib drops those that begin with an underscore.
    box = ax.legend([artist for artist, _ in key], ["-"] * len(key), fontsize=9, **spacing, **place)
    for text, (_, name) in zip(box.get_texts(), key, strict=True):
        text.set(text=name, **plain())
    for handle in box.legend_handles:
        if handle is not None and hasattr(handle, "set_sizes"):
            handle.set(sizes=[45], alpha=1)
