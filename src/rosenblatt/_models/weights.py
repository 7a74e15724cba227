"""The running weights: all that training needs in order to go on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .labels import places_among

PER_FEATURE = ("w", "w_sums", "received")
PER_PLANE = (*PER_FEATURE, "b", "b_sums")


@dataclass(eq=False)
class Weights:
    """One row of `w` per hyperplane. The true weights are `unit` times these.

    Where η only scales the result, training takes unit steps and `unit` is η, so that rounding
    breaks no tie that is exact on paper.
    """

    w: np.ndarray
    b: np.ndarray
    seed: int
    unit: float = 1.0
    w_sums: np.ndarray | None = None  # Σ n·Δw, so that the mean is w − w_sums / seen
    b_sums: np.ndarray | None = None
    received: np.ndarray | None = None  # the L1 pull that each weight has had
    owed: float = 0.0  # the L1 pull that each could have had
    norms: float = 0.0  # Σ ‖x̂‖² over the rows seen, if the margin is relative
    seen: int = 0
    epochs: int = 0

    def output(self, columns: Any = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The weights that predict, before `unit`: the mean if averaging, else the latest."""
        w = self.w[:, columns]
        if self.w_sums is None or self.b_sums is None or not self.seen:
            return w, self.b
        mean = w - self.w_sums[:, columns] / self.seen
        return mean.astype(w.dtype, copy=False), self.b - self.b_sums / self.seen

    def arrays(self, names: tuple[str, ...] = PER_PLANE) -> dict[str, np.ndarray]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def copy(self) -> Self:
        return self.with_arrays({name: part.copy("K") for name, part in self.arrays().items()})

    def with_arrays(self, arrays: dict[str, Any]) -> Self:
        return replace(self, **arrays)

    def columns(self, chosen: Any) -> Self:
        parts = self.arrays(PER_FEATURE).items()
        return self.with_arrays({name: part[:, chosen] for name, part in parts})

    def mapped(self, sources: np.ndarray, signs: np.ndarray) -> Self:
        """New planes, of which the k-th is signs[k] times the old plane sources[k]."""
        parts = self.arrays().items()
        return self.with_arrays(
            {name: (part[sources].T * signs.astype(part.dtype)).T + 0 for name, part in parts}
        )


def plane_map(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the planes for the sorted classes `old` become those for their superset `new`.

    A late class starts at zero. One or two classes share a plane, on which the first is negative.
    """
    sources, signs = np.zeros(len(new), np.intp), np.zeros(len(new))
    places = places_among(new, old)
    if len(old) > 2:
        sources[places], signs[places] = np.arange(len(old)), 1
    else:
        signs[places] = [-1, 1][: len(old)]
    if len(new) > 2:
        return sources, signs
    return sources[:1], np.array([-1.0 if places[0] else 1.0])
