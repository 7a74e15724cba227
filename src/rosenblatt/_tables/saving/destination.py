"""A model's file, which someone else may replace while the model is being trained."""

import os

from ..._base.errors import InputError
from ..._io.files.atomic import stamp_of
from .model_file import write_model
from .saved import Saved


class Destination:
    """Saves to `path`, unless that file has changed since this object last saw it.

    From then on it saves beside the file, so that neither model is lost.
    """

    def __init__(self, path: str) -> None:
        self.wanted = self.path = path
        self._stamp = self._stamp_now()

    def _stamp_now(self) -> tuple[int, ...] | None:
        stamp = stamp_of(self.path) if os.path.isfile(self.path) else None
        return stamp and stamp[:3]  # without the time of a mere change of owner or mode

    @property
    def conflict(self) -> str | None:
        """A sentence that says so, if the file has changed."""
        if self.path == self.wanted and self._stamp_now() not in (None, self._stamp):
            self.path = f"{self.wanted}.{os.urandom(3).hex()}.kept"
        if self.path == self.wanted:
            return None
        return f"{self.wanted} was replaced meanwhile, so this run's model goes to {self.path}."

    def save(self, saved: Saved) -> str | None:
        """Write the model, and return any `conflict`."""
        conflict = self.conflict
        write_model(saved, self.path)
        self._stamp = self._stamp_now()
        return conflict

    def save_last(self, saved: Saved) -> None:
        """As `save`, but a conflict is an error, which is raised once the model is safe."""
        if conflict := self.save(saved):
            raise InputError(conflict)
