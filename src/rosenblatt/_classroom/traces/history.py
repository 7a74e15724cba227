"""The weights after each update of a trace, kept as the entries that changed."""

import functools
import threading
from collections.abc import Callable

import numpy as np

from ..._base.memory import require_room
from ..._base.text import Option

NARROW = 256  # weights, up to which each step simply keeps a copy
_WALKING = threading.Lock()  # held while a history moves its `w` to another step


class WeightHistory:
    """A run's changes to its weights, from which those of any step can be rebuilt."""

    def __init__(self) -> None:
        # For each step: the places that changed, and their values before and after.
        self.changes: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self.position = 0
        self.w = np.empty(0)  # the weights after `position` changes
        self.size = 0  # of the changes, in bytes
        self.checked = 0  # their size when the free memory was last checked

    def add(self, w: np.ndarray) -> np.ndarray | Callable[[], np.ndarray]:
        """Record the next step's weights. Return them, or if many, a function that gives them."""
        if len(w) <= NARROW or w.ndim > 1 or w.dtype == object:
            return w
        self.w = self.after(len(self.changes)) if self.changes else np.zeros(len(w))
        places = np.flatnonzero(w != self.w)
        self.changes.append((places, self.w[places], w[places]))
        self.size += 3 * places.nbytes
        if self.size > 2 * self.checked:
            require_room(self.size, "Going on with this trace", f"Lower {Option('max_steps')}.")
            self.checked = self.size
        return functools.partial(self.after, len(self.changes))

    def after(self, count: int) -> np.ndarray:
        """The weights after so many changes.

        It walks from the step last asked for, so going through them in order is quick.
        """
        with _WALKING:
            for places, _, new in self.changes[self.position : count]:
                self.w[places] = new
            for places, old, _ in reversed(self.changes[count : self.position]):
                self.w[places] = old
            self.position = count
            return self.w.copy()
