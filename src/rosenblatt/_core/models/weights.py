"""The running weights: all that training needs in order to go on."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._runtime.stored import MOST_GROWTH, mass_of
from .labels import places_among
from .matrices import Index

# The arrays of `Weights` that have a column for each feature, and those with a row for each plane.
PER_FEATURE = ("w", "w_sums", "received", "signs")
PER_PLANE = (*PER_FEATURE, "b", "b_sums")
LEAST_GROWTH = 50  # sums that reach `MOST_GROWTH` are scaled down, until the latest row weighs e⁵⁰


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
    w_sums: np.ndarray | None = None  # Σ mass·Δw, so that the mean is w − w_sums / mass
    b_sums: np.ndarray | None = None
    received: np.ndarray | None = None  # the L1 pull that each weight has had
    signs: np.ndarray | None = None  # the sign that each weight must keep, or 0 where it is free
    owed: float = 0.0  # the L1 pull that each could have had
    norms: float = 0.0  # Σ ‖x̂‖² over the rows seen, if the margin is relative
    seen: int = 0
    epochs: int = 0
    since: int = 0  # the rows that were seen before the mean began
    fade: float = 0.0  # ln 2 / half-life: in the mean, each row weighs e^fade times the last
    # Lately, how many more rows the mean got wrong than the latest weights. It is counted only
    # while a table's model learns online.
    lag: int = 0
    multi_label: bool = False  # whether each hyperplane says if a row has its label

    @property
    def mass(self) -> float:
        """The total weight of the rows in the mean."""
        return mass_of(self.seen - self.since, self.fade)

    @property
    def rows_until_rescaling(self) -> float:
        """How many more rows a fading mean can take before `rescale` must be called."""
        if not self.fade:
            return math.inf
        return MOST_GROWTH // self.fade - (self.seen - self.since)

    def rescale(self, fade: float) -> None:
        """Keep the mean as it is, with sums that are small again, and let it fade at this rate."""
        old_mass = self.mass
        self.fade = fade
        if fade:
            self.since = int(max(self.since, self.seen - LEAST_GROWTH // fade))
        self.scale_sums(self.mass / old_mass if old_mass else 0)

    def scale_sums(self, factor: float) -> None:
        for sums in self.arrays(("w_sums", "b_sums")).values():
            sums *= factor

    def matrices(self) -> tuple[Any, Any]:
        """`w` and `w_sums`, in whatever form they have."""
        return self.w, self.w_sums

    def set_matrices(self, w: Any, w_sums: Any) -> None:
        self.w, self.w_sums = w.astype(self.w.dtype), w_sums

    def rescale_features(self, features: list[int], factor: np.ndarray, shift: np.ndarray) -> None:
        """Keep every score, where each old feature is `factor` times the new one, plus `shift`."""
        for w, b in ((self.w, self.b), (self.w_sums, self.b_sums)):
            if w is not None:
                b += w[:, features] @ shift
                w[:, features] *= factor

    def shortened(self, rows: int) -> Self:
        """A copy with the same mean, in which the past counts as no more than so many rows."""
        shorter = replace(self.copy(), since=max(self.since, self.seen - rows))
        shorter.scale_sums(shorter.mass / self.mass if self.mass else 0)
        return shorter

    def restarted(self, rows: int = 0) -> Self:
        """Weights that start from the mean, which counts as only `rows` rows in their new mean."""
        if self.w_sums is None:
            return self
        w, b = (array.copy("K") for array in self.output())
        return replace(
            self,
            w=w,
            b=b,
            w_sums=np.zeros_like(self.w_sums),
            b_sums=np.zeros_like(b),
            since=max(self.since, self.seen - rows),
            lag=0,
        )

    def frozen(self, w: np.ndarray) -> Self:
        """Weights that predict by this w and the present b, and keep no sums."""
        fresh = self.restarted().copy()
        fresh.w[:] = w
        if fresh.received is not None:
            fresh.received[:] = 0
            fresh.owed = 0.0
        return fresh

    def output(self, columns: Index = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The weights that predict, before `unit`: the mean if averaging, else the latest."""
        w = self.w[:, columns]
        if self.w_sums is None or self.b_sums is None or not (mass := self.mass):
            return w, self.b
        lag = self.w_sums[:, columns] / mass
        mean = np.subtract(w, lag, out=lag)  # in place, as a second such array takes long to get
        return mean.astype(w.dtype, copy=False), self.b - self.b_sums / mass

    def arrays(self, names: tuple[str, ...] = PER_PLANE) -> dict[str, np.ndarray]:
        """Those of the named arrays that these weights have, by name."""
        return {name: array for name in names if (array := getattr(self, name)) is not None}

    def copy(self) -> Self:
        return self.with_arrays({name: array.copy("K") for name, array in self.arrays().items()})

    def with_arrays(self, arrays: dict[str, Any]) -> Self:
        return replace(self, **arrays)

    def used_features(self) -> np.ndarray:
        """Whether each feature has a weight, or a sum for its mean, that is not zero."""
        is_used = np.asarray(self.w.any(axis=0))
        return is_used if self.w_sums is None else is_used | self.w_sums.any(axis=0)

    def columns(self, chosen: Index) -> Self:
        """The weights of only the chosen features. They may share memory with these."""
        arrays = self.arrays(PER_FEATURE)
        return self.with_arrays({name: array[:, chosen] for name, array in arrays.items()})

    def widened(self, places: Index, width: int) -> Self:
        """A copy in which the present features are at `places`, and the others start at zero."""
        wide = self.columns(slice(0)).copy()
        for name, array in self.arrays(PER_FEATURE).items():
            wider = np.zeros((len(array), width), array.dtype, "F")
            wider[:, places] = array
            setattr(wide, name, wider)
        return wide

    def mapped(self, sources: np.ndarray, signs: np.ndarray) -> Self:
        """New planes, of which the k-th is signs[k] times the old plane sources[k]."""
        # Adding 0 turns the −0.0 that a sign can leave into 0.0.
        arrays = {
            name: (array[sources].T * signs.astype(array.dtype)).T + 0
            for name, array in self.arrays().items()
        }
        return self.with_arrays(arrays)


def plane_map(
    old: np.ndarray, new: np.ndarray, multi_label: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """How the planes for the sorted classes `old` become those for their superset `new`.

    It returns the `sources` and `signs` of `Weights.mapped`. A late class has the sign 0, and so
    starts at zero. One or two classes share a plane, on which the first is negative.
    """
    sources, signs = np.zeros(len(new), np.intp), np.zeros(len(new))
    places = places_among(new, old)
    if len(old) > 2 or multi_label:
        sources[places] = np.arange(len(old))
        signs[places] = 1
    else:
        signs[places] = [-1, 1][: len(old)]
    if len(new) > 2 or multi_label:
        return sources, signs
    # There is still one plane. It is turned over if a new class sorts before the old one.
    return sources[:1], np.array([-1.0 if places[0] else 1.0])
