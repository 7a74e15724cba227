"""Text from a file, a compressed file or standard input, in pieces of whole lines."""

import io
import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from xopen import xopen

from ..._base.errors import InputError
from ..._base.text import Option, listed
from ..limits import MAX_LINE
from ..table import Source, Table

PIECE = 2**22  # characters
HEAD_LINES = 20
END_OF_FILE = "\x1a"  # Ctrl-Z, with which DOS programs end a file


class TextFile:
    """An open text file. Its `head` is read at once, to judge the format by.

    `is_whole` says whether the head is all of the file.
    """

    is_live = False  # whether its rows are given as they arrive

    def __init__(self, path: str, encoding: str) -> None:
        self.name, self.encoding = path, encoding
        self.at_end = False  # whether `pieces` has reached its last piece
        self._raw: Any = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        self._returns_end_lines = True  # whether a lone carriage return ends a line
        self._raw_head: list[str] = []  # the head, with its lone carriage returns
        self._size = os.path.getsize(path) if path != "-" and os.path.isfile(path) else 0
        try:
            self._text = io.TextIOWrapper(self._unpacked(), encoding, newline="")
            self._read_head()
        except LookupError:
            self.close()
            raise InputError(
                f"{Option('encoding')} {encoding} is not a known text encoding.", "encoding"
            ) from None
        except BaseException:
            self.close()
            raise

    def _unpacked(self) -> IO[bytes]:
        """Return the file's bytes, decompressed if need be."""
        if self.name.lower().endswith(".zip"):
            return self._unzipped()
        if self.name != "-":
            # Make xopen go by the content: browsers unpack a .gz but keep its name.
            self._raw.raw.name = ""
        start = self._raw.peek(4)[:4] if self._size else b""
        # A zstd file may start with a skippable frame, which has a magic number of its own.
        is_skippable_frame = start[1:] == b"\x2a\x4d\x18" and start[0] >> 4 == 5
        return xopen(self._raw, "rb", threads=0, format="zst" if is_skippable_frame else None)

    def _unzipped(self) -> IO[bytes]:
        """Open the only file in a zip archive, and take its name."""
        try:
            archive = zipfile.ZipFile(self._raw)
            names = [
                name
                for name in archive.namelist()
                if name and not name.endswith("/") and not name.startswith("__MACOSX/")
            ]
            if len(names) != 1:
                raise InputError(f"it must hold one file, and holds {listed(names) or 'none'}.")
            self.name = names[0]
            return archive.open(self.name)
        except (zipfile.BadZipFile, RuntimeError) as error:
            raise InputError(f"it is not a readable zip archive ({error}).") from None

    def _read_head(self) -> None:
        """Read enough to judge the file by, even if its rows are long."""
        self.head, lines = "", 0
        while True:
            more = self._read(is_head=True)
            self.head += more
            lines += more.count("\n")
            self.is_whole = self._last_size < PIECE
            if len(self.head) - self.head.rfind("\n") - 1 > MAX_LINE:
                raise too_long(lines + 1)
            if self.is_whole or lines >= HEAD_LINES or (lines > 2 and len(self.head) > MAX_LINE):
                self.head = self.head.removeprefix("\ufeff")
                return

    def wait_for(self, lines: int) -> None:
        """Wait until the head has so many lines. Only a pipe ever has to."""

    def recover(self, error: ValueError) -> None:
        """Raise the error of the last piece. Only a pipe may go on after one."""
        raise error

    def _next_text(self, wait_seconds: float = 0) -> str:
        """Read about a piece of text, and never stop between a carriage return and a line feed."""
        text = self._text.read(PIECE)
        while text.endswith("\r") and (following := self._text.read(1)):
            text += following
        return text

    def keep_returns(self) -> None:
        """Let only a line feed end a line. It must be called before `pieces`."""
        self._returns_end_lines = False
        self.head = "".join(self._raw_head).removeprefix("\ufeff")

    def _read(self, wait_seconds: float | None = None, *, is_head: bool = False) -> str:
        """Return the next text, checked, and with a line feed as each line's end."""
        try:
            text = self._next_text() if wait_seconds is None else self._next_text(wait_seconds)
        except UnicodeError:
            text = "\0"  # refused below, with the same message
        except Exception as error:  # each decompressor has errors of its own
            if self._text.buffer is self._raw or isinstance(error, MemoryError):
                raise
            raise InputError(f"the compressed data is damaged: {error}.") from None
        if "\0" in text:
            raise InputError(
                f"it is not {self.encoding} text, or holds NUL characters. Name its encoding with "
                f"{Option('encoding')} (such as gbk, cp1252 or utf-16), or its format with "
                f"{Option('format')}."
            )
        self._last_size = len(text)
        has_returns = "\r" in text
        if has_returns:
            text = text.replace("\r\n", "\n")
        if is_head:
            self._raw_head.append(text)
        return text.replace("\r", "\n") if has_returns and self._returns_end_lines else text

    @property
    def progress(self) -> float | None:
        return self._raw.tell() / self._size if self._size and not self._raw.closed else None

    @property
    def line_end(self) -> str:
        """The line end as the file spells it, if it has been consistent so far."""
        return self._text.newlines if isinstance(self._text.newlines, str) else "\n"

    def head_lines(self, most: int) -> list[str]:
        """The first whole lines, each with its line end."""
        *lines, tail = self.head.split("\n", min(most, len(self.head)))
        if self.is_whole and tail and "\n" not in tail:
            lines.append(tail)
        return [line + "\n" for line in lines]

    def pieces(
        self, first_line: int = 1, cut: Callable[[str], int] | None = None
    ) -> Iterator[tuple[int, str]]:
        """Yield each piece as its first line's number and its text.

        `cut` finds the end of the last whole row in some text.
        """
        pending, line = self.head, 1
        while pending:
            more = self._read()
            self.at_end = not more
            while line < first_line and (end := pending.find("\n")) >= 0:
                pending, line = pending[end + 1 :], line + 1
            if not more:
                pending = pending.rstrip(END_OF_FILE)
                if pending and line >= first_line:
                    yield line, pending if pending.endswith("\n") else pending + "\n"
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


class TextSource(Source):
    """Rows that come from a text file."""

    file: TextFile

    @property
    def progress(self) -> float | None:
        return self.file.progress

    @property
    def is_live(self) -> bool:
        return self.file.is_live

    def recover(self, error: ValueError) -> None:
        self.file.recover(error)

    def close(self) -> None:
        self.file.close()


class TextTable(TextSource, Table):
    """A table that comes from a text file."""


def count_lines(data: bytes) -> int:
    """Count the line feeds, several times as fast as `count`, while other threads run."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def too_long(line: int) -> InputError:
    return InputError(
        f"the row on line {line} is longer than the limit of {MAX_LINE:,} characters. "
        f"If it opens a quote that is never closed, mend that or use {Option('quotes', False)}."
    )
