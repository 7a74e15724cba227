"""A trace as a GIF."""

import base64
import functools
import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from ..._base.errors import InputError
from ..._drawing import style
from ..._drawing.regions import TINT, outline, shade, zero_lines
from ..._drawing.view import row_name
from ..._io.files.atomic import replacing
from ..traces.results import Trace
from .scenes import Scene, Scenes

LINES = 5  # of arithmetic, at most


def animate(
    trace: Trace, feature_names: Sequence[str] | None = None, *, max_frames: int = 60
) -> "Animation":
    """Animate a `trace`: the row that was wrong, the line before and after, and the arithmetic.

    With other than two features the vertical axis is the score.

    Parameters
    ----------
    trace : Trace
        A run on two classes.
    feature_names : sequence of str, optional
        The labels of the axes.
    max_frames : int, default=60
        A longer trace keeps its first updates, its last, and some evenly between. The picture
        says so.

    Returns
    -------
    animation
        It plays in a notebook, and `save(path)` writes it as a GIF.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, plot, trace
    >>> plot.animate(trace(Perceptron(shuffle=False), *datasets.textbook())).save("textbook.gif")
    """
    if not isinstance(trace, Trace):
        raise TypeError(f"animate needs what `trace` returns, not {type(trace).__name__}.")
    if not isinstance(max_frames, int | np.integer) or max_frames < 3:
        raise InputError(f"max_frames must be an integer ≥ 3, not {max_frames!r}.")
    return Animation(Scenes(trace, feature_names, max_frames))


class Animation:
    """What `animate` returns. Its frames are drawn when first needed."""

    def __init__(self, scenes: Scenes) -> None:
        self._scenes = scenes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a GIF, whole or not at all."""
        if Path(path).suffix.lower() != ".gif":
            raise InputError(f"An animation is a GIF: end the name {os.fspath(path)} with .gif.")
        with replacing(path) as file:
            file.write(self._gif)

    def _repr_html_(self) -> str:
        source = f"data:image/gif;base64,{base64.b64encode(self._gif).decode()}"
        return f'<img src="{source}" alt="The updates of a perceptron" style="max-width: 100%">'

    @functools.cached_property
    def _gif(self) -> bytes:
        first, *rest = _frames(self._scenes)
        durations = [1400 if len(rest) <= 20 else 500] * len(rest) + [3000]  # milliseconds
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        return file.getvalue()


def _frames(scenes: Scenes) -> Iterator[Image.Image]:
    """A picture of each scene, with the arithmetic above it and any remarks below."""
    figure = Figure(figsize=(6.4, 6.4), dpi=100, facecolor="white")
    canvas = FigureCanvasAgg(figure)
    ax = figure.add_axes((0.14, 0.19, 0.79, 0.5925))
    texts = [figure.text(0.04, 0.955 - 0.037 * n, "", **style.plain()) for n in range(LINES)]
    texts[0].set_fontweight("bold")
    style.label(ax, *scenes.labels)
    footer = figure.text(0.5, 0.012, "", ha="center", color="#555555", **style.plain())
    for scene in scenes:
        for artist in [*ax.collections, *ax.patches, *ax.texts]:
            artist.remove()
        key = _draw(ax, scenes, scene)
        if not scene.step.number:
            style.legend(ax, key, below=True)
        for text, line in zip(texts, scene.text + [""] * LINES, strict=False):
            _set_to_fit(text, line, fontsize=12, pixels=580)
        ending = [scenes.trace._headline()] if scene.step.number == len(scenes.trace) else []
        remarks = " ".join([*scenes.notes, scene.remark, *ending])
        _set_to_fit(footer, remarks, fontsize=9, pixels=620)
        canvas.draw()
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        yield picture.quantize(palette=_palette(), dither=Image.Dither.NONE)


def _set_to_fit(text: Text, line: str, fontsize: float, pixels: float) -> None:
    """Show the line at this size, or smaller if it would be wider than so many pixels."""
    text.set(text=line, fontsize=fontsize)
    text.set_fontsize(fontsize * min(1, pixels / max(text.get_window_extent().width, 1)))


@functools.cache
def _palette() -> Image.Image:
    """One palette for all frames, so that nothing flickers: each ink, blended into each ground."""
    inks = np.array([to_rgb(ink) for ink in (*style.COLOURS[:3], "black")])
    grounds = [np.ones(3), *(1 - TINT * (1 - inks[:2]))]
    blends = np.vstack([np.linspace(ground, ink, 12) for ground in grounds for ink in inks])
    palette = Image.new("P", (1, 1))
    palette.putpalette((255 * blends).round().astype(np.uint8).tobytes())
    return palette


def _draw(ax: Axes, scenes: Scenes, scene: Scene) -> style.Key:
    """Draw one scene's regions, points and lines, and return their key."""
    x, y, scores = scene.field
    negative, positive = scenes.trace.classes
    shade(ax, x, y, -scores, 0)
    shade(ax, x, y, scores, 1)
    classes = [f"{style.short(negative, 14)} (y = −1)", f"{style.short(positive, 14)} (y = +1)"]
    if (str(negative), str(positive)) == ("-1", "1"):
        classes = ["y = −1", "y = +1"]
    key = style.scatter(ax, scene.points, scenes.targets, classes)
    if scenes.is_named:
        style.name_points(ax, scene.points, list(map(row_name, scenes.rows)))
    wrong = np.empty((0, 2)) if scene.wrong is None else scene.wrong[None]
    if scene.step.index is not None and scene.step.index not in scenes.rows:
        # The row that was wrong is drawn even if the sample lacks it.
        style.scatter(ax, wrong, scenes.trace.y[[scene.step.index]] > 0, classes)
    key += [
        (style.rings(ax, wrong, 90), scenes.wrong_name),
        (outline(ax, scene.before, color=style.GREY, linestyle="--"), scenes.before_name),
        (outline(ax, zero_lines(x, y, scores)), scenes.after_name),
    ]
    if scenes.has_pocket:
        pocket = outline(ax, scene.pocket, color=style.colour(2), linestyle=":", linewidth=3)
        pocket.set_zorder(3.6)
        key.append((pocket, scenes.say("pocket_line")))
    scene.window.show(ax)
    return key
