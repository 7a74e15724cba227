"""The order of an epoch, which depends only on the seed, the epoch and the shard."""

from numpy import ndarray, uint64

from .compiler import compiled, inline

GOLDEN = uint64(0x9E3779B97F4A7C15)


@inline
def mix(z: uint64) -> uint64:
    """SplitMix64's output function."""
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@inline
def permute(order: ndarray, pool: ndarray, seed: int, epoch: int, shard: int) -> None:
    """Fill `order` with a permutation of `pool`, by the inside-out Fisher–Yates shuffle."""
    state = mix(mix(mix(uint64(seed) + GOLDEN) + uint64(epoch)) + uint64(shard))
    for i in range(len(pool)):
        state += GOLDEN
        j = ((mix(state) >> uint64(32)) * uint64(i + 1)) >> uint64(32)
        order[i] = order[j]
        order[j] = pool[i]


@compiled
def shuffle(order: ndarray, pool: ndarray, seed: int, epoch: int, shard: int) -> None:
    permute(order, pool, seed, epoch, shard)
