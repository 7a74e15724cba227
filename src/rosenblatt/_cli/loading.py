"""What several commands do with a data file. This module is heavy: import it inside a command."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.cells import Cells
from .._data.dataset import Dataset, Plan, evaluate
from .._data.encoding import Encoding, Surprises
from .._data.evaluation import Evaluation
from .._data.model_file import Saved, read_model
from .._data.options import ColumnOptions, FileOptions
from .._data.reader import INDEXED, Reader
from .._data.schema import Schema
from .._data.spelling import Lookup
from .._data.strongest import class_names, feature_name
from .._settings import Settings
from .._text import listed, quoted
from .._training.monitor import Monitor
from .output import PROGRESS_AFTER, note

SAMPLE_SIZE = 1500  # rows kept for a report's pictures


def read_dataset(
    path: str, file: FileOptions, columns: ColumnOptions, plan: Plan, keep_digits: bool = False
) -> Dataset:
    schema = plan.earlier.schema if plan.earlier else None
    reader = Reader(path, file, columns, schema=schema, notify=note, keep_digits=keep_digits)
    with Monitor("Reading", PROGRESS_AFTER) as monitor:
        dataset = Dataset(reader, replace(plan, merge_labels=columns.merge_labels), monitor)
    describe(dataset.encoding)
    return dataset


def describe(encoding: Encoding) -> None:
    schema = encoding.schema
    if schema != INDEXED:
        kinds = [f"{len(schema.numeric):,} numeric"] * bool(schema.numeric)
        kinds += [f"one-hot {listed(schema.categorical)}"] * bool(schema.categorical)
        kinds += [f"hashed text {listed(schema.text)}"] * bool(schema.text)
        note(f"The label is {quoted(schema.label)} (--label). Columns: {'; '.join(kinds)}.")


def open_model(path: str) -> tuple[Saved, Encoding]:
    """A model saved from Python has no encoding: its features are the columns as they stand."""
    saved = read_model(path)
    if saved.encoding:
        return saved, saved.encoding
    width, named = saved.model.n_features, saved.feature_names is not None
    names = [feature_name(saved, j) for j in range(width)]
    schema = Schema([*names, ""], named, "", names, [], [])
    means = np.full(width, np.nan)  # none is known, so a missing cell is an error
    return saved, Encoding(
        schema, means, np.zeros(width), np.ones(width), [], None, class_names(saved)
    )


def watched(reader: Reader, title: str) -> Iterator[Cells]:
    with Monitor(title, PROGRESS_AFTER) as monitor:
        for cells in reader:
            yield cells
            monitor.advance(reader.progress or 0, reader.progress and 1)


def evaluate_file(
    saved: Saved, encoding: Encoding, path: str, file: FileOptions, sample: bool
) -> Evaluation:
    reader, surprises = Reader(path, file, schema=encoding.schema, notify=note), Surprises()
    result = evaluate(
        saved.model, encoding, watched(reader, "Evaluating"), SAMPLE_SIZE * sample, surprises
    )
    if not result.rows:
        raise ValueError(f"{path} has no row with a label.")
    for message in surprises.notes():
        note(message)
    if result.strangers:
        note(
            "Labels that the model does not know count as errors: "
            f"{listed(sorted(result.strangers))}."
        )
    return result


def with_typed_labels(settings: Any, labels: list[str], classes: np.ndarray) -> Settings:
    """--class-weight names labels as the file spells them."""
    if not isinstance(getattr(settings, "class_weight", None), dict):
        return settings
    find, weights = Lookup(labels), {}
    for label, weight in settings.class_weight.items():
        if (place := find(str(label))) < 0:
            raise ValueError(f"--class-weight: {quoted(label)} is not among {listed(labels)}.")
        weights[classes.tolist()[place]] = weight
    return replace(settings, class_weight=weights)
