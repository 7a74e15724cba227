"""The two forms of data that all inner code takes: a C-ordered float array, or canonical CSR."""

import operator
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..._base.errors import InputError

if TYPE_CHECKING:  # SciPy is slow to import, and dense models never need it
    from scipy.sparse import csr_array as Csr
    from typing_extensions import TypeIs
else:
    Csr = Any

Matrix: TypeAlias = np.ndarray | Csr
Index: TypeAlias = np.ndarray | slice | list[int]  # a choice of rows or of columns
FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
ENTRY_BYTES = 16  # an allowance for one stored entry of a sparse matrix


def is_sparse(X: Matrix) -> "TypeIs[Csr]":
    return not isinstance(X, np.ndarray)


def dense(X: Any) -> np.ndarray:
    """An array as it is, or any kind of sparse matrix as an array."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def csr(*arguments: Any, **options: Any) -> Csr:
    """Call SciPy's `csr_array`, which is imported only now."""
    from scipy.sparse import csr_array

    return csr_array(*arguments, **options)


def csc(*arguments: Any) -> Any:
    """Call SciPy's `csc_array`."""
    from scipy.sparse import csc_array

    return csc_array(*arguments)


def csr_of(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, width: int) -> Csr:
    """A matrix from CSR's three arrays, less the entries whose column is −1.

    Its indices have 32 bits where they can, so that all batches run the same compiled code.
    """
    if columns.min(initial=0) < 0:
        kept = columns >= 0
        values, columns = values[kept], columns[kept]
        starts = starts - np.searchsorted(np.flatnonzero(~kept), starts)
    index_type = np.int32 if max(len(values), width) < 2**31 else np.int64
    arrays = values, columns.astype(index_type, copy=False), starts.astype(index_type, copy=False)
    return csr(arrays, shape=(len(starts) - 1, width))


def side_by_side(blocks: Sequence[Csr]) -> Csr:
    """One matrix with the columns of all the blocks, in order."""
    if len(blocks) == 1:
        return blocks[0]
    from scipy.sparse import hstack

    X = hstack(blocks, format="csr")
    return csr_of(X.data, X.indices, X.indptr, X.shape[1])


def interleaved(blocks: Sequence[Csr]) -> Csr:
    """The sum of matrices that share no column. Each row keeps its entries in the blocks' order."""
    if len(blocks) == 1:
        return blocks[0]
    rows = np.concatenate([np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)) for X in blocks])
    order = np.argsort(rows, kind="stable")
    values = np.concatenate([X.data for X in blocks])[order]
    columns = np.concatenate([X.indices for X in blocks])[order]
    starts = np.sum([X.indptr for X in blocks], axis=0)
    return csr_of(values, columns, starts, blocks[0].shape[1])


def stack(blocks: Sequence[Matrix]) -> Matrix:
    """The blocks' rows, one under another; sparse if any block is."""
    if len(blocks) == 1:
        return blocks[0]
    if not any(map(is_sparse, blocks)):
        return np.concatenate(list(map(dense, blocks)))
    from scipy.sparse import vstack

    return vstack([csr(block) for block in blocks], format="csr")


def stack_as_they_come(blocks: Iterable[Csr], n_rows: int, dtype: type = np.float64) -> Csr:
    """Stack sparse blocks that have `n_rows` in all, without ever holding the entries twice."""
    starts = np.zeros(n_rows + 1, np.int64)
    values: np.ndarray = np.empty(0, dtype)
    columns = np.empty(0, np.int32)
    row = width = 0
    for block in blocks:
        count, width = block.shape
        first = int(starts[row])
        stop = first + block.nnz
        if stop > len(values):
            # Guess the final size from the rows so far, and generously, because room that is
            # never written to takes no memory.
            room = int(1.5 * stop * min(n_rows / (row + count), 64))
            values = _extended(values[:first], room)
            columns = _extended(columns[:first], room)
        values[first:stop], columns[first:stop] = block.data, block.indices
        starts[row + 1 : row + count + 1] = block.indptr[1:].astype(np.int64) + first
        row += count
    return csr_of(values[: starts[-1]], columns[: starts[-1]], starts, width)


def _extended(array: np.ndarray, length: int) -> np.ndarray:
    """A longer copy of the array, whose new cells are not set."""
    longer = np.empty(length, array.dtype)
    longer[: len(array)] = array
    return longer


def squared_norms(X: Any) -> np.ndarray:
    """‖x‖² for each row of an array, or of any kind of sparse matrix."""
    if is_sparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices that cover `count` items, `size` at a time."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def check_structure(X: Any) -> None:
    """Refuse a sparse matrix whose indices would lead compiled code, or SciPy's, out of bounds."""
    try:
        axes = _index_arrays(X)
    except (TypeError, IndexError, AttributeError, ArithmeticError, ValueError):
        axes = None
    if axes is None or any(indices.dtype.kind not in "iu" for indices, _ in axes):
        subject = "indptr does" if hasattr(X, "indptr") else "indices do"
        raise InputError(f"The sparse matrix X is damaged: its {subject} not fit its data.")
    for indices, size in axes:
        # Viewed as unsigned, a negative index is huge, so one maximum checks both ends.
        if len(indices) and indices.view(f"u{indices.itemsize}").max() >= size:
            raise InputError(f"The sparse matrix X has an index outside its shape {X.shape}.")


def _index_arrays(X: Any) -> list[tuple[np.ndarray, int]] | None:
    """Each array of indices, with the size that they must stay below. None if lengths differ."""
    if X.format == "coo":
        fits = X.data.ndim == 1 and all(axis.shape == X.data.shape for axis in X.coords)
        return list(zip(X.coords, X.shape, strict=True)) if fits else None
    if X.format == "lil":
        fits = len(X.rows) == X.shape[0] and list(map(len, X.rows)) == list(map(len, X.data))
        columns = np.array([*map(operator.index, chain.from_iterable(X.rows))], np.int64)
        return [(columns, X.shape[1])] if fits else None
    if X.format == "dia":
        return [] if X.data.ndim == 2 and X.offsets.shape == X.data.shape[:1] else None
    if X.format == "dok":  # SciPy checks its keys as it converts them
        return []
    # The rest are compressed: `indptr` runs along the major axis, and `indices` along the minor.
    shape = (1, *X.shape)[-2:]  # a vector is one row
    major, minor = shape[::-1] if X.format == "csc" else shape
    if X.format == "bsr":  # its indices count whole blocks
        (major, spare_rows), (minor, spare_columns) = map(divmod, shape, X.data.shape[1:])
        if spare_rows or spare_columns:
            return None
    starts = X.indptr
    if (
        starts.shape != (major + 1,)
        or (X.indices.ndim, X.data.ndim) != (1, 3 if X.format == "bsr" else 1)
        or starts[0] != 0
        or not starts[-1] <= len(X.indices) == len(X.data)
        or (starts[1:] < starts[:-1]).any()
    ):
        return None
    return [(X.indices[: starts[-1]], minor)]


def canonical(X: Any) -> Csr:
    """A checked sparse matrix as float CSR without duplicates. The caller's is never altered."""
    X = X.tocsr()
    if X.dtype not in FLOATS:
        X = X.astype(np.float64)
    is_contiguous = all(array.flags.c_contiguous for array in (X.data, X.indices, X.indptr))
    if not (is_contiguous and X.has_canonical_format):
        X = X.copy()
        X.sum_duplicates()
    return X


def require_finite(X: Matrix) -> None:
    """Raise an `InputError` that names the first row with NaN or infinity, if there is one."""
    entries_per_row = max(1, X.size // max(1, X.shape[0]))
    for rows in slices(X.shape[0], 2**22 // entries_per_row):
        block = X[rows]
        is_bad = ~np.isfinite(block.data if is_sparse(block) else block)
        if is_bad.any():
            entry = int(is_bad.argmax())
            if is_sparse(block):
                row = np.searchsorted(block.indptr, entry, "right") - 1
                value = block.data[entry]
            else:
                row = entry // X.shape[1]
                value = block.flat[entry]
            raise InputError(
                f"X contains {'NaN' if np.isnan(value) else 'infinity'} in row "
                f"{rows.start + row}. Fill in or drop such values first."
            )


def overflow(X: Matrix) -> InputError:
    """The error for a score that is not finite. Raises a sharper one if X itself is at fault."""
    require_finite(X)
    return InputError(
        f"The scores overflow {X.dtype}: the features or the learning rate are too large, or "
        "training diverged. Scale the features, or lower eta0."
    )


def spread(X: Matrix, places: Index, width: int) -> Matrix:
    """X with more columns, which hold zeros. Its own are at `places`, and keep their order."""
    if is_sparse(X):
        return csr_of(X.data, np.arange(width)[places][X.indices], X.indptr, width)
    wider = np.zeros((len(X), width), X.dtype)
    wider[:, places] = X
    return wider
