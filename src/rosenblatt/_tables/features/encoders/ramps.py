"""Placing ramps between a column's quantiles."""

import numpy as np

from ...._base.text import Notify
from ...._io.columns.cells import Cells
from ...._runtime.operations.ramps import Ramps, heights_of
from ..sample import FromSample, quantiles
from .base import Block, Unmatched


class RampEncoder(FromSample):
    """Trains and applies `Ramps`."""

    def entries(self, cells: Cells) -> int:
        return len(cells) * len(self.columns) * self.options.bins

    def finish(self, notify: Notify) -> Ramps:
        ramps = [np.empty((5, 0))]  # a row for each of the `fields`, and a column for each ramp
        for j, values in enumerate(self.sample.present()):
            knots = quantiles(values, self.options.bins)
            if len(knots) > 2:  # between two values, the column's own feature is already a ramp
                heights = heights_of(values[:, None], knots[:-1], knots[1:])
                scale = np.sqrt(heights.var(axis=0).sum())
                fields = j, knots[:-1], knots[1:], heights.mean(axis=0), scale
                ramps.append(np.array(np.broadcast_arrays(*fields)))
        sources, lows, highs, centres, scales = np.hstack(ramps)
        return self.operation.changed(
            sources=sources.astype(np.int64), lows=lows, highs=highs, centres=centres, scales=scales
        )

    def transform(self, prepared: np.ndarray, unmatched: Unmatched) -> Block:
        return self.operation.encode_rows(prepared.T)
