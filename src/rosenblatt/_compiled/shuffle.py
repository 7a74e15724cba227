"""The order of an epoch, which depends only on the seed, the epoch and the shard."""

from numpy import int64, ndarray, uint64

from .compiler import compiled, inline

GOLDEN = uint64(0x9E3779B97F4A7C15)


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
def below(state: uint64, count: int) -> uint64:
    return ((mix(state) >> uint64(32)) * uint64(count)) >> uint64(32)


@inline
def permute(order: ndarray, pool: ndarray, seed: int, epoch: int, shard: int) -> None:
    """Fill `order` with a permutation of `pool`, by the inside-out Fisher–Yates shuffle."""
    state = first_state(seed, epoch, shard)
    for i in range(len(pool)):
        state += GOLDEN
        j = below(state, i + 1)
        order[i] = order[j]
        order[j] = pool[i]


@compiled
def shuffle(order: ndarray, pool: ndarray, seed: int, epoch: int, shard: int) -> None:
    permute(order, pool, seed, epoch, shard)


@compiled
def shuffle_blocks(
    order: ndarray,
    pool: ndarray,
    starts: ndarray,
    run: int,
    window: int,
    seed: int,
    epoch: int,
    shard: int,
) -> None:
    """Take runs of `run` neighbours in random order, and mix each `window` of those runs.

    `starts` is room for each run's first place. A run may wrap round, and the last may be short.
    """
    count, state = len(pool), first_state(seed, epoch, shard)
    turn = int64(below(state, count))  # so that the runs end at other rows in each epoch
    for r in range(len(starts)):
        state += GOLDEN
        j = below(state, r + 1) if r + 1 < len(starts) else uint64(r)
        starts[r] = starts[j]
        starts[j] = (turn + r * run) % count
    for r in range(len(starts)):
        mixed, first = order[r // window * window * run :], r % window * run
        for k in range(min(run, count - r * run)):
            state += GOLDEN
            j, place = below(state, first + k + 1), starts[r] + k
            mixed[uint64(first + k)] = mixed[j]
            mixed[j] = pool[uint64(place - count if place >= count else place)]
