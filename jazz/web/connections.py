"""Closes connections that stall: a request that does not arrive, or an answer that is not read.

uvicorn has a time-out only between two requests, and an ASGI application sees neither a request's head
arriving nor the socket's buffer. This is the one module that leans on uvicorn's protocol class.
"""

import asyncio
from typing import Any
from weakref import WeakKeyDictionary

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from jazz.web.limits import MAX_HEAD_BYTES, MAX_UNSENT_BYTES, MIN_BODY_BYTES, STALL_SECONDS

# A stall is measured in checks, not seconds, so that a pause of the server itself drops no client.
_CHECKS_PER_STALL = 30


class WatchedConnection(HttpToolsProtocol):
    """It goes on watching its transport after an upgrade to a WebSocket."""

    stall_seconds: float = STALL_SECONDS
    max_unsent_bytes = MAX_UNSENT_BYTES

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._in_head = self._in_body = False
        self._head_bytes = self._body_bytes = self._checks_without_input = 0
        self.unsent_bytes = self.checks_without_output = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        _Watchdog.of(self).add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        _Watchdog.of(self).discard(self)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._in_head:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self.transport.abort()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._in_head, self._head_bytes, self._checks_without_input = True, 0, 0

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._in_head, self._in_body, self._body_bytes, self._checks_without_input = False, True, 0, 0

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._body_bytes += len(body)
        if self._body_bytes >= MIN_BODY_BYTES:
            self._body_bytes = self._checks_without_input = 0

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._in_body = False

    def has_stalled(self) -> bool:
        """Counts as one check."""
        unsent = self.transport.get_write_buffer_size()
        was_read = unsent == 0 or unsent < self.unsent_bytes
        self.unsent_bytes = unsent
        self.checks_without_output = 0 if was_read else self.checks_without_output + 1
        self._checks_without_input = self._checks_without_input + 1 if self._waits_for_input() else 0
        return max(self.checks_without_output, self._checks_without_input) > _CHECKS_PER_STALL

    def _waits_for_input(self) -> bool:
        transport = self.transport
        if transport.is_closing() or not transport.is_reading() or transport.get_protocol() is not self:
            return False
        # Any byte stops uvicorn's keep-alive timer, even one that begins no request.
        is_idle = self.cycle is None or self.cycle.response_complete
        return self._in_head or self._in_body or (is_idle and self.timeout_keep_alive_task is None)


class _Watchdog:
    """One timer for all of a server's connections. It runs only while there are any."""

    _by_server: "WeakKeyDictionary[object, _Watchdog]" = WeakKeyDictionary()  # noqa: RUF012

    def __init__(self, settings: type[WatchedConnection]) -> None:
        self._interval = settings.stall_seconds / _CHECKS_PER_STALL
        self._max_unsent_bytes = settings.max_unsent_bytes
        self._connections: set[WatchedConnection] = set()
        self._timer: asyncio.TimerHandle | None = None

    @classmethod
    def of(cls, connection: WatchedConnection) -> "_Watchdog":
        if connection.server_state not in cls._by_server:
            cls._by_server[connection.server_state] = cls(type(connection))
        return cls._by_server[connection.server_state]

    def add(self, connection: WatchedConnection) -> None:
        self._connections.add(connection)
        self._timer = self._timer or asyncio.get_running_loop().call_later(self._interval, self._check)

    def discard(self, connection: WatchedConnection) -> None:
        self._connections.discard(connection)

    def _check(self) -> None:
        for connection in list(self._connections):
            transport = connection.transport
            if transport.is_closing() and not transport.get_write_buffer_size():
                self.discard(connection)
            elif connection.has_stalled():
                self._drop(connection)
        self._limit_unsent_bytes()
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(self._interval, self._check) if self._connections else None

    def _limit_unsent_bytes(self) -> None:
        """Drops those who have read nothing for longest, the largest answers first."""
        behind = [each for each in self._connections if each.unsent_bytes]
        behind.sort(key=lambda each: (each.checks_without_output, each.unsent_bytes))
        total = sum(each.unsent_bytes for each in behind)
        while total > self._max_unsent_bytes:
            total -= behind[-1].unsent_bytes
            self._drop(behind.pop())

    def _drop(self, connection: WatchedConnection) -> None:
        connection.transport.abort()  # `close` would wait until the buffer had been read.
        self.discard(connection)
