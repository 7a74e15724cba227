"""Marking functions for compilation. Numba is imported only when one of them must be compiled.

Every marked function is also plain Python, which is how small jobs and exact traces run.
"""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class Helper(NamedTuple):
    """A function that compiled code may call. `jit.py` tells Numba about it."""

    kind: Literal["inline", "unfused", "by type", "intrinsic"]
    function: Callable[..., Any]  # what callers name
    body: Callable[..., Any]  # what is compiled


HELPERS: list[Helper] = []  # those that Numba has not been told about yet


class Compiled:
    """An entry point that Python calls. It is compiled on first use, and releases the GIL.

    If it is `strict`, its arithmetic is done in the order written, as Python would do it.
    """

    def __init__(self, function: Callable[..., Any], strict: bool = False) -> None:
        self.py_func, self.strict = function, strict

    @functools.cached_property
    def dispatcher(self) -> Any:
        from .jit import dispatcher_for

        return dispatcher_for(self.py_func, self.strict)

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    def with_fixed_types(self) -> Callable[..., Any]:
        """Return the function, for a caller whose arguments never change type.

        It finds their types only at the first call, which saves 4 µs in each later one.
        """
        entry = None

        def call(*arguments: Any) -> Any:
            nonlocal entry
            if entry is None:
                from .jit import entry_for

                entry = entry_for(self.dispatcher, arguments)
            return entry(*arguments)

        return call


compiled = Compiled  # as a decorator


def inline(function: F) -> F:
    """Compile a function into the compiled functions that call it."""
    HELPERS.append(Helper("inline", function, function))
    return function


def unfused(function: F) -> F:
    """As `inline`, but each operation is rounded, even where the caller is not strict."""
    HELPERS.append(Helper("unfused", function, function))
    return function


def compiled_as(body: Callable[..., Any]) -> Callable[[F], F]:
    """In compiled code, `body` stands in for the decorated function. They give the same result."""

    def mark(function: F) -> F:
        HELPERS.append(Helper("inline", function, body))
        return function

    return mark


def intrinsic(function: F) -> F:
    """In compiled code, the function of the same name in `llvm.py` stands in for this one."""
    HELPERS.append(Helper("intrinsic", function, function))
    return function


def by_type(default: F) -> F:
    """Make `f(instance, …)` call the method `f` of the named tuple `instance`.

    In compiled code the choice is made while compiling. A class without the method gets the
    decorated body.
    """
    name = default.__name__

    @functools.wraps(default)
    def call(instance: Any, *arguments: Any) -> Any:
        return getattr(type(instance), name, default)(instance, *arguments)

    HELPERS.append(Helper("by type", call, default))
    return cast(F, call)
