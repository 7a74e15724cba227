"""Holding sentences out, with a sentence's copies on its side."""

from collections.abc import Sequence

import numpy as np

from .._io.columns.labels import numbered
from .._tables.data.copies import mixed


def held_out(sentences: Sequence[object], share: float, seed: int) -> np.ndarray:
    """Whether each sentence is among the `share` of the different ones that are held out."""
    numbers, different = numbered(list(map(repr, sentences)))
    order = np.argsort(mixed(np.arange(len(different)), seed))
    return np.isin(numbers, order[: round(share * len(different))])
