"""Each algorithm's settings, stated once. Estimators inherit them; the command line reads them.

This module imports nothing heavy, because `--help` needs it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform


class Kind(NamedTuple):
    """A set of allowed values, and how to read one from the command line."""

    name: str
    holds: Callable[[Any], bool]
    read: Callable[[str], Any] | None = None


def _number(name: str, kind: type, test: Callable[[Any], bool]) -> Kind:
    def holds(value: Any) -> bool:
        return isinstance(value, kind) and math.isfinite(value) and test(value)  # type: ignore[arg-type]

    return Kind(name, holds, int if kind is Integral else float)


def _read_weights(text: str) -> dict[str, float]:
    pairs = (part.rsplit("=", 1) for part in text.split(","))
    return {label.strip(): float(weight) for label, weight in pairs}


def _are_rates(value: Any) -> bool:
    listed = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
    return listed and len(value) > 0 and all(map(POSITIVE.holds, value))


POSITIVE = _number("a positive number", Real, lambda value: value > 0)
NOT_NEGATIVE = _number("a number ≥ 0", Real, lambda value: value >= 0)
NUMBER = _number("a number", Real, lambda value: True)
SHARE = _number("a number from 0 to 1", Real, lambda value: 0 <= value <= 1)
FRACTION = _number("a number between 0 and 1", Real, lambda value: 0 < value < 1)
COUNT = _number("an integer ≥ 1", Integral, lambda value: value >= 1)
WHOLE = _number("an integer ≥ 0", Integral, lambda value: value >= 0)
JOBS = _number("an integer other than 0", Integral, lambda value: value != 0)
SWITCH = Kind("True or False", lambda value: isinstance(value, bool) or _is(value, "bool"))
GENERATOR = Kind("a NumPy generator", lambda value: _is(value, "RandomState", "Generator"))
CALLABLE = Kind("a function", callable)
RATES = Kind("a list of positive numbers", _are_rates, lambda s: [*map(float, s.split(","))])
WEIGHTS = Kind(
    "weights ≥ 0 by label",
    lambda value: isinstance(value, dict) and all(map(NOT_NEGATIVE.holds, value.values())),
    _read_weights,
)


def _is(value: Any, *names: str) -> bool:
    return type(value).__name__ in names


# name: (help, allowed values). A string or None stands for itself.
OPTIONS: dict[str, tuple[str, Sequence[Kind | str | None]]] = {
    "activation": ("The neuron's output.", ["threshold", "tanh", "sigmoid", "relu"]),
    "alpha": ("Strength of the penalty.", [NOT_NEGATIVE]),
    "anneal_steps": ("Rows over which the rate anneals; by default, all.", [None, COUNT]),
    "average": ("Return the mean of the weights after every row.", [SWITCH]),
    "cache_size": ("Megabytes for the Gram matrix.", [NOT_NEGATIVE]),
    "class_weight": ("balanced, or LABEL=WEIGHT,LABEL=WEIGHT.", [None, "balanced", WEIGHTS]),
    "coef0": ("The polynomial kernel's constant.", [NUMBER]),
    "degree": ("The polynomial kernel's degree.", [COUNT]),
    "early_stopping": ("Stop when accuracy on rows set aside stops rising.", [SWITCH]),
    "eta0": ("The learning rate η.", ["auto", POSITIVE]),
    "eta_end": ("The rate at which annealing ends.", [POSITIVE]),
    "fit_intercept": ("Learn the intercept b.", [SWITCH]),
    "gamma": ("The kernel's scale.", ["scale", "auto", POSITIVE]),
    "init": ("Starting weights.", ["zeros", "random"]),
    "kernel": ("The inner product.", ["linear", "poly", "rbf", "precomputed", CALLABLE]),
    "l1_ratio": ("L1's share of the elastic net.", [SHARE]),
    "learning_rate": ("How η varies by step.", ["constant", "annealed", RATES, CALLABLE]),
    "margin": ("Update while y·s ≤ margin.", ["auto", NOT_NEGATIVE]),
    "max_iter": ("The most passes over the data.", [COUNT]),
    "multi_class": ("One against the rest, or all classes jointly.", ["ovr", "joint"]),
    "n_draws": ("Pocket's number of random draws, T.", [COUNT]),
    "n_iter_no_change": ("Epochs without progress before stopping.", [COUNT]),
    "n_jobs": ("The most threads for dense one-vs-rest; -1 for all.", [None, JOBS]),
    "penalty": ("Shrink the weights on every row.", [None, "l2", "l1", "elasticnet"]),
    "random_state": ("Seed of the row order and of random starts.", [None, WHOLE, GENERATOR]),
    "refine": ("Line searches on Pocket's error count.", [WHOLE]),
    "rule": ("Haykin's update rule.", ["error", "fixed", "absolute", "normalized"]),
    "shuffle": ("Visit the rows in a new order each epoch.", [SWITCH]),
    "tol": ("Stop when the loss falls by less than this.", [None, "auto", NOT_NEGATIVE]),
    "validation_fraction": ("Share of rows set aside for early stopping.", [FRACTION]),
    "verbose": ("Show a progress bar.", [WHOLE, SWITCH]),
    "warm_start": ("Start from the weights of the last fit.", [SWITCH]),
}


def allows(name: str, value: Any) -> bool:
    plain = value is None or isinstance(value, str)
    return any(
        kind.holds(value) if isinstance(kind, Kind) else plain and kind == value
        for kind in OPTIONS[name][1]
    )


def check_setting(name: str, value: Any, called: str = "") -> None:
    if not allows(name, value):
        names = [kind.name if isinstance(kind, Kind) else repr(kind) for kind in OPTIONS[name][1]]
        raise ValueError(f"{called or name} must be {' or '.join(names)}, not {value!r}.")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def _settings(cls: type) -> Any:
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


@_settings
class Settings:
    """What every algorithm takes."""

    _algorithm: ClassVar[str]

    eta0: Any = 1.0
    fit_intercept: bool = True
    random_state: Any = 0
    verbose: int = 0

    def _values(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def _checked(self) -> Self:
        for name, value in self._values().items():
            check_setting(name, value)
        return self


@_settings
class EpochSettings(Settings):
    """What the algorithms that work in epochs take."""

    max_iter: int = 1000
    shuffle: bool = True
    class_weight: Any = None


@_settings
class PrimalSettings(EpochSettings):
    _algorithm = "primal"

    penalty: str | None = None
    alpha: float = 0.0001
    l1_ratio: float = 0.15
    tol: float | str | None = "auto"
    n_jobs: int | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    warm_start: bool = False
    margin: float | str = 0.0
    multi_class: str = "ovr"
    init: str = "zeros"


@_settings
class AveragedSettings(EpochSettings):
    _algorithm = "averaged"

    max_iter: int = 30
    margin: float | str = "auto"
    multi_class: str = "joint"
    n_jobs: int | None = None
    init: str = "zeros"


@_settings
class VotedSettings(EpochSettings):
    _algorithm = "voted"

    max_iter: int = 10
    margin: float | str = 0.0


@_settings
class ErrorCorrectionSettings(EpochSettings):
    _algorithm = "error-correction"

    eta0: Any = "auto"
    rule: str = "error"
    activation: str = "threshold"
    learning_rate: Any = "constant"
    eta_end: float = 1e-5
    anneal_steps: int | None = None
    init: str = "zeros"

    def _checked(self) -> Self:
        super()._checked()
        if self.rule in ("fixed", "absolute") and self.activation != "threshold":
            raise ValueError(
                f"rule={self.rule!r} acts on a wrong ±1 output, so it needs "
                f"activation='threshold'. With {self.activation!r} use rule='error'."
            )
        constant = isinstance(self.learning_rate, str) and self.learning_rate == "constant"
        if self.rule == "absolute" and not (constant and self.eta0 in ("auto", 1)):
            raise ValueError("rule='absolute' chooses its own rate: drop eta0 and learning_rate.")
        if self.rule == "absolute" and self.class_weight is not None:
            raise ValueError("rule='absolute' chooses its own step: drop class_weight.")
        return self


@_settings
class PocketSettings(Settings):
    _algorithm = "pocket"

    n_draws: int = 10_000
    refine: int = 0


@_settings
class DualSettings(EpochSettings):
    _algorithm = "dual"

    kernel: Any = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    cache_size: float = 512
    margin: float | str = 0.0
    multi_class: str = "ovr"
    average: bool = False


@_settings
class KernelSettings(DualSettings):
    _algorithm = "kernel"

    kernel: Any = "rbf"
    max_iter: int = 4
    multi_class: str = "joint"
    average: bool = True


ALGORITHMS: dict[str, type[Settings]] = {
    kind._algorithm: kind
    for kind in (
        AveragedSettings,
        PrimalSettings,
        DualSettings,
        KernelSettings,
        PocketSettings,
        VotedSettings,
        ErrorCorrectionSettings,
    )
}
