"""Work on the next few blocks while the caller uses the last."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
V = TypeVar("V")
THREADS = 2  # blocks in work at once; memory grows with it


def in_order(jobs: Iterable[Callable[[], T]], threads: int | None = None) -> Iterator[T]:
    """Run the jobs on threads, a few ahead of the caller, and yield their results in order."""
    threads = threads or THREADS
    running: deque[Future[T]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def map_in_order(function: Callable[[V], T], values: Iterable[V]) -> Iterator[T]:
    return in_order(functools.partial(function, value) for value in values)
