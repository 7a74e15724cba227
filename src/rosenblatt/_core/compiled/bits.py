"""Working on many bytes at once. The machine must be little-endian."""

from typing import Any

import numpy as np
from numpy import ndarray, uint64

from .compiler import intrinsic

BITS = 64  # the bytes that `bits_where` tests at once


@intrinsic
def read_eight(data: ndarray, start: Any) -> uint64:
    """The eight bytes from `start` on, as one number. `data` must hold them all."""
    return data[int(start) :][:8].view(uint64)[0]


@intrinsic
def write_eight(data: ndarray, start: Any, number: Any) -> None:
    """Write a number's eight bytes from `start` on."""
    data[int(start) :][:8].view(uint64)[0] = number


@intrinsic
def bits_where(data: ndarray, start: Any, flag: Any) -> uint64:
    """A number whose bit j says if data[start + j] has the flag. `data` must hold all 64 bytes."""
    return np.packbits(data[start : start + BITS] & flag, bitorder="little").view(uint64)[0]


@intrinsic
def count_bits(number: Any) -> int:
    """How many of a number's bits are set."""
    return int(number).bit_count()


@intrinsic
def lowest_bit(number: Any) -> int:
    """The place of a number's lowest set bit, or 64 if it has none."""
    return count_bits((int(number) - 1) & ~int(number) & (2**BITS - 1))
