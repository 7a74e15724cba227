"""Update rules. On a row x with label y = ±1 and score s, ŵ += rate · error · x̂.

A rule is a named tuple of its settings. `error` is zero when the row needs no update.
"""

import math
from typing import Any, NamedTuple

from numpy import ndarray

from .compiler import by_type, inline

THRESHOLD, TANH, SIGMOID, RELU = range(4)


@by_type
def error(rule: Any, y: float, s: float) -> float:
    raise NotImplementedError


@by_type
def rate(rule: Any, n: int, s: float, norm: float) -> float:
    """η for the row that follows n others, with score s and ‖x̂‖² = norm."""
    return rule.eta


@by_type
def observe(rule: Any, n: int, norm: float) -> None:
    """Take note of a row before it is judged."""


class Primal(NamedTuple):
    """Li Hang's rule: when y·s ≤ 0 (or a margin), ŵ += η·y·x̂."""

    eta: float
    margin: float

    def error(self, y: float, s: float) -> float:
        return y if y * s <= self.margin else 0.0


class RelativeMargin(NamedTuple):
    """The primal rule, with a margin that is a share of the mean ‖x̂‖² of the rows so far."""

    eta: float
    share: float
    norms: ndarray  # their sum and their mean

    def observe(self, n: int, norm: float) -> None:
        self.norms[0] += norm
        self.norms[1] = self.norms[0] / (n + 1)

    def error(self, y: float, s: float) -> float:
        return y if y * s <= self.eta * self.share * self.norms[1] else 0.0


class WrongSign(NamedTuple):
    """Pocket's rule: when sign(s) ≠ y, with sign(0) = +1, ŵ += η·y·x̂."""

    eta: float

    def error(self, y: float, s: float) -> float:
        return y if (s >= 0) != (y > 0) else 0.0


@inline
def output_error(activation: int, y: float, s: float) -> float:
    """Haykin's d − φ(v). The score s is cut at 0, so for ReLU v = s + ½."""
    if activation == THRESHOLD:
        return y - (1.0 if s > 0 else -1.0)
    if activation == TANH:
        return y - math.tanh(s)
    d = 1.0 if y > 0 else 0.0
    if activation == SIGMOID:
        return d - 1.0 / (1.0 + math.exp(-s))
    return d - max(s + 0.5, 0.0)


@inline
def scheduled(rule: Any, n: int) -> float:
    """η(n). `rates` starts at step `first`, and its last value holds from then on."""
    return rule.rates[min(n - rule.first, len(rule.rates) - 1)]


class ErrorCorrection(NamedTuple):
    """ŵ += η(n)·(d − φ(v))·x̂, with x̂ divided by ‖x̂‖ if `normalized`.

    With the threshold d − φ(v) = 2d on a wrong output, so fixed increment is this at η/2.
    """

    rates: ndarray
    first: int
    activation: int
    normalized: bool

    def error(self, y: float, s: float) -> float:
        return output_error(self.activation, y, s)

    def rate(self, n: int, s: float, norm: float) -> float:
        if self.normalized and norm > 0:
            return scheduled(self, n) / math.sqrt(norm)
        return scheduled(self, n)


class AbsoluteCorrection(NamedTuple):
    """On a wrong output ŵ += η·d·x̂, with the least integer η for which η·‖x̂‖² > |v|."""

    slack: float  # a quotient this close below an integer is that integer, spoilt by rounding

    def error(self, y: float, s: float) -> float:
        return output_error(THRESHOLD, y, s)

    def rate(self, n: int, s: float, norm: float) -> float:
        eta = (abs(s) / norm * (1 + self.slack)) // 1 + 1 if norm > 0 else 1.0
        return eta / 2  # the error is 2d
