"""Input is checked once, here. Finiteness is left to the first pass over the data."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import type_of_target

from .._base.errors import InputError, checking_input
from .._core.models.batch import NO_WEIGHTS
from .._core.models.labels import encode_labels
from .._core.models.matrices import FLOATS, Matrix, canonical, check_structure


def as_matrix(X: Any, estimator: Any = None) -> Matrix:
    """X as a C-ordered float array or a CSR matrix. The usual forms skip scikit-learn's checks."""
    if type(X) is np.ndarray:
        if X.ndim == 2 and X.dtype in FLOATS and X.size and X.flags.c_contiguous:
            return X
    elif bool(issparse(X)):
        check_structure(X)
        if X.ndim == 2 and X.dtype.kind in "biuf" and 0 not in X.shape:
            return canonical(X)
    elif np.ma.is_masked(X):
        raise InputError("X has masked values. Fill them in or drop their rows first.")
    with checking_input():
        return check_array(
            X,
            accept_sparse="csr",
            dtype=list(FLOATS),
            order="C",
            ensure_all_finite=False,
            estimator=estimator,
            input_name="X",
        )


def as_labels(y: Any, n_rows: int | None, estimator: Any = None) -> np.ndarray:
    """y as a flat array. It must have `n_rows` labels, unless that is None."""
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1:
        with checking_input():
            y = column_or_1d(y, warn=True)
    if n_rows is not None:
        require_same_rows(n_rows, len(y))
    return y


def require_same_rows(X_rows: int, y_rows: int) -> None:
    if X_rows != y_rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {X_rows} and {y_rows}.")


def encode(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's index among them."""
    classes, targets = encode_labels(y)
    if classes.dtype.kind in "OU" and any("\0" in str(label) for label in classes.tolist()):
        raise InputError("A label holds a NUL character. Remove it.")
    if classes.dtype.kind in "biuU":
        return classes, targets
    with checking_input():
        kind = type_of_target(np.repeat(classes, 2), input_name="y")
    if kind not in ("binary", "multiclass"):
        raise InputError(f"Unknown label type: {kind}. Labels must be integers or strings.")
    return classes, targets


def as_sample_weight(sample_weight: Any, n_rows: int) -> np.ndarray:
    """One checked weight for each row; or an empty array, if none were given."""
    if sample_weight is None:
        return NO_WEIGHTS
    with checking_input():
        weights = np.array(np.asarray(sample_weight), np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight must have shape {(n_rows,)}, not {weights.shape}.")
    if not np.isfinite(weights).all():
        raise InputError("sample_weight contains NaN or infinity.")
    if (weights < 0).any():
        raise InputError(f"sample_weight is negative in row {(weights < 0).argmax()}.")
    return weights
