"""Eight float32 numbers in one register, for short loops that the compiler would not vectorise."""

from typing import Any

import numpy as np
from numpy import ndarray

from .compiler import intrinsic

WIDTH = 8


@intrinsic
def load(array: ndarray, index: Any) -> ndarray:
    """The eight numbers from `index` on in a float32 array's memory, which must hold them all."""
    return array.ravel()[index : index + WIDTH].copy()


@intrinsic
def store(array: ndarray, index: Any, vector: ndarray) -> None:
    """Write the eight numbers from `index` on in a float32 array's memory."""
    array.put(range(index, index + WIDTH), vector)


@intrinsic
def repeat(number: Any) -> ndarray:
    """A vector that holds the number eight times."""
    return np.full(WIDTH, number, np.float32)


@intrinsic
def plus(a: ndarray, b: ndarray) -> ndarray:
    return a + b


@intrinsic
def times(a: ndarray, b: ndarray) -> ndarray:
    return a * b


@intrinsic
def larger(a: ndarray, b: ndarray) -> ndarray:
    return np.maximum(a, b)


@intrinsic
def is_less(a: ndarray, b: ndarray) -> ndarray:
    """1 where a < b, and else 0."""
    return (a < b).astype(np.float32)
