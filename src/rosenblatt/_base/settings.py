"""How a setting is declared: `Annotated[its type, Setting(its help, the values it allows)]`.

Estimators get their constructors from these declarations, and the command line its flags. This
module imports nothing heavy, because `--help` needs it.
"""

import copy
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

from .errors import InputError, require_known

T = TypeVar("T")


class Values(NamedTuple):
    """A set of allowed values, and how to parse one from the command line."""

    name: str
    contains: Callable[[Any], bool]
    parse: Callable[[str], Any] | None = None


def numbers(name: str, kind: type, test: Callable[[Any], bool]) -> Values:
    """The finite numbers of a kind, `Real` or `Integral`, that pass the test."""

    def contains(value: Any) -> bool:
        if not isinstance(value, kind):
            return False
        number: Any = value
        is_in_range = kind is Integral or abs(number) <= sys.float_info.max  # NaN is not
        return is_in_range and test(number)

    return Values(name, contains, int if kind is Integral else float)


def instances_of(*names: str) -> Callable[[Any], bool]:
    """A test for NumPy's types that does not import NumPy."""
    return lambda value: type(value).__name__ in names


POSITIVE = numbers("a positive number", Real, lambda value: value > 0)
NOT_NEGATIVE = numbers("a number ≥ 0", Real, lambda value: value >= 0)
NUMBER = numbers("a number", Real, lambda value: True)
SHARE = numbers("a number from 0 to 1", Real, lambda value: 0 <= value <= 1)
FRACTION = numbers("a number between 0 and 1", Real, lambda value: 0 < value < 1)
COUNT = numbers("an integer ≥ 1", Integral, lambda value: value >= 1)
WHOLE = numbers("an integer ≥ 0", Integral, lambda value: value >= 0)
BOOLEAN = Values("True or False", instances_of("bool"))
FUNCTION = Values("a function", callable)

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmg])(i?))?b?", re.IGNORECASE)


def bytes_in(size: Any) -> int | None:
    """The bytes in a size such as 250000, "250kB" or "1.5 MiB". None if it is no size, or 0."""
    if not (match := _SIZE.fullmatch(str(size))):
        return None
    amount, prefix, binary_mark = match.groups()
    power = 1 + "kmg".index(prefix.lower()) if prefix else 0
    base = 1024 if binary_mark else 1000
    return round(float(amount) * base**power) or None


SIZE = Values(
    'a number of bytes, or a size such as "250kB"', lambda size: bool(bytes_in(size)), str
)


class Setting:
    """A setting's help, and the values that it allows.

    Literals, None and bool in the annotated type are allowed without being listed here.

    A `fixed` setting cannot change once a model has been trained with it.
    """

    def __init__(self, help: str, *allowed: Values, fixed: bool = False) -> None:
        self.help, self.fixed = help, fixed
        self.allowed: list[Values | str | None] = list(allowed)

    def allows(self, value: Any) -> bool:
        is_literal = value is None or isinstance(value, str)
        return any(
            choice.contains(value) if isinstance(choice, Values) else is_literal and choice == value
            for choice in self.allowed
        )

    def check(self, name: str, value: Any) -> None:
        if not self.allows(value):
            choices = [
                choice.name if isinstance(choice, Values) else repr(choice)
                for choice in self.allowed
            ]
            raise InputError(f"{name} must be {' or '.join(choices)}, not {value!r}.")


def _implied_by(annotation: object) -> list[Values | str | None]:
    """The values that a type allows without their being listed: literals, None and bool."""
    if get_origin(annotation) in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in _implied_by(member)]
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if annotation is NoneType:
        return [None]
    return [BOOLEAN] if annotation is bool else []


_SETTINGS_BY_CLASS: dict[type, dict[str, Setting]] = {}


def settings_of(kind: type) -> dict[str, Setting]:
    """The settings of a class that is decorated with `@settings`, by name."""
    if kind in _SETTINGS_BY_CLASS:
        return _SETTINGS_BY_CLASS[kind]
    by_name = {}
    for attribute in fields(kind):
        annotation, declared = get_args(attribute.type)
        setting = copy.copy(declared)  # several classes may share one declaration
        setting.allowed = [*_implied_by(annotation), *declared.allowed]
        by_name[attribute.name] = setting
    return _SETTINGS_BY_CLASS.setdefault(kind, by_name)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def settings(kind: type[T]) -> type[T]:
    """Make a class's annotated attributes the keyword arguments of its constructor."""
    return with_plain_signature(dataclass(kw_only=True, eq=False, repr=False)(kind))


def with_plain_signature(kind: type[T]) -> type[T]:
    """Leave the types out of what `help` shows of a dataclass's constructor. They are very long."""
    kind.__init__.__annotations__ = {}
    return kind


def values_of(owner: object, kind: type | None = None) -> dict[str, Any]:
    """The values that `owner` has for the settings of `kind`, by default its own class."""
    return {name: getattr(owner, name) for name in settings_of(kind or type(owner))}


def check_settings(owner: object) -> None:
    for name, setting in settings_of(type(owner)).items():
        setting.check(name, getattr(owner, name))


def changed_values(owner: object) -> dict[str, Any]:
    """The values of the owner's settings that are not the defaults."""
    defaults = values_of(type(owner)())
    return {name: value for name, value in values_of(owner).items() if value != defaults[name]}


def describe_settings(owner: object) -> dict[str, Any]:
    """The settings as a model file keeps them: only those that are not at their defaults.

    An older release can then open the file, unless it uses a setting that is new.
    """
    defaults = values_of(type(owner)())
    described: dict[str, Any] = {}
    for name, value in values_of(owner).items():
        if callable(value):
            raise InputError(
                f"A model whose {name} is a function cannot be saved, because model files hold no "
                "code. Use one of the named choices, or pickle."
            )
        if isinstance(value, dict):  # the keys of a JSON object can only be strings
            described[name] = {"keys": list(value), "values": list(value.values())}
        elif defaults[name] == ():  # columns
            columns = [value] if isinstance(value, str) else list(value)
            if columns:
                described[name] = columns
        elif type(value) is not type(defaults[name]) or value != defaults[name]:
            described[name] = value
    return described


def restore_settings(kind: type[T], described: dict[str, Any]) -> T:
    """Make a `kind` from what `describe_settings` gave."""
    require_known(described, settings_of(kind), "setting")
    values = dict(described)
    for name, value in described.items():
        if isinstance(value, dict):
            values[name] = dict(zip(value["keys"], value["values"], strict=True))
    return kind(**values)
