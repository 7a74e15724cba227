"""The dual form, which learns one α per row, and the kernel perceptron."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from ..._base.capabilities import Ability
from ..._base.settings import COUNT, FUNCTION, NOT_NEGATIVE, NUMBER, POSITIVE, Setting, settings
from .primal import WithMargin
from .shared import Epochs, EpochSettings, Margin, MultiClass

KernelChoice = Annotated[
    Literal["linear", "poly", "rbf", "precomputed"] | Callable[[Any, Any], Any],
    Setting("The inner product.", FUNCTION, fixed=True),
]
Gamma = Annotated[
    float | Literal["scale", "auto"], Setting("The kernel's scale.", POSITIVE, fixed=True)
]
Average = Annotated[bool, Setting("Return the mean of the weights after every row.", fixed=True)]


@settings
class DualSettings(EpochSettings):
    """The settings of the dual form."""

    kernel: KernelChoice = "linear"
    gamma: Gamma = "scale"
    degree: Annotated[int, Setting("The polynomial kernel's degree.", COUNT, fixed=True)] = 3
    coef0: Annotated[float, Setting("The polynomial kernel's constant.", NUMBER, fixed=True)] = 1.0
    cache_size: Annotated[float, Setting("Megabytes for the Gram matrix.", NOT_NEGATIVE)] = 512
    margin: Margin = 0.0
    multi_class: MultiClass = "ovr"
    average: Average = False


class Dual(DualSettings, WithMargin):
    """The perceptron's rule on the rows of a Gram matrix."""

    name = "dual"
    form = "dual"
    abilities: ClassVar[set[Ability]] = {"export"}
    needs_float64 = True

    @property
    def irrational(self) -> str | None:
        if callable(self.kernel):
            return "function"
        return "rbf" if self.kernel == "rbf" else None

    @property
    def traits(self) -> set[str]:
        if callable(self.kernel):
            return super().traits | {"own kernel"}
        return super().traits | ({"precomputed"} & {self.kernel})


@settings
class KernelSettings(DualSettings):
    """The settings of the kernel perceptron: the dual form's, with other defaults."""

    kernel: KernelChoice = "rbf"
    max_iter: Epochs = 4
    multi_class: MultiClass = "joint"
    average: Average = True


class KernelDual(KernelSettings, Dual):
    """The dual form with defaults for real data."""

    name = "kernel"
    abilities: ClassVar[set[Ability]] = {"export", "online"}
