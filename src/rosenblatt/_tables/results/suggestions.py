"""Choosing the rows that are most worth labelling, by margin sampling."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._core.models.base import Model
from ..._core.models.matrices import Matrix
from ..._runtime.calibration import gaps_of
from ..._runtime.schema import Schema
from ..saving.saved import Saved

LIKELIEST = 3  # classes that are named for each row


class Suggestion(NamedTuple):
    """A row to label. Suggestions sort with the most useful first."""

    has_label: bool
    margin: float
    position: int  # among the rows, from 0
    identity: int  # which only its copies share
    classes: list[str]  # the likeliest first
    cells: list[str]


class Candidates(NamedTuple):
    """A batch of rows to choose from."""

    X: Matrix
    positions: np.ndarray
    identities: np.ndarray
    cells: list[list[str]]  # by column
    has_label: np.ndarray


def label_among(names: list[str], schema: Schema) -> int | None:
    """The position of the label among a file's columns, if it has one."""
    has_all_columns = schema.has_header or len(names) == len(schema.names)
    return names.index(schema.label) if has_all_columns and schema.label in names else None


def margins_of(model: Model, scores: np.ndarray) -> np.ndarray:
    """How far each row's scores are from giving another answer."""
    if scores.shape[1] > 1 and not model.multi_label:
        return gaps_of(scores)
    threshold = model.calibration.least_positive if model.calibration else 0.0
    return np.abs(scores - threshold).min(axis=1)


def _likeliest(saved: Saved, scores: np.ndarray) -> list[str]:
    names = saved.class_names()
    if saved.model.is_binary:
        return names[::-1] if saved.model.positive(scores.item()) else names
    return [names[k] for k in np.argsort(-scores, kind="stable")[:LIKELIEST]]


def most_useful(saved: Saved, batches: Iterable[Candidates], count: int) -> list[Suggestion]:
    """Return the `count` different rows of which the model is least sure. It holds no others."""
    best: list[Suggestion] = []
    for X, positions, identities, columns, has_label in batches:
        for block, scores in saved.model.scores_in_blocks(X):
            margins = margins_of(saved.model, scores)
            known = {suggestion.identity for suggestion in best}
            limit = best[-1][:2] if len(best) == count else (True, np.inf)
            fresh: list[Suggestion] = []
            for k in np.lexsort((margins, has_label[block])).tolist():
                row = block.start + k
                rank = bool(has_label[row]), float(margins[k])
                if rank >= limit or len(fresh) == count:
                    break
                if (identity := int(identities[row])) not in known:
                    known.add(identity)
                    classes = _likeliest(saved, scores[k])
                    cells = [column[row] for column in columns]
                    fresh.append(Suggestion(*rank, int(positions[row]), identity, classes, cells))
            best = list(heapq.merge(best, fresh))[:count]
    return [suggestion for suggestion in best if not suggestion.has_label] or best
