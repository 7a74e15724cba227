"""The report of `trace`: a player, and the table that it follows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ..._base.catalogue import MESSAGES
from ..._drawing.page import Destination, page_of
from ..._drawing.regions import positive_region, zero_lines
from ..._drawing.style import dot_size
from ..._drawing.view import Window
from ..pictures.arithmetic import number
from ..pictures.scenes import Scene, Scenes
from ..traces.results import Trace

SIZE = np.array([400, 300])  # of the stage, in the units of the template's SVG
_TITLES = {"pocket": "pocket_algorithm"}
LONGEST = 4  # entries of a vector that is shown whole
STRAIGHT, CURVED = 1001, 200  # the most frames; a curve costs more to find and to store


def trace_report(
    path: Destination,
    data_name: str,
    trace: Trace,
    algorithm: str,
    feature_names: Sequence[str] | None,
) -> None:
    """Write the page that plays a trace."""
    scenes = Scenes(trace, feature_names, CURVED if trace.start.coef is None else STRAIGHT)
    frames = [_frame(scene, scenes) for scene in scenes]
    first = next(iter(scenes))
    shown = replace(trace, steps=[scenes.steps[n] for n in scenes.numbers[1:]])
    head, *body = shown._cells(LONGEST if trace.X.shape[1] <= LONGEST else 2, on_page=True)
    if trace.start.pocket_errors is not None:  # a star marks each step that set a new record
        for cells, step in zip(body[1:], shown.steps, strict=True):
            if step.pocket_errors < scenes.steps[step.number - 1].pocket_errors:  # type: ignore[operator]
                cells[-1] = f"★ {cells[-1]}"
    data = {
        "frames": frames,
        "points": _placed(first.window, first.points).round(1).tolist(),
        "targets": scenes.targets.tolist(),
        "radius": max(2.5, 0.7 * dot_size(len(scenes.rows)) ** 0.5),
        "xTicks": _ticks(first.window, 0),
        "yTicks": _ticks(first.window, 1),
    }
    say = trace._language
    title_key = _TITLES.get(algorithm, algorithm)
    page_of(
        __package__,
        "trace.html",
        data_name,
        say,
        trace=trace,
        algorithm=say(title_key) if title_key in MESSAGES else algorithm,
        scenes=scenes,
        data=data,
        head=head,
        body=body,
        abridged="..." in "".join(body[-1]),
    ).save(path)


def _placed(window: Window, points: np.ndarray) -> np.ndarray:
    """The points' places on the stage, where y runs downwards."""
    shares = (points - window.low) / (window.high - window.low)
    return (shares * [1, -1] + [0, 1]) * SIZE


def _path(window: Window, lines: Iterable[ArrayLike]) -> str:
    """Polylines as the data of an SVG path."""
    placed = (_placed(window, np.asarray(line)).round(1) for line in lines)
    return "".join("M" + " ".join(f"{value:g}" for value in line.ravel()) for line in placed)


def _ticks(window: Window, axis: int) -> list[tuple[float, str]]:
    """Each of an axis's ticks: its place on the stage, and its label."""
    low, high = window.low[axis], window.high[axis]
    values = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
    values = values[(low <= values) & (values <= high)]
    places = _placed(window, np.column_stack([values, values]))[:, axis].round(1)
    return list(zip(places.tolist(), map(number, values), strict=True))


def _frame(scene: Scene, scenes: Scenes) -> dict[str, Any]:
    """A scene as the JSON that the page's script draws."""
    window = scene.window
    x, y, scores = scene.field
    frame: dict[str, Any] = {
        "text": scene.text,
        "remark": scene.remark,
        "blank": not scores.any(),
        "region": _path(window, positive_region(x, y, scores).to_polygons()),
        "after": _path(window, zero_lines(x, y, scores)),
        "before": _path(window, scene.before),
        "pocket": _path(window, scene.pocket),
    }
    if scene.wrong is not None:
        target = int(scenes.trace.y[scene.step.index] > 0)
        frame["wrong"] = [*_placed(window, scene.wrong).round(1).tolist(), target]
    if not scenes.planar:
        frame["heights"] = _placed(window, scene.points)[:, 1].round().astype(int).tolist()
        frame["yTicks"] = _ticks(window, 1)
    return frame
