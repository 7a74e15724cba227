"""Numbering 64-bit keys in the order in which they first come."""

import numpy as np

from .._compiled.keys import ABSENT, look_up


class KeyTable:
    def __init__(self, keys: np.ndarray | None = None) -> None:
        self._slots, self._known = np.full(2, ABSENT, np.int32), np.empty(1, np.int64)
        self._count = 0
        if keys is not None:
            self.add(keys)

    def __len__(self) -> int:
        return self._count

    def __reduce__(self) -> tuple[type, tuple]:
        return KeyTable, (self.keys,)

    @property
    def keys(self) -> np.ndarray:
        return self._known[: self._count]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's number, or `ABSENT`."""
        return self._look_up(keys, False)

    def add(self, keys: np.ndarray) -> np.ndarray:
        if self._count + len(keys) > len(self._known):
            old, size = self.keys, 1 << (self._count + len(keys)).bit_length()
            self._slots, self._known = np.full(2 * size, ABSENT, np.int32), np.empty(size, np.int64)
            self._count = 0
            self._look_up(old, True)
        return self._look_up(keys, True)

    def _look_up(self, keys: np.ndarray, grow: bool) -> np.ndarray:
        found = np.empty(len(keys), np.int32)
        count = look_up(self._slots, self._known, self._count, keys, grow, found)
        if grow:
            self._count = count
        return found
