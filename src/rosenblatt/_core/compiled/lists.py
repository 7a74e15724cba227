"""Sparse rows with sparse weights, for many classes: each feature lists the planes that it has."""

from typing import Any, NamedTuple

from numpy import int64, ndarray, uint64

from .compiler import compiled, inline
from .rows import Sparse, entry, fetch, fetch_entry, plus_product, span

LEAD = uint64(12)  # how many of a row's entries ahead a list is prefetched
FULL_FROM = 3  # a list that would hold one in so many planes gets them all, which is faster to add


class Pool(NamedTuple):
    """The lists of all the features, in one block of memory.

    Feature j has `sizes[j]` entries from `firsts[j]` on, in the order of their planes, and room for
    `rooms[j]`. A list that outgrows its room moves to the end.
    """

    firsts: ndarray
    sizes: ndarray
    rooms: ndarray
    planes: ndarray
    values: ndarray
    sums: ndarray  # for the mean, as `Weights.w_sums`
    end: ndarray  # one number: where the unused memory starts


@inline
def add_list(planes: ndarray, values: ndarray, first: Any, size: Any, x: Any, out: ndarray) -> None:
    """out += x times the weights in one list."""
    first = uint64(first)
    if size == len(out):
        for k in range(uint64(size)):
            out[k] += values[first + k] * x
    else:
        for p in range(first, first + uint64(size)):
            out[uint64(planes[p])] += values[p] * x


@inline
def move_list(pool: Pool, j: Any, count: int) -> None:
    """Give feature j's list twice the room; or an entry for each of the `count` planes."""
    old, new, size = pool.firsts[j], pool.end[0], pool.sizes[j]
    room = max(2 * size, 2)
    is_full = room * FULL_FROM >= count
    if is_full:
        room = pool.sizes[j] = count
        for k in range(count):
            pool.planes[new + k], pool.values[new + k], pool.sums[new + k] = k, 0, 0
    for p in range(size):
        place = new + (pool.planes[old + p] if is_full else p)
        pool.planes[place] = pool.planes[old + p]
        pool.values[place], pool.sums[place] = pool.values[old + p], pool.sums[old + p]
    pool.firsts[j], pool.rooms[j], pool.end[0] = new, room, new + room


@inline
def place_of(pool: Pool, j: Any, k: int, count: int) -> Any:
    """Where feature j's weight for plane k is. A new one starts at zero."""
    if pool.sizes[j] == count:
        return pool.firsts[j] + k
    low, high = int64(0), int64(pool.sizes[j])
    while low < high:
        middle = (low + high) >> 1
        is_before = pool.planes[uint64(pool.firsts[j] + middle)] < k
        low, high = (middle + 1, high) if is_before else (low, middle)
    if low < pool.sizes[j] and pool.planes[pool.firsts[j] + low] == k:
        return pool.firsts[j] + low
    if pool.sizes[j] == pool.rooms[j]:
        move_list(pool, j, count)
        if pool.sizes[j] == count:
            return pool.firsts[j] + k
    place = pool.firsts[j] + low
    for p in range(pool.firsts[j] + pool.sizes[j], place, -1):
        pool.planes[p], pool.values[p] = pool.planes[p - 1], pool.values[p - 1]
        pool.sums[p] = pool.sums[p - 1]
    pool.planes[place], pool.values[place], pool.sums[place] = k, 0, 0
    pool.sizes[j] += 1
    return place


class Listed(NamedTuple):
    """Sparse rows, with the pool that holds the weights in place of the loop's `w`."""

    rows: Sparse
    pool: Pool
    places: ndarray  # of the present row's weights for one plane
    lags: ndarray  # by plane: the present row's product with the sums

    def span(self, i: int) -> tuple[Any, Any]:
        return span(self.rows, i)

    def entry(self, start: Any, p: Any) -> tuple[Any, Any]:
        return entry(self.rows, start, p)

    def has_room(self, i: int) -> bool:
        most_needed = 2 * len(self.lags) * int64(span(self, i)[1])
        return self.pool.end[0] + most_needed <= len(self.pool.planes)

    def dot_all(self, i: int, upcoming: int, w: ndarray, chosen: ndarray, out: ndarray) -> None:
        add_lists(self.rows, i, self.pool, self.pool.values, out)

    def fetch(self, order: ndarray, position: int) -> Any:
        return fetch(self.rows, order, position)

    def score_all(self, i: int, w: ndarray, sums: ndarray, total: float, out: ndarray) -> None:
        add_lists(self.rows, i, self.pool, self.pool.values, out)
        if total:
            add_lists(self.rows, i, self.pool, self.pool.sums, self.lags)
            for k in range(len(out)):
                out[k] -= self.lags[k] / total

    def add_to_sums(self, i: int, sums: ndarray, k: int, step: float) -> None:
        """It comes before `add`, and finds the places for that too."""
        (start, size), pool = span(self, i), self.pool
        for p in range(size):
            j, x = entry(self, start, p)
            place = self.places[p] = place_of(pool, j, k, len(self.lags))
            pool.sums[place] = plus_product(pool.sums[place], step, x)

    def add(self, i: int, w: ndarray, k: int, step: float) -> float:
        (start, size), values = span(self, i), self.pool.values
        factor, total = w.dtype.type(step), w.dtype.type(0)
        for p in range(size):
            place, x = self.places[p], entry(self, start, p)[1]
            values[place] = plus_product(values[place], factor, x)
            total += values[place] * x
        return total


@inline
def fetch_head(pool: Pool, j: Any) -> None:
    """Start loading the position and the size of feature j's list."""
    fetch_entry(pool.firsts, j)
    fetch_entry(pool.sizes, j)


@inline
def add_lists(rows: Sparse, i: int, pool: Pool, values: ndarray, out: ndarray) -> None:
    """out = row i's products with the pool's weights, or with its sums."""
    for k in range(len(out)):
        out[k] = 0
    start, size = span(rows, i)
    # A list's position must be loaded before the list can be, so it is prefetched twice as early.
    for p in range(min(size, LEAD + LEAD)):
        fetch_head(pool, entry(rows, start, p)[0])
    for p in range(size):
        if p + LEAD + LEAD < size:
            fetch_head(pool, entry(rows, start, p + LEAD + LEAD)[0])
        if p + LEAD < size:
            first = pool.firsts[entry(rows, start, p + LEAD)[0]]
            fetch_entry(pool.planes, first)
            fetch_entry(values, first)
        j, x = entry(rows, start, p)
        add_list(pool.planes, values, pool.firsts[j], pool.sizes[j], x, out)


@compiled
def multiply(rows: Sparse, starts: ndarray, planes: ndarray, values: ndarray, out: ndarray) -> None:
    """out += X·wᵀ, where w is in compressed columns."""
    for i in range(len(out)):
        start, size = span(rows, i)
        for p in range(size):
            j, x = entry(rows, start, p)
            add_list(planes, values, starts[j], starts[j + 1] - starts[j], x, out[i])


@compiled
def copy_lists(pool: Pool, features: ndarray, target: Pool, places: ndarray) -> None:
    """Copy these features' lists to the features at `places` in `target`, where they have room."""
    for n in range(len(features)):
        j, place = features[n], places[n]
        old, new = pool.firsts[j], target.firsts[place]
        target.sizes[place] = pool.sizes[j]
        for p in range(pool.sizes[j]):
            target.planes[new + p] = pool.planes[old + p]
            target.values[new + p], target.sums[new + p] = pool.values[old + p], pool.sums[old + p]
