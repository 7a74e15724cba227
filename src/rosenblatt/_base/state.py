"""Reading saved state, with every value checked.

State is a tree of dicts, lists, strings, numbers and NumPy arrays. A checksum shows only that a
file is as it was written, and compiled code trusts these shapes, so nothing is taken on trust.
"""

import math
from collections.abc import Collection
from typing import Any, Literal, NamedTuple, NoReturn, TypeVar

import numpy as np

from .errors import InputError

T = TypeVar("T")
Tree = dict[str, Any]


class Scattered(NamedTuple):
    """A mostly zero array, as its nonzero values and their flat positions."""

    values: np.ndarray
    places: np.ndarray
    shape: tuple[int, ...]

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def dense(self, order: Literal["C", "F"] = "C") -> np.ndarray:
        array = np.zeros(self.shape, self.values.dtype, order)
        # In Fortran's order, `reshape` would give a copy.
        flat = array.reshape(-1) if order == "C" else array.flat
        flat[self.places] = self.values
        return array


def scattered_form(array: Any) -> Scattered:
    if isinstance(array, Scattered):
        return array
    places = np.flatnonzero(array)
    return Scattered(array.flat[places], places, array.shape)


def filled(array: np.ndarray | Scattered) -> np.ndarray:
    return array.dense() if isinstance(array, Scattered) else array


class State:
    """One dict of the tree. A wrong or absent value raises an `InputError` that names it."""

    def __init__(self, tree: Any, path: str = "") -> None:
        if not isinstance(tree, dict):
            raise InputError(f"{path or 'the description'} is not an object")
        self.tree, self.path = tree, path

    def _place(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def refuse(self, key: str, wanted: str) -> NoReturn:
        """Raise the error that says that the value at `key` is not what was wanted."""
        raise InputError(f"{self._place(key)} is not {wanted}")

    def has(self, key: str) -> bool:
        return self.tree.get(key) is not None

    def get(self, key: str, kind: type[T]) -> T:
        value = self.tree.get(key)
        if type(value) is not kind:
            self.refuse(key, f"of type {kind.__name__}")
        return value

    def optional(self, key: str, kind: type[T]) -> T | None:
        return self.get(key, kind) if self.has(key) else None

    def choice(self, key: str, choices: Collection[str]) -> Any:
        if self.get(key, str) not in choices:
            self.refuse(key, f"one of {', '.join(choices)}")
        return self.tree[key]

    def count(self, key: str) -> int:
        if not 0 <= self.get(key, int) < 2**63:
            self.refuse(key, "a count")
        return self.tree[key]

    def number(self, key: str) -> float:
        value = self.tree.get(key)
        if type(value) not in (int, float) or not abs(self.tree[key]) < math.inf:
            self.refuse(key, "a finite number")
        return float(self.tree[key])

    def strings(self, key: str, count: int | None = None) -> list[str]:
        """A list of different strings."""
        values = self.get(key, list)
        if not set(map(type, values)) <= {str} or len(set(values)) < len(values):
            self.refuse(key, "a list of different strings")
        if count not in (None, len(values)):
            self.refuse(key, f"a list of {count} strings")
        return values

    def array(self, key: str, dtypes: str, *shape: int | None, finite: bool = True) -> np.ndarray:
        """A dense array of one of the `dtypes`, such as "float32 float64", and of this shape.

        In the shape, None is any length.
        """
        return filled(self.stored(key, dtypes, *shape, finite=finite))

    def stored(
        self, key: str, dtypes: str, *shape: int | None, finite: bool = True
    ) -> np.ndarray | Scattered:
        """What `array` gives, except that a mostly zero array is not filled in."""
        stored = self.tree.get(key)
        stored = stored if isinstance(stored, Scattered) else self.get(key, np.ndarray)
        array = stored.values if isinstance(stored, Scattered) else stored
        if array.dtype.name not in dtypes.split():
            self.refuse(key, f"an array of {dtypes}")
        has_shape = len(stored.shape) == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, stored.shape, strict=True)
        )
        if not has_shape:
            self.refuse(key, f"of shape {shape}")
        if finite and array.size and not np.isfinite([array.min(), array.max()]).all():
            self.refuse(key, "finite")
        return stored

    def indices(self, key: str, stop: int, *shape: int | None) -> np.ndarray:
        """An array of whole numbers from 0 to below `stop`."""
        array = self.array(key, "int32 int64", *shape)
        if array.size and not 0 <= array.min() <= int(array.max()) < stop:
            self.refuse(key, f"from 0 to {stop - 1}")
        return array

    def plain(self) -> Tree:
        """Its values unchecked, with any mostly zero array filled in."""
        return {
            key: value.dense() if isinstance(value, Scattered) else value
            for key, value in self.tree.items()
        }

    def child(self, key: str) -> "State":
        return State(self.tree.get(key), self._place(key))

    def children(self, key: str, count: int | None = None) -> list["State"]:
        trees = self.get(key, list)
        if count not in (None, len(trees)):
            self.refuse(key, f"a list of {count}")
        return [State(tree, f"{self._place(key)}.{i}") for i, tree in enumerate(trees)]
