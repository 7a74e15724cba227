"""A hash table of terms, which stores no string and yet compares them exactly.

Each term is a numbered *node* with a key of 64 bits. A key is either up to eight bytes of text, or
it joins two earlier nodes: a long word's start and its next bytes, or a run of words and one more.
"""

from typing import Any, NamedTuple

from numpy import int64, ndarray, uint64

from ...._core.compiled.bits import lowest_bit, read_eight
from ...._core.compiled.compiler import compiled, inline
from .cutting import SPACE

# Bytes that UTF-8 never has. One fills up a short key, and the others start a key that joins.
PADDING, WITH_SPACE, WITHOUT_SPACE = 0xFF, 0xFE, 0xFD
NODE_BITS = 28  # so that two nodes and such a byte fit in a key
SIEVE_BITS = 4  # for each slot


class Nodes(NamedTuple):
    """An open-addressing table, whose size is a power of two."""

    # Two numbers for each slot: a key, and its value. That is 0 in an empty slot, and otherwise
    # the node plus 2³² times its term's number, from 1, or 0 if it is only a part of terms.
    slots: ndarray
    # A bit is set for each key's hash. The sieve is small enough to stay in the cache, and spares
    # most keys that are not in the table a visit to the slots.
    sieve: ndarray
    keys: ndarray  # by node, from 1
    latest: ndarray  # one integer: the highest node
    grows: bool  # whether it takes in every key that it meets. Each node is then its own number.


@inline
def text_key(data: ndarray, first: Any, stop: Any) -> Any:
    """The key of the bytes from `first` to `stop`, or of the first eight of them."""
    size: Any = int64(stop) - int64(first)
    last_byte = min(size, 8) - 1
    return read_eight(data, first) | uint64(0xFFFFFFFFFFFFFF00) << uint64(8 * last_byte)


@inline
def joining_key(left: Any, right: Any, how: int) -> Any:
    """The key of two nodes, one after the other, `WITH_SPACE` or `WITHOUT_SPACE`."""
    return (uint64(left) << uint64(NODE_BITS) | uint64(right)) << uint64(8) | uint64(how)


@inline
def parts_of(key: Any) -> tuple[Any, Any, Any]:
    """A key's left node, the spaces after it, and its right node. All are 0 for a key of text."""
    first_byte, nodes = key & uint64(0xFF), int64(key >> uint64(8))
    if first_byte < WITHOUT_SPACE:
        return 0, 0, 0
    return nodes >> NODE_BITS, int64(first_byte == WITH_SPACE), nodes & (2**NODE_BITS - 1)


@inline
def bytes_in(key: Any) -> Any:
    """How many bytes of text a key has. Among them, only padding has the five highest bits set."""
    five_in_a_row = key
    for shift in range(1, 5):
        five_in_a_row &= key << uint64(shift)
    return lowest_bit(five_in_a_row & uint64(0x8080808080808080)) // 8


@inline
def hash_of(key: Any) -> Any:
    """A key's hash, of 32 bits."""
    return (key ^ key >> uint64(29)) * uint64(0x9E3779B97F4A7C15) >> uint64(32)


@inline
def home_of(table: Nodes, key: Any) -> Any:
    """Where the search for a key starts, as an index into the flattened slots."""
    return hash_of(key) * uint64(2) & uint64(len(table.slots) - 1)


@inline
def sieve_bit(table: Nodes, key: Any) -> tuple[Any, Any]:
    """The entry of the sieve that has this key's bit, and the bit's place in it."""
    return hash_of(key) >> uint64(6) & uint64(len(table.sieve) - 1), hash_of(key) & uint64(63)


@inline
def may_have(table: Nodes, key: Any) -> Any:
    """1 if the table may have the key, and 0 if it surely does not."""
    entry, place = sieve_bit(table, key)
    return table.sieve[entry] >> place & uint64(1)


@inline
def value_in(table: Nodes, slot: Any) -> tuple[Any, Any]:
    """A slot's node and its term's number. Each is 0 if there is none."""
    value = int64(table.slots[slot + uint64(1)])
    return value & 0xFFFFFFFF, value >> 32


@inline
def set_value(table: Nodes, slot: Any, node: Any, number: Any) -> None:
    table.slots[slot + uint64(1)] = number << 32 | node


@inline
def slot_of(table: Nodes, key: Any) -> Any:
    """The slot that has the key, or else the empty one where it would go."""
    slot = home_of(table, key)
    while table.slots[slot] != key and table.slots[slot + uint64(1)]:
        slot = (slot + uint64(2)) & uint64(len(table.slots) - 1)
    return slot


@inline
def fill_slot(table: Nodes, slot: Any, key: Any) -> Any:
    """Put a new key into its slot, and return its node."""
    table.latest[0] = node = table.latest[0] + 1
    table.slots[slot] = table.keys[uint64(node)] = key
    set_value(table, slot, node, node * table.grows)
    return node


@inline
def added(table: Nodes, key: Any) -> Any:
    """Add the key if it is new, and return its node."""
    slot = slot_of(table, key)
    entry, place = sieve_bit(table, key)
    table.sieve[entry] |= uint64(1) << place
    return value_in(table, slot)[0] or fill_slot(table, slot, key)


@inline
def has_room(table: Nodes, more: Any) -> Any:
    """Whether the table can take so many more nodes."""
    return table.latest[0] + more < len(table.keys)


@inline
def word_key(data: ndarray, first: Any, stop: Any, table: Nodes) -> Any:
    """The key of a word of any length. It adds the nodes of a long word's parts."""
    key = text_key(data, first, stop)
    for start in range(first + 8, stop, 8):
        left, right = added(table, key), added(table, text_key(data, start, stop))
        key = joining_key(left, right, WITHOUT_SPACE)
    return key


@compiled
def add_terms(
    data: ndarray, bounds: ndarray, order: ndarray, characters: bool, table: Nodes, nodes: ndarray
) -> bool:
    """Add the term from bounds[i] to bounds[i + 1] as nodes[i], for each i of `order` in turn.

    Unless the table grows, its number is i + 1. Returns whether there was room.
    """
    for i in order:
        first, end, run = int64(bounds[i]), int64(bounds[i + 1]), 0
        if not has_room(table, 2 * (end - first)):
            return False
        while first < end:
            stop = first + 1
            while stop < end and (characters or data[stop] != SPACE):
                stop += 1
            word = added(table, word_key(data, first, stop, table))
            run = added(table, joining_key(run, word, WITH_SPACE)) if run else word
            first = stop + 1
        nodes[i] = run
        if run and not table.grows:
            set_value(table, slot_of(table, table.keys[run]), run, i + 1)
    return True


@compiled
def measure(keys: ndarray, sizes: ndarray) -> None:
    """Find each node's size in bytes."""
    for node in range(1, len(sizes)):
        left, spaces, right = parts_of(keys[node])
        sizes[node] = sizes[left] + spaces + sizes[right] if left else bytes_in(keys[node])


@compiled
def spell(keys: ndarray, sizes: ndarray, nodes: ndarray, out: ndarray) -> None:
    """Write the terms of the nodes into `out`, end to end."""
    written = 0
    for term in nodes:
        offset = 0  # of the term's first byte that is not written yet
        while offset < sizes[term]:
            # Go down to the key of text that starts there.
            node, within = int64(term), offset
            left, spaces, right = parts_of(keys[node])
            while left:
                if spaces and within == sizes[left]:
                    out[written + offset] = SPACE
                    offset, within = offset + 1, within + 1
                node = left if within < sizes[left] else right
                within -= 0 if within < sizes[left] else sizes[left] + spaces
                left, spaces, right = parts_of(keys[node])
            for k in range(sizes[node]):
                out[written + offset + k] = keys[node] >> uint64(8 * k) & uint64(0xFF)
            offset += sizes[node]
        written += offset
