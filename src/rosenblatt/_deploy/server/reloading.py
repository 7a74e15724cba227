"""Keeping a server's model and its file in step."""

import logging
import os
import threading

from ..._base.errors import InputError
from ..._runtime.model_file import read_with
from ..._runtime.predictor import restore_predictor
from ..._runtime.provenance import Provenance
from ..._runtime.stored import Stored
from .metrics import Metrics
from .services import Service, service_for

LOOK_EVERY = 0.25  # seconds
log = logging.getLogger("rosenblatt.serve")


class Keeper:
    """Holds the `service`, and looks after its file on a thread of its own."""

    service: Service
    checksum: str  # of the file, when it was last read or written
    provenance: Provenance  # of the model in it
    problem: str | None = None  # why the file and the model are out of step

    def start(self) -> None:
        self.process = os.getpid()
        self.closed = threading.Event()
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def _work(self) -> None:
        while not self.closed.wait(self.pause()):
            try:
                self.tend()
            except Exception as error:  # the thread must outlive whatever one turn meets
                self.report(f"The model and its file are out of step: {error!r}")

    def follow_fork(self) -> None:
        """Start the thread again in a forked process, as under `gunicorn --preload`."""
        if self.process != os.getpid() and not self.closed.is_set():
            self.start()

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
        self.should_retry = False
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
        def restore(stored: Stored) -> tuple[Service, str, Provenance]:
            service = service_for(restore_predictor(stored), self.metrics)
            return service, str(stored.checksum), stored.provenance

        self.service, self.checksum, self.provenance = read_with(
            restore, self.path, is_mapped=False
        )

    def tend(self) -> None:
        stamp = self._stamp()
        if stamp == self.stamp and not self.should_retry:
            return
        is_new, self.stamp, self.should_retry = stamp != self.stamp, stamp, True
        try:
            self._load()
        except (InputError, OSError, MemoryError) as error:
            # A damaged file stays damaged, but a lack of memory or of permission may pass.
            self.should_retry = not isinstance(error, InputError)
            self.metrics.reloads("refused").inc(is_new)
            self.report(f"The old model is still served. {error}")
        else:
            self.metrics.reloads("loaded").inc()
            self.problem, self.should_retry = None, False
            log.info(f"Loaded the new {self.path}.")
