"""Text from a file, a gzipped file or standard input, in pieces of whole lines."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .limits import MAX_LINE

PIECE = 2**22  # characters
HEAD_LINES = 20


class TextFile:
    def __init__(self, path: str, encoding: str) -> None:
        self.encoding, self.at_end = encoding, False
        self._raw = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        self._size = os.path.getsize(path) if path != "-" and os.path.isfile(path) else 0
        try:
            zipped = self._raw.peek(2)[:2] == b"\x1f\x8b"  # type: ignore[union-attr]
            packed: Any = gzip.GzipFile(fileobj=self._raw) if zipped else self._raw
            self._text = io.TextIOWrapper(packed, encoding)
            self._read_head()
        except LookupError:
            self.close()
            raise ValueError(f"`encoding=` {encoding} is not a known text encoding.") from None
        except BaseException:
            self.close()
            raise

    def _read_head(self) -> None:
        """Enough to judge the file by, even if its rows are long."""
        self.head, lines = "", 0
        while True:
            more = self._read()
            self.head, lines = self.head + more, lines + more.count("\n")
            self.is_whole = len(more) < PIECE
            if len(self.head) - self.head.rfind("\n") - 1 > MAX_LINE:
                raise too_long(lines + 1)
            if self.is_whole or lines >= HEAD_LINES or (lines > 2 and len(self.head) > MAX_LINE):
                self.head = self.head.removeprefix("\ufeff")
                return

    def _read(self) -> str:
        try:
            text = self._text.read(PIECE)
        except UnicodeError:
            text = "\0"
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the gzip data is damaged: {error}.") from None
        if "\0" in text:
            raise ValueError(
                f"it is not {self.encoding} text, or holds NUL characters. Name its encoding with "
                "`encoding=` (such as gbk, cp1252 or utf-16), or its format with `format=`."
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
        return [line + "\n" for line in lines]

    def pieces(
        self, first_line: int = 1, cut: Callable[[str], int] | None = None
    ) -> Iterator[tuple[int, str]]:
        """Each piece, after its first line's number. `cut` finds the end of the last whole row."""
        pending, line = self.head, 1
        while pending:
            more = self._read()
            self.at_end = not more
            while line < first_line and (end := pending.find("\n")) >= 0:
                pending, line = pending[end + 1 :], line + 1
            if not more and line >= first_line and (pending := pending.rstrip("\x1a")):
                yield line, pending if pending.endswith("\n") else pending + "\n"
            if not more:
                return
            end = cut(pending) if cut else pending.rfind("\n") + 1
            if len(pending) - end > MAX_LINE:
                raise too_long(line + pending.count("\n", 0, end))
            piece, pending = pending[:end], pending[end:] + more
            if piece:
                yield line, piece
            line += count_lines(piece.encode())

    def close(self) -> None:
        if self._raw is not getattr(sys.stdin, "buffer", None):
            self._raw.close()


def count_lines(data: bytes) -> int:
    """Several times as fast as `count`, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def too_long(line: int) -> ValueError:
    return ValueError(
        f"the row on line {line} is longer than the limit of {MAX_LINE:,} characters. "
        "If it opens a quote that is never closed, mend that or use `quotes=False`."
    )
