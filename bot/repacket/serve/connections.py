"""Drops connections that send no request, which uvicorn would keep for ever."""

import asyncio
import resource
from typing import ClassVar

from uvicorn.protocols.http.h11_impl import H11Protocol

IDLE_SECONDS = 5


class IdleTimeoutProtocol(H11Protocol):
    """Each request's headers must be whole within IDLE_SECONDS; the routes time its body."""

    _timers: ClassVar[dict["IdleTimeoutProtocol", asyncio.TimerHandle]] = {}  # oldest first

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()
        # Half of the file descriptors are kept for the queue, GitHub and git.
        if 0 < resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 2 * len(self._timers):
            next(iter(self._timers))._drop_if_idle()

    def on_response_complete(self) -> None:
        self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._stop_timer()
        self._timers[self] = self.loop.call_later(IDLE_SECONDS, self._drop_if_idle)

    def _stop_timer(self) -> None:
        if timer := self._timers.pop(self, None):
            timer.cancel()

    def _drop_if_idle(self) -> None:
        self._stop_timer()
        if not self.cycle or self.cycle.response_complete:
            self.transport.abort()
