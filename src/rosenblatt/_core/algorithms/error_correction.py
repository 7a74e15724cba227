"""Haykin's neuron, and its error-correction, fixed-increment and absolute-correction rules."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self, Union

from ..._base.errors import InputError
from ..._base.options import NEURON_SLOPES
from ..._base.settings import COUNT, FUNCTION, POSITIVE, Setting, Values, settings
from ..._base.text import Option
from .base import Algorithm, Rule, cannot_change
from .shared import EpochSettings, Eta, Init

if TYPE_CHECKING:
    from numpy import ndarray

    from ..models.weights import Weights

ACTIVATIONS = ("threshold", "tanh", "sigmoid", "relu", "linear")
THRESHOLD, TANH, SIGMOID, RELU, LINEAR = range(len(ACTIVATIONS))


class ErrorCorrectionRule(NamedTuple):
    """ŵ += η(n)·(d − φ(v))·x̂, with x̂ divided by ‖x̂‖ if `normalized`.

    With the threshold d − φ(v) = 2d on a wrong output, so fixed increment is this at η/2.
    """

    rates: "ndarray"  # η from step `first` on; the last value holds for all later steps
    first: int
    activation: int
    normalized: bool

    def error(self, y: float, s: float) -> float:
        if self.activation == THRESHOLD:
            return y - (1.0 if s > 0 else -1.0)
        if self.activation == TANH:
            return y - math.tanh(s)
        if self.activation == LINEAR:  # least mean squares
            return y - s
        d = 1.0 if y > 0 else 0.0
        if self.activation == SIGMOID:
            return d - 1.0 / (1.0 + math.exp(min(-s, 700.0)))  # more would overflow
        return d - max(s + 0.5, 0.0)  # ReLU's boundary is v = ½, and s is measured from there

    def rate(self, n: int, s: float, norm: float) -> float:
        eta = self.rates[min(n - self.first, len(self.rates) - 1)]
        return eta / math.sqrt(norm) if self.normalized and norm > 0 else eta


class AbsoluteCorrection(NamedTuple):
    """On a wrong output ŵ += η·d·x̂, with the least integer η for which η·‖x̂‖² > |v|."""

    slack: float  # a quotient this close below an integer is that integer, spoilt by rounding

    def error(self, y: float, s: float) -> float:
        return y - (1.0 if s > 0 else -1.0)

    def rate(self, n: int, s: float, norm: float) -> float:
        eta = (abs(s) / norm * (1 + self.slack)) // 1 + 1 if norm > 0 else 1.0
        return eta / 2  # the error is 2d


def _are_rates(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
    return is_list and len(value) > 0 and all(map(POSITIVE.contains, value))


def _parse_rates(text: str) -> list[float]:
    return [float(rate) for rate in text.split(",")]


_RATES = Values("a list of positive numbers", _are_rates, _parse_rates)


@settings
class ErrorCorrectionSettings(EpochSettings):
    """The settings of Haykin's neuron."""

    eta0: Eta = "auto"
    rule: Annotated[
        Literal["error", "fixed", "absolute", "normalized"], Setting("Haykin's update rule.")
    ] = "error"
    activation: Annotated[
        Literal["threshold", "tanh", "sigmoid", "relu", "linear"],
        Setting("The neuron's output.", fixed=True),
    ] = "threshold"
    learning_rate: Annotated[
        Union[Literal["constant", "annealed"], Sequence[float], "ndarray", Callable[[int], float]],
        Setting("How η varies by step.", _RATES, FUNCTION),
    ] = "constant"
    eta_end: Annotated[float, Setting("The rate at which annealing ends.", POSITIVE)] = 1e-5
    anneal_steps: Annotated[
        int | None, Setting("Rows over which the rate anneals; by default, all.", COUNT)
    ] = None
    init: Init = "zeros"


class ErrorCorrection(ErrorCorrectionSettings, Algorithm):
    """One neuron per hyperplane, trained as in chapter 1 of Haykin's book."""

    name = "error-correction"
    tie = "negative"
    needs_float64 = True
    records_mse = True

    @property
    def is_smooth(self) -> bool:
        return self.activation != "threshold"

    @property
    def eta(self) -> float:
        return self.number(0.01) if self.eta0 == "auto" and self.is_smooth else super().eta

    @property
    def eta_only_scales(self) -> bool:
        return not (self.is_smooth or self.rule_varies)

    @property
    def rule_varies(self) -> bool:
        return not (isinstance(self.learning_rate, str) and self.learning_rate == "constant")

    @property
    def runs_all_epochs(self) -> bool:
        return self.is_smooth

    @property
    def irrational(self) -> str | None:
        if self.activation in ("tanh", "sigmoid"):
            return self.activation
        return "normalized" if self.rule == "normalized" else None

    @property
    def threshold(self) -> float:
        return 0.5 if self.activation == "relu" else 0.0

    @property
    def probability_slope(self) -> float | None:
        return NEURON_SLOPES.get(self.activation)

    def rule_maker(self, weights: "Weights", n_rows: int | None) -> Callable[[int], Rule]:
        if self.rule == "absolute":
            slack = 2.0**-44 if self.number is float else 0  # exact numbers are never rounded
            return lambda count: AbsoluteCorrection(slack)
        rates = self._schedule(n_rows)
        divisor = weights.unit * (2 if self.rule == "fixed" else 1)
        activation = ACTIVATIONS.index(self.activation)
        normalized = self.rule == "normalized"
        return lambda count: ErrorCorrectionRule(
            rates(weights.seen, count) / divisor, weights.seen, activation, normalized
        )

    def _schedule(self, n_rows: int | None) -> Callable[[int, int], "ndarray"]:
        """A function that gives η for the `count` rows after the first n."""
        import numpy as np

        schedule = self.learning_rate
        if callable(schedule):
            return lambda n, count: np.array(
                [self.number(_rate(schedule, n + 1 + i)) for i in range(count)]
            )
        if isinstance(schedule, str) and schedule == "annealed":
            length = self.anneal_steps or self.max_iter * (n_rows or 0)
            if not length:
                raise InputError(
                    f"To anneal online, say over how many rows with {Option('anneal_steps')}."
                )
            first, last = self.eta, self.number(self.eta_end)
            slope = (last - first) / max(length - 1, 1)

            def annealed(n: int, count: int) -> "ndarray":
                steps = np.arange(n, n + count)
                return np.where(steps < length - 1, steps * slope + first, last)

            return annealed
        # A constant rate is a list of one. Past the end of a list, its last rate holds.
        rates = np.array([self.eta] if isinstance(schedule, str) else [*map(self.number, schedule)])
        return lambda n, count: rates[min(n, len(rates) - 1) : n + count]

    def check_change(self, earlier: Self) -> None:
        super().check_change(earlier)
        if self.rule == "absolute" and earlier.eta != 1:  # the weights are in multiples of that η
            raise cannot_change("rule", earlier.rule)

    def checked(self) -> Self:
        super().checked()
        if self.rule in ("fixed", "absolute") and self.is_smooth:
            raise InputError(
                f"{Option('rule', self.rule)} acts on a wrong ±1 output, so it needs "
                f"{Option('activation', 'threshold')}. With {self.activation!r} use "
                f"{Option('rule', 'error')}.",
                "rule",
            )
        if self.rule == "absolute" and (self.rule_varies or self.eta != 1):
            raise InputError(
                f"{Option('rule', 'absolute')} chooses its own rate: drop {Option('eta0')} and "
                f"{Option('learning_rate')}.",
                "rule",
            )
        if self.rule == "absolute" and self.class_weight is not None:
            raise InputError(
                f"{Option('rule', 'absolute')} chooses its own step: drop "
                f"{Option('class_weight')}.",
                "rule",
            )
        return self


def _rate(schedule: Callable[[int], float], step: int) -> float:
    """The rate that the user's function gives for this step, checked."""
    eta = schedule(step)
    if not POSITIVE.contains(eta):
        raise InputError(f"learning_rate({step}) gave {eta!r}; a rate must be a positive number.")
    return eta
