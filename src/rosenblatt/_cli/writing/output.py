"""Results go to standard output, and notes to standard error."""

import contextlib
import io
import json
import math
import sys
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO, Any

from ..._base.document import Block, Summary, as_text
from ..._base.errors import InputError
from ..._base.text import printable
from ..._io.files.atomic import replacing

PROGRESS_AFTER = 1.5  # seconds of work before a bar appears
_COMPRESSIONS = {
    ".gz": "gz",
    ".gzip": "gz",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zst": "zst",
    ".zstd": "zst",
}
_NOT_TEXT = (
    ".parquet",
    ".pq",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".npy",
    ".npz",
    ".zip",
    ".feather",
    ".arrow",
    ".arff",
)


def note(message: str) -> None:
    """Print a message to standard error."""
    print(printable(message), file=sys.stderr)


def say(*blocks: Block) -> None:
    """Print lines and tables of a result to standard output."""
    print(as_text(blocks))


def say_json(value: dict[str, Any]) -> None:
    """Print one JSON object. An iterator among its values is written bit by bit, as a list."""
    write = sys.stdout.write
    for place, (key, member) in enumerate(value.items()):
        write(", " if place else "{")
        write(f"{json.dumps(key)}: ")
        if isinstance(member, Iterator):
            write("[")
            for count, element in enumerate(member):
                comma = ", " if count else ""
                write(comma + _dumps(element))
            write("]")
        else:
            write(_dumps(member))
    write("}\n")


def _dumps(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(value))


def _finite(value: Any) -> Any:
    """The value with None in place of each infinity and NaN, which JSON lacks."""
    if isinstance(value, dict):
        return {key: _finite(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_finite(element) for element in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def show(summary: Summary, as_json: bool) -> None:
    """Print a result, in words or as one JSON object."""
    if as_json:
        say_json(summary.lazy_values())
    else:
        print(summary)


@contextlib.contextmanager
def destination(path: str | None) -> Iterator[IO[str]]:
    """Open standard output or a text file, which is compressed if its name says so."""
    if path is None or path == "-":
        yield sys.stdout
    else:
        with byte_destination(path) as raw:
            text = io.TextIOWrapper(raw, "utf-8", newline="")
            try:
                yield text
            finally:
                text.detach()


@contextlib.contextmanager
def byte_destination(path: str | None) -> Iterator[IO[bytes]]:
    """Open the same as `destination` does, but for bytes."""
    if path is None or path == "-":
        yield sys.stdout.buffer
    elif compression := _COMPRESSIONS.get(PurePath(path.lower()).suffix):
        from xopen import xopen

        with replacing(path) as raw, xopen(raw, "wb", threads=0, format=compression) as packed:
            yield packed
    else:
        with replacing(path) as raw:
            yield raw


def table_suffix(path: str | None) -> str:
    """What an output's name says of its format, such as ".csv". One that is not text is refused."""
    name = PurePath((path or "").lower())
    suffix = PurePath(name.stem).suffix if name.suffix in _COMPRESSIONS else name.suffix
    if suffix in _NOT_TEXT:
        raise InputError(f"{path}: {suffix} files are not written. Name it .csv, or .csv.gz.")
    return suffix
