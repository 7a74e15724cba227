"""Gallant's pocket algorithm, as Li Hang's book states it."""

from typing import Annotated, ClassVar, Literal

from ..._base.capabilities import Ability
from ..._base.settings import COUNT, WHOLE, Setting, settings
from .base import Algorithm, Rule
from .primal import rule_for_ties
from .shared import MaxUpdates, Settings, Tie


@settings
class PocketSettings(Settings):
    """The settings of the pocket algorithm."""

    n_draws: Annotated[int, Setting("Pocket's number of random draws, T.", COUNT)] = 10_000
    refine: Annotated[int, Setting("Line searches on Pocket's error count.", WHOLE)] = 0
    max_updates: MaxUpdates = None
    tie: Tie = "positive"
    shuffle: Annotated[
        bool | Literal["mistakes"], Setting("Visit the rows in a new order each epoch.")
    ] = True


class Pocket(PocketSettings, Algorithm):
    """Update on rows drawn at random, and keep the weights that made the fewest errors."""

    name = "pocket"
    form = "pocket"
    abilities: ClassVar[set[Ability]] = {"export", "start"}
    needs_float64 = True

    def update_rule(self, unit: float) -> Rule:
        return rule_for_ties(self.tie, self.eta / unit)

    @property
    def most_updates(self) -> int | None:
        """The limit on the number of updates, if there is one.

        With random mistakes, only the draws that find one count, so `n_draws` is such a limit too.
        """
        if self.shuffle == "mistakes":
            return min(self.n_draws, self.max_updates or self.n_draws)
        return self.max_updates

    @property
    def repeats_itself(self) -> bool:
        return False

    @property
    def eta_only_scales(self) -> bool:
        return True
