"""Pictures of perceptrons. Each takes an optional `ax`, returns it, and never calls `show`.

>>> from rosenblatt import Perceptron, datasets, plot
>>> X, y = datasets.textbook()
>>> plot.boundary(Perceptron().fit(X, y), X, y).figure.savefig("boundary.png")
"""

from .._base.lazy import public_names

_NAMES = {
    ".._classroom.pictures.animation": ["animate"],
    ".._proofs.picture": ["separability"],
    "._boundary": ["boundary"],
    "._evaluation": ["calibration", "confusion", "precision_recall", "roc"],
    "._history": ["history"],
}
__getattr__, __all__ = public_names(__name__, _NAMES)
__dir__ = __all__.copy
