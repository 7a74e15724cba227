"""An even sample of a source's training rows, as cells."""

import numpy as np

from ..._io.columns.cells import Cells, cell_bytes, concatenate
from ..._io.reader import Reader
from .copies import mixed
from .plan import Plan

ROWS, BYTES = 20_000, 2**25  # the most in a sample; a byte of text counts as TEXT_COST
TEXT_COST = 16  # because character n-grams make many features of it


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
        draws = mixed(np.arange(rows_read, rows_read + len(cells)), seed=1) / 2.0**64
        is_kept, _ = plan.splitter.split(cells, rows_read)
        draws[~is_kept] = 2  # the other rows are beyond any limit
        most_rows = max(
            1, int(share * min(ROWS, BYTES * len(cells) / cell_bytes(cells, TEXT_COST)))
        )
        kept_cells.append(cells.take(draws < limit))
        kept_draws.append(draws[draws < limit])
        rows_read += len(cells)
        if sum(map(len, kept_draws)) > most_rows:
            draws = np.concatenate(kept_draws)
            limit = np.partition(draws, most_rows)[most_rows]
            kept_cells = [concatenate(kept_cells).take(draws < limit)]
            kept_draws = [draws[draws < limit]]
    return concatenate(kept_cells) if kept_cells else None
