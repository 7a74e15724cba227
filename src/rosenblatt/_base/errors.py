"""The exception for bad input. Any other exception is a fault in this library."""

import contextlib
from collections.abc import Container, Iterable, Iterator

from .text import quoted


class InputError(ValueError):
    """The data, a model file or a setting cannot be used. The message says why.

    Attributes
    ----------
    args : tuple
        The message alone.
    option : str or None
        The option or setting that is at fault, as Python names it, if the error is about one.

    Examples
    --------
    >>> from rosenblatt import InputError, Perceptron
    >>> try:
    ...     Perceptron(eta0=-1).fit([[0], [1]], [0, 1])
    ... except InputError as error:
    ...     print(error)
    eta0 must be 'auto' or a positive number, not -1.
    """

    def __init__(self, message: object, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


@contextlib.contextmanager
def checking_input() -> Iterator[None]:
    """Wrap another library's check of the user's input, so that it raises `InputError`."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error


class MadeLater(InputError):
    """The file names something that only a newer release knows."""


def require_known(names: Iterable[str], known: Container[str], what: str) -> None:
    """Raise `MadeLater` if a model file has a name that this release does not know."""
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"the name of a {what} is not a string")
        if name not in known:
            raise MadeLater(f"it has the {what} {quoted(name)}")
