"""An attribute that is worked out when it is read."""

from collections.abc import Callable
from typing import Any


class Computed:
    """An attribute that may be given a function in place of its value."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return None
        value = vars(instance)[self.name]
        return value() if callable(value) else value

    def __set__(self, instance: Any, value: Any | Callable[[], Any]) -> None:
        vars(instance)[self.name] = value
