"""A small sample of the hashes of a model's training rows."""

from typing import NamedTuple

import numpy as np

from .._base.state import State, Tree

SIZE = 1024  # hashes, roughly, at the most


class Sketch(NamedTuple):
    """Each training row had a draw from [0, 1), and those below `share` have their hash here."""

    hashes: np.ndarray
    draws: np.ndarray
    share: float

    @property
    def rows(self) -> float:
        """About how many rows it stands for."""
        return len(self.hashes) / self.share

    def merge(self, other: "Sketch | None") -> "Sketch":
        if other is None:
            return self
        hashes, draws = np.append(self.hashes, other.hashes), np.append(self.draws, other.draws)
        share = min(self.share, other.share)
        if (draws < share).sum() > SIZE:
            share = float(np.partition(draws, SIZE)[SIZE]) or share
        return Sketch(hashes[draws < share], draws[draws < share], share)

    def state(self) -> Tree:
        """In the order of their draws, the hashes need no draws beside them."""
        return {"hashes": self.hashes[np.argsort(self.draws, kind="stable")], "share": self.share}

    @staticmethod
    def restore(state: State) -> "Sketch":
        hashes, share = state.array("hashes", "uint32", None), state.number("share")
        if not 0 < share <= 1:
            state.refuse("share", "above 0 and at most 1")
        draws = np.linspace(0, share, len(hashes), endpoint=False, dtype=np.float32)
        return Sketch(hashes, draws, share)
