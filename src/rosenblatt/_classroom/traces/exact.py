"""Exact numbers, among which a float means the decimal that a person typed."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np


def _meant(value: Any) -> Any:
    """A float as the fraction of its shortest decimal. Anything else as Python's own type."""
    if isinstance(value, float | np.floating):
        return Fraction(Decimal(str(value))) if math.isfinite(value) else float(value)
    return value.item() if isinstance(value, np.generic) else value


def _arithmetic(name: str) -> Callable[..., Any]:
    """`Fraction`'s operator of this name, made to read floats as meant and to return `Exact`."""
    method = getattr(Fraction, f"__{name}__")

    def apply(self: "Exact", *other: Any) -> Any:
        result = method(self, *map(_meant, other))
        return Exact(result) if isinstance(result, Fraction) else result

    return apply


class Exact(Fraction):
    """A fraction that stays one in sums with floats, so that the rules need no second form."""

    __slots__ = ()
    __hash__ = Fraction.__hash__
    __add__, __radd__, __sub__, __rsub__ = map(_arithmetic, ("add", "radd", "sub", "rsub"))
    __mul__, __rmul__, __neg__, __abs__ = map(_arithmetic, ("mul", "rmul", "neg", "abs"))
    __truediv__, __rtruediv__, __pow__ = map(_arithmetic, ("truediv", "rtruediv", "pow"))
    __eq__, __lt__, __le__, __gt__, __ge__ = map(_arithmetic, ("eq", "lt", "le", "gt", "ge"))

    @staticmethod
    def of(value: Any) -> "Exact":
        return Exact(_meant(value))

    def __repr__(self) -> str:
        return spelt(self, as_fraction=False)


def exactly(values: Any) -> np.ndarray:
    """The values as an array of `Exact`. Iterating keeps a float32 as it was typed."""
    array = np.asarray(values)
    return np.array([*map(Exact.of, array.flat)], object).reshape(array.shape)


def has_fractions(*inputs: Any) -> bool:
    """Whether any of these numbers or arrays holds a `Fraction`. A sparse matrix never does."""
    for values in inputs:
        if hasattr(values, "tocsr"):
            continue
        array = np.asarray(values)
        if array.dtype == object and any(isinstance(value, Fraction) for value in array.flat):
            return True
    return False


def as_integers(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Exact numbers as Python's integers over one denominator, which multiply far faster."""
    common = math.lcm(*map(operator.attrgetter("denominator"), values.flat))
    whole = [value.numerator * (common // value.denominator) for value in values.flat]
    return np.array(whole, object).reshape(values.shape), common


def spelt(value: Fraction, as_fraction: bool) -> str:
    """The value as a decimal, if it has one that ends and no fraction is asked for."""
    places = value.denominator.bit_length()  # enough for any decimal that ends
    whole, rest = divmod(abs(value.numerator) * 10**places, value.denominator)
    if as_fraction or rest:
        return Fraction.__str__(value)
    sign = "-" if value < 0 else ""
    digits = str(whole).rjust(places + 1, "0")
    decimal = f"{sign}{digits[:-places]}.{digits[-places:]}"
    return decimal.rstrip("0").rstrip(".")
