"""Perceptrons: exact to the textbooks, fast, with proofs of linear separability.

>>> from rosenblatt import Perceptron
>>> Perceptron(shuffle=False).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).coef_
array([[1., 1.]])
"""

from ._base.lazy import public_names

__version__ = "0.4.0"

# The public names, by module. They load on first use, as scikit-learn and Numba each take a second
# to start. __init__.pyi lists them for type checkers.
_NAMES = {
    ".": ["datasets", "distributed", "plot"],
    "._base.errors": ["InputError"],
    "._classroom.traces.results": ["Step", "Trace"],
    "._deploy.server.start": ["asgi_app"],
    "._estimators.dual": ["DualPerceptron", "KernelPerceptron", "gram_matrix"],
    "._estimators.files": ["export", "load", "save", "to_onnx"],
    "._estimators.linear": [
        "AveragedPerceptron",
        "BatchPerceptron",
        "ErrorCorrectionPerceptron",
        "Perceptron",
        "VotedPerceptron",
    ],
    "._estimators.pocket": ["PocketPerceptron"],
    "._estimators.results": ["compare", "evaluate", "inspect", "report", "suggest", "suspects"],
    "._estimators.sequence": ["SequencePerceptron"],
    "._estimators.table": ["TableModel"],
    "._estimators.tracing": ["perceptron_loss", "trace"],
    "._proofs.questions.fewest": ["fewest_errors"],
    "._proofs.questions.margins": ["max_margin", "novikoff_bound"],
    "._proofs.questions.quasi": ["quasi_separation"],
    "._proofs.questions.separability": ["check_separability"],
    "._proofs.results": [
        "FewestErrors",
        "Hyperplane",
        "MaxMargin",
        "NotSeparableError",
        "NovikoffBound",
        "QuasiSeparation",
        "Separability",
    ],
    "._runtime.predictor": ["Predictor", "load_predictor"],
}
__getattr__, _names = public_names(__name__, _NAMES)
__dir__ = _names.copy

# `import *` leaves out the submodules, one of which needs an extra.
__all__ = [name for name in _names if name not in ("datasets", "distributed", "plot")]
