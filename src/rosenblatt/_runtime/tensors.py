"""Moving the arrays and long lists of strings out of a tree of state, so that the rest is JSON."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.state import Scattered, Tree, scattered_form

LONG = 256  # entries, from which a list or a mostly zero array is worth a compact form
FEW = 32  # entries, up to which even a model of limited size keeps an array as it is
SKIP = 255  # among gaps: pass over so many places, and take no value
_INTEGERS = (np.int8, np.uint8, np.int16, np.uint16, np.int32)


def pack(
    value: Any, name: str, tensors: dict[str, np.ndarray] | None, is_compact: bool = False
) -> Any:
    """JSON for `value`. What goes into `tensors` is named by its path in the tree.

    Without `tensors` the arrays stay in place, which gives the tree that a reader would see.
    With `is_compact`, an array that holds small whole multiples of one step takes fewer bytes.
    """
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Scattered):
        return value if tensors is None else _pack_scattered(value, name, tensors, is_compact)
    if isinstance(value, dict):
        return {
            key: pack(child, f"{name}.{key}".lstrip("."), tensors, is_compact)
            for key, child in value.items()
            if not (is_compact and child is None) or name in ("settings", "encoding.options")
        }
    if isinstance(value, list | tuple):
        if len(value) > LONG and set(map(type, value)) == {str}:
            return list(value) if tensors is None else _pack_strings(value, name, tensors)
        return [pack(child, f"{name}.{i}", tensors, is_compact) for i, child in enumerate(value)]
    if value is None or isinstance(value, str | int | float):
        return str(value) if isinstance(value, str) else value
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        raise InputError(f"{name} cannot be saved: a model file holds numbers and strings only.")
    return value if tensors is None else _pack_array(value, name, tensors, is_compact)


def _pack_strings(strings: Sequence[str], name: str, tensors: dict[str, np.ndarray]) -> Tree:
    """Store the strings as a tensor of JSON's bytes, and return the JSON that points to it."""
    text = json.dumps(strings, ensure_ascii=False, separators=(",", ":"))
    tensors[name] = np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)
    return {"$strings": name}


def _pack_array(
    array: np.ndarray, name: str, tensors: dict[str, np.ndarray], is_compact: bool
) -> Tree:
    """Store the array as steps, scattered or whole, and return the JSON that points to it."""
    if (
        is_compact
        and array.size > FEW
        and (packed := _as_steps(scattered_form(array), name, tensors))
    ):
        return packed
    if array.size > LONG and 2 * np.count_nonzero(array) < array.size:
        places = np.flatnonzero(array != 0)
        narrow_places = places.astype(np.uint32 if array.size <= 2**32 else np.int64)
        bytes_of_zeros = array.itemsize * (array.size - len(places))
        if narrow_places.nbytes < bytes_of_zeros:
            tensors[f"{name}.places"] = narrow_places
            tensors[name] = array.flat[places]
            return {"$scattered": name, "shape": array.shape}
    tensors[name] = np.ascontiguousarray(array)
    return {"$tensor": name}


def _pack_scattered(
    array: Scattered, name: str, tensors: dict[str, np.ndarray], is_compact: bool
) -> Tree:
    if is_compact:
        order = np.argsort(array.places)
        order = order[array.values[order] != 0]
        array = Scattered(array.values[order], array.places[order].astype(np.int64), array.shape)
        if packed := _as_steps(array, name, tensors):
            return packed
    tensors[name], tensors[f"{name}.places"] = array.values, array.places
    return {"$scattered": name, "shape": array.shape}


def _as_steps(array: Scattered, name: str, tensors: dict[str, np.ndarray]) -> Tree | None:
    """JSON for the array as small integers times a step; or None, if that would change it."""
    nonzero, places, size = array.values, array.places, math.prod(array.shape)
    if not (whole := as_whole_numbers(nonzero)):
        return None
    numbers, step = whole
    if ((numbers * step).astype(array.dtype) != nonzero).any():
        return None
    casts = (numbers.astype(dtype) for dtype in _INTEGERS)
    narrow = next(cast for cast in casts if (cast == numbers).all())
    # The distance from each place to the next is written as some `SKIP`s and then the remainder.
    skips, remainders = np.divmod(np.diff(places, prepend=0), SKIP)
    gaps = np.full(len(places) + skips.sum(), SKIP, np.uint8)
    gaps[np.cumsum(skips + 1) - 1] = remainders
    if gaps.nbytes + narrow.nbytes < size * narrow.itemsize:
        tensors[name], tensors[f"{name}.gaps"] = narrow, gaps
    else:
        tensors[name] = Scattered(narrow, places, (size,)).dense()
    return {"$steps": name, "shape": array.shape, "dtype": array.dtype.name, "step": step}


def _from_steps(tree: Tree, tensors: dict[str, np.ndarray]) -> np.ndarray | Scattered:
    """The array that `_as_steps` stored."""
    name, shape = tree["$steps"], tuple(tree["shape"])
    values = (tensors[name] * float(tree["step"])).astype(tree["dtype"])
    if (gaps := tensors.get(f"{name}.gaps")) is None:
        return values.reshape(shape)
    return Scattered(values, np.cumsum(gaps, dtype=np.int64)[gaps != SKIP], shape)


def unpack(tree: Any, tensors: dict[str, np.ndarray]) -> Any:
    """The tree that `pack` was given, with its arrays and strings back in place."""
    if isinstance(tree, list):
        return [unpack(child, tensors) for child in tree]
    if not isinstance(tree, dict):
        return tree
    if "$tensor" in tree:
        return tensors[tree["$tensor"]]
    if "$strings" in tree:
        return json.loads(tensors[tree["$strings"]].tobytes())
    if "$steps" in tree:
        return _from_steps(tree, tensors)
    if "$scattered" in tree:
        return scattered(tree["$scattered"], tree["shape"], tensors)
    return {key: unpack(child, tensors) for key, child in tree.items()}


def scattered(name: str, shape: list[int], tensors: dict[str, np.ndarray]) -> Scattered:
    return Scattered(tensors[name], tensors[f"{name}.places"], tuple(shape))


def as_whole_numbers(values: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The values exactly, as integers below 2³¹ times a power of two; or else None."""
    nonzero = values[values != 0].astype(np.float64)
    if not np.isfinite(nonzero).all():
        return None
    # The step is the least of the values' lowest set bits, so every value is a multiple of it.
    fractions, exponents = np.frexp(nonzero)
    mantissas = (fractions * 2**53).astype(np.int64)
    lowest_bits = np.ldexp((mantissas & -mantissas).astype(np.float64), exponents - 53)
    step = float(lowest_bits.min()) if len(nonzero) else 1.0
    if np.abs(nonzero).max(initial=0) >= 2**31 * step:
        return None
    return (values.astype(np.float64) / step).astype(np.int64), step
