"""Numbering 64-bit keys in the order in which they first come."""

import numpy as np

from .compiled.keys import ABSENT, look_up


class KeyTable:
    """A hash table of different keys. It is built at the first search, which needs Numba."""

    def __init__(self, keys: np.ndarray | None = None) -> None:
        self._known = np.empty(0, np.int64) if keys is None else keys
        self._count = len(self._known)  # beyond it, `_known` is spare room
        self._slots = np.empty(0, np.int32)  # empty until the table is built

    def __len__(self) -> int:
        return self._count

    def __reduce__(self) -> tuple[type, tuple]:
        return KeyTable, (self.keys,)

    @property
    def keys(self) -> np.ndarray:
        return self._known[: self._count]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's number, or `ABSENT`."""
        if not len(self._slots):
            self._make_room(0)
        return self._look_up(keys, grow=False)

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Give each new key the next number, and return every key's number."""
        if not len(self._slots) or self._count + len(keys) > len(self._known):
            self._make_room(len(keys))
        return self._look_up(keys, grow=True)

    def _make_room(self, more: int) -> None:
        """Build the table again, with room for so many more keys."""
        size = 1 << (self._count + more).bit_length()
        slots, known = np.full(2 * size, ABSENT, np.int32), np.empty(size, np.int64)
        look_up(slots, known, 0, self.keys.copy(), True, np.empty(self._count, np.int32))
        self._known, self._slots = known, slots

    def _look_up(self, keys: np.ndarray, grow: bool) -> np.ndarray:
        numbers = np.empty(len(keys), np.int32)
        if not grow:
            look_up(self._slots, self._known, self._count, keys, False, numbers)
            return numbers
        # The table counts as unbuilt meanwhile, so that it is built again if this is interrupted.
        slots = self._slots
        self._slots = slots[:0]
        self._count = look_up(slots, self._known, self._count, keys, True, numbers)
        self._slots = slots
        return numbers
