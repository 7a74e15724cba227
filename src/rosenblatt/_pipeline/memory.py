"""Refuse a job that cannot fit, before the system kills it."""

import contextlib
from pathlib import Path

import psutil


def available_bytes() -> int:
    """Free memory, within any limit on this process or its container."""
    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available]
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - used.vms)
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            room.append(int(Path("/sys/fs/cgroup", name).read_text()) - used.rss)
    return min(room)


def require_room(needed: float, what: str, way_out: str) -> None:
    if needed > 2**26 and needed > (room := available_bytes()):
        raise ValueError(
            f"{what} would need about {needed / 1e9:.1f} GB of memory, and "
            f"{max(room, 0) / 1e9:.1f} GB is free. {way_out}"
        )
