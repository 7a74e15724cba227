"""Flags made from the settings and the reader's options, so that each is stated once."""

import contextlib
import functools
import inspect
import re
from collections.abc import Callable, Collection
from dataclasses import fields
from fractions import Fraction
from typing import Annotated, Any, NamedTuple

import typer
from typer.models import OptionInfo

from .._base.capabilities import Ability
from .._base.errors import InputError
from .._base.options import (
    COLUMNS,
    PAIRS,
    ColumnOptions,
    DecisionOptions,
    FeatureOptions,
    FileOptions,
)
from .._base.settings import BOOLEAN, Setting, Values, settings_of
from .._base.text import flag, options_as_flags, quoted
from .._core.algorithms import ALGORITHMS
from .._core.algorithms.base import Algorithm

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A file, a folder, or - for standard input.")
]
ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a file of another kind.")]
Report = Annotated[
    str | None, typer.Option(metavar="FILE.html", help="Write a self-contained page.")
]
By = Annotated[str | None, typer.Option(metavar="COLUMN", help="Also measure each of its values.")]
Lang = Annotated[str, typer.Option(metavar="en|zh", help="English or Chinese.")]
AnyOrder = Annotated[
    str | None, typer.Option(metavar="mistakes", help="Let students take any row that is wrong.")
]
Keep = Annotated[list[str] | None, typer.Option(help="Columns to carry through, such as an id.")]
Jsonl = Annotated[
    bool, typer.Option("--jsonl", help="Write JSON Lines, with labels exactly as trained.")
]
Positive = Annotated[str | None, typer.Option(metavar="LABEL", help="The class that is +1.")]
MergeLabels = Annotated[
    bool, typer.Option(help="Merge a label's rare spellings, such as KEEP for keep.")
]
ALGORITHM_NAMES = ", ".join(ALGORITHMS)
GivenSettings = dict[str, Any]  # the algorithm's settings that the user named

_SETTINGS = {  # of all the algorithms together
    name: setting for kind in ALGORITHMS.values() for name, setting in settings_of(kind).items()
}


def output_option(help: str) -> OptionInfo:
    return typer.Option("--output", "-o", metavar="FILE", help=help)


def is_any_order(shuffle: str | None) -> bool:
    if shuffle not in (None, "mistakes"):
        raise InputError("For homework, --shuffle takes only the value mistakes.")
    return shuffle is not None


def pairs_of(texts: list[str] | None, name: str, example: str) -> dict[str, str]:
    """Split each of a flag's values at its first equals sign."""
    pairs = {}
    for text in texts or ():
        key, sign, value = text.partition("=")
        if not (key and sign) or key in pairs:
            raise InputError(f"{name} takes a pair such as {example}, with each name only once.")
        pairs[key] = value
    return pairs


def _parameter(name: str, kind: object, default: object, option: OptionInfo) -> inspect.Parameter:
    """The parameter of a command's function from which Typer makes a flag."""
    annotation = Annotated[kind, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _flag_of(
    name: str, setting: Setting, default: object = None, remark: str = ""
) -> inspect.Parameter:
    """The flag for a setting. It is None unless given; only a switch shows its `default`."""
    help = setting.help + remark
    if BOOLEAN in setting.allowed:
        return _parameter(
            name, bool | None, default, typer.Option(help=help, show_default=bool(default))
        )
    if COLUMNS in setting.allowed or PAIRS in setting.allowed:
        return _parameter(name, list[str] | None, None, typer.Option(metavar="COLUMNS", help=help))
    words = dict.fromkeys(
        "VALUE" if isinstance(choice, Values) else str(choice).lower()
        for choice in setting.allowed
        if not isinstance(choice, Values) or choice.parse
    )
    spellings = dict.fromkeys([flag(name), "--" + name.replace("_", "-")])
    if list(words) == ["none", "VALUE"]:  # "none" is only the default
        del words["none"]
    option = typer.Option(*spellings, metavar="|".join(words), help=help)
    return _parameter(name, str | None, None, option)


def _parse(name: str, setting: Setting, text: Any) -> Any:
    """The value that a flag's text stands for. Switches and lists come parsed already."""
    if not isinstance(text, str) or setting.allows(text):
        return text
    if text.lower() == "none" and setting.allows(None):
        return None
    if name == "eta0" and re.fullmatch(r"[1-9]\d{0,8}/[1-9]\d{0,8}", text):
        return Fraction(text)  # for an exact trace
    for choice in setting.allowed:
        if isinstance(choice, Values) and choice.parse:
            with contextlib.suppress(ValueError):
                value = choice.parse(text)
                if choice.contains(value):
                    return value
    setting.check(flag(name), text)  # it raises an error that lists the allowed values


def _parsed(settings: dict[str, Setting], flags: dict[str, Any]) -> dict[str, Any]:
    """The values of the flags that were given."""
    return {
        name: _parse(name, settings[name], text) for name, text in flags.items() if text is not None
    }


class Group(NamedTuple):
    """Flags that reach a command as one argument, which `read` makes from their values."""

    flags: list[inspect.Parameter]
    read: Callable[[dict[str, Any]], FileOptions | FeatureOptions | GivenSettings]


def _file_group() -> Group:
    flags = []
    for field in fields(FileOptions):
        option = typer.Option(help=field.metadata["help"])
        flags.append(_parameter(field.name, field.type, field.default, option))
    return Group(flags, lambda values: FileOptions(**values))


def _options_group(kind: type) -> Group:
    """The flags of `kind`, which is `FeatureOptions` or one of its bases."""
    settings = settings_of(kind)
    flags = [_flag_of(field.name, settings[field.name], field.default) for field in fields(kind)]
    return Group(flags, lambda values: FeatureOptions(**_parsed(settings, values)))


def _algorithm_group() -> Group:
    """The flags of every algorithm. One that several algorithms lack names those that have it."""
    flags = []
    for name, setting in sorted(_SETTINGS.items()):
        users = [key for key, kind in ALGORITHMS.items() if name in settings_of(kind)]
        remark = f" [{', '.join(users)}]" if len(users) < len(ALGORITHMS) - 1 else ""
        if name == "shuffle":
            remark = " --shuffle mistakes takes a random one of the wrong rows."
        flags.append(_flag_of(name, setting, remark=remark))
    blocks = typer.Option("--shuffle-blocks", help="Shuffle by runs of rows: faster on large data.")
    flags.append(_parameter("shuffle_blocks", bool, False, blocks))

    def read(values: dict[str, Any]) -> GivenSettings:
        shuffle = values.pop("shuffle", None)  # each algorithm checks the orders that it allows
        if values.pop("shuffle_blocks", False):
            shuffle = "blocks"
        return _parsed(_SETTINGS, values) | ({} if shuffle is None else {"shuffle": shuffle})

    return Group(flags, read)


# By the name of the parameter with which a command asks for the group.
_GROUPS = {
    "file": _file_group(),
    "columns": _options_group(ColumnOptions),
    "decisions": _options_group(DecisionOptions),
    "features": _options_group(FeatureOptions),
    "given": _algorithm_group(),
}


def settings_without(*abilities: Ability) -> set[str]:
    """The settings that no algorithm with these abilities has."""
    able = (kind for kind in ALGORITHMS.values() if kind.abilities.issuperset(abilities))
    return set(_SETTINGS).difference(*map(settings_of, able))


def with_flags(command: Callable[..., None], without: Collection[str] = ()) -> Callable[..., None]:
    """Spread the command's parameters that name a group into that group's flags, less some.

    While it runs, messages name options as flags.
    """
    declared = inspect.signature(command).parameters
    groups = {
        name: Group([p for p in group.flags if p.name not in without], group.read)
        for name, group in _GROUPS.items()
        if name in declared
    }

    @functools.wraps(command)
    def run(**values: Any) -> None:
        try:
            with options_as_flags():
                for name, group in groups.items():
                    values[name] = group.read({p.name: values.pop(p.name) for p in group.flags})
                command(**values)
        except OverflowError as error:
            raise InputError(f"A number in a flag or a file is too large ({error}).") from error

    parameters = [parameter for name, parameter in declared.items() if name not in groups]
    for group in groups.values():
        parameters += group.flags
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def algorithm_of(
    name: str, given: GivenSettings, defaults: GivenSettings | None = None
) -> Algorithm:
    """The named algorithm, with the user's settings over those of `defaults` that it has."""
    if name not in ALGORITHMS:
        raise InputError(f"--algorithm must be one of {ALGORITHM_NAMES}, not {quoted(name)}.")
    settings = settings_of(ALGORITHMS[name])
    if foreign := [setting for setting in given if setting not in settings]:
        raise InputError(
            f"{flag(foreign[0])} is not a setting of --algorithm {name}, which has "
            f"{', '.join(map(flag, sorted(settings)))}."
        )
    values = {setting: value for setting, value in (defaults or {}).items() if setting in settings}
    values |= given
    return ALGORITHMS[name](**values).checked()
