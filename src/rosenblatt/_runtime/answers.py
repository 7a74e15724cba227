"""The named values that answer for a row: what `predict` writes and `serve` sends."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .calibration import Calibration, Decision, no_probabilities
from .targets import LabelSets, Targets, one_each

Answer = dict[str, Any]  # one row's values, by name


class Extras(NamedTuple):
    """What an answer holds beside the prediction."""

    scores: bool = False
    probabilities: bool = False
    top: int = 0  # how many of the likeliest classes
    explain: bool = False


NO_EXTRAS = Extras()


class CellStyle:
    """How each kind of value is written. Here it stays as JSON would hold it."""

    def text(self, word: str) -> str:
        return word

    def truth(self, value: bool) -> Any:
        return value

    def labels(self, labels: list[str], sep: str) -> Any:
        return labels

    def mapping(self, values: dict[str, float]) -> Any:
        return values


class AnswerColumns:
    """Turns rows' scores into the columns that are listed in `names`."""

    def __init__(
        self,
        decision: Decision,
        calibration: Calibration | None,
        labels: list[str],
        extras: Extras,
        style: CellStyle | None = None,
        label_sep: str | None = None,
    ) -> None:
        if extras.probabilities and not calibration:
            raise no_probabilities()
        self.decision = decision
        self.calibration = calibration
        self.labels = labels
        self.extras = extras
        self.style = style or CellStyle()
        self.label_sep = label_sep or ","
        self.label_cells = list(map(style.text, labels)) if style else labels
        self.top = min(extras.top, len(labels))
        self.abstains = bool(calibration and calibration.least_confidence is not None)
        self.is_binary = len(labels) == 2 and not decision.multi_label

        self.names = ["prediction", "confident"] if self.abstains else ["prediction"]
        if extras.scores:
            has_many_scores = len(labels) > 2 or decision.multi_label
            self.names += [f"score_{label}" for label in labels] if has_many_scores else ["score"]
        if extras.probabilities:
            self.names += [f"probability_{label}" for label in labels]
        for rank in range(1, self.top + 1):
            self.names.append(f"top_{rank}")
            if calibration:
                self.names.append(f"top_{rank}_probability")
        self.reason_keys: list[str] = []
        if extras.explain:
            keys = ["score", "intercept", "contributions"]
            if decision.multi_label:
                keys.insert(0, "label")
            self.reason_keys = [key for key in keys if key not in self.names]
            self.names += self.reason_keys

    def answers(
        self,
        scores: np.ndarray,
        reasons: Sequence[Answer] = (),
        familiar: Sequence[bool] | np.ndarray | bool = True,
    ) -> list[Answer]:
        """The same values as `columns`, row by row."""
        rows = zip(*self.columns(scores, reasons, familiar), strict=True)
        return [dict(zip(self.names, row, strict=True)) for row in rows]

    def columns(
        self,
        scores: np.ndarray,
        reasons: Sequence[Answer] = (),
        familiar: Sequence[bool] | np.ndarray | bool = True,
    ) -> list[list[Any]]:
        """A list of cells for each name. `reasons` are the rows' explanations, if asked for.

        If the model `abstains`, `familiar` says which rows it could be confident of.
        """
        decided = self.decision.decide(scores)
        columns = [self._predictions(decided)]
        if self.abstains:
            is_confident = (self.decision.is_confident(scores) & np.asarray(familiar)).tolist()
            columns.append(list(map(self.style.truth, is_confident)))
        if self.extras.scores:
            columns += scores.T.tolist()
        probabilities = None
        if self.calibration and (self.extras.probabilities or self.top):
            probabilities = self.calibration.probabilities(scores)
            if self.extras.probabilities:
                columns += probabilities.T.tolist()
        if self.top:
            columns += self._likeliest(scores, decided, probabilities)
        for key in self.reason_keys:
            write: Callable[[Any], Any] = float
            if key == "label":
                write = self.style.text
            elif key == "contributions":
                write = self.style.mapping
            columns.append([write(reason[key]) for reason in reasons])
        return columns

    def _predictions(self, decided: Targets) -> list[Any]:
        if not isinstance(decided, LabelSets):
            return self._label_cells(decided)
        label_lists = ([self.labels[k] for k in row] for row in decided.tolist())
        return [self.style.labels(labels, self.label_sep) for labels in label_lists]

    def _label_cells(self, classes: np.ndarray) -> list[str]:
        return list(map(self.label_cells.__getitem__, classes.tolist()))

    def _likeliest(
        self, scores: np.ndarray, decided: Targets, probabilities: np.ndarray | None
    ) -> list[list[Any]]:
        """For each rank, a column of classes and, if there are any, one of their probabilities."""
        ranked_by = scores
        if self.is_binary:  # one score stands for both classes
            ranked_by = np.eye(2)[one_each(decided)] if probabilities is None else probabilities
        columns: list[list[Any]] = []
        for classes in np.argsort(-ranked_by, axis=1, kind="stable")[:, : self.top].T:
            columns.append(self._label_cells(classes))
            if probabilities is not None:
                columns.append(probabilities[np.arange(len(classes)), classes].tolist())
        return columns
