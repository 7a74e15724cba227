"""One record's features, at a few microseconds: what `Records` and `Slots.encode` would give."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._models.linear import LinearModel
from .records import Record, Records

_PLAIN = frozenset((float, int))


def numbers_of(records: Records, record: Record) -> list[float] | None:
    """Its numeric cells. None if the record needs more than this module can do."""
    if records.slots.needs_cells or not records.known.issuperset(record):
        return None
    cells: list[Any] = list(map(record.get, records.numbers))
    if _PLAIN.issuperset(map(type, cells)) and not records.missing.values:
        try:
            return list(map(float, cells))
        except OverflowError:
            pass
    return list(map(records.number, records.numbers, cells))


def features_of(
    records: Records, record: Record, numbers: Sequence[float], grow: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The values and their slots. A bad cell raises an error before anything has grown."""
    slots, cells = records.slots, list(map(record.get, records.words))
    texts = [records.word(key, record.get(key)) for key in records.texts]
    try:
        found = list(map(dict.__getitem__, slots.categories, cells))
    except (KeyError, TypeError):
        pairs = zip(slots.categories, list(map(records.word, records.words, cells)), strict=True)
        found = [slot for pair in pairs if (slot := slots.category(*pair, grow)) >= 0]
    indices, values = slots.numbers + found, slots.scale.one_row(numbers) + [1.0] * len(found)
    if texts:
        terms = slots.terms(texts, grow)
        indices += terms
        values += terms.values()
    return np.array(values, float), np.array(indices, np.uint32)


def scores_of(model: LinearModel, records: Records, record: Record) -> np.ndarray | None:
    """From only the weights that the record touches. None if it must be read as a table."""
    if (numbers := numbers_of(records, record := records.known_part(record))) is None:
        return None
    values, indices = features_of(records, record, numbers, grow=False)
    w, b = model.output()
    scores = w[:, indices].dot(values) + b
    return scores[None] * model.weights.unit if math.isfinite(sum(scores.tolist())) else None
