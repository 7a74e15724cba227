"""How kernels are compiled, chosen by type, and cached across processes."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.extending import overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Full fastmath would let a NaN score pass as finite. Without reference counting (`_nrt`) a
# tuple of arrays costs nothing to pass around.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "_nrt": False}
_INLINE = {**_OPTIONS, "forceinline": True, "no_cfunc_wrapper": True}
_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


class _Cache(caching.FunctionCache):
    """Numba's cache with one index per signature, named after the source of every kernel.

    Numba's single index misses edits to other files, and two processes that add signatures to
    it at once can swap their code. A damaged or unwritable cache only costs a compilation.
    """

    def _select(self, signature: Any) -> None:
        key = hashlib.sha256(_SOURCE + str(signature).encode()).hexdigest()[:20]
        name = f"{self._impl.filename_base}.{key}"
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, source_stamp=key)

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._select(signature)
        try:
            # Numba's public method would first import all that it needs to compile.
            found = self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            found = None
            with contextlib.suppress(OSError):
                self.flush()
        if found is None:
            logging.getLogger("rosenblatt").info("Compiling for this machine; this happens once.")
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._select(tuple(signature))
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


def kernel(function: F) -> F:
    """Compile an entry point that Python calls. It releases the GIL."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a function into the kernels that call it."""
    return cast(F, register_jitable(**_INLINE)(function))


def by_type(default: F) -> F:
    """In a kernel, make `f(thing, …)` the method `f` of the named tuple `thing`.

    The choice is made while compiling. A class without the method gets the decorated body.
    """

    @functools.wraps(default)
    def choose(thing: Any, *_: Any) -> Any:
        return getattr(thing.instance_class, default.__name__, default)

    overload(default, jit_options=_INLINE, strict=False)(choose)
    return default


def pinned(compiled: Any) -> Callable[..., Any]:
    """A kernel for a caller whose arguments never change type. Finding types takes 4 µs."""
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = compiled.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return call
