"""A client of a running scheduler, or of a local cluster that lasts as long as it is needed."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator

import dask
from distributed import Client, KilledWorker, LocalCluster, default_client

from ..._base.errors import InputError

PATIENCE = 10  # seconds


@contextlib.contextmanager
def connect(
    workers: int | None,
    scheduler: str | None = None,
    dashboard: bool = False,
    threads: bool = False,
) -> Iterator[Client]:
    """Yield a client of the `scheduler`, or else of a new local cluster.

    With `threads` the cluster is one worker in this process, which any script may start.
    """
    with contextlib.ExitStack() as stack:
        if scheduler:
            client = stack.enter_context(_join(scheduler))
        else:
            stack.enter_context(dask.config.set({"logging.distributed": "critical"}))
            cluster = LocalCluster(
                n_workers=1 if threads else workers,
                threads_per_worker=None if threads else 1,
                processes=not threads,
                protocol="tcp",
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0" if dashboard else None,
                # Without a dashboard the scheduler still serves health checks, by default to all.
                scheduler_kwargs={"dashboard": dashboard, "dashboard_address": "127.0.0.1:0"},
                worker_dashboard_address="127.0.0.1:0",
                local_directory=stack.enter_context(tempfile.TemporaryDirectory()),
                silence_logs=logging.CRITICAL,
            )
            client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
            if dashboard:
                logging.getLogger("rosenblatt").info(
                    "The dashboard is at %s", client.dashboard_link
                )
        try:
            yield client
        except KilledWorker:
            raise InputError(
                "The same task has killed several workers, most likely for lack of memory. "
                "Use smaller files or partitions, or give each worker more memory."
            ) from None


def current_client() -> Client | None:
    try:
        return default_client()
    except ValueError:
        return None


def _join(address: str) -> Client:
    """Connect to a running scheduler, and wait until it has a worker."""
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address, start one with "
            "`dask scheduler`, or use --workers N for a local cluster."
        ) from None
    try:
        client.wait_for_workers(1, timeout=3 * PATIENCE)
    except TimeoutError:
        client.close()
        raise InputError(
            f"The scheduler has no workers. Start some with `dask worker {address}`."
        ) from None
    return client
