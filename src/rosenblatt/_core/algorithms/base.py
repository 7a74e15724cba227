"""The questions that the rest of the library asks an algorithm, with the usual answers."""

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self

from ..._base.capabilities import LACKS, Ability, conflict_among, worded
from ..._base.errors import InputError
from ..._base.settings import check_settings, settings_of, values_of
from ..._base.text import Option
from .shared import Settings

if TYPE_CHECKING:
    from ..models.weights import Weights

# Each form that takes a table has a trainer in _training/fitting.py.
Form = Literal["linear", "voted", "dual", "pocket", "sequence"]
StoppingRule = Literal["accuracy", "updates", "loss"]


def cannot_change(name: str, value: Any) -> InputError:
    """The error for changing a setting that the model was trained with, as `value`."""
    return InputError(
        f"{Option(name)} is fixed by the model, which was trained with {value!r}. To change it, "
        "train a new model.",
        name,
    )


class Rule(Protocol):
    """An update rule: on a row x with label y = ±1 and score s, ŵ += rate · error · x̂.

    It is a named tuple of numbers, whose methods are compiled into the training loop. It needs
    either a field `eta` or a method `rate(n, s, norm)`, which gives η for the row that follows n
    others and has ‖x̂‖² = norm.
    """

    def error(self, y: float, s: float) -> float:
        """The signed size of the row's update, which is zero when it needs none."""


class Algorithm(Settings):
    """An algorithm with its settings. A subclass adds settings, and overrides what differs."""

    name: ClassVar[str]  # on the command line and in model files
    form: ClassVar[Form] = "linear"
    abilities: ClassVar[set[Ability]] = {
        "online",
        "stream",
        "checkpoint",
        "export",
        "start",
        "auto",
    }
    is_batch: ClassVar[bool] = False  # whether it takes one step for all the rows together
    needs_float64: ClassVar[bool] = False  # else the weights take the precision of the data
    records_mse: ClassVar[bool] = False

    # An algorithm that lacks one of these settings behaves as if it had this value.
    max_iter: int = 1
    shuffle: Any = False  # each algorithm allows different choices, so no one type fits them all
    tie: Literal["update", "positive", "negative"] = "update"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    multi_class: Literal["ovr", "joint"] = "ovr"
    init: Literal["zeros", "random"] = "zeros"
    average: bool = False
    rivals: int = 1
    intercept_step: float = 1.0
    relative_margin: float | None = None
    n_jobs: int | None = None
    max_updates: int | None = None

    number: Any = float  # makes the numbers in its rule. An exact trace replaces it.

    def update_rule(self, unit: float) -> Rule:
        """The rule, for weights that are stored in multiples of `unit`; see `eta_only_scales`."""
        raise NotImplementedError

    def rule_maker(self, weights: "Weights", n_rows: int | None) -> Callable[[int], Rule]:
        """A function that gives the rule for the next so many rows.

        Only a rule that changes as training goes needs to override this. `n_rows` is the length
        of an epoch, or None in online use.
        """
        rule = self.update_rule(weights.unit)
        return lambda count: rule

    @property
    def zero_is_positive(self) -> bool:
        """Whether a score of exactly 0 is predicted as the positive class."""
        return self.tie != "negative"

    @property
    def eta(self) -> float:
        """The learning rate η, with "auto" resolved."""
        return self.number(1 if self.eta0 == "auto" else self.eta0)

    @property
    def eta_only_scales(self) -> bool:
        """Whether, from a zero start, η only multiplies the final weights.

        Training then takes steps of 1, so that rounding breaks no tie that is exact on paper.
        """
        return False

    @property
    def rule_varies(self) -> bool:
        """Whether the rule changes over time, so that each epoch needs a call of its own."""
        return False

    @property
    def runs_all_epochs(self) -> bool:
        """Whether training is meant to go on after an epoch without an update."""
        return self.average

    @property
    def irrational(self) -> str | None:
        """The part of it that cannot be worked in fractions, if there is one."""
        return None

    @property
    def repeats_itself(self) -> bool:
        """Whether the same weights at the same row always lead to the same updates."""
        return not (self.shuffle or self.rule_varies or any(self.penalties))

    @property
    def fade(self) -> float:
        """The rate at which its mean fades: ln 2 over the half-life, or 0 if it has none."""
        return 0.0

    @property
    def penalties(self) -> tuple[float, float]:
        """The factors of ‖w‖₁ and of ½‖w‖²."""
        return 0.0, 0.0

    @property
    def threshold(self) -> float:
        """The value of w·x + b on the boundary."""
        return 0.0

    @property
    def probability_slope(self) -> float | None:
        """The slope a for which its outputs are the probabilities σ(a·score), if they are."""
        return None

    @property
    def validation_share(self) -> float:
        """The share of the rows that is set aside to judge progress by."""
        return 0.0

    def stopping(self, n_rows: int) -> tuple[StoppingRule, float, int] | None:
        """What is watched for lack of progress, the least gain, and for how many epochs."""
        return None

    def count_subproblems(self, planes: int, multi_label: bool) -> int:
        """How many problems are learnt, and stopped, independently."""
        return 1 if self.multi_class == "joint" and not multi_label else planes

    @property
    def traits(self) -> set[str]:
        """What its present settings add to a job, in the terms of `capabilities.py`."""
        is_on = {
            "not linear": self.form != "linear",
            "balanced": self.class_weight == "balanced",
            "random mistakes": self.shuffle == "mistakes",
            "max_updates": self.max_updates,
            "early_stopping": self.validation_share,
            "half_life": self.fade,
        }
        return {trait for trait, value in is_on.items() if value}

    def obstacle(self, *traits: str) -> InputError | None:
        """The refusal of a job with these traits, or None if it can do that job."""
        for ability, reason in LACKS.items():
            is_needed = ability in traits or (ability == "online" and "from_model" in traits)
            if is_needed and ability not in self.abilities:
                return InputError(worded(reason, self.name))
        return conflict_among({*traits, *self.traits})

    def require(self, *traits: str) -> None:
        """Raise an `InputError` that says why, if it cannot do a job with these traits."""
        if refusal := self.obstacle(*traits):
            raise refusal

    def check_change(self, earlier: Self) -> None:
        """Refuse settings that cannot take effect on a model that was trained with `earlier`."""
        for name, setting in settings_of(type(self)).items():
            if setting.fixed and getattr(self, name) != getattr(earlier, name):
                raise cannot_change(name, getattr(earlier, name))

    def values(self) -> dict[str, Any]:
        """The values of its settings, by name."""
        return values_of(self)

    def checked(self) -> Self:
        """Return itself, after refusing any setting that is not allowed."""
        check_settings(self)
        return self

    def replace(self, **values: Any) -> Self:
        """A copy with these attributes changed. They are not checked."""
        changed = copy.copy(self)
        vars(changed).update(values)
        return changed
