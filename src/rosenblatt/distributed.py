"""Train on a Dask cluster, by iterative parameter mixing. Needs the `dask` extra.

>>> import dask.array
>>> from rosenblatt import AveragedPerceptron, datasets, distributed
>>> X, y = (dask.array.from_array(part, chunks=250) for part in datasets.double_moon())
>>> model = distributed.fit(AveragedPerceptron(), X, y)
>>> float((distributed.predict(model, X) == y).mean()) > 0.99
True
"""

import contextlib
import functools
from typing import Any

import numpy as np

from ._estimators.base import Classifier
from ._estimators.partitions import (
    PartitionData,
    blocks_of,
    check_matrix,
    check_table,
    delayed,
    fit_matrix,
    outline_all,
    partitions_of,
    predict_block,
)
from ._estimators.table import TableModel
from ._estimators.table_inputs import missing_spellings
from ._tables.cluster.connect import connect, current_client

__all__ = ["fit", "predict"]


def fit(estimator: Any, X: Any, y: Any, client: Any = None) -> Any:
    """Fit an estimator on a Dask cluster, by iterative parameter mixing.

    Each partition is a shard. The result depends on the partitions and the seed, never on the
    workers. Partitions whose classes are far from a fair sample are first dealt out afresh.

    Parameters
    ----------
    estimator : `Perceptron`, `AveragedPerceptron`, or a `TableModel` of one
    X : Dask array or data frame
        An array's blocks are dense or sparse. A frame holds numbers, unless it is for a
        `TableModel`.
    y : Dask array or series
        The labels. For a `TableModel`, it may name their column.
    client : Dask client, optional
        By default, the current one, or else a local cluster of its own.

    Returns
    -------
    estimator
        The same object, fitted.

    Examples
    --------
    >>> import dask.array
    >>> from rosenblatt import Perceptron, datasets, distributed
    >>> X, y = (dask.array.from_array(part, chunks=50) for part in datasets.separable())
    >>> distributed.fit(Perceptron(), X, y).converged_
    True
    """
    if not isinstance(estimator, Classifier | TableModel):
        raise TypeError(
            f"{type(estimator).__name__} cannot be distributed: it is not one of rosenblatt's."
        )
    is_table = isinstance(estimator, TableModel)
    (estimator._recipe() if is_table else estimator._configured()).require("cluster")
    if isinstance(y, str) and not is_table:
        raise TypeError("Only a TableModel takes the name of a column as y.")
    partitions = partitions_of(X, y)
    with contextlib.ExitStack() as stack:
        client = client or current_client() or stack.enter_context(connect(None, threads=True))
        label_sep = "," if is_table and estimator.multi_label else None
        missing = missing_spellings(estimator.missing) if is_table else None
        check = functools.partial(check_table, label_sep, missing) if is_table else check_matrix
        parts = client.compute([delayed(check)(*partition) for partition in partitions])
        parts, classes, counts, dtype = outline_all(client, parts)
        if isinstance(estimator, TableModel):
            data = PartitionData(client, parts, classes, y, missing)
            estimator._fit(data)
        else:
            fit_matrix(estimator, client, parts, classes, counts, X, dtype)
    return estimator


def predict(estimator: Any, X: Any) -> Any:
    """Predict on a Dask cluster.

    Parameters
    ----------
    estimator : a fitted rosenblatt estimator or `TableModel`
    X : Dask array or data frame

    Returns
    -------
    Dask array
        The labels, which are computed when they are asked for.

    Examples
    --------
    >>> import dask.array
    >>> from rosenblatt import Perceptron, datasets, distributed
    >>> X, y = datasets.textbook()
    >>> distributed.predict(Perceptron().fit(X, y), dask.array.from_array(X)).compute()
    array([ 1,  1, -1])
    """
    import dask.array

    multi_label = getattr(estimator, "estimator_", estimator)._fitted.multi_label
    dtype = np.dtype(object) if multi_label else estimator.classes_.dtype
    shared_estimator = delayed(estimator, traverse=False)
    blocks = blocks_of(X)
    sizes = [np.nan] * len(blocks) if hasattr(X, "columns") else X.chunks[0]
    predictions = [
        dask.array.from_delayed(delayed(predict_block)(shared_estimator, block), (size,), dtype)
        for block, size in zip(blocks, sizes, strict=True)
    ]
    return dask.array.concatenate(predictions)
