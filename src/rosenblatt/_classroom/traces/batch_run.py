"""A run of the batch perceptron, step by step: in fractions, or in floats."""

import numpy as np

from ..._core.compiled.epoch import UPDATES
from ..._core.models.base import Model, Progress
from ..._core.training.batch_steps import row_weights_of, signs_of
from .python_run import PythonRun
from .recorder import Update


class BatchRun(PythonRun):
    """A run in which each epoch makes one update on each hyperplane that has rows to correct."""

    def epochs(self, model: Model, progress: Progress, most: int) -> np.ndarray:
        weights, X, targets = self.weights, self.rows.values, self.batch.row_classes
        y = signs_of(targets, len(weights.b))
        scores = X @ weights.w.T + weights.b
        eta = self.make_rule(1).eta  # type: ignore[attr-defined]
        tally = self._new_tally()
        steps = y * row_weights_of(targets, y, self.scheme.class_weights) * eta
        is_wrong = (y * scores <= 0) & (steps != 0)
        weights.seen += self.n_rows
        planes = np.flatnonzero(is_wrong.any(axis=0)).tolist()
        for plane in planes:
            rows = np.flatnonzero(is_wrong[:, plane])
            weights.w[plane] += steps[rows, plane] @ X[rows]
            weights.b[plane] += steps[rows, plane].sum() * self.planes.constant
            self.rows.refresh()
            tally[0, plane, UPDATES] = 1
            first = int(rows[0])
            update = Update(
                time=weights.seen - 1,
                row=first,
                score=scores[first, plane],
                change=steps[first, plane],
                plane=plane,
                rows=tuple(rows.tolist()),
            )
            self.recorder.add(update, self.state(), ends_visit=plane == planes[-1])
        return tally
