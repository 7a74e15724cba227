"""The ways in which `y` can give each row several labels."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse

from .._base.errors import InputError
from .._core.models.base import Model
from .._core.models.labels import encode_labels
from .._runtime.records import is_scalar
from .._runtime.targets import LabelSets
from .inputs import encode, require_same_rows

ONE_LABEL_ONLY = "The model was trained on one label a row, and y has several."


def label_sets_in(y: Any, n_rows: int) -> tuple[np.ndarray, LabelSets] | None:
    """The sorted labels and each row's set of them. None if y has one label a row."""
    if kind := indicator_kind(y):
        matrix = csr_matrix(y if kind == "sparse" else np.asarray(y, float), copy=True)
        require_same_rows(n_rows, matrix.shape[0])
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if (matrix.data != 1).any():
            raise InputError("A matrix of labels, with a column for each, must hold only 0 and 1.")
        sets = LabelSets.of_sizes(np.diff(matrix.indptr), matrix.indices)
        return np.arange(matrix.shape[1]), sets
    if not holds_lists(y):
        return None
    require_same_rows(n_rows, len(y))
    return encode_lists(label_lists(y))


def cells_of(y: Any) -> Sequence[Any]:
    """The cells of an Arrow array or of a series, as a list. Anything else is left as it is."""
    if hasattr(y, "to_pylist"):
        return y.to_pylist()
    return y.to_list() if hasattr(y, "to_list") else y


def indicator_kind(y: Any) -> str | None:
    """Whether y is a "dense" or a "sparse" matrix with a 0/1 column for each label, or None."""
    if issparse(y):
        return "sparse"
    if len(getattr(y, "shape", ())) == 2:
        return "dense" if y.shape[1] > 1 and np.asarray(y).dtype.kind in "biuf" else None
    if not (isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple | np.ndarray)):
        return None
    width = len(y[0])
    is_even = all(isinstance(row, list | tuple | np.ndarray) and len(row) == width for row in y)
    if not is_even or width < 2:
        return None
    is_zero_or_one = all(is_scalar(cell) and cell in (0, 1) for cell in chain.from_iterable(y))
    return "dense" if is_zero_or_one else None


def holds_lists(y: Any) -> bool:
    """Whether y has a list of labels for each row. A column such as [[1], [2]] does not count."""
    if is_scalar(y) or not len(y):
        return False
    dtype = getattr(y, "dtype", None)
    if getattr(dtype, "kind", "O") != "O":  # only objects can be lists
        return False
    if hasattr(y, "shape") and len(y.shape) != 1:
        return False
    if hasattr(y, "keys") != hasattr(y, "iloc"):  # a mapping; a pandas series has both
        return False
    first_cells = cells_of(y[:100]) if hasattr(y, "__getitem__") else ()
    if all(map(is_scalar, first_cells)):
        return False
    is_a_column = type(y) in (list, tuple) and all(_is_one_in_a_list(cell) for cell in y)
    return not is_a_column


def _is_one_in_a_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray) and len(cell) == 1


def as_list(cell: Any) -> list[Any]:
    """One row's labels as a plain list, from a single label or a collection of them."""
    if cell is None or (isinstance(cell, float) and cell != cell):
        raise InputError("y has a missing cell. For a row with no label, give an empty list.")
    labels = [cell] if is_scalar(cell) else list(cell)
    if isinstance(cell, dict) or not all(map(is_scalar, labels)):
        raise InputError("A row's labels must be a plain list or set of strings or integers.")
    return [label.item() if isinstance(label, np.generic) else label for label in labels]


def label_lists(y: Any) -> list[list[Any]]:
    """Each row's labels, as a plain list."""
    return [as_list(cell) for cell in cells_of(y)]


def encode_lists(rows: Sequence[Sequence[Any]]) -> tuple[np.ndarray, LabelSets]:
    """The sorted labels of these rows, and each row's set of indices among them."""
    labels = np.array(list(set(chain.from_iterable(rows))), object)
    if len(labels):
        sorted_labels, _ = encode_labels(labels)
        classes = np.array(sorted_labels.tolist())  # NumPy chooses their type
    else:
        classes = np.empty(0, int)
    encode(classes)  # called only to refuse labels such as fractions
    places = {label: place for place, label in enumerate(classes.tolist())}
    if "" in places:
        raise InputError("y has a label that is the empty string. Name it, or leave it out.")
    return classes, LabelSets.of(map(places.__getitem__, row) for row in rows)


def as_indicator(sets: LabelSets, model: Model) -> Any:
    """The sets as a matrix of 0 and 1, which is sparse if the model's training labels were."""
    ones = np.ones(len(sets.labels), int)
    shape = len(sets), len(model.classes)
    matrix = csr_matrix((ones, sets.labels, sets.starts), shape)
    return matrix if model.indicator == "sparse" else matrix.toarray()


def share_of_exact(predicted: np.ndarray, truth: Iterable[Iterable[Any]], weights: Any) -> float:
    """The weighted share of the rows whose predicted labels are exactly the true ones."""
    pairs = zip(predicted, truth, strict=True)
    is_exact = [set(guessed) == set(wanted) for guessed, wanted in pairs]
    return float(np.average(is_exact, weights=weights))
