"""Saving, loading and exporting estimators."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._base.errors import InputError
from .._base.settings import settings_of
from .._deploy.exports.onnx import onnx_of
from .._deploy.exports.request import DIALECT, TABLE
from .._deploy.exports.targets import export_model, require_covered, suffix_of
from .._io.files.atomic import replacing
from .._io.files.kinds import require_kind
from .._runtime.predictor import Predictor
from .._runtime.provenance import Provenance
from .._tables.saving.model_file import read_model, write_model
from .._tables.saving.saved import Saved
from .._tagging.settings import SequenceAlgorithm
from .base import Classifier
from .registry import estimator_for
from .sequence import SequencePerceptron
from .table import TableModel


def as_saved(estimator: Any) -> Saved:
    """What a model file holds, taken from a fitted estimator, `TableModel` or tagger."""
    if isinstance(estimator, SequencePerceptron):
        return Saved(
            estimator._configured(), estimator._snapshot(), provenance=_provenance_of(estimator)
        )
    of_table = None
    if isinstance(estimator, TableModel):
        with estimator._owner.lock:  # another thread may be teaching it
            estimator, of_table = estimator.estimator_, estimator._saved
    encoding = of_table.encoding if of_table else None
    if not isinstance(estimator, Classifier):
        remedy = " Open the model with load." if isinstance(estimator, Predictor) else ""
        raise TypeError(
            f"This needs a rosenblatt estimator, not {type(estimator).__name__}.{remedy}"
        )
    model = estimator._snapshot().densified()
    feature_names = getattr(estimator, "feature_names_in_", None)
    if encoding and len(model.classes) != len(encoding.labels):
        raise InputError(
            "The estimator has gained classes that its table does not know. Save `.estimator_`."
        )
    # A setting that the model has fixed is saved as it was in training, whatever it is now.
    trained = estimator._trained_with
    fixed = {
        name: getattr(trained, name)
        for name, setting in settings_of(type(trained)).items()
        if setting.fixed
    }
    algorithm = estimator._configured().replace(**fixed)
    if of_table:
        saved = replace(of_table, algorithm=algorithm, model=model)
        saved.checksum = of_table.checksum
        return saved
    return Saved(
        algorithm, model, feature_names=feature_names, provenance=_provenance_of(estimator)
    )


def _provenance_of(estimator: Classifier | SequencePerceptron) -> Provenance:
    """What its file said, if it was loaded, and then what has changed since."""
    if estimator._loaded is None:
        return Provenance()
    updates, provenance, checksum = estimator._loaded
    return (
        provenance
        if updates == estimator._model.record.n_updates
        else provenance.continued(checksum)
    )


def save(
    estimator: Any, path: str | os.PathLike[str], *, notes: Mapping[str, str] | None = None
) -> None:
    """Write a fitted estimator or a `TableModel`, with all that it needs to go on training.

    Parameters
    ----------
    estimator : a fitted rosenblatt estimator or `TableModel`
    path : str or path
        The file. A model that is there is replaced, whole or not at all. Any other file is kept.
    notes : dict of str, optional
        Your own notes, which `inspect` and each export's header show.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, save
    >>> save(Perceptron().fit(*datasets.textbook()), "book.model")
    """
    require_kind(path, ["model"], "Choose another name, or delete the file first.")
    saved = as_saved(estimator)
    write_model(replace(saved, provenance=saved.provenance.noting(notes)), path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` or the command line wrote. It runs no code from the file.

    Parameters
    ----------
    path : str or path
        A model or a checkpoint, of this release or an earlier one.

    Returns
    -------
    estimator
        Of the class that was saved. What the command line trained on a table is a `TableModel`.

    Raises
    ------
    InputError
        If the file is truncated, altered, foreign or from a newer release.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, load, save
    >>> save(Perceptron().fit(*datasets.textbook()), "book.model")
    >>> load("book.model").predict([[5, 5]])
    array([1])
    """
    saved = read_model(path)
    if isinstance(saved.algorithm, SequenceAlgorithm):
        tagger = SequencePerceptron(**saved.algorithm.values())
        tagger._model, tagger.pruning_ = saved.tagger, None
        tagger._loaded = saved.model.record.n_updates, saved.provenance, saved.checksum
        return tagger
    estimator = estimator_for(saved.algorithm)._adopt(saved.model, saved.algorithm)
    if saved.feature_names is not None:
        estimator.feature_names_in_ = saved.feature_names
    if saved.encoding is None:
        estimator._loaded = saved.model.record.n_updates, saved.provenance, saved.checksum
        return estimator
    return TableModel._of(saved, estimator)


def to_onnx(estimator: Any, path: str | os.PathLike[str] | None = None) -> Any:
    """Export a linear or kernel model to ONNX. It needs the `onnx` extra.

    Parameters
    ----------
    estimator : a fitted rosenblatt estimator or `TableModel`
    path : str or path, optional
        A file to write the graph to.

    Returns
    -------
    onnx.ModelProto
        An estimator's input is `X`, float32 if its weights are and else float64. A `TableModel`
        has one input of shape (rows, 1) per column: float64 with NaN for missing, or string. The
        outputs are `label`, `scores` and, if it is calibrated, `probabilities`.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, to_onnx
    >>> graph = to_onnx(Perceptron().fit(*datasets.textbook()), "book.onnx").graph
    >>> [output.name for output in graph.output]
    ['label', 'scores']
    """
    saved = as_saved(estimator)
    require_covered(saved, ".onnx")
    proto = onnx_of(saved)
    if path is not None:
        with replacing(path) as file:
            file.write(proto.SerializeToString())
    return proto


def export(
    model: Any, path: str | os.PathLike[str], *, dialect: str = DIALECT, table: str = TABLE
) -> None:
    """Write a model as one file that runs without rosenblatt, from raw cells to the answer.

    Parameters
    ----------
    model : a fitted rosenblatt estimator, `TableModel` or `SequencePerceptron`
    path : str or path
        Its suffix chooses the target: `.py`, `.mjs`, `.h`, `.sql` or `.onnx`. A source file opens
        with a comment on how to call it.
    dialect : "duckdb", "postgres" or "sqlite", default="duckdb"
        For SQL, which needs the `sql` extra.
    table : str, default="data"
        For SQL: the table to read. A period parts it from its schema.

    Raises
    ------
    InputError
        If the target cannot do what the model needs. The message names those that can.

    Examples
    --------
    >>> import runpy
    >>> from rosenblatt import Perceptron, datasets, export
    >>> export(Perceptron().fit(*datasets.textbook()), "book.py")
    >>> runpy.run_path("book.py")["predict"]([5, 5])
    1
    """
    export_model(as_saved(model), path, suffix_of(path), dialect, table)
