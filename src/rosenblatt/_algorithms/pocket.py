"""Gallant's pocket algorithm, as Li Hang's book states it."""

from typing import Annotated, ClassVar, NamedTuple

from .._settings import COUNT, WHOLE, Setting, settings
from .base import Ability, Algorithm, Rule
from .shared import MaxUpdates, Settings


class WrongSign(NamedTuple):
    """Pocket's rule: when sign(s) ≠ y, with sign(0) = +1, ŵ += η·y·x̂."""

    eta: float

    def error(self, y: float, s: float) -> float:
        return y if (s >= 0) != (y > 0) else 0.0


@settings
class PocketSettings(Settings):
    n_draws: Annotated[int, Setting("Pocket's number of random draws, T.", COUNT)] = 10_000
    refine: Annotated[int, Setting("Line searches on Pocket's error count.", WHOLE)] = 0
    max_updates: MaxUpdates = None


class Pocket(PocketSettings, Algorithm):
    """Update on rows drawn at random, and keep the weights that made the fewest errors."""

    name = "pocket"
    form = "pocket"
    abilities: ClassVar[set[Ability]] = {"export", "start"}
    needs_float64 = True

    def update_rule(self, unit: float) -> Rule:
        return WrongSign(self.eta / unit)

    @property
    def repeats_itself(self) -> bool:
        return False

    @property
    def eta_only_scales(self) -> bool:
        return True
