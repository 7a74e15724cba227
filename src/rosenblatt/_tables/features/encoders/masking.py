"""Masking a whole column of texts. Few of them need it, and those are found by their bytes."""

from collections.abc import Container

import numpy as np
import pyarrow as pa

from ...._io.columns import arrow
from ...._io.columns import compute as pc
from ...._runtime.masking import masked

_ROUGHLY = "@|[0-9]([ -]?[0-9]){6}"


def doubtful_rows(texts: arrow.Array) -> np.ndarray:
    """The rows that may hold a long number or an address."""
    data, bounds = arrow.to_bytes(texts)
    data, bounds = data[bounds[0] : bounds[-1]], bounds - bounds[0]
    places = np.flatnonzero(data - np.uint8(ord("0")) <= ord("@") - ord("0"))
    is_hit = data[places] == ord("@")
    is_hit[6:] |= places[6:] - places[:-6] <= 12  # seven digits, with a gap between each two
    is_doubtful = np.diff(np.searchsorted(places[is_hit], bounds)) > 0
    rows = np.flatnonzero(is_doubtful)
    return (
        rows[arrow.to_mask(pc.match_substring_regex(arrow.take(texts, rows), _ROUGHLY))]
        if len(rows)
        else rows
    )


def masked_texts(texts: arrow.Array, rows: np.ndarray, recurring: Container[str]) -> arrow.Array:
    """The texts, with those in these rows masked."""
    if not len(rows):
        return texts
    changed = [masked(text, recurring) for text in arrow.to_strings(arrow.take(texts, rows))]
    order = np.arange(len(texts))
    order[rows] = len(texts) + np.arange(len(rows))
    return arrow.take(pa.concat_arrays([texts, arrow.from_strings(changed)]), order)
