"""Averaged weights that are mostly zero, as with thousands of classes and sparse rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..compiled.lists import Pool, copy_lists
from .matrices import Index, csc
from .weights import Weights

# From so many planes and so many weights, sparse rows are better served by sparse weights.
LEAST_PLANES, LEAST_WEIGHTS = 32, 2**21


def suit_sparse_weights(planes: int, width: int) -> bool:
    return planes >= LEAST_PLANES and planes * width >= LEAST_WEIGHTS


def _pool_for(rooms: np.ndarray, dtype: np.dtype, spare: int = 0) -> Pool:
    """Empty lists, end to end. Memory that is never written to costs nothing."""
    ends = np.cumsum(rooms, dtype=np.int64)
    total = int(ends[-1]) if len(ends) else 0
    entries = (np.empty(total + spare, kind) for kind in (np.int32, dtype, np.float64))
    planes, values, sums = entries
    return Pool(ends - rooms, np.zeros_like(rooms), rooms, planes, values, sums, np.array([total]))


@dataclass(eq=False, kw_only=True)
class SparseWeights(Weights):
    """Weights whose `w` and `w_sums` have no columns, as a `pool` holds those.

    Where `Weights` gives or takes an array by plane and feature, this has a CSC matrix.
    """

    pool: Pool

    @staticmethod
    def of(weights: Weights, w: Any, w_sums: Any) -> "SparseWeights":
        """Join the intercepts and counters of `weights` to these matrices, which it may alter."""
        w, w_sums = csc(w), csc(w_sums)
        if not (
            np.array_equal(w.indptr, w_sums.indptr) and np.array_equal(w.indices, w_sums.indices)
        ):
            both = w + 1j * w_sums  # so that the two have the same entries
            w, w_sums = both.real.astype(w.dtype), both.imag
        sizes, empty = np.diff(w.indptr).astype(np.int32), np.empty((w.shape[0], 0), w.dtype)
        arrays = (w.indices, np.int32), (w.data, w.dtype), (w_sums.data, np.float64)
        planes, values, sums = (np.ascontiguousarray(array, kind) for array, kind in arrays)
        pool = Pool(
            w.indptr[:-1].astype(np.int64),
            sizes,
            sizes.copy(),
            planes,
            values,
            sums,
            np.array([w.nnz]),
        )
        fields: Any = vars(weights) | {"w": empty, "w_sums": empty.astype(float), "pool": pool}
        return SparseWeights(**fields)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"pool": self._packed()}

    def _packed(
        self,
        chosen: Index = slice(None),
        places: Index = slice(None),
        width: int | None = None,
        spare: int = 0,
    ) -> Pool:
        """A pool with no gaps, in which the `chosen` features' lists are at `places`."""
        features = self._numbers(chosen)
        rooms = np.zeros(len(features) if width is None else width, np.int32)
        rooms[places] = (self.pool.rooms if spare else self.pool.sizes)[features]
        packed = _pool_for(rooms, self.w.dtype, spare)
        copy_lists(self.pool, features, packed, np.arange(len(rooms))[places])
        return packed

    def _numbers(self, chosen: Index) -> np.ndarray:
        if isinstance(chosen, slice):
            return np.arange(*chosen.indices(len(self.pool.sizes)))
        return np.array(chosen, np.int64)

    def make_room(self, entries: int) -> None:
        """See that the pool has room for so many more entries."""
        pool = self.pool
        if pool.end[0] + entries > len(pool.planes) or not pool.values.flags.writeable:
            self.pool = self._packed(spare=2 * entries + int(pool.rooms.sum()) + 1)

    def matrices(self, columns: Index = slice(None)) -> tuple[Any, Any]:
        pool = self._packed(columns)
        starts = np.append(pool.firsts, pool.end)
        if starts[-1] < 2**31:
            starts = starts.astype(np.int32)
        shape = len(self.b), len(pool.sizes)
        w, w_sums = (csc((data, pool.planes, starts), shape) for data in (pool.values, pool.sums))
        return w, w_sums

    def set_matrices(self, w: Any, w_sums: Any) -> None:
        self.pool = SparseWeights.of(self, w.astype(self.w.dtype), w_sums.copy()).pool

    def output(self, columns: Index = slice(None)) -> tuple[Any, np.ndarray]:
        w, w_sums = self.matrices(columns)
        if not (mass := self.mass):
            return w, self.b
        assert self.b_sums is not None
        w_sums.data /= mass
        np.subtract(w.data, w_sums.data, out=w.data, casting="same_kind")
        return w, self.b - self.b_sums / mass

    def scale_sums(self, factor: float) -> None:
        super().scale_sums(factor)
        with np.errstate(all="ignore"):  # the gaps hold anything
            self.pool.sums[: self.pool.end[0]] *= factor

    def restarted(self, rows: int = 0) -> Self:
        w, b = self.output()
        since = max(self.since, self.seen - rows)
        fresh = replace(self, b=b.copy(), b_sums=np.zeros_like(b), since=since, lag=0)
        fresh.set_matrices(w, w * 0)
        return fresh

    def frozen(self, w: Any) -> Self:
        fresh = self.columns([]).restarted()
        fresh.set_matrices(w, w * 0)
        return fresh

    def copy(self) -> Self:
        return replace(super().copy(), pool=self._packed())

    def used_features(self) -> np.ndarray:
        return self.pool.sizes > 0

    def columns(self, chosen: Index) -> Self:
        return replace(self, pool=self._packed(chosen))

    def widened(self, places: Index, width: int) -> Self:
        return replace(super().copy(), pool=self._packed(slice(None), places, width))

    def mapped(self, sources: np.ndarray, signs: np.ndarray) -> Self:
        mapped = super().mapped(sources, signs)
        kept = np.flatnonzero(signs)
        if len(kept) == len(self.b) and (np.diff(sources[kept]) > 0).all() and (signs >= 0).all():
            mapped.pool = self._packed()  # it only gains planes, so each list keeps its order
            mapped.pool.planes[:] = kept.astype(np.int32)[mapped.pool.planes]
            return mapped
        choice = csc((signs[kept], (kept, sources[kept])), (len(signs), len(self.b)))
        w, w_sums = ((choice @ matrix).sorted_indices() for matrix in self.matrices())
        mapped.set_matrices(w, w_sums)
        return mapped

    def rescale_features(self, features: list[int], factor: np.ndarray, shift: np.ndarray) -> None:
        pool = self.pool
        for j, times, plus in zip(features, factor, shift, strict=True):
            entries = slice(pool.firsts[j], pool.firsts[j] + pool.sizes[j])
            for values, b in ((pool.values, self.b), (pool.sums, self.b_sums)):
                assert b is not None
                b[pool.planes[entries]] += values[entries] * plus
                values[entries] *= times

    def keep(self, features: np.ndarray | None) -> Callable[[], None]:
        """Return a function that puts these features' lists back as they are now. None is all."""
        numbers = self._numbers(slice(None) if features is None else np.unique(features))
        before = self._packed(numbers)
        return lambda: copy_lists(before, np.arange(len(numbers)), self.pool, numbers)
