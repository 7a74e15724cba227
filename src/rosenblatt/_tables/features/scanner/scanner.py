"""Finding each text's different terms in a table of nodes.

A term's key needs the nodes of its parts. So a text's keys are looked up in *rounds*: the parts
of long tokens, then the tokens, then the runs of two words, of three, and so on. Each round is
a few short loops with hardly a branch, as it is mispredicted branches that would take the time.
"""

from typing import Any, NamedTuple

from numpy import int64, ndarray, uint32, uint64

from ...._core.compiled.compiler import compiled, inline
from ...._core.compiled.intrinsics import prefetch
from .cutting import Spans, add_unspaced_pairs, cut_characters, cut_tokens
from .folding import UNSPACED, Folded
from .nodes import (
    WITH_SPACE,
    WITHOUT_SPACE,
    Nodes,
    fill_slot,
    has_room,
    hash_of,
    home_of,
    joining_key,
    may_have,
    sieve_bit,
    slot_of,
    text_key,
    value_in,
)

SLOTS_PER_KEY = 8  # if there is room, in the table that finds a round's repeated keys
MOST_STAMPS = 2**31  # a call ends once it has used so many, as they have 32 bits


class Wanted(NamedTuple):
    """The terms to find: runs of so many words, or of so many characters."""

    characters: bool
    shortest: int
    longest: int


class Room(NamedTuple):
    """Room for one text's keys. The spans' come first, and each other round adds its own."""

    keys: ndarray
    first_uses: ndarray  # by key: the first of its round that equals it
    counts: ndarray  # by first use: how many keys equal it
    nodes: ndarray  # by first use. If the table lacks it, a number that no other key has.
    chosen: ndarray  # the present round's first uses, and then those that the table may have
    long_spans: ndarray  # the spans that have bytes beyond their key
    # A hash table of the present round's keys, with at least two slots for each. Keys are stamped
    # with rising numbers, so an earlier round's are told apart and the table needs no clearing.
    stamps: ndarray
    next_stamp: ndarray  # one integer, from 1


class Bags(NamedTuple):
    """Some texts' terms. Text i has codes[starts[i]:starts[i + 1]], in order of first use."""

    codes: ndarray  # from the scanner, each is a term's number less 1
    counts: ndarray  # how often the text has each
    starts: ndarray
    sizes: ndarray  # by text: its different terms, with those that have no code


@inline
def find_first_uses(room: Room, start: Any, stop: Any, table: Nodes) -> Any:
    """Choose the round's first uses, and count their repeats. Returns how many there are."""
    size = 64
    while size < SLOTS_PER_KEY * (stop - start) and 2 * size <= len(room.stamps):
        size *= 2
    mask, first_stamp, different = uint64(size - 1), uint64(room.next_stamp[0]), uint64(0)
    room.next_stamp[0] += stop - start
    start, stop = uint64(start), uint64(stop)
    for k in range(start, stop):
        room.counts[k] = 0
    for k in range(start, stop):
        prefetch(table.sieve, 8 * int64(sieve_bit(table, room.keys[k])[0]))  # for `sift`
        slot = hash_of(room.keys[k]) & mask
        while True:
            # An old stamp gives a huge difference, as it has no sign. Then this is k itself.
            first = start + min(room.stamps[slot] - first_stamp, k - start)
            if room.keys[first] == room.keys[k]:
                break
            slot = (slot + uint64(1)) & mask
        room.stamps[slot], room.first_uses[k] = first_stamp + first - start, first
        room.counts[first] += uint32(1)
        room.chosen[different] = k  # written in any case, and kept only if it is a first use
        different += uint64(first == k)
    return different


@inline
def sift(room: Room, count: Any, table: Nodes) -> Any:
    """Keep those of the chosen keys that the table may have, and start to load their slots."""
    kept = uint64(0)
    for c in range(count):
        room.chosen[kept] = k = room.chosen[c]
        is_kept = may_have(table, room.keys[k])
        prefetch(table.slots, 8 * int64(is_kept * home_of(table, room.keys[k])))
        kept += is_kept
    return kept


@inline
def look_up(
    room: Room, start: Any, stop: Any, table: Nodes, bags: Bags, written: Any
) -> tuple[Any, Any]:
    """Find the nodes of a round's keys, and add those that are terms to the `written` in the bags.

    Returns how many keys were different, and the new count in the bags.
    """
    first_unused_node = uint64(table.latest[0] + 1)
    for k in range(uint64(start), uint64(stop)):
        room.nodes[k] = first_unused_node + k
    different = find_first_uses(room, start, stop, table)
    for c in range(sift(room, different, table)):
        k = room.chosen[c]
        slot = slot_of(table, room.keys[k])
        node, number = value_in(table, slot)
        if not node:
            if not table.grows:
                continue
            node = number = fill_slot(table, slot, room.keys[k])
        room.nodes[k] = node
        bags.codes[uint64(written)], bags.counts[uint64(written)] = number - 1, room.counts[k]
        written += number > 0
    return int64(different), written


@inline
def node_of(room: Room, k: Any) -> Any:
    """The node of a key that has been looked up."""
    return room.nodes[room.first_uses[uint64(k)]]


@inline
def start_spans(text: Folded, spans: Spans, count: Any, room: Room) -> Any:
    """Give each span the key of its first bytes. Returns how many have more."""
    n_long: Any = 0
    for k in range(uint64(count)):
        first, stop = int64(spans.firsts[k]), int64(spans.stops[k])
        room.keys[k], room.long_spans[uint64(n_long)] = text_key(text.data, first, stop), k
        n_long += stop - first > 8
    return n_long


@inline
def list_parts(text: Folded, spans: Spans, n_long: Any, room: Room, start: Any) -> None:
    """From `start` on, write two keys for each long span: its own so far, and its next bytes'."""
    for j in range(n_long):
        k = room.long_spans[uint64(j)]
        spans.firsts[k] += uint32(8)
        room.keys[uint64(start + 2 * j)] = room.keys[k]
        room.keys[uint64(start + 2 * j + 1)] = text_key(text.data, spans.firsts[k], spans.stops[k])


@inline
def join_parts(spans: Spans, n_long: Any, room: Room, start: Any) -> Any:
    """Once those are looked up, give each span the key of both. Returns how many have more."""
    still_long = 0
    for j in range(n_long):
        left, right = node_of(room, start + 2 * j), node_of(room, start + 2 * j + 1)
        room.long_spans[uint64(still_long)] = k = room.long_spans[uint64(j)]
        room.keys[k] = joining_key(left, right, WITHOUT_SPACE)
        still_long += spans.stops[k] - spans.firsts[k] > 8
    return still_long


@inline
def extend_runs(room: Room, shorter: Any, size: int, count: Any, start: Any) -> None:
    """Write the keys of the runs of `size` words. Those of one word less start at `shorter`."""
    for j in range(count):
        run, word = node_of(room, shorter + j), node_of(room, j + size - 1)
        room.keys[uint64(start + j)] = joining_key(run, word, WITH_SPACE)


@inline
def most_keys(size: Any, wanted: Wanted) -> Any:
    """An upper bound on the keys of a text of so many bytes."""
    if wanted.characters:
        # Each size has a run for each byte and added space, and two more keys for each 8 bytes.
        per_size = (3 * size // 2 + 2) * (4 + wanted.longest) // 4 + 1
        return per_size * (wanted.longest - wanted.shortest + 1)
    return (size + 1) * (wanted.longest + 1)


@inline
def cut(text: Folded, i: int, wanted: Wanted, spans: Spans) -> tuple[Any, Any]:
    """List text i's spans, its words first. Returns the count of the words, and of all."""
    start, stop = text.breaks[i] + 1, text.breaks[i + 1]
    if wanted.characters:
        return 0, cut_characters(text, start, stop, wanted.shortest, wanted.longest, spans)
    words = cut_tokens(text, start, stop, spans)
    return words, add_unspaced_pairs(text, words, spans) if text.flags[i] & UNSPACED else words


@compiled
def scan(
    text: Folded, first: int, wanted: Wanted, table: Nodes, spans: Spans, room: Room, bags: Bags
) -> int:
    """Fill the bags of the texts from `first` on, while there is room. Returns how many it did."""
    written = 0
    for i in range(first, len(text.breaks) - 1):
        most = most_keys(text.breaks[i + 1] - text.breaks[i] - 1, wanted)
        is_table_full = table.grows and not has_room(table, most)
        if is_table_full or written + most > len(bags.codes) or room.next_stamp[0] > MOST_STAMPS:
            return i - first
        words, n_spans = cut(text, i, wanted, spans)

        # The parts of long spans are no terms, so what these rounds write in the bags is not kept.
        n_keys, n_long = n_spans, start_spans(text, spans, n_spans, room)
        while n_long:
            start, n_keys = n_keys, n_keys + 2 * n_long
            list_parts(text, spans, n_long, room, start)
            look_up(room, start, n_keys, table, bags, written)
            n_long = join_parts(spans, n_long, room, start)

        bags.sizes[i - first] = 0
        start, stop = 0, n_spans
        for size in range(1, max(min(wanted.longest, words), 1) + 1):
            if size > 1:
                extend_runs(room, start, size, words - size + 1, n_keys)
                start, stop = n_keys, n_keys + words - size + 1
                n_keys = stop
            different, written = look_up(room, start, stop, table, bags, written)
            bags.sizes[i - first] += different
        bags.starts[i - first + 1] = written
    return len(text.breaks) - 1 - first
