"""Operations that Numba lacks: prefetching, and a product with a masked tail."""

from typing import Any

from numpy import ndarray

from .compiler import intrinsic


@intrinsic
def prefetch(array: ndarray, offset: Any) -> None:
    """Ask for the cache line `offset` bytes into an array. A bad address is harmless.

    It goes to the second-level cache, which can wait for more lines at once than the first.
    """


@intrinsic
def inner(w: ndarray, w_start: Any, x: ndarray, x_start: Any, size: Any) -> Any:
    """Σ w[w_start + j]·x[x_start + j] over the arrays' memory, in w's precision.

    The last, partial vector is loaded under a mask. The compiler's own loop would add those
    terms one after another, which on short rows takes longer than all the rest.
    """
    return w.ravel()[w_start : w_start + size] @ x[x_start : x_start + size]
