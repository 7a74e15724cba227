"""A tagger's features as 64-bit keys, and a hash table that numbers them."""

from typing import Any

from numpy import int64, ndarray, uint64

from ..._core.compiled.compiler import compiled, inline
from ..._core.compiled.rows import ahead, fetch_entry
from ..._runtime.tagging.lexicon import ABSENT, BITS


@compiled
def make_keys(
    words: ndarray, places: ndarray, attributes: ndarray, templates: ndarray, out: ndarray
) -> None:
    """out[i, t] = token i's key by template t, as in `_runtime/tagging/lexicon.py`."""
    for t in range(len(templates)):
        a, a_offset, b, b_offset = (
            templates[t, 0],
            templates[t, 1],
            templates[t, 2],
            templates[t, 3],
        )
        for i, place in enumerate(places):
            first = int64(attributes[uint64(words[uint64(place + a_offset)]), uint64(a)])
            second = int64(attributes[uint64(words[uint64(place + b_offset)]), uint64(b)])
            out[uint64(i), t] = max((t << 2 * BITS) | (first << BITS) | second, ABSENT)


@inline
def home(key: int, slots: ndarray) -> Any:
    """The slot where the search for a key starts."""
    mixed = (uint64(key) ^ (uint64(key) >> uint64(31))) * uint64(0x9E3779B97F4A7C15)
    return int64(mixed >> uint64(32)) & (len(slots) - 1)


@compiled
def look_up(
    slots: ndarray, known: ndarray, count: int, keys: ndarray, grow: bool, out: ndarray
) -> int:
    """Write in `out` each key's place among the first `count` of `known`, or `ABSENT`.

    `slots` is an open-addressing table of those places, with room for all the keys. If it may
    `grow`, new keys are appended to `known`. Returns the count after that.
    """
    for i, key in enumerate(keys):
        fetch_entry(slots, home(ahead(keys, i + 32), slots))
        fetch_entry(known, slots[home(ahead(keys, i + 16), slots)])
        slot = home(key, slots)
        while slots[slot] != ABSENT and known[slots[slot]] != key:
            slot = (slot + 1) & (len(slots) - 1)
        if grow and slots[slot] == ABSENT:
            slots[slot], known[count] = count, key
            count += 1
        out[i] = slots[slot]
    return count
