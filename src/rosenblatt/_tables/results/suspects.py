"""The rows whose label a cross-validated model most firmly disputes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._base.document import Block, PrintedTable, as_html, as_text
from ..._base.text import counted
from ..._core.algorithms.base import Algorithm
from ..._core.training.monitor import Monitor
from ..data.dataset import LocalDataset
from ..data.subsets import contains

FOLDS = 10
SHOWN = 20  # suspects that are printed


class Suspect(NamedTuple):
    """A row whose label loses to the predicted class by a margin of score."""

    row: int  # its place among the training rows
    label: Any
    prediction: Any
    margin: float


def find_suspects(
    dataset: LocalDataset[Any], algorithm: Algorithm, monitor: Monitor
) -> list[Suspect]:
    """Return the rows whose label is disputed, the most firmly disputed first.

    Each row is scored by a model that did not see it, or its group.
    """
    disputed: list[tuple[float, list[int]]] = []  # a margin, and [row, target, rival class]
    for done, (kept, held) in enumerate(dataset.plan.splitter.folds_of_all(FOLDS)):
        monitor.advance(done, FOLDS)
        if not (dataset.count(kept) and dataset.count(held)):
            continue
        model = dataset.fit(algorithm, None, Monitor(), kept)
        for batch, numbers in dataset.numbered_batches():
            is_held = contains(held, dataset.keys_of(numbers))
            X, targets, numbers = batch.X[is_held], batch.row_classes[is_held], numbers[is_held]
            for block, scores in model.scores_in_blocks(X):
                if scores.shape[1] == 1:  # of two classes, the first scores 0
                    scores = scores * [0, 1]
                margins = scores.max(axis=1) - scores[np.arange(len(scores)), targets[block]]
                rows = np.column_stack([numbers[block], targets[block], scores.argmax(axis=1)])
                loses = margins > 0
                disputed += zip(margins[loses].tolist(), rows[loses].tolist(), strict=True)
    classes = dataset.classes.tolist()
    return [
        Suspect(row, classes[target], classes[rival], margin)
        for margin, (row, target, rival) in sorted(disputed, reverse=True)
    ]


class Suspects(list[Suspect]):
    """A list of suspects that prints as a table. pandas makes a frame of it as it is."""

    def to_dict(self) -> dict[str, list[Any]]:
        """A list for each of `row`, `label`, `prediction` and `margin`."""
        return {name: [getattr(suspect, name) for suspect in self] for name in Suspect._fields}

    def _blocks(self) -> Iterator[Block]:
        firmest = f" These are the first {SHOWN}." if len(self) > SHOWN else ""
        yield f"The model disputes the label of {counted(len(self), 'row')}.{firmest}"
        if self:
            rows = ([*suspect[:-1], f"{suspect.margin:.4g}"] for suspect in self[:SHOWN])
            yield PrintedTable([Suspect._fields, *rows], left=3)

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())
