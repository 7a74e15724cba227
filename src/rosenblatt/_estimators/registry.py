"""The estimator class of each algorithm."""

from sklearn.base import clone

from .._core.algorithms.base import Algorithm
from .base import Classifier
from .dual import DualPerceptron, KernelPerceptron
from .linear import (
    AveragedPerceptron,
    BatchPerceptron,
    ErrorCorrectionPerceptron,
    LinearClassifier,
    Perceptron,
    VotedPerceptron,
)
from .pocket import PocketPerceptron

ESTIMATORS: dict[type[Algorithm], type[Classifier]] = {
    kind._algorithm: kind  # type: ignore[has-type]
    for kind in (
        Perceptron,
        AveragedPerceptron,
        VotedPerceptron,
        ErrorCorrectionPerceptron,
        BatchPerceptron,
        PocketPerceptron,
        DualPerceptron,
        KernelPerceptron,
    )
}


def estimator_for(algorithm: Algorithm, like: object = None) -> Classifier:
    """An unfitted estimator. An algorithm with no class of its own gets a plain linear one.

    If `like` is an estimator of this algorithm, it is of the same class, which may be the user's.
    """
    kind = type(algorithm)
    if isinstance(like, Classifier) and like._algorithm is kind:
        twin: Classifier = clone(like)
        twin.__dict__.update(algorithm.values())
        return twin
    if kind not in ESTIMATORS:
        members = {"_algorithm": kind, "__init__": kind.__init__}
        ESTIMATORS[kind] = type(kind.__name__, (LinearClassifier,), members)
    return ESTIMATORS[kind](**algorithm.values())
