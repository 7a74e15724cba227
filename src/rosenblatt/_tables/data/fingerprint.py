"""The checksum that tells a checkpoint's data from other data."""

import zlib
from typing import Any

import numpy as np

from ..._io.columns import arrow
from ..._io.columns.cells import Cells
from ..._runtime.operations.hashed_text import HashedText
from ..features.encoders.base import Unmatched
from ..features.encoding import Encoding, encoder_for


def fingerprint(cells: Cells, encoding: Encoding, so_far: int) -> int:
    """Extend the checksum `so_far` by these cells.

    Checkpoints that are already saved depend on exactly how it is computed.
    """
    arrays = [cells.numbers]
    sparse: Any = cells.entries
    if hashed := encoding.operation(HashedText.name):
        encoder = encoder_for(hashed)
        sparse = encoder.transform(encoder.prepare(cells), Unmatched())
    else:
        arrays += [_bytes_of(arrow.joined(texts.array, "\0")) for texts in cells.texts.values()]
    if sparse is not None:
        arrays += [sparse.data, sparse.indices, sparse.indptr]
    for column in cells.words.values():
        arrays += [column.codes, _bytes_of(arrow.joined(column.words, "\0"))]
    arrays += [*cells.vectors.values(), cells.weights]
    assert cells.labels is not None
    mark = "\ufdd0" if encoding.schema.multi_label else ""  # before each of several labels
    spelt = ("" if labels is None else mark + mark.join(labels) for labels in cells.labels.sets)
    arrays += [cells.labels.codes, _bytes_of("\0".join(spelt))]
    for array in arrays:
        so_far = zlib.crc32(np.ascontiguousarray(array).reshape(-1).data, so_far)
    return so_far


def _bytes_of(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8)
