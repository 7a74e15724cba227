"""Pictures of perceptrons. Each takes an optional `ax`, returns it, and never calls `show`.

>>> from rosenblatt import Perceptron, datasets, plot
>>> X, y = datasets.textbook()
>>> plot.boundary(Perceptron().fit(X, y), X, y).figure.savefig("boundary.png")
"""

from ._animation import animate
from ._boundary import boundary
from ._history import history
from ._separability import separability

__all__ = ["animate", "boundary", "history", "separability"]
