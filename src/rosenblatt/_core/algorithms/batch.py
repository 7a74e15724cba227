"""Haykin's batch perceptron."""

from typing import ClassVar

from ..._base.capabilities import Ability
from ..._base.settings import settings
from .base import Algorithm, Rule
from .primal import PerceptronRule
from .shared import ClassWeight, Epochs, Init, Settings


@settings
class BatchSettings(Settings):
    """The settings of the batch perceptron."""

    max_iter: Epochs = 1000
    init: Init = "zeros"
    class_weight: ClassWeight = None


class BatchRule(BatchSettings, Algorithm):
    """Each step scores all the rows, and then ŵ += η·Σ y·x̂ over those with y·s ≤ 0."""

    name = "batch"
    abilities: ClassVar[set[Ability]] = {"export", "start"}
    is_batch = True
    needs_float64 = True

    @property
    def zero_is_positive(self) -> bool:
        return False

    @property
    def eta_only_scales(self) -> bool:
        return True

    def update_rule(self, unit: float) -> Rule:
        return PerceptronRule(self.eta / unit, 0.0)
