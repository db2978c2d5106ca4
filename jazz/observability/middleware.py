"""Gives each request an id, a log line, its metrics and, when traces are on, a span."""

import logging
import re
import secrets
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jazz.observability import Observability
from jazz.observability.logs import request_id

logger = logging.getLogger("jazz.access")

_PROBES = {"/healthz", "/readyz", "/metrics"}
_ROUTES = {"/", "/graphql", "/subgraph", "/ag-ui", "/import", "/export", *_PROBES}
_METHODS = {method.value for method in HTTPMethod}
_USABLE_ID = re.compile(rb"[\w.:=-]{1,100}")
_CLIENT_LEFT = 499  # As nginx logs a request that was closed before its response.
_WEBSOCKET_STATUS = {"websocket.accept": 101, "websocket.close": 403}


class ObserveRequests:
    def __init__(self, app: ASGIApp, observability: Observability) -> None:
        self._app = app
        self._metrics = observability.metrics
        self._tracing = observability.tracing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        began = time.perf_counter()
        method, route, identifier = _method(scope), _route(scope["path"]), _identifier(scope)
        status = 0

        def responded(code: int) -> None:
            nonlocal status
            status = code
            self._metrics.requests.labels(route, method, code).inc()
            self._metrics.request_seconds.labels(route).observe(time.perf_counter() - began)
            record_status(code)

        async def observed_send(message: Message) -> None:
            if not status:
                responded(message.get("status") or _WEBSOCKET_STATUS[message["type"]])
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", identifier.encode())]
            await send(message)

        # Never reset: the request has a task of its own, and uvicorn logs an escaped error from there.
        request_id.set(identifier)
        self._metrics.open_requests.inc()
        with self._span(scope, method, route, identifier) as record_status:
            try:
                await self._app(scope, receive, observed_send)
            except Exception:
                if not status:
                    responded(500)
                raise
            finally:
                if not status:
                    responded(_CLIENT_LEFT)
                self._metrics.open_requests.dec()
                _log(method, route, status, time.perf_counter() - began)

    def _span(
        self, scope: Scope, method: str, route: str, identifier: str
    ) -> AbstractContextManager[Callable[[int], None]]:
        if self._tracing is None or route in _PROBES:
            return nullcontext(lambda status: None)
        return self._tracing.request(method, route, identifier, Headers(scope=scope))


def _method(scope: Scope) -> str:
    method: str = scope.get("method", "GET")
    return method if method in _METHODS else "OTHER"


def _route(path: str) -> str:
    """One of a fixed set of names. The path itself could hold anything, and make endless labels."""
    if path in _ROUTES:
        return path
    return "/console/*" if path.startswith("/console/") else "other"


def _identifier(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _USABLE_ID.fullmatch(value):
            return str(value, "ascii")
    return secrets.token_hex(8)


def _log(method: str, route: str, status: int, seconds: float) -> None:
    routine = status < 400 and (route in _PROBES or route == "/console/*")
    fields = {"method": method, "route": route, "status": status, "duration_ms": round(seconds * 1000, 1)}
    logger.log(logging.DEBUG if routine else logging.INFO, "Request", extra=fields)
