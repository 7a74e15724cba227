"""Text from a file, a gzipped file or standard input, in pieces of whole lines."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from .options import MAX_LINE

PIECE = 2**22  # characters


class TextFile:
    def __init__(self, path: str, encoding: str) -> None:
        self.encoding = encoding
        self._raw = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        self._size = os.path.getsize(path) if path != "-" and os.path.isfile(path) else 0
        packed: Any = (
            gzip.GzipFile(fileobj=self._raw) if path.lower().endswith(".gz") else self._raw
        )
        try:
            self._text = io.TextIOWrapper(packed, encoding)
            self.head = self._read().removeprefix("\ufeff")
            while "\n" not in self.head and len(self.head) <= MAX_LINE and (more := self._read()):
                self.head += more
        except LookupError:
            self.close()
            raise ValueError(f"--encoding {encoding} is not a known text encoding.") from None
        except BaseException:
            self.close()
            raise
        self.is_whole = len(self.head) < PIECE - 1

    def _read(self) -> str:
        try:
            text = self._text.read(PIECE)
        except UnicodeError:
            text = "\0"
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the gzip data is damaged: {error}.") from None
        if "\0" in text:
            raise ValueError(
                f"it is not {self.encoding} text. Name its encoding with --encoding (such as gbk, "
                "cp1252 or utf-16), or its format with --format."
            )
        return text

    @property
    def progress(self) -> float | None:
        return self._raw.tell() / self._size if self._size and not self._raw.closed else None

    def head_lines(self, most: int) -> list[str]:
        """The first whole lines, each with its line end."""
        *lines, tail = self.head.split("\n", most)
        if self.is_whole and tail and "\n" not in tail:
            lines.append(tail)
        if not lines and len(tail) > MAX_LINE:
            raise too_long(1)
        return [line + "\n" for line in lines]

    def pieces(
        self, first_line: int = 1, cut: Callable[[str], int] | None = None
    ) -> Iterator[tuple[int, str]]:
        """Each piece and the number of its first line. `cut` finds the end of the last whole row."""
        pending, line = self.head, 1
        while pending:
            more = self._read()
            while line < first_line and (end := pending.find("\n")) >= 0:
                pending, line = pending[end + 1 :], line + 1
            if not more and line >= first_line and (pending := pending.rstrip("\x1a")):
                yield line, pending if pending.endswith("\n") else pending + "\n"
            if not more:
                return
            end = cut(pending) if cut else pending.rfind("\n") + 1
            if len(pending) - end > MAX_LINE:
                raise too_long(line + pending.count("\n", 0, end))
            if end:
                yield line, pending[:end]
            pending, line = pending[end:] + more, line + pending.count("\n", 0, end)

    def close(self) -> None:
        if self._raw is not getattr(sys.stdin, "buffer", None):
            self._raw.close()


def too_long(line: int) -> ValueError:
    return ValueError(
        f"the row on line {line} is longer than the limit of {MAX_LINE:,} characters. "
        "If it opens a quote that is never closed, mend that or use --no-quotes."
    )
