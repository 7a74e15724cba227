"""Train on a Dask cluster, by iterative parameter mixing. Needs the `dask` extra.

>>> import dask.array
>>> from rosenblatt import AveragedPerceptron, datasets, distributed
>>> X, y = (dask.array.from_array(part, chunks=250) for part in datasets.double_moon())
>>> model = distributed.fit(AveragedPerceptron(), X, y)
>>> float((distributed.predict(model, X) == y).mean()) > 0.99
True
"""

import contextlib
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._cluster.connect import connect, current_client
from ._cluster.mixing import Mixed, balanced, check_distributable, share, submit
from ._estimators.base import Classifier
from ._estimators.inputs import as_labels, as_matrix, encode, joined_classes
from ._models.batch import Batch
from ._training.epochs import run_epochs, unconverged_advice
from ._training.fitting import require_two_classes
from ._training.linear import new_model
from ._training.monitor import Monitor
from ._training.recipes import class_costs

__all__ = ["fit", "predict"]


def fit(estimator: Any, X: Any, y: Any, client: Any = None) -> Any:
    """Fit a `Perceptron` or an `AveragedPerceptron` in place, and return it.

    X is a Dask array, with dense or sparse blocks, or a Dask data frame of numbers; y is a Dask
    array or series. Each partition is a shard. The result depends on the partitions and the seed,
    never on the workers. Partitions whose classes are far from a fair sample are first dealt out
    afresh. Without a `client` it uses the current one, or else a local cluster of its own.

    >>> import dask.array
    >>> from rosenblatt import Perceptron, datasets, distributed
    >>> X, y = (dask.array.from_array(part, chunks=50) for part in datasets.separable())
    >>> distributed.fit(Perceptron(), X, y).converged_
    True
    """
    if not isinstance(estimator, Classifier):
        raise TypeError(
            f"{type(estimator).__name__} cannot be distributed: it is not one of rosenblatt's."
        )
    settings = estimator._settings()
    check_distributable(settings)
    blocks, labels = _partitions(X, y)
    with contextlib.ExitStack() as stack:
        client = client or current_client() or stack.enter_context(connect(None, threads=True))
        pairs = client.compute(
            [_delayed(_pair)(*pair) for pair in zip(blocks, labels, strict=True)]
        )
        outlines = client.gather(client.map(_outline, pairs, pure=False))
        pairs = [pair for pair, outline in zip(pairs, outlines, strict=True) if outline]
        if not pairs:
            raise ValueError("X has no rows.")
        present, sizes, dtypes = zip(*filter(None, outlines), strict=True)
        classes = present[0]
        for own in present[1:]:
            classes = joined_classes(classes, own)
        require_two_classes(classes)
        counts = np.zeros((len(pairs), len(classes)), np.int64)
        for row, own, size in zip(counts, present, sizes, strict=True):
            row[np.searchsorted(classes, own)] = size
        sent = share(client, classes)
        shards = balanced(client, [submit(client, _shard, pair, sent) for pair in pairs], counts)
        del pairs
        model = new_model(settings, classes, X.shape[1], np.result_type(*dtypes))
        costs = class_costs(settings, classes, counts.sum(axis=0))
        with Monitor(delay=0 if settings.verbose else None) as monitor:
            run_epochs(
                settings, model, Mixed(client, settings, costs, shards, int(counts.sum())), monitor
            )
    estimator._adopt(model).__dict__.pop("feature_names_in_", None)
    if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
        estimator.feature_names_in_ = np.array(X.columns, object)
    if advice := unconverged_advice(settings, model):
        warnings.warn(advice, ConvergenceWarning, stacklevel=2)
    return estimator


def predict(estimator: Any, X: Any) -> Any:
    """The labels of a Dask array or data frame, as a lazy Dask array.

    >>> import dask.array
    >>> from rosenblatt import Perceptron, datasets, distributed
    >>> X, y = datasets.textbook()
    >>> distributed.predict(Perceptron().fit(X, y), dask.array.from_array(X)).compute()
    array([ 1,  1, -1])
    """
    import dask.array

    dtype, sent = estimator.classes_.dtype, _delayed(estimator, traverse=False)
    blocks = _blocks(X)
    sizes = [np.nan] * len(blocks) if hasattr(X, "columns") else X.chunks[0]
    parts = [
        dask.array.from_delayed(_delayed(_predict)(sent, block), (size,), dtype)
        for block, size in zip(blocks, sizes, strict=True)
    ]
    return dask.array.concatenate(parts)


def _delayed(value: Any, **options: Any) -> Any:
    import dask

    return dask.delayed(value, **options)


def _blocks(data: Any) -> list[Any]:
    if not hasattr(data, "to_delayed"):
        raise TypeError(
            f"This needs Dask arrays or data frames, not {type(data).__name__}. "
            "Data in memory goes to the estimator's own methods."
        )
    if hasattr(data, "chunks") and data.ndim == 2:
        data = data.rechunk({1: -1})
    return list(np.ravel(data.to_delayed()) if hasattr(data, "chunks") else data.to_delayed())


def _partitions(X: Any, y: Any) -> tuple[list[Any], list[Any]]:
    blocks = _blocks(X)
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {X.ndim}.")
    if (
        hasattr(X, "chunks")
        and hasattr(y, "chunks")
        and not np.isnan([X.shape[0], y.shape[0]]).any()
    ):
        if X.shape[0] != y.shape[0]:
            raise ValueError(f"X has {X.shape[0]} rows, but y has {y.shape[0]}.")
        y = y.rechunk({0: X.chunks[0]})
    labels = _blocks(y)
    if len(labels) != len(blocks):
        raise ValueError(
            f"X has {len(blocks)} partitions and y has {len(labels)}. Partition them alike."
        )
    return blocks, labels


def _native(X: Any) -> Any:
    """Dask's sparse blocks are SciPy's, or those of the `sparse` package."""
    return X.to_scipy_sparse() if hasattr(X, "to_scipy_sparse") else X


def _pair(X: Any, y: Any) -> tuple[Any, np.ndarray, np.ndarray] | None:
    """A partition's checked rows, its own classes, and each row's index among them."""
    if X.shape[0] == len(y) == 0:
        return None
    X = as_matrix(_native(X))
    return X, *encode(as_labels(y, X.shape[0]))


def _outline(pair: Any) -> tuple[np.ndarray, np.ndarray, np.dtype] | None:
    return pair and (pair[1], np.bincount(pair[2]), pair[0].dtype)


def _shard(pair: Any, classes: np.ndarray) -> Batch:
    X, own, targets = pair
    return Batch(X, np.searchsorted(classes, own).astype(np.int32)[targets])


def _predict(estimator: Any, X: Any) -> np.ndarray:
    return estimator.predict(_native(X)) if X.shape[0] else estimator.classes_[:0]
