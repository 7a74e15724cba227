"""Users' text, made safe for where it is written.

A message names an option with `Option`, which is spelt as the user would write it: `header=False`
in Python, and --no-header while a command runs.
"""

import contextlib
import re
import shlex
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unicodedata import east_asian_width

NESTED = "\0nested"  # stands for a cell that has no text, such as a list
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


Notify = Callable[[str], None]  # shows the user a note


def silent(message: str) -> None:
    """A `Notify` that shows nothing."""


def warn(message: str) -> None:
    """A `Notify` for Python."""
    warnings.warn(message.removeprefix("Warning: "), stacklevel=5)


_ALIASES = {"max_iter": "epochs", "random_state": "seed"}
_commands: list[None] = []  # an entry for each command that is running in this process


def flag(name: str) -> str:
    """The command line's flag for an option, such as --skip-rows for skip_rows."""
    return "--" + _ALIASES.get(name, name).replace("_", "-")


@contextlib.contextmanager
def options_as_flags() -> Iterator[None]:
    """Spell options as the command line's flags, on every thread, until the block ends."""
    _commands.append(None)
    try:
        yield
    finally:
        _commands.pop()


def spells_flags() -> bool:
    return bool(_commands)


class Option(NamedTuple):
    """An option that a message names, and perhaps a value for it."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        name, value = self
        if not _commands:
            if name == "label":  # Python has no such option: the labels are the argument y
                return "y"
            return f"`{name}={'' if value is ... else repr(value)}`"
        if value is False:
            return "--no-" + flag(name).removeprefix("--")
        if value is ... or value is True:
            return flag(name)
        return f"{flag(name)} {shlex.quote(str(value))}"


def printable(value: Any) -> str:
    """The value as text, with control characters spelt out so that no terminal obeys them."""
    text = str(value).replace(NESTED, "(a list or a record)")
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def width_of(text: str) -> int:
    """The text's width in a terminal, where a Chinese character takes two columns."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def quoted(value: Any, limit: int = 40) -> str:
    """The value for a message: printable, cut to `limit` characters, and between quotes."""
    text = printable(value)
    return f"'{text}'" if len(text) <= limit else f"'{text[:limit]}…'"


def listed(values: Any, limit: int = 8) -> str:
    """The first `limit` values for a message, quoted, and how many more there are."""
    names = [quoted(value) for value in list(values)[:limit]]
    rest = f" and {len(values) - limit} more" if len(values) > limit else ""
    return ", ".join(names) + rest


def counted(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun, such as "1 row" or "2,000 rows"."""
    word = noun if count == 1 else (plural or noun + "s")
    return f"{count:,} {word}"


def for_spreadsheet(value: Any) -> str:
    """The value as text, after an apostrophe if a spreadsheet would see a formula. Numbers stay."""
    text = str(value)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and len(text) > 1
    return "'" + text if is_formula and not _NUMBER.fullmatch(text) else text


def for_latex(value: Any) -> str:
    return "".join(_LATEX.get(char, char) for char in printable(value))


def for_markdown(value: Any) -> str:
    text = printable(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", text)
