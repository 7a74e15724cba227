"""An even sample of a source's training rows, as cells."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from .._features.sample import evenly
from .._io import arrow
from .._io.cells import Cells, Coded, Texts, Words
from .._io.reader import Reader
from .._models.matrices import csr, stack
from .plan import Plan

ROWS, BYTES = 20_000, 2**25  # the most in a sample; a byte of text counts as TEXT_COST
TEXT_COST = 16  # because runs of characters make many features of it


def sample_cells(reader: Reader, plan: Plan, share: float = 1.0) -> Cells | None:
    """The rows that `plan` holds out are not in it. `share` is this source's part of the limits."""
    kept: list[tuple[Cells, np.ndarray]] = []
    read, limit = 0, 1.0
    for cells in reader:
        draws = (np.arange(read, read + len(cells)) * 5**0.25) % 1
        draws[evenly(read, len(cells), plan.seed) < plan.holdout] = 2
        most = max(1, int(share * min(ROWS, BYTES * len(cells) / _cost(cells))))
        kept.append((cells.take(draws < limit), draws[draws < limit]))
        read += len(cells)
        if sum(len(own) for _, own in kept) > most:
            draws = np.concatenate([own for _, own in kept])
            limit = np.partition(draws, most)[most]
            kept = [
                (concatenate([own for own, _ in kept]).take(draws < limit), draws[draws < limit])
            ]
    return concatenate([cells for cells, _ in kept]) if kept else None


def _cost(cells: Cells) -> int:
    text = sum(int(arrow.lengths(column.array).sum()) for column in cells.texts.values())
    entries = 0 if cells.entries is None else cells.entries.nnz
    return (
        1
        + cells.numbers.nbytes
        + 8 * len(cells) * len(cells.words)
        + 16 * entries
        + TEXT_COST * text
    )


def coded(strings: arrow.Array) -> Coded:
    encoded = strings.dictionary_encode()
    return Coded(arrow.to_numbers(encoded.indices, np.int32), encoded.dictionary, strings[:0])


def concatenate(batches: Sequence[Cells]) -> Cells:
    """Labelled batches of one schema, as one."""
    first = batches[0]
    labels = [word for cells in batches if cells.labels for word in cells.labels.tolist()]
    codes, words, _ = coded(arrow.from_strings(labels))
    whole = Cells(np.concatenate([c.lines for c in batches]), Words(codes, words.to_pylist()))
    if first.entries is not None:
        whole.entries = csr(stack([c.entries for c in batches if c.entries is not None]))
        return whole
    whole.number_names, whole.numbers = first.number_names, np.hstack([c.numbers for c in batches])
    for name in first.words:
        columns = (cells.words[name] for cells in batches)
        whole.words[name] = coded(pa.concat_arrays([arrow.take(c.words, c.codes) for c in columns]))
    for name in first.texts:
        whole.texts[name] = Texts(pa.concat_arrays([c.texts[name].array for c in batches]))
    return whole
