"""The two forms of data that all inner code takes: a C-ordered float array, or canonical CSR."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

Matrix: TypeAlias = Any
FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def is_sparse(X: Matrix) -> bool:
    return not isinstance(X, np.ndarray)


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if is_sparse(X) else X


def csr(*arguments: Any, **options: Any) -> Matrix:
    from scipy.sparse import csr_array  # slow to import, and dense models never need it

    return csr_array(*arguments, **options)


def stack(blocks: Sequence[Matrix]) -> Matrix:
    """The blocks' rows, one under another; sparse if any block is."""
    if len(blocks) == 1:
        return blocks[0]
    if not any(map(is_sparse, blocks)):
        return np.concatenate(blocks)
    from scipy.sparse import vstack

    return vstack([csr(block) for block in blocks], format="csr")


def squared_norms(X: Matrix) -> np.ndarray:
    if is_sparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)


def slices(count: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def check_structure(X: Matrix) -> None:
    """Refuse a sparse matrix whose indices would lead compiled code out of bounds."""
    if X.format == "coo":
        axes = list(zip(X.coords, X.shape, strict=True))
    elif X.format in ("csr", "csc"):
        major, minor = X.shape if X.format == "csr" else X.shape[::-1]
        starts = X.indptr
        if (
            len(starts) != major + 1
            or starts[0] != 0
            or not starts[-1] <= len(X.indices) == len(X.data)
            or (starts[1:] < starts[:-1]).any()
        ):
            raise ValueError("The sparse matrix X is damaged: its indptr does not fit its data.")
        axes = [(X.indices[: starts[-1]], minor)]
    else:
        return
    for indices, size in axes:
        if len(indices) and indices.view(f"u{indices.itemsize}").max() >= size:
            raise ValueError(f"The sparse matrix X has an index outside its shape {X.shape}.")


def canonical(X: Matrix) -> Matrix:
    """A checked sparse matrix as float CSR without duplicates. The caller's is never altered."""
    X = X.tocsr()
    if X.dtype not in FLOATS:
        X = X.astype(np.float64)
    parts = (X.data, X.indices, X.indptr)
    if not (all(part.flags.c_contiguous for part in parts) and X.has_canonical_format):
        X = X.copy()
        X.sum_duplicates()
    return X


def require_finite(X: Matrix) -> None:
    for part in slices(X.shape[0], 2**22 // max(1, X.size // max(1, X.shape[0]))):
        block = X[part]
        bad = ~np.isfinite(block.data if is_sparse(X) else block)
        if bad.any():
            at = int(bad.argmax())
            if is_sparse(X):
                row, value = np.searchsorted(block.indptr, at, "right") - 1, block.data[at]
            else:
                row, value = at // X.shape[1], block.flat[at]
            raise ValueError(
                f"X contains {'NaN' if np.isnan(value) else 'infinity'} in row "
                f"{part.start + row}. Fill in or drop such values first."
            )


def overflow(X: Matrix) -> ValueError:
    """The error for a score that is not finite. Raises a sharper one if X itself is at fault."""
    require_finite(X)
    return ValueError(
        f"The scores overflow {X.dtype}: the features or the learning rate are too large, or "
        "training diverged. Scale the features, or lower eta0."
    )
