"""Explaining the scores of a whole matrix of features, row by row."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._core.models.base import Model
from ..._core.models.matrices import Matrix, csr
from ..._runtime.predictor import NOT_LINEAR
from ..features.encoding import Encoding


class Explainer:
    """Explains each row's scores by its features.

    Making one refuses a model that is not linear, before any row has been read.
    """

    def __init__(self, model: Model, encoding: Encoding) -> None:
        if (head := model.head()) is None:
            raise InputError(NOT_LINEAR)
        self.head, self.encoding = head, encoding

    def __call__(self, X: Matrix, scores: np.ndarray) -> Iterator[dict[str, Any]]:
        rows = csr(X)
        for (start, stop), row_scores in zip(pairwise(rows.indptr), scores, strict=True):
            features = rows.indices[start:stop].tolist(), rows.data[start:stop].tolist()
            yield self.encoding.explain(self.head, features, row_scores)
