"""Pocket's first, rough count of each candidate's errors, in float32."""

from typing import Any

from numpy import float32, ndarray, uint64

from .compiler import compiled, inline
from .vectors import WIDTH, is_less, load, plus, repeat, store, times

TILE = 3 * WIDTH  # candidates at a time
ROWS = 4  # rows at a time. With TILE, their sums just fit in the processor's registers.


@inline
def _add_terms(sums: Any, w: Any, value: float32) -> Any:
    x = repeat(value)
    return (
        plus(sums[0], times(w[0], x)),
        plus(sums[1], times(w[1], x)),
        plus(sums[2], times(w[2], x)),
    )


@compiled
def count_surely_wrong(rows: ndarray, tiles: ndarray, doubt: float, errors: ndarray) -> None:
    """errors[c] += the rows whose product with candidate c is below −doubt.

    `tiles` is (candidates / TILE, features, TILE). Rows past a multiple of ROWS are left out.
    """
    width, zero, limit = rows.shape[1], repeat(float32(0)), repeat(float32(-doubt))
    for tile in range(len(tiles)):
        for i in range(0, len(rows) - ROWS + 1, ROWS):
            a = b = c = d = zero, zero, zero
            first, second, third, fourth = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
            for j in range(width):
                at, k = (tile * width + j) * TILE, uint64(j)
                w = load(tiles, at), load(tiles, at + WIDTH), load(tiles, at + 2 * WIDTH)
                a, b = _add_terms(a, w, first[k]), _add_terms(b, w, second[k])
                c, d = _add_terms(c, w, third[k]), _add_terms(d, w, fourth[k])
            for part in range(3):
                at = tile * TILE + part * WIDTH
                upper = plus(is_less(a[part], limit), is_less(b[part], limit))
                lower = plus(is_less(c[part], limit), is_less(d[part], limit))
                store(errors, at, plus(load(errors, at), plus(upper, lower)))
