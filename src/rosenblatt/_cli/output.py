"""Results go to standard output, and notes to standard error."""

import contextlib
import json
import math
import sys
from collections.abc import Iterator, Sequence
from typing import IO, Any

from .._io.atomic import replacing
from .._text import as_flags, printable, width_of

PROGRESS_AFTER = 1.5  # seconds of work before a bar appears


def note(message: str) -> None:
    print(printable(as_flags(message)), file=sys.stderr)


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def say_json(value: dict[str, Any]) -> None:
    """An iterator among the object's values is written item by item, as a list."""
    write = sys.stdout.write
    for at, (key, part) in enumerate(value.items()):
        write(f"{', ' if at else '{'}{json.dumps(key)}: ")
        if isinstance(part, Iterator):
            write("[")
            for count, item in enumerate(part):
                write(f"{', ' if count else ''}{_dumps(item)}")
            write("]")
        else:
            write(_dumps(part))
    write("}\n")


def _dumps(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(value))


def _finite(value: Any) -> Any:
    """JSON has no infinity: it becomes null."""
    if isinstance(value, dict):
        return {key: _finite(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_finite(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def say_table(rows: Sequence[Sequence[Any]], left: int = 1) -> None:
    """The first `left` columns are set to the left, and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (full - width_of(cell)) for cell, full in zip(row, widths, strict=True)]
        placed = (
            c + gap if j < left else gap + c
            for j, (c, gap) in enumerate(zip(row, gaps, strict=True))
        )
        print("  ".join(placed).rstrip())


@contextlib.contextmanager
def destination(path: str | None) -> Iterator[IO[str]]:
    if path in (None, "-"):
        yield sys.stdout
    else:
        with replacing(str(path), text=True) as file:
            yield file
