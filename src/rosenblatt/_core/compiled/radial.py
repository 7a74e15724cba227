"""The dual form with an RBF kernel on narrow rows, where no Gram matrix is kept.

An update changes the score of every row. Updates therefore wait, and join the scores 64 at a time,
so that the rows are read once for all of them and need not fit in the processor's cache.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, int64, ndarray, uint64

from .compiler import inline
from .intrinsics import inner
from .rows import dot
from .vectors import WIDTH, load, plus, repeat, store, times

TILE = 8 * WIDTH  # rows at a time; the arrays are padded to a multiple of it


@inline
def half_to_the(x: float32) -> float32:
    """2⁻ˣ for x ≥ 0, to float32's precision, in steps that the compiler can vectorise."""
    x = x if x < float32(100) else float32(100)
    # 2⁻ˣ = eʳ · 2^−whole. The first is a Taylor series, and the second is made from its bits.
    whole = int32(x + float32(0.5))
    r = (float32(whole) - x) * float32(0.6931471805599453)
    series = float32(1 / 120) + r * float32(1 / 720)
    series = float32(1 / 6) + r * (float32(1 / 24) + r * series)
    series = float32(1) + r * (float32(1) + r * (float32(1 / 2) + r * series))
    return series * int32(int32(127 - whole) << 23).view(float32)


@inline
def plus_square(total: ndarray, tiles: ndarray, start: int, shift: ndarray) -> ndarray:
    difference = plus(load(tiles, start), shift)
    return plus(total, times(difference, difference))


@inline
def squared_distances(tiles: ndarray, tile: int, x: ndarray, out: ndarray, first: int) -> None:
    """Write the squared distances of the row x from a tile's rows, from out[first] on."""
    # Each sum is for eight rows. With fewer sums, an addition would wait for the one before it.
    a = b = c = d = e = f = g = h = repeat(float32(0))
    for j in range(len(x)):
        start, shift = (tile * len(x) + j) * TILE, repeat(-x[uint64(j)])
        a = plus_square(a, tiles, start, shift)
        b = plus_square(b, tiles, start + WIDTH, shift)
        c = plus_square(c, tiles, start + 2 * WIDTH, shift)
        d = plus_square(d, tiles, start + 3 * WIDTH, shift)
        e = plus_square(e, tiles, start + 4 * WIDTH, shift)
        f = plus_square(f, tiles, start + 5 * WIDTH, shift)
        g = plus_square(g, tiles, start + 6 * WIDTH, shift)
        h = plus_square(h, tiles, start + 7 * WIDTH, shift)
    for k, total in enumerate((a, b, c, d, e, f, g, h)):
        store(out, first + k * WIDTH, total)


@inline
def into_kernel(distances: ndarray) -> None:
    """Replace each squared distance by the kernel's value."""
    for j in range(len(distances)):
        distances[j] = half_to_the(distances[j])


class Waiting(NamedTuple):
    """The rows of the latest updates, which the scores do not include yet. Each has a slot."""

    used: ndarray  # one integer: the slots that are taken
    rows: ndarray  # by slot: the row's number
    tile: ndarray  # (1, features, TILE): the rows themselves
    steps: ndarray  # (planes, TILE)
    kernel: ndarray  # by slot: the kernel with the row `visited`
    visited: ndarray  # one integer: the row that was scored last
    # Room for `settle`: the kernel of each slot with one tile, and where the steps are not zero.
    products: ndarray
    updates: ndarray


class Radial(NamedTuple):
    """Rows in the dual form, as `Gram`, whose products are computed when they are needed.

    The rows are scaled so that the kernel is 2 to the power of −‖x − z‖².
    """

    X: ndarray
    tiles: ndarray  # X again, as (tiles, features, TILE)
    scores: ndarray  # (planes, rows)
    waiting: Waiting

    def dot(self, i: int, w: ndarray, k: int) -> float:
        waiting = self.waiting
        if waiting.visited[0] != i:
            waiting.visited[0] = i
            squared_distances(waiting.tile, 0, self.X[i], waiting.kernel, 0)
            into_kernel(waiting.kernel)
        return self.scores[k, i] + inner(
            waiting.steps, uint64(k * TILE), waiting.kernel, uint64(0), uint64(TILE)
        )

    def add(self, i: int, w: ndarray, k: int, step: float) -> float:
        w[k, i] += step
        waiting = self.waiting
        if not waiting.used[0] or waiting.rows[waiting.used[0] - 1] != i:
            if waiting.used[0] == TILE:
                settle(self)
            slot = waiting.used[0]
            waiting.used[0], waiting.rows[slot], waiting.kernel[slot] = slot + 1, i, 1
            for j in range(self.X.shape[1]):
                waiting.tile[0, j, slot] = self.X[i, j]
        waiting.steps[k, waiting.used[0] - 1] += step
        return dot(self, i, w, k)

    def add_to_sums(self, i: int, sums: ndarray, k: int, step: float) -> None:
        sums[k, i] += step

    def squared_norm(self, i: int) -> float:
        return 1.0


@inline
def settle(rows: Radial) -> None:
    """Add a full tile of waiting updates to all the scores, in one pass over the rows."""
    waiting, n_updates = rows.waiting, 0
    for k in range(len(waiting.steps)):
        for slot in range(TILE):
            waiting.updates[n_updates] = k * TILE + slot
            n_updates += waiting.steps[k, slot] != 0
    for tile in range(len(rows.tiles)):
        for slot in range(TILE):
            x = rows.X[waiting.rows[slot]]
            squared_distances(rows.tiles, tile, x, waiting.products, slot * TILE)
        into_kernel(waiting.products)
        for update in range(n_updates):
            plane, source = divmod(uint64(waiting.updates[update]), uint64(TILE))
            step = repeat(waiting.steps[plane, source])
            first = int64(plane) * rows.scores.shape[1] + tile * TILE
            for j in range(0, TILE, WIDTH):
                change = times(step, load(waiting.products, int64(source) * TILE + j))
                store(rows.scores, first + j, plus(load(rows.scores, first + j), change))
    waiting.used[0] = 0
    for k in range(len(waiting.steps)):
        for slot in range(TILE):
            waiting.steps[k, slot] = 0


def radial_rows(X: ndarray, scores: ndarray) -> Radial:
    """Lay out scaled rows, which start with these scores."""
    (count, width), planes = X.shape, len(scores)
    X = np.pad(X.astype(float32, "C"), [(0, -count % TILE), (0, 0)])
    waiting = Waiting(
        used=np.zeros(1, int64),
        rows=np.zeros(TILE, int64),
        tile=np.zeros((1, width, TILE), float32),
        steps=np.zeros((planes, TILE), float32),
        kernel=np.zeros(TILE, float32),
        visited=np.array([-1], int64),
        products=np.empty(TILE * TILE, float32),
        updates=np.empty(planes * TILE + 1, int64),
    )
    tiles = np.ascontiguousarray(X.reshape(-1, TILE, width).swapaxes(1, 2))
    scores = np.pad(scores.astype(float32, "C"), [(0, 0), (0, -count % TILE)])
    return Radial(X, tiles, scores, waiting)
