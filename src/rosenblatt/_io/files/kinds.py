"""What kind of file a path holds, so that a result does not replace something else."""

import contextlib
import os
import re
from collections.abc import Collection
from typing import Literal

from ..._base.errors import InputError

# The kinds that show in a file's first bytes, with their names in a message.
Kind = Literal["model", "page", "export", "certificate", "picture", "predictions", "data"]
_MARKS: dict[Kind, bytes] = {
    "model": rb'\A.{8}\{"__metadata__"',
    "page": rb"\A\s*<!(?i:doctype html)",
    "export": rb"\A(\W+A perceptron of .{1,30} exported by rosenblatt|.{1,6}rosenblatt)",
    "certificate": rb'\A\{\s*"(format|version|separable|certificate)',
    "picture": rb"\A(GIF8|\x89PNG|.{4}ftyp)",
    "predictions": rb"\A[^\n]*\bpredictions?\b",
}
_NAMES = {"export": "an export", "predictions": "predictions", "data": "data"}
_PACKED = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd)$", re.IGNORECASE)


def kind_of(path: str | os.PathLike[str]) -> Kind | None:
    """Return what the file holds, or None if there is nothing to lose, as in a pipe."""
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return None
    with open(path, "rb") as file:
        head = file.read(2**16)
    if _PACKED.search(os.fspath(path)):
        from xopen import xopen

        with contextlib.suppress(Exception), xopen(path, "rb", threads=0) as packed:
            head = packed.read(2**16)
    return next((kind for kind, mark in _MARKS.items() if re.match(mark, head, re.DOTALL)), "data")


def require_kind(path: str | os.PathLike[str], kinds: Collection[Kind], remedy: str) -> None:
    """Refuse to replace a file that is of none of these kinds."""
    if (kind := kind_of(path)) and kind not in kinds:
        name = _NAMES.get(kind, f"a {kind}")
        raise InputError(f"{os.fspath(path)} holds {name}, which would be lost. {remedy}")
