"""From scores to probabilities, and to a class."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, overload

import numpy as np

from .._base.errors import InputError
from .._base.state import State, Tree
from .._base.text import Option
from .targets import LabelSets, Targets, labels_of

NEVER = 1e300  # a threshold that no confidence reaches
SMALLEST_ROOM = 1e-9  # that `apply_curve` divides by
MOST_FALL = 0.9  # the largest share of the uniform distribution in a row's probabilities


def no_probabilities() -> InputError:
    return InputError(
        f"This model gives no probabilities. Train it with {Option('probability', True)}, or "
        "calibrate it."
    )


class Evidence(NamedTuple):
    """Held-out rows, counted by outcome at each of some values.

    Of two classes, a value is a score and an outcome is a class. Of more, a value is the gap
    between the two best scores, and an outcome is whether the best class was the true one.
    """

    values: np.ndarray
    counts: np.ndarray  # of shape (2, values)


def gaps_of(scores: np.ndarray) -> np.ndarray:
    """How far each row's best score leads its next."""
    next_best, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return best - next_best


def apply_curve(chances: np.ndarray, curve: Sequence[float]) -> np.ndarray:
    """Map each row's top probability through the calibration curve, keeping the classes' ranking.

    To raise it, mix the row with that class's one-hot vector. To lower it, mix the row with the
    uniform distribution.
    """
    rows, best = np.arange(len(chances)), chances.argmax(axis=1)
    top = chances[rows, best]
    wanted = np.interp(top, np.linspace(0, 1, len(curve)), curve)
    even = 1 / chances.shape[1]
    rise = np.maximum(wanted - top, 0) / np.maximum(1 - top, SMALLEST_ROOM)
    fall = np.minimum(
        np.maximum(top - wanted, 0) / np.maximum(top - even, SMALLEST_ROOM), MOST_FALL
    )
    mixed = chances * (1 - rise - fall)[:, None] + (fall * even)[:, None]
    mixed[rows, best] += rise
    return mixed


def is_within(x: float, ends: Sequence[float]) -> bool:
    """Whether a number lies in one of the three intervals with these ends. A missing one does."""
    return x != x or ends[0] <= x <= ends[1] or ends[2] <= x <= ends[3] or ends[4] <= x <= ends[5]


@dataclass(frozen=True)
class Calibration:
    """Turns scores into probabilities.

    With z = slope·score + intercept: σ(z) for two classes, and softmax(z) for more.

    `neurons` gives each class σ(z) instead, scaled so that they sum to 1.
    """

    slope: float
    intercept: float = 0.0
    threshold: float = 0.5  # of two classes, the second is predicted from this probability on
    neurons: bool = False
    least_confidence: float | None = None  # below which the model abstains, if it does
    evidence: Evidence | None = field(default=None, compare=False)  # what those were set on
    # Beyond two classes: how often the likeliest is right, where softmax gives it 0, 0.1, …, 1.
    curve: tuple[float, ...] | None = None
    # By numeric column: the ends of three intervals that hold its usual values in training.
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict, compare=False)

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Log probabilities of shape (rows, classes), from scores of (rows, hyperplanes)."""
        z = self.slope * scores.astype(np.float64) + self.intercept
        if z.shape[1] == 1:
            return -np.logaddexp(0, np.hstack([z, -z]))
        if self.neurons:
            z = -np.logaddexp(0, -z)
        z -= z.max(axis=1, keepdims=True)
        z -= np.log(np.exp(z).sum(axis=1, keepdims=True))
        return np.log(np.maximum(apply_curve(np.exp(z), self.curve), 1e-300)) if self.curve else z

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(self.log_probabilities(scores))

    @property
    def least_positive(self) -> float:
        """The score at which the probability reaches the threshold."""
        gap = math.log(self.threshold / (1 - self.threshold)) - self.intercept
        if self.slope:
            return gap / self.slope
        # Every score has the same probability, so all of them reach the threshold or none does.
        return math.copysign(math.inf, gap or -1)

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        """The log odds of each row's predicted class against the next."""
        if scores.shape[1] > 1:
            return self.slope * gaps_of(scores)
        z = self.slope * scores[:, 0] + self.intercept
        return np.where(scores[:, 0] >= self.least_positive, z, -z)

    def shared_part(self) -> "Calibration":
        """A copy without anything that differs by label."""
        return Calibration(*(getattr(self, shared.name) for shared in fields(Calibration)))

    def state(self) -> Tree:
        state = {"slope": self.slope, "intercept": self.intercept, "threshold": self.threshold}
        ranges = {
            "columns": list(self.ranges),
            "ends": np.reshape([*self.ranges.values()], (-1, 6)),
        }
        return state | {
            "cut": self.least_confidence,
            "evidence": self.evidence and self.evidence._asdict(),
            "curve": self.curve and np.array(self.curve),
            "ranges": ranges if self.ranges else None,
        }

    @staticmethod
    def restore(state: State, planes: int) -> "Calibration":
        slope, intercept, threshold = map(state.number, ("slope", "intercept", "threshold"))
        if slope < 0 or not 0 < threshold < 1:
            state.refuse("threshold", "a probability, with a slope that is not negative")
        least = state.number("cut") if state.has("cut") else None
        evidence = None
        if state.has("evidence"):
            stored = state.child("evidence")
            values = stored.array("values", "float64", None)
            evidence = Evidence(values, stored.array("counts", "float64", 2, len(values)))
            if not len(values) or evidence.counts.min() < 0:
                state.refuse("evidence", "some counts of rows")
        if not state.has("own_cuts"):
            curve, ranges = None, {}
            if state.has("curve"):
                curve = tuple(state.array("curve", "float64", 11).tolist())
                if not 0 <= min(curve) <= max(curve) <= 1:
                    state.refuse("curve", "a list of probabilities")
            if state.has("ranges"):
                names = state.child("ranges").strings("columns")
                ends = state.child("ranges").array("ends", "float64", len(names), 6)
                ranges = dict(zip(names, ends.tolist(), strict=True))
            return Calibration(slope, intercept, threshold, False, least, evidence, curve, ranges)
        threshold_offsets = state.array("own_cuts", "float64", planes)
        return LabelCalibration(
            slope, intercept, threshold, evidence=evidence, threshold_offsets=threshold_offsets
        )


@dataclass(frozen=True)
class LabelCalibration(Calibration):
    """The calibration for rows that may have several labels.

    Each label's probability is σ(z), whatever the others' are.
    """

    # By label: how far above the shared threshold on the scores its own lies. It is 0 for most.
    threshold_offsets: np.ndarray = field(kw_only=True, compare=False)

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, -(self.slope * scores.astype(np.float64) + self.intercept))

    @property
    def least_positive(self) -> Any:
        """For each label, the score from which it is predicted."""
        return super().least_positive + self.threshold_offsets

    def state(self) -> Tree:
        return super().state() | {"own_cuts": self.threshold_offsets}


class Decision:
    """How scores become a class. Models and the predictor both decide by this."""

    classes: np.ndarray
    zero_is_positive: bool  # Li Hang's sign(0); Haykin's is negative
    calibration: Calibration | None
    multi_label: bool

    @overload
    def positive(self, scores: np.ndarray) -> np.ndarray: ...

    @overload
    def positive(self, scores: float) -> bool: ...

    def positive(self, scores: np.ndarray | float) -> np.ndarray | bool:
        """Whether each score speaks for its hyperplane's positive side."""
        if self.calibration:
            return scores >= self.calibration.least_positive
        return scores >= 0 if self.zero_is_positive else scores > 0

    def is_confident(self, scores: np.ndarray) -> np.ndarray:
        """Whether each row's confidence reaches the threshold below which the model abstains."""
        if not self.calibration or self.calibration.least_confidence is None:
            raise InputError(
                "This model does not abstain. Train or calibrate it with "
                f"{Option('abstain', 0.98)}."
            )
        return self.calibration.confidence(scores) >= self.calibration.least_confidence

    def answers(self, scores: np.ndarray) -> np.ndarray:
        """Each row's label, or its list of labels."""
        return labels_of(self.decide(scores), self.classes)

    def decide(self, scores: np.ndarray) -> Targets:
        """Each row's index into `classes`, or its set of them."""
        if self.multi_label:
            return LabelSets.where(self.positive(scores))
        if len(self.classes) == 2:
            if scores.size == 1:  # a number has less overhead than an array
                return np.array([1 if self.positive(scores.item()) else 0])
            return self.positive(scores[:, 0]).astype(np.intp)
        return scores.argmax(axis=1)
