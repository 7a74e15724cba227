"""Collins's perceptron. It takes sentences, so it is not among a table's `ALGORITHMS`."""

from numbers import Real
from typing import Annotated, ClassVar, Literal

from .._base.capabilities import Ability
from .._base.options import MaxSize
from .._base.settings import Setting, numbers, settings
from .._core.algorithms.base import Algorithm
from .._core.algorithms.shared import Epochs, Seed, Shuffle, Verbose

_MARGINS = numbers("a number from 0 to 10¹²", Real, lambda value: 0 <= value <= 1e12)


@settings
class SequenceSettings:
    """The settings of a tagger."""

    max_iter: Epochs = 10
    margin: Annotated[
        float | Literal["auto"], Setting("How far each true tag must lead.", _MARGINS)
    ] = "auto"
    shuffle: Shuffle = True
    random_state: Seed = 0
    verbose: Verbose = 0
    max_size: MaxSize = None


class SequenceAlgorithm(SequenceSettings, Algorithm):
    """The averaged perceptron on whole sentences, whose tags are chosen by Viterbi decoding."""

    name = "sequence"
    form = "sequence"
    abilities: ClassVar[set[Ability]] = set()
    average = True
    multi_class = "joint"
