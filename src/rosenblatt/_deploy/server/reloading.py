"""Keeping a server's model and its file in step."""

import logging
import os
import shutil
import tempfile
import threading

from ..._base.errors import InputError
from ..._runtime.model_file import checksum_in
from ..._runtime.predictor import load_predictor
from .metrics import Metrics
from .services import Service, service_for

LOOK_EVERY = 0.25  # seconds
log = logging.getLogger("rosenblatt.serve")


class Keeper:
    """Holds the `service`, and looks after its file on a thread of its own."""

    service: Service
    checksum: str  # of the file, when it was last read or written
    problem: str | None = None  # why the file and the model are out of step

    def start(self) -> None:
        self.closed = threading.Event()
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def _work(self) -> None:
        while not self.closed.wait(self.pause()):
            self.tend()

    def pause(self) -> float:
        """The seconds until the next call of `tend`."""
        return LOOK_EVERY

    def tend(self) -> None:
        """Bring the model and its file into step, if one of them has changed."""
        raise NotImplementedError

    def report(self, problem: str) -> None:
        """Remember a problem, and log it unless it is the same as the last."""
        if problem != self.problem:
            log.warning(problem)
        self.problem = problem

    def close(self) -> None:
        self.closed.set()
        self.thread.join()


class Reloader(Keeper):
    """Serves whichever sound model was last put in the file."""

    def __init__(self, path: str, metrics: Metrics) -> None:
        self.path = path
        self.metrics = metrics
        self.stamp = self._stamp()
        self._load()
        self.start()

    def _stamp(self) -> tuple[int, ...] | None:
        """A value that changes whenever the file does. None if the file is not there."""
        try:
            status = os.stat(self.path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _load(self) -> None:
        # Load a copy: safetensors maps its file into memory, and would crash if `cp` overwrote it.
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copyfile(self.path, os.path.join(folder, "model"))
            try:
                service = service_for(load_predictor(copy), self.metrics)
            except InputError as error:
                raise InputError(str(error).replace(copy, self.path)) from None
            self.service, self.checksum = service, checksum_in(copy)

    def tend(self) -> None:
        stamp = self._stamp()
        if stamp == self.stamp:
            return
        self.stamp = stamp
        try:
            self._load()
        except (InputError, OSError, MemoryError) as error:
            self.metrics.reloads("refused").inc()
            self.report(f"The old model is still served. {error}")
        else:
            self.metrics.reloads("loaded").inc()
            self.problem = None
            log.info(f"Loaded the new {self.path}.")
