"""Settings that several algorithms have."""

from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

from ..._base.settings import (
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    WHOLE,
    Setting,
    Values,
    instances_of,
    numbers,
    settings,
)

if TYPE_CHECKING:
    from numpy.random import Generator, RandomState


def _parse_weights(text: str) -> dict[str, float]:
    """The class weights in a text such as "spam=3,ham=1"."""
    pairs = (entry.rsplit("=", 1) for entry in text.split(","))
    return {label.strip(): float(weight) for label, weight in pairs}


_WEIGHTS = Values(
    "weights ≥ 0 by label",
    lambda value: isinstance(value, dict) and all(map(NOT_NEGATIVE.contains, value.values())),
    _parse_weights,
)

ClassWeight = Annotated[
    Mapping[Any, float] | Literal["balanced"] | None,
    Setting("balanced, or LABEL=WEIGHT,LABEL=WEIGHT.", _WEIGHTS),
]
Epochs = Annotated[int, Setting("The most passes over the data.", COUNT)]
Eta = Annotated[float | Literal["auto"], Setting("The learning rate η.", POSITIVE)]
Init = Annotated[Literal["zeros", "random"], Setting("Starting weights.")]
Jobs = Annotated[
    int | None,
    Setting(
        "The most threads for dense one-vs-rest; -1 for all.",
        numbers("an integer other than 0", Integral, lambda value: value != 0),
    ),
]
Margin = Annotated[float | Literal["auto"], Setting("Update while y·s ≤ margin.", NOT_NEGATIVE)]
MaxUpdates = Annotated[int | None, Setting("Stop after so many updates.", COUNT)]
MultiClass = Annotated[
    Literal["ovr", "joint"], Setting("One against the rest, or all classes jointly.")
]
Seed = Annotated[
    Union[int, "Generator", "RandomState", None],
    Setting(
        "Seed of the row order and of random starts.",
        WHOLE,
        Values("a NumPy generator", instances_of("RandomState", "Generator")),
    ),
]
Shuffle = Annotated[bool | Literal["blocks"], Setting("Visit the rows in a new order each epoch.")]
ShuffleOrMistakes = Annotated[
    bool | Literal["blocks", "mistakes"], Setting("Visit the rows in a new order each epoch.")
]
Tie = Annotated[
    Literal["update", "positive", "negative"],
    Setting(
        "At a score of 0: always update, or predict that sign and update if wrong.", fixed=True
    ),
]
Verbose = Annotated[int | bool, Setting("Show a progress bar.", WHOLE)]


@settings
class Settings:
    """What every algorithm takes."""

    eta0: Eta = 1.0
    fit_intercept: Annotated[bool, Setting("Learn the intercept b.")] = True
    random_state: Seed = 0
    verbose: Verbose = 0


@settings
class EpochSettings(Settings):
    """What the algorithms that work in epochs take."""

    max_iter: Epochs = 1000
    shuffle: Shuffle = True
    class_weight: ClassWeight = None
