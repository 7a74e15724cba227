"""Compiling with Numba, and caching the result across processes."""

import contextlib
import functools
import hashlib
import inspect
import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba import extending, types

from . import llvm
from .compiler import HELPERS, Helper

# Full fastmath would let a NaN score pass as finite. A helper takes its caller's setting.
_FAST = {"reassoc", "contract"}
# Without reference counting (`_nrt`) a tuple of arrays costs nothing to pass around.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_registering = threading.Lock()


def dispatcher_for(function: Callable[..., Any], strict: bool) -> Any:
    """Numba's dispatcher for the function. It compiles once for each set of argument types."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return np.errstate(all="ignore")(function)
    with _registering:
        while HELPERS:
            _register(HELPERS.pop())
    dispatcher = numba.njit(nogil=True, fastmath=False if strict else _FAST, **_OPTIONS)(function)
    with contextlib.suppress(Exception):
        _attach_cache(dispatcher, function, strict)
    return dispatcher


def entry_for(dispatcher: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """The compiled function for arguments of these types."""
    if not hasattr(dispatcher, "compile"):  # NUMBA_DISABLE_JIT is set
        return dispatcher
    return dispatcher.compile(tuple(map(numba.typeof, arguments)))


def _register(helper: Helper) -> None:
    """Tell Numba what to compile where compiled code calls this helper."""
    kind, function, body = helper
    if kind == "intrinsic":
        _register_intrinsic(function, getattr(llvm, function.__name__))
        return

    @functools.wraps(body)
    def choose_body(first_type: Any, *_: Any) -> Callable[..., Any]:
        if kind == "by type":
            return getattr(first_type.instance_class, body.__name__, body)
        return body

    options = _OPTIONS | {"forceinline": True}
    if kind == "unfused":
        options["fastmath"] = False
    extending.overload(function, jit_options=options, strict=False)(choose_body)


def _register_intrinsic(function: Callable[..., Any], define: Callable[..., Any]) -> None:
    """Make calls to `function` compile to LLVM code.

    `define` takes the arguments' types, and returns a signature and a generator of that code.
    """

    @functools.wraps(function)
    def signature_for(*argument_types: Any) -> Any:
        return define(*argument_types)[0]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, write_code = define(*signature.args)
        result = write_code(context, builder, signature, arguments)
        return context.get_dummy_value() if result is None else result

    extending.type_callable(function)(lambda context: signature_for)
    extending.lower_builtin(function, types.VarArg(types.Any))(generate)


@functools.cache
def _source_in(folder: Path) -> bytes:
    return b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))


def _source_around(function: Callable[..., Any]) -> bytes:
    """All that the function may compile in: the modules beside it, and those of this folder."""
    return b"".join(_source_in(Path(file).parent) for file in (inspect.getfile(function), __file__))


def _source_of(signature: Any) -> bytes:
    """The files that define the named tuples among the arguments, such as an update rule."""
    kinds = [kind.instance_class for kind in signature if isinstance(kind, types.BaseNamedTuple)]
    return b"".join(Path(inspect.getfile(kind)).read_bytes() for kind in kinds)


@functools.cache
def _processor() -> bytes:
    """A description of what is compiled for, as a part of the cache's key.

    Machines that share a home folder must not share code that only one of them can run.
    """
    overrides = [os.environ.get(name) for name in ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES")]
    host = [binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()]
    return repr([binding.get_process_triple(), host, overrides, numba.__version__]).encode()


def _attach_cache(dispatcher: Any, function: Callable[..., Any], strict: bool) -> None:
    """Give the dispatcher Numba's cache, with one index per signature, source and processor.

    Numba's single index misses edits to other files, and two processes that add signatures to
    it at once can swap their code. This uses Numba's private parts, so any failure here, like a
    damaged or unwritable cache, is only a miss and costs a compilation.
    """
    from numba.core import caching

    class Cache(caching.FunctionCache):
        """Numba's cache of one function, in which a failure is only a miss."""

        def _select(self, signature: Any) -> None:
            """Switch to the index file for this signature."""
            source = _source_around(function) + _source_of(signature)
            parts = source, _processor(), str((*signature, strict)).encode()
            key = hashlib.sha256(b"".join(parts)).hexdigest()[:20]
            name = f"{self._impl.filename_base}.{key}"
            self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, source_stamp=key)

        def load_overload(self, signature: Any, *rest: Any, **options: Any) -> Any:
            cached = None
            try:
                self._select(signature)
                # Numba's public method would first import all that it needs to compile.
                cached = self._load_overload(signature, *rest, **options)
            except Exception:
                with contextlib.suppress(Exception):
                    self.flush()
            if cached is None:
                logging.getLogger("rosenblatt").info(
                    "Compiling for this machine; this happens once."
                )
            return cached

        def save_overload(self, signature: Any, *rest: Any, **options: Any) -> None:
            with contextlib.suppress(Exception):
                self._select(signature)
                super().save_overload(signature, *rest, **options)

    dispatcher._cache = Cache(function)
