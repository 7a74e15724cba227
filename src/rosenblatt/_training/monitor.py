"""Progress bars, and the hook through which checkpoints are saved."""

import sys
import time
from collections.abc import Callable
from typing import Any, Self

from .._models.base import Model


class Monitor:
    """Shows a bar on standard error, once the work has lasted `delay` seconds (None: never).

    A bar that was not asked for, by a delay of 0, is shown only on a terminal.
    """

    def __init__(
        self,
        title: str = "Training",
        delay: float | None = None,
        checkpoint: Callable[[Model], None] | None = None,
        each_epoch: Callable[[Model], None] | None = None,
    ) -> None:
        self.title, self.checkpoint, self.each_epoch = title, checkpoint, each_epoch
        hidden = delay is None or (delay and not sys.stderr.isatty())
        self._due = None if hidden else time.monotonic() + (delay or 0)
        self._bar: Any = None

    def advance(self, done: float, total: float | None) -> None:
        if self._due is None or time.monotonic() < self._due:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            self._bar = Progress(console=console, redirect_stdout=False, redirect_stderr=False)
            self._bar.add_task(self.title, total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def reached(self, model: Model) -> None:
        """The model is at a point from which training could resume."""
        if self.checkpoint:
            self.checkpoint(model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._bar is not None:
            if error is None:
                self._bar.update(self._bar.task_ids[0], completed=1, total=1)
            self._bar.stop()
