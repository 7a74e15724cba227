"""How a run went, epoch by epoch."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from .._core.models.base import Model
from . import style

MAX_EPOCHS = 1000  # drawn
_MEASURES = {
    "updates": "updates in the epoch",
    "loss": "loss over the epoch",
    "mse": "mean squared error",
    "record": "the pocket's errors",
}


def draw(ax: Axes, model: Model, measure: str | None = None) -> None:
    """Draw a measure epoch by epoch. For Pocket, the default is its errors draw by draw."""
    title = textwrap.fill(model.record.summary(), 54)
    if measure is None and (path := getattr(model, "path", None)):
        _pocket(ax, path, title)
    else:
        measure = measure or ("mse" if "mse" in model.record.history else "updates")
        values = model.record.history[measure]
        shown = np.linspace(0, len(values) - 1, min(len(values), MAX_EPOCHS)).round().astype(int)
        if len(shown) < len(values):
            title += f"\nA sample of {len(shown):,} evenly spaced epochs"
        look: dict[str, Any] = {"marker": "o" if len(shown) <= 60 else "", "markersize": 4}
        look["linewidth"] = 1.6 if len(shown) <= 200 else 0.7
        ax.plot(shown + 1, values[shown], color=style.colour(0), clip_on=False, **look)
        style.label(ax, "epoch", _MEASURES.get(measure, measure), title)
        if values.dtype.kind == "i":
            whole_numbers(ax.yaxis)
    whole_numbers(ax.xaxis)
    ax.set_ylim(0, 1.05 * ax.dataLim.y1 if ax.dataLim.y1 > 0 else 1)
    ax.grid(axis="y", alpha=0.25)


def whole_numbers(axis: Axis) -> None:
    """Put the axis's ticks only at whole numbers."""
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _pocket(ax: Axes, path: dict[str, np.ndarray], title: str) -> None:
    """Draw the errors of the running weights and of the pocket, summed over the hyperplanes."""
    draws, planes = np.unique(path["draw"]), np.unique(path["plane"])
    totals = {name: np.zeros(len(draws), int) for name in ("errors", "record")}
    for plane in planes:
        of_plane = path["plane"] == plane
        latest = np.searchsorted(path["draw"][of_plane], draws, "right") - 1
        for name, total in totals.items():
            total += path[name][of_plane][latest]
    (running,) = ax.plot(draws, totals["errors"], color=style.colour(0), linewidth=0.9)
    (record,) = ax.step(draws, totals["record"], where="post", color=style.colour(1), linewidth=2.4)
    y_label = "training errors, summed over the classes" if len(planes) > 1 else "training errors"
    style.label(ax, "draw", y_label, title)
    style.legend(ax, [(running, "running weights (sampled)"), (record, "the pocket's record")])
