"""How functions are compiled, chosen by type, and cached across processes."""

import contextlib
import functools
import hashlib
import inspect
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import extending, types
from numba.extending import overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Full fastmath would let a NaN score pass as finite. Without reference counting (`_nrt`) a
# tuple of arrays costs nothing to pass around.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "_nrt": False}
_INLINE = {**_OPTIONS, "forceinline": True, "no_cfunc_wrapper": True}
_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def _source_of(signature: Any) -> bytes:
    """The files that define the named tuples among the arguments, such as an update rule."""
    kinds = [kind.instance_class for kind in signature if isinstance(kind, types.BaseNamedTuple)]
    return b"".join(Path(inspect.getfile(kind)).read_bytes() for kind in kinds)


@functools.cache
def _processor() -> bytes:
    """Machines that share a home folder must not share code that only one of them can run."""
    chosen = [os.environ.get(f"NUMBA_CPU_{part}") for part in ("NAME", "FEATURES")]
    host = [llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()]
    return repr([llvm.get_process_triple(), host, chosen, numba.__version__]).encode()


def _attach_cache(dispatcher: Any, function: Any) -> None:
    """Give it Numba's cache with one index per signature, source and processor.

    Numba's single index misses edits to other files, and two processes that add signatures to
    it at once can swap their code. This uses Numba's private parts, so any failure here, like a
    damaged or unwritable cache, is only a miss and costs a compilation.
    """
    from numba.core import caching

    class Cache(caching.FunctionCache):
        def _select(self, signature: Any) -> None:
            parts = _SOURCE, _source_of(signature), _processor(), str(tuple(signature)).encode()
            key = hashlib.sha256(b"".join(parts)).hexdigest()[:20]
            name = f"{self._impl.filename_base}.{key}"
            self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, source_stamp=key)

        def load_overload(self, signature: Any, *rest: Any, **options: Any) -> Any:
            found = None
            try:
                self._select(signature)
                # Numba's public method would first import all that it needs to compile.
                found = self._load_overload(signature, *rest, **options)
            except Exception:
                with contextlib.suppress(Exception):
                    self.flush()
            if found is None:
                logging.getLogger("rosenblatt").info(
                    "Compiling for this machine; this happens once."
                )
            return found

        def save_overload(self, signature: Any, *rest: Any, **options: Any) -> None:
            with contextlib.suppress(Exception):
                self._select(signature)
                super().save_overload(signature, *rest, **options)

    dispatcher._cache = Cache(function)


def compiled(function: F) -> F:
    """Compile an entry point that Python calls. It releases the GIL. `py_func` is its Python."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set
        dispatcher = np.errstate(all="ignore")(function)
        vars(dispatcher)["py_func"] = function
        return cast(F, dispatcher)
    with contextlib.suppress(Exception):
        _attach_cache(dispatcher, function)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile a function into the compiled functions that call it."""
    return cast(F, register_jitable(**_INLINE)(function))


def by_type(default: F) -> F:
    """Make `f(thing, …)` the method `f` of the named tuple `thing`.

    In compiled code the choice is made while compiling. A class without the method gets the
    decorated body.
    """

    @functools.wraps(default)
    def call(thing: Any, *arguments: Any) -> Any:
        return getattr(type(thing), default.__name__, default)(thing, *arguments)

    @functools.wraps(default)
    def choose(thing: Any, *_: Any) -> Any:
        return getattr(thing.instance_class, default.__name__, default)

    overload(call, jit_options=_INLINE, strict=False)(choose)
    return cast(F, call)


def intrinsic(in_python: Callable[..., Any]) -> Callable[[Any], Any]:
    """Numba's `intrinsic`; or, where NUMBA_DISABLE_JIT is set, the same operation in Python."""
    return (lambda _: in_python) if numba.config.DISABLE_JIT else extending.intrinsic  # type: ignore[attr-defined]


def with_fixed_types(dispatcher: Any) -> Callable[..., Any]:
    """For a caller whose arguments never change type. It saves the 4 µs of finding the types."""
    entry = None if hasattr(dispatcher, "compile") else dispatcher

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return call
