"""Perceptrons: exact to the textbooks, fast, with proofs of linear separability.

>>> from rosenblatt import Perceptron
>>> Perceptron(shuffle=False).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).coef_
array([[1., 1.]])
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use: scikit-learn and Numba each take about a second to start.
_HOMES = {
    "AveragedPerceptron": "_estimators.linear",
    "DualPerceptron": "_estimators.dual",
    "ErrorCorrectionPerceptron": "_estimators.linear",
    "KernelPerceptron": "_estimators.dual",
    "NotSeparableError": "_geometry.results",
    "Perceptron": "_estimators.linear",
    "PocketPerceptron": "_estimators.pocket",
    "TableModel": "_estimators.table",
    "VotedPerceptron": "_estimators.linear",
    "check_separability": "_geometry.separability",
    "gram_matrix": "_estimators.dual",
    "load": "_estimators.files",
    "max_margin": "_geometry.margins",
    "novikoff_bound": "_geometry.margins",
    "perceptron_loss": "_estimators.tracing",
    "save": "_estimators.files",
    "to_onnx": "_estimators.files",
    "trace": "_estimators.tracing",
}
_MODULES = ("datasets", "distributed", "plot")

__all__ = [*_HOMES]

if TYPE_CHECKING:
    from ._estimators.dual import DualPerceptron as DualPerceptron
    from ._estimators.dual import KernelPerceptron as KernelPerceptron
    from ._estimators.dual import gram_matrix as gram_matrix
    from ._estimators.files import load as load
    from ._estimators.files import save as save
    from ._estimators.files import to_onnx as to_onnx
    from ._estimators.linear import AveragedPerceptron as AveragedPerceptron
    from ._estimators.linear import ErrorCorrectionPerceptron as ErrorCorrectionPerceptron
    from ._estimators.linear import Perceptron as Perceptron
    from ._estimators.linear import VotedPerceptron as VotedPerceptron
    from ._estimators.pocket import PocketPerceptron as PocketPerceptron
    from ._estimators.table import TableModel as TableModel
    from ._estimators.tracing import perceptron_loss as perceptron_loss
    from ._estimators.tracing import trace as trace
    from ._geometry.margins import max_margin as max_margin
    from ._geometry.margins import novikoff_bound as novikoff_bound
    from ._geometry.results import NotSeparableError as NotSeparableError
    from ._geometry.separability import check_separability as check_separability


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES, "__version__"])
