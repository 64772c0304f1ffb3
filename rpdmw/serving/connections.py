"""Drops clients that stall, which uvicorn would wait for without end."""

import asyncio
import math
import os
import sys
import time
from contextlib import suppress
from functools import cache

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from rpdmw.serving.guard import BODY_SECONDS

HEADER_SECONDS = 10
IDLE_SECONDS = 75  # longer than a load balancer's, so that it closes first
_MAX_HEADER_BYTES = 1 << 20
_SPARE_FILES = 48  # for the model, the metrics, and connections that are being accepted


@cache
def most_connections() -> float:
    """As many as the process may hold open, once its soft limit is raised to the hard one."""
    if sys.platform == "win32":
        return math.inf
    import resource

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):  # macOS refuses its own hard limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return os.sysconf("SC_OPEN_MAX") - _SPARE_FILES


class Connection(HttpToolsProtocol):
    """Whenever it is the client's turn, to send or to read, the client has a deadline."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._allow(HEADER_SECONDS)
        self._header_bytes: int | None = 0  # None once the headers have ended
        self._watch = self.loop.call_later(1, self._check)
        if len(self.connections) > most_connections():
            # A new client, such as a health check, takes the place of the one silent for longest.
            silent = [c for c in self.connections if isinstance(c, Connection) and c._is_waiting()]
            min(silent, key=lambda connection: connection._since)._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > _MAX_HEADER_BYTES:
                self._drop()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._allow(HEADER_SECONDS)
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._allow(BODY_SECONDS + 5)  # the guard's 408 comes first
        self._header_bytes = None

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._allow(IDLE_SECONDS)

    def _allow(self, seconds: float) -> None:
        self._since, self._seconds = time.monotonic(), seconds

    def _is_waiting(self) -> bool:
        """Whether the next move is the client's."""
        if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
            return True
        return self.cycle.more_body and not self.pipeline

    def _check(self) -> None:
        if self._is_waiting() and time.monotonic() - self._since > self._seconds:
            self._drop()
        else:
            self._watch = self.loop.call_later(1, self._check)

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()
