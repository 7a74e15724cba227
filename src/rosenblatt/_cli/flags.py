"""Flags made from the settings and the reader's options, so that each is stated once."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

import typer

from .._data.options import ColumnOptions, FileOptions
from .._settings import ALGORITHMS, OPTIONS, SWITCH, Kind, Settings, allows, check_setting
from .._text import quoted

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A file, a folder, or - for standard input.")
]
ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Report = Annotated[
    str | None, typer.Option(metavar="FILE.html", help="Write a self-contained page.")
]
ALGORITHM_NAMES = ", ".join(ALGORITHMS)
Given = dict[str, Any]  # the settings that the user named

_ALIASES = {"max_iter": ["--epochs"], "random_state": ["--seed"]}


def output_option(help: str) -> Any:
    return typer.Option("--output", "-o", metavar="FILE", help=help)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parameter(name: str, kind: Any, default: Any, option: Any) -> inspect.Parameter:
    annotation = Annotated[kind, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _option_flags(group: type) -> list[inspect.Parameter]:
    return [
        _parameter(item.name, item.type, item.default, typer.Option(help=item.metadata["help"]))
        for item in fields(group)
    ]


def _setting_flags() -> list[inspect.Parameter]:
    parameters = []
    for name, (help, kinds) in OPTIONS.items():
        users = [key for key, kind in ALGORITHMS.items() if name in kind.__dataclass_fields__]
        help += f" [{', '.join(users)}]" * (len(users) < len(ALGORITHMS) - 1)
        if SWITCH in kinds:
            parameters.append(_parameter(name, bool | None, None, typer.Option(help=help)))
            continue
        words = dict.fromkeys(
            "VALUE" if isinstance(k, Kind) else str(k).lower()
            for k in kinds
            if not isinstance(k, Kind) or k.read
        )
        option = typer.Option(
            *_ALIASES.get(name, []), flag(name), metavar="|".join(words), help=help
        )
        parameters.append(_parameter(name, str | None, None, option))
    return parameters


def _read_setting(name: str, text: Any) -> Any:
    if not isinstance(text, str) or allows(name, text):
        return text
    if text.lower() == "none" and allows(name, None):
        return None
    for kind in OPTIONS[name][1]:
        with contextlib.suppress(ValueError):
            if isinstance(kind, Kind) and kind.read and kind.holds(value := kind.read(text)):
                return value
    check_setting(name, text, called=_ALIASES.get(name, [flag(name)])[0])


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Spread a command's `file`, `columns` and `given` parameters into their flags."""
    own = inspect.signature(command).parameters
    makers: dict[str, tuple[Callable[[], list[inspect.Parameter]], Callable[..., Any]]] = {
        "file": (functools.partial(_option_flags, FileOptions), FileOptions),
        "columns": (functools.partial(_option_flags, ColumnOptions), ColumnOptions),
        "given": (
            _setting_flags,
            lambda **flags: {
                name: _read_setting(name, text) for name, text in flags.items() if text is not None
            },
        ),
    }
    groups = {name: makers[name][0]() for name in own if name in makers}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, parameters in groups.items():
            values[name] = makers[name][1](**{p.name: values.pop(p.name) for p in parameters})
        command(**values)

    parameters = [p for name, p in own.items() if name not in groups]
    parameters += [p for group in groups.values() for p in group]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def settings_of(algorithm: str, given: Given, defaults: Given | None = None) -> Settings:
    if algorithm not in ALGORITHMS:
        raise ValueError(f"--algorithm must be one of {ALGORITHM_NAMES}, not {quoted(algorithm)}.")
    kind = ALGORITHMS[algorithm]
    for name in given:
        if name not in kind.__dataclass_fields__:
            called = _ALIASES.get(name, [flag(name)])[0]
            pocket = (algorithm, name) == ("pocket", "max_iter")
            hint = " Pocket's length is --n-draws." if pocket else ""
            raise ValueError(f"{called} is not a setting of --algorithm {algorithm}.{hint}")
    known = {name: x for name, x in (defaults or {}).items() if name in kind.__dataclass_fields__}
    return kind(**known | given)._checked()
