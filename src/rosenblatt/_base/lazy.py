"""Names that are imported, and attributes that are worked out, when they are first read."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def public_names(
    package: str, names_by_module: dict[str, list[str]]
) -> tuple[Callable[[str], Any], list[str]]:
    """A package's `__getattr__`, and its names. The module "." has the package's submodules."""
    modules = {name: module for module, names in names_by_module.items() for name in names}

    def load(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if modules[name] == ".":  # the name is a submodule
            return import_module(f".{name}", package)
        value = getattr(import_module(modules[name], package), name)
        setattr(sys.modules[package], name, value)
        return value

    return load, sorted(modules)


class Computed:
    """An attribute that may be given a function in place of its value."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return None
        value = vars(instance)[self.name]
        return value() if callable(value) else value

    def __set__(self, instance: object, value: Any | Callable[[], Any]) -> None:
        vars(instance)[self.name] = value
