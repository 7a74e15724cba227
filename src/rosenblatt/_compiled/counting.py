"""Count the errors of many hyperplanes at once."""

from numpy import ndarray

from .compiler import compiled


@compiled
def count_errors(dots: ndarray, b: ndarray, positive: ndarray, errors: ndarray) -> None:
    """errors[c] += the rows i with sign(dots[i, c] + b[c]) ≠ y, where sign(0) = +1."""
    for i in range(len(dots)):
        wanted = positive[i]
        for c in range(len(b)):
            errors[c] += (dots[i, c] + b[c] >= 0) != wanted
