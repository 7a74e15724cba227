"""Li Hang's primal form, and Freund and Schapire's averaged and voted perceptrons."""

import math
from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple, Self

from ..._base.capabilities import Ability
from ..._base.errors import InputError
from ..._base.settings import (
    COUNT,
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    Setting,
    numbers,
    settings,
)
from ..._base.text import Option
from .base import Algorithm, Rule, StoppingRule, cannot_change
from .shared import (
    Epochs,
    EpochSettings,
    Init,
    Jobs,
    Margin,
    MaxUpdates,
    MultiClass,
    ShuffleOrMistakes,
    Tie,
)

if TYPE_CHECKING:
    from numpy import ndarray

    from ..models.weights import Weights

# margin="auto" is this share of η times the mean ‖x̂‖² (docs/algorithms.md has the measurements).
AUTO_MARGIN = 0.5
LABELS_MARGIN = 2.0  # the same, for several labels on a row
HALF_LIVES = numbers("a number ≥ 1", Real, lambda value: value >= 1)
LARGE = 10_000  # tol="auto" never stops data with fewer rows


class PerceptronRule(NamedTuple):
    """Li Hang's rule: when y·s ≤ 0 (or a margin), ŵ += η·y·x̂."""

    eta: float
    margin: float

    def error(self, y: float, s: float) -> float:
        return y if y * s <= self.margin else 0.0


class WrongSign(NamedTuple):
    """The rule of courses that give a score of 0 a sign: when sign(s) ≠ y, ŵ += η·y·x̂."""

    eta: float
    zero_is_positive: bool

    def error(self, y: float, s: float) -> float:
        is_positive = s >= 0 if self.zero_is_positive else s > 0
        return y if is_positive != (y > 0) else 0.0


def rule_for_ties(tie: str, eta: float) -> Rule:
    """The perceptron's rule with no margin."""
    return PerceptronRule(eta, 0.0) if tie == "update" else WrongSign(eta, tie == "positive")


class RelativeMargin(NamedTuple):
    """The perceptron's rule, whose margin grows by a share of the mean ‖x̂‖² of the rows so far."""

    eta: float
    margin: float
    share: float
    norms: "ndarray"  # two numbers: the sum of ‖x̂‖² over those rows, and its mean

    def observe(self, n: int, norm: float) -> None:
        if self.share:  # a norm that overflows must not spoil a fixed margin
            self.norms[0] += norm
            self.norms[1] = self.norms[0] / (n + 1)

    def error(self, y: float, s: float) -> float:
        return y if y * s <= self.margin + self.eta * self.share * self.norms[1] else 0.0


class WithMargin(Algorithm):
    """An algorithm that learns by the perceptron's rule, with a margin."""

    margin: float | Literal["auto"]

    def rule_maker(self, weights: "Weights", n_rows: int | None) -> Callable[[int], Rule]:
        from numpy import array

        eta = self.eta / weights.unit
        if self.tie != "update":
            return lambda count: rule_for_ties(self.tie, eta)
        is_relative = self.margin == "auto"
        margin = self.number(0 if is_relative else self.margin) / weights.unit
        # `auto=True` tries both kinds of margin on an averaged model, so there they share one
        # type of rule, and with it one compiled loop.
        if not (is_relative or self.average):
            rule = PerceptronRule(eta, margin)
            return lambda count: rule
        share = 0.0
        if is_relative:
            share = self.relative_margin or (LABELS_MARGIN if weights.multi_label else AUTO_MARGIN)

        def relative_rule(count: int) -> Rule:
            mean_norm = weights.norms / (weights.seen or 1)
            return RelativeMargin(eta, margin, share, array((weights.norms, mean_norm)))

        return relative_rule

    @property
    def eta_only_scales(self) -> bool:
        return self.margin in (0, "auto")

    @property
    def rule_varies(self) -> bool:
        return self.margin == "auto"

    def check_change(self, earlier: Self) -> None:
        super().check_change(earlier)
        # A relative margin needs the norms of all the rows so far, which no other keeps.
        if self.margin == "auto" and earlier.margin != "auto":
            raise cannot_change("margin", earlier.margin)


@settings
class PrimalSettings(EpochSettings):
    """The settings of the primal form, which include all of scikit-learn's."""

    penalty: Annotated[
        Literal["l2", "l1", "elasticnet"] | None, Setting("Shrink the weights on every row.")
    ] = None
    alpha: Annotated[float, Setting("Strength of the penalty.", NOT_NEGATIVE)] = 0.0001
    l1_ratio: Annotated[float, Setting("L1's share of the elastic net.", SHARE)] = 0.15
    tol: Annotated[
        float | Literal["auto"] | None,
        Setting("Stop when the loss falls by less than this.", NOT_NEGATIVE),
    ] = "auto"
    n_jobs: Jobs = None
    early_stopping: Annotated[
        bool, Setting("Stop when accuracy on rows set aside stops rising.")
    ] = False
    validation_fraction: Annotated[
        float, Setting("Share of rows set aside for early stopping.", FRACTION)
    ] = 0.1
    n_iter_no_change: Annotated[int, Setting("Epochs without progress before stopping.", COUNT)] = 5
    warm_start: Annotated[bool, Setting("Start from the weights of the last fit.")] = False
    margin: Margin = 0.0
    multi_class: MultiClass = "ovr"
    init: Init = "zeros"
    max_updates: MaxUpdates = None
    tie: Tie = "update"
    shuffle: ShuffleOrMistakes = True  # type: ignore[assignment]


class Primal(PrimalSettings, WithMargin):
    """The primal form, with scikit-learn's penalties and stopping rules."""

    name = "primal"
    abilities: ClassVar[set[Ability]] = Algorithm.abilities | {"cluster", "several labels"}

    @property
    def eta_only_scales(self) -> bool:
        return super().eta_only_scales and self.penalty is None

    @property
    def penalties(self) -> tuple[float, float]:
        if self.penalty is None:
            return 0.0, 0.0
        l1_share = {"l1": 1.0, "l2": 0.0}.get(self.penalty, self.l1_ratio)
        alpha, l1_share = self.number(self.alpha), self.number(l1_share)
        return alpha * l1_share, alpha * (1 - l1_share)

    @property
    def validation_share(self) -> float:
        return self.validation_fraction if self.early_stopping else 0.0

    def stopping(self, n_rows: int) -> tuple[StoppingRule, float, int] | None:
        if self.tol is None:
            return None
        if self.early_stopping:
            least_gain = 1e-3 if self.tol == "auto" else self.tol
            return "accuracy", least_gain, self.n_iter_no_change
        if self.tol == "auto":
            return ("updates", 0.01, self.n_iter_no_change) if n_rows >= LARGE else None
        return "loss", self.tol, self.n_iter_no_change

    def checked(self) -> Self:
        super().checked()
        if self.tie != "update" and (self.margin != 0 or self.multi_class == "joint"):
            raise InputError(
                f"{Option('tie', self.tie)} gives a sign to a score of 0, so it cannot go with "
                f"{Option('margin')} or with {Option('multi_class', 'joint')}.",
                "tie",
            )
        return self

    @property
    def traits(self) -> set[str]:
        is_on = {"warm_start": self.warm_start, "l1": self.penalty in ("l1", "elasticnet")}
        return super().traits | {trait for trait, value in is_on.items() if value}


@settings
class AveragedSettings(EpochSettings):
    """The settings of the averaged perceptron."""

    max_iter: Epochs = 30
    margin: Margin = "auto"
    multi_class: MultiClass = "joint"
    n_jobs: Jobs = None
    init: Init = "zeros"
    half_life: Annotated[
        float | None, Setting("Rows after which old weights count half as much.", HALF_LIVES)
    ] = None
    rivals: Annotated[int, Setting("The most wrong classes that share a joint update.", COUNT)] = 1
    relative_margin: Annotated[
        float | None,
        Setting("The automatic margin, in multiples of η times the mean ‖x̂‖².", POSITIVE),
    ] = None
    intercept_step: Annotated[
        float, Setting("How far an update moves b, beside a step of η.", POSITIVE)
    ] = 1.0


class Averaged(AveragedSettings, WithMargin):
    """The mean of the primal form's weights after every row."""

    name = "averaged"
    abilities: ClassVar[set[Ability]] = Algorithm.abilities | {"cluster", "several labels"}
    average = True

    @property
    def fade(self) -> float:
        return math.log(2) / self.half_life if self.half_life else 0.0

    @property
    def rule_varies(self) -> bool:
        return super().rule_varies or self.half_life is not None


@settings
class VotedSettings(EpochSettings):
    """The settings of the voted perceptron."""

    max_iter: Epochs = 10
    margin: Margin = 0.0


class Voted(VotedSettings, WithMargin):
    """A vote among all the weights that the primal form went through."""

    name = "voted"
    form = "voted"
    abilities: ClassVar[set[Ability]] = {"online"}

    @property
    def runs_all_epochs(self) -> bool:
        return True

    def check_change(self, earlier: Self) -> None:
        super().check_change(earlier)
        if self.fit_intercept != earlier.fit_intercept:  # the earlier votes depend on it
            raise cannot_change("fit_intercept", earlier.fit_intercept)
