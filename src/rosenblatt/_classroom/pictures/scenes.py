"""A trace as a series of scenes, for the animation and for the report's player."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._base.errors import InputError
from ..._core.models.matrices import dense
from ..._drawing.regions import zero_lines
from ..._drawing.view import NAMED_POINTS, Window, axis_names, main_direction, sample
from ..traces.results import Step, Trace
from .arithmetic import arithmetic, number

MAX_POINTS = 400
ARROWS = "→↗↑↖←↙↓↘"


@dataclass
class Scene:
    """What one frame shows: a step of the trace, placed in the plane of the picture."""

    step: Step
    window: Window
    points: np.ndarray  # (rows drawn, 2)
    field: tuple[np.ndarray, np.ndarray, np.ndarray]  # a lattice's x and y, and the scores on it
    before: list[np.ndarray]  # polylines: the last boundary, or how far the wrong row's score moved
    pocket: list[np.ndarray]  # polylines: the pocket's boundary
    wrong: np.ndarray | None  # where the row that was wrong now stands
    text: list[str]
    remark: str = ""  # on a line that cannot be seen


def _window_in_the_plane(points: np.ndarray) -> Window:
    """A window around the points. If they are few, and near the origin, it shows that too.

    The first lines pass close to the origin.
    """
    if len(points) <= 10 and (np.abs(points).min(axis=0) <= np.ptp(points, axis=0) / 2).all():
        points = np.vstack([points, np.zeros(2)])
    return Window.around(points, to_scale=True)


def _steps_to_show(last: int, most: int) -> list[int]:
    """The numbers of at most so many steps, from 0 to `last`.

    The first updates teach the most, so they are all kept. The rest are evenly spaced.
    """
    first = min(most // 2, last)
    spaced = np.linspace(first, last, min(most - first, last - first + 1)).round()
    return [*range(first), *spaced.astype(int).tolist()]


class Scenes:
    """The scenes of a trace, of which there are at most `most`, and what they all share.

    With two features the boundary moves. Otherwise it stays at score 0, and the points move.
    """

    def __init__(self, trace: Trace, feature_names: Sequence[str] | None, most: int) -> None:
        if len(trace.classes) > 2:
            raise InputError(
                "A picture of a trace follows one hyperplane, so it needs two classes."
            )
        self.say = say = trace._language
        self.trace = trace
        self.steps = [trace.start, *trace.steps]
        self.rows = sample(len(trace.y), MAX_POINTS)  # those that are drawn
        self.X = trace.X[self.rows]
        self.targets = (trace.y[self.rows] > 0).astype(int)
        width = trace.X.shape[1]
        self.planar = width == 2 and getattr(trace._kernel, "name", "") != "precomputed"
        self.labels = axis_names(feature_names, width, say=say)
        self.is_named = len(trace.y) <= NAMED_POINTS
        if self.planar:
            self.window = _window_in_the_plane(dense(trace.X))
        else:
            # Each row's place on the horizontal axis.
            self.across = trace.X @ (np.ones(1) if width == 1 else main_direction(self.X))
            self.window = Window.around(np.column_stack([self.across, self.across]))
            self.labels = [self.labels[0] if width == 1 else say("main_direction"), say("score")]
        # A margin, or a smooth activation, also updates on rows that were right.
        mistaken = all(trace.y[step.index] * step.score <= 0 for step in trace.steps)
        self.wrong_name = say("was_wrong" if mistaken else "caused")
        self.before_name = say("before" if self.planar else "score_change")
        self.after_name = say("after" if self.planar else "boundary")
        self.has_pocket = self.planar and trace.start.pocket_coef is not None
        self.numbers = _steps_to_show(len(trace), most)

    @property
    def notes(self) -> list[str]:
        """Sentences that say which updates or rows were left out."""
        shown, rows = len(self.numbers) - 1, len(self.trace.y)
        notes = []
        if shown < len(self.trace):
            notes.append(self.say("thinned", shown=f"{shown:,}", updates=len(self.trace)))
        if len(self.rows) < rows:
            notes.append(self.say("sampled", shown=f"{len(self.rows):,}", rows=rows))
        return notes

    def __iter__(self) -> Iterator[Scene]:
        for n in self.numbers:
            step, last = self.steps[n], self.steps[max(n - 1, 0)]
            scene_of = self._in_the_plane if self.planar else self._by_score
            yield scene_of(step, last, arithmetic(self.trace, step, last))

    def _in_the_plane(self, step: Step, last: Step, text: list[str]) -> Scene:
        """The scene of a step on two features, in which the boundary moves."""
        x, y, nodes = self.window.grid(50 if step.coef is None else 2)
        scores = self.trace.decision_function(nodes, step)
        before, pocket = [], []
        wrong = None
        if step.index is not None:
            before = zero_lines(x, y, self.trace.decision_function(nodes, last))
            if len(step.rows or ()) <= 1:  # a batch step has no one row to mark
                wrong = dense(self.trace.X[step.index : step.index + 1])[0]
        if step.pocket_coef is not None:
            pocket_scores = nodes @ step.pocket_coef.astype(float) + float(step.pocket_intercept)
            pocket = zero_lines(x, y, pocket_scores)
        remarks = []
        if not zero_lines(x, y, scores):
            remarks.append(self._about_unseen_boundary(step, scores))
        if step.pocket_coef is not None and not pocket and step.number:
            if step.pocket_coef.any():
                place = self._whereabouts(step.pocket_coef, float(step.pocket_intercept))
                remarks.append(self.say("pocket_off", **place))
            else:
                remarks.append(self.say("pocket_flat"))
        field = x, y, scores
        remark = self.say.space.join(remarks)
        return Scene(step, self.window, dense(self.X), field, before, pocket, wrong, text, remark)

    def _about_unseen_boundary(self, step: Step, scores: np.ndarray) -> str:
        """A sentence on why the picture has no boundary."""
        side = "+1" if scores.max() > 0 else "−1"
        if scores.min() == scores.max():
            return self.say("no_line")
        if step.coef is None:
            return self.say("off_picture", side=side)
        place = self._whereabouts(step.coef, float(step.intercept) - self.trace._cut)
        return self.say("line_off", side=side, **place)

    def _whereabouts(self, w: np.ndarray, b: float) -> dict[str, str]:
        """A line's nearest `point` to the middle of the picture, and an `arrow` towards it."""
        w = w.astype(float)
        middle = (self.window.low + self.window.high) / 2
        way = -w * (w @ middle + b) / (w @ w)
        across, up = way / (self.window.high - self.window.low)
        arrow = ARROWS[round(np.arctan2(up, across) / (np.pi / 4)) % 8]
        return {"arrow": arrow, "point": f"({', '.join(map(number, (middle + way).round(12)))})"}

    def _by_score(self, step: Step, last: Step, text: list[str]) -> Scene:
        """The scene of a step in which each point's height is its score."""
        scores = self.trace.decision_function(self.X, step)
        reach = max(np.abs(scores).max(), abs(float(step.score)))
        before = []
        wrong = None
        if (i := step.index) is not None and len(step.rows or ()) <= 1:
            after = self.trace.decision_function(self.trace.X[i : i + 1], step)[0]
            reach = max(reach, abs(after))
            wrong = np.array([self.across[i], after])
            before = [np.array([[self.across[i], float(step.score)], wrong])]
        # A power of two, so that the axis changes seldom.
        top = 2.0 ** np.ceil(np.log2(1.05 * reach or 1))
        left, right = self.window.low[0], self.window.high[0]
        window = Window(np.array([left, -top]), np.array([right, top]), False)
        x, y, _ = window.grid(2)
        points = np.column_stack([self.across[self.rows], scores])
        return Scene(step, window, points, (x, y, y), before, [], wrong, text)
