"""A table and its labels are checked once, here."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._base.errors import InputError, checking_input
from .._base.options import FeatureOptions
from .._base.text import NESTED, quoted
from .._core.models.matrices import dense, require_finite
from .._io.columns.columnar import as_text
from .._io.columns.lists import are_indicators, indicated, items_in, items_of
from .._io.columns.vectors import is_list
from .._io.frames import Frame, SparseMatrix, open_array, open_frame
from .._io.schema import names_of
from .._runtime.records import RecordReader, is_scalar, records_in, texts_in
from .._runtime.schema import INDEXED, Schema, find_column
from .._runtime.spelling import Missing, spelling_of
from .._runtime.targets import LabelSets, Targets
from .inputs import as_labels, as_matrix, encode, require_same_rows
from .label_inputs import ONE_LABEL_ONLY, as_list, cells_of, encode_lists, label_sets_in


def as_source(X: Any, estimator: Any, schema: Schema | None = None) -> Frame | SparseMatrix:
    """X in the form that a model with this `schema` reads, or in its own if there is none yet."""
    if schema and (text_column := texts_in(X, schema)):
        X = text_column
    if schema and schema.column_types and (records := records_in(X, schema)):
        X = RecordReader(schema).matched(records)
    frame = open_frame(X, schema.features if schema else ())
    if frame is not None:
        if schema == INDEXED:
            raise TypeError("This model was trained on sparse rows, and needs a matrix.")
        if not frame.count:
            raise InputError("X has no rows.")
        return frame
    if schema == INDEXED or (issparse(X) and schema is None):
        X = as_matrix(X, estimator)
        require_finite(X)
        return SparseMatrix(X)
    if issparse(X) or np.ma.is_masked(X):
        return open_array(dense(as_matrix(X, estimator)))
    with checking_input():
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # so that each cell keeps its type
        X = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
    return open_array(X)


def table_labels(
    source: Frame | SparseMatrix,
    y: Any,
    estimator: Any,
    label_sep: str | None = None,
    missing: list[str] | None = None,
) -> tuple[np.ndarray, Targets]:
    """The sorted classes, and each row's index among them; or its set of them, if y has lists.

    If `y` names a column, a row whose cell there is missing gets −1, and is skipped as in a file.
    With a `label_sep`, every cell is a set, and strings are split at it.
    """
    if not isinstance(y, str):
        if encoded := label_sets_in(y, source.count):
            return encoded
        if label_sep and y is not None:
            require_same_rows(source.count, len(y))
            return encode_lists([split_cell(cell, label_sep, missing) for cell in cells_of(y)])
        classes, targets = encode(as_labels(y, source.count, estimator))
        if "" in classes.tolist():
            raise InputError("y has a label that is the empty string. Name it, or drop its rows.")
        return classes, targets
    if isinstance(source, SparseMatrix):
        raise InputError("y cannot name a column of a sparse matrix. Pass the labels themselves.")
    place = find_column(y, names_of(source), "label")
    column = source.columns[place].combine_chunks()
    is_typed = is_list(column.type) or pa.types.is_struct(column.type)
    if is_typed or label_sep:
        cells = [
            list(items_of(cell)) if isinstance(cell, dict) else cell for cell in column.to_pylist()
        ]
        if are_indicators(source.lists_in(place)):
            marks = (items_in(cell, ",") if isinstance(cell, str) else cell for cell in cells)
            cells = [row and list(map(int, indicated(items_of(row)))) for row in marks]
        return _label_sets(cells, label_sep or ",", is_typed, missing)
    return _single_labels(column, y, Missing(missing or []))


def _single_labels(column: pa.Array, name: str, missing: Missing) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes of a column, and each row's index among them, or −1 if it has none."""
    present = ~column.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        column = column.cast(kind)
        if missing.values:
            numbers = column.to_numpy(zero_copy_only=False).astype(float)
            present &= ~np.isin(numbers, list(missing.values))
    else:
        column = pc.utf8_trim_whitespace(as_text(column))
        present &= ~pc.is_in(column, pa.array(sorted(missing.words))).to_numpy(zero_copy_only=False)
        if pc.equal(column, NESTED).true_count:
            raise InputError(f"The label {quoted(name)} holds records, or lists among words.")
    targets = np.full(len(column), -1, np.int32)
    if not present.any():
        raise InputError("There is no row with a label.")
    classes, targets[present] = encode(column.filter(present).to_numpy(zero_copy_only=False))
    return classes, targets


def labels_for(
    source: Frame | SparseMatrix, y: Any, estimator: Any, schema: Schema
) -> tuple[np.ndarray, Targets]:
    """The classes and targets of `table_labels`, read as a trained model's `schema` says."""
    classes, targets = table_labels(source, y, estimator, schema.label_sep, schema.missing)
    if isinstance(targets, LabelSets) and not schema.multi_label:
        raise InputError(ONE_LABEL_ONLY)
    return classes, targets


def missing_spellings(missing: Any) -> list[str] | None:
    """The argument `missing` as a file would spell it. One value stands for a list of it."""
    if missing is None:
        return None
    values = [missing] if is_scalar(missing) else list(missing)
    if not all(map(is_scalar, values)):
        raise InputError("missing must be a list of strings or numbers.", "missing")
    return list(map(spelling_of, values))


def split_cell(cell: Any, sep: str, missing: list[str] | None) -> list[Any]:
    """One row's labels, from a list of them, a single one, or a string that joins them."""
    if not isinstance(cell, str):
        return as_list(cell)
    absent = missing or []
    return sorted({label.strip() for label in items_in(cell, sep)}.difference(absent, [""]))


def _label_sets(
    cells: list[Any], sep: str, has_lists: bool, missing: list[str] | None
) -> tuple[np.ndarray, LabelSets]:
    """The sorted labels of a column, and each row's set of them.

    In a column of lists, a null is a row that is not labelled, whose set is [−1].
    """
    classes, sets = encode_lists(
        [[] if cell is None else split_cell(cell, sep, missing) for cell in cells]
    )
    rows = zip(cells, sets.tolist(), strict=True)
    return classes, LabelSets.of([-1] if has_lists and cell is None else row for cell, row in rows)


def row_weights(
    sample_weight: Any, source: Frame | SparseMatrix, options: FeatureOptions
) -> np.ndarray | None:
    """One checked weight for each row; or None, if none were given."""
    if sample_weight is None:
        return None
    if options.weight is not None:
        raise InputError("Give the weights as `sample_weight` or name their column, but not both.")
    with checking_input():
        weights = np.array(sample_weight, float)
    weights = np.full(source.count, weights) if weights.ndim == 0 else weights
    if weights.shape != (source.count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight must be {source.count:,} numbers, none of them negative.")
    return weights


def check_width(source: Frame | SparseMatrix, width: int | None) -> None:
    """Refuse a table whose columns match by place, unless it has `width` of them."""
    if isinstance(source, SparseMatrix) or not source.has_header:
        actual = len(source.names) if isinstance(source, Frame) else source.X.shape[1]
        if width not in (None, actual):
            raise InputError(
                f"X has {actual} features, but TableModel is expecting {width} features as input."
            )
