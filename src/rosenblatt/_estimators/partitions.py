"""Dask arrays and data frames as shards, for `rosenblatt.distributed`."""

import functools
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from distributed import Client, Future

from .._base.errors import InputError
from .._base.options import FeatureOptions
from .._base.text import silent
from .._core.algorithms.base import Algorithm
from .._core.models.batch import Batch
from .._core.models.labels import joined_classes, places_among
from .._core.training.epochs import run_epochs
from .._core.training.fitting import new_model, require_two_classes
from .._core.training.monitor import Monitor
from .._core.training.start import class_weights_of
from .._io.reader import Reader
from .._runtime.schema import Schema
from .._runtime.targets import LabelSets, Targets, renumbered, rows_by_class
from .._tables.cluster.dataset import Parts
from .._tables.cluster.mixing import Mixed, balanced, share, size_of, submit
from .._tables.cluster.sources import ClusterData
from .._tables.console import Console
from .._tables.data.dataset import Dataset
from .._tables.data.frames import frame_schema, labelled_reader
from .._tables.data.plan import Plan
from .base import Classifier, warn_if_unconverged
from .inputs import as_labels, as_matrix, encode
from .label_inputs import label_sets_in
from .table import TableModel
from .table_inputs import as_source, table_labels


class _Partition(NamedTuple):
    """A partition's checked rows, its own classes, and each row's index among them or −1."""

    X: Any
    classes: np.ndarray
    targets: Targets

    def targets_among(self, classes: np.ndarray) -> Targets:
        """Return the targets as indices among the classes of all the partitions."""
        places = places_among(classes, self.classes)
        return renumbered(self.targets, np.append(places, -1).astype(np.int32))


def check_matrix(X: Any, y: Any) -> _Partition | None:
    """Check a partition of a matrix and its labels. Returns None if it has no rows."""
    if X.shape[0] == y.shape[0] == 0:
        return None
    X = as_matrix(_native(X))
    classes, targets = label_sets_in(_native(y), X.shape[0]) or encode(as_labels(y, X.shape[0]))
    return _Partition(X, classes, targets)


def check_table(
    label_sep: str | None, missing: list[str] | None, X: Any, y: Any
) -> _Partition | None:
    """Check the labels of a partition of a table. Returns None if it has no rows."""
    if X.shape[0] == 0:
        return None
    return _Partition(
        _native(X), *table_labels(as_source(_native(X), None), y, None, label_sep, missing)
    )


def _outline(part: _Partition | None) -> tuple[np.ndarray, np.ndarray, np.dtype | str] | None:
    """Return a partition's classes, its count of rows in each, and the type of its X."""
    if part is None:
        return None
    return (
        part.classes,
        rows_by_class(part.targets, len(part.classes)),
        getattr(part.X, "dtype", "f8"),
    )


def outline_all(
    client: Client, parts: list[Future]
) -> tuple[list[Future], np.ndarray, np.ndarray, np.dtype]:
    """The parts that have rows, all their classes, each one's rows by class, and X's type."""
    outlines = client.gather(client.map(_outline, parts, pure=False))
    parts = [part for part, outline in zip(parts, outlines, strict=True) if outline]
    if not parts:
        raise InputError("X has no rows.")
    classes_by_part, counts_by_part, dtypes = zip(*filter(None, outlines), strict=True)
    classes = functools.reduce(joined_classes, classes_by_part)
    require_two_classes(classes)
    counts = np.zeros((len(parts), len(classes)), np.int64)
    for row, part_classes, part_counts in zip(counts, classes_by_part, counts_by_part, strict=True):
        row[places_among(classes, part_classes)] = part_counts
    return parts, classes, counts, np.result_type(*dtypes)


def _has_label_sets(part: _Partition) -> bool:
    return isinstance(part.targets, LabelSets)


def _shard(part: _Partition, classes: np.ndarray) -> Batch:
    return Batch(part.X, part.targets_among(classes))


def fit_matrix(
    estimator: Classifier,
    client: Client,
    parts: list[Future],
    classes: np.ndarray,
    counts: np.ndarray,
    X: Any,
    dtype: np.dtype,
) -> None:
    """Train the estimator on checked partitions. `counts` has each one's rows by class."""
    algorithm = estimator._configured()
    shared_classes = share(client, classes)
    shards = balanced(
        client, [submit(client, _shard, part, shared_classes) for part in parts], counts
    )
    multi_label = submit(client, _has_label_sets, parts[0]).result()
    n_rows = sum(client.gather(client.map(size_of, shards, pure=False)))
    parts.clear()  # lets the workers free rows that were dealt out afresh
    model = new_model(algorithm, classes, np.empty((0, X.shape[1]), dtype), multi_label=multi_label)
    model.indicator = "dense" if multi_label and classes.dtype.kind == "i" else None
    class_weights = class_weights_of(algorithm, classes, counts.sum(axis=0))
    source = Mixed(client, algorithm, class_weights, shards, n_rows)
    with Monitor(delay=0 if algorithm.verbose else None) as monitor:
        run_epochs(algorithm, model, source, monitor)
    estimator._adopt(model, algorithm)
    estimator.__dict__.pop("feature_names_in_", None)
    if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
        estimator.feature_names_in_ = np.array(X.columns, object)
    warn_if_unconverged(model, stacklevel=4)


def _schema(
    part: _Partition, job: tuple[str | SimpleNamespace, FeatureOptions, list[str] | None]
) -> tuple[Schema, list[str]]:
    """Return the schema that a partition shows, and the notes on how it was chosen."""
    label, options, missing = job
    notes: list[str] = []
    return frame_schema(as_source(part.X, None), label, options, notes.append, missing), notes


def _reader(schema: Schema, classes: np.ndarray, part: _Partition) -> Reader:
    source = as_source(part.X, None, schema)
    return labelled_reader(source, schema, classes, part.targets_among(classes), silent)


class PartitionData(ClusterData):
    """The checked partitions of a Dask frame or array. The first decides the columns' types."""

    classes: np.ndarray

    def __init__(
        self,
        client: Client,
        parts: list[Future],
        classes: np.ndarray,
        y: Any,
        missing: list[str] | None,
    ) -> None:
        super().__init__(client)
        self.partitions, self.classes, self.missing = parts, classes, missing
        self.multi_label = submit(client, _has_label_sets, parts[0]).result()
        # The schema needs only the labels' name, which a series has.
        name = y.name if hasattr(y, "to_frame") else None
        self.label = y if isinstance(y, str) else SimpleNamespace(name=name)

    def parts(self, plan: Plan, console: Console) -> Parts:
        job = share(self.client, (self.label, plan.features, self.missing))
        schema, notes = submit(self.client, _schema, self.partitions[0], job).result()
        for message in notes:
            console.warn(message)
        return Parts(functools.partial(_reader, schema, self.classes), self.partitions, schema)

    def read(self, plan: Plan, algorithm: Algorithm, console: Console) -> Dataset:
        dataset = super().read(plan, algorithm, console)
        self.partitions.clear()  # lets the workers free the cells
        return dataset


def delayed(value: Any, **options: Any) -> Any:
    import dask

    return dask.delayed(value, **options)


def blocks_of(data: Any) -> list[Any]:
    """Return a Dask array's blocks of whole rows, or a frame's partitions, as delayed values."""
    if not hasattr(data, "to_delayed"):
        raise TypeError(
            f"This needs Dask arrays or data frames, not {type(data).__name__}. "
            "Data in memory goes to the estimator's own methods."
        )
    if hasattr(data, "chunks"):  # an array
        if data.ndim == 2:
            data = data.rechunk({1: -1})
        return list(np.ravel(data.to_delayed()))
    # Dask would optimise X and y apart, and may merge the partitions of only one of them.
    return list(data.to_delayed(optimize_graph=False))


def partitions_of(X: Any, y: Any) -> list[tuple[Any, Any]]:
    """Pair each block of X with its labels, or with the name of their column."""
    blocks = blocks_of(X)
    if X.ndim != 2:
        raise InputError(f"X must have two dimensions, not {X.ndim}.")
    if isinstance(y, str):
        return [(block, y) for block in blocks]
    are_arrays = hasattr(X, "chunks") and hasattr(y, "chunks")
    if are_arrays and not np.isnan([X.shape[0], y.shape[0]]).any():  # NaN is an unknown length
        if X.shape[0] != y.shape[0]:
            raise InputError(f"X has {X.shape[0]} rows, but y has {y.shape[0]}.")
        y = y.rechunk({0: X.chunks[0]})
    labels = blocks_of(y)
    if len(labels) != len(blocks):
        raise InputError(
            f"X has {len(blocks)} partitions and y has {len(labels)}. Partition them alike."
        )
    return list(zip(blocks, labels, strict=True))


def _native(X: Any) -> Any:
    """Convert a block of the `sparse` package to SciPy's. Dask's sparse blocks may be either."""
    return X.to_scipy_sparse() if hasattr(X, "to_scipy_sparse") else X


def predict_block(estimator: Classifier | TableModel, X: Any) -> np.ndarray:
    if not X.shape[0]:
        return estimator.classes_[:0]
    if isinstance(estimator, Classifier):  # it gives lists, where `predict` might give a matrix
        return estimator._fitted.predict(estimator._matrix(_native(X)))
    return estimator.predict(_native(X))
