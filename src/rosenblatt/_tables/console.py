"""How a job speaks to its user. Python and the command line differ only in this."""

import logging
from typing import NamedTuple

from .._base.text import Notify, silent, warn
from .._core.training.monitor import Monitor
from .._runtime.schema import Schema


class Console(NamedTuple):
    """Where a job's messages go, and when it shows a progress bar."""

    warn: Notify  # for what the user should act on
    inform: Notify  # for what they may like to know
    progress_after: float | None = None  # seconds of work before a bar appears; None is never

    def monitor(self, title: str, verbose: object = False) -> Monitor:
        return Monitor(title, 0 if verbose else self.progress_after)

    def describe(self, schema: Schema) -> None:
        """Tell the user which column is the label, and the types of the others."""
        if sentence := schema.summary():
            self.inform(sentence)


def _log(message: str) -> None:
    logging.getLogger("rosenblatt").info("%s", message)


PYTHON = Console(warn, _log)
SILENT = Console(silent, silent)
