"""Refuse a job that cannot fit, before the system kills it."""

import contextlib
import ctypes
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from .errors import InputError

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

# By controller, which is "" in version 2: the files of the limit and of the use, and the prefix of
# the entries in memory.stat that count a group's children too.
_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def available_bytes() -> int:
    """Free memory, within any limit on this process or on a control group around it."""
    import psutil

    process = psutil.Process()
    room = [psutil.virtual_memory().available, *_room_in_cgroups()]
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - process.memory_info().vms)
    return min(room)


def _room_in_cgroups() -> Iterator[int]:
    """For each group from our own up: its limit, less what all its processes use."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        for controller in _FILES.keys() & controllers.split(","):
            our_group = PurePosixPath(path.lstrip("/"))
            for group in (our_group, *our_group.parents):
                with contextlib.suppress(OSError, ValueError):  # it is hidden, or has no limit
                    yield _room_in(CGROUPS / controller / group, *_FILES[controller])


def _room_in(group: Path, limit_file: str, usage_file: str, prefix: str) -> int:
    room = int((group / limit_file).read_text()) - int((group / usage_file).read_text())
    with contextlib.suppress(OSError):  # cached files count as use, but give way
        stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
        room += sum(int(stat.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
    return room


class NoRoom(InputError):
    """The job would not fit in memory."""


def require_room(needed: float, what: str, way_out: str) -> None:
    """Refuse a job that needs more bytes than are free. Up to 64 MiB is not worth a check."""
    if needed > 2**26 and needed > (room := available_bytes()):
        raise NoRoom(
            f"{what} would need about {needed / 1e9:.1f} GB of memory, and "
            f"{max(room, 0) / 1e9:.1f} GB is free. {way_out}"
        )


def give_back() -> None:
    """Return freed memory to the system. glibc keeps what threads have freed, until asked."""
    with contextlib.suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
