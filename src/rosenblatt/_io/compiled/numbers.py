"""Reading numbers from bytes, and whole rows of them from CSV."""

import numpy as np
from numpy import ndarray, uint64

from ..._core.compiled.compiler import compiled, inline

NEWLINE, PLUS, MINUS, DOT, ZERO, E = b"\n+-.0e"
POWERS = np.array([float(10**power) for power in range(23)])  # all exact
ONE = uint64(1)  # positions are unsigned, as those need no test for negatives


@inline
def digits(text: ndarray, cursor: uint64, number: uint64) -> tuple[uint64, uint64]:
    """Append the digits from `cursor` on to a number. Returns their end, and the number."""
    while ZERO <= text[cursor] <= ZERO + 9:
        number = number * uint64(10) + uint64(text[cursor] - ZERO)
        cursor += ONE
    return cursor, number


@inline
def sign(text: ndarray, i: uint64) -> tuple[uint64, int]:
    """Skip a sign, if there is one. Returns the position after it, and +1 or −1."""
    return i + uint64((text[i] == PLUS) | (text[i] == MINUS)), 1 - 2 * (text[i] == MINUS)


@inline
def decimal(text: ndarray, first: uint64) -> tuple[uint64, float]:
    """Where an unsigned number stops (at `first`, if there is none), and its value or NaN.

    Clinger's case: when the digits and the power of ten are both exact floats, one
    multiplication or division rounds correctly.
    """
    cursor, mantissa = digits(text, first, uint64(0))
    n_digits, power = cursor - first, np.int64(0)
    if text[cursor] == DOT:
        stop, mantissa = digits(text, cursor + ONE, mantissa)
        n_digits, power, cursor = stop - first - ONE, -np.int64(stop - cursor - ONE), stop
    if not n_digits:
        return first, 0.0
    if text[cursor] | 32 == E:  # e or E
        start, direction = sign(text, cursor + ONE)
        cursor, exponent = digits(text, start, uint64(0))
        if not 0 < cursor - start <= 4:
            return first, 0.0
        power += direction * np.int64(exponent)
    if n_digits > 19 or mantissa > uint64(2**53) or abs(power) >= len(POWERS):
        return cursor, np.nan
    exact, factor = float(np.int64(mantissa)), POWERS[abs(power)]
    return cursor, exact / factor if power < 0 else exact * factor


@compiled
def scan_rows(
    text: ndarray, sep: int, is_number: ndarray, numbers: ndarray, words: ndarray, ends: ndarray
) -> bool:
    """Read unquoted rows that each end in a line break. Returns False at anything unusual.

    `numbers` is (numeric columns, rows), with NaN for an empty cell. The bytes of the k-th other
    column go end to end into words[k], and ends[k, i + 1] is where row i's end.
    """
    cursor = uint64(0)
    for i in range(numbers.shape[1]):
        j = k = 0
        for column in range(len(is_number)):
            if is_number[column]:
                start, direction = sign(text, cursor)
                stop, value = decimal(text, start)
                # Give up on a number that cannot be read exactly here, and on a bare sign.
                if value != value or (stop == start and start != cursor):
                    return False
                numbers[uint64(j), uint64(i)] = direction * value if stop != start else np.nan
                cursor, j = stop, j + 1
            else:
                end = ends[k, i]
                while (text[cursor] != sep) & (text[cursor] != NEWLINE):
                    words[k, end] = text[cursor]
                    cursor, end = cursor + ONE, end + 1
                ends[k, i + 1], k = end, k + 1
            if text[cursor] != (NEWLINE if column + 1 == len(is_number) else sep):
                return False
            cursor += ONE
    return True
