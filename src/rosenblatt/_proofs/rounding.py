"""From fractions to floats, erring on a chosen side."""

import math
from fractions import Fraction


def to_float(value: Fraction) -> float:
    """The nearest float, or an infinity if the value is too large."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def rounded(value: Fraction, up: bool) -> float:
    """The nearest float above, or below."""
    nearest = to_float(value)
    if up:
        return math.nextafter(nearest, math.inf) if nearest < value else nearest
    return math.nextafter(nearest, -math.inf) if nearest > value else nearest


def root_of(value: Fraction, up: bool) -> Fraction:
    """A fraction just above, or just below, the square root."""
    # √(p/q) = √(p·q·2¹²⁸) / (q·2⁶⁴)
    square = (value.numerator * value.denominator) << 128
    numerator = math.isqrt(square)
    if up and numerator * numerator < square:
        numerator += 1
    return Fraction(numerator, value.denominator << 64)


def root(value: Fraction, up: bool) -> float:
    """A float just above, or just below, the square root."""
    return rounded(root_of(value, up), up)
