"""The order of an epoch, which depends only on the seed, the epoch and the shard."""

from typing import Any, NamedTuple

from numpy import arange, errstate, int64, ndarray, uint32, uint64, zeros

from .compiler import compiled, compiled_as, inline

GOLDEN = uint64(0x9E3779B97F4A7C15)  # what SplitMix64 adds to its state for each draw


@inline
def mix(z: uint64) -> uint64:
    """SplitMix64's output function."""
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@inline
def first_state(seed: int, epoch: int, shard: int) -> uint64:
    return mix(mix(mix(uint64(seed) + GOLDEN) + uint64(epoch)) + uint64(shard))


@inline
def below(state: Any, count: Any) -> Any:
    """The random integer from 0 to count − 1 that this state of the generator gives."""
    return ((mix(state) >> uint64(32)) * uint64(count)) >> uint64(32)


def _permute_one_by_one(order: ndarray, pool: ndarray, seed: int, epoch: int, shard: int) -> None:
    state = first_state(seed, epoch, shard)
    for i in range(len(pool)):
        state += GOLDEN
        j = below(state, i + 1)
        order[i] = order[j]
        order[j] = pool[i]


@compiled_as(_permute_one_by_one)
def permute(order: ndarray, pool: ndarray, seed: int, epoch: int, shard: int) -> None:
    """Fill `order` with a permutation of `pool`, by the inside-out Fisher–Yates shuffle."""
    counts, rows = arange(1, len(pool) + 1, dtype=uint64), pool.tolist()
    with errstate(over="ignore"):  # the generator's arithmetic wraps round
        draws = below(first_state(seed, epoch, shard) + GOLDEN * counts, counts)
    for i, j in enumerate(draws.tolist()):
        rows[i], rows[j] = rows[j], rows[i]
    order[:] = rows


@compiled
def shuffle(order: ndarray, pool: ndarray, seed: int, epoch: int, shard: int) -> None:
    """`permute`, as an entry point that Python can call."""
    permute(order, pool, seed, epoch, shard)


class Blocks(NamedTuple):
    """Room for `shuffle_blocks` to work in."""

    starts: ndarray  # each run's first place in the pool
    pattern: ndarray  # a permutation of a window's places
    window: ndarray  # its rows, run after run


def room_for_blocks(count: int, run: int, runs_in_window: int) -> Blocks:
    """Allocate what `shuffle_blocks` needs for `count` rows, in runs of `run` rows."""
    n_runs = (count + run - 1) // run
    pattern, window = zeros((2, run * runs_in_window), uint32)
    return Blocks(zeros(n_runs, int64), pattern, window)


@compiled
def shuffle_blocks(
    order: ndarray, pool: ndarray, room: Blocks, run: int, seed: int, epoch: int, shard: int
) -> None:
    """Take runs of `run` neighbours in random order, and mix the rows of each window of runs.

    One permutation mixes all the windows of an epoch, as their runs are already drawn at random.
    A run may wrap round the end of the pool, and the last one may be short.
    """
    (starts, pattern, window), count, state = room, len(pool), first_state(seed, epoch, shard)
    shift = int64(below(state, count))  # so that the runs end at other rows in each epoch
    # Shuffle the runs. The last one stays last, as it may be short.
    for r in range(len(starts)):
        state += GOLDEN
        j = below(state, r + 1) if r + 1 < len(starts) else uint64(r)
        starts[r] = starts[j]
        starts[j] = (shift + r * run) % count
    for first in range(0, count, len(window)):
        size = min(len(window), count - first)
        # Draw the pattern for the first window, and again for a short last one.
        if first == 0 or size < len(window):
            for k in range(size):
                state += GOLDEN
                j = below(state, k + 1)
                pattern[k] = pattern[j]
                pattern[j] = k
        # Copy the window's runs out of the pool.
        for offset in range(0, size, run):
            start, length = starts[(first + offset) // run], min(run, size - offset)
            before_end = min(length, count - start)
            for k in range(before_end):
                window[uint64(offset + k)] = pool[uint64(start + k)]
            for k in range(before_end, length):
                window[offset + k] = pool[k - before_end]
        for k in range(size):
            order[uint64(first + k)] = window[pattern[k]]
