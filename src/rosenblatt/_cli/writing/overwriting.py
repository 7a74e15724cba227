"""Refuse, before any work, an output that cannot be written or that would destroy an input."""

import contextlib
import os
import stat
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from ..._base.errors import InputError
from ..._io.files.atomic import descriptor_of
from ..._io.files.kinds import require_kind
from .output import table_suffix

STDIN, STDOUT = 0, 1


def check_outputs(
    inputs: Sequence[str | None],
    files: Sequence[str | None] = (),
    table: str | None = None,
    writes_any_format: bool = False,
) -> None:
    """Refuse an output that cannot be written, or that is also an input or another output.

    `table` is the command's main result, which may be - for standard output. `files` may not.
    """
    if not writes_any_format:
        table_suffix(table)  # it refuses a format that is not text
    # What each file is used as, by its identity.
    uses = {identity: use for path in inputs if path for identity, use in _inputs_in(path)}
    identity = _identity(STDOUT)
    if identity in uses:
        raise InputError(f"Standard output goes to {uses[identity]}, which is being read.")
    if "-" in files:
        raise InputError(
            "This output needs a file name, and - is not one. Write ./- if you mean it."
        )
    for path in [*files, table]:
        if not path or path == "-" or path.upper() == os.devnull.upper():
            continue
        real = os.path.realpath(path)
        if os.path.isdir(real) or not os.path.isdir(os.path.dirname(real)):
            raise InputError(f"Cannot write {path}: it is a folder, or its folder does not exist.")
        identity = _identity(path)
        if identity in uses:
            raise InputError(
                f"{path} is also used as {uses[identity]}, which would be overwritten. "
                "Choose another name."
            )
        if identity:
            uses[identity] = "another output"


def protect(overwrite: bool, **outputs: str | None) -> None:
    """Refuse an output that would replace a file of another kind than the one it is named by.

    A table of `data` may also replace predictions, as it has no mark of its own.
    """
    for kind, path in outputs.items():
        kinds: Any = ("data", "predictions") if kind == "data" else (kind.rstrip("_"),)
        if path and path != "-" and not (overwrite or descriptor_of(path) is not None):
            require_kind(path, kinds, "Choose another name, or add --overwrite.")


def _inputs_in(path: str) -> Iterator[tuple[Hashable, str]]:
    """Yield the identity of each file that is read for `path`, and its name in a message."""
    files: Sequence[str | int] = [STDIN if path == "-" else path]
    if os.path.isdir(path):
        from ..._io.files.folders import files_in

        files = list(map(str, files_in(path)))
    for file in files:
        if identity := _identity(file):
            yield identity, "standard input" if file == STDIN else f"the input {file}"


def _identity(path: str | int) -> Hashable:
    """A key that all of a file's names share. None for a pipe or a device, which holds nothing."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return os.path.realpath(path) if isinstance(path, str) else None


def writes_folder(data: str, output: str | None) -> bool:
    """Whether the data is a folder, and the output is one too, or is a new name with no suffix."""
    if not output or output == "-" or not os.path.isdir(data):
        return False
    is_new = not (os.path.lexists(output) or os.path.splitext(output)[1])
    return is_new or output.endswith(("/", os.sep)) or os.path.isdir(output)
