"""Whether a new model is better than an old one, on the same labelled rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.document import Block, PrintedTable, Summary
from ..._base.errors import InputError
from ..._base.text import Option, counted
from ..._runtime.targets import LabelSets
from ..saving.saved import Saved
from .evaluation import Labelled, no_results, require_few_slices
from .intervals import LEVEL, Difference
from .label_evaluation import groups_in

SHOWN = 10  # classes or slices that got worse


@dataclass
class Outcomes:
    """A model's answers on labelled rows. Each array has an entry for each row."""

    lines: np.ndarray
    labels: np.ndarray
    predictions: np.ndarray
    is_right: np.ndarray
    slices: np.ndarray | None
    groups: np.ndarray | None
    seen_share: float = 0.0  # of the rows, if the model was trained on many of them

    @staticmethod
    def of(saved: Saved, batches: Iterable[Labelled]) -> "Outcomes":
        encoding = saved.table_encoding()
        results, names = no_results(encoding), np.array(encoding.labels, object)
        by_batch = []
        for batch, labels, lines, slices in batches:
            assert labels is not None
            predicted, is_right = results.add(saved, batch, labels, ranked=False)
            if isinstance(predicted, LabelSets):
                answers = np.array([",".join(names[row]) for row in predicted.tolist()], object)
            else:
                answers = names[predicted]
            truth = np.array([",".join(row or ()) for row in labels.sets], object)[labels.codes]
            values = slices and np.array(slices.words, object)[slices.codes]
            by_batch.append((lines, truth, answers, is_right, values, groups_in(batch, encoding)))
        if not results.rows:
            raise InputError("There is no row with a label to compare the models on.")
        columns: list[Any] = [
            None if pieces[0] is None else np.concatenate(pieces)
            for pieces in zip(*by_batch, strict=True)
        ]
        return Outcomes(*columns)


class Comparison:
    """Two models' outcomes on the same rows, with a paired test of their difference."""

    def __init__(self, old: Outcomes, new: Outcomes) -> None:
        if not np.array_equal(old.lines, new.lines):
            raise InputError(
                "The models disagree on which rows have a label, as they take different words for "
                f"a missing cell. Remove those rows, or use {Option('missing')}."
            )
        self.old, self.new = old, new
        self.groups = old.groups if new.groups is None else new.groups
        self.changes = new.is_right.astype(np.int8) - old.is_right
        self.difference = Difference.of(self.changes, self.groups)
        self.per_class = self._parts(new.labels, "label")
        self.slices = []
        if new.slices is not None:
            require_few_slices(len(set(new.slices)))
            self.slices = self._parts(new.slices, "value")

    def _parts(self, names: np.ndarray, key: str) -> list[dict[str, Any]]:
        """The metrics of the rows with each of these names. Those that lost most come first."""
        rows_by_name = defaultdict(list)
        for row, name in enumerate(names):
            rows_by_name[name].append(row)
        parts = [{key: name} | self._metrics(rows) for name, rows in rows_by_name.items()]
        for part in parts:  # Bonferroni's correction, as one of many parts is bound to look worse
            part["worse"] = part["difference"] < 0 and part["p_value"] < LEVEL / len(parts)
        return sorted(parts, key=lambda part: (part["fixed"] - part["broken"], part[key]))

    def _metrics(self, rows: list[int] | slice) -> dict[str, Any]:
        groups = None if self.groups is None else self.groups[rows]
        difference = Difference.of(self.changes[rows], groups)
        return {
            "rows": difference.rows,
            "old_accuracy": float(self.old.is_right[rows].mean()),
            "new_accuracy": float(self.new.is_right[rows].mean()),
            "difference": difference.size,
            "interval": list(difference.interval),
            "p_value": difference.p_value,
            "fixed": difference.fixed,
            "broken": difference.broken,
        }

    @property
    def verdict(self) -> str:
        """One of "better", "worse" and "unclear"."""
        if not self.difference.is_clear:
            return "unclear"
        return "better" if self.difference.size > 0 else "worse"

    def leak(self) -> str | None:
        """A sentence that says so, if either model was trained on many of the rows."""
        for name, outcomes in (("new", self.new), ("old", self.old)):
            if outcomes.seen_share:
                return (
                    f"The {name} model was trained on about {round(outcomes.seen_share, 1):.0%} of "
                    "these rows, which flatters it. Compare on rows that neither has seen."
                )
        return None

    def values(self) -> dict[str, Any]:
        """Return all that `compare --json` gives."""
        values = self._metrics(slice(None)) | {"verdict": self.verdict, "per_class": self.per_class}
        if seen := max(self.old.seen_share, self.new.seen_share):
            values["seen_in_training"] = seen
        return values | ({"slices": self.slices} if self.slices else {})

    def blocks(self) -> Iterator[Block]:
        difference = self.difference
        low, high = difference.interval
        yield (
            self.leak()
            or {
                "better": "The new model is better.",
                "worse": "The new model is worse.",
                "unclear": "These rows show no clear difference between the models.",
            }[self.verdict]
        )
        yield (
            f"Accuracy went from {self.old.is_right.mean():.4f} to {self.new.is_right.mean():.4f} "
            f"on {counted(difference.rows, 'row')}."
        )
        yield (
            f"The difference is {difference.size:+.4f}, with a 95% interval of {low:+.4f} to "
            f"{high:+.4f} (p = {difference.p_value:.3g})."
        )
        yield f"It fixed {counted(difference.fixed, 'row')}, and broke {difference.broken:,}."
        yield from _worse(self.per_class, "label", "class", "classes")
        yield from _worse(self.slices, "value", "slice", "slices")

    def summary(self) -> Summary:
        return Summary(self.values, self.blocks)

    def changed_rows(self) -> dict[str, list[Any]]:
        """The columns of a table of the rows on which the models answer differently."""
        old, new = self.old, self.new
        rows = np.flatnonzero(
            (self.changes != 0) | ((old.predictions != new.predictions) & ~new.is_right)
        )
        changes = np.array(["broken", "still wrong", "fixed"])[self.changes[rows] + 1]
        columns = {
            "line": new.lines[rows],
            "label": new.labels[rows],
            "old_prediction": old.predictions[rows],
            "new_prediction": new.predictions[rows],
            "change": changes,
        }
        return {name: column.tolist() for name, column in columns.items()}


def _worse(parts: list[dict[str, Any]], key: str, noun: str, plural: str) -> Iterator[Block]:
    """A table of the classes or slices in which more rows were broken than fixed."""
    worse = [part for part in parts if part["difference"] < 0]
    if not worse:
        return
    first = f" These {SHOWN} lost most rows." if len(worse) > SHOWN else ""
    yield from ("", f"Accuracy fell in {counted(len(worse), noun, plural)}.{first}")
    rows = (
        [
            part[key] or "(missing)",
            f"{part['rows']:,}",
            f"{part['old_accuracy']:.4f}",
            f"{part['new_accuracy']:.4f}",
            part["fixed"],
            part["broken"],
            "yes" if part["worse"] else "no",
        ]
        for part in worse[:SHOWN]
    )
    yield PrintedTable([[noun, "rows", "old", "new", "fixed", "broken", "beyond chance"], *rows])
