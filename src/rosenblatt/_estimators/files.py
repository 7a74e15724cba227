"""Saving, loading and exporting estimators."""

import os
from typing import Any

from .._data.model_file import Saved, read_model, write_model
from .._data.onnx_graph import write_onnx
from .base import Classifier
from .dual import DualPerceptron, KernelPerceptron
from .linear import AveragedPerceptron, ErrorCorrectionPerceptron, Perceptron, VotedPerceptron
from .pocket import PocketPerceptron
from .table import TableModel

ESTIMATORS: dict[str, Any] = {
    kind._algorithm: kind
    for kind in (
        *(Perceptron, AveragedPerceptron, VotedPerceptron, ErrorCorrectionPerceptron),
        *(PocketPerceptron, DualPerceptron, KernelPerceptron),
    )
}


def _as_saved(estimator: Any) -> Saved:
    encoding = None
    if isinstance(estimator, TableModel):
        estimator, encoding = estimator.estimator, estimator._encoding
    if not isinstance(estimator, Classifier):
        raise TypeError(f"This needs a rosenblatt estimator, not {type(estimator).__name__}.")
    model, names = estimator._fitted, getattr(estimator, "feature_names_in_", None)
    if encoding and len(model.classes) != len(encoding.labels):
        raise ValueError(
            "The estimator has gained classes that its table does not know. Save `.estimator`."
        )
    return Saved.of(estimator._settings(), model, feature_names=names, encoding=encoding)


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator or a `TableModel`, with all that it needs to go on training.

    The file is replaced whole or not at all.

    >>> from rosenblatt import Perceptron, datasets, save
    >>> save(Perceptron().fit(*datasets.textbook()), "book.model")
    """
    write_model(_as_saved(estimator), path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` or the command line wrote. It runs no code from the file.

    A truncated, altered, foreign or newer file raises `ValueError`.

    >>> from rosenblatt import Perceptron, datasets, load, save
    >>> save(Perceptron().fit(*datasets.textbook()), "book.model")
    >>> load("book.model").predict([[5, 5]])
    array([1])
    """
    saved = read_model(path)
    estimator = ESTIMATORS[saved.algorithm](**saved.settings)._adopt(saved.model)
    if saved.feature_names is not None:
        estimator.feature_names_in_ = saved.feature_names
    return TableModel(estimator, saved.encoding) if saved.encoding else estimator


def to_onnx(estimator: Any, path: str | os.PathLike[str] | None = None) -> Any:
    """The `onnx.ModelProto` of a linear or kernel model, also written to `path` if given.

    An estimator's input is `X`, float32 if its weights are and else float64. A `TableModel` has
    one input of shape (rows, 1) per column: float64 with NaN for missing, or string. The outputs
    are `label` and `scores`.

    >>> from rosenblatt import Perceptron, datasets, to_onnx
    >>> graph = to_onnx(Perceptron().fit(*datasets.textbook()), "book.onnx").graph
    >>> [output.name for output in graph.output]
    ['label', 'scores']
    """
    return write_onnx(_as_saved(estimator), path)
