"""Resolve data that is of low rank but for float32's rounding, as embeddings often are.

float64 sees that rounding clearly. So stretch every direction to the same size, and try again.
"""

import time

import numpy as np
from scipy.linalg import qr, solve_triangular

from ..._core.models.matrices import dense
from ..solvers.nearest import ENOUGH, Proposal, nearest
from .frame import PointFrame
from .points import Points

MOST_VALUES = 2**25
FLAT = 1e-4  # a direction that is smaller than this, beside the largest, hinders the solver
LOST = 1e-12  # and one that is smaller than this is only noise
SECONDS = 4e-10  # a rough time, per rows × columns²


def whitened(frame: PointFrame, deadline: float) -> Proposal | None:
    """A proposal in the frame's own coordinates. None if stretching would change little."""
    count, width = frame.points.count, len(frame.columns) + 1
    sample = np.arange(0, count, 1 + count // (4 * width))
    if count * width > MOST_VALUES or time.monotonic() + SECONDS * count * width**2 > deadline:
        return None
    R, order = qr(dense(frame.rows(sample)), mode="r", pivoting=True)
    sizes = np.abs(np.diag(R))
    rank = int((sizes > LOST * sizes[0]).sum())
    if not rank or sizes[rank - 1] > FLAT * sizes[0]:
        return None
    stretch = np.zeros((width, rank))
    stretch[order[:rank]] = solve_triangular(R[:rank, :rank], np.eye(rank))
    stretched = Points(frame.rows(slice(None)) @ stretch, np.ones(count), False, decimals=False)
    inner = PointFrame(stretched, "verdict")
    proposal = nearest(inner, ENOUGH, deadline)
    proposal.w = stretch @ np.ldexp(proposal.w[:-1], inner.shifts)
    return proposal
