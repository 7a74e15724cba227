"""The dual form with an RBF kernel on narrow rows. Each update computes its own Gram row."""

from typing import NamedTuple

from numpy import float32, int32, ndarray, uint64

from .compiler import inline
from .vectors import WIDTH, load, plus, repeat, store, times

STRIDE = 4 * WIDTH  # rows at a time; the arrays are padded to a multiple of it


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
def gram_row(columns: ndarray, i: int, out: ndarray) -> None:
    """out[j] = the kernel of rows i and j: 2 to the power of minus their squared distance."""
    width = columns.shape[1]
    for block in range(len(columns)):
        # a to d sum the squares of the differences p to s, for eight rows each.
        a = b = c = d = repeat(float32(0))
        for j in range(width):
            start = (block * width + j) * STRIDE
            # Row i's feature j, negated so that adding it gives a difference.
            x = repeat(-columns[uint64(i) // uint64(STRIDE), uint64(j), uint64(i) % uint64(STRIDE)])
            p, q = plus(load(columns, start), x), plus(load(columns, start + WIDTH), x)
            r, s = (
                plus(load(columns, start + 2 * WIDTH), x),
                plus(load(columns, start + 3 * WIDTH), x),
            )
            a, b = plus(a, times(p, p)), plus(b, times(q, q))
            c, d = plus(c, times(r, r)), plus(d, times(s, s))
        for k, total in enumerate((a, b, c, d)):
            store(out, block * STRIDE + k * WIDTH, total)
    for j in range(len(out)):
        out[j] = half_to_the(out[j])


class Radial(NamedTuple):
    """Rows in the dual form, as `Gram`, whose products are computed when they are needed.

    The rows are scaled so that the kernel is 2 to the power of −‖x − z‖².
    """

    columns: ndarray  # (blocks, features, STRIDE)
    scores: ndarray  # (planes, rows)
    products: ndarray  # the Gram row of `latest`, which both planes of a joint update need
    latest: ndarray  # one integer

    def dot(self, i: int, w: ndarray, k: int) -> float:
        return self.scores[k, i]

    def add(self, i: int, w: ndarray, k: int, step: float) -> float:
        w[k, i] += step
        if self.latest[0] != i:
            self.latest[0] = i
            gram_row(self.columns, i, self.products)
        scores, products, factor = self.scores[k], self.products, float32(step)
        for j in range(len(scores)):
            scores[j] += factor * products[j]
        return scores[i]

    def add_to_sums(self, i: int, sums: ndarray, k: int, step: float) -> None:
        sums[k, i] += step

    def squared_norm(self, i: int) -> float:
        return 1.0
