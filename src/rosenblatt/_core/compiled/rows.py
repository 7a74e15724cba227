"""Row operations: all that the epoch knows about how data is laid out.

Weights `w` are (planes, features). They are C-ordered for dense rows, and Fortran-ordered for
sparse ones, so that one feature's weights for all classes share a cache line.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray, uint64

from .compiler import by_type, inline, unfused
from .intrinsics import inner, prefetch

LINE = 64  # bytes in a cache line
SHORT_ROW = 32  # entries; a longer sparse row already keeps enough loads of its weights in flight


@by_type
def span(rows: Any, i: int) -> tuple[Any, Any]:
    """Where row i's stored entries start, and how many there are."""
    raise NotImplementedError


@by_type
def entry(rows: Any, start: Any, p: Any) -> tuple[Any, Any]:
    """The column and value of a row's p-th stored entry."""
    raise NotImplementedError


@by_type
def fetch(rows: Any, order: ndarray, position: int) -> Any:
    """Start finding the rows that come after `position`. Returns the one to `preload`.

    A row's first entry is asked for early, so that the rest need not wait for the page table.
    """
    return ahead(order, position)


@by_type
def fetch_target(rows: Any, targets: ndarray, order: ndarray, position: int) -> None:
    """Start loading the target of a row that comes a little after `position`."""
    fetch_entry(targets, ahead(order, position + 16))


@by_type
def preload(rows: Any, upcoming: int, w: ndarray, part: int, parts: int) -> None:
    """Start loading one of so many parts of what an upcoming row needs.

    The processor has few loads in flight, so a long burst would stall it.
    """


@by_type
def dot(rows: Any, i: int, w: ndarray, k: int) -> float:
    """w[k]·x for row i, in the weights' precision."""
    start, size = span(rows, i)
    total = w.dtype.type(0)
    for p in range(size):
        j, x = entry(rows, start, p)
        total += w[k, j] * x
    return total


@by_type
def dot_all(rows: Any, i: int, upcoming: int, w: ndarray, chosen: ndarray, out: ndarray) -> None:
    """out[k] = w[k]·x for at least the chosen planes."""
    for k in chosen:
        out[k] = dot(rows, i, w, k)


@by_type
def score_all(rows: Any, i: int, w: ndarray, sums: ndarray, total: float, out: ndarray) -> None:
    """out[k] = x·(w[k] − sums[k] / total), or x·w[k] if the total is 0."""
    for k in range(len(out)):
        out[k] = dot(rows, i, w, k)
        if total:
            out[k] -= dot(rows, i, sums, k) / total


@by_type
def has_room(rows: Any, i: int) -> bool:
    """Whether the weights have memory for any update by row i."""
    return True


@by_type
def add(rows: Any, i: int, w: ndarray, k: int, step: float) -> float:
    """w[k] += step·x. Returns the new w[k]·x, which shows an overflow at once."""
    start, size = span(rows, i)
    factor, total = w.dtype.type(step), w.dtype.type(0)
    for p in range(size):
        j, x = entry(rows, start, p)
        w[k, j] = plus_product(w[k, j], factor, x)
        total += w[k, j] * x
    return total


@by_type
def add_to_sums(rows: Any, i: int, sums: ndarray, k: int, step: float) -> None:
    """As `add`, for weights that score no rows."""
    add(rows, i, sums, k, step)


@by_type
def squared_norm(rows: Any, i: int) -> float:
    """‖x‖² of row i."""
    start, size = span(rows, i)
    total = 0.0
    for p in range(size):
        x = np.float64(entry(rows, start, p)[1])
        total += x * x
    return total


@unfused
def plus_product(a: Any, b: Any, c: Any) -> Any:
    """a + b·c, rounded twice, so that an update is the same in Python and on every processor."""
    return a + b * c


@inline
def ahead(order: ndarray, position: int) -> Any:
    """order[position], or the last entry if that is past the end."""
    return order[uint64(min(position, len(order) - 1))]


@inline
def fetch_entry(array: ndarray, index: Any) -> None:
    """Start loading array[index] into the cache."""
    prefetch(array, np.intp(index) * array.itemsize)


@inline
def fetch_bytes(array: ndarray, first: Any, count: Any) -> None:
    """Start loading `count` entries into the cache, from array[first] on."""
    start = np.intp(first) * array.itemsize
    for offset in range(0, np.intp(count) * array.itemsize + LINE - 1, LINE):
        prefetch(array, start + offset)


class Dense(NamedTuple):
    """A C-ordered matrix, flattened."""

    values: ndarray
    width: int
    lead: int  # how many rows ahead to fetch; 0 when the data stays in the cache

    def span(self, i: int) -> tuple[Any, Any]:
        return uint64(i) * uint64(self.width), uint64(self.width)

    def entry(self, start: Any, p: Any) -> tuple[Any, Any]:
        return p, self.values[start + p]

    def fetch(self, order: ndarray, position: int) -> Any:
        if self.lead:
            fetch_entry(self.values, span(self, ahead(order, position + 2 * self.lead))[0])
        return ahead(order, position + self.lead)

    def preload(self, upcoming: int, w: ndarray, part: int, parts: int) -> None:
        if self.lead:
            start = span(self, upcoming)[0]
            share = (self.width + parts - 1) // parts
            fetch_bytes(self.values, np.intp(start) + part * share, share)

    def dot(self, i: int, w: ndarray, k: int) -> float:
        start, size = span(self, i)
        return inner(w, uint64(k) * size, self.values, start, size)

    def dot_all(self, i: int, upcoming: int, w: ndarray, chosen: ndarray, out: ndarray) -> None:
        # Five planes share each load of x, and their sums do not wait for one another.
        # A last group of fewer planes is filled up by repeating its last one.
        (start, size), last = span(self, i), len(chosen) - 1
        for first in range(0, len(chosen), 5):
            preload(self, upcoming, w, first // 5, last // 5 + 1)
            a, b, c = chosen[first], chosen[min(first + 1, last)], chosen[min(first + 2, last)]
            d, e = chosen[min(first + 3, last)], chosen[min(first + 4, last)]
            sum_a = sum_b = sum_c = sum_d = sum_e = w.dtype.type(0)
            for j in range(size):
                x = self.values[start + j]
                sum_a += w[a, j] * x
                sum_b += w[b, j] * x
                sum_c += w[c, j] * x
                sum_d += w[d, j] * x
                sum_e += w[e, j] * x
            out[a], out[b], out[c], out[d], out[e] = sum_a, sum_b, sum_c, sum_d, sum_e


class Block(NamedTuple):
    """A few dense rows, which one matrix product has scored for all the planes.

    An update changes the later rows' scores by their products with its row, which `gram` has.
    """

    rows: Dense
    scores: ndarray  # (rows, planes)
    gram: ndarray  # (rows, rows)

    def span(self, i: int) -> tuple[Any, Any]:
        return span(self.rows, i)

    def entry(self, start: Any, p: Any) -> tuple[Any, Any]:
        return entry(self.rows, start, p)

    def dot_all(self, i: int, upcoming: int, w: ndarray, chosen: ndarray, out: ndarray) -> None:
        for k in range(len(out)):
            out[k] = self.scores[i, k]

    def add(self, i: int, w: ndarray, k: int, step: float) -> float:
        for later in range(i + 1, len(self.gram)):
            self.scores[later, k] += step * self.gram[i, later]
        return add(self.rows, i, w, k, step)

    def add_to_sums(self, i: int, sums: ndarray, k: int, step: float) -> None:
        add(self.rows, i, sums, k, step)

    def squared_norm(self, i: int) -> float:
        return np.float64(self.gram[i, i])


class Sparse(NamedTuple):
    """A CSR matrix without duplicate entries. Unsigned indices need no test for negatives."""

    values: ndarray
    columns: ndarray
    starts: ndarray

    def span(self, i: int) -> tuple[Any, Any]:
        start = uint64(self.starts[i])
        return start, uint64(self.starts[i + 1]) - start

    def entry(self, start: Any, p: Any) -> tuple[Any, Any]:
        return self.columns[start + p], self.values[start + p]

    def fetch(self, order: ndarray, position: int) -> Any:
        # Each address comes from the load before it: a row's start, its entries, their weights.
        fetch_entry(self.starts, ahead(order, position + 24))
        first = span(self, ahead(order, position + 12))[0]
        fetch_entry(self.columns, first)
        fetch_entry(self.values, first)
        start, size = span(self, ahead(order, position + 4))
        fetch_bytes(self.columns, start, size)
        fetch_bytes(self.values, start, size)
        return ahead(order, position + 1)

    def preload(self, upcoming: int, w: ndarray, part: int, parts: int) -> None:
        start, size = span(self, upcoming)
        if size <= SHORT_ROW:
            for p in range(size):
                fetch_entry(w, self.columns[start + p])

    def dot_all(self, i: int, upcoming: int, w: ndarray, chosen: ndarray, out: ndarray) -> None:
        (start, size), (next_start, next_size) = span(self, i), span(self, upcoming)
        planes = uint64(len(out))
        for k in range(planes):
            out[k] = 0
        for p in range(size):
            if p < next_size:
                fetch_bytes(w, self.columns[next_start + p] * planes, planes)
            # Four entries are added at a time, so that more of their weights are loaded at once.
            if p % uint64(4) == 3:
                first = start + p - uint64(3)
                (a, xa), (b, xb) = entry(self, first, uint64(0)), entry(self, first, uint64(1))
                (c, xc), (d, xd) = entry(self, first, uint64(2)), entry(self, first, uint64(3))
                for k in range(planes):  # in the entries' order, as a small job adds them
                    out[k] = out[k] + w[k, a] * xa + w[k, b] * xb + w[k, c] * xc + w[k, d] * xd
        for p in range(size - size % uint64(4), size):
            j, x = entry(self, start, p)
            for k in range(planes):
                out[k] += w[k, j] * x


class Gram(NamedTuple):
    """Rows known only by their inner products: the dual form, where w[k, i] is αᵢ·yᵢ."""

    products: ndarray  # (n, n)
    scores: ndarray  # (planes, n): Σⱼ αⱼ·yⱼ·G[j, i], kept up to date

    def dot(self, i: int, w: ndarray, k: int) -> float:
        return self.scores[k, i]

    def add(self, i: int, w: ndarray, k: int, step: float) -> float:
        w[k, i] += step
        for j in range(len(self.products)):
            self.scores[k, j] += step * self.products[i, j]
        return self.scores[k, i]

    def add_to_sums(self, i: int, sums: ndarray, k: int, step: float) -> None:
        sums[k, i] += step

    def squared_norm(self, i: int) -> float:
        return np.float64(self.products[i, i])
