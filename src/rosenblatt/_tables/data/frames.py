"""Data in memory as a source for the pipeline, checked as scikit-learn's users expect."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.options import FeatureOptions
from ..._base.text import Notify
from ..._io.columns.labels import Labels
from ..._io.columns.lists import are_indicators
from ..._io.frames import Frame, SparseMatrix
from ..._io.reader import Reader
from ..._io.schema import names_of
from ..._io.table import Table
from ..._runtime.schema import INDEXED, Schema, find_column
from ..._runtime.targets import LabelSets, Targets
from ..features.column_types import choose_schema, label_sep_of
from ..features.label_checks import note_label_lists


def frame_schema(
    source: Table | SparseMatrix,
    y: Any,
    options: FeatureOptions,
    notify: Notify,
    missing: list[str] | None = None,
) -> Schema:
    """Decide the columns of data in memory.

    `y` is the name of the label's column, or the labels themselves.
    """
    if isinstance(source, SparseMatrix):
        return replace(INDEXED, label_sep=label_sep_of(source, None, options))
    label = find_column(y, names_of(source), "label") if isinstance(y, str) else None
    schema = choose_schema(source, label, options, notify, missing)
    schema.label_sep = label_sep_of(source, label, options)
    schema.indicators = label is not None and are_indicators(source.lists_in(label))
    if label is not None and not schema.multi_label:
        note_label_lists(source.sample[label], notify)
    name = getattr(y, "name", None)  # a series knows it, and `evaluate` can then find it in a file
    if isinstance(name, str) and source.has_header and name not in schema.names:
        schema.label = schema.names[-1] = name
    return schema


def labelled_reader(
    source: Frame | SparseMatrix,
    schema: Schema,
    classes: np.ndarray,
    targets: Targets,
    notify: Notify,
    weights: np.ndarray | None = None,
) -> Reader:
    """Return a reader that takes its labels from `targets`, where −1 is a row without one."""
    labels = spelt_labels(classes, targets)
    return Reader(source, schema, labels=labels, weights=weights, notify=notify)


def spelt_labels(classes: np.ndarray, targets: Targets) -> Labels:
    words = list(map(str, classes.tolist()))
    if isinstance(targets, LabelSets):
        rows = targets.tolist()
        return Labels.of(None if row == [-1] else tuple(words[k] for k in row) for row in rows)
    sets = [*((word,) for word in words), None]
    return Labels(np.where(targets < 0, len(classes), targets), sets)
