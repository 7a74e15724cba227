"""A model together with the encoding of its table's columns."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._data.cells import Cells
from .._data.encoding import Encoding
from .._data.options import FileOptions
from .._data.reader import Reader
from .._models.matrices import Matrix, csr, stack
from .base import Classifier
from .inputs import as_matrix


class TableModel:
    """What the command line saves: an `estimator`, and how columns become its features.

    Get one from `load`. Its methods take a pandas or Polars frame, an Arrow table or a dict of
    columns, which match by name. A model trained on svmlight takes a matrix whose column j holds
    index j.

    >>> import subprocess, sys
    >>> from rosenblatt import load
    >>> commands = "sample xor -o xor.csv", "train xor.csv --algorithm kernel --epochs 20 -o m"
    >>> for command in commands:
    ...     _ = subprocess.run([sys.executable, "-m", "rosenblatt", *command.split()], check=True)
    >>> load("m").predict({"x1": [0, 1], "x2": [1, 1]})
    array([ 1, -1])
    """

    def __init__(self, estimator: Classifier, encoding: Encoding) -> None:
        self.estimator, self._encoding = estimator, encoding

    @property
    def classes_(self) -> np.ndarray:
        """The labels: integers if all were whole numbers, else strings."""
        return self.estimator.classes_

    def transform(self, frame: Any) -> Matrix:
        """The estimator's features for each row."""
        encoding = self._encoding
        if encoding.indices is not None:
            if not (issparse(frame) or isinstance(frame, np.ndarray)):
                raise TypeError("This model was trained on svmlight data, and needs a matrix.")
            X = csr(as_matrix(frame))
            return encoding.matrix(Cells(np.arange(X.shape[0]), np.empty((0, 0)), [], X, None))
        if isinstance(frame, str):
            raise TypeError("This model needs a data frame. For a file, use `rosenblatt predict`.")
        reader = Reader(frame, FileOptions(), schema=encoding.schema, needs_label=False)
        blocks = [encoding.matrix(cells) for cells in reader]
        if not blocks:
            raise ValueError("The data frame has no rows.")
        return stack(blocks)

    def predict(self, frame: Any) -> np.ndarray:
        """Each row's label."""
        return self.estimator.predict(self.transform(frame))

    def decision_function(self, frame: Any) -> np.ndarray:
        """Each row's scores."""
        return self.estimator.decision_function(self.transform(frame))

    def __repr__(self) -> str:
        return f"TableModel({self.estimator!r}, label={self._encoding.schema.label!r})"
