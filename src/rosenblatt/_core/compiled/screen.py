"""Pocket's first, rough count of each candidate's errors, in float32."""

from typing import Any

from numpy import float32, ndarray, uint64

from .compiler import compiled, inline
from .vectors import WIDTH, is_less, load, plus, repeat, store, times

TILE = 3 * WIDTH  # candidates at a time
ROWS = 4  # rows at a time. With TILE, their sums just fit in the processor's registers.


@inline
def _add_terms(sums: Any, w: Any, value: float32) -> Any:
    """sums + value·w, where `sums` and `w` are three vectors each: one tile of candidates."""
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
            sums0 = sums1 = sums2 = sums3 = zero, zero, zero
            row0, row1, row2, row3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
            for j in range(width):
                start, k = (tile * width + j) * TILE, uint64(j)
                w = load(tiles, start), load(tiles, start + WIDTH), load(tiles, start + 2 * WIDTH)
                sums0, sums1 = _add_terms(sums0, w, row0[k]), _add_terms(sums1, w, row1[k])
                sums2, sums3 = _add_terms(sums2, w, row2[k]), _add_terms(sums3, w, row3[k])
            for vector in range(3):
                start = tile * TILE + vector * WIDTH
                upper = plus(is_less(sums0[vector], limit), is_less(sums1[vector], limit))
                lower = plus(is_less(sums2[vector], limit), is_less(sums3[vector], limit))
                store(errors, start, plus(load(errors, start), plus(upper, lower)))
