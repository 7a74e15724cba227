"""From fractions to floats, erring on a chosen side."""

import math
from fractions import Fraction


def to_float(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def rounded(value: Fraction, up: bool) -> float:
    """The nearest float above, or below."""
    near = to_float(value)
    wrong = near < value if up else near > value
    return math.nextafter(near, math.inf if up else -math.inf) if wrong else near


def root_of(value: Fraction, up: bool) -> Fraction:
    """A fraction just above, or just below, the square root."""
    square, unit = (value.numerator * value.denominator) << 128, value.denominator << 64
    whole = math.isqrt(square)
    return Fraction(whole + (up and whole * whole < square), unit)


def root(value: Fraction, up: bool) -> float:
    return rounded(root_of(value, up), up)
