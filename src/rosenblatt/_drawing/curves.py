"""Pictures of how well a model does: learning, ROC, precision, calibration and confusion."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from . import style
from .history import whole_numbers

Counts = tuple[int, int]  # of the false positives, and of the true ones
POINTS = 400  # the most on a curve
CLASSES = 7  # the most curves for one column
COUNTED_CLASSES = 12  # up to which a confusion matrix has its numbers written in


def _baseline(ax: Axes, x: Sequence[float], y: Sequence[float], name: str) -> style.Key:
    """Draw a dashed line to compare a curve with."""
    (line,) = ax.plot(x, y, color=style.GREY, linestyle="--", linewidth=1)
    return [(line, name)]


def _finish(ax: Axes, key: style.Key, x: str, y: str, title: str = "") -> None:
    """Add the labels, the grid and the legend."""
    style.label(ax, x, y, title)
    ax.grid(alpha=0.25)
    style.legend(ax, key)


def _shares(ax: Axes) -> None:
    """Make both axes run from 0% to 100%."""
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points at even steps along the curve."""
    length = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], POINTS)))
    return x[kept], y[kept]


def learning(ax: Axes, epochs: Sequence[int], accuracies: Mapping[str, Sequence[float]]) -> None:
    """Draw the accuracy after each epoch, with a line for each named set of rows."""
    key: style.Key = []
    marker = "o" if len(epochs) <= 60 else ""
    for k, (name, values) in enumerate(accuracies.items()):
        (line,) = ax.plot(epochs, values, color=style.colour(k), marker=marker, ms=3)
        key.append((line, name))
    low, high = ax.get_ylim()
    room = max(0, 0.05 - (high - low)) / 2  # the axis spans 5%, or noise would look like a trend
    ax.set_ylim(low - room, min(high + room, 1.002))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    whole_numbers(ax.xaxis)
    _finish(ax, key, "epoch", "accuracy")


def _threshold(ax: Axes, x: float, y: float) -> style.Key:
    (dot,) = ax.plot(x, y, "o", color=style.colour(1), clip_on=False)
    return [(dot, "its threshold")]


def roc(
    ax: Axes, false: np.ndarray, true: np.ndarray, auc: float, chosen: Counts | None = None
) -> None:
    """Draw the ROC curve, from the counts of false and true positives as the threshold falls.

    `chosen` are those counts at the model's own threshold.
    """
    (line,) = ax.plot(*_thinned(false / false[-1], true / true[-1]), color=style.colour(0))
    _shares(ax)
    key = [(line, "the model"), *_baseline(ax, [0, 1], [0, 1], "guessing")]
    if chosen:
        key += _threshold(ax, chosen[0] / false[-1], chosen[1] / true[-1])
    _finish(ax, key, "false positive rate", "recall (true positive rate)", f"AUC {auc:.3f}")


def precision_recall(
    ax: Axes, false: np.ndarray, true: np.ndarray, chosen: Counts | None = None
) -> None:
    """Draw precision against recall, from the same counts as `roc`."""
    precision = true[1:] / (true + false)[1:]
    (line,) = ax.plot(*_thinned(true[1:] / true[-1], precision), color=style.colour(0))
    _shares(ax)
    key = [(line, "the model"), *_baseline(ax, [0, 1], [precision[-1]] * 2, "guessing")]
    if chosen and sum(chosen):
        key += _threshold(ax, chosen[1] / true[-1], chosen[1] / sum(chosen))
    _finish(ax, key, "recall", "precision")


def coverage(ax: Axes, wrong: np.ndarray, right: np.ndarray, confident: np.ndarray) -> None:
    """Draw the accuracy against the share of rows answered, and mark the model's threshold.

    `wrong` and `right` count the answers as the threshold falls. `confident` counts the wrong and
    the right ones above the model's threshold.
    """
    answered = (wrong + right)[1:]
    curve = _thinned(answered / answered[-1], right[1:] / answered)
    (line,) = ax.plot(*curve, color=style.colour(0))
    key: style.Key = [(line, "the model")]
    if count := confident.sum():
        point = count / answered[-1], confident[1] / count
        (dot,) = ax.plot(*point, "o", color=style.colour(1))
        key.append((dot, "its threshold"))
    ax.set_xlim(-0.01, 1.01)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    _finish(ax, key, "coverage", "accuracy")


def calibration(ax: Axes, rows: np.ndarray, stated: np.ndarray, happened: np.ndarray) -> None:
    """Draw how often each stated probability came true. The arguments are sums, by bin."""
    used = rows > 0
    x, y = stated[used] / rows[used], happened[used] / rows[used]
    (line,) = ax.plot(x, y, color=style.colour(0))
    ax.scatter(x, y, s=12 + 150 * rows[used] / rows.sum(), color=style.colour(0), clip_on=False)
    _shares(ax)
    key = [(line, "the model"), *_baseline(ax, [0, 1], [0, 1], "perfect")]
    _finish(ax, key, "stated probability", "how often it came true")


def confusion(ax: Axes, counts: np.ndarray, labels: Sequence[str]) -> None:
    """Draw a confusion matrix. Each cell is shaded by its share of the rows of its true class."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(labels) <= style.NAMED_CLASSES:
        names = [style.short(label, 18) for label in labels]
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(len(names)), names, **style.plain(), **slant)
        ax.set_yticks(range(len(names)), names, **style.plain())
    if len(labels) <= COUNTED_CLASSES:
        for (i, j), count in np.ndenumerate(counts):
            colour = "white" if shares[i, j] > 0.55 else style.INK
            size = 10 if len(labels) <= 6 else 7
            ax.text(j, i, f"{count:,}", ha="center", va="center", color=colour, fontsize=size)
    style.label(ax, "predicted class", "true class")


def column_curve(ax: Axes, curve: Mapping[str, Any], classes: Sequence[str]) -> None:
    """Draw what a binned column adds to each score; of many classes, to those it moves most."""
    scores, knots = np.array(curve["scores"]), np.array(curve["knots"])
    most_moved = np.argsort(-np.ptp(scores, axis=1))[:CLASSES]
    key: style.Key = []
    for colour, k in enumerate(np.sort(most_moved)):
        (line,) = ax.plot(knots, scores[k], color=style.colour(colour), marker="o", ms=3)
        key.append((line, style.short(classes[k])))
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    middle = np.median(knots)
    if knots[0] >= 0 and middle > 0 and knots[-1] > 30 * middle:
        ax.set_xscale("symlog", linthresh=middle)  # a long tail would hide the rest
    y_label = f"added to the score for {key[0][1]}" if len(scores) == 1 else "added to the score"
    _finish(ax, key if len(scores) > 1 else [], style.short(curve["column"], 40), y_label)


def differences(ax: Axes, parts: Sequence[tuple[str, float, Sequence[float], bool]]) -> None:
    """Draw each part's change of accuracy: a name, a size, an interval, and if it is a loss."""
    for line, (_, size, interval, is_worse) in enumerate(parts):
        colour = style.colour(int(is_worse))
        ax.plot(interval, [-line, -line], color=colour)
        ax.plot(size, -line, "o", color=colour)
    ax.axvline(0, color=style.GREY, linestyle="--", linewidth=1)
    names = [style.short(name, 28) for name, *_ in parts]
    ax.set_yticks(range(0, -len(parts), -1), names, parse_math=False)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("change in accuracy")
