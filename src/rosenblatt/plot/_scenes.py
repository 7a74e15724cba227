"""A trace as a series of scenes, for the animation and for the report's player."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._models.matrices import dense
from .._trace.recording import Step, Trace
from ._arithmetic import arithmetic
from ._regions import zero_lines
from ._view import Window, axis_names, main_direction, sample

MAX_POINTS = 400


@dataclass
class Scene:
    step: Step
    window: Window
    points: np.ndarray  # (rows drawn, 2)
    field: tuple[np.ndarray, np.ndarray, np.ndarray]  # a lattice's x and y, and the scores on it
    before: list[Any]  # polylines: the last boundary, or how far the wrong row's score moved
    pocket: list[Any]
    wrong: np.ndarray | None  # where the row that was wrong now stands
    text: list[str]


class Scenes:
    """With two features the boundary moves. Otherwise it stays at score 0, and the points move."""

    def __init__(self, trace: Trace, feature_names: Sequence[str] | None, most: int) -> None:
        self.trace, self.steps, width = trace, [trace.start, *trace.steps], trace.X.shape[1]
        self.rows = sample(len(trace.y), MAX_POINTS)
        self.targets, self.X = (trace.y[self.rows] > 0).astype(int), trace.X[self.rows]
        self.planar = width == 2 and getattr(trace._kernel, "name", "") != "precomputed"
        self.labels = axis_names(feature_names, width)
        if self.planar:
            corners = np.vstack([dense(trace.X), np.zeros((int(len(trace.y) <= 10), 2))])
            self.window = Window.around(corners, to_scale=True)
        else:
            self.across = trace.X @ (np.ones(1) if width == 1 else main_direction(self.X))
            self.window = Window.around(np.column_stack([self.across, self.across]))
            self.labels = [self.labels[0] if width == 1 else "main direction of the data", "score"]
        # A margin, or a smooth activation, also updates on rows that were right.
        mistaken = all(trace.y[step.index] * step.score <= 0 for step in trace.steps)
        self.wrong_name = "was wrong" if mistaken else "caused the update"
        self.before_name = "before" if self.planar else "change in its score"
        self.has_pocket = self.planar and trace.start.pocket_coef is not None
        # The first updates teach the most, so they are all kept; the rest are evenly spaced.
        first, last = min(most // 2, len(trace)), len(trace)
        spaced = np.linspace(first, last, min(most - first, last - first + 1)).round()
        self.numbers: list[int] = [*range(first), *spaced.astype(int).tolist()]

    @property
    def notes(self) -> list[str]:
        shown, rows = len(self.numbers) - 1, len(self.trace.y)
        notes = []
        if shown < len(self.trace):
            notes.append(f"Showing {shown:,} of the {len(self.trace):,} updates.")
        if len(self.rows) < rows:
            notes.append(f"A sample of {len(self.rows):,} of the {rows:,} rows.")
        return notes

    def __iter__(self) -> Iterator[Scene]:
        for number in self.numbers:
            step, last = self.steps[number], self.steps[max(number - 1, 0)]
            place = self._in_the_plane if self.planar else self._by_score
            yield place(step, last, arithmetic(self.trace, step, last))

    def _in_the_plane(self, step: Step, last: Step, text: list[str]) -> Scene:
        x, y, nodes = self.window.grid(50 if step.coef is None else 2)
        scores, before, pocket, wrong = self.trace.decision_function(nodes, step), [], [], None
        if step.index is not None:
            before = zero_lines(x, y, self.trace.decision_function(nodes, last))
            wrong = dense(self.trace.X[step.index : step.index + 1])[0]
        if step.pocket_coef is not None:
            pocket = zero_lines(x, y, nodes @ step.pocket_coef + step.pocket_intercept)
        return Scene(step, self.window, dense(self.X), (x, y, scores), before, pocket, wrong, text)

    def _by_score(self, step: Step, last: Step, text: list[str]) -> Scene:
        scores = self.trace.decision_function(self.X, step)
        reach, before, wrong = max(np.abs(scores).max(), abs(step.score)), [], None
        if (i := step.index) is not None:
            after = self.trace.decision_function(self.trace.X[i : i + 1], step)[0]
            wrong, reach = np.array([self.across[i], after]), max(reach, abs(after))
            before = [np.array([[self.across[i], step.score], wrong])]
        # A power of two, so that the axis changes seldom.
        top = 2.0 ** np.ceil(np.log2(1.05 * reach or 1))
        left, right = self.window.low[0], self.window.high[0]
        window = Window(np.array([left, -top]), np.array([right, top]), False)
        x, y, _ = window.grid(2)
        points = np.column_stack([self.across[self.rows], scores])
        return Scene(step, window, points, (x, y, y), before, [], wrong, text)
