"""What `TableModel.partial_fit` makes of its arguments."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, TypeGuard

import numpy as np

from .._base.errors import InputError
from .._base.options import FeatureOptions
from .._base.text import Notify, quoted, silent, warn
from .._io.columns.cells import concatenate
from .._io.frames import Frame, SparseMatrix
from .._io.reader import Reader
from .._io.record_table import RecordTable
from .._io.schema import match_schema, names_of
from .._runtime.records import Record, is_scalar
from .._runtime.schema import Schema
from .._runtime.targets import LabelSets
from .._tables.data.frames import frame_schema
from .._tables.model import TableClassifier
from .._tables.online.order import mixing_order
from .._tables.online.stream import Stream
from .._tables.recipe import Recipe
from .inputs import as_labels, encode, require_same_rows
from .label_inputs import ONE_LABEL_ONLY, cells_of, holds_lists, indicator_kind, label_sets_in
from .table_inputs import as_source, check_width, labels_for, missing_spellings, split_cell

LABEL_TYPES = (str, int, np.generic)
_USUAL_LABEL_KEYS = ("y", "label", "class", "target")


def first_stream(
    owner: TableClassifier,
    recipe: Recipe,
    X: Any,
    records: Sequence[Record] | None,
    y: Any,
    estimator: Any,
) -> Stream:
    """An untrained stream for input like this. `records` is X as records, unless it is a table."""
    label = label_key(records, y, None) if records else None
    cells = [record.get(label) for record in records] if records and label else y
    if holds_lists(cells) or indicator_kind(cells) or (label and not all(map(is_scalar, cells))):
        recipe = replace(recipe, options=replace(recipe.options, multi_label=True))
    options, missing = recipe.options, missing_spellings(estimator.missing)
    if records is not None:
        schema = Schema([label or ""], True, label or "", {}, missing)
        schema.label_sep = "," if options.multi_label else None
        return owner.new_stream(recipe, schema, warn)
    source = as_source(X, estimator)
    notes: list[str] = []
    schema = frame_schema(source, y, options, notes.append, missing)
    choose = None
    if _has_names(source):
        choose = functools.partial(_schema_of_frames, source, y, options, missing)
    stream = owner.new_stream(recipe, schema, warn, choose)
    for message in notes:
        stream.notify(message)
    return stream


def _has_names(source: Frame | SparseMatrix) -> TypeGuard[Frame]:
    return isinstance(source, Frame) and source.has_header


def _schema_of_frames(
    first: Frame,
    y: Any,
    options: FeatureOptions,
    missing: list[str] | None,
    records: Sequence[Record],
    notify: Notify,
) -> Schema:
    """Decide the columns of a stream of frames, from the `records` that they have had so far.

    A column keeps the type that the first frame declared, unless it was empty there.
    """
    table = RecordTable(names_of(first), records)
    columns = zip(first.types, first.sample, table.types, strict=True)
    table.names = first.names
    table.absent = ()
    table.types = [
        declared if declared and any(cells) else seen for declared, cells, seen in columns
    ]
    return frame_schema(table, y, options, notify, missing)


def label_key(records: Sequence[Record], y: Any, stream: Stream | None) -> str | None:
    """The key that holds the labels, if y names one. For one record, y may be the label itself."""
    if not isinstance(y, str):
        return None
    schema = stream.reader.schema if stream else None
    classes = stream.learner.places if stream else {}
    if schema and y == schema.label:
        return y
    if not any(y in record for record in records) or (schema and y in schema.column_types):
        if len(records) > 1:
            raise InputError(f"y: the records have no key {y!r} that is not a feature.")
        return None
    return y if len(records) > 1 or _names_a_key(records[0], y, classes) else None


def as_batch(X: Any, records: Sequence[Record] | None, y: Any) -> tuple[Any, Any]:
    """X and y as `fit` takes them, where they may be one record and its label."""
    if records is None:
        return X, y
    return records, label_key(records, y, None) or ([y] if is_scalar(y) else y)


def _names_a_key(record: Record, y: str, classes: dict[Any, int]) -> bool:
    """Whether y, which is a key of the record, names its label instead of being the label.

    In a bag of words such as {"free": 1, "spam": 1}, a word may happen to be the label. It raises
    an error if it cannot tell.
    """
    cell = record[y]
    if not is_scalar(cell):
        return True
    holds_a_class = isinstance(cell, LABEL_TYPES) and cell in classes
    is_a_count = isinstance(cell, Real) and not isinstance(cell, bool)
    if classes and not (y in classes and holds_a_class):  # the known classes can settle it
        classes_are_words = isinstance(next(iter(classes)), str)
        return y not in classes and not (is_a_count and classes_are_words)
    is_a_bag = all(
        isinstance(value, int | float) and value > 0 and value % 1 == 0 for value in record.values()
    )
    if y in classes or (is_a_count and is_a_bag and y.lower() not in _USUAL_LABEL_KEYS):
        raise InputError(
            f"y: {quoted(y)} may be the record's label, or the key that holds its label. For the "
            f"first, pass [{y!r}]. For the second, remove the key and pass its value."
        )
    return True


def learn_records(stream: Stream, records: Sequence[Record], y: Any, estimator: Any) -> None:
    """Learn records, whose labels y holds or names."""
    reader = stream.reader
    classes = stream.learner.places
    if sep := reader.schema.label_sep:
        _learn_label_sets(stream, records, y, sep)
        return
    if holds_lists(y):
        raise InputError(ONE_LABEL_ONLY)
    if key := label_key(records, y, stream):
        labels = [
            _plain(record[key]) if reader.label(key, record.get(key)) else None
            for record in records
        ]
        if key not in reader.known:
            records = [
                {name: cell for name, cell in record.items() if name != key} for record in records
            ]
        _check_new({*labels} - classes.keys() - {None})
    else:
        # A known label, or a plain list of them, needs no checking.
        if type(y) is list:
            labels = list(y)
        elif np.isscalar(y):
            labels = [y]
        else:
            labels = []
        are_known = len(labels) == len(records) and all(
            np.isscalar(label) and label in classes for label in labels
        )
        if not are_known:
            labels = as_labels(labels or y, len(records), estimator).tolist()
            _check_new({*labels} - classes.keys())
    if classes and isinstance(next(iter(classes)), int):  # a frame turns integers into floats
        labels = [int(label) if isinstance(label, float) else label for label in labels]
    is_one_labelled = len(records) == 1 and labels[0] is not None
    if is_one_labelled and stream.learn_one(records[0], labels[0]):
        return
    _learn_mixed(stream, records, labels)


def are_labels_of_one_row(y: Any) -> bool:
    """Whether y, beside one record, is its set of labels. A list of one label is not."""
    is_flat_list = isinstance(y, list | tuple) and len(y) != 1 and all(map(is_scalar, y))
    return is_flat_list or isinstance(y, set | frozenset)


def _learn_label_sets(stream: Stream, records: Sequence[Record], y: Any, sep: str) -> None:
    """Learn records that may each have several labels, which a string joins with `sep`."""
    names_a_key = isinstance(y, str) and (
        len(records) > 1 or y in records[0] or y == stream.reader.schema.label
    )
    if names_a_key:
        cells: list[Any] = [record.get(y) for record in records]
        records = [{key: cell for key, cell in record.items() if key != y} for record in records]
    elif indicator_kind(y) and (encoded := label_sets_in(y, len(records))):
        _, sets = encoded
        cells = sets.tolist()
    else:
        cells = [y] if is_scalar(y) else list(cells_of(y))
        require_same_rows(len(records), len(cells))
    missing = stream.reader.schema.missing
    labels = [None if cell is None else frozenset(split_cell(cell, sep, missing)) for cell in cells]
    _check_new(set().union(*filter(None, labels)))
    _learn_mixed(stream, records, labels)


def _check_new(labels: set[Any]) -> None:
    """Refuse new labels that cannot be classes, such as the empty string or a fraction."""
    if "" in labels:
        raise InputError("y has a label that is the empty string. Name it, or drop its rows.")
    if others := [label for label in labels if not isinstance(label, str | int)]:
        encode(np.array(others))


def _plain(label: Any) -> Any:
    """The label as a Python value, without white space around it."""
    if isinstance(label, str):
        return label.strip()
    return label.item() if isinstance(label, np.generic) else label


def learn_table(stream: Stream, X: Any, y: Any, estimator: Any) -> None:
    """Learn the rows of a frame or a matrix, whose labels y holds or names."""
    schema = stream.reader.schema
    source = as_source(X, estimator, schema)
    if schema.names and not isinstance(y, str):
        check_width(source, len(schema.names) - 1)
    classes, targets = labels_for(source, y, estimator, schema)
    label_at = [*classes.tolist(), None].__getitem__  # a target of −1 gives None
    if isinstance(targets, LabelSets):
        rows = targets.tolist()
        labels = [None if row == [-1] else frozenset(map(label_at, row)) for row in rows]
    else:
        labels = list(map(label_at, targets.tolist()))
    if stream.choose and _has_names(source):
        # The column types are still being decided, on records. If the whole frame fits in the
        # window it is learnt as records; otherwise its first rows settle the types.
        match_schema(schema, source, None, False, silent)
        columns = {
            name: column[: stream.window].to_pylist()
            for name, column in zip(names_of(source), source.columns, strict=True)
        }
        cells = stream.reader.respelt(columns)
        cells = {name: column for name, column in cells.items() if name in stream.reader.known}
        records = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        if len(records) == source.count:
            _learn_mixed(stream, records, labels)
            return
        stream.settle(records)
    with stream.lock:
        stream.settle()
        reader = Reader(source, stream.reader.schema, needs_label=False)
        whole = concatenate(list(reader))
        if (order := mixing_order(labels)) is not None:
            whole, labels = whole.take(order), [labels[i] for i in order]
        stream.learner.learn_cells(whole, labels)


def _learn_mixed(stream: Stream, records: Sequence[Record], labels: Sequence[Any]) -> None:
    """Learn records in their order, unless they are sorted by class."""
    if (order := mixing_order(labels)) is not None:
        records, labels = [records[i] for i in order], [labels[i] for i in order]
    stream.learn(records, labels)
