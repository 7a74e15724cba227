"""What all of a table's rows hold, where its first rows might mislead."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from .._base.errors import InputError
from .._base.threads import in_order
from .._runtime.spelling import MISSING_NUMBER, PLAIN
from .columns import arrow
from .table import SAMPLE_ROWS, CellBlock, Table, Wanted

T = TypeVar("T")
WHOLE = 2**24  # bytes. Of a larger table, some blocks are read, from all over it.
BLOCKS = 8
NARROW = 200  # columns, beyond which those of whole numbers are not looked at again


class Tally(NamedTuple):
    """The rows that have each of a column's cells.

    If the different cells are many, it has only a `share` of them, which their hashes choose. So
    it does not depend on the order of the rows.
    """

    counts: Counter[str]
    share: float = 1.0


def census_of(table: Table) -> list[Tally]:
    """Tally each column. The sample serves if it is all the rows, or leaves no doubt."""
    tallies = [Tally(Counter(cells)) for cells in table.sample]
    is_small = table.size <= WHOLE and len(tallies) <= NARROW
    doubtful = [j for j, (counts, _) in enumerate(tallies) if not _is_settled(counts, is_small)]
    if not (table.again and doubtful):
        return tallies
    parts: dict[int, list[tuple[arrow.Array, np.ndarray]]] = {j: [] for j in doubtful}
    # The other columns are not looked at, and numbers are parsed faster as numbers.
    plain = [j for j, (counts, _) in enumerate(tallies) if _are_plain(counts)]
    wanted: Wanted = {j: "words" if j in parts else "numbers" for j in (*plain, *doubtful)}
    for block in _blocks_of(table, wanted):
        for j in doubtful:
            column = block.columns[j]
            if not pa.types.is_dictionary(column.type):
                column = column.dictionary_encode(null_encoding="encode")
            codes = arrow.to_numbers(column.indices, np.int32)
            words = arrow.trimmed(column.dictionary.fill_null(arrow.EMPTY))
            parts[j].append((words, np.bincount(codes, minlength=len(words))))
    for j in filter(parts.get, doubtful):
        tally = _tally(parts[j])
        if tally.counts.total() >= tally.share * len(table.sample[j]) / 2:  # else a row was bad
            tallies[j] = tally
    return tallies


def _are_plain(counts: Counter[str]) -> bool:
    """Whether the first different cells are all plain numbers."""
    cells = list(islice((cell for cell in counts if cell not in MISSING_NUMBER), 200))
    return bool(cells) and all(map(PLAIN.fullmatch, cells))


def _is_settled(counts: Counter[str], is_small: bool) -> bool:
    """Whether the first rows show a column's type well enough to spare a look at the others."""
    cells = [cell for cell in counts if cell not in MISSING_NUMBER]
    if _are_plain(counts):
        has_repeats = len(cells) < sum(map(counts.__getitem__, cells))
        return any("." in cell for cell in cells) or (has_repeats and not is_small)
    return len(cells) > 50 and sum(cell.count(" ") for cell in cells) >= 5 * len(cells)  # prose


def _blocks_of(table: Table, wanted: Wanted) -> Iterator[CellBlock]:
    """Yield the table's blocks, up to any bad row, which the real reading will report."""
    assert table.again is not None
    with contextlib.suppress(InputError, UnicodeError, pa.ArrowException):
        for part in table.again():
            with contextlib.closing(part):
                if not isinstance(part, Table):
                    continue
                part.take_columns_of(table)
                if part.names == table.names:
                    yield from in_order(spread(part.blocks(wanted), table.size))


def spread(jobs: Iterator[T], size: int) -> Iterator[T]:
    """Yield all the jobs of a small table, and else some from all over it, with the last."""
    stride = 1 + size // (BLOCKS * 2**22) if size > WHOLE else 1
    skipped: list[T] = []
    for number, job in enumerate(jobs):
        skipped = [job] if number % stride else []
        if not skipped:
            yield job
    yield from skipped


def _tally(parts: list[tuple[arrow.Array, np.ndarray]]) -> Tally:
    encoded = pa.concat_arrays([words for words, _ in parts]).dictionary_encode()
    codes, words = arrow.to_numbers(encoded.indices, np.int32), encoded.dictionary
    rows = np.bincount(codes, np.concatenate([rows for _, rows in parts])).astype(int)
    chosen = np.arange(len(words))
    if len(words) > SAMPLE_ROWS:
        chosen = np.argpartition(arrow.hashes(words, 64), SAMPLE_ROWS)[:SAMPLE_ROWS]
    counts = zip(arrow.to_strings(arrow.take(words, chosen)), rows[chosen].tolist(), strict=True)
    return Tally(+Counter(dict(counts)), len(chosen) / max(len(words), 1))
