"""Loading or compiling the training loop on another thread, while a large file is being read."""

import contextlib
import os
import threading

import numpy as np

from ..._base.errors import InputError
from ..._core.algorithms.base import Algorithm
from ..._core.models.batch import Batch
from ..._core.models.matrices import csr
from ..._core.training.fitting import fit
from ..._core.training.monitor import Monitor
from ..._core.training.small_jobs import MOST_ROWS
from ..._io.formats import scanner
from ..._runtime.targets import LabelSets, Targets, one_each
from ..features.encoding import Encoding

LARGE, VERY_LARGE = 2**20, 2**26  # bytes, from which the loop and the CSV scanner are needed


def warm_up(algorithm: Algorithm, path: str, encoding: Encoding, n_classes: int) -> None:
    """For a large file, start to load the compiled code that reading and training will need.

    `encoding` is untrained, and `n_classes` are those of the first rows.
    """
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    densities = {operation.density for operation in encoding.operations}

    if size > VERY_LARGE and densities == {"dense"}:
        scanner.load()  # at once: Arrow would read most of the file while a thread waited to do it

    def load() -> None:
        """Train on made-up rows: just too many for a small job, which runs as plain Python."""
        # Categories alone may turn out dense or sparse, and the two have different loops.
        if algorithm.form == "linear" and ("sparse" in densities or "one-hot" not in densities):
            X = np.ones((MOST_ROWS + 1, 2), np.float32 if size > VERY_LARGE else np.float64)
            classes = np.arange(3 if n_classes > 2 else 2)
            targets: Targets = np.arange(len(X), dtype=np.int32) % len(classes)
            if encoding.schema.multi_label:
                targets = LabelSets.of_sizes(np.ones(len(X), int), one_each(targets))
            batch = Batch(csr(X) if "sparse" in densities else X, targets)
            with contextlib.suppress(InputError):  # real training will report it
                fit(algorithm.replace(max_iter=1, class_weight=None), classes, batch, Monitor())

    if size > LARGE:
        threading.Thread(target=load).start()
