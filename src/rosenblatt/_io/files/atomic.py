"""Write a file whole or not at all."""

import contextlib
import functools
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

IS_WINDOWS = os.name == "nt"


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], text: bool = False) -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only once it is complete and on disk."""
    options: dict[str, Any] = (
        {"mode": "w", "encoding": "utf-8", "newline": ""} if text else {"mode": "wb"}
    )
    descriptor = descriptor_of(path)
    if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
        # A pipe, a device or a redirection is written where it stands: >> must go on appending.
        with open(path if descriptor is None else os.dup(descriptor), **options) as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
    try:
        # The draft is never more open than the file that it replaces.
        mode = 0o600 if target.exists() else 0o666
        with open(draft, opener=functools.partial(os.open, mode=mode), **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        _replace(draft, target)
    except OSError as error:
        # The error should name the user's file, and not the draft.
        if error.filename in (None, str(draft)) and error.errno:
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _replace(draft: Path, target: Path) -> None:
    """Rename the draft. Windows refuses while another process has the target open, so it waits."""
    for pause in (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8) if IS_WINDOWS else ():
        with contextlib.suppress(PermissionError):
            return os.replace(draft, target)
        time.sleep(pause)
    try:
        os.replace(draft, target)
    except PermissionError as error:
        if IS_WINDOWS:
            error.strerror = "Another program, such as Excel, has it open. Close it there"
        raise


def stamp_of(path: str | os.PathLike[str]) -> tuple[int, ...] | None:
    """A value that changes whenever the file does. None if the file is not there."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def descriptor_of(path: str | os.PathLike[str]) -> int | None:
    """The number of the open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    named = re.fullmatch(r"/(?:dev|proc/\w+)/fd/(\d{1,9})", os.path.abspath(path))
    candidates = [int(named[1])] if named else [1, 2]  # standard output and standard error
    for descriptor in candidates:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            # Windows gives every pipe and device the number 0, so NUL would pass for any of them.
            if status.st_ino and os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


def remove_drafts(folder: Path) -> None:
    """Delete the drafts that killed processes left. No other process may be writing there."""
    for draft in folder.rglob(f".*.{'[0-9a-f]' * 8}.tmp"):
        draft.unlink(missing_ok=True)
