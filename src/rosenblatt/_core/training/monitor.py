"""Progress bars, and the hook through which checkpoints are saved."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from ..models.base import Model

if TYPE_CHECKING:
    from rich.progress import Progress


class Monitor:
    """Shows a bar on standard error, once the work has lasted `delay` seconds (None: never).

    A delay of 0 means that the user asked for a bar. Any other bar is shown only on a terminal.
    """

    def __init__(
        self,
        title: str = "Training",
        delay: float | None = None,
        checkpoint: Callable[[Model], None] | None = None,
        each_epoch: Callable[[Model], None] | None = None,
    ) -> None:
        self.title, self.checkpoint, self.each_epoch = title, checkpoint, each_epoch
        self._due: float | None = None  # when the bar is to appear
        if delay is not None and (delay == 0 or sys.stderr.isatty()):
            self._due = time.monotonic() + delay
        self._bar: Progress | None = None

    def advance(self, done: float, total: float | None) -> None:
        """Show that so much of the work is done, if the bar is due."""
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
        """Offer the model for a checkpoint. Call it where training could resume."""
        if self.checkpoint:
            self.checkpoint(model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._bar is not None:
            if error is None:
                self._bar.update(self._bar.task_ids[0], completed=1, total=1)
            self._bar.stop()
