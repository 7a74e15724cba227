"""An even sample of a source's training rows, as cells."""

import numpy as np

from ..._io.columns import arrow
from ..._io.columns.cells import Cells, concatenate
from ..._io.reader import Reader
from .plan import Plan

ROWS, BYTES = 20_000, 2**25  # the most in a sample; a byte of text counts as TEXT_COST
TEXT_COST = 16  # because runs of characters make many features of it


def sample_cells(reader: Reader, plan: Plan, share: float = 1.0) -> Cells | None:
    """Return an even sample of the reader's rows, without those that `plan` holds out.

    Each row gets a draw in [0, 1), and those with the lowest draws are kept. `share` is this
    source's part of the limits on the sample's size.
    """
    kept_cells: list[Cells] = []
    kept_draws: list[np.ndarray] = []
    rows_read = 0
    limit = 1.0  # only rows with a draw below it are kept
    for cells in reader:
        # Multiples of an irrational number spread evenly over [0, 1).
        draws = (np.arange(rows_read, rows_read + len(cells)) * 5**0.25) % 1
        is_kept, _ = plan.splitter.split(cells, rows_read)
        draws[~is_kept] = 2  # the other rows are beyond any limit
        most_rows = max(1, int(share * min(ROWS, BYTES * len(cells) / _cost(cells))))
        kept_cells.append(cells.take(draws < limit))
        kept_draws.append(draws[draws < limit])
        rows_read += len(cells)
        if sum(map(len, kept_draws)) > most_rows:
            draws = np.concatenate(kept_draws)
            limit = np.partition(draws, most_rows)[most_rows]
            kept_cells = [concatenate(kept_cells).take(draws < limit)]
            kept_draws = [draws[draws < limit]]
    return concatenate(kept_cells) if kept_cells else None


def _cost(cells: Cells) -> int:
    """Return how much of `BYTES` these cells use up. It is at least 1."""
    text = sum(int(arrow.lengths(column.array).sum()) for column in cells.texts.values())
    entries = 0 if cells.entries is None else cells.entries.nnz
    return (
        1
        + cells.numbers.nbytes
        + sum(vectors.nbytes for vectors in cells.vectors.values())
        + 8 * len(cells) * len(cells.words)
        + 16 * entries
        + TEXT_COST * text
    )
