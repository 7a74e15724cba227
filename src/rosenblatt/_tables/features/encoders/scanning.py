"""Finding the terms of a whole column of texts, with the compiled scanner."""

from collections.abc import Iterator

import numpy as np

from ...._base.errors import InputError
from ...._io.columns import arrow
from ...._runtime.operations.terms import WordTerms
from ...._runtime.vocabulary import Vocabulary
from ..scanner import cutting, nodes, scanner
from ..scanner.folding import Folded
from ..scanner.nodes import Nodes
from ..scanner.scanner import Bags, Room, Wanted

MOST_FOUND = 2**21  # terms, in one call to the scanner
# A table of terms that are being counted grows between these sizes, or to what one text needs.
FIRST_SLOTS, LAST_SLOTS = 2**16, 2**22
MOST_LOAD = 0.625  # the share of a table's slots that may be filled


def _table(least_slots: int, grows: bool) -> Nodes:
    """An empty table. If it grows, its sieve lets every key through."""
    size = 1 << max(least_slots - 1, 63).bit_length()
    sieve = ~np.zeros(1, np.uint64) if grows else np.zeros(nodes.SIEVE_BITS * size // 64, np.uint64)
    keys = np.zeros(int(MOST_LOAD * size), np.uint64)
    return Nodes(np.zeros(2 * size, np.uint64), sieve, keys, np.zeros(1, np.int64), grows)


def _table_of(
    words: arrow.Array, order: np.ndarray, wanted: Wanted, least_slots: int, grows: bool
) -> tuple[Nodes, np.ndarray]:
    """A table that was given these terms in this order, and the node of each."""
    data, bounds = arrow.to_bytes(words)
    padded, their_nodes = np.append(data, np.zeros(8, np.uint8)), np.empty(len(words), np.int64)
    while True:
        table = _table(least_slots, grows)
        if nodes.add_terms(padded, bounds, order, wanted.characters, table, their_nodes):
            return table, their_nodes
        least_slots = 2 * _size(table)


def _size(table: Nodes) -> int:
    return len(table.slots) // 2


def _most_keys(folded: Folded, wanted: Wanted) -> int:
    """The most keys that any one of these texts can have."""
    return int(scanner.most_keys(np.diff(folded.breaks).max(initial=0), wanted))


def _room_for(most_keys: int) -> Room:
    """Room to scan a text that has up to so many keys. Only what is used of it takes memory."""
    first_uses, counts, key_nodes, chosen, long_spans = np.empty((5, most_keys), np.uint32)
    keys, stamps = np.empty(most_keys, np.uint64), np.zeros(2 * most_keys + 2**14, np.uint32)
    return Room(keys, first_uses, counts, key_nodes, chosen, long_spans, stamps, np.array([1]))


def _scan(folded: Folded, first: int, wanted: Wanted, table: Nodes) -> Bags:
    """Scan as many of the texts from `first` on as there is room for."""
    most = _most_keys(folded, wanted) + cutting.AT_ONCE
    if table.latest[0] + most >= 2**nodes.NODE_BITS:
        longest = np.diff(folded.breaks).max() / 1e6
        raise InputError(f"A text of {longest:.0f} MB is too long to tokenise. Split it into rows.")
    spans = cutting.Spans(*np.empty((3, most), np.uint32))
    n_texts = len(folded.breaks) - 1 - first
    codes, counts = (arrow.scratch(most + MOST_FOUND, np.int32) for _ in range(2))
    bags = Bags(codes, counts, np.zeros(n_texts + 1, np.int64), np.empty(n_texts, np.int64))
    done = scanner.scan(folded, first, wanted, table, spans, _room_for(most), bags)
    n_terms = bags.starts[done]
    return Bags(codes[:n_terms], counts[:n_terms], bags.starts[: done + 1], bags.sizes[:done])


class TermIndex:
    """Finds texts' terms in a vocabulary. Many threads can share it."""

    def __init__(self, vocabulary: Vocabulary, wanted: Wanted) -> None:
        self.wanted = wanted
        words = arrow.from_strings(vocabulary.words)
        commonest_first = np.argsort(-vocabulary.rows)  # those are then found at the first try
        self.table, _ = _table_of(words, commonest_first, wanted, 2 * len(words), grows=False)

    def find(self, folded: Folded) -> Iterator[Bags]:
        """Yield the texts' bags, some at a time. A code is a place in the vocabulary."""
        first = 0
        while first < len(folded.breaks) - 1:
            bags = _scan(folded, first, self.wanted, self.table)
            yield bags
            first += len(bags.sizes)


class TermCounter:
    """Gives a code to every term that it meets, and counts the texts that have each."""

    def __init__(self, wanted: Wanted, slots: int = FIRST_SLOTS) -> None:
        self.wanted = wanted
        self.table = _table(slots, grows=True)
        self.rows = np.zeros(len(self.table.keys), np.int64)  # by code

    def add(self, folded: Folded, first: int) -> Bags:
        """Count as many of the texts from `first` on as it has room for, which may be none."""
        bags = _scan(folded, first, self.wanted, self.table)
        np.add.at(self.rows, bags.codes, 1)
        return bags

    def make_room(self, folded: Folded, most_kept: int) -> None:
        """Move to a table with room for any of these texts, keeping only the commonest terms."""
        words, rows = self.counted(most_kept)
        slots, order = min(4 * _size(self.table), LAST_SLOTS), np.arange(len(words))
        while True:
            self.table, their_nodes = _table_of(words, order, self.wanted, slots, grows=True)
            # As many nodes again must fit, or it would soon have to move again.
            needed = 2 * int(self.table.latest[0]) + _most_keys(folded, self.wanted)
            if needed < len(self.table.keys):
                break
            slots = int(needed / MOST_LOAD) + 2
        self.rows = np.zeros(len(self.table.keys), np.int64)
        self.rows[their_nodes - 1] = rows

    def terms(self) -> arrow.Array:
        """The term for each code. It is empty if too long to be a feature, or if no text had it."""
        keys, sizes, rows = self._by_node()
        return _spelt(keys, sizes, (np.arange(len(rows)) + 1) * (rows > 0))

    def counted(self, most: int) -> tuple[arrow.Array, np.ndarray]:
        """The commonest terms, in the order in which they came, and the texts that had each."""
        keys, sizes, rows = self._by_node()
        at_least = np.cumsum(np.bincount(rows)[::-1])[::-1]  # [n] terms are in n texts or more
        cutoff = max(1, int(np.count_nonzero(at_least >= most)) - 1)
        is_kept = rows > cutoff
        ties = np.flatnonzero(rows == cutoff)  # the earliest of these fill what room is left
        is_kept[ties[: most - np.count_nonzero(is_kept)]] = True
        codes = np.flatnonzero(is_kept)
        return _spelt(keys, sizes, codes + 1), rows[codes]

    def _by_node(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's key and size; and the texts that had each code, unless it is too long."""
        count = self.table.latest[0]
        keys, sizes = self.table.keys, np.zeros(count + 1, np.int64)
        nodes.measure(keys, sizes)
        return keys, sizes, self.rows[:count] * (sizes[1:] <= WordTerms.longest_word)


def _spelt(keys: np.ndarray, sizes: np.ndarray, chosen: np.ndarray) -> arrow.Array:
    """The terms of the chosen nodes. Node 0 is the empty string."""
    out = np.empty(sizes[chosen].sum(), np.uint8)
    nodes.spell(keys, sizes, chosen, out)
    return arrow.from_bytes(out, sizes[chosen])
