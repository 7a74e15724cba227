"""uvicorn's fast HTTP protocol, mended in two ways."""

import asyncio
import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

REQUEST_SECONDS = 30.0  # within which a client must send a whole request
MAX_HEAD = 2**16  # bytes
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_UPGRADE = re.compile(rb"\nupgrade:[^\n]*", re.IGNORECASE)


class Protocol(HttpToolsProtocol):
    """It ignores an offer to upgrade, and drops a client that stalls.

    Java's client and `curl --http2` offer `Upgrade: h2c`, after which httptools would drop the
    body. RFC 9110 lets a server ignore that header, so it is taken out before parsing.
    """

    partial_head: bytes | None = b""  # it is None once a request's head has been passed on
    stall_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end_deadline()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self.partial_head is not None:
            data = self.partial_head + data
            end = _END_OF_HEAD.search(data)
            if not end:
                self.partial_head = data
                self._start_deadline()
                if len(data) > MAX_HEAD:
                    self.transport.close()
                return
            self.partial_head = None
            data = _UPGRADE.sub(b"", data[: end.start()]) + data[end.start() :]
        super().data_received(data)
        if self.partial_head is None:  # the request is not complete yet
            self._start_deadline()

    def on_message_begin(self) -> None:
        self.partial_head = None
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self.partial_head = b""
        self._end_deadline()
        super().on_message_complete()

    def _start_deadline(self) -> None:
        self.stall_timer = self.stall_timer or self.loop.call_later(
            REQUEST_SECONDS, self.transport.close
        )

    def _end_deadline(self) -> None:
        if self.stall_timer:
            self.stall_timer.cancel()
            self.stall_timer = None
